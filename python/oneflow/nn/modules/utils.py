"""Helpers that the layers share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import oneflow
from oneflow.nn.parameter import Parameter

__all__ = ["consume_prefix_in_state_dict_if_present"]

_Number = TypeVar("_Number", bound=float)
_Device = oneflow.device | str | None
_DType = oneflow.dtype | None
_Sizes = int | tuple[int, ...] | list[int]


def _repeat(value: _Number | Iterable[_Number], count: int) -> tuple[_Number, ...]:
    return tuple(value) if isinstance(value, Iterable) else (value,) * count


def _ntuple(count: int) -> Callable[[int | Iterable[int]], tuple[int, ...]]:
    return lambda value: _repeat(value, count)


_single, _pair, _triple, _quadruple = map(_ntuple, (1, 2, 3, 4))


def _empty_parameter(shape: tuple[int, ...], device: _Device, dtype: _DType) -> Parameter:
    return Parameter(oneflow.empty(shape, device=device, dtype=dtype))


def _settings(module: object, *names: str, **defaults: Any) -> str:
    """Show the attributes ``names``, and then those of ``defaults`` that have another value."""
    changed = (name for name, default in defaults.items() if getattr(module, name) != default)
    return ", ".join(f"{name}={getattr(module, name)}" for name in (*names, *changed))


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Strip ``prefix``, such as the ``"module."`` of a data-parallel wrapper, from the keys in place."""
    for entries in (state_dict, getattr(state_dict, "_metadata", {})):
        for key in [key for key in entries if f"{key}.".startswith(prefix)]:
            entries[key[len(prefix) :]] = entries.pop(key)
