"""The original OneFlow's home of :class:`oneflow.Tensor`."""

from oneflow import Tensor

__all__ = ["Tensor"]
