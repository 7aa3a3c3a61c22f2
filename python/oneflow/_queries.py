"""Questions about tensors and dtypes."""

from __future__ import annotations

from typing import TypeGuard

from oneflow import _C, _types
from oneflow._tensor import Tensor

__all__ = ["can_cast", "is_complex", "is_floating_point", "is_tensor", "numel", "promote_types", "result_type"]


def is_tensor(obj: object) -> TypeGuard[Tensor]:
    """Whether the object is a tensor."""
    return isinstance(obj, Tensor)


def is_floating_point(input: Tensor) -> bool:
    """Whether the tensor's dtype is a floating one."""
    return input.is_floating_point()


def is_complex(input: Tensor) -> bool:
    """Whether the tensor's dtype is a complex one, which none is."""
    return input.is_complex()


def numel(input: Tensor) -> int:
    """The number of elements."""
    return input.numel()


def promote_types(type1: _types.dtype, type2: _types.dtype) -> _types.dtype:
    """The smallest dtype that stands for both."""
    return _C._promote_types(type1, type2)


def result_type(tensor: Tensor | float, other: Tensor | float) -> _types.dtype:
    """The dtype of the sum of two tensors or numbers."""
    first, second = (
        _C.zeros([0] * min(operand.ndim, 1), dtype=operand.dtype) if isinstance(operand, Tensor) else operand
        for operand in (tensor, other)
    )
    return _C.add(first, second).dtype


def can_cast(from_: _types.dtype, to: _types.dtype) -> bool:
    """Whether a result of one dtype may be stored in a tensor of the other."""
    return (from_.is_floating_point, from_ is not _types.bool) <= (to.is_floating_point, to is not _types.bool)


def _assert(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)
