"""The tests that every entry of ops.yaml gets, made from its samples. Run one op's with `-k "[softplus-"`."""

import doctest
import functools
import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch
from op_cases import CASES

import oneflow as flow
from op_functions import oracle, ours
from samples import Call, Variant

TOLERANCES = {"float64": 1e-9, "float32": 2e-5, "float16": 1e-2, "bfloat16": 6e-2}
ERRORS = (IndexError, ValueError, TypeError, RuntimeError)


def samples_of(keep=lambda case, sample: True):
    chosen = [(case, i, text) for case in CASES for i, text in enumerate(case["samples"]) if keep(case, text)]
    parameters = [pytest.param(case, text, id=f"{case['name']}-{i}") for case, i, text in chosen]
    return pytest.mark.parametrize(("case", "sample"), parameters)


def writes_first(case):
    return case["parameters"][0] in case["written"] and case["name"].endswith("_")


def as_list(result):
    return [] if result is None else list(result) if isinstance(result, list | tuple) else [result]


def attempt(call, function, case):
    """The results, or the kind of error."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return as_list(call(function, writes_first(case)))
    except ERRORS as error:
        return next(kind for kind in ERRORS if isinstance(error, kind))


def dtype_name(tensor):
    return str(tensor.dtype).rpartition(".")[2]


def assert_same(actual, expected, tolerance, values=True):
    assert len(actual) == len(expected)
    for mine, theirs in zip(actual, expected, strict=True):
        if isinstance(theirs, bool):
            assert mine is theirs
            continue
        assert (tuple(mine.shape), dtype_name(mine)) == (tuple(theirs.shape), dtype_name(theirs))
        if values:
            # Integers give float32 even among float64 samples.
            bound = tolerance and max(tolerance, TOLERANCES.get(dtype_name(theirs), 0))
            mine, theirs = (tensor.detach().double().numpy() for tensor in (mine, theirs))
            np.testing.assert_allclose(mine, theirs, rtol=bound, atol=bound)


def layout(tensor):
    return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1 and tensor.numel()]


def compare(case, sample, variant, function=None, errors=True):
    """Returns both frameworks' results, unless PyTorch raises."""
    mine, theirs = Call(flow, sample, variant), Call(torch, sample, variant)
    expected = attempt(theirs, oracle(case), case)
    if isinstance(expected, type):
        actual = attempt(mine, function or ours(case), case)
        assert actual is expected or not errors
        return [], []
    actual = as_list(mine(function or ours(case)))
    assert_same(
        actual + mine.tensors, expected + theirs.tensors, TOLERANCES[variant.dtype], case["oracle"] != "metadata"
    )
    return actual, expected


@samples_of()
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_dtypes_and_errors(case, sample, dtype):
    compare(case, sample, Variant(dtype))


@samples_of(lambda case, sample: case["spellings"][1:])
def test_every_spelling(case, sample):
    starts_with_tensor = isinstance(Call(flow, sample, Variant()).args[0], flow.Tensor)
    for spelling in case["spellings"][1:]:
        if not spelling.endswith("_") and (starts_with_tensor or ".Tensor." not in spelling):
            compare(case, sample, Variant(), ours(case, spelling))


@samples_of(lambda case, sample: "values" not in sample)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision(case, sample, dtype):
    compare(case, sample, Variant(dtype), errors=False)


@samples_of(lambda case, sample: case["name"] != "as_strided")  # which reads the layout on purpose
def test_strided_inputs(case, sample):
    actual, expected = compare(case, sample, Variant(strided=True), errors=False)
    if case["body"] in ("map", "view") and not sample[0].isdigit():  # PyTorch's number ** tensor forgets the layout
        assert list(map(layout, actual)) == list(map(layout, expected))


@samples_of(lambda case, sample: "()" in sample and "index(" not in sample)  # no index fits an empty dimension
@pytest.mark.parametrize("shape", [(0, 4), (3, 0), ()], ids=["no_rows", "no_columns", "0d"])
def test_empty_and_0d_inputs(case, sample, shape):
    compare(case, sample, Variant(shape=shape), errors=False)
    compare_gradients(case, sample, Variant(shape=shape, requires_grad=True), order=1)


def weighted_total(fw, tensors):
    """One number that depends on every differentiable element, each in a different way."""
    rng = np.random.default_rng(0)
    terms = [(t * fw.tensor(rng.normal(size=tuple(t.shape))).to(t.dtype)).sum() for t in tensors]
    return sum(term for term in terms if term.requires_grad)


def gradients(call, function, writes, order):
    """The gradients of each order. The squares make the second depend on the gradient that comes in, too."""
    fw, found = call.fw, []
    current = [t for t in as_list(call(function, writes)) if not isinstance(t, bool)]
    current = [t + t * t for t in current] if order > 1 else current
    for remaining in reversed(range(order)):
        total = weighted_total(fw, current)
        if isinstance(total, int):
            current = [fw.zeros_like(leaf) for leaf in call.leaves]
        else:
            current = fw.autograd.grad(total, call.leaves, create_graph=remaining > 0, materialize_grads=True)
        found += current
    return found


def compare_gradients(case, sample, variant, order):
    """False if PyTorch has no such gradient."""
    mine, theirs = Call(flow, sample, variant), Call(torch, sample, variant)
    if case["oracle"] == "metadata" or not theirs.leaves:
        return False
    try:
        with warnings.catch_warnings(), torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            warnings.simplefilter("ignore")
            expected = gradients(theirs, oracle(case), writes_first(case), order)
    except ERRORS:
        return False
    actual = gradients(mine, ours(case), writes_first(case), order)
    # Where PyTorch's gradient is not finite, there is none to agree on.
    finite = [tensor.isfinite() for tensor in expected]
    actual = [tensor.where(flow.tensor(kept.numpy()), 0) for tensor, kept in zip(actual, finite, strict=True)]
    expected = [tensor.where(kept, 0) for tensor, kept in zip(expected, finite, strict=True)]
    assert_same(actual, expected, 5 * TOLERANCES[variant.dtype])
    return True


def compare_with_differences(case, sample, variant, order):
    """The op may refuse too, but a gradient that it gives must be the slope of its own results."""
    call = Call(flow, sample, replace(variant, dtype="float64"))
    if isinstance(attempt(lambda *how: gradients(call, *how, order), ours(case), case), type):
        return
    check = flow.autograd.gradcheck if order == 1 else flow.autograd.gradgradcheck
    # The check moves the leaves in place, and the call holds them.
    assert check(lambda *leaves: call(ours(case), writes_first(case)), call.leaves)


def is_differentiable(case, sample):
    call = Call(torch, sample, Variant(requires_grad=True))
    if case["oracle"] == "metadata" or "nan" in sample or not call.leaves:
        return False
    results = attempt(call, oracle(case), case)
    return isinstance(results, list) and any(getattr(result, "requires_grad", False) for result in results)


@samples_of(is_differentiable)
@pytest.mark.parametrize(
    ("dtype", "strided", "order"), [("float32", False, 1), ("float64", True, 1), ("float64", False, 2)]
)
def test_gradients(case, sample, dtype, strided, order):
    variant = Variant(dtype, strided=strided and case["name"] != "as_strided", requires_grad=True)
    if not compare_gradients(case, sample, variant, order):
        compare_with_differences(case, sample, variant, order)


@samples_of(lambda case, sample: "inplace" in case["exports"] and case["body"] == "view")
def test_in_place_view_equals_view(case, sample):
    variant = Variant("float64", requires_grad=True)
    in_place = getattr(flow.Tensor, case["spellings"][0].rpartition(".")[2] + "_")
    plain, written = Call(flow, sample, variant), Call(flow, sample, variant)
    expected = attempt(plain, ours(case), case)
    target = written.args[0].clone()
    if isinstance(expected, type):
        with pytest.raises(expected):
            in_place(target, *written.args[1:])
        return
    assert in_place(target, *written.args[1:]) is target
    assert_same([target], expected, 0)
    assert_same(gradients(written, in_place, True, 1), gradients(plain, ours(case), False, 1), 1e-12)


@samples_of(lambda case, sample: "inplace" in case["exports"] and case["body"] != "view")
def test_in_place_equals_functional(case, sample):
    variant = Variant("float64", requires_grad=True)
    owner, _, name = case["spellings"][0].rpartition(".")
    in_place = getattr(flow.Tensor if owner.endswith("Tensor") else flow._C, f"{name}_")
    plain, written = Call(flow, sample, variant), Call(flow, sample, variant)
    expected = attempt(plain, ours(case), case)
    first = plain.args[0]
    fits = isinstance(expected, list) and isinstance(first, flow.Tensor) and expected[0].shape == first.shape
    if not fits or not flow.can_cast(expected[0].dtype, first.dtype):
        with flow.no_grad(), pytest.raises(ERRORS):
            written(in_place)
        return
    target = written.args[0].clone()
    assert in_place(target, *written.args[1:], **written.kwargs) is target
    assert_same([target], [expected[0].to(target.dtype)], 1e-12)
    if expected[0].requires_grad:
        expected_grads = gradients(plain, ours(case), False, 1)
        assert_same(gradients(written, in_place, True, 1), expected_grads, 1e-12)


@samples_of(lambda case, sample: "function" in case["exports"] and case["body"] in ("map", "reduce", "kernel"))
def test_out_equals_functional(case, sample):
    function = getattr(flow, case["name"])
    call = Call(flow, sample, Variant())
    expected = attempt(call, function, case)
    if isinstance(expected, type):
        assert attempt(call, functools.partial(function, out=flow.empty(0)), case) is expected
        return
    for make in (flow.empty_like, lambda result: result.new_empty(0)):
        outs = tuple(map(make, expected))
        results = as_list(call(functools.partial(function, out=outs if len(outs) > 1 else outs[0])))
        assert all(result is out for result, out in zip(results, outs, strict=True))
        assert_same(outs, expected, 0, case["oracle"] != "metadata")


@pytest.mark.parametrize("case", [pytest.param(c, id=f"{c['name']}-doc") for c in CASES if ">>>" in c["doc"]])
def test_doc_example(case):
    test = doctest.DocTestParser().get_doctest(case["doc"], {"flow": flow}, case["name"], "ops.yaml", 0)
    report = []
    assert doctest.DocTestRunner().run(test, out=report.append).failed == 0, "".join(report)
