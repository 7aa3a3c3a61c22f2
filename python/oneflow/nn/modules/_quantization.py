"""Quantization-aware training.

With the ``"google"`` formula, a value stands for the integer ``round(value / scale + zero_point)``. The
``"symmetric"`` scheme has signed integers and a zero point of 0, and the ``"affine"`` scheme unsigned ones. The
``"cambricon"`` formula is symmetric with a power of two for the scale, and passes its exponent around as ``scale``.
"""

import oneflow
from oneflow import _C, Tensor
from oneflow.nn.modules.conv import Conv1d, Conv2d, Conv3d, _Conv
from oneflow.nn.modules.module import Module
from oneflow.nn.modules.utils import _Device, _DType, _settings, _Sizes

__all__ = [
    "FakeQuantization",
    "MinMaxObserver",
    "MovingAverageMinMaxObserver",
    "QatConv1d",
    "QatConv2d",
    "QatConv3d",
    "Quantization",
]


class _Quantizer(Module):
    def __init__(
        self, quantization_formula: str = "google", quantization_bit: int = 8, quantization_scheme: str = "symmetric"
    ) -> None:
        super().__init__()
        self.quantization_formula, self.quantization_scheme = quantization_formula, quantization_scheme
        self.quantization_bit = quantization_bit
        known = quantization_formula in ("google", "cambricon") and quantization_scheme in ("symmetric", "affine")
        if not known or not 2 <= quantization_bit <= 16:
            raise ValueError(
                f"{type(self).__name__}: expected the formula 'google' or 'cambricon', 2 to 16 bits, and the scheme "
                f"'symmetric' or 'affine', got {_Quantizer.extra_repr(self)}"
            )

    @property
    def _is_affine(self) -> bool:
        return self.quantization_formula == "google" and self.quantization_scheme == "affine"

    def _range_of(self, input: Tensor, dims: list[int]) -> tuple[Tensor, Tensor]:
        """Return the least and the greatest value. Symmetric schemes have the greatest magnitude for both."""
        values = input.detach()
        if self._is_affine:
            return values.amin(dims).reshape(-1), values.amax(dims).reshape(-1)
        magnitude = values.abs().amax(dims).reshape(-1)
        return magnitude, magnitude

    def _scale_and_zero_point(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        bits = self.quantization_bit
        if self.quantization_formula == "cambricon":
            return high.log2().floor() - (bits - 2), oneflow.zeros_like(high)
        if not self._is_affine:
            return high / (2 ** (bits - 1) - 1), oneflow.zeros_like(high)
        scale = (high - low) / (2**bits - 1)
        return scale, oneflow.where(scale == 0, 0, -(low / scale).round())

    def _grid(self, input: Tensor, scale: Tensor, zero_point: Tensor) -> tuple[Tensor, Tensor, float, float]:
        """Return the scale and zero point, shaped to broadcast, and the least and the greatest integer."""
        if scale.numel() not in (1, *input.shape[:1]) or zero_point.numel() != scale.numel():
            got = f"{scale.numel()} and {zero_point.numel()} for shape {tuple(input.shape)}"
            raise RuntimeError(f"{type(self).__name__}: expected one scale and zero point, or one a row, got {got}")
        shape = [] if scale.numel() == 1 else [-1] + [1] * (input.ndim - 1)
        step = 2**scale if self.quantization_formula == "cambricon" else scale
        count = 2**self.quantization_bit
        lowest = 0 if self._is_affine else -count // 2
        return step.reshape(shape), zero_point.reshape(shape), lowest, lowest + count - 1

    def extra_repr(self) -> str:
        return _settings(self, "quantization_formula", "quantization_bit", "quantization_scheme")


class MinMaxObserver(_Quantizer):
    """Return the ``scale, zero_point`` that cover a tensor, or each row of it if ``per_layer_quantization`` is off."""

    def __init__(
        self,
        quantization_formula: str = "google",
        quantization_bit: int = 8,
        quantization_scheme: str = "symmetric",
        per_layer_quantization: bool = True,
    ) -> None:
        super().__init__(quantization_formula, quantization_bit, quantization_scheme)
        self.per_layer_quantization = per_layer_quantization

    def forward(self, input: Tensor) -> tuple[Tensor, Tensor]:
        first = 0 if self.per_layer_quantization else 1
        return self._scale_and_zero_point(*self._range_of(input.unsqueeze(-1), list(range(first, input.ndim + 1))))


class MovingAverageMinMaxObserver(_Quantizer):
    """Return the ``scale, zero_point`` that cover a moving average of the inputs' ranges.

    The average starts at the first input's range. It moves in training, while ``current_train_step`` is at most
    ``stop_update_after_iters``, and keeps the share ``momentum`` of itself.
    """

    moving_max: Tensor
    moving_min: Tensor

    def __init__(
        self,
        stop_update_after_iters: int = 1,
        quantization_formula: str = "google",
        quantization_bit: int = 8,
        quantization_scheme: str = "symmetric",
        momentum: float = 0.95,
    ) -> None:
        super().__init__(quantization_formula, quantization_bit, quantization_scheme)
        self.stop_update_after_iters, self.momentum = stop_update_after_iters, momentum
        self.register_buffer("moving_max", oneflow.zeros(1))
        self.register_buffer("moving_min", oneflow.zeros(1))

    def reset_running_stats(self) -> None:
        """Forget the inputs seen so far."""
        self.moving_max.zero_()
        self.moving_min.zero_()

    def forward(self, input: Tensor, current_train_step: Tensor) -> tuple[Tensor, Tensor]:
        if self.training:
            is_new = (self.moving_min == 0) & (self.moving_max == 0)
            moves = current_train_step <= self.stop_update_after_iters
            ends = self._range_of(input, list(range(input.ndim)))
            for average, end in zip((self.moving_min, self.moving_max), ends, strict=True):
                moved = oneflow.where(is_new, end, average * self.momentum + end * (1 - self.momentum))
                average.copy_(oneflow.where(moves, moved, average))
        return self._scale_and_zero_point(self.moving_min, self.moving_max)


class Quantization(_Quantizer):
    """Return the integers that stand for the input, in its dtype. Ties round to even."""

    def forward(self, input: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
        return _C.quantize(input, *self._grid(input, scale, zero_point))


class FakeQuantization(_Quantizer):
    """Quantize and dequantize. The gradient passes straight through."""

    def forward(self, input: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
        return _C.fake_quantize(input, *self._grid(input, scale, zero_point))


class _QatConv(_Conv):
    current_train_step: Tensor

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
        quantization_formula: str = "google",
        quantization_bit: int = 8,
        quantization_scheme: str = "symmetric",
        weight_quant_per_layer: bool = True,
        input_quant_momentum: float = 0.95,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        geometry = (kernel_size, stride, padding, dilation)
        super().__init__(in_channels, out_channels, *geometry, groups, bias, padding_mode, device, dtype)
        rules = (quantization_formula, quantization_bit, quantization_scheme)
        self.input_min_max_observer = MovingAverageMinMaxObserver(1, *rules, input_quant_momentum)
        self.register_buffer("current_train_step", oneflow.zeros(1, dtype=oneflow.int64))
        self.weight_min_max_observer = MinMaxObserver(*rules, weight_quant_per_layer)
        self.fake_quantizer = FakeQuantization(*rules)

    def forward(self, input: Tensor) -> Tensor:
        input = self.fake_quantizer(input, *self.input_min_max_observer(input, self.current_train_step))
        weight = self.fake_quantizer(self.weight, *self.weight_min_max_observer(self.weight))
        return self._conv_forward(input, weight, self.bias)


class QatConv1d(_QatConv, Conv1d):
    """:class:`QatConv2d` for sequences."""


class QatConv2d(_QatConv, Conv2d):
    """:class:`Conv2d` on a fake-quantized input and weight. The input's range is a moving average."""


class QatConv3d(_QatConv, Conv3d):
    """:class:`QatConv2d` for volumes."""
