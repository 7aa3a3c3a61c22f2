"""Pooling that returns indices on request, or whose output size may hold ``None`` or be a ratio."""

from collections.abc import Sequence
from typing import Any

from oneflow import _C, Tensor

__all__ = [
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d",
    "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d",
    "adaptive_max_pool3d_with_indices",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
]

_Sizes = int | Sequence[int]
_Ratios = float | Sequence[float]
_OutputSize = int | Sequence[int | None]


def max_pool1d(
    input: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    dilation: _Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """:func:`max_pool2d` for sequences."""
    pool = _C.max_pool1d_with_indices if return_indices else _C.max_pool1d
    return pool(input, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool2d(
    input: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    dilation: _Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Take the maximum of each window. With ``return_indices``, also return where in its image each one lies."""
    pool = _C.max_pool2d_with_indices if return_indices else _C.max_pool2d
    return pool(input, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool3d(
    input: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    dilation: _Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """:func:`max_pool2d` for volumes."""
    pool = _C.max_pool3d_with_indices if return_indices else _C.max_pool3d
    return pool(input, kernel_size, stride, padding, dilation, ceil_mode)


def _resolved(output_size: _OutputSize, input: Tensor) -> _Sizes:
    if not isinstance(output_size, Sequence):
        return output_size
    if input.ndim <= len(output_size):
        raise ValueError(f"an output size of {output_size} needs a dimension of channels too, got {tuple(input.shape)}")
    return [input.size(dim) if size is None else size for dim, size in enumerate(output_size, -len(output_size))]


def adaptive_avg_pool2d(input: Tensor, output_size: _OutputSize) -> Tensor:
    """Average over windows that are chosen to give ``output_size``. An entry of ``None`` keeps the input's size."""
    return _C.adaptive_avg_pool2d(input, _resolved(output_size, input))


def adaptive_avg_pool3d(input: Tensor, output_size: _OutputSize) -> Tensor:
    """:func:`adaptive_avg_pool2d` for volumes."""
    return _C.adaptive_avg_pool3d(input, _resolved(output_size, input))


def adaptive_max_pool1d(input: Tensor, output_size: _OutputSize, return_indices: bool = False) -> Any:
    """:func:`adaptive_max_pool2d` for sequences."""
    values, indices = _C.adaptive_max_pool1d_with_indices(input, _resolved(output_size, input))
    return (values, indices) if return_indices else values


def adaptive_max_pool2d(input: Tensor, output_size: _OutputSize, return_indices: bool = False) -> Any:
    """Take the maxima of the windows of :func:`adaptive_avg_pool2d`, and with ``return_indices`` their places too."""
    values, indices = _C.adaptive_max_pool2d_with_indices(input, _resolved(output_size, input))
    return (values, indices) if return_indices else values


def adaptive_max_pool3d(input: Tensor, output_size: _OutputSize, return_indices: bool = False) -> Any:
    """:func:`adaptive_max_pool2d` for volumes."""
    values, indices = _C.adaptive_max_pool3d_with_indices(input, _resolved(output_size, input))
    return (values, indices) if return_indices else values


def adaptive_max_pool1d_with_indices(input: Tensor, output_size: _OutputSize, return_indices: bool = False) -> Any:
    """:func:`adaptive_max_pool1d`, always with the indices."""
    return adaptive_max_pool1d(input, output_size, True)


def adaptive_max_pool2d_with_indices(input: Tensor, output_size: _OutputSize, return_indices: bool = False) -> Any:
    """:func:`adaptive_max_pool2d`, always with the indices."""
    return adaptive_max_pool2d(input, output_size, True)


def adaptive_max_pool3d_with_indices(input: Tensor, output_size: _OutputSize, return_indices: bool = False) -> Any:
    """:func:`adaptive_max_pool3d`, always with the indices."""
    return adaptive_max_pool3d(input, output_size, True)


def _for_each_dim(rank: int, name: str, value: Any) -> Sequence[Any]:
    values = value if isinstance(value, Sequence) else [value] * rank
    if len(values) != rank:
        raise ValueError(f"{name} must be one number or {rank}, got {value}")
    return values


def _fractional_max_pool(
    rank: int,
    input: Tensor,
    kernel_size: _Sizes,
    output_size: _Sizes | None,
    output_ratio: _Ratios | None,
    phases: Tensor | None,
) -> tuple[Tensor, Tensor]:
    if output_size is None:
        if output_ratio is None:
            raise ValueError("fractional max pooling needs an output_size or an output_ratio")
        ratios = _for_each_dim(rank, "output_ratio", output_ratio)
        output_size = [int(input.size(dim) * ratio) for dim, ratio in enumerate(ratios, -rank)]
    if phases is None:
        phases = _C.rand(*input.shape[:-rank], rank, device=input.device)
    elif input.ndim == rank + 1:
        phases = phases[0]
    sizes = _for_each_dim(rank, "kernel_size", kernel_size), _for_each_dim(rank, "output_size", output_size)
    # PyTorch lists the phases of an image from its last dimension, and those of a volume from its first.
    values, indices = _C.fractional_max_pool(input, *sizes, phases.flip(-1) if rank == 2 else phases)
    return values, indices


def fractional_max_pool2d(
    input: Tensor,
    kernel_size: _Sizes,
    output_size: _Sizes | None = None,
    output_ratio: _Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """Take the maxima of randomly spaced windows: ``output_size`` of them, or ``output_ratio`` of the size."""
    pooled = _fractional_max_pool(2, input, kernel_size, output_size, output_ratio, _random_samples)
    return pooled if return_indices else pooled[0]


def fractional_max_pool3d(
    input: Tensor,
    kernel_size: _Sizes,
    output_size: _Sizes | None = None,
    output_ratio: _Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """:func:`fractional_max_pool2d` for volumes."""
    pooled = _fractional_max_pool(3, input, kernel_size, output_size, output_ratio, _random_samples)
    return pooled if return_indices else pooled[0]
