"""What the built-in optimizers are made of: their state, and the checks of their options."""

from collections.abc import Sequence

import oneflow
from oneflow import Tensor
from oneflow.optim.optimizer import Optimizer, _scalar_device, _State


def scalar_state(param: Tensor, value: float = 0) -> Tensor:
    return oneflow.full((), value, dtype=oneflow.float32, device=_scalar_device(param))


def counted_states(optimizer: Optimizer, params: list[Tensor], *names: str) -> list[_State]:
    """Return the states of ``params``, with a step count and the named tensors, of which new ones are zero."""
    states = [optimizer.state[param] for param in params]
    for param, state in zip(params, states, strict=True):
        if not isinstance(state.get("step"), Tensor):  # OneFlow and older PyTorch save a number.
            state["step"] = scalar_state(param, state.get("step", 0))
        for name in names:
            if name not in state:
                state[name] = oneflow.zeros_like(param)
    return states


def column(states: list[_State], name: str) -> list[Tensor]:
    return [state[name] for state in states]


def store(target: Tensor, value: Tensor, skip: Tensor | None) -> Tensor:
    """Write ``value`` to ``target`` unless ``skip`` is set, for an update that is made of ordinary ops."""
    return target.copy_(value if skip is None else target.where(skip, value))


def used_rows(params: list[Tensor], grads: list[Tensor]) -> list[Tensor] | None:
    """Masks of the elements to update, or None if no parameter is the table of a sparse embedding.

    A row counts as used if it has a gradient. That stays true after accumulation, and after a sum over ranks.
    """
    for param in params:
        if "_has_row_sparse_grad" in param.__dict__:
            break
    else:
        return None
    masks = []
    for param, grad in zip(params, grads, strict=True):
        is_table = getattr(param, "_has_row_sparse_grad", False)
        masks.append(
            (grad.any(-1, keepdim=True) if is_table else grad.new_ones((), dtype=oneflow.bool)).expand_as(grad)
        )
    return masks


def check_betas(optimizer: object, betas: Sequence[float | Tensor]) -> None:
    if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
        raise ValueError(f"{type(optimizer).__name__}: betas must be two numbers in [0, 1), got {betas}")


def check_options(optimizer: object, differentiable: bool, **non_negative: float | Tensor) -> None:
    if differentiable:
        raise NotImplementedError(f"{type(optimizer).__name__}: the update cannot be differentiated")
    for name, value in non_negative.items():
        if isinstance(value, Tensor) and value.numel() != 1:
            raise ValueError(f"{type(optimizer).__name__}: {name} must be one number, got shape {tuple(value.shape)}")
        if not value >= 0:
            raise ValueError(f"{type(optimizer).__name__}: {name} must not be negative, got {value}")
