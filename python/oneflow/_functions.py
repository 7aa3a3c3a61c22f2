"""The functions whose arguments or results have a form that an op's signature cannot state."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from oneflow import _C, _types

if TYPE_CHECKING:
    from oneflow._tensor import Tensor

__all__ = [
    "broadcast_shapes",
    "detach_",
    "get_device",
    "is_same_size",
    "is_signed",
    "lu",
    "nonzero",
    "slice",
    "slice_update",
    "tensordot",
    "unique",
    "unique_consecutive",
]


@overload
def nonzero(input: Tensor, *, as_tuple: Literal[False] = False, out: Tensor | None = None) -> Tensor: ...
@overload
def nonzero(input: Tensor, *, as_tuple: Literal[True]) -> tuple[Tensor, ...]: ...
def nonzero(input: Tensor, *, as_tuple: bool = False, out: Tensor | None = None) -> Tensor | tuple[Tensor, ...]:
    """The coordinates of the elements that are not zero: a row for each element, or a vector for each dimension.

    >>> flow.tensor([0, 7, 0, 2]).nonzero(as_tuple=True)
    (tensor([1, 3], dtype=oneflow.int64),)
    """
    return _C.where_true(input) if as_tuple else _C.nonzero(input, out=out)


def _unique(
    input: Tensor, dim: int | None, consecutive: bool, return_inverse: bool, return_counts: bool, dtype: _types.dtype
) -> Any:
    values, inverse, counts = _C.find_unique(input, dim, consecutive, return_inverse, return_counts)
    extras = [inverse.to(dtype)] * return_inverse + [counts.to(dtype)] * return_counts
    return (values, *extras) if extras else values


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
    *,
    dtype: _types.dtype = _types.int64,
) -> Any:
    """The distinct elements, or the distinct slices along ``dim``, always in order.

    ``return_inverse`` adds which of them each one of the input is, and ``return_counts`` how often each occurs,
    both in ``dtype``.

    >>> flow.unique(flow.tensor([3, 1, 3]))
    tensor([1, 3], dtype=oneflow.int64)
    """
    return _unique(input, dim, False, return_inverse, return_counts, dtype)


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """As :func:`unique`, but only equal neighbours are merged."""
    return _unique(input, dim, True, return_inverse, return_counts, _types.int64)


def tensordot(a: Tensor, b: Tensor, dims: Any = 2, out: Tensor | None = None) -> Tensor:
    """Sums the products over the last ``dims`` dimensions of ``a`` and the first of ``b``, or over two lists."""
    if isinstance(dims, _C._TensorBase):
        dims = int(dims) if dims.numel() == 1 else dims.tolist()
    if isinstance(dims, int):
        if not 0 <= dims <= min(a.ndim, b.ndim):
            raise RuntimeError(f"tensordot(): dims must be between 0 and {min(a.ndim, b.ndim)}, got {dims}")
        dims = list(range(-dims, 0)), list(range(dims))
    a_dims, b_dims = dims
    return _C.contract(a, b, a_dims, b_dims, out=out)


def lu(A: Tensor, pivot: bool = True, get_infos: bool = False) -> tuple[Tensor, ...]:
    """The old form of ``linalg.lu_factor``, or with ``get_infos`` of ``linalg.lu_factor_ex``."""
    return _C.lu_factor_ex(A, pivot=pivot, check_errors=not get_infos)[: 3 if get_infos else 2]


def detach_(input: Tensor) -> Tensor:
    """Cut the tensor off from its history."""
    return input.detach_()


def get_device(input: Tensor) -> int:
    """The number of the GPU that holds the elements, or -1 for host memory."""
    return input.get_device()


def is_same_size(input: Tensor, other: Tensor) -> bool:
    """Whether the shapes are equal."""
    return input.is_same_size(other)


def is_signed(input: Tensor) -> bool:
    """Whether the dtype holds negative numbers."""
    return input.is_signed()


def broadcast_shapes(*shapes: int | Sequence[int]) -> _types.Size:
    """The shape to which all of the shapes broadcast."""
    stand_ins = [_C.empty([]).expand(shape) for shape in [(), *shapes]]
    return _C.broadcast_tensors(stand_ins)[0].shape


def _slices(input: Tensor, slice_tup_list: Sequence[Sequence[int | None]]) -> list[builtins.slice]:
    if len(slice_tup_list) > input.ndim or any(len(bounds) != 3 for bounds in slice_tup_list):
        raise ValueError(f"expected at most {input.ndim} triples of start, stop and step, got {slice_tup_list}")
    return [builtins.slice(*bounds) for bounds in slice_tup_list]


def _forwards(input: Tensor, slices: list[builtins.slice]) -> tuple[tuple[builtins.slice, ...], list[int]]:
    """Slices of the same positions whose steps are positive, and the dimensions that this turned around."""
    places = [range(size)[piece] for size, piece in zip(input.shape, slices, strict=False)]
    turned = [dim for dim, positions in enumerate(places) if positions.step < 0]
    rising = [positions[::-1] if positions.step < 0 else positions for positions in places]
    return tuple(builtins.slice(p.start, p.stop, p.step) if p else builtins.slice(0) for p in rising), turned


def slice(input: Tensor, slice_tup_list: Sequence[Sequence[int | None]]) -> Tensor:
    """``input[start:stop:step, ...]``, given a triple for each leading dimension. A negative step makes a copy.

    >>> flow.slice(flow.arange(6), [(1, None, 2)])
    tensor([1, 3, 5], dtype=oneflow.int64)
    """
    key, turned = _forwards(input, _slices(input, slice_tup_list))
    return input[key].flip(turned) if turned else input[key]


def slice_update(input: Tensor, update: Tensor, slice_tup_list: Sequence[Sequence[int | None]]) -> Tensor:
    """Writes ``update`` to the part of ``input`` that :func:`slice` would read, and returns ``input``."""
    key, turned = _forwards(input, _slices(input, slice_tup_list))
    input[key] = update.expand_as(input[key]).flip(turned) if turned else update
    return input
