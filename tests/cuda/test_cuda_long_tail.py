"""The portable kernels, scans and sorts against the CPU, at sizes that cross the borders of warps, blocks and tiles."""

import math

import numpy as np
import pytest
from comparison import results_and_gradients

import oneflow as flow
import oneflow.nn.functional as F

RANDOM = np.random.default_rng(0)


def floats(*shape, dtype=flow.float32):
    return flow.tensor(RANDOM.standard_normal(shape)).to(dtype)


def whole(high, *shape, low=0, dtype=flow.int64):
    return flow.tensor(RANDOM.integers(low, high, shape)).to(dtype)


def with_ties(*shape, dtype=flow.float32):
    """Few distinct values, with NaN, both zeros and both infinities among them."""
    choices = [math.nan, math.inf, -math.inf, -0.0, *range(-9, 10)]
    return flow.tensor(RANDOM.choice(choices, shape)).to(dtype)


def results_on(device, function, tensors, grad):
    inputs = [tensor.detach().clone().to(device) for tensor in tensors]
    inputs = [tensor.requires_grad_(grad and tensor.is_floating_point()) for tensor in inputs]
    results = results_and_gradients(function, inputs)
    assert all(result.device.type == device for result in results)
    return [result.detach().cpu() for result in results]


def check(function, *tensors, grad=False, exact=False):
    actual, expected = (results_on(device, function, tensors, grad) for device in ("cuda", "cpu"))
    tolerance = 0 if exact else 1e-4
    flow.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


# Indexing


@pytest.mark.parametrize("width", [1, 3, 4, 40, 301])
def test_rows_are_taken_and_their_gradients_add_up(width):
    check(lambda table, rows: F.embedding(rows, table), floats(7, width), whole(7, 5, 13), grad=True)


def test_a_thread_takes_several_columns_of_a_large_result():
    check(lambda table, rows: table[rows], whole(100, 3, 1025, dtype=flow.uint8), whole(3, 1024), exact=True)


def test_several_indices_pick_from_a_permuted_tensor():
    indices = whole(5, 9, 1, low=-5), whole(6, 8, low=-6)
    check(lambda x, i, j: x.permute(5, 0, 3, 1, 4, 2)[:, :, i, j], floats(2, 6, 4, 5, 3, 3), *indices, grad=True)


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_gather_and_scatter(dim):
    check(lambda x, index: x.transpose(0, 2).gather(dim, index), floats(70, 6, 5), whole(4, 4, 5, 67), grad=True)
    distinct = floats(5, 6, 70).argsort(dim)
    check(lambda x, index, src: x.scatter(dim, index, src), floats(5, 6, 70), distinct, floats(5, 6, 70), exact=True)


@pytest.mark.parametrize(
    "dtype", [flow.bool, flow.int8, flow.float16, flow.bfloat16, flow.int64, flow.float64], ids=str
)
def test_additions_that_meet_lose_nothing_and_spare_their_neighbours(dtype):
    tensors = whole(2, 11, dtype=dtype), 2 * whole(5, 400) + 1, whole(2, 400, dtype=dtype)
    check(lambda x, index, src: x.scatter_add(0, index, src), *tensors, exact=True)


@pytest.mark.parametrize("reduce", ["amax", "amin", "prod"])
@pytest.mark.parametrize("include_self", [False, True])
def test_scatter_reduce(reduce, include_self):
    tensors = with_ties(90, 3), whole(90, 300, 3), with_ties(300, 3)
    check(lambda x, index, src: x.scatter_reduce(0, index, src, reduce, include_self=include_self), *tensors)


def test_bincount():
    check(lambda x, weights: (flow.bincount(x), flow.bincount(x, weights)), whole(9, 700), floats(700))


@pytest.fixture
def deterministic():
    flow.use_deterministic_algorithms(True)
    yield
    flow.use_deterministic_algorithms(False)


@pytest.mark.usefixtures("deterministic")
@pytest.mark.parametrize("dim", [0, 1])
def test_deterministic_updates_come_in_the_cpus_order(dim):
    x, src = floats(300, 301), floats(300, 301)
    places, index = whole(5, src.shape[dim]), whole(5, 300, 301)
    for _ in range(2):  # the stand-in runs threads forwards and backwards by turns
        check(lambda x, places, src: x.index_add(dim, places, src), x, places, src, exact=True)
        check(lambda x, places, src: x.index_copy(dim, places, src), x, places, src, exact=True)
        check(
            lambda x, index, src: (x.scatter(dim, index, src), x.scatter_add(dim, index, src)),
            x,
            index,
            src,
            exact=True,
        )
        check(flow.bincount, index[0], src[0], exact=True)


# Scans

# Within a run, a tile, several tiles and several pieces; and lines that are adjacent, a few apart and far apart.
LINES = [(300, 1, 1), (70, 3, 1), (3, 129, 1), (2, 1025, 1), (1, 6200, 1), (2, 700, 3), (1, 200, 35), (3, 5, 130)]


@pytest.mark.parametrize("shape", LINES, ids=str)
def test_scans(shape):
    check(lambda x: x.cumsum(1), whole(1000, *shape, low=-1000), exact=True)
    check(lambda x: x.logcumsumexp(1), floats(*shape))
    check(lambda x: (*x.cummax(1), *x.cummin(1)), whole(3000, *shape, dtype=flow.float32), exact=True)


@pytest.mark.parametrize("shape", [(2, 9, 3), (1, 4200, 1), (2, 300, 5)], ids=str)
def test_the_gradient_of_a_product_scans_backwards(shape):
    check(lambda x: x.cumprod(1), 1 + floats(*shape) / 100, grad=True)


def test_scans_carry_nan_and_infinity():
    check(lambda x: (*x.cummax(1), x.cumsum(1), x.logcumsumexp(1)), with_ties(40, 30))


@pytest.mark.parametrize("shape", [(1,), (5000,), (7, 1, 11, 61)], ids=str)
def test_true_elements_are_found_and_filled_in_order(shape):
    mask = floats(*shape) > 0.3
    check(lambda mask: mask.nonzero(), mask, exact=True)
    check(lambda x, mask, source: x.masked_scatter(mask, source), floats(*shape), mask, floats(5000), exact=True)


# Sorting


@pytest.mark.parametrize("shape", [(300, 1, 1), (70, 3, 2), (3, 257, 1), (1, 2048, 1), (1, 4100, 2)], ids=str)
@pytest.mark.parametrize("dtype", [flow.float32, flow.float64], ids=str)
def test_sorts_are_stable(shape, dtype):
    check(lambda x: (x.argsort(1), x.argsort(1, descending=True)), with_ties(*shape, dtype=dtype), exact=True)


@pytest.mark.parametrize("dtype", [flow.bool, flow.uint8, flow.int8, flow.int32, flow.int64, flow.bfloat16], ids=str)
def test_extreme_values_do_not_tie_with_padding(dtype):
    limits = flow.iinfo(dtype) if dtype in (flow.int32, flow.int64) else flow.iinfo(flow.int8)
    x = flow.tensor(RANDOM.choice([limits.min, -1, 0, 1, limits.max], 37)).to(dtype)
    check(lambda x: (x.argsort(), x.argsort(descending=True)), x, exact=True)


@pytest.mark.parametrize("k", [2, 50, 2049, 5000])
def test_top_k_of_several_tiles(k):
    check(lambda x: x.topk(k), floats(1, 8200).round(decimals=2), exact=True)


@pytest.mark.parametrize("shape", [(300, 1, 1), (9, 40, 3), (2, 4100, 1), (1, 50_000, 1), (2, 3, 16_400)], ids=str)
def test_the_first_of_equal_extremes_wins(shape):
    check(lambda x: (x.argmax(1), x.argmin(1)), floats(*shape).round(), exact=True)


def test_ranks_and_searches():
    check(lambda x: (*x.median(1), *x.kthvalue(7, 0)), whole(50, 9, 300, dtype=flow.float32), exact=True)
    tensors = with_ties(3, 40).sort().values, with_ties(3, 100)
    check(lambda rows, x: (flow.searchsorted(rows, x), flow.searchsorted(rows, x, right=True)), *tensors, exact=True)


@pytest.mark.parametrize("count", [1, 2, 1000])
def test_draws_give_the_cpus_permutation(count):
    check(flow._C.permutation_from, whole(2**63 - 1, count), exact=True)


@pytest.mark.parametrize("count", [1, 64, 65, 300])
def test_non_maximum_suppression(count):
    corners = whole(30, count, 2, dtype=flow.float32)
    boxes = flow.cat([corners, corners + whole(12, count, 2, low=4)], 1)
    check(lambda boxes: flow._C.suppress_overlaps(boxes, 0.3), boxes, exact=True)


# Images

FORMATS = pytest.mark.parametrize("layout", [flow.contiguous_format, flow.channels_last], ids=str)


def images(layout, *shape):
    return floats(*shape).contiguous(memory_format=layout)


@FORMATS
@pytest.mark.parametrize("window", [(3, 2, 1), (2, 3), ((2, 3), (1, 2), 1, (3, 1), True), (2, 1, 1, (12, 2))], ids=str)
def test_max_pool(layout, window):
    check(lambda x: F.max_pool2d(x, *window, return_indices=True), images(layout, 2, 5, 11, 14).round(), grad=True)
    check(lambda x: F.max_pool2d(x, *window, return_indices=True), with_ties(2, 5, 11, 14), exact=True)


@FORMATS
@pytest.mark.parametrize(
    "window",
    [(3, 2, 1), (3, 2, 1, True, False), ((2, 5), 4, 1, True, True), (2, 1, 0, False, True, 3), (11, 9, 2)],
    ids=str,
)
def test_average_pool(layout, window):
    check(lambda x: F.avg_pool2d(x, *window), images(layout, 2, 5, 12, 18), grad=True)


@FORMATS
@pytest.mark.parametrize("size", [1, (1, 2), (5, 4), (13, 20)], ids=str)
def test_adaptive_pools(layout, size):
    check(lambda x: F.adaptive_avg_pool2d(x, size), images(layout, 2, 5, 11, 14), grad=True)
    check(lambda x: F.adaptive_max_pool2d(x, size, return_indices=True), images(layout, 2, 5, 11, 14), grad=True)


@FORMATS
@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
def test_borders(layout, mode):
    check(lambda x: F.pad(x, (3, 2, 4, -1), mode), images(layout, 2, 3, 5, 37), grad=True)


@FORMATS
@pytest.mark.parametrize("size", [(4, 31), (23, 5)], ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {"mode": "nearest"},
        {"mode": "nearest-exact"},
        {"mode": "bilinear"},
        {"mode": "bicubic", "align_corners": True},
        {"mode": "bilinear", "antialias": True},
        {"mode": "bicubic", "antialias": True},
    ],
    ids=str,
)
def test_interpolation(layout, size, options):
    check(lambda x: F.interpolate(x, size, **options), images(layout, 2, 3, 11, 14), grad=True)


def test_interpolated_bytes_round_and_saturate():
    check(
        lambda x: F.interpolate(x, (2, 40), mode="bicubic"), 255 * whole(2, 1, 3, 2, 20, dtype=flow.uint8), exact=True
    )


@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(("mode", "rank"), [("nearest", 3), ("bilinear", 2), ("bilinear", 3), ("bicubic", 2)])
def test_grid_sampling(mode, rank, padding_mode):
    tensors = floats(2, 3, *(4, 5, 6)[:rank]), floats(2, *(9, 17, 1)[:rank], rank)
    check(lambda x, grid: F.grid_sample(x, grid, mode, padding_mode, align_corners=rank == 3), *tensors, grad=True)


@pytest.mark.parametrize("window", [(3, 1, 1, 1), ((2, 3), (3, 2), (4, 0), (2, 3)), (4, 1, 0, 4)], ids=str)
def test_patches(window):
    check(lambda x: F.unfold(x, *window), floats(2, 2, 9, 37), grad=True)


def test_flips_and_triangles():
    check(lambda x: (x.flip(0), x.flip(2), x.triu(2), x.tril(-1), x.triu(-99)), floats(3, 9, 37), exact=True)


# Losses and bags


def test_ctc_loss():
    def loss(scores, targets, steps, lengths):
        return F.ctc_loss(scores.log_softmax(2), targets, steps, lengths, reduction="none", zero_infinity=True)

    lengths = flow.tensor([40, 13, 2, 9]), flow.tensor([17, 0, 5, 3])
    check(loss, floats(40, 4, 6), whole(6, 4, 17, low=1), *lengths, grad=True)


def test_multilabel_margins():
    check(F.multilabel_margin_loss, floats(9, 37), whole(37, 9, 37, low=-1), grad=True)


@pytest.mark.parametrize("mode", ["sum", "max"])
def test_embedding_bags(mode):
    tensors = floats(9, 37).round(), whole(9, 50), flow.tensor([0, 7, 7, 30])
    check(
        lambda table, rows, starts: F.embedding_bag(rows, table, starts, mode=mode, padding_idx=2), *tensors, grad=True
    )


def test_a_progression_reads_its_start_on_either_device():
    check(lambda start: flow._C.progression(300, start, 2, flow.float32, start.device), flow.tensor(0.5), exact=True)


# Bad data

BAD_CALLS = {
    "index": lambda x, bad: x[bad],
    "index_put": lambda x, bad: x.index_put_((bad,), x[:3].clone(), accumulate=True),
    "index_select": lambda x, bad: x.index_select(1, bad),
    "gather": lambda x, bad: x.gather(1, bad[None]),
    "scatter": lambda x, bad: x.scatter_(1, bad[None], 1.0),
    "count_positions": lambda _, bad: flow._C.count_positions(bad, None, 4, flow.int64),
    "masked_scatter": lambda x, _: x.masked_scatter(x == 0, x[0]),
    "find_ranked": lambda x, bad: flow._C.find_ranked(x[:3], bad[:, None], 1),
    "sum_bags": lambda x, bad: flow._C.sum_bags(x, bad, bad.clamp(0, 1), None, 2),
    "find_bag_maxima": lambda x, bad: flow._C.find_bag_maxima(x, bad.clamp(0, 1), bad, 2),
    "max_pool2d_backward": lambda x, bad: flow._C.max_pool2d_backward(
        x[None, None, :1, :3], bad.view(1, 1, 1, 3), (2, 2)
    ),
    "count_violations": lambda x, bad: flow._C.count_violations(x[0, :3], bad),
    "ctc_steps": lambda x, bad: flow._C.ctc_losses(x[:, None], bad[None, :1], bad[1:2], bad[:1], 0),
    "ctc_length": lambda x, bad: flow._C.ctc_losses(x[:, None], bad[None, :1], bad[:1], bad[1:2], 0),
    "ctc_label": lambda x, bad: flow._C.ctc_losses(x[:, None], bad[None, 1:], bad[:1], bad[:1], 0),
    "check_condition": lambda x, _: flow._C.check_condition(x.any(), "nothing is set"),
}


@pytest.mark.parametrize("value", [-7, 2**40])
@pytest.mark.parametrize("name", BAD_CALLS)
def test_bad_data_raises_the_cpus_error_and_leaves_the_device_usable(name, value):
    errors = []
    for device in ("cpu", "cuda"):
        x = flow.zeros(4, 5, device=device)
        with pytest.raises((IndexError, RuntimeError)) as raised:
            BAD_CALLS[name](x, flow.tensor([1, value, 0], device=device)).cpu()
        errors.append((raised.type, str(raised.value).rpartition("(): ")[2]))
        assert flow.ones_like(x).sum().item() == 20
    assert errors[0] == errors[1]


def test_a_bad_index_is_skipped_and_the_others_still_write():
    x = flow.zeros(3, 4, device="cuda")
    with pytest.raises(IndexError, match="index 3 is out of range for dimension 0 of size 3"):
        x.index_put_((flow.tensor([3, 1], device="cuda"), flow.tensor([0, 2], device="cuda")), x.new_ones(2)).cpu()
    assert x.nonzero().tolist() == [[1, 2]]
