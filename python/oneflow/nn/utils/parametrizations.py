"""Weight and spectral normalisation as parametrizations."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

import oneflow
from oneflow import _C, Tensor
from oneflow.nn.modules.module import Module
from oneflow.nn.utils.parametrize import register_parametrization
from oneflow.nn.utils.weight_norm import _lengths

__all__ = ["spectral_norm", "weight_norm"]

_Module = TypeVar("_Module", bound=Module)


class _WeightNorm(Module):
    def __init__(self, dim: int | None) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, length: Tensor, direction: Tensor) -> Tensor:
        return direction * (length / _lengths(direction, self.dim))

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return _lengths(weight, self.dim), weight


def _rename_old_keys(name: str, module: Module, state_dict: dict[str, Any], prefix: str, *others: Any) -> None:
    for number, suffix in enumerate("gv"):
        if (key := f"{prefix}{name}_{suffix}") in state_dict:
            state_dict[f"{prefix}parametrizations.{name}.original{number}"] = state_dict.pop(key)


def weight_norm(module: _Module, name: str = "weight", dim: int | None = 0) -> _Module:
    """:func:`oneflow.nn.utils.weight_norm` as a parametrization. The module also loads that one's state dicts."""
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module.register_load_state_dict_pre_hook(functools.partial(_rename_old_keys, name))
    return module


class _SpectralNorm(Module):
    _u: Tensor
    _v: Tensor

    def __init__(self, weight: Tensor, n_power_iterations: int, dim: int, eps: float) -> None:
        super().__init__()
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, dim, eps
        if weight.ndim > 1:
            matrix = self._as_matrix(weight)
            for name, size in zip(("_u", "_v"), matrix.shape, strict=True):
                self.register_buffer(name, weight.new_empty(size).normal_())
            self._refine(matrix, 15)

    def _as_matrix(self, weight: Tensor) -> Tensor:
        return weight.movedim(self.dim, 0).flatten(1)

    @oneflow.no_grad()
    def _refine(self, matrix: Tensor, iterations: int) -> None:
        for _ in range(iterations):
            self._u.copy_(_C.normalize(matrix @ self._v, 2, 0, self.eps))
            self._v.copy_(_C.normalize(self._u @ matrix, 2, 0, self.eps))

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return _C.normalize(weight, 2, 0, self.eps)
        matrix = self._as_matrix(weight)
        self._refine(matrix, self.n_power_iterations if self.training else 0)
        # Copies, since another read may come before the backward pass.
        return weight / (self._u.clone() @ matrix @ self._v.clone())

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight


def spectral_norm(
    module: _Module, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> _Module:
    """:func:`oneflow.nn.utils.spectral_norm` as a parametrization. In training, each read refines the estimate."""
    if not isinstance(weight := getattr(module, name, None), Tensor):
        raise ValueError(f"{type(module).__name__} has no parameter or buffer {name!r}")
    if n_power_iterations <= 0:
        raise ValueError(f"spectral_norm: n_power_iterations must be positive, got {n_power_iterations}")
    outputs = int(getattr(module, "transposed", False)) if dim is None else dim
    return register_parametrization(module, name, _SpectralNorm(weight, n_power_iterations, outputs, eps))
