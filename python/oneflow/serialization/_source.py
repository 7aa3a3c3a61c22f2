"""The bytes of a checkpoint. Every size that a file claims is checked here, before any memory is set aside for it."""

from __future__ import annotations

import io
import os
import zlib
from typing import Any

import oneflow
from oneflow import _C, Tensor
from oneflow._ambient import on_host

_CHUNK = 1 << 20  # Small enough that a chunk is still in the cache when it is checksummed.


def chunks(data: memoryview) -> list[memoryview]:
    return [data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK)]


def allocate(size: int) -> Tensor:
    """Bytes to read into. They are filled through NumPy, which shares only a local CPU tensor's memory."""
    with on_host():
        return oneflow.empty(size, dtype=oneflow.uint8)


class Source:
    """A binary file from its current position to its end. Offsets count from that position."""

    def __init__(self, file: Any, mapped: bool = False) -> None:
        self.file, self.name = file, getattr(file, "name", "the buffer")
        self._start: int = file.tell()
        file.seek(0, os.SEEK_END)
        self.length: int = file.tell() - self._start
        self.seek(0)
        self._mapping = _C._map_file(file.fileno(), self.length, False).numpy() if mapped and self.length else None

    def part(self, data: bytes | memoryview) -> Source:
        """Return a source over bytes that were taken from this one, and so go by its name."""
        part = Source(io.BytesIO(data))
        part.name = self.name
        return part

    def corrupt(self, reason: str) -> RuntimeError:
        return RuntimeError(f"{self.name} is corrupt: {reason}")

    def require_length(self, needed: int) -> None:
        if self.length < needed:
            raise RuntimeError(f"{self.name} is truncated: it has {self.length} bytes and needs at least {needed}")

    def tell(self) -> int:
        position: int = self.file.tell()
        return position - self._start

    def seek(self, offset: int) -> None:
        if offset < 0:
            raise self.corrupt(f"it points to byte {offset}")
        self.require_length(offset)
        self.file.seek(self._start + offset)

    def read(self, size: int) -> bytes:
        """Return exactly ``size`` bytes."""
        if size > _CHUNK:
            self.require_length(self.tell() + size)
        data: bytes = self.file.read(size)
        while len(data) < size:
            if not (more := self.file.read(size - len(data))):
                self.require_length(self.tell() + size - len(data))
                raise self._shrank()
            data += more
        return data

    def readline(self) -> bytes:
        line: bytes = self.file.readline(_CHUNK)
        return line

    def fill(self, target: memoryview, checked: bool = False) -> int:
        """Read into ``target``, and return its CRC-32 if ``checked``."""
        self.require_length(self.tell() + len(target))
        checksum = 0
        for chunk in chunks(target):
            left = chunk
            while left:
                if not (count := self.file.readinto(left)):
                    raise self._shrank()
                left = left[count:]
            checksum = zlib.crc32(chunk, checksum) if checked else 0
        return checksum

    def _shrank(self) -> RuntimeError:
        return RuntimeError(f"{self.name} was truncated while it was being read")

    def take(self, size: int, alignment: int, checked: bool = False) -> tuple[Tensor, int | None]:
        """Return the next bytes as a uint8 tensor, and their CRC-32 if it was asked for and they were not mapped."""
        offset = self.tell()
        self.require_length(offset + size)
        if self._mapping is not None and size and offset % alignment == 0:
            self.seek(offset + size)
            return _C._from_buffer(self._mapping[offset : offset + size]), None
        memory = allocate(size)
        checksum = self.fill(memory.numpy().data, checked)
        return memory, checksum if checked else None
