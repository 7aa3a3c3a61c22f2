"""Tensors inside lists, tuples and mappings."""

import copy
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from oneflow import Tensor, _types


def map_tensors(value: Any, convert: Callable[[Tensor], Tensor]) -> Any:
    """Return containers of the same types, with each tensor converted.

    A mapping that is no dict cannot be rebuilt, so it becomes a dict if any of its entries changes.
    """
    if isinstance(value, Tensor):
        return convert(value)
    if isinstance(value, Mapping):
        entries = {key: map_tensors(item, convert) for key, item in value.items()}
        if isinstance(value, dict):
            twin = copy.copy(value)
            for key, item in entries.items():  # A subclass may forbid update(), or give it another meaning.
                twin[key] = item
            return twin
        is_same = all(map(operator.is_, tensors_in(entries), tensors_in(value)))
        return value if is_same else entries
    if isinstance(value, list | tuple) and not isinstance(value, _types.Size):
        items = [map_tensors(item, convert) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return value


def tensors_in(value: object) -> Iterator[Tensor]:
    """Yield the tensors that :func:`map_tensors` would convert."""
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(item)
