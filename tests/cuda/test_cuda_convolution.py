import contextlib
import ctypes

import machine
import pytest
from comparison import FLOATS, assert_agrees, assert_near, misaligned, values

import oneflow as flow
from oneflow.backends import cudnn
from oneflow.nn import functional

TENSOR_CORE, NONDETERMINISTIC = 1 << 0, 1 << 4

CONVOLUTIONS = {
    "plain": ((2, 3, 6, 7), (4, 3, 3, 3), {"padding": 1}),
    "uneven": ((2, 4, 9, 8), (6, 2, 2, 3), {"stride": (2, 3), "padding": (1, 0), "dilation": (3, 1), "groups": 2}),
    "depthwise": ((2, 3, 5, 5), (6, 1, 3, 3), {"stride": 2, "groups": 3}),
    "pointwise": ((2, 8, 4, 4), (8, 8, 1, 1), {"stride": 2}),
    "one channel": ((2, 1, 4, 5), (3, 1, 2, 2), {}),
    "one pixel": ((1, 4, 3, 3), (5, 4, 3, 3), {}),
    "padding beyond the filter": ((1, 2, 2, 3), (2, 2, 1, 2), {"padding": 3}),
    "largest stride": ((1, 2, 3, 3), (2, 2, 2, 2), {"stride": (2**31 - 1, 1)}),
    "no images": ((0, 2, 4, 4), (3, 2, 3, 3), {}),
}


def ask_cudnn_standin(what):
    function = getattr(ctypes.CDLL(str(machine.STANDIN / "libcudnn.so.9")), f"standin_{what}")
    function.restype = ctypes.c_int64
    return function()


def check(name, dtype=flow.float32, arrange=lambda x: x):
    images, filters, options = CONVOLUTIONS[name]
    inputs = [values(*images), values(*filters), values(filters[0])]
    assert_agrees(lambda x, weight, bias: functional.conv2d(arrange(x), weight, bias, **options), inputs, dtype)


def channels_last(tensor):
    return tensor.contiguous(memory_format=flow.channels_last)


@pytest.mark.parametrize("enabled", [True, False], ids=["cudnn", "direct"])
@pytest.mark.parametrize("arrange", [flow.clone, channels_last, misaligned], ids=["contiguous", "last", "misaligned"])
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_geometry(name, arrange, enabled, monkeypatch):
    monkeypatch.setattr(cudnn, "enabled", enabled)
    with machine.counting("cudnn") as grown:
        check(name, arrange=arrange)
    uses_cudnn = enabled and name != "no images"
    assert grown in ({}, {"cudnn": 3 * uses_cudnn})


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_dtypes(dtype):
    with machine.counting("cudnn") as grown:
        check("uneven", dtype)
        check("plain", dtype, channels_last)
    assert grown in ({}, {"cudnn": 6})


def test_direct_kernels_in_16_bits_and_with_many_terms(monkeypatch):
    monkeypatch.setattr(cudnn, "enabled", False)
    assert_agrees(functional.conv2d, [values(1, 1, 34, 35), values(1, 1, 2, 2)], flow.bfloat16)


def test_no_input_channels_leave_the_bias():
    bias = values(3).float()
    images, filters = flow.empty(2, 0, 4, 4), flow.empty(3, 0, 3, 3)
    expected = functional.conv2d(images, filters, bias)
    assert_near(functional.conv2d(images.cuda(), filters.cuda(), bias.cuda()), expected, 0)


def on_gpu(size):
    """Operands that no other test has a plan for, if the size is new."""
    return values(1, 32, size, 4).float().cuda(), values(32, 32, 3, 3).float().cuda()


def assert_convolves(images, filters):
    expected = functional.conv2d(images.cpu(), filters.cpu(), padding=1)
    assert_near(functional.conv2d(images, filters, padding=1), expected, 2e-3)


@pytest.mark.standin
def test_a_plan_is_made_once():
    operands = on_gpu(3)
    assert_convolves(*operands)
    plans = ask_cudnn_standin("plans")
    with machine.counting("cudnn", "launches", "synchronizations") as grown:
        functional.conv2d(*operands, padding=1)
    assert grown == {"cudnn": 1, "launches": 0, "synchronizations": 0}
    assert ask_cudnn_standin("plans") == plans


@pytest.mark.standin
@pytest.mark.parametrize("allowed", [True, False])
def test_tensor_cores_follow_the_tf32_switch(allowed, monkeypatch):
    monkeypatch.setattr(cudnn, "allow_tf32", allowed)
    assert_convolves(*map(channels_last, on_gpu(4)))
    assert bool(ask_cudnn_standin("last_notes") & TENSOR_CORE) == allowed


@pytest.mark.standin
@pytest.mark.parametrize("deterministic", [False, True])
def test_atomic_engines_follow_the_deterministic_switch(deterministic, monkeypatch):
    monkeypatch.setattr(cudnn, "deterministic", deterministic)
    images = values(2, 4, 16, 16).float().cuda()
    flow._C.conv2d_weight_grad(images, images, 1, 1, 0, 1, 1)
    assert bool(ask_cudnn_standin("last_notes") & NONDETERMINISTIC) != deterministic


def test_benchmark_times_engines_once(monkeypatch):
    monkeypatch.setattr(cudnn, "benchmark", True)
    operands = values(1, 2, 3, 4).float().cuda(), values(2, 2, 3, 3).float().cuda()
    with machine.counting("cudnn") as first:
        assert_convolves(*operands)
    with machine.counting("cudnn") as second:
        assert_convolves(*operands)
    assert not first or (first["cudnn"] > 8 and second["cudnn"] == 1)


@pytest.mark.standin
def test_without_an_engine_the_direct_kernel_runs(monkeypatch):
    monkeypatch.setenv("STANDIN_CUDNN", "no engines")
    with machine.counting("cudnn") as grown:
        assert_convolves(*on_gpu(5))
    assert grown == {"cudnn": 0}


@pytest.mark.standin
def test_an_engine_that_fails_is_passed_over(monkeypatch):
    monkeypatch.setattr(cudnn, "allow_tf32", True)
    monkeypatch.setenv("STANDIN_CUDNN", "tensor cores fail")
    with machine.counting("cudnn") as grown:
        assert_convolves(*map(channels_last, on_gpu(6)))
    assert grown == {"cudnn": 1}


@pytest.mark.standin
def test_a_failure_of_every_engine_raises_and_is_not_remembered(monkeypatch):
    operands = on_gpu(7)
    monkeypatch.setenv("STANDIN_CUDNN", "all fail")
    with pytest.raises(RuntimeError, match=r"conv2d.*cudnnBackendExecute"):
        functional.conv2d(*operands, padding=1)
    monkeypatch.delenv("STANDIN_CUDNN")
    with machine.counting("cudnn") as grown:
        assert_convolves(*operands)
    assert grown == {"cudnn": 1}


@pytest.mark.standin
def test_short_of_memory_an_engine_with_less_workspace_takes_over(monkeypatch):
    monkeypatch.setattr(cudnn, "allow_tf32", True)
    images = flow.ones(1, 8, 256, 256).cuda()
    with machine.counting("cudnn") as grown:
        roomy = flow._C.conv2d_weight_grad(images, images, 1, 1, 0, 1, 1)
        assert ask_cudnn_standin("last_notes") & TENSOR_CORE  # which lays both operands out anew
        with machine.memory_limit(machine.driver.standin_memory_used(0)):
            ballast = []
            with contextlib.suppress(flow.cuda.OutOfMemoryError):
                while True:
                    ballast.append(flow.empty_like(images))
            cramped = flow._C.conv2d_weight_grad(images, images, 1, 1, 0, 1, 1)
    assert not ask_cudnn_standin("last_notes") & TENSOR_CORE
    assert grown == {"cudnn": 2}
    assert flow.equal(cramped.cpu(), roomy.cpu())


@pytest.mark.two_devices
def test_each_device_and_stream_gets_its_own_work():
    operands = on_gpu(2)
    for device in ("cuda:0", "cuda:1"):
        with flow.cuda.stream(flow.cuda.Stream(device)):
            assert_convolves(*(tensor.to(device) for tensor in operands))
