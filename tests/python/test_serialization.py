"""Checkpoints keep what was saved, refuse what was damaged, and run no code."""

import io
import os
import pickle
import struct
import zlib
from collections import Counter, OrderedDict
from pathlib import Path

import pytest

import oneflow as flow
from oneflow import nn, serialization

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]


class Settings:
    depth = 3


class Tagged(flow.Tensor):
    pass


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def dumps(obj):
    flow.save(obj, buffer := io.BytesIO())
    return buffer.getvalue()


def loads(raw, **options):
    return flow.load(io.BytesIO(raw), **options)


@pytest.fixture(params=["buffer", "path", "mmap"])
def round_trip(request, tmp_path):
    def through_a_path(obj):
        flow.save(obj, tmp_path / "checkpoint")
        return flow.load(tmp_path / "checkpoint", mmap=request.param == "mmap")

    return (lambda obj: loads(dumps(obj))) if request.param == "buffer" else through_a_path


def facts(t):
    return type(t), t.dtype, t.shape, t.stride(), t.requires_grad, t.tolist()


@pytest.mark.parametrize("dtype", DTYPES)
def test_tensors_keep_values_dtype_and_strides(round_trip, dtype):
    grid = flow.arange(24).view(2, 3, 4).to(getattr(flow, dtype))
    tensors = [
        grid,
        grid.permute(2, 0, 1),
        grid[1, :, 1::2],
        grid[0, 0, 1],
        grid[:1].expand(5, 3, 4),
        grid.new_zeros(0, 3),
    ]
    assert list(map(facts, round_trip(tensors))) == list(map(facts, tensors))


def test_a_storage_of_several_chunks(round_trip):
    values = flow.arange(300_001)
    assert flow.equal(round_trip(values), values)


def test_plain_data(round_trip):
    values = [None, True, 2**70, 1.5, 2j, "é", b"\0", bytearray(2), {1}, (1,), OrderedDict(a=1), Counter("aab")]
    values += [flow.bfloat16, flow.device("cpu"), flow.Size([2, 3])]
    assert [(type(v), v) for v in round_trip(values)] == [(type(v), v) for v in values]


def test_shared_memory_is_written_once_and_stays_shared(round_trip):
    base = flow.zeros(1000)
    saved = [base, base[10:20], base.view(flow.int32), base]
    assert len(dumps(saved)) < 5000
    whole, window, bits, again = round_trip(saved)
    window.fill_(1)
    assert whole is again and whole.sum().item() == 10 and bits[10].item() == 0x3F800000


def test_parameters_and_results_of_ops_load_as_leaves(round_trip):
    weight = nn.Parameter(flow.ones(2))
    weight.group = {"members": [weight]}
    loaded, frozen, doubled = round_trip([weight, nn.Parameter(flow.ones(1), requires_grad=False), weight * 2])
    assert facts(loaded) == facts(weight) and loaded.group["members"][0] is loaded
    assert type(frozen) is nn.Parameter and not frozen.requires_grad
    assert doubled.is_leaf and doubled.requires_grad
    (loaded * doubled).sum().backward()
    assert loaded.grad.tolist() == [2, 2]


def test_state_dicts_and_whole_models_keep_tied_weights(round_trip):
    model = nn.Sequential(nn.Embedding(3, 2), nn.Linear(2, 3))
    model[1].weight = model[0].weight
    state = round_trip(model.state_dict())
    assert state["0.weight"].data_ptr() == state["1.weight"].data_ptr() and state._metadata["1"] == {"version": 1}
    with serialization.safe_globals([nn.Sequential, nn.Embedding, nn.Linear]):
        twin = round_trip(model)
    assert twin[1].weight is twin[0].weight and flow.equal(twin(flow.arange(3)), model(flow.arange(3)))


def test_pytorchs_keywords(tmp_path):
    flow.save(3, f=tmp_path / "checkpoint", pickle_protocol=4, _use_new_zipfile_serialization=False)
    assert flow.load(f=tmp_path / "checkpoint") == 3


def test_checkpoints_follow_one_another_in_a_buffer():
    buffer = io.BytesIO(b"junk" + dumps([flow.ones(1), flow.zeros(1)]) + dumps("second"))
    buffer.seek(4)
    assert len(flow.load(buffer)) == 2 and flow.load(buffer) == "second"


def test_mapped_tensors_are_aligned_private_and_outlive_their_file(tmp_path):
    flow.save([flow.ones(3, dtype=flow.uint8), flow.ones(5)], path := tmp_path / "checkpoint")
    tensors = flow.load(path, mmap=True)
    assert [t.data_ptr() % 64 for t in tensors] == [0, 0]
    tensors[1].mul_(2)
    assert flow.load(path)[1].tolist() == [1] * 5
    flow.save(tensors[1], path)
    assert tensors[0].tolist() == [1] * 3 and flow.load(path).tolist() == [2] * 5


def test_map_location():
    raw, calls = dumps([base := flow.ones(2), base[1]]), []
    for where in ("cpu", flow.device("cpu"), {"cuda:0": "cpu"}, lambda memory, name: calls.append((len(memory), name))):
        assert loads(raw, map_location=where)[0].tolist() == [1, 1]
    assert calls == [(8, "cpu")]
    assert loads(raw, map_location=lambda memory, name: memory * 0)[0].tolist() == [0, 0]


def test_loading_runs_no_code_unless_asked(tmp_path):
    raw = dumps({"extra": MakesFolder(tmp_path / "made")})
    with pytest.raises(pickle.UnpicklingError, match=r"mkdir.*weights_only=False"):
        loads(raw)
    assert not (tmp_path / "made").exists()
    loads(raw, weights_only=False)
    assert (tmp_path / "made").exists()


def test_safe_globals():
    raw = dumps([Settings(), flow.Tensor._make_subclass(Tagged, flow.ones(1), False)])
    with serialization.safe_globals([Settings, Tagged]):
        assert list(map(type, loads(raw))) == [Settings, Tagged]
    with pytest.raises(pickle.UnpicklingError, match="Settings"):
        loads(raw)
    serialization.add_safe_globals([Tagged, (dict, f"{__name__}.Settings")])
    try:
        assert len(serialization.get_safe_globals()) == 2 and loads(raw)[0] == {}
    finally:
        serialization.clear_safe_globals()


def test_every_truncation_and_every_damaged_byte_is_refused():
    raw = dumps({"a": flow.arange(5), "b": flow.ones(0), "c": flow.ones(20)})
    for i in range(len(raw)):
        with pytest.raises(RuntimeError, match="truncated"):
            loads(raw[:i])
        with pytest.raises(RuntimeError, match="corrupt"):
            loads(raw[:i] + bytes([raw[i] ^ 1 << i % 8]) + raw[i + 1 :])


def test_a_later_version_is_named():
    raw = bytearray(dumps(None))
    struct.pack_into("<Q", raw, 8, 2)
    struct.pack_into("<I", raw, 60, zlib.crc32(raw[:60]))
    with pytest.raises(RuntimeError, match="format version 2"):
        loads(raw)


def test_reads_version_1():
    saved = flow.load(Path(__file__).parent / "data/version_1.ckpt")
    assert facts(saved["weight"]) == (nn.Parameter, flow.float32, (2, 3), (3, 1), True, [[0, 1, 2], [3, 4, 5]])
    assert facts(saved["column"]) == (flow.Tensor, flow.float32, (2,), (3,), False, [1, 4])
    assert saved["tied"] is saved["weight"] and saved["column"].data_ptr() == saved["weight"].data_ptr() + 4
    assert facts(saved["state"]["step"]) == (flow.Tensor, flow.bfloat16, (), (), False, 1.5)
    assert saved["values"] == [flow.int8, flow.device("cpu"), flow.Size([2, 3]), 7, "text"]


@pytest.mark.parametrize("failure", ["pickling", "writing"])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, failure):
    def disk_full(descriptor):
        raise OSError("no space left")

    flow.save("old", path := tmp_path / "checkpoint")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(TypeError if failure == "pickling" else OSError):
        flow.save([flow.ones(3), (i for i in ()) if failure == "pickling" else None], path)
    assert flow.load(path) == "old" and list(tmp_path.iterdir()) == [path]


def test_saving_keeps_links_permissions_and_pipes(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    flow.save(1, link)
    assert link.is_symlink() and flow.load(real) == 1 and real.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        flow.save(2, pipe)
        assert loads(reader.read()) == 2


@pytest.mark.parametrize(
    ("error", "misuse"),
    [
        (FileNotFoundError, lambda folder: flow.load(folder / "missing")),
        (RuntimeError, lambda folder: flow.save(1, folder / "missing/file")),
        (IsADirectoryError, lambda folder: flow.save(1, folder)),
        (AttributeError, lambda folder: flow.save("checkpoint", {"swapped": "arguments"})),
        (AttributeError, lambda folder: flow.load(3)),
        (TypeError, lambda folder: flow.save(1)),
        (ValueError, lambda folder: loads(dumps(1), mmap=True)),
    ],
)
def test_misuse(tmp_path, error, misuse):
    with pytest.raises(error):
        misuse(tmp_path)
