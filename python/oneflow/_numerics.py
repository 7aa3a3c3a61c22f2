"""Numerical methods that are plain Python over the ops."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from oneflow import _C

if TYPE_CHECKING:
    from oneflow._tensor import Tensor

__all__ = ["gradient", "histogram", "pca_lowrank", "svd_lowrank"]


def gradient(
    input: Tensor, *, spacing: Any = 1, dim: int | Sequence[int] | None = None, edge_order: int = 1
) -> tuple[Tensor, ...]:
    """The slopes of sampled values along each of ``dim``, by default along all, from the parabolas through neighbours.

    ``spacing`` is the distance between samples, or for each dimension a distance or a vector of coordinates.
    With an ``edge_order`` of 1, the ends get the slope of a straight line.

    >>> flow.gradient(flow.tensor([0.0, 1.0, 4.0, 9.0]))
    (tensor([1., 2., 4., 5.], dtype=oneflow.float32),)
    """
    dims = list(range(input.ndim) if dim is None else dim if isinstance(dim, Sequence) else [dim])
    spacings = spacing if isinstance(spacing, Sequence) else [1 if spacing is None else spacing] * len(dims)
    if edge_order not in (1, 2):
        raise RuntimeError(f"gradient(): edge_order must be 1 or 2, got {edge_order}")
    if any(input.size(axis) <= edge_order for axis in dims) or len({axis % input.ndim for axis in dims}) < len(dims):
        raise RuntimeError(f"gradient(): dim {dims} of {input.shape} must be distinct and longer than {edge_order}")
    if len(spacings) != len(dims):
        raise RuntimeError(f"gradient(): expected a spacing for each of {len(dims)} dimensions, got {len(spacings)}")
    values = input if input.is_floating_point() else input * 1.0
    return tuple(
        _slopes(values.movedim(axis, -1), gap, edge_order).movedim(-1, axis)
        for axis, gap in zip(dims, spacings, strict=True)
    )


def _slopes(values: Tensor, spacing: Any, edge_order: int) -> Tensor:
    count = values.shape[-1]
    if getattr(spacing, "ndim", 0) == 0:
        gaps = (values.new_ones(()) * spacing).expand(count - 1)
    elif spacing.shape == (count,):
        gaps = spacing.diff()
    else:
        raise RuntimeError(f"gradient(): expected {count} coordinates, got shape {tuple(spacing.shape)}")
    chords = values.diff() / gaps
    bends = chords.diff() / (gaps[:-1] + gaps[1:])
    first, last = chords[..., :1], chords[..., -1:]
    if edge_order == 2:
        first, last = first - bends[..., :1] * gaps[:1], last + bends[..., -1:] * gaps[-1:]
    return _C.cat([first, chords[..., :-1].addcmul(bends, gaps[:-1]), last], -1)


class _Histogram(NamedTuple):
    hist: Tensor
    bin_edges: Tensor


def histogram(
    input: Tensor,
    bins: int | Tensor = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> _Histogram:
    """The count, or total ``weight``, of the elements in each bin, and the bins' edges. The last bin is closed.

    ``bins`` is the edges, or the number of equal bins in ``range``, which by default spans the input.

    >>> flow.histogram(flow.tensor([0.0, 0.5, 2.0]), 2).hist
    tensor([2., 1.], dtype=oneflow.float32)
    """
    if not input.is_floating_point() or (weight is not None and weight.shape != input.shape):
        raise RuntimeError(f"histogram(): expected floating elements and a weight for each, got {input.dtype}")
    values = input.detach().flatten()
    if isinstance(bins, int):
        low, high = range or ([float(end) for end in values.aminmax()] if len(values) else (0, 1))
        if bins <= 0 or not -math.inf < low <= high < math.inf:
            raise RuntimeError(f"histogram(): cannot cut the range from {low} to {high} into {bins} bins")
        margin = 0.5 if low == high else 0
        bins = _C.linspace(low - margin, high + margin, bins + 1, dtype=input.dtype, device=input.device)
    elif bins.ndim != 1 or len(bins) < 2 or range is not None:
        raise RuntimeError(f"histogram(): bins must be a vector of edges, without a range, got shape {bins.shape}")
    # The first and last places take what lies outside.
    places = _C.searchsorted(bins[:-1], values, right=True).where(values <= bins[-1], len(bins))
    weights = None if weight is None else weight.detach().flatten()
    totals = places.bincount(weights, len(bins) + 1)[1:-1].to(input.dtype)
    return _Histogram(totals / totals.sum() / bins.diff() if density else totals, bins)


def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """``U``, ``S`` and ``V`` for about the ``q`` largest singular values of ``A - M``, by Halko's randomized method.

    Each of the ``niter`` rounds of subspace iteration makes them more exact.
    """
    matrix = A if M is None else A - M
    basis = _C.randn(matrix.size(-1), 6 if q is None else q, dtype=matrix.dtype, device=matrix.device)
    for factor in [matrix, matrix.mT] * (2 if niter is None else niter) + [matrix]:
        basis = _C.qr(factor @ basis).Q
    left, values, right = _C.svd(basis.mT @ matrix)
    return basis @ left, values, right


def pca_lowrank(A: Tensor, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Tensor, Tensor, Tensor]:
    """:func:`svd_lowrank` of the rows of ``A``, less their mean if ``center``. ``V`` holds the principal directions."""
    most = min(A.shape[-2:])
    q = min(6, most) if q is None else q
    if not 0 <= q <= most or niter < 0:
        raise ValueError(f"pca_lowrank(): q must be between 0 and {most} and niter at least 0, got {q} and {niter}")
    return svd_lowrank(A, q, niter, A.mean(-2, True) if center else None)
