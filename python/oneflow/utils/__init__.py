"""Utilities around training."""

from typing import TYPE_CHECKING

from oneflow._publishing import submodule_loader as _submodule_loader

if TYPE_CHECKING:
    from oneflow.utils import checkpoint as checkpoint
    from oneflow.utils import data as data
    from oneflow.utils import dlpack as dlpack
    from oneflow.utils import global_view as global_view
    from oneflow.utils import hooks as hooks
    from oneflow.utils import tensor as tensor
else:
    __getattr__ = _submodule_loader(__name__)

del TYPE_CHECKING
