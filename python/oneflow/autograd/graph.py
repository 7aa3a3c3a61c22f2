"""Control over what the backward pass keeps."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from oneflow import _C
from oneflow._C import _Node as Node

if TYPE_CHECKING:
    from oneflow._tensor import Tensor

__all__ = ["Node", "saved_tensors_hooks"]


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.hooks: list[saved_tensors_hooks] = []


_thread = _ThreadState()


def _innermost_hooks() -> saved_tensors_hooks | None:
    return _thread.hooks[-1] if _thread.hooks else None


class saved_tensors_hooks:
    """In this ``with`` block, ops on this thread save ``pack_hook(tensor)`` for backward, in place of the tensor.

    The backward pass gets the tensor back from ``unpack_hook(packed)``. A packed tensor is not checked for in-place
    changes. Of nested blocks, the innermost counts.

    >>> x = flow.tensor([0.5], requires_grad=True)
    >>> with flow.autograd.graph.saved_tensors_hooks(lambda t: t.half(), lambda t: t.float()):
    ...     y = x * x
    >>> flow.autograd.grad(y, x)
    (tensor([1.], dtype=oneflow.float32),)
    """

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        _C._push_saved_hooks(self.pack_hook, self.unpack_hook)
        _thread.hooks.append(self)

    def __exit__(self, *exception: object) -> None:
        _C._pop_saved_hooks()
        _thread.hooks.pop()
