"""Reading one batch from a dataset, which is the same work in the main process and in a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import oneflow
from oneflow._ambient import on_host
from oneflow.utils.data._collate import default_collate
from oneflow.utils.data.dataset import Dataset, IterableDataset, Subset, TensorDataset
from oneflow.utils.data.sampler import _batches


class EndOfStream(Exception):
    """An iterable dataset has no more batches. ``StopIteration`` would not do, since a dataset may raise it."""


class Fetcher:
    """Turns a task into a batch. A task is a list of indices, one index, or ``None`` for the next of a stream."""

    def __init__(
        self, dataset: Any, collate: Callable[[Any], Any], batched: bool, batch_size: int | None, drop_last: bool
    ) -> None:
        self.dataset, self._collate = dataset, collate
        self._batched, self._batch_size, self._drop_last = batched, batch_size, drop_last
        self._stream: Iterator[Any] | None = None

    def start_epoch(self) -> None:
        if isinstance(self.dataset, IterableDataset):
            samples = iter(self.dataset)
            self._stream = samples if self._batch_size is None else _batches(samples, self._batch_size, self._drop_last)

    def fetch(self, task: Any) -> Any:
        if self._stream is None:
            return self._fetch_batch(task) if self._batched else self._collate(self.dataset[task])
        try:
            samples = next(self._stream)
        except StopIteration:
            raise EndOfStream from None
        return self._collate(samples)

    def _fetch_batch(self, indices: Iterable[Any]) -> Any:
        dataset = self.dataset
        while _reads_like(dataset, Subset):
            dataset, indices = dataset.dataset, [dataset.indices[i] for i in indices]
        is_table = self._collate is default_collate and _reads_like(dataset, TensorDataset)
        if is_table and (rows := _row_numbers(indices := list(indices))) is not None:
            # One gather a tensor, instead of a view a sample and a stack.
            return [tensor[rows].contiguous() for tensor in dataset.tensors]
        if (fetch_all := getattr(dataset, "__getitems__", None)) is not None:
            return self._collate(fetch_all(indices))
        return self._collate([dataset[index] for index in indices])


def _row_numbers(indices: list[Any]) -> oneflow.Tensor | None:
    """The indices as one tensor, if they are all whole numbers."""
    if not all(hasattr(kind, "__index__") for kind in set(map(type, indices))):
        return None
    with on_host():
        rows = oneflow.tensor(indices)
    return rows if rows.dtype in (oneflow.int32, oneflow.int64) else None


def _reads_like(dataset: object, kind: type[Dataset[Any]]) -> bool:
    """Return whether ``dataset`` is a ``kind`` whose way of reading samples has not been overridden."""
    return getattr(type(dataset), "__getitem__", None) is kind.__getitem__ and not hasattr(dataset, "__getitems__")
