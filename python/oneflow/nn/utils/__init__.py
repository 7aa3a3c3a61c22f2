"""Functions that act on a model's parameters."""

from typing import TYPE_CHECKING

from oneflow._publishing import submodule_loader as _submodule_loader
from oneflow.nn.utils import rnn as rnn
from oneflow.nn.utils.clip_grad import clip_grad_norm_, clip_grad_value_, clip_grads_with_norm_, get_total_norm
from oneflow.nn.utils.convert_parameters import parameters_to_vector, vector_to_parameters
from oneflow.nn.utils.fusion import fuse_conv_bn_eval, fuse_conv_bn_weights, fuse_linear_bn_eval
from oneflow.nn.utils.spectral_norm import remove_spectral_norm, spectral_norm
from oneflow.nn.utils.weight_norm import remove_weight_norm, weight_norm

# These need the layers, which need this package.
if TYPE_CHECKING:
    from oneflow.nn.utils import parametrizations as parametrizations
    from oneflow.nn.utils import parametrize as parametrize
else:
    __getattr__ = _submodule_loader(__name__)

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "clip_grads_with_norm_",
    "fuse_conv_bn_eval",
    "fuse_conv_bn_weights",
    "fuse_linear_bn_eval",
    "get_total_norm",
    "parameters_to_vector",
    "remove_spectral_norm",
    "remove_weight_norm",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]
