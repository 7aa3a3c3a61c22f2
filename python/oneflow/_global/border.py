"""Turns local tensors into global ones and back, and changes layouts."""

from __future__ import annotations

import contextvars
from typing import TYPE_CHECKING, NamedTuple

from oneflow import _C, _types
from oneflow._global.layout import Layout, SbpArgument, layout_of, layout_with_id
from oneflow._global.placement import placement as Placement

if TYPE_CHECKING:
    from oneflow._tensor import Tensor

_DTYPES = [value for value in vars(_types).values() if isinstance(value, _types.dtype)]
_MAX_DIMS = 64

# Set while auto parallel is to choose all SBPs.
ignores_sbps = contextvars.ContextVar("ignores_sbps", default=False)


class _Shard(NamedTuple):
    dtype: _types.dtype
    requires_grad: bool
    shape: tuple[int, ...]


def layout(tensor: Tensor) -> Layout:
    if (number := _C._layout_id(tensor)) is None:
        raise RuntimeError("a local tensor has no placement or SBP; check is_global first")
    return layout_with_id(number)


def _all_shards(own: _Shard) -> list[_Shard]:
    numbers = [_DTYPES.index(own.dtype), own.requires_grad, len(own.shape), *own.shape]
    rows = _C._gather_numbers(numbers + [0] * (_MAX_DIMS - len(own.shape)), "to_global")
    return [_Shard(_DTYPES[row[0]], bool(row[1]), tuple(row[3 : 3 + row[2]])) for row in rows]


def _whole_shape(shapes: list[tuple[int, ...]], target: Layout) -> tuple[int, ...]:
    """Joins the shapes, given in the mesh's order, one axis at a time from the last."""
    for ranks, sbp in zip(target.placement._mesh[::-1], target.sbp[::-1], strict=True):
        groups = [shapes[i : i + ranks] for i in range(0, len(shapes), ranks)]
        shapes = [
            tuple(sum(sizes) if dim == sbp._code else sizes[0] for dim, sizes in enumerate(zip(*group, strict=False)))
            for group in groups
        ]
    return shapes[0]


def _agree_on_whole(own: _Shard, target: Layout) -> _Shard:
    """Every rank sees all shards, so all raise alike if one is wrong."""
    everyone, ranks = _all_shards(own), target.placement._ranks
    first = everyone[ranks[0]]
    shape = _whole_shape([everyone[rank].shape for rank in ranks], target)
    for rank in ranks:
        expected, shard = tuple(_C._shard_box(target._id, shape, rank)[1]), everyone[rank]
        if shard.shape != expected or shard.dtype is not first.dtype:
            raise RuntimeError(
                f"to_global(): for a tensor of shape {list(shape)} with sbp={target.sbp}, rank {rank} must hold "
                f"{first.dtype} {list(expected)}, but has {shard.dtype} {list(shard.shape)}"
            )
    return _Shard(first.dtype, any(everyone[rank].requires_grad for rank in ranks), shape)


def local_to_global(
    tensor: Tensor,
    placement: Placement | None = None,
    sbp: SbpArgument | None = None,
    *,
    check_meta: bool = True,
    copy: bool = False,
) -> Tensor:
    """Join the ranks' local tensors into a global one: split concatenates, partial_sum adds, and broadcast takes the
    first rank's. Input on ranks outside the placement is ignored.

    Without ``check_meta`` the ranks do not compare notes, so all must pass the same shape and dtype.
    """
    if tensor.is_global:
        raise RuntimeError("local_to_global(): the tensor is global already; use global_to_global()")
    target = layout_of(placement, sbp)
    ranks = target.placement._ranks
    own = _Shard(tensor.dtype, tensor.requires_grad, tuple(tensor.shape))
    if check_meta:
        whole = _agree_on_whole(own, target)
    else:
        whole = own._replace(shape=_whole_shape([own.shape] * len(ranks), target))
    if _C._rank() not in ranks:
        # A view without elements keeps the input in the graph, so this rank's backward pass meets the others'.
        tensor = _C.cast(_C.narrow(_C.flatten(tensor), 0, 0, 0), whole.dtype)
    elif copy:
        tensor = tensor.clone()
    if whole.requires_grad and not tensor.requires_grad:
        tensor = tensor.detach().requires_grad_()
    return _C.from_shards(tensor, whole.shape, target)


def global_to_global(
    tensor: Tensor,
    placement: Placement | None = None,
    sbp: SbpArgument | None = None,
    *,
    grad_sbp: SbpArgument | None = None,
    check_meta: bool = False,
    copy: bool = False,
) -> Tensor:
    """The same values on another placement or with other SBPs; what is omitted stays.

    The gradient returns to this tensor's placement as ``grad_sbp``, by default this tensor's own with broadcast for
    partial_sum. ``check_meta`` makes sure that all ranks ask for the same.
    """
    if not tensor.is_global:
        raise RuntimeError("global_to_global(): the tensor is local; use local_to_global()")
    source = layout(tensor)
    target = layout_of(source.placement if placement is None else placement, source.sbp if sbp is None else sbp)
    if check_meta:
        mesh = target.placement
        request = hash((mesh.type == "cuda", mesh._mesh, mesh._ranks, *(item._code for item in target.sbp)))
        requests = _C._gather_numbers([request], "to_global")
        if odd := [rank for rank, other in enumerate(requests) if other != requests[0]]:
            raise RuntimeError(f"to_global(): rank {odd[0]} asks for another placement or SBP than rank 0")
    if ignores_sbps.get() and target.placement == source.placement:
        target, grad_sbp = source, None
    if target is source and not grad_sbp and not copy:
        return tensor
    grad_target = layout_of(source.placement, grad_sbp) if grad_sbp else None
    return _C.to_global(tensor, target, grad_target, target is source and not copy)


def to_global(
    input: Tensor,
    placement: Placement | None = None,
    sbp: SbpArgument | None = None,
    *,
    grad_sbp: SbpArgument | None = None,
    check_meta: bool | None = None,
    copy: bool = False,
) -> Tensor:
    """``local_to_global`` for a local tensor, and ``global_to_global`` for a global one. All ranks call it.

    >>> flow.ones(2).to_global(flow.placement("cpu", [0]), flow.sbp.split(0)).sbp
    (oneflow.sbp.split(dim=0),)
    """
    if input.is_global:
        return global_to_global(input, placement, sbp, grad_sbp=grad_sbp, check_meta=bool(check_meta), copy=copy)
    if grad_sbp:
        raise ValueError(f"to_global(): a local tensor's gradient has no SBP, got grad_sbp={grad_sbp}")
    return local_to_global(input, placement, sbp, check_meta=check_meta is not False, copy=copy)


def to_local(input: Tensor, *, copy: bool = False) -> Tensor:
    """This rank's shard or term, sharing its memory; outside the placement it is empty. A local tensor stays."""
    local = _C.own_shard(input) if input.is_global else input
    return local.clone() if copy else local


def whole_value(tensor: Tensor) -> Tensor:
    """A local tensor with all of the elements, on every rank."""
    return _C.gather_whole(tensor.detach()) if tensor.is_global else tensor


def placed_like(value: Tensor, like: Tensor) -> Tensor:
    """A saved value in the layout of the tensor that it belongs to. Of a local value, a rank reads just its part."""
    if like.is_local:
        return whole_value(value)
    return _C.to_global(value.detach(), layout(like).fitted_to(value.ndim), None, True)


def distribute(whole: Tensor, target: Layout) -> Tensor:
    """Each rank keeps its part of a value that all have. Replicas take the first one's, in case they disagree."""
    settled = target.settled()
    part = _C.own_shard(_C.to_global(whole.detach(), settled, None, False))
    return global_to_global(_C.from_shards(part, whole.shape, settled), sbp=target.sbp)
