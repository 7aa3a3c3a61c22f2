"""Pooling layers. ``stride`` defaults to ``kernel_size``."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from oneflow import Tensor
from oneflow.nn import functional
from oneflow.nn.modules.module import Module
from oneflow.nn.modules.utils import _repeat, _settings, _single, _Sizes

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "AvgPool1d",
    "AvgPool2d",
    "AvgPool3d",
    "FractionalMaxPool2d",
    "FractionalMaxPool3d",
    "LPPool1d",
    "LPPool2d",
    "LPPool3d",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
]


class _Pool(Module):
    _pool: ClassVar[Callable[..., Any]]


class _WindowPool(_Pool):
    def __init__(self, kernel_size: _Sizes, stride: _Sizes | None, padding: _Sizes) -> None:
        super().__init__()
        self.kernel_size, self.padding = kernel_size, padding
        self.stride = kernel_size if stride is None else stride

    def extra_repr(self) -> str:
        return _settings(self, "kernel_size", "stride", "padding")


class _MaxPoolNd(_WindowPool):
    def __init__(
        self,
        kernel_size: _Sizes,
        stride: _Sizes | None = None,
        padding: _Sizes = 0,
        dilation: _Sizes = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self.dilation, self.return_indices, self.ceil_mode = dilation, return_indices, ceil_mode

    def forward(self, input: Tensor) -> Any:
        window = (self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode)
        return type(self)._pool(input, *window, self.return_indices)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, {_settings(self, 'dilation', 'ceil_mode')}"


class MaxPool1d(_MaxPoolNd):
    """:class:`MaxPool2d` for sequences."""

    _pool = functional.max_pool1d


class MaxPool2d(_MaxPoolNd):
    """Take the maximum of each window, and with ``return_indices`` its place too."""

    _pool = functional.max_pool2d


class MaxPool3d(_MaxPoolNd):
    """:class:`MaxPool2d` for volumes."""

    _pool = functional.max_pool3d


class _FractionalMaxPoolNd(_Pool):
    _rank: ClassVar[int]

    def __init__(
        self,
        kernel_size: _Sizes,
        output_size: _Sizes | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.kernel_size, self.return_indices = _repeat(kernel_size, self._rank), return_indices
        self.output_size = None if output_size is None else _repeat(output_size, self._rank)
        self.output_ratio = None if output_ratio is None else _repeat(output_ratio, self._rank)
        if (output_size is None) == (output_ratio is None) or not all(0 < r < 1 for r in self.output_ratio or ()):
            got = _settings(self, "output_size", "output_ratio")
            raise ValueError(f"{type(self).__name__}: give either a size or a ratio between 0 and 1, got {got}")
        self.register_buffer("_random_samples", _random_samples)

    def forward(self, input: Tensor) -> Any:
        sizes = (self.kernel_size, self.output_size, self.output_ratio)
        return type(self)._pool(input, *sizes, self.return_indices, self._buffers["_random_samples"])


class FractionalMaxPool2d(_FractionalMaxPoolNd):
    """Take the maxima of randomly spaced windows, which shrinks an image by a factor that need not be whole."""

    _rank = 2
    _pool = functional.fractional_max_pool2d


class FractionalMaxPool3d(_FractionalMaxPoolNd):
    """:class:`FractionalMaxPool2d` for volumes."""

    _rank = 3
    _pool = functional.fractional_max_pool3d


class _MaxUnpoolNd(_WindowPool):
    _rank: ClassVar[int]

    def __init__(self, kernel_size: _Sizes, stride: _Sizes | None = None, padding: _Sizes = 0) -> None:
        steps = None if stride is None else _repeat(stride, self._rank)
        super().__init__(_repeat(kernel_size, self._rank), steps, _repeat(padding, self._rank))

    def forward(self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None) -> Any:
        return type(self)._pool(input, indices, self.kernel_size, self.stride, self.padding, output_size)


class MaxUnpool1d(_MaxUnpoolNd):
    """:class:`MaxUnpool2d` for sequences."""

    _rank = 1
    _pool = functional.max_unpool1d


class MaxUnpool2d(_MaxUnpoolNd):
    """Put the results of :class:`MaxPool2d` back at their indices, among zeros."""

    _rank = 2
    _pool = functional.max_unpool2d


class MaxUnpool3d(_MaxUnpoolNd):
    """:class:`MaxUnpool2d` for volumes."""

    _rank = 3
    _pool = functional.max_unpool3d


class AvgPool1d(_WindowPool):
    """:class:`AvgPool2d` for sequences."""

    def __init__(
        self,
        kernel_size: _Sizes,
        stride: _Sizes | None = None,
        padding: _Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__(_single(kernel_size), None if stride is None else _single(stride), _single(padding))
        self.ceil_mode, self.count_include_pad = ceil_mode, count_include_pad

    def forward(self, input: Tensor) -> Tensor:
        window = (self.kernel_size, self.stride, self.padding, self.ceil_mode)
        return functional.avg_pool1d(input, *window, self.count_include_pad)


class _AvgPoolNd(_WindowPool):
    def __init__(
        self,
        kernel_size: _Sizes,
        stride: _Sizes | None = None,
        padding: _Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self.ceil_mode, self.count_include_pad, self.divisor_override = ceil_mode, count_include_pad, divisor_override

    def forward(self, input: Tensor) -> Any:
        window = (self.kernel_size, self.stride, self.padding, self.ceil_mode)
        return type(self)._pool(input, *window, self.count_include_pad, self.divisor_override)


class AvgPool2d(_AvgPoolNd):
    """Take the mean of each window."""

    _pool = functional.avg_pool2d


class AvgPool3d(_AvgPoolNd):
    """:class:`AvgPool2d` for volumes."""

    _pool = functional.avg_pool3d


class _LPPoolNd(_Pool):
    def __init__(
        self, norm_type: float, kernel_size: _Sizes, stride: _Sizes | None = None, ceil_mode: bool = False
    ) -> None:
        super().__init__()
        self.norm_type, self.kernel_size, self.stride, self.ceil_mode = norm_type, kernel_size, stride, ceil_mode

    def forward(self, input: Tensor) -> Any:
        return type(self)._pool(input, self.norm_type, self.kernel_size, self.stride, self.ceil_mode)

    def extra_repr(self) -> str:
        return _settings(self, "norm_type", "kernel_size", "stride", "ceil_mode")


class LPPool1d(_LPPoolNd):
    """:class:`LPPool2d` for sequences."""

    _pool = functional.lp_pool1d


class LPPool2d(_LPPoolNd):
    """For each window, take the ``norm_type``-th root of the sum of its elements to that power."""

    _pool = functional.lp_pool2d


class LPPool3d(_LPPoolNd):
    """:class:`LPPool2d` for volumes."""

    _pool = functional.lp_pool3d


class _AdaptivePool(_Pool):
    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        super().__init__()
        self.output_size = output_size

    def extra_repr(self) -> str:
        return _settings(self, "output_size")


class _AdaptiveAvgPoolNd(_AdaptivePool):
    def forward(self, input: Tensor) -> Any:
        return type(self)._pool(input, self.output_size)


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    """:class:`AdaptiveAvgPool2d` for sequences."""

    _pool = functional.adaptive_avg_pool1d


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    """Average over as many windows as give ``output_size``. An entry of ``None`` keeps the input's size."""

    _pool = functional.adaptive_avg_pool2d


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    """:class:`AdaptiveAvgPool2d` for volumes."""

    _pool = functional.adaptive_avg_pool3d


class _AdaptiveMaxPoolNd(_AdaptivePool):
    def __init__(self, output_size: int | Sequence[int | None], return_indices: bool = False) -> None:
        super().__init__(output_size)
        self.return_indices = return_indices

    def forward(self, input: Tensor) -> Any:
        return type(self)._pool(input, self.output_size, self.return_indices)


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    """:class:`AdaptiveMaxPool2d` for sequences."""

    _pool = functional.adaptive_max_pool1d


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    """Take the maxima of the windows of :class:`AdaptiveAvgPool2d`, and with ``return_indices`` their places too."""

    _pool = functional.adaptive_max_pool2d


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    """:class:`AdaptiveMaxPool2d` for volumes."""

    _pool = functional.adaptive_max_pool3d
