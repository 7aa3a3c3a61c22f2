"""Compares what a function gives on the GPU with what it gives on the CPU."""

import machine
import numpy as np

import oneflow as flow

TOLERANCES = {flow.float64: 1e-9, flow.float32: 2e-5, flow.float16: 1e-2, flow.bfloat16: 6e-2}
# Against float64, and of the largest value. For float32 a GPU may use Winograd's or Fourier's transform.
LIBRARY_TOLERANCES = {flow.float64: 1e-11, flow.float32: 1e-4, flow.float16: 4e-3, flow.bfloat16: 3e-2}
FLOATS = list(TOLERANCES)


def _exact(tensor):
    return tensor.to(flow.bfloat16).to(flow.float16).double()


def values(*shape):
    """Random, and exact in every floating dtype."""
    return _exact(flow.randn(shape))


def misaligned(tensor):
    """The same values, one element past an aligned address."""
    return flow.cat([tensor.new_zeros(1), tensor.flatten()])[1:].view(tensor.shape)


def to_gpu(tensor):
    """A leaf with the same strides and offset, made without a kernel."""
    reach = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True)) + 1
    if tensor.numel() == 0:
        return tensor.detach().cuda().requires_grad_(tensor.requires_grad)
    memory = tensor.detach().as_strided([tensor.storage_offset() + reach], [1], 0).cuda()
    moved = memory.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    return moved.detach().requires_grad_(tensor.requires_grad)


def _array(tensor):
    return tensor.detach().cpu().double().numpy()


def _magnitude(tensor):
    """Sums cancel, so their errors are measured against the largest value."""
    array = _array(tensor)
    return np.abs(array[np.isfinite(array)]).max(initial=1)


def assert_near(actual, expected, tolerance):
    """The dtypes may differ."""
    assert actual.shape == expected.shape
    np.testing.assert_allclose(_array(actual), _array(expected), rtol=0, atol=tolerance * _magnitude(expected))


def assert_close(actual, expected, scale=1, name="", magnitude=1):
    """`scale` multiplies the dtype's tolerance. Integers must be equal."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), name
    if not expected.is_floating_point():
        return np.testing.assert_array_equal(actual.cpu().numpy(), expected.numpy(), err_msg=name)
    bound = scale * TOLERANCES[expected.dtype]
    np.testing.assert_allclose(_array(actual), _array(expected), rtol=bound, atol=bound * magnitude, err_msg=name)


def as_list(result):
    return [] if result is None else list(result) if isinstance(result, list | tuple) else [result]


def gradients(results, leaves):
    """From gradients of the results that are random, but the same on every device and in every dtype."""
    results = [result for result in results if getattr(result, "requires_grad", False)]
    if not results:
        return []
    rng = np.random.default_rng(0)
    seeds = [_exact(flow.tensor(rng.normal(size=tuple(t.shape)), device="cpu")) for t in results]
    seeds = [seed.to(t.dtype).to(t.device) for seed, t in zip(seeds, results, strict=True)]
    return [grad for grad in flow.autograd.grad(results, leaves, seeds, allow_unused=True) if grad is not None]


def results_and_gradients(function, tensors):
    results = as_list(function(*tensors))
    return results + gradients(results, [tensor for tensor in tensors if tensor.requires_grad])


def assert_same_on_gpu(function, *tensors):
    """Checks the results, their gradients and the arguments afterwards, and that the host waited for nothing."""
    on_gpu = [to_gpu(tensor) for tensor in tensors]
    with machine.counting("copies_to_host") as grown:
        actual = results_and_gradients(function, on_gpu) + on_gpu
    assert not any(grown.values())
    expected = [*results_and_gradients(function, tensors), *tensors]
    for i, (mine, theirs) in enumerate(zip(actual, expected, strict=True)):
        assert mine.is_cuda
        assert_close(mine, theirs, name=f"tensor {i}", magnitude=_magnitude(theirs))


def assert_agrees(function, inputs, dtype):
    """The result and the gradients on the GPU are those that the CPU finds in float64."""
    actual = results_and_gradients(function, [tensor.to(dtype).cuda().requires_grad_() for tensor in inputs])
    expected = results_and_gradients(function, [tensor.clone().requires_grad_() for tensor in inputs])
    assert len(actual) == 1 + len(inputs)
    for mine, theirs in zip(actual, expected, strict=True):
        assert (mine.is_cuda, mine.dtype) == (True, dtype)
        assert_near(mine, theirs, LIBRARY_TOLERANCES[dtype])
