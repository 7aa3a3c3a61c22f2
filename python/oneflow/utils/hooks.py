"""The handle that registering a hook returns."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, MutableMapping
from typing import Any

__all__ = ["RemovableHandle"]

_ids = itertools.count()


class RemovableHandle:
    """Removes a hook, through ``remove()`` or at the end of a ``with`` block.

    For hooks of your own, make a handle from the dictionary that holds them, and store the hook under its ``id``.
    That key is then removed from ``extra_dict`` too, which may be a list of several.
    """

    def __init__(
        self,
        hooks_dict: MutableMapping[int, Any],
        *,
        extra_dict: MutableMapping[int, Any] | list[MutableMapping[int, Any]] | None = None,
    ) -> None:
        extras = extra_dict if isinstance(extra_dict, list) else [] if extra_dict is None else [extra_dict]
        self.id = next(_ids)
        self._remove: Callable[[], object] | None = functools.partial(_pop, self.id, hooks_dict, *extras)

    @classmethod
    def _calling(cls, remove: Callable[[], object]) -> RemovableHandle:
        handle = cls.__new__(cls)
        handle.id, handle._remove = next(_ids), remove
        return handle

    def remove(self) -> None:
        """Remove the hook. Doing so again has no effect."""
        remove, self._remove = self._remove, None
        if remove is not None:
            remove()

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def _pop(key: int, *dictionaries: MutableMapping[int, Any]) -> None:
    for dictionary in dictionaries:
        dictionary.pop(key, None)
