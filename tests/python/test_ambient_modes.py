"""`global_mode` and the default device decide where the user's new tensors go, and not the library's own."""

import io
import zipfile

import pytest
import torch

import oneflow as flow
import oneflow.distributed as dist
from meshes import B, S, assert_close, mesh, on_ranks
from oneflow.utils.checkpoint import checkpoint
from oneflow.utils.data import DataLoader, TensorDataset
from oneflow.utils.global_view import global_mode


def saved_by(writer):
    buffer = io.BytesIO()
    if writer == "oneflow":
        flow.save(flow.arange(6), buffer)
    else:
        torch.save(torch.arange(6), buffer, _use_new_zipfile_serialization=writer != "legacy")
    if writer == "deflated":
        with zipfile.ZipFile(buffer) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
            for name in old.namelist():
                new.writestr(name, old.read(name))
    return buffer.getvalue()


@pytest.mark.parametrize("writer", ["oneflow", "torch", "deflated", "legacy"])
def test_loading(writer):
    raw = saved_by(writer)

    @on_ranks(2)
    def check():
        with global_mode(True, mesh(), S(0)):
            local, on_first = flow.load(io.BytesIO(raw)), flow.load(io.BytesIO(raw), global_src_rank=0)
        assert local.is_local and local.tolist() == on_first.tolist() == [0, 1, 2, 3, 4, 5]

    check()


@on_ranks(2)
def test_messages():
    rank, ranks, one = dist.get_rank(), [None, None], flow.ones(1)
    with global_mode(True, mesh()):
        dist.all_gather_object(ranks, rank)
        received = flow.comm.recv(0) if rank else flow.comm.send(one, 1) or one
    assert ranks == [0, 1] and received.is_local and received.tolist() == [1]


@on_ranks(2)
def test_batches_of_local_tensors_stay_local():
    dataset = TensorDataset(flow.arange(4))
    with global_mode(True, mesh()):
        batches = [rows for (rows,) in DataLoader(dataset, 2)]
    assert [(rows.is_local, rows.tolist()) for rows in batches] == [(True, [0, 1]), (True, [2, 3])]


@on_ranks(2)
def test_a_scaler_serves_tensors_of_any_placement():
    with global_mode(True, mesh(0)):
        scaler = flow.amp.GradScaler(init_scale=4.0)
    assert scaler.scale(flow.ones(2, placement=mesh(), sbp=S(0))).tolist() == [4, 4]


@on_ranks(2)
def test_a_checkpointed_function_runs_again_in_the_same_mode():
    x = flow.ones(4, placement=mesh(), sbp=B, requires_grad=True)
    with global_mode(True, mesh()):
        y = checkpoint(lambda x: (x * flow.arange(4)).square(), x)
    y.sum().backward()
    assert_close(x.grad, [0, 2, 8, 18])
