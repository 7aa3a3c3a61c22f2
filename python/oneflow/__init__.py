"""A deep-learning framework with PyTorch's API. Use it as ``import oneflow as flow``."""

# The order matters: each import builds on those above it.
# ruff: noqa: I001
from math import e as e, inf as inf, nan as nan, pi as pi
from typing import TYPE_CHECKING

from oneflow._types import (
    Size as Size,
    bfloat16 as bfloat16,
    bool as bool,
    channels_last as channels_last,
    contiguous_format as contiguous_format,
    device as device,
    dtype as dtype,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    layout as layout,
    memory_format as memory_format,
    preserve_format as preserve_format,
    strided as strided,
    uint8 as uint8,
)
from oneflow import _C as _C
from oneflow._tensor import Tensor as Tensor
from oneflow._generated.functions import *  # noqa: F403
from oneflow._functions import *  # noqa: F403
from oneflow._numerics import *  # noqa: F403
from oneflow._tensor_types import *  # noqa: F403
from oneflow._einsum import einsum as einsum
from oneflow._construction import (
    as_tensor as as_tensor,
    asarray as asarray,
    from_numpy as from_numpy,
    frombuffer as frombuffer,
    tensor as tensor,
)
from oneflow._dlpack import from_dlpack as from_dlpack
from oneflow.storage import UntypedStorage as UntypedStorage
from oneflow import sbp as sbp
from oneflow._global.border import to_global as to_global, to_local as to_local
from oneflow._global.placement import placement as placement
from oneflow._dtype_info import finfo as finfo, iinfo as iinfo
from oneflow._printing import set_printoptions as set_printoptions
from oneflow._settings import *  # noqa: F403
from oneflow._queries import *  # noqa: F403
from oneflow._queries import _assert as _assert
from oneflow._autocast import *  # noqa: F403
from oneflow.autograd.grad_mode import *  # noqa: F403
from oneflow.autograd.anomaly_mode import (
    is_anomaly_check_nan_enabled as is_anomaly_check_nan_enabled,
    is_anomaly_enabled as is_anomaly_enabled,
)
from oneflow.random import (
    Generator as Generator,
    default_generator as default_generator,
    get_rng_state as get_rng_state,
    initial_seed as initial_seed,
    manual_seed as manual_seed,
    seed as seed,
    set_rng_state as set_rng_state,
)
from oneflow import autograd as autograd, backends as backends, nn as nn, optim as optim, utils as utils
from oneflow.nn.graph._compile import compile as compile
from oneflow.serialization import load as load, save as save
from oneflow._publishing import publish as _publish, submodule_loader as _submodule_loader

# These are imported on first use.
if TYPE_CHECKING:
    from oneflow import accelerator as accelerator, amp as amp, comm as comm, cuda as cuda, distributed as distributed
    from oneflow import distributions as distributions, env as env, framework as framework, hub as hub, jit as jit
    from oneflow import linalg as linalg, mock_torch as mock_torch, multiprocessing as multiprocessing
    from oneflow import profiler as profiler, random as random, serialization as serialization, special as special
    from oneflow import futures as futures, testing as testing, version as version
else:
    __getattr__ = _submodule_loader(__name__)

__version__ = "0.1.0"

OutOfMemoryError = _C._OutOfMemoryError

newaxis = None
short, int, long = int16, int32, int64
half, float, double = float16, float32, float64

_publish(__name__)
del TYPE_CHECKING
