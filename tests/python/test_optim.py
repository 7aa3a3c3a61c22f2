"""Optimizers follow PyTorch's trajectories, resume exactly, and keep their update free of Python decisions."""

import copy
import io

import numpy as np
import pytest
import torch

import oneflow as flow
from meshes import B, S, on_ranks, spread
from oneflow.nn.graph import Graph

SETTINGS = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.5, "nesterov": True, "maximize": True}),
    ("Adam", {}),
    ("Adam", {"betas": (0.5, 0.6), "eps": 0.01, "weight_decay": 0.1, "amsgrad": True}),
    ("AdamW", {}),
    ("AdamW", {"weight_decay": 0.3, "maximize": True}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.1, "weight_decay": 0.1, "initial_accumulator_value": 0.5, "maximize": True}),
    ("Adadelta", {}),
    ("Adadelta", {"rho": 0.5, "eps": 0.01, "weight_decay": 0.1, "maximize": True}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.8, "eps": 0.1, "weight_decay": 0.1, "momentum": 0.5, "centered": True, "maximize": True}),
    ("Adamax", {"betas": (0.5, 0.6), "eps": 0.01, "weight_decay": 0.1, "maximize": True}),
    ("NAdam", {"weight_decay": 0.1}),
    ("NAdam", {"weight_decay": 0.1, "momentum_decay": 0.1, "decoupled_weight_decay": True}),
    ("RAdam", {"weight_decay": 0.1}),
    ("RAdam", {"betas": (0.5, 0.9), "weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("ASGD", {"lambd": 0.1, "t0": 2, "weight_decay": 0.1}),
    ("Rprop", {"step_sizes": (0.01, 0.15)}),
    ("Adafactor", {}),
    ("Adafactor", {"beta2_decay": -0.5, "eps": (0.3, 1.0), "d": 1.1, "weight_decay": 0.1, "maximize": True}),
]
LAMB_SETTINGS = [
    {},
    {"betas": (0.5, 0.6), "eps": 0.01, "weight_decay": 0.1, "amsgrad": True},
    {"weight_decay": 0.1, "adam_w_mode": False, "do_bias_correction": False},
]
each_setting = pytest.mark.parametrize(("name", "options"), SETTINGS)
each_own_setting = pytest.mark.parametrize(("name", "options"), SETTINGS + [("LAMB", o) for o in LAMB_SETTINGS])


def make(fw, name, options):
    rng = np.random.default_rng(0)
    params = [fw.nn.Parameter(fw.tensor(rng.normal(size=shape))) for shape in [(3, 2, 2, 2), (), (37,)]]
    groups = [{"params": params[:2]}, {"params": params[2], "lr": 0.02}]
    return params, getattr(fw.optim, name)(groups, lr=0.1, **options)


def train(params, optimizer, steps):
    """Take the given steps. The second parameter has a gradient only on odd ones."""
    for step in steps:
        optimizer.zero_grad()
        sum((p + step).sin().sum() for p in params[:: 1 if step % 2 else 2]).backward()
        optimizer.step()
    return np.concatenate([p.detach().numpy().ravel() for p in params])


def through_a_file(state):
    flow.save(state, buffer := io.BytesIO())
    return flow.load(io.BytesIO(buffer.getvalue()))


@each_setting
def test_trajectory_matches_pytorch(name, options):
    (_, ours), (_, theirs) = both = [make(fw, name, options) for fw in (flow, torch)]
    np.testing.assert_allclose(*(train(*pair, range(50)) for pair in both), rtol=1e-9)
    for position, state in theirs.state_dict()["state"].items():
        for key, value in state.items():
            np.testing.assert_allclose(ours.state_dict()["state"][position][key].numpy(), value.numpy(), rtol=1e-9)


@pytest.mark.parametrize("options", LAMB_SETTINGS)
def test_lamb_follows_its_formula(options):
    params, optimizer = make(flow, "LAMB", options)
    params[0].data.zero_()
    group, expected = optimizer.param_groups[0], []
    (beta1, beta2), decay = group["betas"], group["weight_decay"]
    for param, lr in ((params[0], 0.1), (params[2], 0.02)):
        x, mean, square, largest = param.numpy().copy(), 0, 0, 0
        for step in range(50):
            grad = np.cos(x + step) + (0 if group["adam_w_mode"] else decay * x)
            mean, square = beta1 * mean + (1 - beta1) * grad, beta2 * square + (1 - beta2) * grad**2
            largest = np.maximum(largest, square) if group["amsgrad"] else square
            shares = [1 - beta ** (step + 1) if group["do_bias_correction"] else 1 for beta in (beta1, beta2)]
            move = mean / shares[0] / (np.sqrt(largest / shares[1]) + group["eps"]) + group["adam_w_mode"] * decay * x
            x = x - lr * (np.linalg.norm(x) / np.linalg.norm(move) or 1) * move
        expected.append(x.ravel())
    np.testing.assert_allclose(np.delete(train(params, optimizer, range(50)), 24), np.concatenate(expected), rtol=1e-9)


@pytest.mark.parametrize("options", [{}, {"nesterov": False, "ns_steps": 3, "adjust_lr_fn": "match_rms_adamw"}])
def test_muon_matches_pytorch_to_bfloat16s_precision_and_runs_in_a_graph(options):
    def start(fw):
        rng = np.random.default_rng(0)
        params = [fw.nn.Parameter(fw.tensor(rng.normal(size=shape))) for shape in [(9, 3), (2, 2), (4, 12)]]
        return params, fw.optim.Muon(params, lr=0.01, **options)

    class Train(Graph):
        def __init__(self, params, optimizer):
            super().__init__()
            self.params = flow.nn.ParameterList(params)
            self.add_optimizer(optimizer)

        def build(self):
            sum((p + 1).sin().sum() for p in self.params).backward()

    ours, theirs = (train(*start(fw), [1] * 50) for fw in (flow, torch))
    np.testing.assert_allclose(ours, theirs, atol=0.01)
    assert np.abs(theirs - train(*start(torch), [])).mean() > 0.05
    graph = Train(*start(flow))
    for _ in range(50):
        graph()
    np.testing.assert_allclose(flow.nn.utils.parameters_to_vector(graph.params.parameters()).numpy(), ours, atol=0.01)


@pytest.mark.parametrize("fw", [flow, torch], ids=["oneflow", "torch"])
def test_state_dict_hooks(fw):
    log, optimizer = [], fw.optim.SGD([fw.nn.Parameter(fw.ones(1))], lr=1.0)
    optimizer.register_state_dict_pre_hook(lambda own: log.append("second"))
    optimizer.register_state_dict_pre_hook(lambda own: log.append("first"), prepend=True)
    optimizer.register_state_dict_post_hook(lambda own, state: state | {"note": 7})
    optimizer.register_load_state_dict_pre_hook(lambda own, state: log.append(state.pop("note")))
    optimizer.register_load_state_dict_post_hook(lambda own: log.append("loaded"))
    optimizer.load_state_dict(state := optimizer.state_dict())
    assert log == ["first", "second", 7, "loaded"] and "note" in state


def test_adam_without_bias_correction():
    weight = flow.nn.Parameter(flow.zeros(1))
    weight.grad = flow.ones(1)
    flow.optim.Adam([weight], lr=1.0, betas=(0.5, 0.99), do_bias_correction=False).step()
    assert weight.item() == pytest.approx(-5)


def minimize_rosenbrock(params, optimizer, steps):
    """Return the loss at each evaluation."""
    losses = []

    def closure():
        optimizer.zero_grad()
        x, y = params[0].flatten(), params[2][:24]
        loss = ((1 - x) ** 2 + 10 * (y - x * x) ** 2).sum()
        loss.backward()
        losses.append(loss.item())
        return loss

    for _ in range(steps):
        first = len(losses)
        assert optimizer.step(closure).item() == losses[first]
    return losses


LBFGS_SETTINGS = [
    {"lr": 0.05, "max_iter": 1, "history_size": 5},
    {"lr": 0.1, "max_iter": 4, "max_eval": 3},
    {"max_iter": 2, "max_eval": 30, "line_search_fn": "strong_wolfe"},
    {"lr": 30, "max_iter": 1, "max_eval": 20, "line_search_fn": "strong_wolfe", "history_size": 3},
    {"lr": 0.001, "max_iter": 2, "max_eval": 3, "line_search_fn": "strong_wolfe"},
]


@pytest.mark.parametrize("options", LBFGS_SETTINGS)
def test_lbfgs_evaluates_where_pytorch_does(options):
    def run(fw):
        params, _ = make(fw, "SGD", {})
        return minimize_rosenbrock(params, fw.optim.LBFGS(params, **options), 50 // options["max_iter"])

    np.testing.assert_allclose(run(flow), run(torch), rtol=1e-6)


@pytest.mark.parametrize("options", LBFGS_SETTINGS)
def test_lbfgs_resumes_exactly(options):
    params, _ = make(flow, "SGD", {})
    minimize_rosenbrock(params, optimizer := flow.optim.LBFGS(params, **options), 4)
    resumed = flow.optim.LBFGS(twins := copy.deepcopy(params))
    resumed.load_state_dict(through_a_file(optimizer.state_dict()))
    assert minimize_rosenbrock(twins, resumed, 4) == minimize_rosenbrock(params, optimizer, 4)


def test_lbfgs_stops_at_the_minimum():
    params, _ = make(flow, "SGD", {})
    losses = minimize_rosenbrock(params, flow.optim.LBFGS(params, max_iter=1000, line_search_fn="strong_wolfe"), 1)
    assert losses[-1] < 1e-7 and len(losses) < 500


def train_embedding(fw, name, options, sparse, batches):
    rng = np.random.default_rng(0)
    table = fw.nn.Embedding.from_pretrained(fw.tensor(rng.normal(size=(5, 37))), freeze=False, sparse=sparse)
    params = [table.weight, *([] if name == "SparseAdam" else [fw.nn.Parameter(fw.ones(3, 2))])]
    optimizer = getattr(fw.optim, name)(params, lr=0.1, **options)
    for batch in batches:
        optimizer.zero_grad()
        (table(fw.tensor(batch)).sin().sum() + sum(p[0].exp().sum() for p in params[1:])).backward()
        optimizer.step()
    return [param.detach().numpy() for param in params]


@pytest.mark.parametrize(("name", "options"), [s for s in SETTINGS if getattr(flow.optim, s[0]).support_sparse])
def test_unused_rows_of_a_sparse_embedding_rest(name, options):
    batches = [[0, 1, 1], [0, 1, 2], [0, 2], [0]]
    table, dense = train_embedding(flow, name, options, True, batches)
    for row, steps in ((0, 4), (1, 2), (3, 0), (4, 0)):
        np.testing.assert_allclose(table[row], train_embedding(torch, name, options, False, batches[:steps])[0][row])
    np.testing.assert_allclose(dense, train_embedding(torch, name, options, False, batches)[1], rtol=1e-5)


def test_sparse_adam_matches_pytorch():
    batches = np.random.default_rng(1).integers(0, 5, (50, 2)).tolist()
    ours, theirs = (train_embedding(fw, "SparseAdam", {"eps": 0.01}, True, batches) for fw in (flow, torch))
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


@each_own_setting
def test_resumes_exactly(name, options):
    params, optimizer = make(flow, name, options)
    train(params, optimizer, range(3))
    twins = copy.deepcopy(params)
    resumed = getattr(flow.optim, name)([{"params": twins[:2]}, {"params": twins[2:]}], lr=9.0)
    resumed.load_state_dict(through_a_file(optimizer.state_dict()))
    copied = copy.deepcopy((params, optimizer))
    expected = train(params, optimizer, range(3, 6))
    np.testing.assert_array_equal(train(twins, resumed, range(3, 6)), expected)
    np.testing.assert_array_equal(train(*copied, range(3, 6)), expected)


@each_setting
def test_continues_from_pytorch_state(name, options):
    theirs = make(torch, name, options)
    train(*theirs, range(3))
    state = theirs[1].state_dict()
    state["state"] = {i: {k: flow.tensor(v.numpy()) for k, v in entry.items()} for i, entry in state["state"].items()}
    params, optimizer = make(flow, name, options)
    for own, other in zip(params, theirs[0], strict=True):
        own.data = flow.tensor(other.detach().numpy())
    optimizer.load_state_dict(state)
    np.testing.assert_allclose(train(params, optimizer, range(3, 6)), train(*theirs, range(3, 6)), rtol=1e-9)


@each_own_setting
def test_update_takes_its_numbers_and_the_skip_flag_as_tensors(name, options):
    def as_tensor(value):
        if isinstance(value, tuple):
            return tuple(map(as_tensor, value))
        return flow.tensor(value, dtype=flow.float64) if type(value) in (int, float) else value

    params, optimizer = make(flow, name, options)
    param, group = params[2], optimizer.param_groups[1]
    states = optimizer.init_state(group, [param])
    traced = {key: as_tensor(value) for key, value in group.items()}
    for step, overflow in [(7, True), (0, False), (7, True), (1, False)]:
        (grad,) = flow.autograd.grad((param + step).sin().sum(), param)
        optimizer.update(traced, [param], [grad / (not overflow)], states, skip=flow.tensor(overflow))
    np.testing.assert_array_equal(param.detach().numpy(), train(*make(flow, name, options), range(2))[-37:])


@each_setting
def test_survives_a_change_of_memory_format(name, options):
    def run(fw):
        params, optimizer = make(fw, name, options)
        train(params, optimizer, range(2))
        params[0].data = params[0].data.contiguous(memory_format=fw.channels_last)
        return train(params, optimizer, range(2, 4))

    np.testing.assert_allclose(run(flow), run(torch), rtol=1e-9)


@each_own_setting
def test_a_graph_takes_the_same_steps(name, options):
    class Train(Graph):
        def __init__(self, params, optimizer):
            super().__init__()
            self.params = flow.nn.ParameterList(params)
            self.add_optimizer(optimizer, lr_sch=flow.optim.lr_scheduler.ExponentialLR(optimizer, 0.9))
            self.set_grad_scaler(flow.amp.GradScaler(init_scale=4.0, growth_interval=2))

        def build(self, shift):
            sum((p + shift).sin().sum() for p in self.params).backward()

    (params, optimizer), (twins, eager) = make(flow, name, options), make(flow, name, options)
    graph, schedule = Train(params, optimizer), flow.optim.lr_scheduler.ExponentialLR(eager, 0.9)
    for shift in flow.tensor([0, 1, flow.nan, 2, 3, 4, 5, 6]):
        graph(shift)
        eager.zero_grad()
        sum((p + shift).sin().sum() for p in twins).backward()
        if not shift.isnan():
            eager.step()
        schedule.step()
    flow.testing.assert_close(params, twins, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("name", "options"), {**dict(SETTINGS), "LAMB": {}, "Muon": {}, "SparseAdam": {}, "LBFGS": {"max_iter": 2}}.items()
)
def test_sharded_parameters_take_the_same_steps(name, options):
    def run(place):
        tables = [
            flow.nn.Embedding.from_pretrained(place(np.arange(15.0).reshape(5, 3), sbp), freeze=False, sparse=True)
            for sbp in (S(0), S(1), B)
        ]
        optimizer = getattr(flow.optim, name)([table.weight for table in tables], lr=0.1, **options)

        def closure():
            optimizer.zero_grad()
            (loss := sum(table(place(np.array(rows), B)).sin().sum() for table in tables)).backward()
            return loss

        for rows in ([0, 4], [0, 1], [3, 4]):  # noqa: B007
            optimizer.step(closure)
            optimizer.load_state_dict(optimizer.state_dict())
        return [table.weight.numpy() for table in tables]

    expected = run(lambda array, sbp: flow.tensor(array))
    atol = 0.02 if name == "Muon" else 0  # whose partial sums are rounded to bfloat16
    on_ranks(2)(lambda: np.testing.assert_allclose(run(spread), expected, rtol=1e-9, atol=atol))()


def test_loaded_state_is_a_copy_in_the_parameters_dtype():
    params, optimizer = make(flow, "Adam", {})
    train(params, optimizer, range(2))
    narrow = [flow.nn.Parameter(p.detach().half()) for p in params]
    other = flow.optim.Adam([{"params": narrow[:2]}, {"params": narrow[2:]}])
    other.load_state_dict(optimizer.state_dict())
    train(params, optimizer, range(2))
    state = other.state[narrow[0]]
    assert (state["exp_avg"].dtype, state["step"].dtype, state["step"].item()) == (flow.float16, flow.float32, 2)


def test_closure_zero_grad_and_clip_grad():
    weight = flow.nn.Parameter(flow.tensor([3.0, 4.0]))
    optimizer = flow.optim.SGD([{"params": [("weight", weight)], "clip_grad_max_norm": 1.0}], lr=1.0)

    def closure():
        (loss := (weight * weight).sum()).backward()
        optimizer.clip_grad()
        return loss

    with flow.no_grad():
        assert optimizer.step(closure).item() == 25
    assert weight.tolist() == pytest.approx([2.4, 3.2])
    optimizer.zero_grad(set_to_none=False)
    assert weight.grad.tolist() == [0, 0]
    assert optimizer.state_dict()["param_groups"][0]["param_names"] == ["weight"]
    assert "lr: 1.0" in repr(optimizer)


def test_a_subclass_needs_only_update():
    class Sign(flow.optim.Optimizer):
        @flow.no_grad()
        def update(self, group, params, grads, states, skip=None):
            for param, grad in zip(params, grads, strict=True):
                param -= group["lr"] * grad / grad.abs()

    weight = flow.nn.Parameter(flow.tensor([3.0, -4.0]))
    (weight * weight).sum().backward()
    Sign([weight], {"lr": 0.5}).step()
    assert weight.tolist() == [2.5, -3.5]


def test_step_hooks_run_once_around_an_overridden_step():
    class Logged(flow.optim.SGD):
        def step(self, closure=None):
            log.append("step")
            return super().step(closure)

    log, optimizer = [], Logged([flow.nn.Parameter(flow.ones(1))])
    optimizer.register_step_post_hook(lambda *_: log.append("post"))
    with optimizer.register_step_pre_hook(lambda own, args, kwargs: (args, {"closure": lambda: 7})):
        assert optimizer.step() == 7
    assert optimizer.step() is None
    assert log == ["step", "post"] * 2


@pytest.mark.parametrize("fw", [flow, torch], ids=["oneflow", "torch"])
@pytest.mark.parametrize(
    ("error", "misuse"),
    [
        (TypeError, lambda optim, p: optim.SGD(p)),
        (TypeError, lambda optim, p: optim.SGD([3])),
        (TypeError, lambda optim, p: optim.SGD([{"params": {p}}])),
        (ValueError, lambda optim, p: optim.SGD([])),
        (ValueError, lambda optim, p: optim.SGD([p * 2])),
        (ValueError, lambda optim, p: optim.SGD([{"params": [p]}, {"params": [p]}])),
        (ValueError, lambda optim, p: optim.SGD([p], lr=-1)),
        (ValueError, lambda optim, p: optim.Adam([p], lr=p.detach())),
        (ValueError, lambda optim, p: optim.Muon([p])),
        (ValueError, lambda optim, p: optim.Adafactor([p], d=0.5)),
        (ValueError, lambda optim, p: optim.SGD([p], nesterov=True)),
        (ValueError, lambda optim, p: optim.Adam([p], betas=(0.9, 1.0))),
        (ValueError, lambda optim, p: optim.AdamW([p], eps=-1)),
        (ValueError, lambda optim, p: optim.Adadelta([p], rho=1.5)),
        (ValueError, lambda optim, p: optim.Adagrad([p], initial_accumulator_value=-1)),
        (ValueError, lambda optim, p: optim.RMSprop([p], momentum=-1)),
        (ValueError, lambda optim, p: optim.Rprop([p], etas=(1.2, 0.5))),
        (ValueError, lambda optim, p: optim.LBFGS([{"params": [p]}, {"params": [p.detach()]}])),
        (ValueError, lambda optim, p: optim.SGD([p]).load_state_dict(optim.SGD([p, p.detach()]).state_dict())),
    ],
)
def test_misuse(fw, error, misuse):
    with pytest.raises(error):
        misuse(fw.optim, fw.nn.Parameter(fw.ones(2)))
