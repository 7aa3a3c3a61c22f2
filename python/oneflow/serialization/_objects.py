"""Pickling an object with its tensors set aside.

Values of our own types are written as persistent ids, tuples of plain data. So a state dict names none of our modules
or functions, and loads under ``weights_only``.
"""

from __future__ import annotations

import io
import math
import pickle
import reprlib
from typing import Any

import oneflow
from oneflow import _C, Tensor
from oneflow._global.layout import layout_of
from oneflow.nn.parameter import Parameter
from oneflow.serialization import _container
from oneflow.serialization._source import Source
from oneflow.serialization._tensors import MapLocation, dtype_named, place, strided
from oneflow.serialization._unpickler import Unpickler

_PROTOCOL = 5
_TENSOR_CLASSES = {"Tensor": Tensor, "Parameter": Parameter}
_CLASS_NAMES = {cls: name for name, cls in _TENSOR_CLASSES.items()}


def _name(constant: object) -> str:
    return str(constant).removeprefix("oneflow.")


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, gathers: bool) -> None:
        super().__init__(file, _PROTOCOL)
        self._gathers = gathers
        self.storages: dict[tuple[Any, ...], tuple[int, Tensor]] = {}
        self._tensors: dict[int, tuple[int, Tensor]] = {}  # Holds each tensor, so that its id is not used again.

    def persistent_id(self, obj: Any) -> tuple[Any, ...] | None:
        if isinstance(obj, Tensor):
            return self._describe(obj)
        if isinstance(obj, oneflow.dtype):
            return "dtype", _name(obj)
        if isinstance(obj, oneflow.device):
            return "device", str(obj)
        if isinstance(obj, oneflow.Size):
            return "size", tuple(obj)
        if isinstance(obj, oneflow.placement):
            return "placement", obj.type, obj.ranks.tolist()
        if isinstance(obj, oneflow.sbp.sbp):
            return "sbp", obj._code
        return None

    def _describe(self, tensor: Tensor) -> tuple[Any, ...]:
        number, _ = self._tensors.setdefault(id(tensor), (len(self._tensors), tensor))
        traits = tensor.requires_grad, _CLASS_NAMES.get(type(tensor), type(tensor)), getattr(tensor, "__dict__", {})
        if tensor.is_global and not self._gathers:
            return (
                "shard",
                number,
                tensor.detach().to_local(),
                tuple(tensor.shape),
                tensor.placement,
                tensor.sbp,
                *traits,
            )
        device, shape, strides, offset = (
            str(tensor.device),
            tuple(tensor.shape),
            tensor.stride(),
            tensor.storage_offset(),
        )
        if tensor.is_global:
            memory = tensor
            key: tuple[Any, ...] = _C._storage_id(tensor), shape, strides, offset
            strides, offset = tuple(math.prod(shape[dim + 1 :]) for dim in range(len(shape))), 0
        else:
            memory = tensor.detach()._storage_bytes()
            key = device, memory.data_ptr(), len(memory)
        storage, _ = self.storages.setdefault(key, (len(self.storages), memory))
        return "tensor", number, storage, device, (_name(tensor.dtype), shape, tuple(strides), offset), *traits


def dumps(obj: object, gathers: bool = False) -> tuple[bytes, list[Tensor]]:
    """Return the pickle of ``obj``, and the storages that it refers to by position.

    With ``gathers``, a global tensor is described as an ordinary one, and stands in the list for its own storage.
    """
    pickler = _Pickler(buffer := io.BytesIO(), gathers)
    pickler.dump(obj)
    return buffer.getvalue(), [memory for _, memory in pickler.storages.values()]


class _Unpickler(Unpickler):
    def __init__(self, source: Source, map_location: MapLocation, weights_only: bool) -> None:
        self._reader = _container.Reader(source)
        super().__init__(source.part(self._reader.pickled), weights_only)
        self._map_location = map_location
        self._storages: dict[int, Tensor] = {}
        self._tensors: dict[int, Tensor] = {}

    def persistent_load(self, pid: Any) -> Any:
        match pid:
            case ("tensor", number, storage, device, (dtype, *layout), requires_grad, cls, attributes):
                data = strided(self._storage(storage, device), dtype_named(dtype), *layout)
                return self._tensor(number, data, requires_grad, cls, attributes)
            case ("shard", number, shard, shape, placement, sbp, requires_grad, cls, attributes):
                data = _C._wrap_shard(shard, shape, layout_of(placement, sbp)._id)
                return self._tensor(number, data, requires_grad, cls, attributes)
            case ("placement", kind, ranks):
                return oneflow.placement(kind, ranks)
            case ("sbp", int(code)):
                return oneflow.sbp.sbp(code)
            case ("dtype", name):
                return dtype_named(name)
            case ("device", name):
                return oneflow.device(name)
            case ("size", extents):
                return oneflow.Size(extents)
        raise pickle.UnpicklingError(f"the checkpoint holds an unknown kind of value: {reprlib.repr(pid)}")

    def _tensor(self, number: int, data: Tensor, requires_grad: bool, cls: Any, attributes: Any) -> Tensor:
        if number not in self._tensors:
            self._tensors[number] = Tensor._make_subclass(_TENSOR_CLASSES.get(cls, cls), data, requires_grad)
        if attributes:
            vars(self._tensors[number]).update(attributes)
        return self._tensors[number]

    def _storage(self, index: int, device: str) -> Tensor:
        if index not in self._storages:
            self._storages[index] = place(self._reader.storage(index), device, self._map_location)
        return self._storages[index]


def read(source: Source, map_location: MapLocation, weights_only: bool) -> Any:
    """Rebuild the object that :func:`dumps` took apart."""
    return _Unpickler(source, map_location, weights_only).load()
