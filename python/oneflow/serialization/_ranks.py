"""Saving and loading as a collective: all ranks call, and one touches the file."""

from __future__ import annotations

import contextlib
import io
import operator
import pickle
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Any, cast

import oneflow
from oneflow import _C, Tensor
from oneflow._global.layout import layout_of
from oneflow.serialization._source import allocate


def check_rank(function: str, argument: str, rank: int) -> int:
    if not 0 <= (rank := operator.index(rank)) < _C._world_size():
        raise ValueError(f"{function}: {argument} must be a rank below {_C._world_size()}, got {rank}")
    return rank


def gather_to(rank: int, tensor: Tensor) -> Tensor:
    """The whole of a global tensor on one rank, and no elements on the others."""
    return tensor.detach().to_global(oneflow.placement("cpu", [rank]), oneflow.sbp.broadcast).to_local()


@contextlib.contextmanager
def _failing_together(rank: int, function: str) -> Iterator[None]:
    """Only that rank's block can fail; if it does, the others raise too."""
    try:
        yield
    except Exception:
        _C._gather_numbers([1], function)
        raise
    if _C._gather_numbers([0], function)[rank] == [1]:
        raise RuntimeError(f"{function}: rank {rank} failed to use the file; its own exception says why")


class _Outlet:
    """Goes on taking bytes after an error, since the other ranks go on sending them."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self._file = file
        self.error: Exception | None = None

    def write(self, data: bytes) -> None:
        try:
            if self._file is not None and self.error is None:
                self._file.write(data)
        except Exception as error:
            self.error = error


@contextlib.contextmanager
def writing_on(rank: int, writing: AbstractContextManager[IO[bytes]]) -> Iterator[IO[bytes]]:
    """A file on that rank, and a sink on the others. When the block has ended anywhere, the file is complete."""
    with contextlib.ExitStack() as stack:
        with _failing_together(rank, "save"):
            outlet = _Outlet(stack.enter_context(writing) if _C._rank() == rank else None)
        yield cast("IO[bytes]", outlet)
        with _failing_together(rank, "save"), stack.pop_all():
            if outlet.error is not None:
                raise outlet.error


class _OutlinePickler(pickle.Pickler):
    """Keeps the tensors here, and writes just their descriptions."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.tensors: dict[int, Tensor] = {}

    def persistent_id(self, obj: Any) -> tuple[Any, ...] | None:
        if not isinstance(obj, Tensor):
            return None
        if obj.is_global:
            raise RuntimeError("load: this file holds one rank's shards, so load it without global_src_rank")
        self.tensors[id(obj)] = obj
        return id(obj), type(obj), obj.dtype, obj.shape, obj.requires_grad, vars(obj)


class _OutlineUnpickler(pickle.Unpickler):
    def __init__(self, outline: bytes, rank: int, tensors: dict[int, Tensor]) -> None:
        super().__init__(io.BytesIO(outline))
        self._layout = layout_of(oneflow.placement("cpu", [rank]), oneflow.sbp.broadcast)
        self._local = tensors
        self._made: dict[int, Tensor] = {}

    def persistent_load(self, pid: Any) -> Tensor:
        key, cls, dtype, shape, requires_grad, attributes = pid
        if key not in self._made:
            shard = self._local[key].detach() if key in self._local else allocate(0).view(dtype)
            self._made[key] = Tensor._make_subclass(cls, _C.from_shards(shard, shape, self._layout), requires_grad)
            vars(self._made[key]).update(attributes)
        return self._made[key]


def read_on(rank: int, read: Callable[[], Any]) -> Any:
    """What ``read()`` gives on that rank, on all of them. Its tensors stay where they are, and become global."""
    pickler = _OutlinePickler(buffer := io.BytesIO())
    with _failing_together(rank, "load"):
        if _C._rank() == rank:
            pickler.dump(read())
    size = _C._gather_numbers([buffer.tell()], "load")[rank][0]
    outline = bytearray(buffer.getvalue() if _C._rank() == rank else size)
    message = oneflow.frombuffer(outline, dtype=oneflow.uint8)
    _C.broadcast_(message, list(range(_C._world_size())), rank, "load").data_ptr()  # which waits for it
    return _OutlineUnpickler(bytes(outline), rank, pickler.tensors).load()
