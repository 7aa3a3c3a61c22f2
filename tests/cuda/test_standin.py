"""The stand-in is worth what it catches, so these tests call it as the plugin does and make mistakes on purpose."""

import ctypes
import subprocess
import sys
from ctypes import byref, c_size_t, c_void_p
from pathlib import Path

import machine
import numpy as np
import pytest

pytestmark = pytest.mark.standin

SOURCE = """
#include "oneflow/kernels/cuda/block.cuh"
using namespace oneflow::cuda;

struct alignas(16) Four { float values[4]; };

#define BODY(body) { const int i = threadIdx.x; body; }
extern "C" __global__ void count(float* data) BODY(data[thread_in_grid()] = thread_in_grid())
extern "C" __global__ void sum(float* data) BODY(data[i] = block_reduce(data[i], Plus{}))
extern "C" __global__ void sum_eights(float* data) BODY(data[i] = group_reduce(data[i], Plus{}, 8))
extern "C" __global__ void misaligned(float* data) BODY(*reinterpret_cast<Four*>(data + 1) = Four{})
extern "C" __global__ void skipped_barrier(float* data) BODY(if (i != 3) __syncthreads())
extern "C" __global__ void two_barriers(float* data) BODY(if (i < 3) __syncthreads(); else __syncthreads())
extern "C" __global__ void skipped_shuffle(float* data) BODY(if (i != 3) shuffle_xor(i, 1))
extern "C" __global__ void racy(float* data) BODY(__shared__ float all[64]; all[i] = 1; data[i] = all[63 - i])
"""
SIZE = 64
NOT_READY = 600


def made(function, *arguments):
    handle = c_void_p()
    assert function(byref(handle), *arguments) == 0
    return handle


@pytest.fixture(scope="module")
def module():
    nvrtc = ctypes.CDLL(str(machine.STANDIN / "libnvrtc.so.13"))
    kernels = machine.ROOT / "oneflow/kernels/cuda"
    headers = {path.name: path for path in (kernels / "std").iterdir()}
    headers |= {f"oneflow/kernels/cuda/{name}": kernels / name for name in ("block.cuh", "builtins.cuh")}
    strings = ctypes.c_char_p * len(headers)
    texts, names = strings(*(path.read_bytes() for path in headers.values())), strings(*map(str.encode, headers))
    program = made(nvrtc.nvrtcCreateProgram, SOURCE.encode(), b"test.cu", len(headers), texts, names)
    options = (ctypes.c_char_p * 3)(b"-std=c++20", b"-default-device", b"--gpu-architecture=sm_90")
    output = ctypes.create_string_buffer(1 << 20)
    if nvrtc.nvrtcCompileProgram(program, len(options), options) != 0:
        nvrtc.nvrtcGetProgramLog(program, output)
        pytest.fail(output.value.decode())
    nvrtc.nvrtcGetCUBIN(program, output)
    machine.driver.cuInit(0)
    machine.driver.cuCtxSetCurrent(made(machine.driver.cuDevicePrimaryCtxRetain, 0))
    return made(machine.driver.cuModuleLoadData, output)


class Device:
    def __init__(self, module):
        self.module, self.driver = module, machine.driver
        self.driver.cuCtxSetCurrent(made(self.driver.cuDevicePrimaryCtxRetain, 0))
        self.data = made(self.driver.cuMemAlloc_v2, c_size_t(4 * SIZE))

    def stream(self):
        return made(self.driver.cuStreamCreate, 1)

    def launch(self, name, threads=SIZE, blocks=1, stream=None, data=None):
        function = made(self.driver.cuModuleGetFunction, self.module, name.encode())
        arguments = (c_void_p * 1)(ctypes.addressof(data or self.data))
        return self.driver.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, None)

    def read(self):
        values = np.zeros(SIZE, np.float32)
        assert self.driver.cuMemcpyDtoHAsync_v2(c_void_p(values.ctypes.data), self.data, c_size_t(4 * SIZE), None) == 0
        return values


@pytest.fixture
def device(module):
    return Device(module)


def assert_caught(words):
    (violation,) = machine.take_violations()
    assert words in violation


def test_memory_starts_as_garbage(device):
    assert np.isnan(device.read()).all()


def test_blocks_and_threads_have_their_indices(device):
    device.launch("count", threads=16, blocks=4)
    assert device.read().tolist() == list(range(SIZE))


@pytest.mark.parametrize(("name", "width"), [("sum", SIZE), ("sum_eights", 8)])
def test_reductions(device, name, width):
    device.launch("count")
    device.launch(name)
    assert (device.read() == np.arange(SIZE).reshape(-1, width).sum(1).repeat(width)).all()


def test_a_missing_barrier_shows(device):
    device.launch("racy")
    assert np.isnan(device.read()).any()


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("count", {"blocks": 2}, "offset 256 of an allocation of 256"),
        ("count", {"threads": 513}, "the block is empty or too large"),
        ("count", {"blocks": 0}, "the grid is empty or too large"),
        ("misaligned", {}, "misaligned"),
        ("skipped_barrier", {}, "63 wait at a barrier"),
        ("two_barriers", {}, "another barrier"),
        ("skipped_shuffle", {}, "the rest in a warp"),
    ],
)
def test_mistakes_in_a_launch(device, name, options, words):
    device.launch(name, **options)
    assert_caught(words)


def test_a_kernel_cannot_touch_the_host(device):
    values = np.zeros(SIZE, np.float32)
    device.launch("count", data=c_void_p(values.ctypes.data))
    assert_caught("not the GPU's memory")
    assert not values.any()


def test_the_host_cannot_touch_the_device():
    program = """if True:
        import ctypes, sys
        driver, handle = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
        driver.cuInit(0), driver.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0), driver.cuCtxSetCurrent(handle)
        driver.cuMemAlloc_v2(ctypes.byref(handle), ctypes.c_size_t(4))
        ctypes.string_at(handle, 4)
    """
    if " ospke" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("the processor has no protection keys")
    assert subprocess.run([sys.executable, "-S", "-c", program, machine.STANDIN / "libcuda.so.1"]).returncode == -11


def test_a_launch_needs_the_right_context(device):
    function = made(device.driver.cuModuleGetFunction, device.module, b"count")
    device.driver.cuCtxSetCurrent(made(device.driver.cuDevicePrimaryCtxRetain, 1))
    arguments = (c_void_p * 1)(ctypes.addressof(device.data))
    assert device.driver.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, arguments, None) != 0
    assert_caught("another context")


def test_work_runs_only_for_whoever_waits(device):
    stream, event = device.stream(), made(device.driver.cuEventCreate, 0)
    device.launch("count", stream=stream)
    device.driver.cuEventRecord(event, stream)
    assert device.driver.cuEventQuery(event) == NOT_READY
    assert np.isnan(device.read()).all()
    device.driver.cuStreamWaitEvent(None, event, 0)
    assert device.read()[-1] == SIZE - 1


def test_a_graph_runs_at_each_replay_and_not_before(device):
    stream, graph = device.stream(), c_void_p()
    device.launch("count")
    device.driver.cuStreamBeginCapture_v2(stream, 0)
    device.launch("sum_eights", stream=stream)
    assert device.driver.cuStreamEndCapture(stream, byref(graph)) == 0
    executable = made(device.driver.cuGraphInstantiateWithFlags, graph, ctypes.c_ulonglong(0))
    for expected in (0, 28, 28 * 8):
        assert device.read()[0] == expected
        device.driver.cuGraphLaunch(executable, None)


def test_a_capture_forbids_waiting(device):
    stream = device.stream()
    device.driver.cuStreamBeginCapture_v2(stream, 0)
    assert device.driver.cuStreamSynchronize(stream) != 0
    assert device.driver.cuStreamEndCapture(stream, byref(c_void_p())) != 0
    assert_caught("the stream is capturing")


def test_memory_runs_out(device):
    with machine.memory_limit(machine.driver.standin_memory_used(0) + 100):
        assert device.driver.cuMemAlloc_v2(byref(c_void_p()), c_size_t(101)) == 2
