"""Turning the recorder on and off, and naming parts of a program."""

from __future__ import annotations

import contextlib
import enum
import gzip
import json
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from oneflow import _C, cuda
from oneflow.profiler._chrome_trace import trace_events
from oneflow.profiler._events import EventList, FunctionEvent, FunctionEventAvg, events_of
from oneflow.profiler._schedule import ProfilerAction

_RECORDING = (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE)


class ProfilerActivity(enum.Enum):
    """A kind of device to watch."""

    CPU = 0
    CUDA = 1


def supported_activities() -> set[ProfilerActivity]:
    """The activities that can be recorded. Asking for others does no harm."""
    return set(ProfilerActivity) if cuda.is_available() else {ProfilerActivity.CPU}


class record_function(contextlib.ContextDecorator):
    """Show a ``with`` block, or each call of a decorated function, under ``name`` in profiles."""

    def __init__(self, name: str, args: str | None = None) -> None:
        if not isinstance(name, str):
            raise TypeError(f"record_function(): name must be a string, got {type(name).__name__}")
        self.name, self.args = name, args
        self._spans: list[object] = []

    def _recreate_cm(self) -> record_function:
        return record_function(self.name, self.args)  # Calls may overlap in threads.

    def __enter__(self) -> record_function:
        self._spans.append(_C._open_span(self.name))
        return self

    def __exit__(self, *exception: object) -> None:
        self._spans.pop()  # A span ends with its last reference.


class profile:
    """Record the ops, backward steps, instructions and communication of all threads, in a ``with`` block.

    ``record_shapes`` adds the shapes of tensor arguments, and ``profile_memory`` the bytes allocated. With a
    ``schedule``, call :meth:`step` after each iteration. ``on_trace_ready(profiler)`` runs at the end of each
    recording, which replaces the last unless ``acc_events`` is set. ``with_stack``, ``with_flops`` and ``with_modules``
    have no effect.

    >>> with flow.profiler.profile() as profiler:
    ...     y = flow.ones(3).exp()
    >>> [event.name for event in profiler.events() if event.cpu_parent is None]
    ['ones', 'exp']
    """

    def __init__(
        self,
        activities: Iterable[ProfilerActivity] | None = None,
        record_shapes: bool = False,
        *,
        profile_memory: bool = False,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], object] | None = None,
        acc_events: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,
    ) -> None:
        self.activities = set(ProfilerActivity) if activities is None else set(activities)
        if not self.activities or not all(isinstance(activity, ProfilerActivity) for activity in self.activities):
            raise ValueError(f"profile(): activities must hold members of ProfilerActivity, got {self.activities}")
        self.record_shapes, self.profile_memory, self.acc_events = record_shapes, profile_memory, acc_events
        self.schedule, self.on_trace_ready = schedule, on_trace_ready
        self.step_num = 0
        self._action: ProfilerAction | None = None  # while stopped
        self._is_recording = False
        self._step_span: object = None
        self._events: list[FunctionEvent] | None = None
        self._python_threads: dict[int | None, str] = {}

    def __enter__(self) -> profile:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin, as entering the ``with`` block does."""
        if self._action is not None:
            raise RuntimeError("start(): this profiler is already running")
        self._begin_step()

    def stop(self) -> None:
        """End, as leaving the ``with`` block does."""
        self._step_span = self._action = None
        self._finish_recording()

    def step(self) -> None:
        """Mark the end of an iteration."""
        self._step_span = None
        if self._action is ProfilerAction.RECORD_AND_SAVE:
            self._finish_recording()
        self.step_num += 1
        if self._action is not None:
            self._begin_step()

    def _begin_step(self) -> None:
        action = ProfilerAction.RECORD if self.schedule is None else self.schedule(self.step_num)
        if action not in _RECORDING:
            self._finish_recording()
        elif not self._is_recording:
            times_gpu = ProfilerActivity.CUDA in self.activities
            _C._start_profiler(bool(self.record_shapes), bool(self.profile_memory), times_gpu)
            self._is_recording = True
        self._action = action
        if self._is_recording and self.schedule is not None:
            self._step_span = _C._open_span(f"ProfilerStep#{self.step_num}")

    def _finish_recording(self) -> None:
        if not self._is_recording:
            return
        self._is_recording = False
        self._events = ((self._events or []) if self.acc_events else []) + events_of(_C._stop_profiler())
        self._python_threads |= {thread.native_id: thread.name for thread in threading.enumerate()}
        if self.on_trace_ready is not None:
            self.on_trace_ready(self)

    def events(self) -> EventList[FunctionEvent]:
        """Return the calls of the last finished recording, in the order of their starts."""
        if self._events is None and self._action is not None:
            raise RuntimeError("the profiler has no finished recording yet; read it after the with block")
        return EventList(self._events or [])

    def key_averages(
        self, group_by_input_shape: bool = False, group_by_stack_n: int = 0
    ) -> EventList[FunctionEventAvg]:
        """Return the sums of :meth:`events` by name, or by name and shapes. ``group_by_stack_n`` has no effect."""
        return self.events().key_averages(group_by_input_shape)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write :meth:`events` as a timeline for Perfetto or ``chrome://tracing``, compressed if it ends in ``.gz``."""
        trace = {"displayTimeUnit": "ms", "traceEvents": list(trace_events(self.events(), self._python_threads))}
        data, file = json.dumps(trace).encode(), Path(path)
        file.write_bytes(gzip.compress(data) if file.suffix == ".gz" else data)
