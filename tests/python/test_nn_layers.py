"""Each layer has PyTorch's state, repr, outputs, gradients and errors."""

import numpy as np
import pytest
import torch

import oneflow as flow
from oneflow import nn

RNG = np.random.default_rng(0)
ROWS, SIGNAL, IMAGES = RNG.normal(size=(5, 6)), RNG.normal(size=(3, 4, 6)), 4 * RNG.normal(size=(2, 4, 7, 6))
IDS, CLASSES, CHANCES = np.array([[1, 4, 1], [0, 6, 1]]), np.array([0, 5, 2, 2, 1]), RNG.random((5, 6))
WEIGHTS, SIGNS, VOLUMES = RNG.random(6), np.array([1, -1, -1, 1, -1]), RNG.normal(size=(2, 4, 5, 4, 6))
MEMORY, OTHER_ROWS = RNG.normal(size=(5, 4, 6)), RNG.normal(size=(5, 6))
CAUSAL, PADDING = np.triu(np.ones((3, 3), bool), 1), np.arange(3) >= np.array([[3], [1], [2], [3]])
BY_RANK = {1: SIGNAL, 2: IMAGES, 3: VOLUMES}


def case(name, inputs, *args, **kwargs):
    shown = [repr(value) for value in args] + list(kwargs)
    inputs = inputs if isinstance(inputs, list) else [inputs]
    return pytest.param(name, inputs, args, kwargs, id=f"{name}({','.join(shown)})")


PLAIN_ACTIVATIONS = """
    ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh LeakyReLU LogSigmoid Mish PReLU ReLU ReLU6 SELU SiLU Sigmoid
    Softmax2d Softplus Softshrink Softsign Tanh Tanhshrink
""".split()

CASES = [
    case("Identity", ROWS, 3, unused=True),
    case("Linear", SIGNAL, 6, 2),
    case("Linear", ROWS, 6, 2, bias=False),
    case("Flatten", IMAGES),
    case("Unflatten", ROWS, 1, (2, 3)),
    case("Conv1d", SIGNAL, 4, 6, 3, 2, 1, groups=2),
    case("Conv1d", SIGNAL, 4, 2, 3, padding=2, padding_mode="circular"),
    case("Conv2d", IMAGES, 4, 3, (3, 2), (2, 1), (1, 0), (1, 2), bias=False),
    case("Conv2d", IMAGES[0], 4, 3, 3, padding="same"),
    case("Conv2d", IMAGES, 4, 3, (2, 4), padding="same", padding_mode="reflect"),
    case("Conv2d", IMAGES, 4, 3, 3, padding=(1, 2), padding_mode="replicate"),
    case("Conv2d", IMAGES, 4, 3, 3, padding="valid", padding_mode="reflect"),
    case("ConvTranspose2d", IMAGES, 4, 6, 3, 2, 1, 1, groups=2),
    case("ConvTranspose2d", [IMAGES, (14, 13)], 4, 2, 3, (2, 3), (1, 3), dilation=(1, 1)),
    case("BatchNorm1d", ROWS, 6),
    case("BatchNorm1d", SIGNAL, 4, affine=False, momentum=None),
    case("BatchNorm2d", IMAGES, 4, eps=0.1, momentum=0.3),
    case("BatchNorm2d", IMAGES, 4, track_running_stats=False, bias=False),
    case("BatchNorm3d", IMAGES[None], 2),
    case("LayerNorm", SIGNAL, 6),
    case("LayerNorm", SIGNAL, (4, 6), bias=False),
    case("LayerNorm", SIGNAL, [6], elementwise_affine=False),
    case("Embedding", IDS, 7, 3),
    case("Embedding", IDS, 7, 3, padding_idx=-1, scale_grad_by_freq=True),
    case("Embedding", IDS, 7, 3, max_norm=1.5, norm_type=1.0),
    case("LSTM", SIGNAL, 6, 5),
    case("LSTM", SIGNAL, 6, 5, 2, bias=False, batch_first=True, bidirectional=True),
    case("LSTM", [SIGNAL, (RNG.normal(size=(2, 4, 5)), RNG.normal(size=(2, 4, 5)))], 6, 5, 2, dropout=1.0),
    case("LSTM", [ROWS, (RNG.normal(size=(1, 5)), RNG.normal(size=(1, 5)))], 6, 5, batch_first=True),
    case("LSTM", SIGNAL, 6, 5, 2, bidirectional=True, proj_size=3),
    case("Dropout", ROWS, 1.0),
    case("MaxPool2d", IMAGES, 2),
    case("MaxPool2d", IMAGES, 3, 2, 1, return_indices=True, ceil_mode=True),
    case("AvgPool2d", IMAGES, 3, 2, 1, ceil_mode=True, count_include_pad=False),
    case("AvgPool2d", IMAGES, (2, 3), divisor_override=2),
    case("AdaptiveAvgPool2d", IMAGES, 1),
    case("AdaptiveAvgPool2d", IMAGES, (None, 4)),
    *(
        case(f"{kind}Pad{rank}d", x, (1, 2) if rank == 1 else 2)
        for kind in ("Circular", "Reflection", "Replication", "Zero")
        for rank, x in BY_RANK.items()
    ),
    *(case(f"ConstantPad{rank}d", IMAGES, 1, 0.5) for rank in (1, 2, 3)),
    *(case(name, IMAGES) for name in PLAIN_ACTIVATIONS),
    case("CELU", IMAGES, 0.5, True),
    case("Threshold", IMAGES, 0.5, -2.0),
    case("RReLU", IMAGES, 0.25, 0.25),
    case("PReLU", IMAGES, 4, 0.1),
    case("Softmin", SIGNAL, 1),
    *(case(name, IMAGES, inplace=True) for name in ("ReLU", "SiLU", "Mish", "ELU")),
    case("Hardtanh", IMAGES, -2.0, 0.5),
    case("LeakyReLU", IMAGES, 0.2, True),
    case("GELU", IMAGES, "tanh"),
    case("Softplus", IMAGES, 2.0, 3.0),
    case("Softmax", SIGNAL, -1),
    case("Softmax", SIGNAL),
    case("LogSoftmax", ROWS),
    case("L1Loss", [ROWS, CHANCES], reduction="sum"),
    case("MSELoss", [ROWS, CHANCES], reduction="none"),
    case("NLLLoss", [ROWS, CLASSES], weight=WEIGHTS, ignore_index=2),
    case("CrossEntropyLoss", [ROWS, CLASSES], weight=WEIGHTS, ignore_index=2, label_smoothing=0.1),
    case("CrossEntropyLoss", [ROWS, CHANCES]),
    case("BCEWithLogitsLoss", [ROWS, CHANCES], weight=WEIGHTS, pos_weight=WEIGHTS),
    case("MSELoss", [ROWS, CHANCES], False),
    case("BCELoss", [CHANCES, CHANCES[::-1].copy()], weight=WEIGHTS),
    case("SmoothL1Loss", [ROWS, CHANCES], beta=0.5),
    case("HuberLoss", [ROWS, CHANCES], "none", 0.5),
    case("KLDivLoss", [ROWS, CHANCES], reduction="batchmean"),
    case("PoissonNLLLoss", [ROWS, 4 * CHANCES], full=True),
    case("GaussianNLLLoss", [ROWS, OTHER_ROWS, CHANCES], full=True),
    case("CTCLoss", [MEMORY, np.array([1, 2, 2, 5, 4, 4, 4, 4]), (5, 4, 3, 5), (3, 1, 0, 4)], zero_infinity=True),
    case("CTCLoss", [MEMORY, np.array([[1, 2]] * 4), np.array([5, 4, 3, 5]), np.array([2, 1, 2, 2])], 3, "sum"),
    case("CTCLoss", [ROWS, np.array([1, 1]), np.array(5), np.array(2)], reduction="none"),
    case("SoftMarginLoss", [ROWS, np.sign(OTHER_ROWS)]),
    case("HingeEmbeddingLoss", [ROWS, np.sign(OTHER_ROWS)], 0.5),
    case("MarginRankingLoss", [ROWS, OTHER_ROWS, np.sign(CHANCES - 0.5)], 0.5),
    case("CosineEmbeddingLoss", [ROWS, OTHER_ROWS, SIGNS], -0.2),
    case("TripletMarginLoss", [ROWS, OTHER_ROWS, CHANCES], swap=True),
    case("TripletMarginWithDistanceLoss", [ROWS, OTHER_ROWS, CHANCES], swap=True),
    case("MultiMarginLoss", [ROWS, CLASSES], 2, weight=WEIGHTS),
    case("MultiLabelMarginLoss", [ROWS, RNG.integers(-1, 6, (5, 6))]),
    case("MultiLabelSoftMarginLoss", [ROWS, CHANCES.round()]),
    case("CosineSimilarity", [ROWS, OTHER_ROWS], 0),
    case("PairwiseDistance", [ROWS, OTHER_ROWS], 3.0),
    case("Bilinear", [ROWS, OTHER_ROWS], 6, 6, 2),
    case("EmbeddingBag", IDS, 7, 3, padding_idx=1),
    case("EmbeddingBag", [IDS.ravel(), np.array([0, 2, 2]), WEIGHTS], 7, 3, mode="sum"),
    case("EmbeddingBag", [IDS.ravel(), np.array([0, 0, 4, 6])], 7, 3, mode="max", include_last_offset=True),
    case("Conv3d", VOLUMES, 4, 6, 3, (2, 1, 2), 1, groups=2),
    case("Conv3d", VOLUMES[0], 4, 2, (2, 3, 2), padding="same", padding_mode="circular"),
    case("ConvTranspose1d", [SIGNAL, (14,)], 4, 2, 3, 2),
    case("ConvTranspose3d", VOLUMES, 4, 2, 3, 2, 1, 1),
    case("Unfold", IMAGES, 3, 2, 1, 2),
    case("Fold", SIGNAL, (3, 4), 2),
    case("GroupNorm", IMAGES, 2, 4),
    case("RMSNorm", SIGNAL, 6),
    case("RMSNorm", SIGNAL, (4, 6), 0.1, False),
    case("LocalResponseNorm", IMAGES, 3, 0.1),
    case("InstanceNorm2d", IMAGES[0], 4),
    case("Upsample", IMAGES, scale_factor=(2, 1.5), mode="bicubic"),
    case("UpsamplingNearest2d", IMAGES, (9, 4)),
    case("UpsamplingBilinear2d", IMAGES, scale_factor=2),
    case("PixelShuffle", IMAGES, 2),
    case("PixelUnshuffle", VOLUMES, 2),
    case("ChannelShuffle", IMAGES, 2),
    case("AlphaDropout", IMAGES, 0.0),
    case("FeatureAlphaDropout", IMAGES, 1.0),
    case("AvgPool1d", SIGNAL, 3, 2, 1, ceil_mode=True),
    case("AvgPool3d", VOLUMES, 2, count_include_pad=False, padding=1),
    *(
        ranked
        for rank, x in BY_RANK.items()
        for ranked in (
            case(f"InstanceNorm{rank}d", x, 4, affine=True, track_running_stats=True),
            case(f"Dropout{rank}d", x, 1.0),
            case(f"MaxPool{rank}d", x, 3, 2, 1, return_indices=True),
            case(
                f"MaxUnpool{rank}d", [x, np.broadcast_to(np.arange(x[0, 0].size).reshape(x.shape[2:]), x.shape) * 2], 2
            ),
            case(f"LPPool{rank}d", x, 2, 2),
            case(f"AdaptiveAvgPool{rank}d", x, 3),
            case(f"AdaptiveMaxPool{rank}d", x, 3, return_indices=True),
        )
    ),
    case("AdaptiveMaxPool3d", VOLUMES, (2, None, 4)),
    case("FractionalMaxPool2d", IMAGES, 2, output_ratio=0.7, _random_samples=RNG.random((2, 4, 2))),
    case("FractionalMaxPool2d", IMAGES[0], (3, 2), (3, 4), return_indices=True, _random_samples=RNG.random((1, 4, 2))),
    case("FractionalMaxPool3d", VOLUMES, 2, (3, 2, 4), return_indices=True, _random_samples=RNG.random((2, 4, 3))),
    case("AdaptiveLogSoftmaxWithLoss", [ROWS, CLASSES], 6, 7, [1, 2, 4], 1.5, True),
    case("AdaptiveLogSoftmaxWithLoss", [ROWS[0], np.array(3)], 6, 5, [2]),
    case("RNN", SIGNAL, 6, 5, 2, "relu", batch_first=True, bidirectional=True),
    case("RNN", [ROWS, RNG.normal(size=(1, 5))], 6, 5, bias=False),
    case("GRU", [SIGNAL, RNG.normal(size=(4, 4, 5))], 6, 5, 2, bidirectional=True),
    case("RNNCell", [ROWS, OTHER_ROWS], 6, 6, False, "relu"),
    case("GRUCell", ROWS[0], 6, 3),
    case("LSTMCell", [ROWS, (OTHER_ROWS, CHANCES)], 6, 6),
    case("LSTMCell", ROWS[0], 6, 2, bias=False),
    case("MultiheadAttention", [SIGNAL, MEMORY, MEMORY], 6, 2),
    case("MultiheadAttention", [SIGNAL, SIGNAL, SIGNAL, PADDING, True, CAUSAL, False], 6, 3, 0.0, False, True, True),
    case("MultiheadAttention", [SIGNAL, SIGNAL[..., :2], SIGNAL[..., :5]], 6, 2, kdim=2, vdim=5, batch_first=True),
    case("MultiheadAttention", [ROWS, ROWS, OTHER_ROWS, WEIGHTS[:5], True, RNG.normal(size=(2, 5, 5))], 6, 2),
    case("TransformerEncoderLayer", [SIGNAL, CAUSAL, None, True], 6, 2, 8, 0.0),
    case("TransformerEncoderLayer", SIGNAL, 6, 3, 8, 0.0, "gelu", batch_first=True, norm_first=True, bias=False),
    case("TransformerDecoderLayer", [SIGNAL, MEMORY, CAUSAL, None, PADDING], 6, 2, 8, 0.0, norm_first=True),
    case("Transformer", [SIGNAL, SIGNAL, None, CAUSAL, None, PADDING, None, PADDING], 6, 2, 2, 2, 8, 0.0),
]


def leaves(value):
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, (tuple, list)) else [value]


def to_tensors(fw, value):
    if isinstance(value, (tuple, list)):
        return tuple(to_tensors(fw, item) for item in value)
    return fw.tensor(value) if isinstance(value, np.ndarray) else value


def build(fw, name, args, kwargs):
    return getattr(fw.nn, name)(*args, **{key: to_tensors(fw, value) for key, value in kwargs.items()}).double()


def exercise(fw, layer, inputs):
    """Return the outputs of two training calls and one in evaluation, the summed gradients, and the final state."""
    first, *rest = to_tensors(fw, inputs)
    first.requires_grad_(first.is_floating_point())
    seen = []
    for training in (True, True, False):
        outputs = leaves(layer.train(training)(first.clone(), *rest))
        sum(output.sin().sum() for output in outputs if output.is_floating_point()).backward()
        seen += outputs
    seen += [t.grad for t in (first, *layer.parameters()) if t.requires_grad]
    return [t.detach().numpy() for t in (*seen, *layer.state_dict().values())]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("name", "inputs", "args", "kwargs"), CASES)
def test_layer_matches_pytorch(name, inputs, args, kwargs):
    ours, theirs = build(flow, name, args, kwargs), build(torch, name, args, kwargs)
    assert repr(ours) == repr(theirs).replace("NonDynamicallyQuantizable", "")
    assert list(ours.state_dict()) == list(theirs.state_dict())
    ours.load_state_dict({key: flow.tensor(value.numpy()) for key, value in theirs.state_dict().items()})
    for got, expected in zip(exercise(flow, ours, inputs), exercise(torch, theirs, inputs), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-7, atol=1e-9, strict=True)


def test_every_layer_has_a_case():
    parts = {
        "Module",
        "RNNBase",
        "RNNCellBase",
        "TransformerEncoder",
        "TransformerDecoder",
        *nn.modules.container.__all__,
    }
    shared = {name for name in nn.modules.__all__ if hasattr(torch.nn, name)} - {"SyncBatchNorm"}
    shared -= {name for name in shared if name.startswith("Lazy")}  # They have a file of their own.
    assert {param.values[0] for param in CASES} == shared - parts


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("Linear", (300, 400)),
        ("Conv2d", (20, 400, 3)),
        ("ConvTranspose2d", (20, 400, 3)),
        ("LSTM", (30, 100)),
        ("GRUCell", (30, 100)),
        ("Bilinear", (30, 4, 400)),
        ("MultiheadAttention", (400, 4, 0.0, True, True)),
        ("Transformer", (400, 2, 1, 0, 400)),
        ("Embedding", (40, 100, 2)),
        ("BatchNorm2d", (3,)),
        ("LayerNorm", (3,)),
    ],
)
@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
def test_initial_values_are_distributed_as_in_pytorch(name, args):
    flow.manual_seed(0)
    torch.manual_seed(0)
    ours, theirs = (getattr(fw.nn, name)(*args).state_dict() for fw in (flow, torch))
    for key, expected in theirs.items():
        sizes = (np.quantile(abs(t.numpy()), [0.6, 0.95]) for t in (ours[key], expected))
        np.testing.assert_allclose(*sizes, rtol=0.15, err_msg=key)


def test_adaptive_softmax_scores_every_class():
    layer, x = nn.AdaptiveLogSoftmaxWithLoss(6, 5, [1, 3], 2.0), 9 * flow.tensor(SIGNAL).flatten(0, 1).float()
    expected = flow.stack([layer(x, flow.full((12,), target)).output for target in range(5)], 1)
    flow.testing.assert_close(layer.log_prob(x), expected)
    assert layer.predict(x).tolist() == expected.argmax(1).tolist()


def test_fractional_pooling_draws_its_windows():
    flow.manual_seed(0)
    pool, x = nn.FractionalMaxPool2d(2, 4), flow.arange(36.0).view(1, 6, 6)
    assert len({str(pool(x).tolist()) for _ in range(20)}) > 1


def test_embedding_keeps_a_given_table_and_zeroes_its_own_padding_row():
    table = flow.ones(3, 2)
    given = nn.Embedding.from_pretrained(table, padding_idx=0)
    assert given.weight.data_ptr() == table.data_ptr() and not given.weight.requires_grad
    assert given.weight[0].tolist() == [1, 1]
    assert nn.Embedding(3, 2, padding_idx=0).weight[0].tolist() == [0, 0]


def test_batch_norm_differentiates_an_evaluation_after_training_has_moved_on():
    norm, x = nn.BatchNorm1d(2, eps=1e-30), flow.tensor([[1.0, 2.0], [5.0, 9.0]], requires_grad=True)
    evaluated = norm.eval()(x)
    norm.train()(x)
    evaluated.sum().backward()
    assert x.grad.tolist() == [[1, 1], [1, 1]]


def test_batch_norm_loads_state_saved_without_a_batch_count():
    norm = nn.BatchNorm1d(2)
    state = norm.state_dict()
    del state["num_batches_tracked"]
    assert norm.load_state_dict(dict(state)) == ([], [])
    with pytest.raises(RuntimeError, match="num_batches_tracked"):
        norm.load_state_dict(state)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda fw: fw.nn.Linear(-1, 2),
        lambda fw: fw.nn.Linear(3, 2)(fw.ones(4, 5)),
        lambda fw: fw.nn.Linear(3, 2)(fw.ones(4, 3, dtype=fw.float64)),
        lambda fw: fw.nn.Conv2d(3, 4, 1, groups=2),
        lambda fw: fw.nn.Conv2d(3, 4, 1, groups=0),
        lambda fw: fw.nn.Conv2d(3, 4, 1, padding="full"),
        lambda fw: fw.nn.Conv2d(3, 4, 1, stride=2, padding="same"),
        lambda fw: fw.nn.Conv2d(3, 4, 1, padding_mode="mirror"),
        lambda fw: fw.nn.Conv2d(3, 4, 1)(fw.ones(1, 2, 5, 5)),
        lambda fw: fw.nn.ConvTranspose2d(3, 4, 1, padding_mode="reflect"),
        lambda fw: fw.nn.ConvTranspose2d(1, 1, 2, 2)(fw.ones(1, 1, 2, 2), (4, 6)),
        lambda fw: fw.nn.BatchNorm2d(3)(fw.ones(2, 3, 4)),
        lambda fw: fw.nn.BatchNorm1d(3)(fw.ones(1, 3)),
        lambda fw: fw.nn.LayerNorm(3)(fw.ones(2, 4)),
        lambda fw: fw.nn.Dropout(1.5),
        lambda fw: fw.nn.Hardtanh(1, -1),
        lambda fw: fw.nn.Embedding(3, 2, padding_idx=3),
        lambda fw: fw.nn.Embedding(3, 2)(fw.tensor([3])),
        lambda fw: fw.nn.CrossEntropyLoss()(fw.ones(1, 3), fw.tensor([3])),
        lambda fw: fw.nn.CrossEntropyLoss()(fw.ones(2, 3), fw.zeros(2, 1, dtype=fw.int64)),
        lambda fw: fw.nn.BCELoss()(fw.full((2,), 1.5), fw.ones(2)),
        lambda fw: fw.nn.CTCLoss()(fw.ones(3, 1, 4), fw.tensor([1, 2]), [3], [1]),
        lambda fw: fw.nn.CTCLoss()(fw.ones(3, 2, 4), fw.tensor([[1], [2]]), [3], [1, 1]),
        lambda fw: fw.nn.CTCLoss(4)(fw.ones(3, 1, 4), fw.tensor([[1]]), [3], [1]),
        lambda fw: fw.nn.GroupNorm(2, 3),
        lambda fw: fw.nn.InstanceNorm2d(3)(fw.ones(3, 4)),
        lambda fw: fw.nn.InstanceNorm1d(3, affine=True)(fw.ones(2, 4, 5)),
        lambda fw: fw.nn.MaxPool2d(2)(fw.ones(4, 4)),
        lambda fw: fw.nn.Upsample()(fw.ones(1, 1, 2)),
        lambda fw: fw.nn.Upsample((2, 2))(fw.ones(1, 1, 2)),
        lambda fw: fw.nn.Upsample(2, align_corners=True)(fw.ones(1, 1, 2)),
        lambda fw: fw.nn.Upsample(2, mode="bilinear")(fw.ones(1, 1, 2)),
        lambda fw: fw.nn.Upsample(scale_factor=0.1)(fw.ones(1, 1, 2)),
        lambda fw: fw.nn.EmbeddingBag(3, 2)(fw.tensor([1])),
        lambda fw: fw.nn.EmbeddingBag(3, 2)(fw.tensor([1, 2]), fw.tensor([1])),
        lambda fw: fw.nn.MultiheadAttention(4, 3),
        lambda fw: fw.nn.MultiheadAttention(4, 2)(*[fw.ones(3, 1, 5)] * 3),
        lambda fw: fw.nn.MultiheadAttention(4, 2)(*[fw.ones(3, 1, 4)] * 3, attn_mask=fw.ones(3, 2)),
        lambda fw: fw.nn.MultiheadAttention(4, 2)(*[fw.ones(3, 1, 4)] * 3, key_padding_mask=fw.ones(3, 1)),
        lambda fw: fw.nn.MultiheadAttention(4, 2)(*[fw.ones(3, 1, 4)] * 3, is_causal=True),
        lambda fw: fw.nn.TransformerEncoderLayer(4, 2, activation="tanh"),
        lambda fw: fw.nn.GRU(3, 4, proj_size=2),
        lambda fw: fw.nn.GRU(3, 2)(fw.ones(5, 1, 3), fw.ones(1, 2, 2)),
        lambda fw: fw.nn.GRUCell(3, 2)(fw.ones(5, 3), fw.ones(1, 2)),
        lambda fw: fw.nn.RNN(3, 2, nonlinearity="gelu"),
        lambda fw: fw.nn.LSTM(3, 0),
        lambda fw: fw.nn.LSTM(0, 3),
        lambda fw: fw.nn.GRU(3, 2, 1, 0.5),
        lambda fw: fw.nn.GRUCell(3, 2)(fw.ones(5, 3), fw.ones(5, 1, 2)),
        lambda fw: fw.nn.CircularPad1d(1)(fw.ones(2, 2, 2, 2)),
        lambda fw: fw.nn.AdaptiveAvgPool2d((1, 1))(fw.ones(2, 2)),
        lambda fw: fw.nn.FractionalMaxPool2d(2),
        lambda fw: fw.nn.FractionalMaxPool2d(2, output_ratio=1.5),
        lambda fw: fw.nn.FractionalMaxPool2d(2, 4)(fw.ones(1, 4, 4)),
        lambda fw: fw.nn.AdaptiveLogSoftmaxWithLoss(4, 5, [3, 2]),
        lambda fw: fw.nn.AdaptiveLogSoftmaxWithLoss(4, 5, [2])(fw.ones(1, 4), fw.tensor([5])),
        lambda fw: fw.nn.LSTM(3, 2, dropout=2),
        lambda fw: fw.nn.LSTM(3, 2, proj_size=2),
        lambda fw: fw.nn.LSTM(3, 2)(fw.ones(3)),
        lambda fw: fw.nn.LSTM(3, 2)(fw.ones(5, 1, 4)),
        lambda fw: fw.nn.LSTM(3, 2)(fw.ones(5, 1, 3, dtype=fw.float64)),
        lambda fw: fw.nn.LSTM(3, 2)(fw.ones(5, 1, 3), (fw.ones(1, 2, 2), fw.ones(1, 2, 2))),
    ],
)
def test_misuse_raises_what_pytorch_raises(misuse):
    with pytest.raises(Exception) as expected:
        misuse(torch)
    with pytest.raises(expected.type):
        misuse(flow)
