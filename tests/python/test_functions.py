"""The tensor functions that samples cannot state, and what samples are too small to show."""

import math

import numpy as np
import pytest
import torch

import oneflow as flow
from oracle import assert_same_as_torch


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape) for shape in shapes]


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk->ik", [(2, 3), (3, 4)]),
        ("bhid, bhjd -> bhij", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("ii", [(3, 3)]),
        ("iji->j", [(3, 2, 3)]),
        ("bA", [(2, 3)]),
        ("i,j", [(2,), (3,)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...->...", [(2, 3, 4)]),
        ("...i,i->", [(2, 3), (3,)]),
        ("bn,anm,bm->ba", [(2, 3), (4, 3, 5), (2, 5)]),
        ("ij,ij->i", [(2, 1), (2, 3)]),
        (",i->i", [(), (3,)]),
        ("ab,bc,cd,da", [(2, 3), (3, 4), (4, 5), (5, 2)]),
        ("ij,jk->ik", [(2, 0), (0, 3)]),
    ],
)
def test_einsum(equation, shapes):
    assert_same_as_torch(lambda fw, *operands: fw.einsum(equation, *operands), normal(*shapes), "float64")


def test_einsum_takes_sublists_and_a_list_of_operands():
    arrays = normal((2, 3, 4), (4, 5))
    assert_same_as_torch(lambda fw, a, b: fw.einsum(a, [..., 0, 1], b, [1, 2], [2, ..., 0]), arrays, "float32")
    assert_same_as_torch(lambda fw, a, b: fw.einsum(a, [3, 0, 1], b, [1, 2]), arrays, "float32")
    assert_same_as_torch(lambda fw, a, b: fw.einsum("abc,cd", [a, b]), arrays, "float32")


@pytest.mark.parametrize("equation", ["ij", "i,ij", "ij,ij", "ij,jk->ii", "ij,jk->z", "i1,jk", "ii,jk", "..i,jk"])
def test_einsum_rejects_subscripts_that_do_not_fit(equation):
    with pytest.raises(RuntimeError, match="einsum"):
        flow.einsum(equation, flow.ones(2, 3), flow.ones(3, 4))


@pytest.mark.parametrize("dims", [0, 2, ([1, 2], [0, 1]), ([2], [1])])
def test_tensordot(dims):
    assert_same_as_torch(lambda fw, a, b: fw.tensordot(a, b, dims), normal((2, 3, 4), (3, 4, 5)), "float64")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_nextafter_bit_for_bit(dtype):
    def bits(fw):
        limits = fw.finfo(getattr(fw, dtype))
        sizes = fw.tensor([0, limits.tiny * limits.eps, limits.tiny, 1, limits.max, math.inf], dtype=fw.float64)
        points = fw.cat([sizes, -sizes]).to(getattr(fw, dtype))
        return fw.nextafter(points[:, None], points).view(fw.uint8).tolist()

    assert bits(flow) == bits(torch)


@pytest.mark.parametrize("name", ["ndtri", "log_ndtr"])
@pytest.mark.parametrize(("dtype", "bound"), [("float32", 2e-6), ("float64", 1e-10)])
def test_the_tails_of_the_normal_distribution(name, dtype, bound):
    points = np.geomspace(np.finfo(dtype).tiny, 0.4, 999) if name == "ndtri" else np.linspace(-60, 3, 999)
    points = points.astype(dtype)
    exact = getattr(torch.special, name)(torch.tensor(points).double())
    np.testing.assert_allclose(getattr(flow.special, name)(flow.tensor(points)).numpy(), exact.numpy(), rtol=bound)


@pytest.mark.parametrize("name", ["i0e", "i1e"])
@pytest.mark.parametrize(("dtype", "bound"), [("float32", 2e-6), ("float64", 1e-13)])
def test_bessel_functions_on_both_sides_of_their_split(name, dtype, bound):
    points = np.linspace(-40, 40, 999, dtype=dtype)
    exact = getattr(torch.special, name)(torch.tensor(points).double())
    np.testing.assert_allclose(getattr(flow.special, name)(flow.tensor(points)).numpy(), exact.numpy(), rtol=bound)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_slogdet_beyond_the_range_of_the_determinant(scale):
    assert_same_as_torch(lambda fw, a: fw.linalg.slogdet(a * scale)[1], normal((3, 5, 5)), "float64")


def test_distances_too_many_to_differentiate_at_once():
    assert_same_as_torch(lambda fw, a, b: fw.cdist(a, b, 1), normal((131, 260), (130, 260)), "float64")


def test_clamp_refuses_a_bound_that_would_wrap_around():
    with pytest.raises(RuntimeError, match="300 overflows"):
        flow.ones(2, dtype=flow.uint8).clamp(0, 300)


def test_results_that_depend_on_flags():
    x = flow.tensor([[3, 0], [3, 1]])
    assert [part.tolist() for part in x.nonzero(as_tuple=True)] == [[0, 1, 1], [0, 0, 1]]
    assert x.unique().tolist() == [0, 1, 3]
    assert [part.tolist() for part in flow.unique(x, return_counts=True)] == [[0, 1, 3], [1, 1, 2]]
    assert [part.tolist() for part in x.unique_consecutive(True)] == [[3, 0, 3, 1], [[0, 1], [2, 3]]]


@pytest.mark.parametrize("bounds", [[(1, 3, 1)], [(None, None, None), (0, 5, 2)], [(2, None, -1), (-1, 0, -2)]])
def test_slice_and_slice_update(bounds):
    array = np.arange(20).reshape(4, 5)
    key = tuple(slice(*triple) for triple in bounds)
    x = flow.tensor(array)
    assert flow.slice(x, bounds).tolist() == array[key].tolist()
    array[key] *= -1
    assert flow.slice_update(x, flow.tensor(array[key]), bounds).tolist() == x.tolist() == array.tolist()


def test_typed_constructors():
    x = flow.LongTensor([[1.5, 2]])
    assert (x.tolist(), x.dtype, x.type()) == ([[1, 2]], flow.int64, "oneflow.LongTensor")
    assert isinstance(x, flow.LongTensor) and not isinstance(x, flow.FloatTensor)
    assert flow.HalfTensor(2, 3).shape == (2, 3) and x.new(4).dtype is x.new([1.0]).dtype is flow.int64
    assert x.type(flow.DoubleTensor).dtype is x.type("torch.DoubleTensor").dtype is flow.float64
    with pytest.raises(ValueError, match="Tenser"):
        x.type("oneflow.FloatTenser")
    flow.set_default_tensor_type("oneflow.DoubleTensor")
    try:
        assert flow.Tensor(1).dtype is flow.float64
    finally:
        flow.set_default_tensor_type(flow.FloatTensor)


def test_arguments_by_their_other_names():
    x = flow.arange(6.0).view(2, 3)
    assert x.scatter(1, flow.tensor([[0], [2]]), value=9).tolist() == [[9, 1, 2], [3, 4, 9]]
    assert flow.expand(x, 2, -1, -1).shape == flow.zeros(2, 2, 3, layout=x.layout).shape
    assert flow._C.gather(x, flow.tensor([1]), axis=0).tolist() == [[3, 4, 5]]
    assert flow.tensor([np.array(1.5), np.array(2)]).tolist() == [1.5, 2]
    with pytest.raises(TypeError, match="item 1 is float"):
        x.reshape(2, 3.0)


def test_a_view_that_changed_in_place_still_writes_to_its_base():
    leaf = flow.ones(2, 3, requires_grad=True)
    base = leaf * 1
    base[:1].squeeze_(0).mul_(3)
    base.t_().sum().backward()
    assert (base.shape, leaf.grad.tolist()) == ((3, 2), [[3, 3, 3], [1, 1, 1]])
    with pytest.raises(RuntimeError, match="leaf"):
        leaf.unsqueeze_(0)


def test_a_singular_matrix_has_a_gradient_of_its_determinant():
    matrix = flow.tensor([[1.0, 2.0], [2.0, 4.0]], dtype=flow.float64, requires_grad=True)
    flow.linalg.det(matrix).backward()
    np.testing.assert_allclose(matrix.grad.numpy(), [[4, -2], [-2, 1]])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "int8"])
@pytest.mark.parametrize("shape", [(70000,), (3, 5000), (700, 33)])
def test_long_lines_sort_stably(dtype, shape):
    array = np.round(normal(shape)[0] * 30).astype(dtype) * np.array(3, dtype)
    if dtype.startswith("float"):
        array.flat[::97], array.flat[::89] = np.nan, -0.0

    def run(fw, dim):
        x = fw.tensor(array)
        orders = [x.argsort(dim=dim, descending=descending, stable=True) for descending in (False, True)]
        extremes = [x.argmax(dim), x.argmin(dim), x.median(dim)[0], x.topk(3, dim)[0], x.kthvalue(2, dim)[0]]
        return [result.numpy() for result in orders + extremes]

    for dim in range(len(shape)):
        for ours, theirs in zip(run(flow, dim), run(torch, dim), strict=True):
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", ["logical_and", "logical_xor", "bitwise_or", "greater", "add", "maximum"])
@pytest.mark.parametrize("other_shape", [(70, 131), (131,), (70, 1), ()])
def test_large_masks(name, other_shape):
    a, b = (np.asarray(array > 0) for array in normal((70, 131), other_shape))
    expected = getattr(np, name)(a, b)
    x = flow.tensor(a)
    assert np.array_equal((~x).numpy(), ~a)
    assert np.array_equal(getattr(flow, name)(x, flow.tensor(b), out=x).numpy(), expected)


@pytest.mark.parametrize("other_shape", [(131,), (70, 1)])
def test_broadcasting_in_place_meets_each_element_once(other_shape):
    a, b = normal((70, 131), other_shape)
    assert np.array_equal(flow.tensor(a).add_(flow.tensor(b)).numpy(), a + b)


@pytest.mark.parametrize("shape", [(70_001,), (1030, 131), (40_000, 3), (3, 40_000), (0, 40)])
def test_reductions_that_prepare_their_elements(shape):
    array = np.round(normal(shape)[0] * 3)
    holed = np.where(array == 1, np.nan, array)
    for dim in [None, *range(len(shape))]:
        for view in (lambda x: x, lambda x: x[:1].expand(len(array), *shape[1:]) if len(x) else x):
            ours, theirs = ([view(fw.tensor(a).float()) for a in (array, holed)] for fw in (flow, torch))
            np.testing.assert_allclose(ours[0].norm(2, dim).numpy(), theirs[0].double().norm(2, dim), rtol=1e-6)
            assert ours[1].nansum(dim).tolist() == theirs[1].nansum(dim).tolist()


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "logcumsumexp"])
def test_scans_of_many_lines_side_by_side(name):
    assert_same_as_torch(lambda fw, x: getattr(x, name)(1), normal((3, 5, 300)), "float64")


@pytest.mark.parametrize("size", [8, 9, 70])
def test_factorizations_of_larger_matrices(size):
    def results(fw, a, b):
        symmetric = a @ a.mT + fw.eye(size, dtype=a.dtype)
        found = fw.linalg.solve(a, b), fw.linalg.slogdet(a)[1], fw.linalg.cholesky(symmetric), *fw.linalg.qr(a)
        return *found, fw.linalg.svdvals(a), fw.linalg.eigvalsh(symmetric), fw.linalg.pinv(b)

    a, b = normal((2, size, size), (2, size, 3))
    assert_same_as_torch(results, [a / size**0.5 + 2 * np.eye(size), b], "float64")


@pytest.mark.parametrize("shape", [(2, 20, 20), (25, 12), (12, 25)])
def test_lu_of_larger_matrices(shape):
    assert_same_as_torch(lambda fw, a: tuple(fw.linalg.lu(a)[1:]), normal(shape), "float64")


def test_the_ex_forms_report_each_matrix_of_a_batch():
    batch = flow.tensor([[[2.0, 0], [0, 4]], [[1, 2], [2, 4]]])
    for function in (flow.linalg.inv_ex, flow.linalg.cholesky_ex, flow.linalg.lu_factor_ex):
        assert (function(batch).info.tolist(), function(batch).info.dtype) == ([0, 2], flow.int32)
    assert flow.linalg.inv_ex(batch).inverse[0].tolist() == [[0.5, 0], [0, 0.25]]
    assert flow.ones(2, 1).lu_solve(*batch[0].lu()).tolist() == [[0.5], [0.25]]


@pytest.mark.parametrize("upper", [False, True])
def test_the_gradient_of_cholesky_inverse(upper):
    def invert(fw, a):
        return fw.cholesky_inverse((a.triu() if upper else a.tril()) + 5 * fw.eye(12), upper)

    assert_same_as_torch(invert, normal((2, 12, 12)), "float64")


@pytest.mark.parametrize(("least", "rank"), [(1, 80), (1e-5, 80), (1e-11, 79), (0, 79)])
def test_least_squares_finds_the_rank(least, rank):
    (left, _, right), sides = np.linalg.svd(normal((100, 80))[0], full_matrices=False), normal((100, 70))[0]
    matrix = left * np.append(np.ones(79), least) @ right
    found = flow.linalg.lstsq(flow.tensor(matrix), flow.tensor(sides), 1e-8)
    assert found.rank.item() == rank
    np.testing.assert_allclose(
        found.solution.numpy(), np.linalg.lstsq(matrix, sides, 1e-8)[0], atol=1e-9 + 1e-4 * (least == 1e-5)
    )


def test_integer_convolutions_are_exact():
    images, filters = flow.full((1, 1, 2, 2), 2**60 + 1), flow.ones(1, 1, 2, 2, dtype=flow.int64)
    assert flow.conv2d(images, filters).item() == flow.conv_transpose2d(images, filters, padding=1).item() == 2**62 + 4


@pytest.mark.parametrize(
    "options", [{}, {"spacing": 0.5, "dim": 1, "edge_order": 2}, {"spacing": [2.0, 3.0], "dim": (-1, 0)}]
)
def test_gradient(options):
    assert_same_as_torch(lambda fw, x: fw.gradient(x, **options), normal((3, 5)), "float64")


def test_gradient_at_uneven_coordinates():
    arrays = [*normal((5, 2)), np.array([0, 1, 1.5, 4, 4.2])]
    assert_same_as_torch(lambda fw, y, x: fw.gradient(y, spacing=[x], dim=0, edge_order=2), arrays, "float64")


@pytest.mark.parametrize(
    "call",
    [
        lambda fw, x: fw.histogram(x),
        lambda fw, x: x.histogram(4, range=(-1, 0.5), weight=x.abs(), density=True),
        lambda fw, x: fw.histogram(x.round(), fw.tensor([-1, 0, 0.5, 1], dtype=x.dtype)),
        lambda fw, x: fw.histogram(x * 0, 2),
        lambda fw, x: fw.histogram(x[:0], 2),
    ],
)
def test_histogram(call):
    ours, theirs = (call(fw, fw.tensor(normal((9, 7))[0])) for fw in (flow, torch))
    np.testing.assert_allclose(ours.hist.numpy(), theirs.hist.numpy(), strict=True)
    np.testing.assert_allclose(ours.bin_edges.numpy(), theirs.bin_edges.numpy(), atol=1e-12, strict=True)


@pytest.mark.parametrize(("rows", "columns"), [(20, 9), (5, 30)])
def test_low_rank_decompositions_recover_a_matrix_of_that_rank(rows, columns):
    left, right = map(flow.tensor, normal((2, rows, 3), (3, columns)))
    matrix = left @ right
    for function, expected in ((flow.svd_lowrank, matrix), (flow.pca_lowrank, matrix - matrix.mean(-2, True))):
        u, s, v = function(matrix, 4)
        assert s.shape == (2, 4)
        flow.testing.assert_close(u * s.unsqueeze(-2) @ v.mT, expected)


@pytest.mark.parametrize("fw", [flow, torch], ids=["oneflow", "torch"])
def test_set_and_apply(fw):
    source, x = fw.arange(6.0), fw.ones(1)
    assert x.set_(source, 1, (2, 2), (1, 3)).tolist() == [[1, 4], [2, 5]]
    x.apply_(lambda element: -element)
    assert source.tolist() == [0, -1, -2, 3, -4, -5]
    assert x.set_(source).data_ptr() == source.data_ptr() and x.set_().shape == (0,)
    assert x.resize_(1, 2, 3, 4, memory_format=fw.channels_last).stride() == (24, 1, 8, 2)
    with pytest.raises(RuntimeError):
        x.set_(source.double())


@pytest.mark.parametrize(
    "call",
    [
        lambda fw, x: fw.zeros(2, out=fw.empty(0, dtype=fw.int64)),
        lambda fw, x: fw.arange(0, 0.3, 0.1, out=fw.empty(0, dtype=fw.float64)),
        lambda fw, x: fw.max(x, 0, out=[fw.empty(0), fw.empty(0, dtype=fw.int64)])[1],
        lambda fw, x: fw.tensor([x[0, :1], x[1, :1]]),
        lambda fw, x: fw.isin(element=2, test_elements=x),
        lambda fw, x: fw.vdot(x[0], other=x[1]),
        lambda fw, x: fw.linalg.vander(x[0], N=3),
        lambda fw, x: fw.linalg.lstsq(x, b=x * 0).solution.abs(),
        lambda fw, x: fw.tensordot(x, x, fw.tensor([2])),
    ],
)
def test_other_forms_of_arguments(call):
    ours, theirs = (call(fw, fw.tensor([[1.0, 2.0], [3.0, 0.0]])) for fw in (flow, torch))
    np.testing.assert_array_equal(ours.numpy(), theirs.numpy(), strict=True)


def test_oneflows_keywords_on_shared_names():
    labels = flow.tensor([1, 0, 1])
    assert labels.argwhere(dtype=flow.int32).dtype == flow.int32
    assert labels.unique(return_counts=True, dtype=flow.int32)[1].dtype == flow.int32
    assert flow.nn.functional.one_hot(labels[:1], 3, on_value=5, off_value=-1).tolist() == [[-1, 5, -1]]
    layers = [flow.nn.Dropout(0.5, generator=flow.Generator().manual_seed(1)) for _ in range(2)]
    plain, added = layers[0](flow.ones(64)), layers[1](flow.ones(64), addend=flow.full((64,), 3.0))
    assert set(plain.tolist()) == {0, 2} and added.tolist() == (plain + 3).tolist()


@pytest.mark.parametrize("shape", [(8, 8), (8, 1), (2, 8), (8, 5)])
def test_the_largest_matrices_whose_workspace_is_on_the_stack(shape):
    (matrix,), rows = normal(shape), shape[0]
    a = flow.tensor(matrix)
    u, s, vh = flow.linalg.svd(a)
    flow.testing.assert_close(u[:, : len(s)] * s @ vh[: len(s)], a)
    flow.testing.assert_close(flow.matmul(*flow.linalg.qr(a, "complete")), a)
    flow.testing.assert_close(flow.linalg.eigh(a @ a.T)[0].flip(0)[: len(s)], s * s)
    np.testing.assert_allclose(flow.linalg.lstsq(a, flow.eye(rows).double())[0].numpy(), np.linalg.pinv(matrix))


def test_random_bits_are_those_of_philox():
    seed, call = 0x1234_5678_9ABC_DEF0, 1

    def block(position):
        state, keys = [position, 0, call, 0], [seed % 2**32, seed >> 32]
        for _ in range(10):
            (a, b), (c, d) = divmod(0xD2511F53 * state[0], 2**32), divmod(0xCD9E8D57 * state[2], 2**32)
            state = [c ^ state[1] ^ keys[0], d, a ^ state[3] ^ keys[1], b]
            keys = [(keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32]
        return state

    flow.manual_seed(seed)
    flow.rand(1)
    with flow.random.fork_rng():
        flow.rand(5)
    assert flow.rand(600).tolist() == [(word >> 8) / 2**24 for position in range(150) for word in block(position)]


def test_resizing_keeps_the_leading_elements():
    x = flow.arange(6)
    assert x.resize_(2, 2).tolist() == [[0, 1], [2, 3]]
    assert (x.resize_as_(flow.ones(9))[:6].tolist(), x.shape) == ([0, 1, 2, 3, 4, 5], (9,))


def test_every_order_of_a_permutation_is_as_likely():
    flow.manual_seed(0)
    counts = np.unique([flow.randperm(3).tolist() for _ in range(3000)], axis=0, return_counts=True)[1]
    np.testing.assert_allclose(counts, [500] * 6, atol=80)


@pytest.mark.parametrize(
    ("draw", "mean", "variance"),
    [
        (lambda x: x.exponential_(2.0), 0.5, 0.25),
        (lambda x: x.geometric_(0.4), 2.5, 3.75),
        (lambda x: x.bernoulli_(0.2), 0.2, 0.16),
        (lambda x: x.random_(2, 7), 4, 2),
        (lambda x: x.log_normal_(1.0, 0.5).log(), 1, 0.25),
        (lambda x: ((x.cauchy_(1.0, 2.0) - 1) / 2).atan(), 0, math.pi**2 / 12),
        (lambda x: flow.normal(x.fill_(3), 2.0), 3, 4),
    ],
)
def test_random_fills_have_their_moments(draw, mean, variance):
    flow.manual_seed(0)
    values = draw(flow.empty(100_000))
    assert values.mean().item() == pytest.approx(mean, abs=0.02 * math.sqrt(variance))
    assert values.var().item() == pytest.approx(variance, rel=0.04)


@pytest.mark.slow
def test_more_elements_than_32_bits_count():
    count = 2**31 + 1000
    x = flow.full([count], 1, dtype=flow.uint8)
    x[-1] = 7
    x[flow.tensor([2**31 + 5])] = 3
    assert x.sum().item() == count + 8
    assert (x[2**31 + 5].item(), x[flow.tensor([0, count - 1])].tolist()) == (3, [1, 7])
    assert x.add_(1).view(8, -1).sum(1)[-1].item() == 2 * (count // 8) + 8
    assert (x.argmax().item(), x.gather(0, flow.tensor([count - 1])).item()) == (count - 1, 8)
