"""Averages gradients over the ranks, a bucket at a time, while backward is still running."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import oneflow
from oneflow import _C, Tensor
from oneflow._ambient import on_host
from oneflow.distributed import GradBucket, ProcessGroup, Work
from oneflow.distributed._work import start

LABEL = "DistributedDataParallel"


class Awaitable(Protocol):
    """What a communication hook returns."""

    def wait(self) -> object:
        """The reduced buffer."""


def plan_buckets(parameters: Sequence[Tensor], most_bytes: float, most_parameters: float) -> list[list[Tensor]]:
    """Groups of one dtype and device, in the order in which backward tends to fill them: last parameter first."""
    full: list[list[Tensor]] = []
    filling: dict[object, list[Tensor]] = {}
    sizes: dict[object, int] = {}
    for parameter in reversed(parameters):
        kind = parameter.dtype, parameter.device
        filling.setdefault(kind, []).append(parameter)
        sizes[kind] = sizes.get(kind, 0) + parameter.numel() * parameter.element_size()
        if sizes[kind] >= most_bytes or len(filling[kind]) >= most_parameters:
            full.append(filling.pop(kind))
            del sizes[kind]
    return [*full, *filling.values()]


def _call_all(functions: Iterable[Callable[[], None]]) -> None:
    for function in functions:
        function()


class Reducer:
    """Reduces a bucket once its gradients, and those of all before it, are ready, so all ranks keep one order."""

    def __init__(self, plan: list[list[Tensor]], group: ProcessGroup) -> None:
        self.hook: Callable[[GradBucket], Awaitable] | None = None
        self._group = group
        self._buckets = [GradBucket(index, members, index == len(plan) - 1) for index, members in enumerate(plan)]
        self._is_armed = self._is_reducing = False
        self._missing: list[set[int]] = []
        self._started: list[Work | Awaitable] = []
        self._stale: set[int] = set()
        # The parameters outlive this object, and must not keep it alive.
        reducer = weakref.proxy(self)
        removers = [
            _C._register_post_accumulate_hook(
                parameter, functools.partial(Reducer._on_gradient, reducer, index, position)
            )
            for index, members in enumerate(plan)
            for position, parameter in enumerate(members)
        ]
        weakref.finalize(self, _call_all, removers)

    def expect_backward(self, reduces: bool) -> None:
        """Forgets a pass that failed halfway."""
        self._is_armed, self._is_reducing = reduces, False

    def arm(self, _grad: Tensor) -> None:
        """A hook for the outputs, since a graph may be walked again, or after a later one."""
        self._is_armed = True

    def _on_gradient(self, index: int, position: int, _parameter: Tensor) -> None:
        if not self._is_armed:
            return
        if not self._is_reducing:
            self._is_reducing = True
            self._missing = [set(range(len(bucket._parameters))) for bucket in self._buckets]
            self._started, self._stale = [], set()
            _C._queue_callback(self._finish)
        self._buckets[index]._adopt(position)
        self._missing[index].discard(position)
        # Nested passes can add to a gradient twice. The mean of a mean plus a local term is still the right mean.
        if index < len(self._started):
            self._stale.add(index)
        while len(self._started) < len(self._buckets) and not self._missing[len(self._started)]:
            self._started.append(self._start(self._buckets[len(self._started)]))

    def _start(self, bucket: GradBucket) -> Work | Awaitable:
        if self.hook is not None:
            return self.hook(bucket)
        return start(LABEL, self._group, [], _C.all_reduce_, bucket._buffer, self._group._ranks, "avg")

    def _await(self, bucket: GradBucket, work: Work | Awaitable) -> None:
        result = work.wait()
        if isinstance(result, Tensor | list):
            bucket.set_buffer(result if isinstance(result, Tensor) else result[0])

    def _finish(self) -> None:
        if not self._is_reducing:
            return
        self._is_armed = self._is_reducing = False
        for bucket in self._buckets[len(self._started) :]:
            for position in self._missing[bucket._index]:
                bucket._adopt(position)
            self._started.append(self._start(bucket))
        slots = [slot for bucket in self._buckets for slot in zip(bucket._parameters, bucket._gradients, strict=True)]
        with on_host():
            used = oneflow.tensor([parameter.grad is not None for parameter, _ in slots])
        census = start(LABEL, self._group, [], _C.all_reduce_, used, self._group._ranks, "max")
        for bucket, work in zip(self._buckets, self._started, strict=True):
            self._await(bucket, work)
        for index in sorted(self._stale):
            self._await(self._buckets[index], self._start(self._buckets[index]))
        census.wait()
        # A parameter that no rank has used keeps its absent gradient, so that optimizers pass it over.
        for (parameter, home), is_used in zip(slots, used.tolist(), strict=True):
            if is_used and parameter.grad is None:
                parameter.grad = home
