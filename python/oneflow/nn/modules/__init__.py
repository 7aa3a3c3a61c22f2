"""The layers, one file a family."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from oneflow._publishing import publish as _publish
from oneflow.nn.modules._fused import *
from oneflow.nn.modules._quantization import *
from oneflow.nn.modules._raw_reader import *
from oneflow.nn.modules.activation import *
from oneflow.nn.modules.adaptive import *
from oneflow.nn.modules.batchnorm import *
from oneflow.nn.modules.container import *
from oneflow.nn.modules.conv import *
from oneflow.nn.modules.distance import *
from oneflow.nn.modules.dropout import *
from oneflow.nn.modules.flatten import *
from oneflow.nn.modules.fold import *
from oneflow.nn.modules.instancenorm import *
from oneflow.nn.modules.linear import *
from oneflow.nn.modules.loss import *
from oneflow.nn.modules.module import Module as Module
from oneflow.nn.modules.normalization import *
from oneflow.nn.modules.padding import *
from oneflow.nn.modules.pixelshuffle import *
from oneflow.nn.modules.pooling import *
from oneflow.nn.modules.rnn import *
from oneflow.nn.modules.sparse import *
from oneflow.nn.modules.transformer import *
from oneflow.nn.modules.upsampling import *

if not TYPE_CHECKING:  # Type checkers follow the imports above.
    __all__ = sorted(name for name, value in globals().items() if isinstance(value, type))

_publish(__name__)
