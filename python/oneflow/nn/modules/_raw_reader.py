"""Batches straight from files of fixed-size records."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import oneflow
from oneflow import _C, Tensor
from oneflow._global.layout import Layout, SbpArgument, layout_of
from oneflow.nn.modules.module import Module
from oneflow.sbp import broadcast, split

__all__ = ["RawReader"]

_Path = str | os.PathLike[str]


class RawReader(Module):
    """Each call gives the next batch of records, cycling through the files for ever. A C++ thread reads ahead.

    Args:
        files: Files that hold nothing but records, each a tensor of this ``shape`` and ``dtype`` in row-major order.
        batch_size: The records in a batch; with a ``placement``, in that of all ranks together.
        random_shuffle: Visit the records in a new order on each pass.
        shuffle_block_size: How many neighbouring records stay together when shuffled. 0 means ``batch_size``.
        random_seed: Decides the orders. By default it is drawn from oneflow's generator.
        placement: With ``sbp``, makes the batches global tensors. A rank reads only the rows that it holds.
    """

    def __init__(
        self,
        files: Sequence[_Path] | _Path,
        shape: Sequence[int],
        dtype: oneflow.dtype,
        batch_size: int,
        random_shuffle: bool = True,
        shuffle_block_size: int = 0,
        random_seed: int | None = None,
        placement: oneflow.placement | None = None,
        sbp: SbpArgument | None = None,
    ) -> None:
        super().__init__()
        self.files = [Path(file).absolute() for file in ([files] if isinstance(files, str | os.PathLike) else files)]
        self.shape, self.dtype = oneflow.Size(map(operator.index, shape)), dtype
        self.batch_size, self.shuffle_block_size = operator.index(batch_size), operator.index(shuffle_block_size)
        if not isinstance(dtype, oneflow.dtype):
            raise TypeError(f"RawReader: dtype must be one of oneflow's, got {dtype!r}")
        if min(self.batch_size, *self.shape, 1) < 1 or self.shuffle_block_size < 0:
            got = f"shape={tuple(shape)}, batch_size={batch_size}, shuffle_block_size={shuffle_block_size}"
            raise ValueError(f"RawReader: sizes must be positive, got {got}")
        self._counts = [_count_records(file, math.prod(self.shape) * dtype.itemsize) for file in self.files]
        if not any(self._counts):
            raise RuntimeError(f"RawReader: there are no records in {list(map(str, self.files))}")
        self.placement, self.sbp, self._layout = placement, sbp, None
        if placement is not None or sbp is not None:
            # Any other SBP is reached from broadcast without moving data.
            by_rows = [item if item == split(0) else broadcast for item in layout_of(placement, sbp).sbp]
            self._layout = layout_of(placement, by_rows)
        if random_shuffle and random_seed is None:
            random_seed = int(oneflow.randint(0, 1 << 62, (), device="cpu"))
            if self._layout is not None:
                random_seed = _C._gather_numbers([random_seed], "RawReader")[0][0]
        seed = random_seed % (1 << 64) if random_shuffle and random_seed is not None else None
        paths, block_size = [os.fsencode(file) for file in self.files], self.shuffle_block_size or self.batch_size
        share = _own_rows(self.batch_size, self._layout)
        self._cursor = _Cursor(paths, self._counts, self.shape, dtype, self.batch_size, *share, seed, block_size)

    def forward(self) -> Tensor:
        """Return the next batch."""
        batch: Tensor = oneflow.nn.graph.each_call(self._read)
        return batch if self._layout is None else batch.to_global(sbp=self.sbp)

    def _read(self) -> Tensor:
        rows = self._cursor.next_batch()
        return rows if self._layout is None else _C._wrap_shard(rows, (self.batch_size, *self.shape), self._layout._id)

    def extra_repr(self) -> str:
        return (
            f"{sum(self._counts)} records, shape={tuple(self.shape)}, dtype={self.dtype}, batch_size={self.batch_size}"
        )


class _Cursor:
    """A position in the stream of batches, which survives being copied or pickled."""

    def __init__(self, *plan: Any) -> None:
        self._plan, self._position = plan, 0
        self._reader = _C._RecordReader(*plan)

    def next_batch(self) -> Tensor:
        batch = self._reader.read(self._position)
        self._position += 1
        return batch

    def __reduce__(self) -> tuple[Any, ...]:
        return _Cursor, self._plan, {"_position": self._position}


def _own_rows(count: int, layout: Layout | None) -> tuple[int, int]:
    """Return the first of the rows that this rank holds, and their number."""
    if layout is None:
        return 0, count
    first, places = 0, (layout.placement.ranks == _C._rank()).nonzero()
    for sbp, ranks, place in zip(layout.sbp, layout.placement.ranks.shape, places, strict=True):
        if len(place) == 0:
            return 0, 0
        if sbp == split(0):
            index, (least, longer) = int(place[0]), divmod(count, ranks)
            first, count = first + index * least + min(index, longer), least + (index < longer)
    return first, count


def _count_records(file: Path, record_size: int) -> int:
    size = file.stat().st_size
    if not file.is_file() or size % record_size:
        raise RuntimeError(f"RawReader: {file}, of {size} bytes, is not a file of whole records of {record_size} bytes")
    return size // record_size
