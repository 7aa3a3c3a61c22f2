"""Module's bookkeeping. Most tests also run on PyTorch, which shows that they state its behaviour."""

import copy
import gc
import pickle
import weakref
from collections import OrderedDict

import pytest
import torch

import oneflow as flow
from oneflow import nn


@pytest.fixture(params=[flow, torch], ids=["oneflow", "torch"])
def fw(request):
    return request.param


def tied_model(fw):
    model = fw.nn.Sequential(fw.nn.Linear(2, 2), fw.nn.BatchNorm1d(2), fw.nn.Linear(2, 2, bias=False))
    model[2].weight = model[0].weight
    model.register_buffer("scratch", fw.zeros(1), persistent=False)
    return model


def names(pairs):
    return [name for name, _ in pairs]


def test_assignment_registers_replaces_and_deletes(fw):
    m = fw.nn.Module()
    m.a = 3
    m.a = fw.nn.Parameter(fw.ones(1))
    m.register_buffer("b", fw.ones(1))
    m.b = fw.zeros(1)
    m.c = fw.nn.ReLU()
    m.plain = fw.ones(1)
    assert list(m.state_dict()) == ["a", "b"] and m.b.item() == 0 and names(m.named_children()) == ["c"]
    m.b = m.c = fw.nn.Parameter(fw.ones(1))
    assert names(m.named_parameters(remove_duplicate=False)) == ["a", "b", "c"]
    assert not list(m.buffers()) and not list(m.children())
    m.a = None
    del m.b
    assert m.a is None and not hasattr(m, "b") and list(m.state_dict()) == ["c"]


def test_direct_writes_to_the_registries_show_as_attributes(fw):
    layer, other = fw.nn.Linear(1, 1), fw.nn.Parameter(fw.ones(1))
    layer._parameters["weight"] = other
    layer._parameters.pop("bias")
    layer._buffers.update(mask=other)
    layer._modules = OrderedDict(first=fw.nn.ReLU())
    layer._modules["second"] = layer.first
    assert layer.weight is layer.mask is other and layer.second is layer.first and not hasattr(layer, "bias")
    layer._modules.clear()
    assert not hasattr(layer, "first")


@pytest.mark.parametrize(
    ("error", "misuse"),
    [
        (TypeError, lambda fw, m: setattr(m[0], "weight", fw.ones(2, 2))),
        (TypeError, lambda fw, m: setattr(m[0], "weight", fw.nn.ReLU())),
        (TypeError, lambda fw, m: setattr(m, "scratch", 3)),
        (TypeError, lambda fw, m: setattr(m, "0", 3)),
        (TypeError, lambda fw, m: m.add_module("x", len)),
        (TypeError, lambda fw, m: m.register_buffer(1, None)),
        (TypeError, lambda fw, m: m.to(fw.int32)),
        (TypeError, lambda fw, m: m.load_state_dict([])),
        (KeyError, lambda fw, m: m.register_buffer("a.b", None)),
        (KeyError, lambda fw, m: m.register_parameter("forward", None)),
        (ValueError, lambda fw, m: m.train("no")),
        (IndexError, lambda fw, m: m[3]),
        (AttributeError, lambda fw, m: m.get_parameter("1.running_mean")),
        (AttributeError, lambda fw, m: m.get_submodule("0.weight")),
        (AttributeError, lambda fw, m: m.set_submodule("new", fw.nn.ReLU(), strict=True)),
        (AttributeError, lambda fw, m: setattr(object.__new__(fw.nn.Module), "child", m)),
        (NotImplementedError, lambda fw, m: fw.nn.Module()()),
    ],
)
def test_misuse(fw, error, misuse):
    with pytest.raises(error):
        misuse(fw, tied_model(fw))


def test_walks_and_repr_match_pytorch():
    def describe(fw):
        inner, visited = tied_model(fw), []
        blocks = fw.nn.ModuleList([fw.nn.ReLU(), fw.nn.ReLU(), inner])
        model = fw.nn.ModuleDict({"inner": inner, "blocks": blocks})
        model.apply(lambda m: visited.append(type(m).__name__))
        walks = [model.named_modules, model.named_parameters, model.named_buffers]
        paths = [names(walk(prefix="p", remove_duplicate=unique)) for walk in walks for unique in (True, False)]
        return paths, visited, list(model.state_dict()), names(inner.named_buffers(recurse=False)), repr(model)

    assert describe(flow) == describe(torch)


def test_access_by_path(fw):
    model, relu = tied_model(fw), fw.nn.ReLU()
    assert model.get_parameter("2.weight") is model[0].weight
    assert model.get_buffer("1.running_var") is model[1].running_var
    model.set_submodule("1", relu)
    assert model.get_submodule("1") is model[1] is relu


def test_modes_and_gradients(fw):
    model = tied_model(fw).eval()
    assert not any(m.training for m in model.modules())
    model(fw.ones(3, 2)).sum().backward()
    model.zero_grad(set_to_none=False)
    assert all(not p.grad.any() for p in model.parameters())
    model.zero_grad()
    assert all(p.grad is None for p in model.parameters())
    assert not model.requires_grad_(False)(fw.ones(3, 2)).requires_grad


def test_conversion_keeps_parameters_ties_and_integer_buffers(fw):
    model = tied_model(fw)
    weight = model[0].weight
    model(fw.randn(3, 2)).sum().backward()
    assert model.to("cpu", fw.float64) is model
    assert model[2].weight is weight and weight.is_leaf and weight.requires_grad
    assert weight.dtype == weight.grad.dtype == model.scratch.dtype == fw.float64
    assert model[1].num_batches_tracked.dtype == fw.int64
    model(fw.randn(3, 2, dtype=fw.float64)).sum().backward()
    assert model.to(fw.ones(1, dtype=fw.float16))[0].bias.dtype == fw.float16
    assert model.to(float)[0].bias.dtype == fw.float64
    assert model.bfloat16()[0].bias.dtype == fw.bfloat16
    assert model.float().cpu()[0].bias.dtype == fw.float32
    assert model.type(fw.float64)[1].num_batches_tracked.dtype == fw.float64
    assert model.to_empty(device="cpu")[0].weight.shape == (2, 2)


def test_memory_format_applies_to_filters(fw):
    conv = fw.nn.Conv2d(3, 4, 2)
    assert conv.to(memory_format=fw.channels_last).weight.stride() == (12, 1, 6, 3)
    assert conv.double().weight.stride() == (12, 1, 6, 3)
    assert conv.to(memory_format=fw.contiguous_format).weight.is_contiguous()


def test_state_dict_shares_memory_and_loading_copies(fw):
    source, target = tied_model(fw), tied_model(fw)
    state, weight = source.state_dict(), target[0].weight
    assert state["0.weight"].data_ptr() == source[0].weight.data_ptr() and not state["0.weight"].requires_grad
    assert source.state_dict(keep_vars=True)["0.weight"] is source[0].weight
    assert repr(target.load_state_dict(state)) == "<All keys matched successfully>"
    assert target[0].weight is weight and fw.equal(weight, source[0].weight)
    target.load_state_dict(state, assign=True)
    assert target[0].weight.data_ptr() == source[0].weight.data_ptr() and target[0].weight.requires_grad


def test_loading_reports_what_does_not_fit(fw):
    model = tied_model(fw)
    state = {**model.state_dict(), "scratch": fw.ones(1), "0.weight.extra": 1, "9.weight": 1}
    del state["0.bias"]
    missing, unexpected = model.load_state_dict(state, strict=False)
    assert missing == ["0.bias"] and sorted(unexpected) == ["0.weight.extra", "9.weight", "scratch"]
    with pytest.raises(RuntimeError, match=r"(?s)Missing key.*0\.bias.*Unexpected key.*9\.weight"):
        model.load_state_dict(state)
    with pytest.raises(RuntimeError, match=r"size mismatch for 0\.bias"):
        model.load_state_dict({"0.bias": fw.ones(1)}, strict=False)


def test_extra_state_and_state_hooks(fw):
    class Counting(fw.nn.Module):
        count = 0

        def get_extra_state(self):
            return self.count

        def set_extra_state(self, state):
            self.count = state

    source, target = Counting(), Counting()
    source.register_state_dict_pre_hook(lambda m, prefix, keep_vars: setattr(m, "count", 7))
    source.register_state_dict_post_hook(lambda m, state, *_: state.update(old=state.pop("_extra_state"), junk=0))
    target.register_load_state_dict_pre_hook(lambda m, state, *_: state.update(_extra_state=state.pop("old")))
    target.register_load_state_dict_post_hook(lambda m, keys: keys.unexpected_keys.remove("junk"))
    state = source.state_dict()
    target.load_state_dict(state)
    assert state == {"old": 7, "junk": 0} and target.count == 7


def test_forward_hooks_run_in_order_and_can_be_removed(fw):
    layer, x = fw.nn.Identity(), fw.ones(1)
    handles = [
        layer.register_forward_pre_hook(lambda m, args: args[0] + 1),
        layer.register_forward_pre_hook(lambda m, args, kwargs: ((), {"input": args[0] * 3}), with_kwargs=True),
        layer.register_forward_hook(lambda m, args, kwargs, out: out + kwargs["input"], with_kwargs=True),
        layer.register_forward_hook(lambda m, args, out: out * 10, prepend=True),
    ]
    assert layer(x).item() == 66
    for handle in handles * 2:
        handle.remove()
    once = layer.register_forward_hook(lambda m, args, out: once.remove() or -out)
    assert [layer(x).item(), layer(x).item()] == [-1, 1]


def test_always_call_hook_survives_an_error(fw):
    layer, calls = fw.nn.Linear(2, 2), []
    layer.register_forward_hook(lambda *_: calls.append("plain"))
    layer.register_forward_hook(lambda m, args, out: calls.append(out), always_call=True)
    with pytest.raises(RuntimeError):
        layer(fw.ones(3))
    assert calls == [None]


@pytest.mark.filterwarnings("ignore:Full backward hook is firing")
@pytest.mark.parametrize("input_needs_grad", [True, False])
def test_backward_hooks_see_and_replace_gradients(fw, input_needs_grad):
    class Scale(fw.nn.Module):
        def forward(self, x, factor):
            return x * weight * factor, "text"

    def record(module, grad_input, grad_output):
        seen.extend(None if g is None else g.item() for g in (*grad_input, *grad_output))
        return (grad_input[0] + 1, None) if input_needs_grad else None

    weight, x = fw.ones(1, requires_grad=True), fw.ones(1, requires_grad=input_needs_grad)
    layer, seen = Scale(), []
    layer.register_full_backward_pre_hook(lambda m, grads: (grads[0] * 10, None))
    layer.register_full_backward_hook(record)
    layer(x, 3)[0].sum().backward()
    assert seen == [30 if input_needs_grad else None, None, 10, None]
    assert weight.grad.item() == 30 and (not input_needs_grad or x.grad.item() == 31)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_copies_are_independent_and_keep_ties(fw, duplicate):
    model = tied_model(fw)
    model[0].weight.tag = "no decay"
    twin = duplicate(model)
    weight = twin[0].weight
    assert type(weight) is fw.nn.Parameter and weight is twin[2].weight and fw.equal(weight, model[0].weight)
    assert weight.data_ptr() != model[0].weight.data_ptr() and (fw is torch or weight.tag == "no decay")
    twin[0].bias = None
    assert model[0].bias is not None and "0.bias" not in twin.state_dict()


def test_a_dropped_model_is_freed_without_the_collector():
    gc.disable()
    try:
        layer = weakref.ref(tied_model(flow)[0])
        assert layer() is None
    finally:
        gc.enable()


def test_parameter():
    data = flow.ones(2)
    parameter = nn.Parameter(data)
    assert parameter.data_ptr() == data.data_ptr() and parameter.requires_grad and not data.requires_grad
    assert type(parameter * 2) is flow.Tensor and nn.Parameter().shape == (0,)
    assert repr(parameter) == "Parameter containing:\ntensor([1., 1.], dtype=oneflow.float32, requires_grad=True)"
    with pytest.raises(RuntimeError):
        nn.Parameter(flow.tensor([1]))


@pytest.mark.parametrize("kind", ["Sequential", "ModuleList"])
def test_sequences_behave_as_lists(fw, kind):
    a, b, c, d = (fw.nn.Linear(1, 1) for _ in range(4))
    modules = getattr(fw.nn, kind)().append(a).extend([b])
    modules.insert(1, c)
    modules += modules[:1]
    modules[-1] = d
    assert list(modules) == [a, c, b, d] and modules[-2] is b and type(modules[1:]) is type(modules)
    del modules[0]
    assert modules.pop(1) is b and list(modules.named_children()) == [("0", c), ("1", d)]
    assert list(modules + modules) == [c, d, c, d]


def test_sequential_keeps_names_and_repeats(fw):
    model = fw.nn.Sequential(OrderedDict(clip=fw.nn.ReLU(), pad=fw.nn.ConstantPad1d(1, 5.0)))
    assert names(model[1:].named_children()) == ["pad"] and model.clip is model[0]
    assert (2 * model)(fw.tensor([-1.0])).tolist() == [5, 5, 0, 5, 5]


def test_appending_to_a_slice_of_a_sequential_loses_nothing():
    assert len(tied_model(flow)[1:].append(nn.ReLU())) == 3


def test_dictionaries_and_parameter_lists(fw):
    modules = fw.nn.ModuleDict([("z", fw.nn.ReLU())])
    modules.update({"a": fw.nn.Tanh()})
    assert list(modules) == ["z", "a"] and modules.pop("z") and "z" not in modules and modules["a"] is modules.a
    table = fw.nn.ParameterDict({"z": fw.ones(1), "a": fw.ones(2)})
    assert table.setdefault("m", fw.ones(3)) is table.get("m") and names(table.named_parameters()) == ["a", "z", "m"]
    values = fw.nn.ParameterList([fw.ones(1)]).append(fw.ones(2))
    values[0] = fw.ones(3)
    assert [len(p) for p in values.parameters()] == [3, 2] and values[-1] is values[1:][0]
    assert "size 3" in repr(values)


def test_global_hooks_run_for_every_module_before_its_own():
    model, seen = nn.Sequential(nn.ReLU()), []
    model.register_forward_pre_hook(lambda module, args: seen.append("own"))
    hooks = nn.modules.module
    with (
        hooks.register_module_forward_pre_hook(lambda module, args: seen.append(type(module).__name__)),
        hooks.register_module_forward_hook(lambda module, args, output: output + 1),
    ):
        assert model(flow.zeros(())).item() == 2
    assert model(flow.zeros(())).item() == 0 and seen == ["Sequential", "own", "ReLU", "own"]


def test_a_buffer_that_is_none_can_be_looked_up(fw):
    assert fw.nn.BatchNorm1d(1, track_running_stats=False).get_buffer("running_mean") is None


def test_cuda_takes_no_other_device(fw):
    with pytest.raises(RuntimeError, match="cuda"):
        fw.nn.Linear(1, 1).cuda("cpu")


def test_a_handle_removes_its_key(fw):
    hooks, flags = OrderedDict(), OrderedDict()
    first, second = (fw.utils.hooks.RemovableHandle(hooks, extra_dict=flags) for _ in range(2))
    hooks[first.id], hooks[second.id], flags[first.id] = "first", "second", True
    first.remove()
    first.remove()
    assert list(hooks.values()) == ["second"] and not flags
