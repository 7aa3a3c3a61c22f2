"""Values that are yet to come, such as the result of a collective."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

__all__ = ["Future"]

_Value = TypeVar("_Value")
_Next = TypeVar("_Next")


class Future(Generic[_Value]):
    """A value or an error that is set once. ``devices`` has no effect.

    That of a collective completes, and runs its callbacks, on the thread that first asks for it.

    >>> future = flow.futures.Future()
    >>> doubled = future.then(lambda done: 2 * done.value())
    >>> future.set_result(3)
    >>> doubled.wait()
    6
    """

    _value: _Value

    def __init__(self, *, devices: object = None) -> None:
        self._is_set, self._lock = threading.Event(), threading.Lock()
        self._error: BaseException | None = None
        self._callbacks: list[Callable[[], object]] = []
        # Completes a future that no thread works on: if that takes no waiting or, given True, in any case.
        self._advance: Callable[[bool], object] = _leave_to_others

    def done(self) -> bool:
        """Whether it has completed, well or badly."""
        self._advance(False)
        return self._is_set.is_set()

    def wait(self) -> _Value:
        """Block until it has completed, and return its value or raise its error."""
        self._advance(True)
        self._is_set.wait()
        return self.value()

    def value(self) -> _Value:
        """As :meth:`wait`, for a future that needs nothing more from another thread."""
        self._advance(True)
        if not self._is_set.is_set():
            raise RuntimeError("value(): the future has not completed; use wait()")
        if self._error is not None:
            raise self._error
        return self._value

    def then(self, callback: Callable[[Future[_Value]], _Next]) -> Future[_Next]:
        """The future of ``callback(self)``, which is called once this one has completed."""
        later: Future[_Next] = Future()
        later._advance = lambda blocks: self._advance(blocks)
        with self._lock:
            if not self._is_set.is_set():
                self._callbacks.append(lambda: later._take(lambda: callback(self)))
                return later
        later._take(lambda: callback(self))
        return later

    def set_result(self, result: _Value) -> None:
        """Complete it with a value."""
        self._complete("_value", result)

    def set_exception(self, result: BaseException) -> None:
        """Complete it with an error."""
        if not isinstance(result, BaseException):
            raise TypeError(f"set_exception(): expected an exception, got {type(result).__name__}")
        self._complete("_error", result)

    def _take(self, compute: Callable[[], _Value]) -> None:
        try:
            value = compute()
        except Exception as error:
            self.set_exception(error)
        else:
            self.set_result(value)

    def _complete(self, field: str, outcome: object) -> None:
        with self._lock:
            if self._is_set.is_set():
                raise RuntimeError("a future can be completed only once")
            setattr(self, field, outcome)
            self._is_set.set()
            callbacks, self._callbacks, self._advance = self._callbacks, [], _leave_to_others
        for callback in callbacks:
            callback()


def _leave_to_others(blocks: bool) -> None:
    pass
