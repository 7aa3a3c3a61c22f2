"""Layers that take a size from their first input."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import oneflow
from oneflow import Tensor
from oneflow.nn.modules.module import Module
from oneflow.nn.parameter import UninitializedBuffer, UninitializedParameter, is_lazy

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["LazyModuleMixin"]


class LazyModuleMixin(Module):
    """A module with uninitialised members, which its first call or a state dict gives their shapes.

    List it first among the bases, and define :meth:`initialize_parameters`. After the first call the module is an
    instance of ``cls_to_become``, if that is set. The members keep their identity, so an optimizer may be made before.
    """

    cls_to_become: ClassVar[type[Module] | None] = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._initialize_hook = self.register_forward_pre_hook(LazyModuleMixin._initialize, with_kwargs=True)

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Call ``materialize`` on each uninitialised member and fill it, given the arguments of the first call."""
        raise NotImplementedError(f"{type(self).__name__} does not define initialize_parameters")

    def has_uninitialized_params(self) -> bool:
        """Whether any of the module's own parameters and buffers still lacks its shape."""
        return bool(self._uninitialized())

    def _uninitialized(self) -> dict[str, Any]:
        return {name: member for name, member in (self._parameters | self._buffers).items() if is_lazy(member)}

    def _initialize(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        is_traced = any(isinstance(arg, Tensor) and arg.is_lazy for arg in (*args, *kwargs.values()))
        if is_traced and self.has_uninitialized_params():  # Each replay would draw the weights anew.
            raise RuntimeError(f"call {type(self).__name__} once in eager mode before a graph traces it")
        self.initialize_parameters(*args, **kwargs)
        if left := list(self._uninitialized()):
            raise RuntimeError(f"{type(self).__name__}.initialize_parameters left {left} uninitialised")
        self._initialize_hook.remove()
        del self._initialize_hook
        if self.cls_to_become is not None:
            self.__class__ = self.cls_to_become  # type: ignore[assignment]

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        kinds = {name: type(member) for name, member in self._uninitialized().items()}
        super()._apply(fn, recurse)
        for name in kinds.keys() & self._buffers.keys():  # Converting a buffer replaces it.
            self._buffers[name] = getattr(self, name).as_subclass(kinds[name])
        return self

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name, member in self._uninitialized().items():
            if prefix + name in destination:
                destination[prefix + name] = member

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        for name, member in self._uninitialized().items():
            if isinstance(saved := state_dict.get(prefix + name), Tensor) and not is_lazy(saved):
                member.materialize(saved.shape)
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class _LazyLayer(LazyModuleMixin):
    """A lazy twin of a built-in layer. That one's constructor makes its members, for a size of zero."""

    _size_name: ClassVar[str]  # The attribute that the input decides.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, *args, **kwargs)
        for name in self._shapes(0):
            if (member := getattr(self, name)) is not None:
                kind = UninitializedParameter if name in self._parameters else UninitializedBuffer
                setattr(self, name, kind(device=member.device, dtype=member.dtype))

    def _size_of(self, input: Tensor) -> int:
        raise NotImplementedError

    def _shapes(self, size: int) -> dict[str, tuple[int, ...]]:
        raise NotImplementedError

    def reset_parameters(self) -> None:
        """Fill the members anew, once they have their shapes."""
        if not self.has_uninitialized_params():
            super().reset_parameters()  # type: ignore[misc]

    def initialize_parameters(self, input: Tensor, *args: Any, **kwargs: Any) -> None:
        size, missing = self._size_of(input), self._uninitialized()
        shapes = {name: shape for name, shape in self._shapes(size).items() if getattr(self, name) is not None}
        for name in shapes.keys() - missing.keys():
            if (loaded := getattr(self, name).shape) != shapes[name]:
                needs = f"an input of shape {tuple(input.shape)} needs {shapes[name]}"
                raise RuntimeError(f"{type(self).__name__}: the loaded {name} has shape {tuple(loaded)}, but {needs}")
        setattr(self, self._size_name, size)
        if missing:
            with oneflow.no_grad():
                for name, member in missing.items():
                    member.materialize(shapes[name])
                self.reset_parameters()
