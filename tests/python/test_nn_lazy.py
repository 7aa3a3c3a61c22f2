"""Lazy layers become their plain twins, whether a call or a state dict gives them their shapes."""

import copy
import pickle

import pytest
import torch

import oneflow as flow
from oneflow import nn

LAYERS = [
    ("Linear", (2, 6), {"out_features": 3}),
    ("Linear", (6,), {"out_features": 3, "bias": False}),
    ("Conv1d", (6, 5), {"out_channels": 4, "kernel_size": 2}),
    ("Conv2d", (2, 6, 4, 4), {"out_channels": 4, "kernel_size": 3, "groups": 2, "padding": "same"}),
    ("Conv3d", (1, 6, 2, 2, 2), {"out_channels": 1, "kernel_size": 1, "bias": False}),
    ("ConvTranspose1d", (2, 6, 3), {"out_channels": 4, "kernel_size": 2, "stride": 2, "groups": 2}),
    ("ConvTranspose2d", (6, 3, 3), {"out_channels": 2, "kernel_size": 2}),
    ("ConvTranspose3d", (1, 6, 2, 2, 2), {"out_channels": 2, "kernel_size": 2}),
    ("BatchNorm1d", (3, 6), {}),
    ("BatchNorm2d", (2, 6, 2, 2), {"affine": False}),
    ("BatchNorm3d", (2, 6, 2, 2, 2), {"track_running_stats": False}),
    ("InstanceNorm1d", (2, 6, 5), {}),
    ("InstanceNorm2d", (2, 6, 2, 2), {"affine": False, "track_running_stats": False}),
    ("InstanceNorm3d", (2, 6, 2, 2, 2), {}),
]
each_layer = pytest.mark.parametrize(("name", "shape", "options"), LAYERS, ids=[layer[0] for layer in LAYERS])


@each_layer
def test_a_call_makes_the_plain_layer(name, shape, options):
    ours, theirs = (getattr(fw.nn, f"Lazy{name}")(**options) for fw in (flow, torch))
    ours = pickle.loads(pickle.dumps(copy.deepcopy(ours))).double()
    params = list(ours.parameters())
    assert ours(flow.randn(shape, dtype=flow.float64)).shape == theirs(torch.randn(shape)).shape
    assert type(ours) is getattr(nn, name) and list(map(id, ours.parameters())) == list(map(id, params))
    assert all(type(param) is nn.Parameter and param.dtype == flow.float64 for param in params)
    assert [(k, v.shape) for k, v in ours.state_dict().items()] == [
        (k, v.shape) for k, v in theirs.state_dict().items()
    ]
    assert repr(ours).split("(")[1].split(",")[0].endswith("6")


@each_layer
def test_loaded_state_survives_the_first_call(name, shape, options):
    x = torch.randn(shape)
    theirs, ours = (getattr(fw.nn, f"Lazy{name}")(**options) for fw in (torch, flow))
    theirs(x)
    ours.load_state_dict(copy.deepcopy(ours).state_dict())
    ours.load_state_dict({key: flow.tensor(value.numpy()) for key, value in theirs.state_dict().items()})
    assert not ours.has_uninitialized_params()
    expected = flow.tensor(theirs.eval()(x).detach().numpy())
    flow.testing.assert_close(ours.eval()(flow.tensor(x.numpy())), expected)


def test_an_optimizer_may_come_before_the_first_call():
    layer = nn.LazyLinear(1, bias=False)
    optimizer = flow.optim.SGD(layer.parameters(), lr=1.0)
    layer(flow.ones(3)).backward()
    before = layer.weight.detach().clone()
    optimizer.step()
    flow.testing.assert_close(layer.weight.detach(), before - 1)


def test_misuse_leaves_the_layer_lazy():
    layer = nn.LazyConv1d(2, 1, groups=2)
    with pytest.raises(ValueError, match="no elements yet"):
        layer.weight.numel()
    with pytest.raises(ValueError, match="3 channels"):
        layer(flow.ones(3, 4))
    with pytest.raises(RuntimeError, match="once in eager mode"):
        nn.Graph.trace(layer.__call__)(flow.ones(4, 4))
    layer.load_state_dict(nn.Conv1d(4, 2, 1, groups=2).state_dict())
    with pytest.raises(RuntimeError, match="the loaded weight"):
        layer(flow.ones(6, 4))
    assert layer(flow.ones(4, 5)).shape == (2, 5)


@pytest.mark.parametrize("fw", [flow, torch], ids=["oneflow", "torch"])
def test_a_lazy_module_of_ones_own(fw):
    class Scale(fw.nn.modules.lazy.LazyModuleMixin, fw.nn.Module):
        def __init__(self):
            super().__init__()
            self.factors = fw.nn.UninitializedParameter()
            self.calls = fw.nn.Buffer(fw.zeros(()), persistent=False)
            self.offset = fw.nn.Buffer(fw.ones(()))

        def initialize_parameters(self, x):
            self.factors.materialize(x.shape)
            fw.nn.init.constant_(self.factors, 2)

        def forward(self, x):
            self.calls += 1
            return x * self.factors + self.offset

    module = Scale()
    assert module(x=fw.ones(2)).tolist() == [3, 3]
    assert list(module.state_dict()) == ["factors", "offset"]
    assert {name: buffer.item() for name, buffer in module.named_buffers()} == {"calls": 1, "offset": 1}
