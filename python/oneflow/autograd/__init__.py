"""Automatic differentiation."""

from oneflow._publishing import publish as _publish
from oneflow.autograd import functional, graph
from oneflow.autograd._engine import backward, grad
from oneflow.autograd.anomaly_mode import detect_anomaly, set_detect_anomaly
from oneflow.autograd.function import Function
from oneflow.autograd.grad_mode import enable_grad, inference_mode, is_grad_enabled, no_grad, set_grad_enabled
from oneflow.autograd.gradcheck import gradcheck, gradgradcheck
from oneflow.autograd.variable import Variable

__all__ = [
    "Function",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "is_grad_enabled",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
]
_publish(__name__)
