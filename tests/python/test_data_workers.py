"""Worker processes give the same batches, report what goes wrong, and leave nothing behind."""

import gc
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import torch

import oneflow as flow
from oneflow.utils import data
from processes import is_running

LARGE = 20_000  # Elements; enough to go through shared memory.
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


class Made:
    def __init__(self, count, make):
        self.count, self.make = count, make

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.make(index)


def loader(count, make, **options):
    return data.DataLoader(Made(count, make), **{"num_workers": 2, "multiprocessing_context": "fork", **options})


def large(index):
    return flow.full((LARGE,), float(index))


def segments():
    return Path("/proc/self/maps").read_text().count("oneflow-batch")


def descriptors():
    return len(list(Path("/proc/self/fd").iterdir()))


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@pytest.mark.parametrize("context", ["fork", "spawn", "forkserver"])
def test_every_start_method_gives_the_batches_of_no_workers(context):
    dataset = data.TensorDataset(flow.randn(10, LARGE), flow.arange(10))

    def epoch(**options):
        generator = flow.Generator().manual_seed(1)
        return list(data.DataLoader(dataset, batch_size=3, shuffle=True, generator=generator, **options))

    for got, wanted in zip(epoch(num_workers=2, multiprocessing_context=context), epoch(), strict=True):
        assert all(map(flow.equal, got, wanted))


def test_any_value_crosses_over():
    def make(_):
        image = flow.arange(4.0 * LARGE).view(2, 2, 2, -1).contiguous(memory_format=flow.channels_last)
        tensors = [image, image[..., ::2], flow.ones(0, 2), flow.tensor(3).bfloat16(), flow.nn.Parameter(flow.ones(2))]
        return tensors, np.asfortranarray(np.arange(2 * LARGE).reshape(2, -1)), "text" * LARGE

    ((tensors, array, text),) = loader(1, make, batch_size=None, collate_fn=lambda sample: sample)
    for got, wanted in zip(tensors, make(0)[0], strict=True):
        assert (type(got), got.dtype, got.requires_grad) == (type(wanted), wanted.dtype, wanted.requires_grad)
        assert flow.equal(got, wanted)
    assert tensors[0].is_contiguous(memory_format=flow.channels_last)
    assert np.array_equal(array, make(0)[1]) and text == make(0)[2]


def test_a_batch_may_span_segments():
    ((first, second),) = loader(1, lambda i: (flow.ones(10 << 20), flow.full((17 << 20,), 2.0)), num_workers=1)
    assert (first.min().item(), first.max().item(), second.min().item(), second.max().item()) == (1, 1, 2, 2)


@on_linux
def test_memory_is_used_again_but_never_while_a_batch_is_kept():
    before, kept, addresses = (descriptors(), segments()), [], set()
    for index, batch in enumerate(loader(150, large, num_workers=1)):
        if index < 50:
            addresses.add(batch.data_ptr())
        else:
            kept.append(batch[0, 5:] if index % 2 else batch.numpy())
    assert len(addresses) <= 5 and segments() < 30 and descriptors() == before[0]
    assert [(float(t.min()), float(t.max())) for t in kept] == [(i, i) for i in range(50, 150)]
    del kept, batch
    assert segments() == before[1]


def test_a_worker_may_keep_what_it_collated():
    cache = []

    def collate(samples):
        cache.append(data.default_collate(samples))
        return cache[-1], cache[0].max()

    assert [first.item() for _, first in loader(12, large, num_workers=1, collate_fn=collate)] == [0] * 12


def test_a_batch_that_a_later_worker_inherited_is_not_overwritten():
    batches, held = iter(loader(12, large, num_workers=1)), []
    held.append(next(batches))
    watcher = loader(1, lambda i: held[0].max(), num_workers=1, persistent_workers=True)
    list(watcher)
    held.clear()
    assert [batch.max().item() for batch in batches] == list(range(1, 12))
    assert next(iter(watcher)).item() == 0


def test_streams_interleave_as_in_pytorch():
    def epoch(fw):
        class Stream(fw.utils.data.IterableDataset):
            def __iter__(self):
                info = fw.utils.data.get_worker_info()
                assert info.dataset is self and info.num_workers == 2
                return iter(range(100 * info.id, 100 * info.id + 3 + 6 * info.id))

        batches = fw.utils.data.DataLoader(Stream(), 2, num_workers=2, multiprocessing_context="fork")
        return [batch.tolist() for batch in batches]

    assert epoch(flow) == epoch(torch) and data.get_worker_info() is None


def test_samplers_are_read_lazily():
    drawn = []

    def endless():
        while True:
            drawn.append(len(drawn))
            yield drawn[-1]

    batches = iter(loader(0, int, sampler=endless(), prefetch_factor=3))
    assert len(drawn) == 6 and [next(batches).item() for _ in range(4)] == [0, 1, 2, 3] and len(drawn) == 10


def test_large_tasks_and_answers_do_not_deadlock():
    batches = loader(400_000, str, batch_size=100_000, num_workers=1, prefetch_factor=4)
    assert [batch[-1] for batch in batches] == ["99999", "199999", "299999", "399999"]


def test_out_of_order_batches_pass_a_slow_one(tmp_path):
    def make(index):
        assert index or eventually((tmp_path / "go").exists)
        return index

    batches = iter(loader(6, make, in_order=False))
    early = [next(batches).item() for _ in range(4)]
    (tmp_path / "go").touch()
    assert early == [1, 3, 4, 5] and [batch.item() for batch in batches] == [0, 2]


@pytest.mark.parametrize("persistent", [False, True])
def test_seeds_differ_by_worker_and_epoch_and_repeat_by_seed(persistent):
    def draw(_):
        return flow.rand((), dtype=flow.float64).item(), random.random(), np.random.rand(), data.get_worker_info().seed

    def two_epochs():
        flow.manual_seed(5)
        batches = loader(2, draw, persistent_workers=persistent)
        return [value.item() for _ in range(2) for batch in batches for value in batch]

    values = two_epochs()
    assert len(set(values)) == 16 and two_epochs() == values


def test_worker_init_fn_has_the_last_word_on_seeds():
    batches = loader(2, lambda i: random.random(), worker_init_fn=random.seed, persistent_workers=True)
    generators = [random.Random(0), random.Random(1)]
    assert [batch.item() for _ in range(2) for batch in batches] == [g.random() for g in generators * 2]


@on_linux
def test_persistent_workers_survive_an_abandoned_epoch_and_end_with_the_loader():
    batches = loader(8, lambda i: (large(i), os.getpid()), persistent_workers=True)
    pids = {pid.item() for _, pid in batches}
    abandoned = iter(batches)
    next(abandoned)
    again = list(batches)
    assert [x.max().item() for x, _ in again] == list(range(8)) and {pid.item() for _, pid in again} == pids
    del batches, abandoned
    assert not any(map(is_running, pids))


@on_linux
def test_dropping_an_iterator_ends_its_workers():
    gc.collect()
    before = descriptors(), segments()
    batches = iter(loader(1000, lambda i: (large(i), os.getpid())))
    pids = [next(batches)[1].item() for _ in range(2)]
    del batches
    assert not any(map(is_running, pids)) and (descriptors(), segments()) == before


class NeedsTwo(LookupError):
    def __init__(self, first, second):
        super().__init__(first, second)


@pytest.mark.parametrize(
    ("raised", "seen"),
    [
        (KeyError("lost"), KeyError),
        (FileNotFoundError(2, "lost"), FileNotFoundError),
        (NeedsTwo("lost", 2), LookupError),
        (StopIteration("lost"), RuntimeError),
    ],
)
def test_an_exception_arrives_in_its_turn_with_its_traceback(raised, seen):
    def read_photo(index):
        if index == 1:
            raise raised
        return index

    batches = iter(loader(3, read_photo))
    assert next(batches).item() == 0
    with pytest.raises(seen, match=r"(?s)worker process 1.*in read_photo\n.*lost"):
        next(batches)
    assert [batch.item() for batch in batches] == [2]


def test_failures_outside_the_dataset_arrive_too():
    with pytest.raises(ZeroDivisionError):
        list(loader(2, int, worker_init_fn=lambda number: 1 / number))
    with pytest.raises(TypeError, match="pickle"):
        list(loader(2, int, collate_fn=lambda samples: threading.Lock()))
    with pytest.raises(RuntimeError, match="differ"):
        list(loader(2, lambda i: flow.ones(LARGE if i == 0 else 1), batch_size=2))


@pytest.mark.parametrize(
    ("die", "message"), [(lambda: os._exit(3), "code 3"), (lambda: os.kill(os.getpid(), signal.SIGKILL), "signal 9")]
)
def test_a_dead_worker_raises_while_another_is_busy(die, message):
    batches = iter(loader(4, lambda i: die() if i else time.sleep(600)))
    with pytest.raises(RuntimeError, match=message):
        next(batches)
    with pytest.raises(RuntimeError, match="have ended"):
        next(batches)


def test_timeout():
    with pytest.raises(RuntimeError, match="timed out"):
        list(loader(1, lambda i: time.sleep(600), timeout=0.1))


def test_workers_start_while_other_threads_compute():
    done, matrix = threading.Event(), flow.ones(300, 300)

    def compute():
        while not done.wait(0.001):
            (matrix @ matrix).sum()
            np.random.rand(1_000_000)  # Holds a lock, without the GIL.

    (thread := threading.Thread(target=compute)).start()
    try:
        for _ in range(3):
            assert [batch.item() for batch in loader(2, lambda i: (matrix @ matrix).max(), timeout=60)] == [300, 300]
    finally:
        done.set()
        thread.join()


MID_EPOCH = """
import ctypes, os, sys
from oneflow.utils.data import DataLoader

def collate(samples):
    if samples[0] > 1:
        ctypes.PyDLL(None).sleep(600)  # keeps the GIL
    return os.getpid()

batches = iter(DataLoader(range(9), num_workers=2, collate_fn=collate, multiprocessing_context="fork"))
print(next(batches), next(batches), flush=True)
sys.stdin.read()
"""


@on_linux
@pytest.mark.parametrize("killed", [False, True])
def test_workers_end_with_their_parent(killed):
    with subprocess.Popen([sys.executable, "-c", MID_EPOCH], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        pids = list(map(int, parent.stdout.readline().split()))
        assert len(pids) == 2 and all(map(is_running, pids))
        if killed:
            parent.kill()
    assert parent.returncode == (-9 if killed else 0) and eventually(lambda: not any(map(is_running, pids)))
