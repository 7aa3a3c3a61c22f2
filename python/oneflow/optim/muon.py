"""Muon, from "Muon: An optimizer for hidden layers in neural networks" (Jordan et al.)."""

import oneflow
from oneflow import Tensor
from oneflow.optim._parts import check_options, store
from oneflow.optim.optimizer import Optimizer, ParamsT, _Group, _State

__all__ = ["Muon"]


class Muon(Optimizer):
    """Moves each matrix along its momentum, after bringing that one's singular values close to 1.

    That takes ``ns_steps`` Newton-Schulz steps in bfloat16. The rate is scaled by ``sqrt(max(1, rows / columns))``, or
    with ``adjust_lr_fn="match_rms_adamw"`` by ``0.2 * sqrt(max(rows, columns))``. It takes matrices only.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        numbers = {"lr": lr, "weight_decay": weight_decay, "momentum": momentum, "eps": eps, "ns_steps": ns_steps}
        check_options(self, False, **numbers)
        if adjust_lr_fn not in (None, "original", "match_rms_adamw"):
            raise ValueError(f"Muon: adjust_lr_fn must be 'original' or 'match_rms_adamw', got {adjust_lr_fn!r}")
        if len(ns_coefficients) != 3:
            raise ValueError(f"Muon: ns_coefficients must be three numbers, got {ns_coefficients}")
        others = {"nesterov": nesterov, "ns_coefficients": tuple(ns_coefficients), "adjust_lr_fn": adjust_lr_fn}
        super().__init__(params, numbers | others)
        _check_matrices(self._all_params())

    def init_state(self, group: _Group, params: list[Tensor]) -> list[_State]:
        _check_matrices(params)
        for param in params:
            if "momentum_buffer" not in self.state[param]:
                self.state[param]["momentum_buffer"] = oneflow.zeros_like(param)
        return [self.state[param] for param in params]

    @oneflow.no_grad()
    def update(
        self, group: _Group, params: list[Tensor], grads: list[Tensor], states: list[_State], skip: Tensor | None = None
    ) -> None:
        lr, momentum = group["lr"], group["momentum"]
        for param, grad, state in zip(params, grads, states, strict=True):
            average = store(state["momentum_buffer"], grad.lerp(state["momentum_buffer"], momentum), skip)
            direction = _orthogonalize(grad.lerp(average, momentum) if group["nesterov"] else average, group)
            rows, columns = param.shape
            if group["adjust_lr_fn"] == "match_rms_adamw":
                scale = 0.2 * max(rows, columns) ** 0.5
            else:
                scale = max(1, rows / max(columns, 1)) ** 0.5
            store(param, (param * (1 - lr * group["weight_decay"])).sub(direction, alpha=lr * scale), skip)


def _check_matrices(params: list[Tensor]) -> None:
    for param in params:
        if param.ndim != 2:
            raise ValueError(f"Muon: parameters must be matrices, got shape {tuple(param.shape)}")


def _orthogonalize(matrix: Tensor, group: _Group) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:  # The products are cheaper on the short side.
        return _orthogonalize(matrix.T, group).T
    linear, cubic, quintic = group["ns_coefficients"]
    matrix = matrix.bfloat16()
    matrix = matrix / matrix.norm().clamp_min(group["eps"])
    for _ in range(group["ns_steps"]):
        gram = matrix @ matrix.T
        matrix = (gram @ gram * quintic).add(gram, alpha=cubic).matmul(matrix).add(matrix, alpha=linear)
    return matrix
