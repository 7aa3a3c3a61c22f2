"""Under autocast, each op computes in the dtype that PyTorch chooses."""

import threading

import pytest
import torch

import oneflow as flow

CALLS = {
    "matmul": lambda fw, x: x @ x.T,
    "linear": lambda fw, x: fw.nn.functional.linear(x, x, x[:, 0]),
    "einsum": lambda fw, x: fw.einsum("ij,kj->ik", x, x),
    "conv2d": lambda fw, x: fw.nn.functional.conv2d(x[None, None], x[None, None]),
    "attention": lambda fw, x: fw.nn.functional.scaled_dot_product_attention(x[None], x[None], x[None]),
    "pointwise": lambda fw, x: (x @ x.T).tanh() + x[:, :1],
    "layer_norm": lambda fw, x: fw.nn.functional.layer_norm(x @ x.T, [3], x[:, 0], x[:, 1]),
    "batch_norm": lambda fw, x: fw.nn.functional.batch_norm(x @ x.T, None, None, x[:, 0], x[:, 1], True),
    "cat": lambda fw, x: fw.cat([x @ x.T, x], 1),
    "cross_entropy": lambda fw, x: fw.nn.functional.cross_entropy(x @ x.T, fw.arange(3)),
    "mse_loss": lambda fw, x: fw.nn.functional.mse_loss(x @ x.T, x[:, :3]),
    "float64": lambda fw, x: x.double() @ x.double().T,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_dtypes_values_and_gradients_are_pytorchs(call, dtype):
    outcomes = []
    for fw in (flow, torch):
        x = fw.linspace(-1, 1, 12).sin().view(3, 4).requires_grad_()
        with fw.autocast("cpu", dtype=getattr(fw, dtype)):
            result = call(fw, x)
        result.sum().backward()
        outcomes.append([result, x.grad])
    for mine, theirs in zip(*outcomes, strict=True):
        assert str(mine.dtype).split(".")[1] == str(theirs.dtype).split(".")[1]
        assert mine.flatten().tolist() == pytest.approx(theirs.flatten().tolist(), rel=0.03, abs=0.06)


def test_it_nests_decorates_and_belongs_to_one_thread():
    def product_dtype():
        return (flow.ones(2, 2) @ flow.ones(2, 2)).dtype

    seen = []
    with flow.autocast("cpu"):
        assert (flow.is_autocast_enabled("cpu"), flow.get_autocast_dtype("cpu")) == (True, flow.bfloat16)
        assert flow.autocast("cpu", enabled=False)(product_dtype)() is flow.float32
        assert product_dtype() is flow.bfloat16
        thread = threading.Thread(target=lambda: seen.append(product_dtype()))
        thread.start()
        thread.join()
    with flow.autocast("cuda"):
        assert [*seen, product_dtype()] == [flow.float32] * 2


def test_bad_settings():
    with pytest.warns(UserWarning, match="autocast is off"), flow.autocast("cpu", flow.float32):
        assert not flow.is_autocast_enabled("cpu")
    with pytest.raises(RuntimeError, match="device_type must be 'cpu' or 'cuda', got 'tpu'"):
        flow.autocast("tpu")
