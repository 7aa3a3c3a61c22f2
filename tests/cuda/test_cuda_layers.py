"""What is written in Python makes its own tensors on the device of its arguments."""

import numpy as np
import pytest
from comparison import assert_close

import oneflow as flow
from oneflow import nn
from test_distributions import FAMILIES
from test_nn_layers import CASES, build, leaves, to_tensors


def on(device, value):
    if isinstance(value, tuple):
        return tuple(on(device, item) for item in value)
    if not isinstance(value, flow.Tensor):
        return value
    return value.to(device, flow.float32 if value.is_floating_point() else None)


def assert_same_on_both(run):
    for ours, expected in zip(run("cuda"), run("cpu"), strict=True):
        assert ours.is_cuda
        assert_close(ours, expected, scale=20)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("name", "inputs", "args", "kwargs"), CASES)
def test_layers(name, inputs, args, kwargs):
    def run(device):
        flow.manual_seed(0)
        layer = build(flow, name, args, kwargs).to(device, flow.float32)
        first, *rest = on(device, to_tensors(flow, inputs))
        outputs = leaves(layer(first.requires_grad_(first.is_floating_point()).clone(), *rest))
        sum(output.sin().sum() for output in outputs if output.is_floating_point()).backward()
        return outputs + [t.grad for t in (first, *layer.parameters()) if t.requires_grad]

    assert_same_on_both(run)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_distributions(name):
    def run(device):
        flow.manual_seed(0)
        a, b = (flow.rand(shape).add(0.5).to(device) for shape in ((2, 3), (3,)))
        family = FAMILIES[name](flow.distributions, a, b)
        sample = family.sample()
        return sample, family.log_prob(sample), family.entropy()

    assert_same_on_both(run)


def test_packed_sequences_keep_their_lengths_on_the_host():
    def run(device):
        flow.manual_seed(0)
        packed = nn.utils.rnn.pack_padded_sequence(flow.randn(3, 2, 4).to(device), [2, 3], enforce_sorted=False)
        output, state = nn.RNN(4, 2).to(device)(packed)
        padded, lengths = nn.utils.rnn.pad_packed_sequence(output)
        assert not lengths.is_cuda and not packed.batch_sizes.is_cuda and lengths.tolist() == [2, 3]
        return padded, state

    assert_same_on_both(run)


def test_indices_and_numbers_may_be_on_the_host():
    def run(device):
        x = flow.arange(12.0).view(3, 4).to(device).requires_grad_()
        scale = flow.tensor(2.0, requires_grad=True)
        y = x * scale
        y[[0, 2], np.array([1, 3])] = 5
        y[flow.tensor([False, True, False])] = flow.ones(4)
        (y[[2, 0]] * x[:2]).sum().backward()
        assert not scale.grad.is_cuda
        return y, x.grad, scale.grad.to(device)

    assert_same_on_both(run)


def test_other_tensors_must_be_on_one_device():
    here, there = flow.ones(2), flow.ones(2, device="cuda")
    with pytest.raises(RuntimeError, match=r"add\(\): expected all tensors on one device, but other is on cpu"):
        flow.add(there, here)
    with pytest.raises(RuntimeError, match="one device"):
        flow.tensor(1.0).add_(there[0])
    with pytest.raises(RuntimeError, match="one device"):
        here[there.long()]
    with pytest.raises(RuntimeError, match="cannot have a gradient on cpu"):
        there.requires_grad_().grad = here


def test_a_copy_to_memory_that_its_owner_has_pinned_is_awaited():
    borrowed = flow.from_numpy(flow.zeros(4).pin_memory().numpy())
    assert borrowed.copy_(flow.ones(4, device="cuda")).tolist() == [1] * 4
