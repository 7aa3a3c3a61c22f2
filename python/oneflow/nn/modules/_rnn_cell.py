"""Single steps of recurrent layers. The input is ``(batch, input_size)`` or ``(input_size,)``."""

from oneflow import _C, Tensor
from oneflow.nn import functional, init
from oneflow.nn.modules.module import Module
from oneflow.nn.modules.utils import _Device, _DType, _empty_parameter, _settings
from oneflow.nn.parameter import Parameter

__all__ = ["GRUCell", "LSTMCell", "RNNCell", "RNNCellBase"]


class RNNCellBase(Module):
    """The parameters of a cell that has ``num_chunks`` gates."""

    bias_ih: Parameter | None
    bias_hh: Parameter | None

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        rows = num_chunks * hidden_size
        self.weight_ih = _empty_parameter((rows, input_size), device, dtype)
        self.weight_hh = _empty_parameter((rows, hidden_size), device, dtype)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, _empty_parameter((rows,), device, dtype) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw every parameter uniformly within ``1 / sqrt(hidden_size)`` of zero."""
        bound = max(self.hidden_size, 1) ** -0.5
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def _state_for(self, input: Tensor, state: Tensor | None) -> Tensor:
        for name, tensor in (("input", input), ("the state", state)):
            if tensor is not None and tensor.ndim not in (1, 2):
                raise ValueError(
                    f"{type(self).__name__}: {name} must have 1 or 2 dimensions, got {tuple(tensor.shape)}"
                )
        shape = (*input.shape[:-1], self.hidden_size)
        if state is None:
            return input.new_zeros(shape)
        if state.shape != shape:
            raise RuntimeError(f"{type(self).__name__}: the state must have shape {shape}, got {tuple(state.shape)}")
        return state

    def _gate_sums(self, input: Tensor, hidden: Tensor) -> Tensor:
        from_input = functional.linear(input, self.weight_ih, self.bias_ih)
        return from_input + functional.linear(hidden, self.weight_hh, self.bias_hh)

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}" + ("" if self.bias else f", {_settings(self, 'bias')}")


class RNNCell(RNNCellBase):
    """One step of :class:`RNN`. A call returns the next hidden state."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if self.nonlinearity not in ("tanh", "relu"):
            raise RuntimeError(f"RNNCell: nonlinearity must be 'tanh' or 'relu', got {self.nonlinearity!r}")
        total = self._gate_sums(input, self._state_for(input, hx))
        return total.tanh() if self.nonlinearity == "tanh" else total.relu()

    def extra_repr(self) -> str:
        return super().extra_repr() + ("" if self.nonlinearity == "tanh" else f", nonlinearity={self.nonlinearity}")


class GRUCell(RNNCellBase):
    """One step of :class:`GRU`. A call returns the next hidden state."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: _Device = None, dtype: _DType = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        weights = (self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        return _C.gru_layer(input.unsqueeze(0), self._state_for(input, hx), *weights).h_n


class LSTMCell(RNNCellBase):
    """One step of :class:`LSTM`. A call takes and returns ``(hidden state, cell)``."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: _Device = None, dtype: _DType = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None) -> tuple[Tensor, Tensor]:
        hidden, cell = (self._state_for(input, state) for state in ((None, None) if hx is None else hx))
        hidden, cell = _C.lstm_step(self._gate_sums(input, hidden), cell)
        return hidden, cell
