"""The wrapper that older programs put around tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oneflow import _C

if TYPE_CHECKING:
    from oneflow._tensor import Tensor

__all__ = ["Variable"]


class _EveryTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _C._TensorBase)


class Variable(metaclass=_EveryTensor):
    """``Variable(data)`` is a leaf that shares the memory of ``data``. Every tensor counts as an instance."""

    def __new__(cls, data: Tensor, requires_grad: bool = False) -> Tensor:  # type: ignore[misc]
        if not isinstance(data, _C._TensorBase):
            raise TypeError(f"Variable(): data must be a Tensor, not {type(data).__name__}")
        return data.detach().requires_grad_(requires_grad)
