"""Saving and loading checkpoints."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from oneflow import Tensor
from oneflow._publishing import publish as _publish
from oneflow.serialization import _container, _objects, _ranks
from oneflow.serialization._files import replace_atomically
from oneflow.serialization._safe_globals import add_safe_globals, clear_safe_globals, get_safe_globals, safe_globals
from oneflow.serialization._source import Source
from oneflow.serialization._tensors import MapLocation

__all__ = [
    "add_safe_globals",
    "clear_safe_globals",
    "get_safe_globals",
    "load",
    "safe_globals",
    "save",
    "save_safetensors",
]
_publish(__name__)

_File = str | os.PathLike[str] | IO[bytes]


def _check_buffer(function: str, buffer: object, *methods: str) -> None:
    if not all(hasattr(buffer, method) for method in methods):
        raise AttributeError(f"{function}: expected a path or a binary file object, got {type(buffer).__name__}")


@contextlib.contextmanager
def _writing(path_or_buffer: _File) -> Iterator[IO[bytes]]:
    if isinstance(path_or_buffer, (str, os.PathLike)):
        with replace_atomically(Path(path_or_buffer)) as file:
            yield file
    else:
        _check_buffer("save", path_or_buffer, "write", "flush")
        yield path_or_buffer
        path_or_buffer.flush()


def _writing_for(path_or_buffer: _File, rank: int | None) -> contextlib.AbstractContextManager[IO[bytes]]:
    writing = _writing(path_or_buffer)
    return writing if rank is None else _ranks.writing_on(_ranks.check_rank("save", "global_dst_rank", rank), writing)


def _fetcher(rank: int | None) -> Callable[[Tensor], Tensor]:
    """The function that brings a tensor to the writer's memory."""

    def fetch(tensor: Tensor) -> Tensor:
        if tensor.is_local:
            return tensor.cpu()
        if rank is None:
            raise ValueError("save: to write global tensors in this format, name the writer with global_dst_rank")
        return _ranks.gather_to(rank, tensor).cpu()

    return fetch


def _one_of(function: str, path_or_buffer: _File | None, f: _File | None) -> _File:
    """OneFlow and PyTorch have different names for the file."""
    given = [file for file in (path_or_buffer, f) if file is not None]
    if len(given) != 1:
        raise TypeError(f"{function}: expected one path or file object, got {len(given)}")
    return given[0]


def save(
    obj: Any,
    path_or_buffer: _File | None = None,
    global_dst_rank: int | None = None,
    *,
    f: _File | None = None,
    pickle_protocol: int | None = None,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write any picklable object, such as a dictionary of state dicts, to a path or a binary file object.

    Tensors keep their strides and the memory that they share. A file at the path is replaced only once the new one
    is complete and on disk, so a failed or interrupted save leaves it as it was.

    With ``global_dst_rank``, all ranks call this and that one writes. It gathers global tensors one at a time, and
    writes them as ordinary ones. Without it, a rank writes just its own shards, to be loaded under the same mesh.

    A path that ends in ``.safetensors`` is written by :func:`save_safetensors`. ``f`` is PyTorch's name for the file,
    and its other options have no effect.
    """
    path_or_buffer = _one_of("save", path_or_buffer, f)
    if isinstance(path_or_buffer, (str, os.PathLike)) and Path(path_or_buffer).suffix == ".safetensors":
        return save_safetensors(obj, path_or_buffer, global_dst_rank=global_dst_rank)
    pickled, storages = _objects.dumps(obj, gathers=global_dst_rank is not None)
    with _writing_for(path_or_buffer, global_dst_rank) as file:
        _container.write(file, pickled, storages, _fetcher(global_dst_rank))


def save_safetensors(
    tensors: Mapping[str, Tensor],
    path_or_buffer: _File,
    metadata: Mapping[str, str] | None = None,
    *,
    global_dst_rank: int | None = None,
) -> None:
    """Write a flat dictionary of tensors, such as a state dict, in the safetensors format, as safely as :func:`save`.

    Tensors that share memory are written in full, each of them. ``metadata`` is ``{"format": "pt"}`` by default, which
    tells other libraries that the tensors are laid out as PyTorch's.
    """
    from oneflow.serialization import _safetensors

    with _writing_for(path_or_buffer, global_dst_rank) as file:
        _safetensors.write(file, tensors, {"format": "pt"} if metadata is None else metadata, _fetcher(global_dst_rank))


def load(
    path_or_buffer: _File | None = None,
    map_location: MapLocation = None,
    *,
    global_src_rank: int | None = None,
    weights_only: bool | None = True,
    mmap: bool | None = False,
    f: _File | None = None,
) -> Any:
    """Read what :func:`save` wrote, a checkpoint of PyTorch or of the original OneFlow, or a safetensors file.

    A truncated or corrupt file raises ``RuntimeError``.

    Args:
        path_or_buffer: A file or folder, or a seekable binary file object, read from its current position.
        map_location: Where tensors go: a device, a dictionary from saved device names to new ones, or a function of
            ``(bytes_as_a_tensor, saved_device_name)`` that returns the moved bytes or ``None``.
        global_src_rank: All ranks call this, and that one reads. Tensors come back global, broadcast on just that rank.
        weights_only: Unless this is ``False``, the file can run no code. It may hold only tensors, plain data and what
            :func:`safe_globals` allows; anything else raises ``pickle.UnpicklingError``.
        mmap: Map the file, so that tensor data is read when it is first used. Its checksums are then not verified.
            Writing to such a tensor does not change the file.
        f: PyTorch's name for ``path_or_buffer``.
    """
    path_or_buffer = _one_of("load", path_or_buffer, f)
    if global_src_rank is not None:
        read = functools.partial(load, path_or_buffer, map_location, weights_only=weights_only, mmap=mmap)
        return _ranks.read_on(_ranks.check_rank("load", "global_src_rank", global_src_rank), read)
    weights_only = weights_only is None or weights_only
    if not isinstance(path_or_buffer, (str, os.PathLike)):
        if mmap:
            raise ValueError(f"load: mmap=True needs a path, got {type(path_or_buffer).__name__}")
        _check_buffer("load", path_or_buffer, "readinto", "seek", "tell")
        return _read(Source(path_or_buffer), map_location, weights_only)
    path = Path(path_or_buffer)
    if path.is_dir():
        from oneflow.serialization import _original

        return _original.read_folder(path, map_location, weights_only, bool(mmap))
    with path.open("rb") as file:
        return _read(Source(file, bool(mmap)), map_location, weights_only)


def _read(source: Source, map_location: MapLocation, weights_only: bool) -> Any:
    """Tell the format by the first bytes."""
    head = source.read(min(source.length, 32))
    source.seek(0)
    if _container.matches(head):
        return _objects.read(source, map_location, weights_only)
    from oneflow.serialization import _original, _pytorch, _safetensors  # They import zipfile, json and NumPy.

    if _pytorch.is_archive(head):
        return _pytorch.read_archive(source, map_location, weights_only)
    if _safetensors.matches(head):
        return _safetensors.read(source, map_location)
    if _pytorch.is_legacy(head):
        return _pytorch.read_legacy(source, map_location, weights_only)
    if head.startswith(pickle.PROTO):
        return _original.read_file(source, map_location, weights_only)
    raise RuntimeError(f"{source.name} is corrupt, or not a checkpoint that oneflow reads: it starts with {head!r}")
