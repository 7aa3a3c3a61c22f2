import math

import machine
import pytest
from comparison import FLOATS, assert_agrees, assert_near, misaligned, values

import oneflow as flow
from oneflow.nn import functional


def check(dtype, heads=(2, 2), queries=17, keys=19, features=(8, 16), mask=None, arrange=lambda x: x, **options):
    """Gives how often cuDNN ran, or None on a GPU."""

    def attend(*tensors):
        moved = None if mask is None else mask.to(tensors[0].device)
        return functional.scaled_dot_product_attention(*map(arrange, tensors), moved, **options)

    inputs = [
        values(*heads, queries, features[0]),
        values(*heads, keys, features[0]),
        values(*heads, keys, features[1]),
    ]
    with machine.counting("cudnn") as grown:
        assert_agrees(attend, inputs, dtype)
    return grown.get("cudnn")


def heads_innermost(tensor):
    return tensor.transpose(1, 2).contiguous().transpose(1, 2)


def with_blind_queries():
    mask = flow.rand(2, 1, 17, 19) < 0.6
    mask[0, :, 3] = mask[1, :, 0, 0] = False
    return mask


CASES = {
    "plain": lambda: {},
    "causal": lambda: {"is_causal": True, "scale": 0.5},
    "causal with more queries": lambda: {"is_causal": True, "queries": 20, "keys": 16},
    "one head": lambda: {"heads": (1, 1), "arrange": heads_innermost},
    "heads innermost": lambda: {"arrange": heads_innermost},
    "features outermost": lambda: {"arrange": lambda x: x.mT.contiguous().mT},
    "misaligned": lambda: {"arrange": misaligned},
    "shared by the batch": lambda: {"arrange": lambda x: x[:1].expand(x.shape)},
    "added mask": lambda: {"mask": values(2, 19, 17).float().mT},
    "padding mask": lambda: {"mask": flow.arange(19) < flow.tensor([19, 5]).view(2, 1, 1, 1)},
    "lowest mask": lambda: {"mask": flow.where(flow.arange(19) < 9, flow.finfo(flow.float32).min, 0.0)},
    "blind queries": lambda: {"mask": with_blind_queries(), "arrange": heads_innermost},
    "blind and causal": lambda: {"mask": with_blind_queries(), "is_causal": True},
}


@pytest.mark.parametrize("case", CASES)
def test_in_chunks(case):
    assert check(flow.float32, **CASES[case]()) in (None, 0)


@pytest.mark.parametrize("case", CASES)
def test_with_cudnn(case):
    assert check(flow.float16, **CASES[case]()) in (None, 2)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_sizes_that_cudnn_does_not_take(dtype):
    assert check(dtype, features=(5, 3), mask=with_blind_queries()) in (None, 0)


@pytest.mark.parametrize(
    "sizes",
    [
        {"heads": (1, 2), "queries": 260, "keys": 258, "features": (2, 1), "is_causal": True},
        {"heads": (1, 1), "queries": 2, "keys": 1030, "features": (2, 2)},
        {"queries": 0},
        {"keys": 0},
        {"features": (0, 3)},
        {"features": (3, 0)},
        {"heads": (0, 2)},
    ],
    ids=str,
)
def test_long_and_empty(sizes):
    check(flow.float32, **sizes)


@pytest.mark.slow
def test_more_scores_than_a_chunk_holds():
    queries = flow.cuda.get_device_properties(0).total_memory // 2048 // 1400 + 2
    check(flow.float32, heads=(1, 2), queries=queries, keys=1400, features=(1, 1))


def test_grouped_heads():
    def attend(*tensors):
        return functional.scaled_dot_product_attention(*tensors, is_causal=True, enable_gqa=True)

    assert_agrees(attend, [values(1, 4, 16, 8), values(1, 2, 16, 8), values(1, 2, 16, 8)], flow.float16)


def test_decoding_compiles_nothing():
    assert check(flow.float16, queries=1) in (None, 0)


def test_chunks_take_over_the_backward_pass_that_cudnn_gets_wrong():
    assert check(flow.float16, heads=(1, 1), keys=64, mask=values(17, 64).float() - 100) in (None, 1)


def test_a_blind_query_has_no_logsumexp():
    tensor = values(1, 1, 16, 8).half().cuda()
    mask = flow.where(flow.arange(16)[:, None] == 2, -math.inf, 0.0).expand(1, 1, 16, 16)
    expected = flow._C.attention(*[tensor.cpu()] * 3, mask, False, 0.3)
    for ours, theirs in zip(flow._C.attention(*[tensor] * 3, mask.cuda(), False, 0.3), expected, strict=True):
        assert_near(ours, theirs, 4e-3)


def test_deterministic_backward(monkeypatch):
    monkeypatch.setattr(flow.backends.cudnn, "deterministic", True)
    assert check(flow.float16, is_causal=True) in (None, 2)


@pytest.mark.standin
def test_without_either_library(monkeypatch):
    monkeypatch.setenv("STANDIN_CUDNN", "no engines")
    monkeypatch.setenv("STANDIN_CUBLASLT", "no algorithms")
    with machine.counting("cublaslt") as grown:
        assert check(flow.float16, heads=(1, 3), queries=18, keys=21) == 0
    assert grown == {"cublaslt": 0}


@pytest.mark.parametrize(
    ("dtype", "masked"), [pytest.param(flow.float16, False, marks=pytest.mark.slow), (flow.bfloat16, True)], ids=str
)
def test_cudnn_compiles_its_kernels(dtype, masked, monkeypatch):
    monkeypatch.setenv("STANDIN_CUDNN", "compile")
    mask = values(24, 40).float() if masked else None
    assert check(dtype, queries=24, keys=40, features=(64, 64), is_causal=True, mask=mask) in (None, 2)


def test_a_cuda_graph_keeps_the_numbers_that_were_passed_by_value(monkeypatch):
    monkeypatch.setattr(flow.backends.cudnn, "benchmark", True)

    class Attend(flow.nn.Graph):
        def build(self, x):
            y = x
            for step in range(8):  # enough launches to be worth capturing
                y = functional.scaled_dot_product_attention(y, x, x, is_causal=True, scale=0.3 / (step + 1))
            return y

    graph = Attend()
    with machine.counting("graph_launches") as grown:
        for _ in range(4):
            x = values(1, 2, 16, 8)
            assert_near(graph(x.half().cuda()), graph.build(x), 4e-3)
    assert grown != {"graph_launches": 0}
