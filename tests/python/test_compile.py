"""flow.compile gives eager mode's results and gradients, or else says why it runs eagerly."""

import copy
import pickle
import warnings

import pytest

import oneflow as flow
from graph_helpers import close, eager_step, same_state
from oneflow import nn

pytestmark = pytest.mark.filterwarnings("error")


def test_a_module_trains_as_the_original():
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(True), nn.Dropout(), nn.Flatten(), nn.Linear(36, 3)
    )
    reference, compiled, calls = copy.deepcopy(model), flow.compile(model), []
    model.register_forward_hook(lambda *_: calls.append(1))
    batch, losses = (flow.randn(4, 2, 5, 5), flow.randn(4, 3)), []
    for module in (compiled, reference):
        optimizer = flow.optim.SGD(module.parameters(), lr=0.05)
        flow.manual_seed(0)
        losses.append(flow.stack([eager_step(module, optimizer, *batch) for _ in range(3)]))
    close(*losses)
    same_state(model, reference)
    with flow.no_grad():
        close(compiled.eval()(batch[0]), reference.eval()(batch[0]))
    assert len(calls) == 2
    assert next(iter(compiled.state_dict())) == "_orig_mod.0.weight"


def test_several_calls_before_one_backward_pass():
    weight = flow.randn(3, requires_grad=True)
    weight.register_hook(lambda grad: 2 * grad)

    def function(x, y):
        z = (x * weight).tanh()
        return {"z": z, "pair": (z[0] * y, x.argmax(), x + y)}

    x, y = flow.randn(2, 3, requires_grad=True), flow.randn(3, requires_grad=True)
    grads = []
    for run in (flow.compile(function), function):
        first = run(x, y)
        second = run(first["z"].exp(), y)
        assert not first["pair"][1].requires_grad
        total = (second["pair"][0] * first["pair"][2]).sum()
        grads.append([g for _ in range(2) for g in flow.autograd.grad(total, (x, y, weight), retain_graph=True)])
    for mine, theirs in zip(*grads, strict=True):
        close(mine, theirs)


def test_changing_what_backward_needs_raises():
    y = flow.compile(flow.exp)(flow.ones(2, requires_grad=True))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.add_(1).sum().backward()


def test_methods_and_nesting():
    class Outer(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = flow.compile(nn.Linear(2, 2))

        @flow.compile(fullgraph=True)
        def forward(self, x):
            return self.inner(x) + 1

    for model in (Outer(), Outer()):
        close(model(flow.ones(2)), model.inner.weight.sum(1) + model.inner.bias + 1)


def branch(x):
    return x if x.sum() > 0 else -x


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (branch, r"test_compile.py:\d+: the value"),
        (lambda x: x.sum().backward() or x.grad.clone(), r"calls backward\(\)"),
        (lambda x: x[x > 0], "cannot be read"),
    ],
)
def test_what_cannot_be_captured_warns_once(function, reason):
    compiled = flow.compile(function)
    with pytest.warns(UserWarning, match=reason) as caught:
        for value in (1.0, -2.0, 3.0):
            close(*(run(flow.full((2,), value, requires_grad=True)) for run in (compiled, function)))
    assert len(caught) == 1
    with pytest.raises(RuntimeError, match=reason):
        flow.compile(function, fullgraph=True)(flow.ones(2, requires_grad=True))


def test_an_optimizer_step_is_not_frozen():
    weight = nn.Parameter(flow.zeros(1))
    optimizer = flow.optim.SGD([weight], lr=1.0, momentum=0.5)
    step = flow.compile(optimizer.step)
    with pytest.warns(UserWarning, match="runs eagerly"):
        for value in (1.0, 2.0):
            weight.grad = flow.full((1,), value)
            step()
    close(weight, [-3.5])


def test_a_data_parallel_wrapper_is_not_captured():
    model, x = nn.Linear(2, 1), flow.ones(3, 2)
    with pytest.warns(UserWarning, match="before wrapping it"):
        flow.compile(nn.parallel.DistributedDataParallel(model))(x).sum().backward()
    close(model.weight.grad, [[3, 3]])


def test_the_users_own_error_comes_through_with_no_warning():
    with warnings.catch_warnings(), pytest.raises(RuntimeError, match="add"):
        flow.compile(flow.add)(flow.ones(2), flow.ones(3))


@flow.compile
def doubled(x):
    return 2 * x


def test_what_is_compiled_can_be_pickled():
    module, x = flow.compile(nn.Linear(2, 2), fullgraph=True).eval(), flow.ones(2)
    twin, function, same = pickle.loads(pickle.dumps([module, flow.compile(flow.relu), doubled]))
    assert same is doubled and function(-x).tolist() == [0, 0] and not twin.training
    assert twin.weight is not module.weight and flow.equal(twin(x), module(x))


def test_a_module_compiles_in_place():
    module, x, calls = nn.Sequential(nn.Linear(2, 2)), flow.ones(2), []
    expected = module(x)
    module.compile(fullgraph=True)
    twins = copy.deepcopy(module), pickle.loads(pickle.dumps(module))
    module[0].register_forward_hook(lambda *_: calls.append(1))
    close(module(x), module(x))
    assert calls == [1] and list(module.state_dict()) == ["0.weight", "0.bias"]
    nn.init.zeros_(module[0].weight)
    for twin in twins:
        close(twin(x), expected)
