"""Parametrizations behave as PyTorch's: the tests of the mechanism run on both."""

import copy
import pickle

import numpy as np
import pytest
import torch

import oneflow as flow

both = pytest.mark.parametrize("fw", [flow, torch], ids=["oneflow", "torch"])


def doubling(fw, invertible=True):
    class Double(fw.nn.Module):
        calls = 0

        def forward(self, x):
            Double.calls += 1
            return 2 * x

    if invertible:
        Double.right_inverse = lambda self, x: x / 2
    return Double()


def layer_of_ones(fw):
    layer = fw.nn.Linear(2, 1)
    for param in layer.parameters():
        fw.nn.init.ones_(param)
    return layer


@both
def test_reading_writing_and_removing(fw):
    parametrize, layer = fw.nn.utils.parametrize, layer_of_ones(fw)
    weight = layer.weight
    parametrize.register_parametrization(layer, "weight", doubling(fw))
    assert layer.parametrizations.weight.original is weight and weight.tolist() == [[0.5, 0.5]]
    assert list(layer.state_dict()) == ["bias", "parametrizations.weight.original"]
    assert type(layer).__name__ == "ParametrizedLinear"
    layer.weight = fw.tensor([[4.0, 6.0]])
    parametrize.register_parametrization(layer, "weight", doubling(fw, invertible=False))
    layer(fw.ones(2)).backward()
    assert (layer.weight.tolist(), weight.grad.tolist()) == ([[8, 12]], [[4, 4]])
    with pytest.raises(RuntimeError):
        layer.weight = fw.ones(1, 2)
    with pytest.raises(RuntimeError):
        pickle.dumps(layer)
    parametrize.remove_parametrizations(layer, "weight")
    assert type(layer) is fw.nn.Linear and layer.weight is weight and weight.tolist() == [[8, 12]]
    assert not parametrize.is_parametrized(layer) and not hasattr(layer, "parametrizations")


@both
def test_caching_and_misuse(fw):
    parametrize, layer, double = fw.nn.utils.parametrize, layer_of_ones(fw), doubling(fw)
    for name, parametrization in (("weight", fw.nn.Flatten(0)), ("nothing", double)):
        with pytest.raises(ValueError):
            parametrize.register_parametrization(layer, name, parametrization)
    with pytest.raises(ValueError):
        parametrize.remove_parametrizations(layer, "weight")
    parametrize.register_parametrization(layer, "weight", double)
    before = double.calls
    with parametrize.cached():
        assert layer.weight is layer.weight
    assert layer.weight is not layer.weight and double.calls == before + 3


def test_a_copy_is_independent():
    parametrize, layer = flow.nn.utils.parametrize, layer_of_ones(flow)
    twin = copy.deepcopy(parametrize.register_parametrization(layer, "bias", doubling(flow)))
    parametrize.remove_parametrizations(twin, "bias", leave_parametrized=False)
    assert (twin.bias.item(), layer.bias.item()) == (0.5, 1)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("weight_norm", {}),
        ("weight_norm", {"dim": None}),
        ("spectral_norm", {}),
        ("spectral_norm", {"name": "bias", "dim": 0}),
    ],
)
def test_norms_train_as_pytorchs(kind, options):
    ours, theirs = (
        getattr(fw.nn.utils.parametrizations, kind)(fw.nn.ConvTranspose1d(3, 2, 2), **options) for fw in (flow, torch)
    )
    ours.load_state_dict({key: flow.tensor(value.numpy()) for key, value in theirs.state_dict().items()})
    for fw, layer in ((flow, ours), (torch, theirs)):
        optimizer = fw.optim.SGD(layer.parameters(), lr=0.1)
        for _ in range(3):
            optimizer.zero_grad()
            layer(fw.arange(6.0).view(3, 2)).sin().mean().backward()
            optimizer.step()
    for key, value in theirs.state_dict().items():
        np.testing.assert_allclose(ours.state_dict()[key].numpy(), value.numpy(), atol=1e-4, err_msg=key)


def test_weight_norm_loads_the_old_keys_and_compiles():
    old = flow.nn.utils.weight_norm(flow.nn.Linear(3, 2))
    new = flow.nn.utils.parametrizations.weight_norm(flow.nn.Linear(3, 2))
    compiled, x = flow.compile(new), flow.ones(3)
    compiled(x)
    new.load_state_dict(old.state_dict())
    flow.testing.assert_close(compiled(x), old(x))
    flow.testing.assert_close(flow.nn.utils.parametrize.remove_parametrizations(new, "weight")(x), old(x))
