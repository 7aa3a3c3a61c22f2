"""Convolution layers."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from oneflow import Tensor
from oneflow.nn import functional, init
from oneflow.nn.modules.lazy import _LazyLayer
from oneflow.nn.modules.module import Module
from oneflow.nn.modules.utils import _Device, _DType, _empty_parameter, _repeat, _settings, _Sizes
from oneflow.nn.parameter import Parameter

__all__ = [
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "ConvTranspose1d",
    "ConvTranspose2d",
    "ConvTranspose3d",
    "LazyConv1d",
    "LazyConv2d",
    "LazyConv3d",
    "LazyConvTranspose1d",
    "LazyConvTranspose2d",
    "LazyConvTranspose3d",
]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Module):
    """The settings and parameters of a convolution over ``_rank`` spatial dimensions."""

    _rank: ClassVar[int]
    _convolve: ClassVar[Callable[..., Tensor]]
    transposed: ClassVar[bool] = False
    bias: Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Sizes,
        stride: _Sizes = 1,
        padding: _Sizes | str = 0,
        dilation: _Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size = _repeat(kernel_size, self._rank)
        self.stride = _repeat(stride, self._rank)
        self.padding = padding if isinstance(padding, str) else _repeat(padding, self._rank)
        self.dilation = _repeat(dilation, self._rank)
        self.output_padding = _repeat(0, self._rank)
        self.padding_mode = padding_mode
        self._check_settings()
        self.weight = _empty_parameter(self._weight_shape(in_channels), device, dtype)
        self.register_parameter("bias", _empty_parameter((out_channels,), device, dtype) if bias else None)
        self.reset_parameters()

    def _weight_shape(self, in_channels: int) -> tuple[int, ...]:
        rows, columns = (in_channels, self.out_channels) if self.transposed else (self.out_channels, in_channels)
        return (rows, columns // self.groups, *self.kernel_size)

    def _check_settings(self) -> None:
        layer = type(self).__name__
        if self.groups <= 0 or self.in_channels % self.groups or self.out_channels % self.groups:
            got = _settings(self, "groups", "in_channels", "out_channels")
            raise ValueError(f"{layer}: groups must be positive and divide both channel counts, got {got}")
        if isinstance(self.padding, str) and self.padding not in ("same", "valid"):
            raise ValueError(f"{layer}: padding must be sizes, 'same' or 'valid', got {self.padding!r}")
        if self.padding == "same" and any(step != 1 for step in self.stride):
            raise ValueError(f"{layer}: padding='same' needs stride 1, got {self.stride}")
        modes = _PADDING_MODES[:1] if self.transposed else _PADDING_MODES
        if self.padding_mode not in modes:
            raise ValueError(f"{layer}: padding_mode must be one of {modes}, got {self.padding_mode!r}")

    def reset_parameters(self) -> None:
        """Draw the weight and bias uniformly within ``1 / sqrt(fan_in)`` of zero."""
        init._fan_in_uniform_(self.weight, self.bias)

    def extra_repr(self) -> str:
        zeros, ones = _repeat(0, self._rank), _repeat(1, self._rank)
        text = _settings(self, "kernel_size", "stride", padding=zeros, dilation=ones, output_padding=zeros, groups=1)
        bias = ", bias=False" if self.bias is None else ""
        mode = f", padding_mode={self.padding_mode}" if self.padding_mode != "zeros" else ""
        return f"{self.in_channels}, {self.out_channels}, {text}{bias}{mode}"


class _Conv(_ConvNd):
    def _margins(self) -> list[int]:
        """Return the padding as ``functional.pad`` takes it: before and after, last dimension first."""
        if self.padding == "same":
            totals = [gap * (size - 1) for gap, size in zip(self.dilation, self.kernel_size, strict=True)]
        else:
            totals = [] if isinstance(self.padding, str) else [2 * margin for margin in self.padding]
        return [margin for total in reversed(totals) for margin in (total // 2, total - total // 2)]

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros" and padding != "valid":
            input, padding = functional.pad(input, self._margins(), self.padding_mode), "valid"
        return type(self)._convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_Conv):
    """Convolve ``(batch, in_channels, length)`` inputs with learned filters."""

    _rank = 1
    _convolve = functional.conv1d


class Conv2d(_Conv):
    """Convolve ``(batch, in_channels, height, width)`` inputs with learned filters.

    ``padding`` may also be ``"same"`` or ``"valid"``, and ``padding_mode`` one of ``"zeros"``, ``"reflect"``,
    ``"replicate"`` and ``"circular"``.
    """

    _rank = 2
    _convolve = functional.conv2d


class Conv3d(_Conv):
    """Convolve ``(batch, in_channels, depth, height, width)`` inputs with learned filters."""

    _rank = 3
    _convolve = functional.conv3d


class _ConvTransposeNd(_ConvNd):
    transposed = True
    padding: tuple[int, ...]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Sizes,
        stride: _Sizes = 1,
        padding: _Sizes = 0,
        output_padding: _Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: _Sizes = 1,
        padding_mode: str = "zeros",
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        geometry = (kernel_size, stride, padding, dilation)
        super().__init__(in_channels, out_channels, *geometry, groups, bias, padding_mode, device, dtype)
        self.output_padding = _repeat(output_padding, self._rank)

    def _output_padding_for(self, input: Tensor, output_size: Sequence[int]) -> tuple[int, ...]:
        if len(output_size) not in (self._rank, input.ndim):
            raise ValueError(f"output_size must have {self._rank} or {input.ndim} entries, got {tuple(output_size)}")
        extras = []
        for dim in range(-self._rank, 0):
            reach = self.dilation[dim] * (self.kernel_size[dim] - 1) + 1
            least = (input.shape[dim] - 1) * self.stride[dim] + reach - 2 * self.padding[dim]
            if not least <= output_size[dim] < least + self.stride[dim]:
                allowed = f"from {least} to {least + self.stride[dim] - 1}"
                raise ValueError(f"output_size[{dim}] must be {allowed} for this input, got {output_size[dim]}")
            extras.append(output_size[dim] - least)
        return tuple(extras)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        """Apply the layer. ``output_size`` picks one of the sizes that a stride above 1 leaves open."""
        extra = self.output_padding if output_size is None else self._output_padding_for(input, output_size)
        return type(self)._convolve(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )


class ConvTranspose1d(_ConvTransposeNd):
    """The transpose of :class:`Conv1d`, which enlarges a sequence by ``stride``."""

    _rank = 1
    _convolve = functional.conv_transpose1d


class ConvTranspose2d(_ConvTransposeNd):
    """The transpose of :class:`Conv2d`, which enlarges an image by ``stride``."""

    _rank = 2
    _convolve = functional.conv_transpose2d


class ConvTranspose3d(_ConvTransposeNd):
    """The transpose of :class:`Conv3d`, which enlarges a volume by ``stride``."""

    _rank = 3
    _convolve = functional.conv_transpose3d


class _LazyConv(_LazyLayer, _ConvNd):
    _size_name = "in_channels"

    def _size_of(self, input: Tensor) -> int:
        if input.ndim - self._rank not in (1, 2):
            expected = f"{self._rank + 1} or {self._rank + 2} dimensions"
            raise RuntimeError(f"{type(self).__name__}: input must have {expected}, got {tuple(input.shape)}")
        if (channels := input.shape[-1 - self._rank]) % self.groups:
            raise ValueError(f"{type(self).__name__}: {channels} channels do not divide into {self.groups} groups")
        return channels

    def _shapes(self, size: int) -> dict[str, tuple[int, ...]]:
        return {"weight": self._weight_shape(size), "bias": (self.out_channels,)}


class LazyConv1d(_LazyConv, Conv1d):
    """A :class:`Conv1d` without the argument ``in_channels``, which it takes from its first input."""

    cls_to_become = Conv1d


class LazyConv2d(_LazyConv, Conv2d):
    """A :class:`Conv2d` without the argument ``in_channels``, which it takes from its first input."""

    cls_to_become = Conv2d


class LazyConv3d(_LazyConv, Conv3d):
    """A :class:`Conv3d` without the argument ``in_channels``, which it takes from its first input."""

    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConv, ConvTranspose1d):
    """A :class:`ConvTranspose1d` without the argument ``in_channels``, which it takes from its first input."""

    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConv, ConvTranspose2d):
    """A :class:`ConvTranspose2d` without the argument ``in_channels``, which it takes from its first input."""

    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConv, ConvTranspose3d):
    """A :class:`ConvTranspose3d` without the argument ``in_channels``, which it takes from its first input."""

    cls_to_become = ConvTranspose3d
