"""Folding a batch norm into the layer before it, for inference."""

import copy
from typing import Any, TypeVar, cast

import oneflow
from oneflow import Tensor
from oneflow.nn.parameter import Parameter

__all__ = ["fuse_conv_bn_eval", "fuse_conv_bn_weights", "fuse_linear_bn_eval"]

_Layer = TypeVar("_Layer")


def fuse_conv_bn_weights(
    conv_w: Tensor,
    conv_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
    transpose: bool = False,
) -> tuple[Parameter, Parameter]:
    """Return the weight and bias of a convolution, perhaps a transposed one, with a batch norm folded in."""
    with oneflow.no_grad():
        scale = (bn_rv + bn_eps).rsqrt() * (1 if bn_w is None else bn_w)
        weight = conv_w * scale.view(-1, *[1] * (conv_w.ndim - 1 - transpose))
        bias = ((0 if conv_b is None else conv_b) - bn_rm) * scale + (0 if bn_b is None else bn_b)
    trains_bias = conv_b is not None and conv_b.requires_grad
    return Parameter(weight.to(conv_w.dtype), conv_w.requires_grad), Parameter(bias.to(conv_w.dtype), trains_bias)


def fuse_conv_bn_eval(conv: _Layer, bn: Any, transpose: bool = False) -> _Layer:
    """Return a copy of ``conv`` that computes ``bn(conv(x))``. Both must be in evaluation mode."""
    fused: Any = copy.deepcopy(conv)
    if fused.training or bn.training or bn.running_mean is None:
        raise AssertionError("folding a batch norm needs evaluation mode and running statistics")
    statistics = (bn.running_mean, bn.running_var, bn.eps)
    fused.weight, fused.bias = fuse_conv_bn_weights(
        fused.weight, fused.bias, *statistics, bn.weight, bn.bias, transpose
    )
    return cast("_Layer", fused)


def fuse_linear_bn_eval(linear: _Layer, bn: Any) -> _Layer:
    """Return a copy of ``linear`` that computes ``bn(linear(x))``. Both must be in evaluation mode."""
    return fuse_conv_bn_eval(linear, bn)
