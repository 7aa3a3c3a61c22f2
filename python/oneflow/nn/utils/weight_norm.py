"""Weight normalisation."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from oneflow import Tensor
from oneflow.nn.parameter import Parameter
from oneflow.nn.utils._derived import DerivedWeight

if TYPE_CHECKING:
    from oneflow.nn.modules.module import Module

__all__ = ["remove_weight_norm", "weight_norm"]

_Module = TypeVar("_Module", bound="Module")


def _lengths(weight: Tensor, dim: int | None) -> Tensor:
    if dim is None or dim == -1:  # In PyTorch, -1 also stands for the whole tensor.
        return weight.norm()
    others = [other for other in range(weight.ndim) if other != range(weight.ndim)[dim]]
    return weight.norm(2, others, True) if others else weight.abs()


class _WeightNorm(DerivedWeight):
    def __init__(self, name: str, dim: int | None) -> None:
        super().__init__(name)
        self.dim = dim

    def compute(self, module: Module, is_step: bool) -> Tensor:
        length: Tensor = getattr(module, f"{self.name}_g")
        direction: Tensor = getattr(module, f"{self.name}_v")
        return direction * (length / _lengths(direction, self.dim))


def weight_norm(module: _Module, name: str = "weight", dim: int | None = 0) -> _Module:
    """Replace a parameter with its lengths, ``name_g``, and its directions, ``name_v``.

    There is one length for each position along ``dim``, or one in all if that is ``None``.
    """
    hook, weight = _WeightNorm(name, dim), getattr(module, name).detach()
    hook.attach(module, {"_g": Parameter(_lengths(weight, dim)), "_v": Parameter(weight)})
    return module


def remove_weight_norm(module: _Module, name: str = "weight") -> _Module:
    """Undo :func:`weight_norm`, keeping the weight's present value."""
    _WeightNorm.detach(module, name)
    return module
