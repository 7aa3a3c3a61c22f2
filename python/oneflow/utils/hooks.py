"""The handle that registering a hook returns."""

from __future__ import annotations

from collections.abc import Callable

__all__ = ["RemovableHandle"]


class RemovableHandle:
    """Removes a hook, through ``remove()`` or at the end of a ``with`` block."""

    def __init__(self, remove: Callable[[], object]) -> None:
        self._remove: Callable[[], object] | None = remove

    @classmethod
    def _calling(cls, remove: Callable[[], object]) -> RemovableHandle:
        return cls(remove)

    def remove(self) -> None:
        """Remove the hook. Doing so again has no effect."""
        remove, self._remove = self._remove, None
        if remove is not None:
            remove()

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()
