import machine
import pytest
from comparison import FLOATS, assert_agrees, assert_near, misaligned, values

import oneflow as flow
from oneflow import nn
from oneflow.nn import functional

PRODUCTS = {
    "plain": ((5, 7), (7, 3), lambda a, b: a @ b),
    "transposed": ((7, 5), (3, 7), lambda a, b: a.T @ b.T),
    "padded rows": ((5, 9), (8, 6), lambda a, b: a[:, 1:8] @ b[1:, :3]),
    "no dense side": ((6, 8), (8, 6), lambda a, b: a[::2, ::2] @ b[::2, ::3]),
    "repeated rows": ((1, 4), (4, 1), lambda a, b: a.expand(3, 4) @ b.expand(4, 5)),
    "overlapping rows": ((8,), (4, 2), lambda a, b: a.unfold(0, 4, 2) @ b),
    "misaligned": ((4, 8), (8, 4), lambda a, b: misaligned(a) @ misaligned(b)),
    "dot": ((9,), (18,), lambda a, b: a @ b[::2]),
    "outer": ((4, 1), (1, 3), lambda a, b: a @ b),
    "batch": ((2, 3, 4, 5), (2, 3, 2, 5), lambda a, b: a @ b.mT),
    "shared left": ((3, 10), (2, 5, 4), lambda a, b: a[:, ::2] @ b),
    "shared right": ((3, 4, 5), (1, 5, 2), lambda a, b: a @ b),
    "crossed batches": ((2, 1, 3, 4), (5, 4, 2), lambda a, b: a @ b),
    "heads": ((2, 4, 3, 5), (2, 4, 3, 5), lambda a, b: a.transpose(1, 2) @ b.permute(0, 2, 3, 1)),
    "long batch": ((66000, 1, 2), (66000, 2, 1), lambda a, b: a @ b),
    "nothing to sum": ((2, 3, 0), (2, 0, 4), lambda a, b: a @ b),
    "no rows": ((0, 3), (3, 4), lambda a, b: a @ b),
    "no batch": ((0, 2, 3), (1, 3, 4), lambda a, b: a @ b),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_any_strides(name):
    left, right, product = PRODUCTS[name]
    assert_agrees(product, [values(*left), values(*right)], flow.float32)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_dtypes(dtype):
    assert_agrees(flow.matmul, [values(2, 3, 40), values(2, 40, 5)], dtype)
    assert_agrees(functional.linear, [values(2, 3, 8), values(5, 8), values(5)], dtype)


@pytest.mark.parametrize("shapes", [((8,), (5, 8), (5,)), ((3, 0), (5, 0), (5,)), ((3, 8), (1, 8), (1,))], ids=str)
def test_linear_at_the_edges(shapes):
    assert_agrees(functional.linear, [values(*shape) for shape in shapes], flow.float32)


def test_a_kept_plan_follows_its_bias():
    def linear(x, weight, first, second):
        return sum(functional.linear(x, weight, bias) for bias in (first, second, misaligned(second)))

    assert_agrees(linear, [values(4, 8), values(16, 8), values(16), values(16)], flow.float32)


@pytest.mark.parametrize("dtype", [flow.int8, flow.int64], ids=str)
def test_integers_wrap_around_across_tiles(dtype):
    left, right = flow.randint(-100, 100, (2, 19, 67)).to(dtype), flow.randint(-100, 100, (19, 65)).to(dtype)
    assert flow.equal((left.cuda().mT @ right.cuda()[None]).cpu(), left.mT @ right)


def test_tf32_is_used_only_when_allowed(monkeypatch):
    if flow.cuda.get_device_capability() < (8, 0):
        pytest.skip("needs TF32")
    left, right = flow.full((128, 128), 1 + 2**-14).cuda(), flow.eye(128).cuda()
    assert (left @ right).cpu()[0, 0].item() == 1 + 2**-14
    monkeypatch.setattr(flow.backends.cuda.matmul, "allow_tf32", True)
    assert (left @ right).cpu()[0, 0].item() == 1


@pytest.mark.standin
@pytest.mark.parametrize(("refusal", "rows"), [("no algorithms", 21), ("no epilogues", 22), ("refuse late", 23)])
def test_what_the_library_refuses_is_still_computed(refusal, rows, monkeypatch):
    monkeypatch.setenv("STANDIN_CUBLASLT", refusal)
    with machine.counting("cublaslt") as grown:
        assert_agrees(flow._C.linear_relu, [values(rows, 18), values(5, 18), values(5)], flow.float32)
    assert grown["cublaslt"] == (3 if refusal == "no epilogues" else 0)


def test_fused_mlp_is_one_library_call_a_layer():
    model = nn.FusedMLP(8, [16, 4], 3, skip_final_activation=True)
    x = values(6, 8).float()
    expected = model(x)
    expected_grads = flow.autograd.grad(expected.sum(), list(model.parameters()))
    model, x = model.cuda(), x.cuda()
    with machine.counting("cublaslt", "launches") as grown:
        got = model(x)
    assert grown in ({}, {"cublaslt": 3, "launches": 0})
    got_grads = flow.autograd.grad(got.sum(), list(model.parameters()))
    for ours, theirs in zip([got, *got_grads], [expected, *expected_grads], strict=True):
        assert_near(ours, theirs, 1e-5)


@pytest.mark.two_devices
def test_each_device_and_stream_gets_its_own_work():
    left, right = values(3, 20).float(), values(20, 2).float()
    for device in ("cuda:0", "cuda:1"):
        with flow.cuda.stream(flow.cuda.Stream(device)):
            assert_near(left.to(device) @ right.to(device), left @ right, 1e-5)
