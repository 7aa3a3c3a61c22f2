"""flow.distributed and flow.comm on simulated ranks."""

import threading
from datetime import timedelta

import pytest
import torch

import oneflow as flow
import oneflow.distributed as dist
from meshes import on_ranks
from oneflow.distributed._simulation import run
from oneflow.utils.data import DistributedSampler


def filled(value, *shape):
    return flow.full(shape or (2,), float(value))


def firsts(tensors):
    return [tensor.flatten()[0].item() for tensor in tensors]


@pytest.mark.parametrize("api", [dist, flow.comm], ids=["distributed", "comm"])
def test_every_collective(api):
    def program():
        rank = flow.env.get_rank()
        api.all_reduce(tensor := filled(rank + 1))
        assert tensor.tolist() == [6, 6]
        api.broadcast(tensor := filled(rank), 2)
        assert tensor.tolist() == [2, 2]
        api.reduce(tensor := filled(rank + 1), 1)
        assert tensor.tolist() == [[1, 1], [6, 6], [3, 3]][rank]
        api.all_gather(parts := [flow.empty(size) for size in range(3)], flow.full([rank], float(rank)))
        assert [part.tolist() for part in parts] == [[], [1], [2, 2]]
        api.all_gather_into_tensor(tensor := flow.empty(3, 2), filled(rank))
        assert tensor.tolist() == [[0, 0], [1, 1], [2, 2]]
        api.gather(filled(rank), parts := [flow.empty(2) for _ in range(3) if rank == 1], 1)
        assert firsts(parts) == ([0, 1, 2] if rank == 1 else [])
        api.scatter(tensor := flow.empty(2), [filled(10 + i) for i in range(3)] if rank == 2 else None, 2)
        assert tensor.tolist() == [10 + rank] * 2
        api.reduce_scatter(tensor := flow.empty(2), [filled(10 * i + rank) for i in range(3)])
        assert tensor.tolist() == [30 * rank + 3] * 2
        api.reduce_scatter_tensor(tensor := flow.empty(1), flow.arange(3.0) * (rank + 1))
        assert tensor.tolist() == [6 * rank]
        api.all_to_all(parts := [flow.empty(2) for _ in range(3)], [filled(10 * rank + i) for i in range(3)])
        assert firsts(parts) == [rank, 10 + rank, 20 + rank]
        api.barrier()

    run(3, program)


@on_ranks(2)
def test_strided_tensors_and_parameters():
    rank = dist.get_rank()
    matrix = flow.arange(6.0).view(2, 3).clone()
    dist.all_reduce(matrix[:, 1])
    assert matrix.tolist() == [[0, 2, 2], [3, 8, 5]]
    dist.all_gather(list(matrix.unbind(1)[:2]), filled(rank))
    assert matrix.tolist() == [[0, 1, 2], [0, 1, 5]]
    parameter = flow.nn.Parameter(filled(rank))
    dist.broadcast(parameter, 1)
    assert parameter.tolist() == [1, 1] and parameter.is_leaf


@on_ranks(2)
def test_outputs_may_be_the_inputs():
    rank = dist.get_rank()
    whole = filled(rank, 2, 3000)
    dist.all_gather_into_tensor(whole, whole[rank])
    assert whole.sum(1).tolist() == [0, 3000]
    whole += 10 * rank
    dist.all_to_all_single(whole, whole)
    assert whole.mean(1).tolist() == [rank, 10 + rank]
    rows = list(whole.unbind())
    dist.all_to_all(rows, rows)
    assert whole.mean(1).tolist() == [10 * rank, 10 * rank + 1]


@on_ranks(2)
def test_all_to_all_single_with_uneven_runs():
    rank = dist.get_rank()
    output = flow.empty([1, 5][rank])
    dist.all_to_all_single(output, flow.arange(3.0) + 10 * rank, [[1, 0], [2, 3]][rank], [[1, 2], [0, 3]][rank])
    assert output.tolist() == [[0], [1, 2, 10, 11, 12]][rank]


@on_ranks(4)
def test_groups():
    rank = dist.get_rank()
    odd = dist.new_group([3, 1])
    assert (dist.get_rank(odd), dist.get_world_size(odd)) == [(-1, -1), (0, 2), (-1, -1), (1, 2)][rank]
    if rank % 2:
        dist.all_reduce(tensor := filled(rank), dist.ReduceOp.AVG, odd)
        assert tensor.tolist() == [2, 2]
        dist.broadcast(tensor := filled(rank), group=odd, group_src=1)
        assert tensor.tolist() == [3, 3]
        assert (dist.get_global_rank(odd, 1), dist.get_group_rank(odd, 1)) == (3, 0)
    pair, _ = dist.new_subgroups(2)
    assert dist.get_process_group_ranks(pair) == [[0, 1], [2, 3]][rank // 2]
    dist.barrier(dist.group.WORLD)


def test_a_rank_outside_the_group_does_nothing():
    tensor = filled(1)
    with pytest.warns(UserWarning, match="not in the group"):
        assert dist.all_reduce(tensor, group=dist.GroupMember.NON_GROUP_MEMBER, async_op=True) is None


def test_handles():
    looked = threading.Event()

    def program():
        if dist.get_rank() == 1:
            assert looked.wait(10)
        work = dist.all_reduce(tensor := filled(1), async_op=True)
        if dist.get_rank() == 0:
            assert not work.is_completed()
            with pytest.raises(RuntimeError, match=r"all_reduce\(\) was not done within"):
                work.wait(timedelta(milliseconds=1))
            looked.set()
        assert work.get_future().then(lambda done: done.value()[0] * 5).wait().tolist() == [10, 10]
        assert work.wait() and work.is_success() and work.result()[0] is tensor
        failing = dist.all_reduce(flow.ones(dist.get_rank()), async_op=True)
        with pytest.raises(RuntimeError, match=r"^all_reduce\(\) failed"):
            failing.wait()
        assert failing.is_completed() and failing.exception() is not None

    run(2, program)


@pytest.mark.parametrize("sends_first", [True, False])
def test_a_ring_of_large_messages_cannot_deadlock(sends_first):
    def program():
        rank, received = dist.get_rank(), flow.empty(5000, 2).t()
        ops = [
            dist.P2POp(dist.isend, filled(rank, 2, 5000), (rank + 1) % 3),
            dist.P2POp(dist.irecv, received, (rank + 2) % 3),
        ]
        for work in dist.batch_isend_irecv(ops if sends_first else ops[::-1]):
            work.wait()
        return received.mean().item()

    assert run(3, program) == [2, 0, 1]


@on_ranks(3)
def test_tags_and_any_source():
    rank = dist.get_rank()
    if rank > 0:
        works = [dist.isend(filled(10 * rank + tag, 5000), 0, tag=tag) for tag in (1, 2)]
        dist.barrier()
        return [work.wait() for work in works]
    dist.barrier()
    for tag in (2, 1):
        got = {dist.recv(tensor := flow.empty(5000), tag=tag): tensor.mean().item() for _ in range(2)}
        assert got == {1: 10 + tag, 2: 20 + tag}


@on_ranks(2)
def test_send_with_and_without_its_metadata():
    rank = dist.get_rank()
    matrix = flow.arange(6, dtype=flow.int16).view(2, 3)
    if rank == 0:
        for tensor, send_meta in [(matrix, True), (flow.tensor(True), True), (matrix, False), (matrix, True)]:
            flow.comm.send(tensor, 1, send_meta)
        return
    assert repr(flow.comm.recv(0)) == repr(matrix)
    assert flow.comm.recv(0).item() is True
    assert flow.comm.recv(0, (2, 3), flow.int16, "cpu", out=(out := flow.empty_like(matrix))) is out
    assert out.equal(matrix)
    with pytest.raises(RuntimeError, match="rank 0 sent"):
        flow.comm.recv(0, out=flow.empty(6))


@on_ranks(3)
def test_objects():
    rank = dist.get_rank()
    dist.all_gather_object(everyone := [None] * 3, {"rank": rank, "padding": "x" * 5000 * rank})
    assert [item["rank"] for item in everyone] == [0, 1, 2]
    dist.broadcast_object_list(items := [rank, filled(rank)], 1)
    assert (items[0], items[1].tolist()) == (1, [1, 1])
    dist.gather_object(str(rank), names := [None] * 3 if rank == 2 else None, 2)
    assert names == (["0", "1", "2"] if rank == 2 else None)
    dist.scatter_object_list(mine := [None], ["a", "b", "c"] if rank == 0 else None)
    assert mine == ["abc"[rank]]
    if rank == 0:
        dist.send_object_list([1, "two"], 2)
    if rank == 2:
        assert (dist.recv_object_list(items := [None, None]), items) == (0, [1, "two"])


@on_ranks(3)
def test_another_root_is_a_disagreement():
    rank = dist.get_rank()
    with pytest.raises(RuntimeError, match=r"rank 2 is in scatter\(\) to scatter from root 1"):
        dist.scatter(filled(0), [filled(1)] * 3 if rank == 0 else None, rank // 2)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda t: dist.all_reduce([1]), TypeError, r"all_reduce\(\): expected a Tensor"),
        (lambda t: dist.all_reduce(t, "sum"), TypeError, "ReduceOp"),
        (lambda t: dist.all_reduce(t, group="all"), TypeError, "ProcessGroup"),
        (lambda t: dist.all_reduce(t, dist.ReduceOp.BOR), RuntimeError, r"^all_reduce\(\): .*float32"),
        (lambda t: dist.broadcast(t, 1), ValueError, "src must be one of"),
        (lambda t: dist.broadcast(t), ValueError, "exactly one"),
        (lambda t: dist.all_gather([t, t], t), ValueError, "one tensor for each"),
        (lambda t: dist.all_gather([flow.empty(3)], t), ValueError, "does not fit"),
        (lambda t: dist.all_gather_into_tensor(flow.empty(3), t), RuntimeError, r"^all_gather_into_tensor\(\)"),
        (lambda t: dist.gather(t), ValueError, "must pass gather_list"),
        (lambda t: dist.send(t, 0), ValueError, "its own peer"),
        (lambda t: dist.new_group([0, 1]), ValueError, "distinct ranks"),
        (lambda t: dist.init_process_group("carrier pigeon"), ValueError, "backend"),
        (lambda t: dist.init_process_group(init_method="udp://a:1"), ValueError, "init_method"),
        (lambda t: dist.init_process_group(timeout=3), TypeError, "timedelta"),
        (lambda t: dist.init_process_group(rank=2, world_size=2), ValueError, "no rank 2"),
        (lambda t: flow.comm.recv(0, shape=(2,)), ValueError, "both shape and dtype"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call(filled(1))


def test_a_world_of_one_needs_no_environment():
    assert not dist.is_initialized()
    dist.init_process_group("gloo")
    try:
        assert (dist.is_initialized(), dist.get_backend(), dist.get_world_size()) == (True, "gloo", 1)
        with pytest.raises(ValueError, match="already"):
            dist.init_process_group()
    finally:
        dist.destroy_process_group()
    assert (flow.env.get_rank(), flow.env.get_local_rank(), flow.env.get_node_size()) == (0, 0, 1)


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("length", [0, 1, 9, 10])
def test_the_sampler_deals_like_pytorchs(length, drop_last):
    for rank in range(3):
        ours, theirs = (
            sampler(range(length), 3, rank, shuffle=False, drop_last=drop_last)
            for sampler in (DistributedSampler, torch.utils.data.DistributedSampler)
        )
        assert (list(ours), len(ours)) == (list(theirs), len(theirs))


def test_the_sampler_shuffles_alike_on_all_ranks_and_anew_each_epoch():
    def program():
        sampler = DistributedSampler(range(30), seed=7)
        first, again = list(sampler), list(sampler)
        sampler.set_epoch(1)
        assert first == again != list(sampler)
        return first

    assert sorted(index for share in run(3, program) for index in share) == list(range(30))
