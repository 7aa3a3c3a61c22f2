"""Spectral normalisation."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

import oneflow
from oneflow import _C, Tensor
from oneflow.nn.utils._derived import DerivedWeight

if TYPE_CHECKING:
    from oneflow.nn.modules.module import Module

__all__ = ["remove_spectral_norm", "spectral_norm"]

_Module = TypeVar("_Module", bound="Module")


class _SpectralNorm(DerivedWeight):
    def __init__(self, name: str, iterations: int, eps: float, dim: int) -> None:
        super().__init__(name)
        self.iterations, self.eps, self.dim = iterations, eps, dim

    def as_matrix(self, weight: Tensor) -> Tensor:
        return weight.movedim(self.dim, 0).reshape(weight.shape[self.dim], -1)

    def unit(self, vector: Tensor) -> Tensor:
        return _C.normalize(vector, 2, 0, self.eps)

    def compute(self, module: Module, is_step: bool) -> Tensor:
        weight: Tensor = getattr(module, f"{self.name}_orig")
        u: Tensor = getattr(module, f"{self.name}_u")
        v: Tensor = getattr(module, f"{self.name}_v")
        matrix = self.as_matrix(weight)
        with oneflow.no_grad():
            for _ in range(self.iterations if is_step else 0):
                v.copy_(self.unit(u @ matrix))
                u.copy_(self.unit(matrix @ v))
        # Copies, since another call may come before the backward pass.
        return weight / (u.clone() @ matrix @ v.clone())


def spectral_norm(
    module: _Module, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> _Module:
    """Divide a parameter, which becomes ``name_orig``, by its largest singular value.

    Each training call refines the estimate by power iteration. ``dim`` is the dimension of the outputs.
    """
    if n_power_iterations <= 0:
        raise ValueError(f"spectral_norm: n_power_iterations must be positive, got {n_power_iterations}")
    outputs = int(getattr(module, "transposed", False)) if dim is None else dim
    hook, weight = _SpectralNorm(name, n_power_iterations, eps, outputs), getattr(module, name)
    u, v = (hook.unit(weight.new_empty(size).normal_()) for size in hook.as_matrix(weight).shape)
    hook.attach(module, {"_orig": weight, "_u": u, "_v": v})
    return module


def remove_spectral_norm(module: _Module, name: str = "weight") -> _Module:
    """Undo :func:`spectral_norm`, keeping the weight's present value."""
    _SpectralNorm.detach(module, name)
    return module
