"""PyTorch's checkpoints: a pickle whose tensors refer to storages, in a zip archive or, before 1.6, in a row."""

from __future__ import annotations

import pickle
import struct
import zipfile
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import oneflow
from oneflow import Tensor, nn
from oneflow.serialization._source import Source, allocate, chunks
from oneflow.serialization._tensors import MapLocation, find_dtype, place, strided
from oneflow.serialization._unpickler import Unpickler

_ENTRY_HEADER = struct.Struct("<4s22xHH")  # Its signature, and the lengths of the name and padding that follow it.
_ENTRY_SIGNATURE = b"PK\x03\x04"
_BEST_COMPRESSION = 1032  # Of deflate.
_LEGACY_MAGIC = pickle.LONG1 + b"\x0a" + 0x1950A86A20F9469CFC6C.to_bytes(10, "little")
_STORAGE_DTYPES = {
    "UntypedStorage": oneflow.uint8,
    "BoolStorage": oneflow.bool,
    "ByteStorage": oneflow.uint8,
    "CharStorage": oneflow.int8,
    "ShortStorage": oneflow.int16,
    "IntStorage": oneflow.int32,
    "LongStorage": oneflow.int64,
    "HalfStorage": oneflow.float16,
    "BFloat16Storage": oneflow.bfloat16,
    "FloatStorage": oneflow.float32,
    "DoubleStorage": oneflow.float64,
}


class _Storage(NamedTuple):
    memory: Tensor
    dtype: oneflow.dtype


def _tensor(
    storage: _Storage, offset: int, shape: Any, strides: Any, requires_grad: bool = False, *rest: Any
) -> Tensor:
    """What follows is the hooks, which are always empty, perhaps a dtype, and perhaps a dictionary of flags."""
    dtype = next((item for item in rest if isinstance(item, oneflow.dtype)), storage.dtype)
    if len(rest) > 1 and isinstance(rest[-1], dict) and any(rest[-1].values()):
        raise pickle.UnpicklingError("the checkpoint holds a lazily negated or conjugated tensor")
    return strided(storage.memory, dtype, shape, strides, offset).requires_grad_(bool(requires_grad))


def _with_class(cls: type[Tensor], data: Tensor, requires_grad: bool, state: Any) -> Tensor:
    tensor = Tensor._make_subclass(cls, data, bool(requires_grad))
    vars(tensor).update((state[0] if isinstance(state, tuple) else state) or {})
    return tensor


def _parameter(data: Tensor, requires_grad: bool, hooks: object, state: Any = None) -> Tensor:
    return _with_class(nn.Parameter, data, requires_grad, state)


def _typed_tensor(rebuild: Callable[..., Tensor], cls: Any, args: tuple[Any, ...], state: Any) -> Tensor:
    data = rebuild(*args)
    return _with_class(cls.cls if isinstance(cls, _ClassName) else cls, data, data.requires_grad, state)


class _Version(str):
    """``torch.__version__``, which many checkpoints record."""

    def __new__(cls, text: str) -> Any:
        return text


class _ClassName(NamedTuple):
    """Lets a file name a class without being able to call it, which could allocate any amount."""

    cls: type[Tensor]


_STAND_INS = {
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_tensor_v3": _tensor,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "torch._tensor._rebuild_from_type_v2": _typed_tensor,
    "torch.Tensor": _ClassName(Tensor),
    "torch.nn.parameter.Parameter": _ClassName(nn.Parameter),
    "torch.Size": oneflow.Size,
    "torch.device": oneflow.device,
    "torch.torch_version.TorchVersion": _Version,
}


class _Unpickler(Unpickler):
    """``read_storage`` takes a storage's key, its size in bytes, its dtype and the device that it was saved on."""

    def __init__(
        self, source: Source, weights_only: bool, read_storage: Callable[[str, int, oneflow.dtype, str], Tensor]
    ) -> None:
        super().__init__(source, weights_only)
        self._read_storage = read_storage
        self._storages: dict[str, Tensor] = {}

    def stand_in(self, module: str, name: str) -> Any:
        if module in ("torch", "torch.cuda", "torch.storage") and (
            dtype := _STORAGE_DTYPES.get(name, find_dtype(name))
        ):
            return dtype
        if (found := _STAND_INS.get(f"{module}.{name}")) is not None or module.partition(".")[0] != "torch":
            return found
        if module.startswith("torch.nn.modules.") and isinstance(layer := vars(nn).get(name), type):
            return self.find_class(layer.__module__, layer.__name__)
        raise pickle.UnpicklingError(f"the checkpoint needs {module}.{name}, which has no counterpart in oneflow")

    def persistent_load(self, pid: Any) -> _Storage:
        match pid:
            case ("storage", oneflow.dtype() as dtype, str(key), str(device), int(count), *view) if (
                count >= 0 and not any(view)
            ):
                if key not in self._storages:
                    self._storages[key] = self._read_storage(key, count * dtype.itemsize, dtype, device)
                return _Storage(self._storages[key], dtype)
        raise pickle.UnpicklingError("the checkpoint refers to something that is not a storage")


def is_archive(head: bytes) -> bool:
    return head.startswith(_ENTRY_SIGNATURE)


class _Archive:
    """The entries of a zip file, which all lie in one folder."""

    def __init__(self, source: Source) -> None:
        self._source, self._start = source, source.file.tell()
        try:
            self._zip = zipfile.ZipFile(source.file)
        except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError, OSError) as error:
            raise RuntimeError(f"{source.name} is truncated or corrupt: it is no whole zip archive ({error})") from None
        self.entries = {entry.filename.partition("/")[2]: entry for entry in self._zip.infolist()}
        source.require_length(sum(entry.compress_size for entry in self.entries.values()))

    def read(self, name: str, alignment: int = 1, size: int | None = None) -> Tensor:
        source = self._source
        if (entry := self.entries.get(name)) is None:
            raise RuntimeError(f"{source.name} is corrupt, or not a PyTorch checkpoint: it has no entry {name!r}")
        if size is not None and size != entry.file_size:
            raise source.corrupt(f"{name} has {entry.file_size} bytes instead of {size}")
        if entry.compress_type != zipfile.ZIP_STORED:
            return self._inflate(entry)
        source.seek(entry.header_offset - self._start)
        signature, *lengths = _ENTRY_HEADER.unpack(source.read(_ENTRY_HEADER.size))
        if signature != _ENTRY_SIGNATURE or entry.file_size != entry.compress_size:
            raise source.corrupt(f"the header of {name} is damaged")
        source.seek(source.tell() + sum(lengths))
        memory, checksum = source.take(entry.file_size, alignment, checked=entry.CRC != 0)  # PyTorch can omit it.
        if checksum not in (None, entry.CRC):
            raise source.corrupt(f"the checksum of {name} does not match")
        return memory

    def _inflate(self, entry: zipfile.ZipInfo) -> Tensor:
        if entry.compress_type != zipfile.ZIP_DEFLATED or entry.file_size > _BEST_COMPRESSION * entry.compress_size:
            raise self._source.corrupt(f"{entry.filename} is not stored or deflated as its header claims")
        memory = allocate(entry.file_size)
        try:
            with self._zip.open(entry) as file:
                for chunk in chunks(memory.numpy().data):
                    chunk[:] = file.read(len(chunk))
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OSError) as error:
            raise self._source.corrupt(f"{entry.filename} cannot be unpacked ({error})") from None
        return memory


def read_archive(source: Source, map_location: MapLocation, weights_only: bool) -> Any:
    archive = _Archive(source)
    if "constants.pkl" in archive.entries:
        raise RuntimeError(f"{source.name} is a TorchScript program; save its state_dict() with PyTorch instead")
    if "byteorder" in archive.entries and archive.read("byteorder").numpy().tobytes() != b"little":
        raise RuntimeError(f"{source.name} is not little-endian")

    def read_storage(key: str, size: int, dtype: oneflow.dtype, device: str) -> Tensor:
        return place(archive.read(f"data/{key}", 8, size), device, map_location)

    return _Unpickler(source.part(archive.read("data.pkl").numpy().data), weights_only, read_storage).load()


def is_legacy(head: bytes) -> bool:
    return head.startswith(pickle.PROTO) and _LEGACY_MAGIC in head


def read_legacy(source: Source, map_location: MapLocation, weights_only: bool) -> Any:
    """Five pickles, of which the fourth is the object and the fifth the order of the storages that follow."""
    unfilled: dict[str, tuple[Tensor, Tensor, int]] = {}
    total = 0

    def reserve(key: str, size: int, dtype: oneflow.dtype, device: str) -> Tensor:
        nonlocal total
        source.require_length(total := total + size)
        memory = allocate(size)
        unfilled[key] = memory, place(memory, device, map_location), size // dtype.itemsize
        return unfilled[key][1]

    _, _, system = (Unpickler(source, True).load() for _ in range(3))
    if not isinstance(system, dict) or system.get("little_endian") is not True:
        raise RuntimeError(f"{source.name} is not little-endian")
    result = _Unpickler(source, weights_only, reserve).load()
    keys = Unpickler(source, True).load()
    if not isinstance(keys, list) or sorted(key if isinstance(key, str) else "" for key in keys) != sorted(unfilled):
        raise source.corrupt("it does not list the storages that its tensors use")
    for key in keys:
        memory, placed, count = unfilled[key]
        if struct.unpack("<q", source.read(8)) != (count,):
            raise source.corrupt(f"storage {key} does not have {count} elements")
        source.fill(memory.numpy().data)
        if placed is not memory:
            placed.copy_(memory)
    return result
