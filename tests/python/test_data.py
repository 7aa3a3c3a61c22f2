"""Datasets, samplers and the loader give PyTorch's batches."""

from collections import Counter, OrderedDict, namedtuple

import numpy as np
import pytest
import torch

import oneflow as flow
from oneflow.utils import data

Point = namedtuple("Point", "x y")


def plain(value):
    """Replace each tensor by its dtype and values, and keep the types of the containers."""
    if isinstance(value, (flow.Tensor, torch.Tensor)):
        return str(value.dtype).rpartition(".")[2], value.tolist()
    if isinstance(value, dict):
        return type(value), {key: plain(item) for key, item in value.items()}
    return (type(value), [plain(item) for item in value]) if isinstance(value, (list, tuple)) else value


def table(fw):
    return fw.utils.data.TensorDataset(fw.arange(14.0).view(2, 7).t(), fw.arange(7))


def stream(fw, count):
    class Stream(fw.utils.data.IterableDataset):
        def __iter__(self):
            return iter(range(count))

        def __len__(self):
            return count

    return Stream()


def negated(fw):
    class Negated(fw.utils.data.TensorDataset):
        def __getitem__(self, index):
            return -self.tensors[0][index] + len(self.tensors[0][index].shape)

    return Negated(fw.arange(5))


class ReadsBatches(list):
    def __getitems__(self, indices):
        return [self[i] * len(indices) for i in indices]


def records(fw):
    return [
        OrderedDict(point=Point(i, i / 2), name=str(i), arrays=(np.full(2, i, np.int16), np.float32(i)), odd=i % 2 == 1)
        for i in range(5)
    ]


@pytest.mark.parametrize(
    ("make_dataset", "options"),
    [
        (table, {"batch_size": 3}),
        (table, {"batch_size": 3, "drop_last": True}),
        (table, {"batch_size": None}),
        (table, {"batch_size": 2, "sampler": [6, -1, 0]}),
        (table, {"batch_sampler": [[1], np.array([5, 2], np.uint8)]}),
        (table, {"batch_size": 2, "sampler": [slice(0, 2), slice(3, 5)]}),
        (table, {"batch_size": None, "sampler": [[1], [5, 2]]}),
        (table, {"batch_size": 4, "collate_fn": len}),
        (lambda fw: fw.utils.data.Subset(fw.utils.data.Subset(table(fw), [5, 3, 1]), [2, 0]), {"batch_size": 2}),
        (lambda fw: table(fw) + table(fw), {"batch_size": 5}),
        (lambda fw: fw.utils.data.Subset(ReadsBatches([1, 2, 3]), [2, 1, 0]), {"batch_size": 2}),
        (lambda fw: fw.utils.data.StackDataset(range(7), table(fw)), {"batch_size": 3}),
        (lambda fw: fw.utils.data.StackDataset(x=range(3), y="abc"), {"batch_size": 2}),
        (negated, {"batch_size": 2}),
        (records, {"batch_size": 2}),
        (records, {"batch_size": None}),
        (lambda fw: [], {}),
        (lambda fw: stream(fw, 5), {"batch_size": 2}),
        (lambda fw: stream(fw, 5) + stream(fw, 2), {"batch_size": 3, "drop_last": True}),
        (lambda fw: stream(fw, 3), {"batch_size": None}),
    ],
)
def test_batches_match_pytorch(make_dataset, options):
    ours, theirs = (fw.utils.data.DataLoader(make_dataset(fw), **options) for fw in (flow, torch))
    assert len(ours) == len(iter(ours)) == len(theirs) and ours.batch_size == theirs.batch_size
    assert plain(list(ours)) == plain(list(ours)) == plain(list(theirs))
    assert plain(list(data.DataLoader(make_dataset(flow), num_workers=1, **options))) == plain(list(theirs))


def test_a_batch_does_not_alias_the_dataset():
    dataset = table(flow)
    next(iter(data.DataLoader(dataset, batch_size=7)))[1].zero_()
    assert dataset.tensors[1].tolist() == list(range(7))


@pytest.mark.parametrize("own_generator", [False, True])
def test_shuffling_differs_by_epoch_and_repeats_by_seed(own_generator):
    def two_epochs():
        generator = flow.Generator().manual_seed(3) if own_generator else flow.manual_seed(3) and None
        loader = data.DataLoader(range(50), batch_size=8, shuffle=True, generator=generator)
        return [flow.cat(list(loader)).tolist() for _ in range(2)]

    first, second = two_epochs()
    assert first != second and sorted(first) == sorted(second) == list(range(50))
    assert two_epochs() == [first, second]


def test_random_samplers():
    flow.manual_seed(0)
    assert sorted(Counter(data.RandomSampler(range(4), num_samples=10)).values()) == [2, 2, 3, 3]
    draws = list(data.RandomSampler(range(3), replacement=True, num_samples=5000))
    assert len(draws) == 5000 and set(draws) == {0, 1, 2}
    assert sorted(data.SubsetRandomSampler([9, 4, 7])) == [4, 7, 9]
    counts = Counter(data.WeightedRandomSampler([1, 0, 3], 4000))
    assert counts[1] == 0 and counts[2] == pytest.approx(3000, abs=150)


@pytest.mark.parametrize(("lengths", "expected"), [([3, 8], [3, 8]), ([0.3, 0.3, 0.4], [4, 3, 4])])
def test_random_split(lengths, expected):
    parts = data.random_split(range(11), lengths)
    assert list(map(len, parts)) == expected and sorted(i for part in parts for i in part) == list(range(11))


def test_iteration_goes_on_after_a_bad_sample():
    batches = iter(data.DataLoader([None, 5]))
    with pytest.raises(TypeError, match="NoneType"):
        next(batches)
    assert next(batches).tolist() == [5]


@pytest.mark.parametrize("fw", [flow, torch], ids=["oneflow", "torch"])
@pytest.mark.parametrize(
    ("error", "misuse"),
    [
        (ValueError, lambda fw, d: d.DataLoader([1], batch_size=0)),
        (ValueError, lambda fw, d: d.DataLoader([], shuffle=True)),
        (ValueError, lambda fw, d: d.DataLoader([1], shuffle=True, sampler=[0])),
        (ValueError, lambda fw, d: d.DataLoader([1], batch_size=2, batch_sampler=[[0]])),
        (ValueError, lambda fw, d: d.DataLoader([1], batch_size=None, drop_last=True)),
        (ValueError, lambda fw, d: d.DataLoader([1], num_workers=-1)),
        (ValueError, lambda fw, d: d.DataLoader([1], persistent_workers=True)),
        (ValueError, lambda fw, d: d.DataLoader(stream(fw, 1), shuffle=True)),
        (ValueError, lambda fw, d: d.random_split(range(3), [1, 1])),
        (IndexError, lambda fw, d: list(d.DataLoader(table(fw), sampler=[7]))),
        (IndexError, lambda fw, d: d.ConcatDataset([[1], [2]])[2]),
        (AssertionError, lambda fw, d: d.TensorDataset(fw.ones(2), fw.ones(3))),
        (RuntimeError, lambda fw, d: d.default_collate([[1], [1, 2]])),
        (RuntimeError, lambda fw, d: d.default_collate([fw.ones(1), fw.ones(2)])),
        (TypeError, lambda fw, d: d.default_collate([np.array(["text"])])),
    ],
)
def test_misuse(fw, error, misuse):
    with pytest.raises(error):
        misuse(fw, fw.utils.data)


@pytest.mark.parametrize("fw", [flow, torch])
def test_the_indices_of_a_batch_may_be_any_iterable_of_whole_numbers(fw):
    def first_batch(indices):
        dataset = fw.utils.data.TensorDataset(fw.arange(10, 14))
        return next(iter(fw.utils.data.DataLoader(dataset, batch_sampler=[indices])))[0].tolist()

    assert first_batch({1, 2}) == first_batch(iter([1, 2])) == first_batch(fw.tensor([1, 2])) == [11, 12]
    with pytest.raises(IndexError):
        first_batch(fw.tensor([0.5]))
