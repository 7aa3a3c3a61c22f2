"""Handles on communication that is under way."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from oneflow import _C, Tensor
from oneflow.distributed._groups import ProcessGroup, seconds_in
from oneflow.futures import Future


class Work:
    """A call made with ``async_op=True``.

    Ops on its tensors wait for it by themselves. ``wait`` is for its errors, and for memory shared with NumPy.
    """

    def __init__(self, label: str, event: _C._Event, results: Sequence[Tensor], timeout: float) -> None:
        self._label, self._event, self._results, self._timeout = label, event, results, timeout
        self._finish: Callable[[], object] | None = None
        self._sender: Tensor | None = None

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Block until it is done, and raise its error if it failed. After a timeout it can be waited for again."""
        seconds = seconds_in(timeout) if timeout else self._timeout
        if not self._event.wait(seconds):
            raise RuntimeError(f"{self._label}() was not done within the timeout of {seconds:g} s")
        finish, self._finish = self._finish, None
        if finish is not None:
            finish()
        return True

    def is_completed(self) -> bool:
        """Whether it has ended, well or badly."""
        try:
            return self._event.wait(0) and self.wait()
        except RuntimeError:
            return True

    def exception(self) -> RuntimeError | None:
        """Its error, if it has failed by now."""
        try:
            self._event.wait(0)
        except RuntimeError as error:
            return error
        return None

    def is_success(self) -> bool:
        """Whether it has ended without an error."""
        return self.is_completed() and self.exception() is None

    def result(self) -> list[Tensor]:
        """Wait, and return the tensors that it wrote."""
        self.wait()
        return list(self._results)

    def source_rank(self) -> int:
        """Wait for a receive, and return the rank that sent the message."""
        if self._sender is None:
            raise RuntimeError(f"{self._label}() has no source rank")
        self.wait()
        return int(self._sender)

    def get_future(self) -> Future[list[Tensor]]:
        """A future of ``result()``."""
        future: Future[list[Tensor]] = Future()

        def advance(blocks: bool) -> None:
            if blocks or self.is_completed():
                future._take(self.result)

        future._advance = advance
        return future


def start(
    label: str, group: ProcessGroup | None, results: Sequence[Tensor], op: Callable[..., object], *args: Any
) -> Work:
    """Submits an op that communicates. Its errors bear the name that the user called."""
    _C._take_last_communication()
    try:
        op(*args, label)
    except (RuntimeError, TypeError, ValueError) as error:
        if len(error.args) == 1 and str(error).startswith(op.__name__ + "()"):
            error.args = (label + str(error).removeprefix(op.__name__),)
        raise
    return Work(label, _C._take_last_communication(), results, math.inf if group is None else group._timeout)


def conclude(work: Work, async_op: bool) -> Work | None:
    """What a collective returns."""
    if async_op:
        return work
    work.wait()
    return None


def check_tensors(label: str, name: str, tensors: object, count: int | None = None) -> list[Tensor]:
    """The argument as a list of local tensors, of that length if one is given."""
    if not isinstance(tensors, list | tuple):
        raise TypeError(f"{label}(): {name} must be a list of tensors, got {type(tensors).__name__}")
    if count is not None and len(tensors) != count:
        raise ValueError(f"{label}(): {name} must have one tensor for each of {count} ranks, got {len(tensors)}")
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{label}(): expected a Tensor for {name}, got {type(tensor).__name__}")
        if tensor.is_global:
            raise RuntimeError(f"{label}() takes local tensors, but {name} is global; use to_global or to_local")
    return list(tensors)
