"""OneFlow's layers that stand for several others."""

import itertools
from collections.abc import Sequence

from oneflow import _C, Tensor
from oneflow.nn import functional, init
from oneflow.nn.modules.batchnorm import _BatchNorm
from oneflow.nn.modules.module import Module
from oneflow.nn.modules.utils import _Device, _DType, _empty_parameter, _settings
from oneflow.nn.parameter import Parameter

__all__ = ["FusedBatchNorm1d", "FusedBatchNorm2d", "FusedBatchNorm3d", "FusedMLP"]


class FusedMLP(Module):
    """Dense layers, each followed by ReLU and dropout. ``skip_final_activation`` leaves out the last ReLU.

    Layer ``i`` has the parameters ``weight_i`` and ``bias_i``. ``hidden_dropout_rate`` has one rate a hidden layer.
    On a GPU, a layer's product, bias and ReLU are one kernel.
    """

    def __init__(
        self,
        in_features: int,
        hidden_features: Sequence[int],
        out_features: int,
        hidden_dropout_rate: Sequence[float] | None = None,
        out_dropout_rate: float = 0.0,
        skip_final_activation: bool = False,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.in_features, self.hidden_features, self.out_features = in_features, hidden_features, out_features
        self.skip_final_activation = skip_final_activation
        hidden_rates = [0.0] * len(hidden_features) if hidden_dropout_rate is None else hidden_dropout_rate
        self.dropout_rate_list = [*hidden_rates, out_dropout_rate]
        if len(hidden_rates) != len(hidden_features) or not all(0 <= rate <= 1 for rate in self.dropout_rate_list):
            raise ValueError(
                f"FusedMLP: expected a dropout rate in [0, 1] for each layer, got {self.dropout_rate_list}"
            )
        for i, (inputs, outputs) in enumerate(itertools.pairwise([in_features, *hidden_features, out_features])):
            self.register_parameter(f"weight_{i}", _empty_parameter((outputs, inputs), device, dtype))
            self.register_parameter(f"bias_{i}", _empty_parameter((outputs,), device, dtype))
        self.reset_parameters()

    def weight(self, i: int) -> Parameter:
        """Return the weight of layer ``i``."""
        return self.get_parameter(f"weight_{i}")

    def bias(self, i: int) -> Parameter:
        """Return the bias of layer ``i``."""
        return self.get_parameter(f"bias_{i}")

    def weights(self) -> list[Parameter]:
        """Return the weights of all layers."""
        return [self.weight(i) for i in range(len(self.dropout_rate_list))]

    def biases(self) -> list[Parameter]:
        """Return the biases of all layers."""
        return [self.bias(i) for i in range(len(self.dropout_rate_list))]

    def reset_parameters(self) -> None:
        """Draw each layer's parameters as :class:`Linear` does."""
        for weight, bias in zip(self.weights(), self.biases(), strict=True):
            init._fan_in_uniform_(weight, bias)

    def forward(self, x: Tensor) -> Tensor:
        for i, rate in enumerate(self.dropout_rate_list):
            activates = i < len(self.hidden_features) or not self.skip_final_activation
            layer = _C.linear_relu if activates else functional.linear
            x = functional.dropout(layer(x, self.weight(i), self.bias(i)), rate, self.training)
        return x

    def extra_repr(self) -> str:
        return _settings(self, "in_features", "hidden_features", "out_features", "skip_final_activation")


class _FusedBatchNorm(_BatchNorm):
    def forward(self, x: Tensor, addend: Tensor | None = None) -> Tensor:
        normalized = super().forward(x)
        return functional.relu(normalized if addend is None else normalized + addend, inplace=True)


class FusedBatchNorm1d(_FusedBatchNorm):
    """:class:`BatchNorm1d`, an optional ``addend``, and ReLU."""

    _input_ranks = (2, 3)


class FusedBatchNorm2d(_FusedBatchNorm):
    """:class:`BatchNorm2d`, an optional ``addend``, and ReLU: the end of a residual block."""

    _input_ranks = (4,)


class FusedBatchNorm3d(_FusedBatchNorm):
    """:class:`BatchNorm3d`, an optional ``addend``, and ReLU."""

    _input_ranks = (5,)
