"""The shared drivers of pointwise ops, reductions and copies, on shapes that cross tiles, rows and threads."""

import itertools

import numpy as np
import pytest

import oneflow as flow

SHAPES = [(70_001,), (1030, 131), (40_000, 3), (3, 40_000), (17, 65, 130), (5, 7, 9, 260), (40, 70, 13)]


def layouts(shape, dtype):
    """Arrays of this shape that are plain, transposed, gapped and broadcast. Small integers keep every sum exact."""
    rng = np.random.default_rng(0)

    def draw(*size):
        return rng.integers(-9, 10, size).astype(dtype)

    gapped = draw(*shape[:-1], 2 * shape[-1] + 1)[..., 1::2]
    return [draw(*shape), draw(*shape[::-1]).T, gapped, np.broadcast_to(draw(*shape[:-1], 1), shape)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "dtypes", [("float32", "float32"), ("int8", "float64"), ("int16", "int16"), ("int64", "int64")]
)
def test_pointwise(shape, dtypes):
    for a, b in itertools.product(layouts(shape, dtypes[1]), layouts(shape, dtypes[0])):
        expected = a * b
        np.testing.assert_array_equal((flow.from_numpy(a) * flow.from_numpy(b)).numpy(), expected)
        for out in layouts(shape, dtypes[1])[1:3]:
            flow.mul(flow.from_numpy(a), flow.from_numpy(b), out=flow.from_numpy(out))
            assert np.array_equal(out, expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_copy(shape):
    for source, target in itertools.product(layouts(shape, "int16"), layouts(shape, "float32")[:3]):
        target[...] = 99
        flow.from_numpy(target).copy_(flow.from_numpy(source))
        assert np.array_equal(target, source)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_reductions(shape, dtype):
    subsets = [dims for count in range(len(shape)) for dims in itertools.combinations(range(len(shape)), count + 1)]
    for array, dims in itertools.product(layouts(shape, dtype), subsets):
        assert np.array_equal(flow.from_numpy(array).sum(dims).numpy(), array.sum(dims, dtype=np.float64)), dims
        assert np.array_equal(flow.from_numpy(array).amin(dims).numpy(), array.min(dims)), dims


@pytest.mark.parametrize("shape", [*SHAPES[:3], (276, 700), (1000, 128), (64, 100), (0, 5000)])
def test_reductions_that_prepare_each_element(shape):
    for array, dim in itertools.product(layouts(shape, "float64"), range(len(shape))):
        squares = flow._C.sum_of_squares(flow.from_numpy(array), dim, False)
        assert np.array_equal(squares.numpy(), (array * array).sum(dim))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_casts_to_and_from_every_float16(dtype):
    halves = np.arange(2**16 - 3, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        halves = halves[np.isfinite(halves)] if dtype == "int32" else halves
        wide = flow.from_numpy(halves).to(getattr(flow, dtype))
        np.testing.assert_array_equal(wide.numpy(), halves.astype(dtype))
        ties = ((halves[1:].astype("float32") + halves[:-1]) / 2).astype(dtype)
        np.testing.assert_array_equal(flow.from_numpy(ties).half().numpy(), ties.astype("float16"))


@pytest.mark.parametrize("width", [1, 2, 40])
def test_long_sums_stay_accurate(width):
    np.testing.assert_allclose(flow.full((1, width), 0.7).expand(3_000_000, width).mean(0).numpy(), 0.7, rtol=1e-5)
    assert flow.ones(5000, width, dtype=flow.float16).sum(0).tolist() == [5000] * width


NARROW_BINARY = "add sub mul maximum floor_divide remainder lcm lt eq bitwise_xor bitwise_right_shift".split()


@pytest.mark.parametrize("name", NARROW_BINARY)
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16"])
def test_narrow_integers_give_the_wrapped_results_of_int32(name, dtype):
    limits = np.iinfo(dtype)
    values = np.unique(np.r_[np.linspace(limits.min, limits.max, 256), 1, 2, 7, 8]).astype(dtype)
    a, b = flow.tensor(values), flow.tensor(values[values != 0])[:, None]
    result = getattr(flow, name)(a, b)
    assert result.tolist() == getattr(flow, name)(a.int(), b.int()).to(result.dtype).tolist()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_signs_of_every_half(dtype):
    halves = flow.arange(-(2**15), 2**15).to(flow.int16).view(getattr(flow, dtype))
    for function in (flow.neg, flow.abs, lambda x: flow.copysign(x, x.flip(0)), lambda x: flow.copysign(x, -1.0)):
        ours, expected = function(halves).float().numpy(), function(halves.float()).numpy()
        np.testing.assert_array_equal(ours, expected)
        assert np.array_equal(np.signbit(ours[ours == 0]), np.signbit(expected[ours == 0]))


@pytest.mark.parametrize("length", [7, 33, 1001])
def test_bytes_flip(length):
    array = np.random.default_rng(0).integers(0, 256, (71, length), np.uint8)
    assert np.array_equal(flow.tensor(array).flip(1).numpy(), array[:, ::-1])
    assert np.array_equal(flow.tensor(array).flip(0, 1).numpy(), array[::-1, ::-1])


@pytest.mark.parametrize("k", [24, 25, 100, 500])
@pytest.mark.parametrize("largest", [False, True])
def test_topk_of_long_lines_is_the_start_of_a_stable_sort(k, largest):
    array = np.random.default_rng(0).integers(0, 300, (9000, 3)).astype(np.float32)
    array[:, 1].sort()
    array[::700, 2] = np.nan
    lines = flow.tensor(array)
    assert lines.topk(k, 0, largest).indices.tolist() == lines.argsort(dim=0, descending=largest)[:k].tolist()


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_integer_products_in_every_layout(dtype):
    for a, b in itertools.product(layouts((5, 70), dtype), layouts((70, 67), dtype)):
        assert np.array_equal((flow.from_numpy(a) @ flow.from_numpy(b)).numpy(), a @ b)


def test_equal_finds_a_difference_anywhere():
    ones = flow.ones(200, 200)
    assert flow.equal(ones, ones.clone())
    for place in (0, 63, 64, ones.numel() - 1):
        other = ones.clone()
        other.view(-1)[place] = 2
        assert not flow.equal(ones, other)
        assert not flow.equal(ones.T, other.T)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("share", [0.0005, 0.5, 1])
def test_true_elements_are_found_in_order(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    expected = np.argwhere(mask)
    assert np.array_equal(flow.tensor(mask).nonzero().numpy(), expected)
    assert np.array_equal(flow._C.find_true(flow.tensor(mask), 20).numpy(), expected[:20])
    assert (flow._C.find_true(flow.tensor(mask), len(expected) + 3)[-3:] == -1).all()
    numbers = np.arange(1, mask.size + 1).reshape(shape)
    taken = flow._C.take_masked(flow.tensor(numbers), flow.tensor(mask), len(expected) + 2)
    assert np.array_equal(taken.numpy(), [*numbers[mask], 0, 0])


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_threads_share_the_sort_of_one_long_line(dtype):
    array = (np.random.default_rng(0).normal(size=200_000) * 1000).round().astype(dtype) + 0
    assert np.array_equal(flow.tensor(array).argsort().numpy(), array.argsort(kind="stable"))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_extremes_of_short_lines_take_the_first_nan_or_tie(dtype):
    values = [-np.inf, -1, -0.0, 0, 2, np.inf, np.nan]
    array = np.random.default_rng(0).choice(values, (3000, 4)).astype(dtype)
    assert np.array_equal(flow.tensor(array).argmax(1).numpy(), array.argmax(1))
    assert np.array_equal(flow.tensor(array).argmin(1).numpy(), array.argmin(1))
