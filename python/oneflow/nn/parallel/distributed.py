"""A module that keeps its replicas on all ranks in step."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import oneflow
from oneflow import _C, Tensor
from oneflow.distributed import GradBucket
from oneflow.distributed._collectives import describe, exchange
from oneflow.distributed._groups import Group, resolve
from oneflow.distributed._work import check_tensors, start
from oneflow.nn.modules.module import Module
from oneflow.nn.parallel._reducer import LABEL, Awaitable, Reducer, plan_buckets
from oneflow.utils._nested import map_tensors, tensors_in

__all__ = ["DistributedDataParallel"]

_MEBIBYTE = 2**20
_DEFAULT_BUCKET_MEBIBYTES = 25


class DistributedDataParallel(Module):
    """Runs a replica of ``module`` on each rank, and averages their gradients during backward.

    The replicas start from the first rank's state, unless ``init_sync`` or ``broadcast_parameters`` is false. With
    ``broadcast_buffers`` they also take its buffers before each training step. Gradients live in buckets of
    ``bucket_cap_mb`` MiB, or of ``bucket_size`` parameters, or without ``use_bucket`` of one. Inputs are moved to the
    GPU that ``device_ids`` names.

    Unused parameters are always allowed, and gradients always share their bucket's memory, so
    ``find_unused_parameters``, ``gradient_as_bucket_view`` and ``static_graph`` change nothing. Attributes that this
    class lacks are the module's.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[object] | None = None,
        output_device: object = None,
        dim: int = 0,
        broadcast_buffers: bool = True,
        init_sync: bool = True,
        process_group: Group = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
        *,
        broadcast_parameters: bool = True,
        bucket_size: int | None = None,
        use_bucket: bool = True,
    ) -> None:
        super().__init__()
        if not isinstance(module, Module):
            raise TypeError(f"{LABEL}(): expected a Module, got {type(module).__name__}")
        if (bucket_size is not None and bucket_size < 1) or (bucket_cap_mb is not None and bucket_cap_mb < 0):
            raise ValueError(f"{LABEL}(): got bucket_size={bucket_size} and bucket_cap_mb={bucket_cap_mb}")
        parameters = check_tensors(LABEL, "a parameter", list(module.parameters()))
        if not any(parameter.requires_grad for parameter in parameters):
            raise RuntimeError(f"{LABEL}(): the module has no parameter that requires grad")
        if (device_ids or output_device is not None) and not parameters[0].is_cuda:
            raise ValueError(f"{LABEL}(): a module on the CPU takes no device_ids or output_device, got {device_ids}")
        if device_ids and len(device_ids) > 1:
            raise ValueError(f"{LABEL}(): each process drives one GPU, but device_ids is {device_ids}")
        self.module = module
        self.process_group = resolve(process_group)
        self.device_ids, self.output_device, self.dim = list(device_ids) if device_ids else None, output_device, dim
        self.broadcast_buffers, self.find_unused_parameters = broadcast_buffers, find_unused_parameters
        self.gradient_as_bucket_view, self.static_graph = gradient_as_bucket_view, static_graph
        self.bucket_bytes_cap = int((_DEFAULT_BUCKET_MEBIBYTES if bucket_cap_mb is None else bucket_cap_mb) * _MEBIBYTE)
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        self._bucket_size = (bucket_size or math.inf) if use_bucket else 1
        self._check_replicas_match(parameters)
        if init_sync and broadcast_parameters:
            self._broadcast(parameters)
        if init_sync and broadcast_buffers:
            self._broadcast(list(module.buffers()))
        self._reducer = self._make_reducer()

    def _make_reducer(self) -> Reducer:
        trained = [parameter for parameter in self.module.parameters() if parameter.requires_grad]
        return Reducer(plan_buckets(trained, self.bucket_bytes_cap, self._bucket_size), self.process_group)

    def _check_replicas_match(self, parameters: list[Tensor]) -> None:
        layout = ", ".join(f"{describe(parameter)} {parameter.requires_grad}" for parameter in parameters)
        purpose = (
            f"to replicate {len(parameters)} parameters of {sum(parameter.numel() for parameter in parameters)} "
            f"elements (their shapes and dtypes hash to {hashlib.sha256(layout.encode()).hexdigest()[:8]})"
        )
        exchange(LABEL, self.process_group, purpose, {}, {}).wait()

    def _broadcast(self, tensors: list[Tensor]) -> None:
        """Gives all ranks the first one's values, in few messages."""
        group = self.process_group
        if group.size() == 1:
            return
        # Through `data`, since an earlier forward pass may have saved a buffer for its backward.
        for members in plan_buckets([tensor.data for tensor in tensors], self.bucket_bytes_cap, math.inf):
            sizes = [tensor.numel() for tensor in members]
            is_source = group.rank() == 0
            packed = oneflow.cat([t.reshape(-1) for t in members]) if is_source else members[0].new_empty(sum(sizes))
            start(LABEL, group, [], _C.broadcast_, packed, group._ranks, group._ranks[0]).wait()
            if not is_source:
                for tensor, values in zip(members, packed.split(sizes), strict=True):
                    tensor.copy_(values.view(tensor.shape))

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """Call the module."""
        if self.broadcast_buffers and self.require_forward_param_sync:
            self._broadcast(list(self.module.buffers()))
        if self.device_ids:
            inputs, kwargs = map_tensors((inputs, kwargs), operator.methodcaller("to", self.device_ids[0]))
        output = self.module(*inputs, **kwargs)
        reduces = oneflow.is_grad_enabled() and self.require_backward_grad_sync
        self.require_forward_param_sync = reduces
        if oneflow.is_grad_enabled():
            self._reducer.expect_backward(reduces)
        if reduces:
            for tensor in tensors_in(output):
                if tensor.grad_fn is not None:
                    tensor.register_hook(self._reducer.arm)
        return output

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """The gradients of forward passes made in this block add up locally, until those of one outside it come."""
        previous, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = previous

    def register_comm_hook(self, state: object, hook: Callable[[Any, GradBucket], Awaitable]) -> None:
        """Reduce each bucket by ``hook(state, bucket)``, which returns a future of the reduced buffer.

        The hook gets the local gradients, and has to divide by the number of ranks itself.
        """
        if not callable(hook):
            raise TypeError(f"register_comm_hook(): the hook must be callable, got {type(hook).__name__}")
        if self._reducer.hook is not None:
            raise RuntimeError("register_comm_hook() can be called only once")
        self._reducer.hook = functools.partial(hook, state)

    def __getattr__(self, name: str) -> Any:
        if "module" not in vars(self) or name.startswith("__"):
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        return getattr(self.module, name)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_reducer"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._reducer = self._make_reducer()
