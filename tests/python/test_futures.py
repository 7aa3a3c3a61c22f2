"""Futures, which communication hooks return."""

import threading

import pytest
import torch

import oneflow as flow
import oneflow.distributed as dist
from meshes import on_ranks


@pytest.mark.parametrize("fw", [flow, torch])
def test_callbacks_run_when_the_value_is_set(fw):
    future, seen = fw.futures.Future(), []
    chained = future.then(lambda done: done.value() + 1).then(lambda done: seen.append(done.value()))
    assert not chained.done()
    future.set_result(1)
    assert seen == [2] and chained.done() and future.then(lambda done: -done.wait()).value() == -1
    with pytest.raises(RuntimeError, match="once"):
        future.set_result(2)


def test_errors_pass_down_a_chain():
    chained = (future := flow.futures.Future()).then(lambda done: done.value())
    with pytest.raises(RuntimeError, match="not completed"):
        chained.value()
    future.set_exception(KeyError("lost"))
    with pytest.raises(KeyError, match="lost"):
        chained.wait()


def test_another_thread_may_set_the_value():
    future = flow.futures.Future()
    (setter := threading.Thread(target=future.set_result, args=[3])).start()
    assert future.wait() == 3
    setter.join()


@on_ranks(2)
def test_the_future_of_a_collective():
    future = dist.all_reduce(flow.ones(1), async_op=True).get_future()
    assert future.then(lambda done: done.value()[0] * 2).then(flow.futures.Future.value).wait().item() == 4
    assert future.done() and future.value()[0].item() == 2
