"""DistributedDataParallel on simulated ranks, against one process that sees every rank's batch."""

import copy
import gc

import numpy as np
import pytest

import oneflow as flow
import oneflow.distributed as dist
from oneflow import _C, nn
from oneflow.distributed._simulation import run
from oneflow.nn.parallel import DistributedDataParallel


def values(seed, *shape):
    return flow.tensor(np.random.default_rng(seed).normal(size=shape), dtype=flow.float32)


def seeded(model, seed):
    with flow.no_grad():
        for index, parameter in enumerate(model.parameters()):
            parameter.copy_(values(100 * seed + index, *parameter.shape) / 2)
    return model


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Linear(3, 4)
        self.heads = nn.ModuleList([nn.Linear(4, 2), nn.Linear(4, 2).double(), nn.Linear(4, 2)])

    def forward(self, x, heads=(0, 1, 2)):
        hidden = self.trunk(x).tanh()
        return sum(self.heads[i](hidden.to(self.heads[i].weight.dtype)).square().mean() for i in heads)


def gradients(model):
    return [None if parameter.grad is None else parameter.grad.clone() for parameter in model.parameters()]


def assert_close(actual, expected):
    for mine, theirs in zip(actual, expected, strict=True):
        assert (mine is None) == (theirs is None)
        if mine is not None:
            np.testing.assert_allclose(mine.numpy(), theirs.numpy(), rtol=1e-4, atol=1e-6)


def assert_like_one_process(work, world_size=2, make=Branches, **options):
    """`work(model, rank)` runs forward and backward."""

    def program():
        model = DistributedDataParallel(seeded(make(), dist.get_rank()), **options)
        work(model, dist.get_rank())
        return gradients(model)

    alone = seeded(make(), 0)
    for rank in range(world_size):
        work(alone, rank)
    for result in run(world_size, program):
        assert_close(result, [None if grad is None else grad / world_size for grad in gradients(alone)])


@pytest.mark.parametrize("set_to_none", [True, False])
@pytest.mark.parametrize("options", [{}, {"bucket_cap_mb": 1e-5}, {"bucket_size": 3}, {"use_bucket": False}], ids=str)
def test_training(options, set_to_none):
    def train(model, ranks):
        optimizer = flow.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        for step in range(3):
            optimizer.zero_grad(set_to_none)
            model(flow.cat([values(10 * step + rank, 5, 3) for rank in ranks])).backward()
            optimizer.step()
        return list(model.parameters())

    def program():
        return train(DistributedDataParallel(seeded(Branches(), dist.get_rank()), **options), [dist.get_rank()])

    first, *others = run(3, program)
    assert_close(first, train(seeded(Branches(), 0), range(3)))
    assert all(a.equal(b) for other in others for a, b in zip(first, other, strict=True))


@pytest.mark.parametrize("options", [{}, {"use_bucket": False}], ids=str)
def test_parameters_that_some_or_all_ranks_leave_unused(options):
    assert_like_one_process(lambda model, rank: model(values(rank, 5, 3), [rank]).backward(), **options)


def test_no_sync_accumulates_without_communicating():
    def work(model, rank):
        before = _C._bytes_sent()
        with getattr(model, "no_sync", flow.enable_grad)():
            model(values(rank, 5, 3), [2]).backward()
        assert _C._bytes_sent() == before
        model(values(rank + 9, 5, 3), [0]).backward()

    assert_like_one_process(work)


def test_several_forward_and_backward_passes_in_any_order():
    def work(model, rank):
        first, second = model(values(rank, 5, 3)), model(values(rank + 9, 5, 3))
        with flow.no_grad():
            model(values(0, 5, 3))
        first.backward(retain_graph=True)
        second.backward()
        first.backward(inputs=[model.trunk.weight])

    assert_like_one_process(work)


class Recomputed(flow.autograd.Function):
    @staticmethod
    def forward(ctx, x, layer):
        ctx.x, ctx.layer = x.detach(), layer
        return layer(x)

    @staticmethod
    def backward(ctx, grad):
        with flow.enable_grad():
            ctx.layer(x := ctx.x.requires_grad_()).backward(grad)
        return x.grad, None


class SharedLayer(nn.Linear):
    def __init__(self):
        super().__init__(3, 3)

    def forward(self, x):
        return Recomputed.apply(Recomputed.apply(x, super().forward), super().forward)


def test_nested_passes_that_reach_a_parameter_twice():
    assert_like_one_process(
        lambda model, rank: model(values(rank, 5, 3).requires_grad_()).sum().backward(), 2, SharedLayer
    )


def test_gradients_keep_their_parameters_layout():
    def work(model, rank):
        model(values(rank, 2, 3, 5, 5)).square().sum().backward()
        assert model.weight.grad.stride() == model.weight.stride()

    assert_like_one_process(work, make=lambda: nn.Conv2d(3, 4, 3).to(memory_format=flow.channels_last))


def test_buckets_are_reduced_while_backward_runs():
    def program():
        model = DistributedDataParallel(nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3)), bucket_size=2)
        before, sent = _C._bytes_sent(), []
        model.module[0].weight.register_hook(lambda _: sent.append(_C._bytes_sent() - before))
        model(flow.ones(1, 3)).sum().backward()
        return sent[0]

    assert all(sent >= 4 * 12 for sent in run(2, program))


@pytest.mark.parametrize("broadcast_buffers", [True, False])
def test_buffers(broadcast_buffers):
    def program():
        model = DistributedDataParallel(nn.BatchNorm1d(2, momentum=1.0), broadcast_buffers=broadcast_buffers)
        model(flow.full((4, 2), dist.get_rank() + 1.0)).sum().backward()
        model.eval()
        (model(flow.ones(4, 2)) + model(flow.ones(4, 2))).sum().backward()
        return model.running_mean.tolist()

    assert run(2, program) == [[1, 1], [1, 1] if broadcast_buffers else [2, 2]]


def test_a_group_of_some_ranks():
    def program():
        if (rank := dist.get_rank()) > 0:
            model = DistributedDataParallel(seeded(nn.Linear(1, 1), rank), process_group=dist.new_group([1, 2]))
            model(flow.full((1, 1), float(rank))).sum().backward()
            return model.weight.item(), model.weight.grad.item()

    assert run(3, program)[1:] == [(seeded(nn.Linear(1, 1), 1).weight.item(), 1.5)] * 2


def test_a_communication_hook():
    def in_float64(seen, bucket):
        seen.append(bucket.index())
        work = dist.all_reduce(bucket.buffer().double() / 2, async_op=True)
        return work.get_future().then(lambda done: done.value()[0])

    def work(model, rank):
        seen = []
        if wrapped := isinstance(model, DistributedDataParallel):
            model.register_comm_hook(seen, in_float64)
        model(values(rank, 5, 3)).backward()
        assert seen == ([0, 1] if wrapped else [])

    assert_like_one_process(work)


def test_replicas_that_differ_are_refused():
    def program():
        with pytest.raises(RuntimeError, match=r"rank 2 is in DistributedDataParallel\(\) to replicate"):
            DistributedDataParallel(nn.Linear(*[(2, 3), (2, 3), (3, 2)][dist.get_rank()], bias=False))

    run(3, program)


def test_a_failed_backward_pass_spoils_no_later_one():
    def work(model, rank):
        handle = model.trunk.weight.register_hook(lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            model(values(5, 5, 3)).backward()
        handle.remove()
        model.zero_grad()
        model(values(rank, 5, 3)).backward()

    def program():
        work(model := DistributedDataParallel(seeded(Branches(), 0), use_bucket=False), dist.get_rank())
        return gradients(model)

    alone = seeded(Branches(), 0)
    alone(flow.cat([values(0, 5, 3), values(1, 5, 3)])).backward()
    assert_close(run(2, program)[1], gradients(alone))


def test_a_copy_reduces_and_a_dropped_wrapper_does_not():
    def program():
        layer = nn.Linear(1, 1)
        model = DistributedDataParallel(layer)
        twin, x = copy.deepcopy(model), flow.full((1, 1), float(dist.get_rank()))
        assert list(twin.state_dict()) == ["module.weight", "module.bias"]
        twin(x).sum().backward()
        model(x)
        del model
        gc.collect()
        layer(x).sum().backward()
        return twin.weight.grad.item(), layer.weight.grad.item()

    assert run(2, program) == [(0.5, 0), (0.5, 1)]
