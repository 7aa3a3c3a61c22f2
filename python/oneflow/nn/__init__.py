"""Layers, and the classes that models are built from."""

from typing import TYPE_CHECKING

from oneflow._publishing import submodule_loader as _submodule_loader
from oneflow.nn import functional as functional
from oneflow.nn import init as init
from oneflow.nn import modules as modules
from oneflow.nn import utils as utils
from oneflow.nn.modules import *  # noqa: F403
from oneflow.nn.modules.module import Module as Module
from oneflow.nn.parameter import Buffer as Buffer
from oneflow.nn.parameter import Parameter as Parameter
from oneflow.nn.parameter import UninitializedBuffer as UninitializedBuffer
from oneflow.nn.parameter import UninitializedParameter as UninitializedParameter

_LAZY_CLASSES = {"Graph": "graph", "DataParallel": "parallel"}  # with their subpackages

if TYPE_CHECKING:
    from oneflow.nn import graph as graph
    from oneflow.nn import parallel as parallel
    from oneflow.nn.graph import Graph as Graph
    from oneflow.nn.parallel import DataParallel as DataParallel
else:
    _load = _submodule_loader(__name__)

    def __getattr__(name: str) -> object:
        return getattr(_load(_LAZY_CLASSES[name]), name) if name in _LAZY_CLASSES else _load(name)

    def __dir__() -> list[str]:
        return [*globals(), *_LAZY_CLASSES]


del TYPE_CHECKING
