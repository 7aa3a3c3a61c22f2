"""The vector math functions, in units in the last place, against PyTorch in float64."""

import numpy as np
import pytest
import torch

import oneflow as flow

EXACT = ["abs", "floor", "ceil", "trunc", "round"]
ROUNDED = ["sqrt", "exp", "expm1", "log", "log1p", "tanh", "erf", "sin", "cos", "tan", "asin", "acos", "atan"]
ROUNDED += ["exp2", "log2", "log10"]
MOST_ULPS = 2.5
COMPOUND = ["sinh", "cosh", "asinh", "acosh", "atanh", "erfc", "erfinv", "lgamma"]

MAGNITUDES = [0, 1e-45, 1e-39, 0.5, 1, 1.5, 2, 2.5, 3, 88.7, 88.8, 103.9, 2**23 - 0.5, 1e7 + 1, 3.4e38, np.inf, np.nan]
EDGES = np.array([sign * magnitude for magnitude in MAGNITUDES for sign in (1.0, -1.0)], np.float32)
EVERY_BINADE = np.arange(0, 2**32, 65521, dtype=np.uint32).view(np.float32)
POINTS = np.concatenate([EDGES, EVERY_BINADE, *(np.linspace(-end, end, 20001, dtype=np.float32) for end in (4, 110))])


def assert_within_ulps(name, arrays, dtype, ulps):
    with np.errstate(all="ignore"):
        arrays = [array.astype(dtype) for array in arrays]
        ours = getattr(flow, name)(*map(flow.tensor, arrays)).numpy()
        exact = getattr(torch, name)(*(torch.tensor(array).double() for array in arrays)).numpy()
        rounded = exact.astype(dtype)
    ordinary, numbers = np.isfinite(rounded), ~np.isnan(rounded)
    np.testing.assert_array_equal(ours[~ordinary], rounded[~ordinary])
    np.testing.assert_array_equal(np.signbit(ours[numbers]), np.signbit(rounded[numbers]))
    errors = np.abs(ours[ordinary] - exact[ordinary]) / np.spacing(np.abs(rounded[ordinary]))
    assert errors.max() <= ulps, [array[ordinary][errors.argmax()] for array in arrays]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", EXACT + ROUNDED)
def test_one_argument(name, dtype):
    assert_within_ulps(name, [POINTS], dtype, 0 if name in EXACT else MOST_ULPS)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["pow", "atan2", "fmod"])
def test_two_arguments_at_the_edges(name, dtype):
    assert_within_ulps(name, np.meshgrid(EDGES, EDGES), dtype, MOST_ULPS)


@pytest.mark.parametrize("name", "exp exp2 expm1 log log2 log10 log1p tanh erf sin cos atan".split())
def test_float64_over_its_whole_range(name):
    rng = np.random.default_rng(0)
    magnitudes = np.sort(np.concatenate([10 ** rng.uniform(-320, 308, 20000), rng.uniform(0, 760, 20000)]))
    assert_within_ulps(name, [np.concatenate([magnitudes, -magnitudes, rng.normal(size=20000)])], "float64", 3)


@pytest.mark.parametrize(("name", "ulps"), [("asin", 3), ("acos", 3), ("erfinv", 5)])
def test_float64_up_to_the_ends_of_the_unit_range(name, ulps):
    rng = np.random.default_rng(0)
    small = 10 ** rng.uniform(-17, 0, 20000)
    points = np.concatenate([EDGES, small, 1 - small, small - 1, rng.uniform(-1, 1, 20000)])
    assert_within_ulps(name, [points], "float64", ulps)


def test_float64_erfc_keeps_its_digits_in_the_tail():
    assert_within_ulps("erfc", [np.concatenate([EDGES, np.linspace(-7, 26.5, 60001)])], "float64", 6)


@pytest.mark.parametrize("name", COMPOUND)
def test_functions_made_of_several_steps(name):
    assert_within_ulps(name, [POINTS], "float32", 6)


@pytest.mark.parametrize(("name", "ulps"), [("atan2", MOST_ULPS), ("fmod", 0)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_two_ordinary_arguments(name, ulps, dtype):
    rng = np.random.default_rng(0)
    assert_within_ulps(name, rng.normal(size=(2, 50000)) * 10 ** rng.uniform(-2, 2, (2, 50000)), dtype, ulps)


def test_fmod_of_nearly_whole_multiples():
    divisors = np.random.default_rng(0).uniform(0.1, 10, 20000)
    multiples = divisors * np.geomspace(1, 2**53, 20000).round()
    assert_within_ulps("fmod", [multiples, divisors], "float64", 0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_logarithms_of_powers_are_exact(dtype):
    tens = np.arange(11) if dtype == "float32" else np.arange(-300, 300)
    for name, base, exponents in (("log2", 2.0, np.arange(-149, 128)), ("log10", 10.0, tens)):
        assert getattr(flow, name)(flow.tensor((base**exponents).astype(dtype))).tolist() == exponents.tolist()


@pytest.mark.parametrize("spread", [0.01, 1, 85])
def test_pow_from_underflow_to_overflow(spread):
    rng = np.random.default_rng(0)
    logarithm = rng.uniform(-spread, spread, 20000)
    assert_within_ulps("pow", [np.exp(logarithm), rng.uniform(-110, 110, 20000) / logarithm], "float32", 1)


def test_pow_of_small_integers_is_exact():
    assert_within_ulps("pow", np.meshgrid(np.arange(-15, 16), np.arange(7)), "float32", 0)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_relative_accuracy_next_to_a_root(name):
    assert_within_ulps(name, [np.arange(1, 600_000, 7) * np.pi / 2], "float32", MOST_ULPS)
