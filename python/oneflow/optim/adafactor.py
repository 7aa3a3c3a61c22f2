"""Adafactor, from "Adafactor: Adaptive Learning Rates with Sublinear Memory Cost" (Shazeer and Stern)."""

import math

import oneflow
from oneflow import Tensor
from oneflow.optim._parts import check_options, counted_states, store
from oneflow.optim.optimizer import Optimizer, ParamsT, _Group, _State

__all__ = ["Adafactor"]


class Adafactor(Optimizer):
    """Divides by the gradient's root mean square, of which a matrix keeps only the means of its rows and columns.

    A step is ``min(lr, 1 / sqrt(step))`` times the parameter's own root mean square, which counts as at least
    ``eps[1]``. ``d`` bounds that of its direction. ``eps[0]`` bounds the divisor, by default at the dtype's precision.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        check_options(self, False, lr=lr, weight_decay=weight_decay, eps=min(eps[0] or 0, eps[1]))
        if not (beta2_decay <= 0 and d >= 1):
            raise ValueError(f"Adafactor: expected beta2_decay <= 0 and d >= 1, got {beta2_decay} and {d}")
        numbers = {"lr": lr, "beta2_decay": beta2_decay, "eps": tuple(eps), "d": d, "weight_decay": weight_decay}
        super().__init__(params, {**numbers, "maximize": maximize})

    def init_state(self, group: _Group, params: list[Tensor]) -> list[_State]:
        counted_states(self, [param for param in params if param.ndim < 2], "variance")
        states = counted_states(self, params)
        for param, state in zip(params, states, strict=True):
            if param.ndim >= 2 and "row_var" not in state:
                state["row_var"] = param.new_zeros(*param.shape[:-1], 1)
                state["col_var"] = param.new_zeros(*param.shape[:-2], 1, param.shape[-1])
        return states

    @oneflow.no_grad()
    def update(
        self, group: _Group, params: list[Tensor], grads: list[Tensor], states: list[_State], skip: Tensor | None = None
    ) -> None:
        least_divisor, least_size = group["eps"]
        for param, grad, state in zip(params, grads, states, strict=True):
            store(state["step"], state["step"] + 1, skip)
            step = state["step"].double()
            floor = oneflow.finfo(param.dtype).eps if least_divisor is None else least_divisor
            share = (step.log() * group["beta2_decay"]).exp()  # ** rounds some numbers unlike a graph's tensors
            variance = _estimate_variance(state, grad, share, floor, skip)
            direction = grad / variance.sqrt().clamp_min(floor)
            length = _root_mean_square(param).clamp_min(least_size) * step.rsqrt().clamp_max(group["lr"])
            length = length / (_root_mean_square(direction) / group["d"]).clamp_min(1)
            decayed = param * (1 - group["lr"] * group["weight_decay"])
            store(param, decayed.add(direction, alpha=length if group["maximize"] else -length), skip)


def _root_mean_square(tensor: Tensor) -> Tensor:
    return tensor.norm(dtype=oneflow.promote_types(tensor.dtype, oneflow.float32)) / math.sqrt(tensor.numel())


def _estimate_variance(state: _State, grad: Tensor, share: Tensor, floor: float, skip: Tensor | None) -> Tensor:
    """Move the running means by ``share``, and return what they say of each element."""
    squares = grad.square()
    if grad.ndim < 2:
        return store(state["variance"], state["variance"].lerp(squares, share), skip)
    rows = store(state["row_var"], state["row_var"].lerp(squares.mean(-1, True), share), skip)
    columns = store(state["col_var"], state["col_var"].lerp(squares.mean(-2, True), share), skip)
    return rows / rows.mean(-2, True).clamp_min(floor) * columns
