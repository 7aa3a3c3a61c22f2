"""nn.Graph and compile() on a GPU: against eager mode there, over the runs that warm up, capture and replay."""

import copy

import machine
import pytest

import oneflow as flow
from graph_helpers import Train, eager_step, ops_of
from oneflow import nn

RUNS = 4

pytestmark = pytest.mark.filterwarnings("error")


def randn(*shape):
    return flow.randn(*shape).cuda()


def close(actual, expected, tolerance=1e-5):
    assert (actual.device, actual.dtype, actual.shape) == (expected.device, expected.dtype, expected.shape)
    assert flow.allclose(actual.cpu().double(), expected.cpu().double(), rtol=tolerance, atol=tolerance)


def same_state(model, reference, tolerance=1e-5):
    for mine, theirs in zip(model.state_dict().values(), reference.state_dict().values(), strict=True):
        close(mine, theirs, tolerance)


def same_as_eager(function, make_inputs):
    """The results of all runs are compared at the end, since a later run must not change them."""
    graph, pairs = nn.Graph.trace(function), []
    for run in range(RUNS):
        inputs = make_inputs()
        results = []
        for callee in (graph, function):
            flow.manual_seed(run)
            own = [tensor.clone() for tensor in inputs]
            result = callee(*own)
            results.append([*(result if isinstance(result, tuple) else [result]), *own])
        pairs += zip(*results, strict=True)
    for actual, expected in pairs:
        close(actual, expected)
    return graph


def layers(x):
    """Enough launches that a CUDA Graph is worth its copies."""
    for _ in range(3):
        x = x * x.sum(-1, keepdim=True).sigmoid()
    return x


def mlp(*middle):
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), *middle, nn.Linear(16, 8)).cuda()


def test_a_chain_with_broadcasts_and_casts_is_one_kernel():
    def chain(x, row, column):
        inner = (x * row + 2).half()
        return inner, (inner.float().t().t() - column).relu().view(-1) * 0.5

    graph = same_as_eager(chain, lambda: [randn(5, 12), randn(12), randn(5, 1)])
    assert len(ops_of(graph)) == 1


@pytest.mark.parametrize("dims", [(0,), (2,), (0, 2), (0, 1, 2)])
def test_a_reduction_takes_in_its_chain(dims):
    def function(x, bias):
        shifted = x + bias
        return shifted, (shifted * shifted).mean(dims)

    assert ops_of(same_as_eager(function, lambda: [randn(6, 5, 8), randn(5, 1)])) == ["add+mul+mean"]


def test_a_chain_with_too_many_operands_is_cut():
    def function(*xs):
        total = xs[0]
        for first, second in zip(xs[1::2], xs[2::2], strict=True):
            total = total.addcmul(first, second)
        return total

    assert len(ops_of(same_as_eager(function, lambda: list(randn(25, 3))))) == 2


def test_single_elements_share_a_launch():
    def function(x, first, second):
        first += 1
        total = x.sum(0)
        second += 1
        return total

    assert ops_of(same_as_eager(function, lambda: [randn(4, 8), randn(1), randn(1)])) == ["sum", "add+add"]


def test_a_large_batch_norm_computes_its_scale_once():
    norm = nn.BatchNorm1d(8).cuda().eval()
    norm.running_var.copy_(flow.arange(1.0, 9.0))
    graph, x = nn.Graph.trace(lambda x: norm(x).relu()), randn(2**18, 8)
    with flow.no_grad():
        close(graph(x), norm.cpu()(x.cpu()).relu().cuda())
    assert ops_of(graph) == ["add+rsqrt+mul", "sub+mul+add+copy+relu"]


def test_a_replay_launches_one_graph():
    graph = same_as_eager(layers, lambda: [randn(4, 8)])
    assert graph.plan.cuda_graphs == 1
    x = randn(4, 8)
    expected = {"graph_launches": 1, "launches": 2, "captures": 0, "synchronizations": 0, "copies_to_device": 0}
    with machine.counting(*expected) as grown:
        graph(x)
    assert grown == expected or not machine.IS_STANDIN


def test_without_fixed_addresses_nothing_is_captured():
    graph = nn.Graph.trace(layers)
    graph.config.enable_pass("fix_addresses", False)
    for x in randn(RUNS, 4, 8):
        close(graph(x), layers(x))
    assert graph.plan.cuda_graphs == 0


def test_a_replay_writes_its_inputs():
    assert same_as_eager(lambda x, y: x.add_(layers(y)) * y, lambda: [randn(4, 8), randn(4, 8)]).plan.cuda_graphs == 1


def test_numbers_on_the_host_are_not_frozen():
    def function(x, scale):
        return layers(layers(x) * scale.exp()) + flow.ones_like(x).fill_(scale)

    assert same_as_eager(function, lambda: [randn(4, 8), flow.randn(())]).plan.cuda_graphs == 1


def test_each_replay_draws_anew():
    def function(x):
        return layers(nn.functional.dropout(x, 0.5)) + flow.rand(4, 8, device="cuda")

    assert same_as_eager(function, lambda: [randn(4, 8)]).plan.cuda_graphs == 1


def test_work_on_the_host_cuts_the_graph():
    def function(x):
        middle = layers(x.cuda()).cpu().cumsum(0)
        return layers(middle.cuda() + flow.tensor([1.0] * 8, device="cuda")), middle

    assert same_as_eager(function, lambda: [flow.randn(4, 8)]).plan.cuda_graphs == 2


def test_a_pinned_input_may_be_changed_after_the_call():
    graph, x = nn.Graph.trace(lambda x: layers(x.cuda())), flow.ones(4, 8).pin_memory()
    for _ in range(RUNS):
        expected, actual = layers(x.clone().cuda()), graph(x)
        x += 1
        close(actual, expected)


def test_each_device_has_its_own_plan():
    graph, x = nn.Graph.trace(layers), flow.randn(4, 8)
    for given in (x, x.cuda(), x, x.cuda()):
        close(graph(given), layers(given))


@pytest.mark.two_devices
def test_a_plan_over_two_gpus():
    assert same_as_eager(lambda x: layers(layers(x).to("cuda:1")), lambda: [randn(4, 8)]).plan.cuda_graphs == 2


def test_graphs_are_captured_again_when_the_arena_moves():
    graph = nn.Graph.trace(layers)
    for rows in (2, 2, 2, 300, 2, 300, 2, 300):
        x = randn(rows, 8)
        close(graph(x), layers(x))


def test_replays_keep_their_order_across_streams():
    graph, pairs = nn.Graph.trace(layers), []
    streams = [flow.cuda.Stream(), flow.cuda.Stream()]
    for run in range(RUNS + 1):
        x = randn(4, 8) * 2
        with flow.cuda.stream(streams[run % 2]):
            pairs.append((graph(x), layers(x)))
        x.zero_()
    for actual, expected in reversed(pairs):
        close(actual, expected)


def test_a_fault_in_a_replay_raises():
    graph = nn.Graph.trace(lambda x, n: layers(x) * ((n + 1) // n))
    x, ones = randn(4, 8), flow.ones(8, dtype=flow.int64, device="cuda")
    for _ in range(RUNS):
        graph(x, ones)
    with pytest.raises(RuntimeError, match="integer division by zero"):
        graph(x, ones - 1).cpu()
    close(graph(x, ones), layers(x) * 2)


def test_a_value_that_python_read_from_the_gpu_is_watched():
    flag, x = flow.ones((), device="cuda"), randn(4, 8)
    graph = nn.Graph.trace(lambda x: x + 1 if flag.item() else x * 2)
    close(graph(x), x + 1)
    flag.zero_()
    close(graph(x), x * 2)


def train_both(model, make_optimizer, shapes, configure=None, tolerance=1e-5):
    """With a scheduler, so that the learning rate differs in each step."""
    reference = copy.deepcopy(model)
    optimizers = [make_optimizer(each.parameters()) for each in (model, reference)]
    schedulers = [flow.optim.lr_scheduler.ExponentialLR(optimizer, 0.5) for optimizer in optimizers]
    graph = Train(model, optimizers[0], schedulers[0])
    if configure is not None:
        configure(graph)
    for run in range(RUNS):
        x, y = (randn(*shape) for shape in shapes)
        flow.manual_seed(run)
        actual = graph(x, y)
        flow.manual_seed(run)
        close(actual, eager_step(reference, optimizers[1], x, y).detach(), tolerance)
        schedulers[1].step()
    same_state(model, reference, tolerance)
    assert graph.plan.cuda_graphs == 1
    return graph


def sgd(params):
    return flow.optim.SGD(params, lr=0.1, momentum=0.9)


@pytest.mark.parametrize(
    "make_optimizer", [sgd, lambda params: flow.optim.AdamW(params, lr=0.01)], ids=["sgd", "adamw"]
)
def test_training_with_dropout(make_optimizer):
    graph = train_both(mlp(nn.Dropout(0.25)), make_optimizer, [(4, 8), (4, 8)])
    assert "linear_relu" in ops_of(graph)


def test_training_with_accumulation():
    train_both(mlp(), sgd, [(4, 8), (4, 8)], lambda graph: graph.config.set_gradient_accumulation_steps(2))


def test_a_recomputed_dropout_draws_the_same_mask():
    def recompute(graph):
        graph.model.to(nn.graph.GraphModule).activation_checkpointing = True

    graph = train_both(mlp(nn.Dropout(0.25)), sgd, [(4, 8), (4, 8)], recompute)
    assert "rand" in ops_of(graph, "backward")


def test_mixed_precision_with_loss_scaling():
    model = mlp()
    reference = copy.deepcopy(model)
    scalers = [flow.amp.GradScaler("cuda", init_scale=2.0**10, growth_interval=2) for _ in range(2)]
    graph, optimizer = Train(model, sgd(model.parameters())), sgd(reference.parameters())
    graph.config.enable_amp()
    graph.set_grad_scaler(scalers[0])
    for size in (1, 1, 1, 1e4, 1):  # the large targets overflow
        x, y = randn(4, 8), randn(4, 8) * size
        optimizer.zero_grad()
        with flow.autocast("cuda"):
            loss = nn.functional.mse_loss(reference(x), y)
        scalers[1].scale(loss).backward()
        scalers[1].step(optimizer)
        scalers[1].update()
        close(graph(x, y), loss.detach(), 1e-3)
        assert scalers[0].get_scale() == scalers[1].get_scale()
    assert scalers[0].get_scale() == 2.0**10
    same_state(model, reference, 1e-3)
    assert graph.plan.cuda_graphs == 1


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
        self.branch = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8))
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 8))

    def forward(self, x):
        x = self.stem(x)
        return self.head((self.branch(x) + x).relu())


def test_a_convolutional_network_trains_in_channels_last():
    graph = train_both(Residual().cuda(), sgd, [(2, 3, 6, 6), (2, 8)], tolerance=1e-4)
    forward = ops_of(graph, "forward")
    assert "batch_statistics" in forward
    assert "add+relu" in forward
    assert any(op.startswith("sub+") and op.endswith("+add+relu") for op in forward)
    assert "[2, 8, 3, 3]@cuda:0*[72, 1, 24, 8] = conv2d(" in str(graph.plan)


def test_a_convolutional_network_in_evaluation():
    model = Residual().cuda().eval()
    model.branch[1].running_mean.fill_(0.5)
    model.branch[1].running_var.fill_(2)
    with flow.no_grad():
        graph = same_as_eager(model, lambda: [randn(2, 3, 6, 6)])
    assert "batch_norm_eval" not in ops_of(graph)


def test_results_keep_their_strides():
    conv = nn.Conv2d(3, 8, 3).cuda()

    def function(x):
        features = conv(x)
        return features, flow.cat([features, features.relu()], 1), features.sum(0, keepdim=True)

    with flow.no_grad():
        graph = same_as_eager(function, lambda: [randn(2, 3, 6, 6)])
        assert all(result.is_contiguous() for result in graph(randn(2, 3, 6, 6)))


def test_compile_with_two_forward_passes_before_a_backward():
    model = mlp(nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 16), nn.ReLU())
    reference = copy.deepcopy(model)
    compiled = flow.compile(model, fullgraph=True)
    with machine.counting("graph_launches") as grown:
        for _ in range(2):
            first, second = randn(4, 8), randn(4, 8)
            for callee in (compiled, reference):
                (callee(first) * callee(second)).sum().backward()
    assert grown.get("graph_launches", 6) == 6
    for mine, theirs in zip(model.parameters(), reference.parameters(), strict=True):
        close(mine.grad, theirs.grad)
