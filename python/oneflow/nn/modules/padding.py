"""Padding layers. ``padding`` is one margin for all sides, or a (before, after) pair a dimension, the last first."""

from typing import ClassVar

from oneflow import Tensor
from oneflow.nn import functional
from oneflow.nn.modules.module import Module
from oneflow.nn.modules.utils import _repeat, _settings, _Sizes

__all__ = [
    "CircularPad1d",
    "CircularPad2d",
    "CircularPad3d",
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad1d",
    "ZeroPad2d",
    "ZeroPad3d",
]


class _Pad(Module):
    _rank: ClassVar[int]
    _mode: ClassVar[str]

    def __init__(self, padding: _Sizes) -> None:
        super().__init__()
        self.padding = _repeat(padding, 2 * self._rank)

    def forward(self, input: Tensor) -> Tensor:
        if self._mode == "circular" and input.ndim - self._rank not in (1, 2):
            expected = f"{self._rank + 1} or {self._rank + 2} dimensions"
            raise ValueError(f"{type(self).__name__}: input must have {expected}, got {tuple(input.shape)}")
        return functional.pad(input, self.padding, self._mode)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ConstantPad(_Pad):
    def __init__(self, padding: _Sizes, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return functional.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return _settings(self, "padding", "value")


class ConstantPad1d(_ConstantPad):
    """Pad the last dimension with ``value``."""

    _rank = 1


class ConstantPad2d(_ConstantPad):
    """Pad the last two dimensions with ``value``."""

    _rank = 2


class ConstantPad3d(_ConstantPad):
    """Pad the last three dimensions with ``value``."""

    _rank = 3


class _ZeroPad(_ConstantPad):
    def __init__(self, padding: _Sizes) -> None:
        super().__init__(padding, 0.0)

    def extra_repr(self) -> str:
        return str(self.padding)


class ZeroPad1d(_ZeroPad, ConstantPad1d):
    """Pad the last dimension with zeros."""


class ZeroPad2d(_ZeroPad, ConstantPad2d):
    """Pad the last two dimensions with zeros."""


class ZeroPad3d(_ZeroPad, ConstantPad3d):
    """Pad the last three dimensions with zeros."""


class ReflectionPad1d(_Pad):
    """Pad the last dimension with its mirror image, without repeating the edge."""

    _rank, _mode = 1, "reflect"


class ReflectionPad2d(_Pad):
    """Pad the last two dimensions with their mirror image, without repeating the edge."""

    _rank, _mode = 2, "reflect"


class ReflectionPad3d(_Pad):
    """Pad the last three dimensions with their mirror image, without repeating the edge."""

    _rank, _mode = 3, "reflect"


class ReplicationPad1d(_Pad):
    """Pad the last dimension by repeating its edge."""

    _rank, _mode = 1, "replicate"


class ReplicationPad2d(_Pad):
    """Pad the last two dimensions by repeating their edge."""

    _rank, _mode = 2, "replicate"


class ReplicationPad3d(_Pad):
    """Pad the last three dimensions by repeating their edge."""

    _rank, _mode = 3, "replicate"


class CircularPad1d(_Pad):
    """Pad the last dimension by wrapping around."""

    _rank, _mode = 1, "circular"


class CircularPad2d(_Pad):
    """Pad the last two dimensions by wrapping around."""

    _rank, _mode = 2, "circular"


class CircularPad3d(_Pad):
    """Pad the last three dimensions by wrapping around."""

    _rank, _mode = 3, "circular"
