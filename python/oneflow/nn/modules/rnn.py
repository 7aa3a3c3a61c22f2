"""Recurrent layers."""

import itertools
import math
import warnings
from typing import Any

import oneflow
from oneflow import _C, Tensor
from oneflow._autocast import is_autocast_enabled
from oneflow._publishing import publish as _publish
from oneflow.nn import functional, init
from oneflow.nn.modules._rnn_cell import GRUCell, LSTMCell, RNNCell, RNNCellBase
from oneflow.nn.modules.module import Module
from oneflow.nn.modules.utils import _Device, _DType, _empty_parameter, _settings
from oneflow.nn.utils.rnn import PackedSequence

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]

_State = tuple[Tensor, ...]  # The hidden state and, for an LSTM, the cell.
_GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}
_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr")


class RNNBase(Module):
    """A stack of recurrent layers: the base of :class:`RNN`, :class:`GRU` and :class:`LSTM`.

    The input is ``(length, batch, input_size)``, or ``(batch, length, input_size)`` with ``batch_first``, or
    ``(length, input_size)``, or a ``PackedSequence``. A call returns the last layer's output at every step, with the
    two directions side by side, and the final state of every layer and direction. ``dropout`` acts between layers.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.mode, self.input_size, self.hidden_size, self.num_layers = mode, input_size, hidden_size, num_layers
        self.bias, self.batch_first, self.bidirectional = bias, batch_first, bidirectional
        self.dropout, self.proj_size = float(dropout), proj_size
        self._check_settings()
        directions = ("", "_reverse") if bidirectional else ("",)
        self._suffixes = [[f"_l{layer}{direction}" for direction in directions] for layer in range(num_layers)]
        gates, width = _GATES[mode] * hidden_size, proj_size or hidden_size
        for layer, suffixes in enumerate(self._suffixes):
            features = width * len(directions) if layer else input_size
            shapes: dict[str, tuple[int, ...]] = {"weight_ih": (gates, features), "weight_hh": (gates, width)}
            if bias:
                shapes |= {"bias_ih": (gates,), "bias_hh": (gates,)}
            if proj_size:
                shapes["weight_hr"] = (proj_size, hidden_size)
            for suffix in suffixes:
                for name, shape in shapes.items():
                    self.register_parameter(name + suffix, _empty_parameter(shape, device, dtype))
        self.reset_parameters()

    def _check_settings(self) -> None:
        layer = type(self).__name__
        if self.mode not in _GATES:
            raise ValueError(f"{layer}: mode must be one of {list(_GATES)}, got {self.mode!r}")
        if not (isinstance(self.bias, bool) and isinstance(self.batch_first, bool)):
            raise TypeError(f"{layer}: expected bools, got {_settings(self, 'bias', 'batch_first')}")
        if min(self.input_size, self.hidden_size, self.num_layers) <= 0:
            got = _settings(self, "input_size", "hidden_size", "num_layers")
            raise ValueError(f"{layer}: sizes must be positive, got {got}")
        if not 0 <= self.proj_size < (bound := self.hidden_size if self.mode == "LSTM" else 1):
            raise ValueError(f"{layer}: proj_size must be in [0, {bound}), got {self.proj_size}")
        if not 0 <= self.dropout <= 1:
            raise ValueError(f"{layer}: dropout must be in [0, 1], got {self.dropout}")
        if self.dropout and self.num_layers == 1:
            warnings.warn(f"{layer}: dropout acts between layers, so it has no effect with num_layers=1", stacklevel=4)

    def reset_parameters(self) -> None:
        """Draw every parameter uniformly within ``1 / sqrt(hidden_size)`` of zero."""
        bound = 1 / math.sqrt(self.hidden_size)
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def flatten_parameters(self) -> None:
        """Do nothing: the kernels read the weights where they are."""

    def _weights(self, suffix: str) -> list[Any]:
        return [getattr(self, name + suffix, None) for name in _WEIGHTS]

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters of each layer and direction."""
        suffixes = itertools.chain(*self._suffixes)
        return [[weight for weight in self._weights(suffix) if weight is not None] for suffix in suffixes]

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        """Run the sequences from the state ``hx``, which defaults to zeros."""
        start = None if hx is None else (hx,) if isinstance(hx, Tensor) else tuple(hx)
        output, state = self._run_packed(input, start) if isinstance(input, PackedSequence) else self._run(input, start)
        return output, state if self.mode == "LSTM" else state[0]

    def _run(self, input: Tensor, hx: _State | None) -> tuple[Tensor, _State]:
        if input.ndim not in (2, 3):
            raise ValueError(f"{type(self).__name__}: input must have 2 or 3 dimensions, got {tuple(input.shape)}")
        if input.ndim == 2:
            x = input.unsqueeze(1)
            output, state = self._run_layers(x, self._initial_state(x, 1, hx and tuple(h.unsqueeze(1) for h in hx)))
            return output.squeeze(1), tuple(h.squeeze(1) for h in state)
        x = input.transpose(0, 1) if self.batch_first else input
        output, state = self._run_layers(x, self._initial_state(x, x.shape[1], hx))
        return output.transpose(0, 1) if self.batch_first else output, state

    def _run_packed(self, input: PackedSequence, hx: _State | None) -> tuple[PackedSequence, _State]:
        data, batch_sizes, sorted_indices, unsorted_indices = input
        stretches = [(len(list(steps)), batch) for batch, steps in itertools.groupby(batch_sizes.tolist())]
        state = self._initial_state(data, stretches[0][1], hx)
        if sorted_indices is not None and hx is not None:
            state = tuple(h.index_select(1, sorted_indices) for h in state)
        output, state = self._run_layers(data, state, stretches)
        if unsorted_indices is not None:
            state = tuple(h.index_select(1, unsorted_indices) for h in state)
        return PackedSequence(output, batch_sizes, sorted_indices, unsorted_indices), state

    def _initial_state(self, input: Tensor, batch: int, hx: _State | None) -> _State:
        layer = type(self).__name__
        if input.shape[0] == 0 or input.shape[-1] != self.input_size:
            got = f"{input.shape[0]} steps of {input.shape[-1]}"
            raise RuntimeError(f"{layer}: input must have at least one step of {self.input_size} features, got {got}")
        if input.dtype != (dtype := self._weights("_l0")[0].dtype) and not is_autocast_enabled(input.device.type):
            raise ValueError(f"{layer}: input must have the weights' dtype, {dtype}, got {input.dtype}")
        widths = (self.proj_size or self.hidden_size, self.hidden_size) if self.mode == "LSTM" else (self.hidden_size,)
        shapes = [(self.num_layers * len(self._suffixes[0]), batch, width) for width in widths]
        if hx is None:
            return tuple(input.new_zeros(shape) for shape in shapes)
        if (given := [tuple(h.shape) for h in hx]) != shapes:
            raise RuntimeError(f"{layer}: hx must hold the shapes {shapes}, got {given}")
        return hx

    def _run_layers(
        self, x: Tensor, hx: _State, stretches: list[tuple[int, int]] | None = None
    ) -> tuple[Tensor, _State]:
        finals: list[_State] = []
        for layer, suffixes in enumerate(self._suffixes):
            if layer and self.dropout:
                x = functional.dropout(x, self.dropout, self.training)
            outputs = []
            for direction, suffix in enumerate(suffixes):
                run = (tuple(h[len(finals)] for h in hx), self._weights(suffix), direction == 1)
                output, state = self._scan(x, *run) if stretches is None else self._scan_packed(x, stretches, *run)
                outputs.append(output)
                finals.append(state)
            x = oneflow.cat(outputs, -1) if self.bidirectional else outputs[0]
        return x, tuple(oneflow.stack(parts) for parts in zip(*finals, strict=True))

    def _scan_packed(
        self, data: Tensor, stretches: list[tuple[int, int]], state: _State, weights: list[Any], reverse: bool
    ) -> tuple[Tensor, _State]:
        """Scan each ``(steps, batch)`` stretch in which no sequence ends, while the other sequences wait."""
        pieces = list(data.split([steps * batch for steps, batch in stretches]))
        for i, (steps, batch) in sorted(enumerate(stretches), reverse=reverse):
            x = pieces[i].unflatten(0, (steps, batch))
            output, active = self._scan(x, tuple(h[:batch] for h in state), weights, reverse)
            state = tuple(oneflow.cat([new, old[batch:]]) for new, old in zip(active, state, strict=True))
            pieces[i] = output.flatten(0, 1)
        return oneflow.cat(pieces), state

    def _scan(self, x: Tensor, state: _State, weights: list[Any], reverse: bool) -> tuple[Tensor, _State]:
        """Run one layer in one direction."""
        w_ih, w_hh, b_ih, b_hh, w_hr = weights
        if self.mode == "GRU":
            output, h = _C.gru_layer(x, state[0], w_ih, w_hh, b_ih, b_hh, reverse)
            return output, (h,)
        if self.mode != "LSTM":
            nonlinearity = self.mode.removeprefix("RNN_").lower()
            output, h = _C.rnn_layer(x, state[0], w_ih, w_hh, b_ih, b_hh, nonlinearity, reverse)
            return output, (h,)
        h, c = state
        if w_hr is None:
            output, h, c = _C.lstm_layer(x, h, c, w_ih, w_hh, b_ih, b_hh, reverse)
            return output, (h, c)
        # The fused op has no projection.
        steps = list(functional.linear(x, w_ih, b_ih).unbind())
        for step in sorted(range(len(steps)), reverse=reverse):
            h, c = _C.lstm_step(steps[step] + functional.linear(h, w_hh, b_hh), c)
            h = steps[step] = functional.linear(h, w_hr)
        return oneflow.stack(steps), (h, c)

    def extra_repr(self) -> str:
        options = _settings(
            self, proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )
        return f"{self.input_size}, {self.hidden_size}" + (f", {options}" if options else "")


class RNN(RNNBase):
    """Elman layers, whose ``nonlinearity`` is ``"tanh"`` or ``"relu"``. A call returns ``output, h_n``.

    :class:`RNNBase` has the other arguments.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if nonlinearity not in ("tanh", "relu"):
            raise ValueError(f"RNN: nonlinearity must be 'tanh' or 'relu', got {nonlinearity!r}")
        super().__init__(f"RNN_{nonlinearity.upper()}", input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class GRU(RNNBase):
    """Gated recurrent layers. A call returns ``output, h_n``. :class:`RNNBase` has the arguments."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", input_size, hidden_size, *args, **kwargs)


class LSTM(RNNBase):
    """Long short-term memory layers. A call takes ``hx = (h_0, c_0)`` and returns ``output, (h_n, c_n)``.

    ``proj_size`` projects each hidden state to that many features. :class:`RNNBase` has the other arguments.
    """

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", input_size, hidden_size, *args, **kwargs)


_publish(__name__)
