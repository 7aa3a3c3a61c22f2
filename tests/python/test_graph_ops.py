"""Every entry of ops.yaml gives in a graph what it gives eagerly. Run one op's with `-k "[softplus-"`."""

import functools

import numpy as np
import pytest
from op_cases import CASES

import oneflow as flow
from samples import Call, Variant

ERRORS = (IndexError, ValueError, TypeError, RuntimeError)

# These need a tensor's value on the host, for the shape of their result or for a Python result.
READS_VALUES = set(
    "allclose argwhere bincount equal find_unique histc is_nonzero lstsq masked_select matrix_exp nms nonzero "
    "one_hot repeat_by_counts repeated_places split_at_tensor tril_indices triu_indices where_true".split()
)


def function_of(case):
    if not case["spellings"]:
        return getattr(flow._C, case["name"])
    found = functools.reduce(getattr, case["spellings"][0].split(".")[1:], flow)
    return found if callable(found) else found.__get__


def with_gradients(case, *args, **kwargs):
    """The op's results, and then the gradients of their squares."""
    leaves = [t for arg in (*args, *kwargs.values()) for t in (arg if isinstance(arg, list | tuple) else [arg])]
    leaves = [t for t in leaves if isinstance(t, flow.Tensor) and t.requires_grad]
    if leaves and args and args[0] is leaves[0] and case["parameters"][0] in case["written"]:
        args = (args[0].clone(), *args[1:])
    result = function_of(case)(*args, **kwargs)
    results = [] if result is None else list(result) if isinstance(result, list | tuple) else [result]
    terms = [(t * t).sum() for t in results if isinstance(t, flow.Tensor) and t.requires_grad]
    return results + (list(flow.autograd.grad(sum(terms), leaves, materialize_grads=True)) if terms else [])


def outcome(function, sample, variant):
    """The results and the arguments as they are afterwards, or the kind of error."""
    call = Call(flow, sample, variant)
    flow.manual_seed(1)
    try:
        return call(function) + call.tensors
    except ERRORS as error:
        return error


@pytest.mark.parametrize(
    ("case", "sample"),
    [pytest.param(case, text, id=f"{case['name']}-{i}") for case in CASES for i, text in enumerate(case["samples"])],
)
def test_graph_equals_eager(case, sample):
    function = functools.partial(with_gradients, case)
    strided = case["name"] != "as_strided"  # which reads the layout on purpose
    for variant in Variant(requires_grad=True), Variant("float64", strided=strided), Variant("bfloat16", shape=(5, 7)):
        expected, graph = outcome(function, sample, variant), flow.nn.Graph.trace(function)
        for _ in range(2):
            actual = outcome(graph, sample, variant)
            if case["name"] in READS_VALUES and "cannot be read while a graph is traced" in str(actual):
                continue
            if isinstance(expected, Exception) or isinstance(actual, Exception):
                assert type(actual) is type(expected), f"{actual!r} against {expected!r}"
                continue
            for mine, theirs in zip(actual, expected, strict=True):
                if not isinstance(theirs, flow.Tensor):
                    assert mine == theirs
                    continue
                assert (mine.shape, mine.dtype) == (theirs.shape, theirs.dtype)
                if case["oracle"] != "metadata":
                    bound = {flow.float64: 1e-13, flow.bfloat16: 1e-2}.get(theirs.dtype, 2e-6)
                    mine, theirs = (t.detach().double().numpy() for t in (mine, theirs))
                    np.testing.assert_allclose(mine, theirs, rtol=bound, atol=bound)
