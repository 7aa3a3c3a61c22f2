"""The tensor types that mark a module's state."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import oneflow
from oneflow import Tensor

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter", "is_lazy"]


class Parameter(Tensor):
    """A leaf tensor that a module registers when it is assigned as an attribute. It shares memory with ``data``."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if data is None:
            data = oneflow.empty(0)
        elif not isinstance(data, Tensor):
            raise TypeError(f"Parameter: data must be a Tensor, got {type(data).__name__}")
        return Tensor._make_subclass(cls, data, requires_grad)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = Tensor._make_subclass(type(self), self.detach().clone(), self.requires_grad)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


class Buffer(Tensor):
    """A tensor that a module registers as a buffer when it is assigned as an attribute. It shares ``data``'s memory."""

    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Self:
        data = oneflow.empty(0) if data is None else data
        buffer = Tensor._make_subclass(cls, data, data.requires_grad)
        buffer.persistent = persistent
        return buffer


class _Uninitialized(Tensor):
    """A tensor that has a dtype and a device, but no shape yet."""

    _class_to_become: ClassVar[type[Tensor]]

    def materialize(
        self, shape: Sequence[int], device: oneflow.device | str | None = None, dtype: oneflow.dtype | None = None
    ) -> None:
        """Become an ordinary tensor of that shape, whose elements are yet to be filled."""
        self.data = oneflow.empty(shape, device=device or self.device, dtype=dtype or self.dtype)
        self.__class__ = self._class_to_become  # type: ignore[assignment]

    def numel(self) -> NoReturn:
        """Raise, so that a count of a model's parameters never leaves this one out."""
        raise ValueError(f"an {type(self).__name__} has no elements yet; call its module once, or load a state dict")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class UninitializedParameter(_Uninitialized, Parameter):
    """A parameter of a lazy module, until :meth:`materialize` gives it a shape."""

    _class_to_become = Parameter

    def __new__(
        cls, requires_grad: bool = True, device: oneflow.device | str | None = None, dtype: oneflow.dtype | None = None
    ) -> Self:
        return Tensor._make_subclass(cls, oneflow.empty(0, device=device, dtype=dtype), requires_grad)


class UninitializedBuffer(_Uninitialized):
    """A buffer of a lazy module, until :meth:`materialize` gives it a shape."""

    _class_to_become = Tensor

    def __new__(
        cls, requires_grad: bool = False, device: oneflow.device | str | None = None, dtype: oneflow.dtype | None = None
    ) -> Self:
        return Tensor._make_subclass(cls, oneflow.empty(0, device=device, dtype=dtype), requires_grad)


def is_lazy(param: object) -> bool:
    """Whether this is a parameter or a buffer that has no shape yet."""
    return isinstance(param, _Uninitialized)
