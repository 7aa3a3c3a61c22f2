"""Python's ``multiprocessing``, and ``spawn``, which starts the ranks of a job from within a program."""

import multiprocessing as _multiprocessing
from typing import Any as _Any

from oneflow._publishing import publish as _publish
from oneflow.multiprocessing._spawn import (
    ProcessContext,
    ProcessException,
    ProcessExitedException,
    ProcessRaisedException,
    spawn,
    start_processes,
)

__all__ = [
    "ProcessContext",
    "ProcessException",
    "ProcessExitedException",
    "ProcessRaisedException",
    "spawn",
    "start_processes",
]
_publish(__name__)


def __getattr__(name: str) -> _Any:
    if name not in _multiprocessing.__all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(_multiprocessing, name)
