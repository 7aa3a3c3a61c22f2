"""``FloatTensor`` and its like: constructors that also name a dtype and a device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from oneflow import _C, _types

if TYPE_CHECKING:
    from oneflow._tensor import Tensor

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
    "set_default_tensor_type",
]

_BY_NAME: dict[str, TensorType] = {}


def construct(args: tuple[Any, ...], dtype: _types.dtype, device: _types.device | str | None = None) -> Tensor:
    """Integers are sizes, and anything else is data."""
    if len(args) == 1 and not isinstance(args[0], int | _types.Size):
        return _C._from_data(args[0], dtype).to(_C._ambient_device() if device is None else device)
    return _C.empty(*args or [0], dtype=dtype, device=device)


class TensorType(type):
    """Calling one makes a tensor of its dtype and kind of device, and each such tensor is an instance of it."""

    dtype: _types.dtype
    is_cuda: bool

    def __call__(cls, *args: Any, device: _types.device | str | None = None) -> Tensor:
        if len(args) == 1 and isinstance(args[0], _C._TensorBase):
            return _C.alias(cls._convert(cast("Tensor", args[0])))
        return construct(args, cls.dtype, device if device is not None else "cuda" if cls.is_cuda else None)

    def __instancecheck__(cls, instance: object) -> bool:
        return (
            isinstance(instance, _C._TensorBase)
            and instance.dtype is cls.dtype
            and (instance.device.type == "cuda") == cls.is_cuda
        )

    def _convert(cls, tensor: Tensor) -> Tensor:
        """Return the tensor as an instance of this type."""
        return tensor.to(None if tensor.is_cuda == cls.is_cuda else "cuda" if cls.is_cuda else "cpu", cls.dtype)


def _define(name: str, dtype: _types.dtype) -> TensorType:
    for module, place in (("oneflow", ""), ("oneflow.cuda", " on a GPU")):
        doc = f"Makes a tensor of {dtype._name}{place}, from data or from sizes."
        members = {"dtype": dtype, "is_cuda": bool(place), "__module__": module, "__doc__": doc}
        _BY_NAME[f"{module}.{name}"] = TensorType(name, (), members)
    return _BY_NAME[f"oneflow.{name}"]


BoolTensor = _define("BoolTensor", _types.bool)
ByteTensor = _define("ByteTensor", _types.uint8)
CharTensor = _define("CharTensor", _types.int8)
ShortTensor = _define("ShortTensor", _types.int16)
IntTensor = _define("IntTensor", _types.int32)
LongTensor = _define("LongTensor", _types.int64)
HalfTensor = _define("HalfTensor", _types.float16)
BFloat16Tensor = _define("BFloat16Tensor", _types.bfloat16)
FloatTensor = _define("FloatTensor", _types.float32)
DoubleTensor = _define("DoubleTensor", _types.float64)


def name_of(tensor: Tensor) -> str:
    return next(name for name, kind in _BY_NAME.items() if isinstance(tensor, kind))


def type_named(kind: TensorType | str) -> TensorType:
    """Programs written for PyTorch spell the names with its prefix."""
    if isinstance(kind, TensorType):
        return kind
    if not isinstance(kind, str):
        raise TypeError(f"expected a tensor type or the name of one, got {kind!r}")
    package, _, name = kind.partition(".")
    if package not in ("oneflow", "torch") or f"oneflow.{name}" not in _BY_NAME:
        raise ValueError(f"expected a name such as 'oneflow.FloatTensor', got {kind!r}")
    return _BY_NAME[f"oneflow.{name}"]


def set_default_tensor_type(t: TensorType | str) -> None:
    """Choose the default dtype and device, given a type such as ``cuda.DoubleTensor`` or its name."""
    kind = type_named(t)
    device = _C._resolve_device("cuda" if kind.is_cuda else "cpu")
    _C._set_default_dtype(kind.dtype)
    _C._set_ambient_device(device)
