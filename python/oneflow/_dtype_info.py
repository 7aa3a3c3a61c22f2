"""The numeric limits of dtypes."""

from __future__ import annotations

import builtins
import math

from oneflow import _C, _types

# The bits of the fraction, and the largest exponent.
_FLOAT_FORMATS = {
    _types.float16: (10, 15),
    _types.bfloat16: (7, 127),
    _types.float32: (23, 127),
    _types.float64: (52, 1023),
}


class _Limits:
    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Limits) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value}' for name, value in vars(self).items())})"


class finfo(_Limits):
    """The limits of a floating dtype: ``bits``, ``eps``, ``max``, ``min``, ``tiny`` and ``resolution``."""

    def __init__(self, type: _types.dtype | builtins.type[float] | None = None) -> None:
        type = _C._default_dtype() if type is None else _types.float64 if type is float else type
        if not isinstance(type, _types.dtype) or type not in _FLOAT_FORMATS:
            raise TypeError(f"finfo(): expected a floating dtype, got {type!r}")
        fraction_bits, top_exponent = _FLOAT_FORMATS[type]
        self.dtype = type._name
        self.bits = 8 * type.itemsize
        self.eps = math.ldexp(1, -fraction_bits)
        self.max = math.ldexp(2 - self.eps, top_exponent)
        self.min = -self.max
        self.tiny = self.smallest_normal = math.ldexp(1, 1 - top_exponent)
        self.resolution = 10.0 ** -int(fraction_bits * math.log10(2))


class iinfo(_Limits):
    """The limits of an integer dtype: ``bits``, ``max`` and ``min``."""

    def __init__(self, type: _types.dtype | builtins.type[int]) -> None:
        type = _types.int64 if type is int else type
        if not isinstance(type, _types.dtype) or type.is_floating_point or type is _types.bool:
            raise TypeError(f"iinfo(): expected an integer dtype, got {type!r}")
        self.dtype = type._name
        self.bits = 8 * type.itemsize
        self.max = (1 << (self.bits - type.is_signed)) - 1
        self.min = -self.max - 1 if type.is_signed else 0
