"""Seeding. A random value depends only on the seed, the number of random ops before it, and its position."""

from __future__ import annotations

import contextlib
import operator
import os
import struct
from collections.abc import Iterator
from typing import Any

from oneflow import _C, _types
from oneflow._tensor import Tensor

__all__ = [
    "Generator",
    "default_generator",
    "fork_rng",
    "get_rng_state",
    "initial_seed",
    "manual_seed",
    "seed",
    "set_rng_state",
]

# The seed and the count of draws; the same for global tensors, and whether the ranks have agreed on those.
_STATE = struct.Struct("<QQQQ?")


class Generator(_C._GeneratorBase):
    """An independent source of random numbers, to pass to ops as ``generator=``."""

    def __init__(self, device: _types.device | str = "cpu") -> None:
        super().__init__()
        _C._resolve_device(device)
        self.device = _types.device(device)

    def manual_seed(self, seed: int) -> Generator:
        """Start again from ``seed``."""
        seed = operator.index(seed)
        if not -(1 << 63) <= seed < 1 << 64:
            raise ValueError(f"manual_seed(): the seed must fit 64 bits, got {seed}")
        self._set_state(seed % (1 << 64), 0)
        return self

    def seed(self) -> int:
        """Start again from a seed that the system picks, and return it."""
        return self.manual_seed(int.from_bytes(os.urandom(7), "little")).initial_seed()

    def initial_seed(self) -> int:
        """The last seed."""
        return self._state()[0]

    def get_state(self) -> Tensor:
        """The whole state, as a uint8 tensor."""
        return _C._from_data(_STATE.pack(*self.__getstate__()), None)

    def set_state(self, new_state: Tensor) -> Generator:
        """Go back to a state that ``get_state`` gave."""
        if not isinstance(new_state, Tensor) or new_state.dtype is not _types.uint8:
            raise TypeError(f"set_state(): expected a uint8 tensor, got {new_state!r}")
        if new_state.shape != (_STATE.size,):
            raise RuntimeError(f"set_state(): expected {_STATE.size} bytes, got shape {list(new_state.shape)}")
        self.__setstate__(_STATE.unpack(bytes(new_state.tolist())))
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self.device,), self.__getstate__()

    def __getstate__(self) -> tuple[Any, ...]:
        return *self._state(), *_C._shared_generator_state(self)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._set_state(*state[:2])
        _C._set_shared_generator_state(self, *state[2:])


default_generator = Generator()
default_generator.seed()
_C._set_default_generator(default_generator)


def manual_seed(seed: int) -> Generator:
    """Seed the default generator, and return it."""
    return default_generator.manual_seed(int(seed))


def seed() -> int:
    """Seed the default generator from the system, and return the seed."""
    return default_generator.seed()


def initial_seed() -> int:
    """The default generator's last seed."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The default generator's state."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Put the default generator back in a state that ``get_rng_state`` gave."""
    default_generator.set_state(new_state)


@contextlib.contextmanager
def fork_rng(devices: object = None, enabled: bool = True, *, device_type: str = "cuda") -> Iterator[None]:
    """Put the default generator back as it was when the block ends. It serves all devices."""
    state = get_rng_state()
    try:
        yield
    finally:
        if enabled:
            set_rng_state(state)
