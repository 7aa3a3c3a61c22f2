"""The small values that describe a tensor. The C++ core looks them up here by name."""

from __future__ import annotations

import builtins
import math
from typing import Any, ClassVar, SupportsIndex, overload


class _Constant:
    """A value of which there is exactly one, named ``oneflow.<name>``."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"oneflow.{self._name}"

    def __reduce__(self) -> str:
        return self._name


class dtype(_Constant):
    """The type of a tensor's elements, such as ``oneflow.float32``."""

    __module__ = "oneflow"
    is_complex: ClassVar[builtins.bool] = False

    def __init__(self, name: str, itemsize: int) -> None:
        super().__init__(name)
        self.itemsize = itemsize
        self.is_floating_point = "float" in name
        self.is_signed = name not in ("bool", "uint8")


class memory_format(_Constant):
    """An order of a tensor's dimensions in memory, such as ``oneflow.channels_last``."""

    __module__ = "oneflow"


class layout(_Constant):
    """How a tensor's elements are arranged. The only way is ``oneflow.strided``."""

    __module__ = "oneflow"


bool = dtype("bool", 1)
uint8 = dtype("uint8", 1)
int8 = dtype("int8", 1)
int16 = dtype("int16", 2)
int32 = dtype("int32", 4)
int64 = dtype("int64", 8)
float16 = dtype("float16", 2)
bfloat16 = dtype("bfloat16", 2)
float32 = dtype("float32", 4)
float64 = dtype("float64", 8)

contiguous_format = memory_format("contiguous_format")
channels_last = memory_format("channels_last")
preserve_format = memory_format("preserve_format")

strided = layout("strided")


class device:
    """Where a tensor's elements are stored: ``device("cpu")``, ``device("cuda:1")`` or ``device("cuda", 1)``.

    A number alone means that GPU. Within a ``with`` block, it is where this thread's new tensors go.
    """

    __module__ = "oneflow"
    __slots__ = ("_index", "_type")
    _type: str
    _index: int | None

    def __init__(self, type: str | device | int, index: int | None = None) -> None:
        if isinstance(type, int) and not isinstance(type, builtins.bool) and index is None:
            index, type = type, "cuda"
        if not isinstance(type, str | device):
            raise TypeError(f"device(): expected a string, a device or the number of a GPU, got {type!r}")
        name, colon, number = str(type).partition(":")
        if name not in ("cpu", "cuda", "meta", "mps") or (colon and (index is not None or not number.isdecimal())):
            raise RuntimeError(
                f"device(): expected 'cpu', 'cuda', 'meta' or 'mps', with at most one index, got {type!r}"
            )
        if index is not None and index < 0:
            raise RuntimeError(f"device(): the index cannot be negative, got {index}")
        self._type, self._index = name, int(number) if colon else index

    @property
    def type(self) -> str:
        """The kind of device."""
        return self._type

    @property
    def index(self) -> int | None:
        """Which device of that kind, if one was named."""
        return self._index

    def __enter__(self) -> device:
        from oneflow._ambient import enter_device

        enter_device(self)
        return self

    def __exit__(self, *exception: object) -> None:
        from oneflow._ambient import leave_device

        leave_device()

    def __eq__(self, other: object) -> builtins.bool:
        return isinstance(other, device) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return self._type if self._index is None else f"{self._type}:{self._index}"

    def __repr__(self) -> str:
        return f"device(type='{self._type}'" + (")" if self._index is None else f", index={self._index})")

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (str(self),)


class Size(tuple[int, ...]):
    """A tensor's shape."""

    __module__ = "oneflow"
    __slots__ = ()

    def numel(self) -> int:
        """The number of elements in a tensor of this shape."""
        return math.prod(self)

    @overload
    def __getitem__(self, index: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> Size: ...
    def __getitem__(self, index: SupportsIndex | slice) -> int | Size:
        return Size(tuple.__getitem__(self, index)) if isinstance(index, slice) else tuple.__getitem__(self, index)

    def __add__(self, other: tuple[int, ...]) -> Size:  # type: ignore[override]
        return Size(tuple.__add__(self, other))

    def __repr__(self) -> str:
        return f"oneflow.Size({list(self)})"
