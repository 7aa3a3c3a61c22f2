"""The one name of ``jit`` that the original OneFlow's libraries use. Models are compiled by ``oneflow.compile``."""

from typing import TypeVar

__all__: list[str] = []

_Function = TypeVar("_Function")


def _script_if_tracing(fn: _Function) -> _Function:
    """Return the function: it needs no mark in order to be traced."""
    return fn
