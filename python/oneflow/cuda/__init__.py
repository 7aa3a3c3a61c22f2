"""NVIDIA GPUs. Nothing of NVIDIA's is loaded until a function here, or a tensor, asks for a GPU.

Without one, what programs call either way does nothing, and the rest raises ``RuntimeError`` with what is missing.
"""

from typing import TYPE_CHECKING

from oneflow import _C
from oneflow._publishing import publish as _publish
from oneflow._publishing import submodule_loader as _submodule_loader
from oneflow._tensor_types import type_named as _type_named
from oneflow.cuda import _devices
from oneflow.cuda._devices import *  # noqa: F403
from oneflow.cuda.memory import *  # noqa: F403
from oneflow.cuda.random import *  # noqa: F403
from oneflow.cuda.streams import *  # noqa: F403

if TYPE_CHECKING:
    from oneflow.cuda import amp as amp
    from oneflow.cuda import nccl as nccl
else:
    __getattr__ = _submodule_loader(__name__)

_diagnosis = _devices.diagnosis
OutOfMemoryError = _C._OutOfMemoryError

BoolTensor = _type_named("oneflow.cuda.BoolTensor")
ByteTensor = _type_named("oneflow.cuda.ByteTensor")
CharTensor = _type_named("oneflow.cuda.CharTensor")
ShortTensor = _type_named("oneflow.cuda.ShortTensor")
IntTensor = _type_named("oneflow.cuda.IntTensor")
LongTensor = _type_named("oneflow.cuda.LongTensor")
HalfTensor = _type_named("oneflow.cuda.HalfTensor")
BFloat16Tensor = _type_named("oneflow.cuda.BFloat16Tensor")
FloatTensor = _type_named("oneflow.cuda.FloatTensor")
DoubleTensor = _type_named("oneflow.cuda.DoubleTensor")

_publish(__name__)
del TYPE_CHECKING
