"""Every entry of ops.yaml gives on the GPU what it gives on the CPU. Run one op's with `-k "[softplus-"`."""

import contextlib
import functools
import re
import warnings

import machine
import pytest
import yaml
from comparison import as_list, assert_close, gradients, to_gpu
from op_cases import CASES

import oneflow as flow
from samples import Call, Variant

pytestmark = pytest.mark.kernels

ERRORS = (IndexError, ValueError, TypeError, RuntimeError)
ENTRIES = {entry["op"]: entry for entry in yaml.load((machine.ROOT / "ops.yaml").read_text(), yaml.CSafeLoader)}

# These read a few values on the host, for the shape of their result or for a Python result.
READS_VALUES = set(
    "allclose argwhere bincount equal find_unique histc is_nonzero masked_select nms nonzero one_hot "
    "repeat_by_counts repeated_places split_at_tensor tril_indices triu_indices where_true".split()
)
MOST_BYTES_READ = 32


@functools.cache
def ops_reached(name):
    """The op, and all that its formulas call."""
    reached, pending = set(), {name}
    while pending:
        reached |= pending
        keys = ("composite", "rewrite", "grad", "fused_grad")
        text = " ".join(str(ENTRIES[op].get(key, "")) for op in pending for key in keys).replace("\\n", " ")
        pending = set(re.findall(r"(\w+)\(", text)) & ENTRIES.keys() - reached
    return reached


def function_of(case):
    spelling = [*case["spellings"], f"oneflow._C.{case['name']}"][0]
    found = functools.reduce(getattr, spelling.split(".")[1:], flow)
    function = found if callable(found) else found.__get__
    if not case["observe"]:
        return function
    return lambda *args, **kwargs: eval(case["observe"])(*function(*args, **kwargs))


class GpuCall(Call):
    def _make(self, value):
        made = super()._make(value)
        if isinstance(made, flow.Tensor):
            made = self.tensors[-1] = to_gpu(made)
        return made


def outcome(case, call, device):
    """The results and their gradients, or the error. Only an op without tensors is told the device."""
    flow.manual_seed(1)
    writes_first = case["name"].endswith("_") and case["parameters"][0] in case["written"]
    try:
        with warnings.catch_warnings(), contextlib.nullcontext() if call.tensors else flow.device(device):
            warnings.simplefilter("ignore")
            results = as_list(call(function_of(case), writes_first))
            grads = gradients(results, call.leaves)
        found = results, grads
    except ERRORS as error:
        found = error
    # What a kernel reports came first, though the host hears of it last.
    try:
        flow.cuda.synchronize()
    except ERRORS as error:
        found = error
    return found


def layout(tensor):
    return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1 and tensor.numel()]


def compare(case, sample, variant):
    on_cpu, on_gpu = Call(flow, sample, variant), GpuCall(flow, sample, variant)
    expected = outcome(case, on_cpu, "cpu")
    with machine.counting("bytes_to_host") as grown:
        actual = outcome(case, on_gpu, "cuda")
    if isinstance(actual, Exception) and type(actual) is not type(expected):
        raise actual
    if isinstance(expected, Exception):
        assert type(actual) is type(expected), f"the CPU raises {expected!r}"
        return

    reached = ops_reached(case["name"])
    if not any(ENTRIES[op].get("on_host") for op in reached):
        assert grown.get("bytes_to_host", 0) <= (MOST_BYTES_READ if reached & READS_VALUES else 0), "through the host"

    for mine, theirs in zip(actual[0] + on_gpu.tensors, expected[0] + on_cpu.tensors, strict=True):
        if not isinstance(theirs, flow.Tensor):
            assert mine == theirs
            continue
        assert mine.is_cuda
        assert (mine.shape, mine.dtype, layout(mine)) == (theirs.shape, theirs.dtype, layout(theirs))
        if "empty" not in case["name"]:
            assert_close(mine, theirs)
    for mine, theirs in zip(actual[1], expected[1], strict=True):
        assert mine.is_cuda
        assert_close(mine, theirs, scale=5, name="gradient")


every_sample = pytest.mark.parametrize(
    ("case", "sample"),
    [pytest.param(case, text, id=f"{case['name']}-{i}") for case in CASES for i, text in enumerate(case["samples"])],
)


@every_sample
def test_float32(case, sample):
    """One dtype for all layouts, since they mostly share their kernels."""
    compare(case, sample, Variant(requires_grad=True))
    if case["name"] != "as_strided":  # which reads the layout on purpose
        compare(case, sample, Variant(strided=True, requires_grad=True))
    if "()" in sample and "index(" not in sample:  # no index fits an empty dimension
        for shape in (0, 4), (3, 0), ():
            compare(case, sample, Variant(shape=shape, requires_grad=True))


@pytest.mark.slow
@every_sample
@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16"])
def test_other_dtypes(case, sample, dtype):
    compare(case, sample, Variant(dtype, requires_grad=True))


def test_every_kernel_has_a_body_for_the_gpu():
    folders = machine.ROOT / "oneflow/kernels/cuda", machine.ROOT / "oneflow/kernels/portable"
    sources = "".join(path.read_text() for folder in folders for path in folder.rglob("*.cpp"))
    defined = set(re.findall(r"^void (\w+)\(", sources, re.MULTILINE))
    computing = [case["name"] for case in CASES if case["body"] == "kernel" and not case["communicates"]]
    assert [op for op in computing if ENTRIES[op]["kernel"] not in defined and not ENTRIES[op].get("on_host")] == []
