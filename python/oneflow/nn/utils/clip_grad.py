"""Gradient clipping. ``foreach`` has no effect."""

from collections.abc import Iterable

import oneflow
from oneflow import Tensor
from oneflow._global.border import whole_value

__all__ = ["clip_grad_norm_", "clip_grad_value_", "clip_grads_with_norm_", "get_total_norm"]


def _listed(tensors: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _grads(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [grad for parameter in _listed(parameters) if (grad := parameter.grad) is not None]


def get_total_norm(
    tensors: Tensor | Iterable[Tensor],
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Return the norm of all the tensors' elements together. It is local, even if they are global."""
    tensors, order = _listed(tensors), float(norm_type)
    if not tensors:
        return oneflow.tensor(0.0)
    with oneflow.no_grad():
        norms: dict[object, list[Tensor]] = {}
        for tensor in tensors:
            norms.setdefault(tensor.placement if tensor.is_global else tensor.device, []).append(tensor.norm(order))
        parts = [whole_value(oneflow.stack(group)) for group in norms.values()]
        total = oneflow.cat([part.to(parts[0].device) for part in parts]).norm(order)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(f"the total norm of order {order} is {total.item()}, and error_if_nonfinite is set")
    return total


def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float | Tensor, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Scale the gradients in place by ``max_norm / total_norm``, if that is below one."""
    with oneflow.no_grad():
        # Multiplying by one, rather than branching, keeps this traceable.
        scale = (max_norm / (total_norm + 1e-6)).clamp(max=1.0)
        for grad in _grads(parameters):
            grad.mul_(scale.to(grad.device) if scale.is_cuda and grad.is_local else scale)


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float | Tensor,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale the gradients in place so that their joint norm is at most ``max_norm``, and return the norm before."""
    parameters = _listed(parameters)
    total = get_total_norm(_grads(parameters), norm_type, error_if_nonfinite)
    clip_grads_with_norm_(parameters, max_norm, total)
    return total


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None) -> None:
    """Clamp every gradient element to ``[-clip_value, clip_value]`` in place."""
    with oneflow.no_grad():
        for grad in _grads(parameters):
            grad.clamp_(-float(clip_value), float(clip_value))
