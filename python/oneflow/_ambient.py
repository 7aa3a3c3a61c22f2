"""Where a thread's new tensors go unless they are told: its default device, and the layout of ``global_mode``."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import NamedTuple

from oneflow import _C, _types


class Ambient(NamedTuple):
    device: _types.device | str
    layout_id: int | None

    @staticmethod
    def current() -> Ambient:
        return Ambient(_C._ambient_device(), _C._ambient_layout())

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        outer = Ambient.current()
        self._impose()
        try:
            yield
        finally:
            outer._impose()

    def _impose(self) -> None:
        _C._set_ambient_device(self.device)
        _C._set_ambient_layout(self.layout_id)


def on_host() -> contextlib.AbstractContextManager[None]:
    """For the tensors that the library makes for itself, which are local and on the CPU whatever the user's are."""
    return Ambient("cpu", None).in_force()


class _DeviceBlocks(threading.local):
    def __init__(self) -> None:
        self.outer: list[_types.device] = []


_device_blocks = _DeviceBlocks()


def enter_device(device: _types.device) -> None:
    outer = _C._ambient_device()
    _C._set_ambient_device(device)
    _device_blocks.outer.append(outer)


def leave_device() -> None:
    _C._set_ambient_device(_device_blocks.outer.pop())
