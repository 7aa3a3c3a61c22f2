"""Collectives on local tensors, among all ranks, in OneFlow's spelling. Each blocks until it is done."""

from __future__ import annotations

from collections.abc import Sequence

import oneflow
from oneflow import _C, Tensor, distributed
from oneflow._ambient import Ambient
from oneflow.distributed._work import check_tensors

__all__ = [
    "all_gather",
    "all_gather_into_tensor",
    "all_reduce",
    "all_to_all",
    "barrier",
    "broadcast",
    "gather",
    "recv",
    "reduce",
    "reduce_scatter",
    "reduce_scatter_tensor",
    "scatter",
    "send",
]

# The header that `send_meta` adds is a text, padded with spaces, of the dtype, the kind of device and the sizes.
_HEADER_BYTES = 512


def _header(text: str) -> Tensor:
    return oneflow.frombuffer(bytearray(text.ljust(_HEADER_BYTES).encode()), dtype=oneflow.uint8)


def all_reduce(tensor: Tensor) -> None:
    """Overwrite the tensor with the sum over all ranks."""
    distributed.all_reduce(tensor)


def all_gather(tensor_list: list[Tensor], tensor: Tensor) -> None:
    """Fill the list's tensors with those of all ranks, in order."""
    distributed.all_gather(tensor_list, tensor)


def all_gather_into_tensor(output_tensor: Tensor, input_tensor: Tensor) -> None:
    """Fill the output with the inputs of all ranks, stacked or concatenated along the first dimension."""
    distributed.all_gather_into_tensor(output_tensor, input_tensor)


def broadcast(tensor: Tensor, src: int) -> None:
    """Overwrite the tensor with that of rank ``src``."""
    distributed.broadcast(tensor, src)


def scatter(tensor: Tensor, scatter_list: list[Tensor] | None = None, src: int = 0) -> None:
    """Overwrite each rank's tensor with its entry in the list of rank ``src``. The other lists are ignored."""
    distributed.scatter(tensor, scatter_list if _C._rank() == src else None, src)


def gather(tensor: Tensor, gather_list: list[Tensor] | None = None, dst: int = 0) -> None:
    """Fill the tensors in the list of rank ``dst`` with those of all ranks. The other lists are ignored."""
    distributed.gather(tensor, gather_list if _C._rank() == dst else None, dst)


def reduce(tensor: Tensor, dst: int) -> None:
    """Overwrite the tensor of rank ``dst`` with the sum over all ranks. The others keep theirs."""
    distributed.reduce(tensor, dst)


def all_to_all(output_tensor_list: list[Tensor], input_tensor_list: list[Tensor]) -> None:
    """Send input ``i`` to rank ``i``, and receive output ``i`` from it."""
    distributed.all_to_all(output_tensor_list, input_tensor_list)


def reduce_scatter(output: Tensor, input_list: list[Tensor]) -> None:
    """Give rank ``i`` the sum of all ranks' ``input_list[i]``."""
    distributed.reduce_scatter(output, input_list)


def reduce_scatter_tensor(output_tensor: Tensor, input_tensor: Tensor) -> None:
    """Sum the inputs of all ranks, and deal the result out along its first dimension."""
    distributed.reduce_scatter_tensor(output_tensor, input_tensor)


def barrier() -> None:
    """Block until every rank has come."""
    distributed.barrier()


def send(input: Tensor, dst: int, send_meta: bool = True) -> None:
    """Send the tensor to rank ``dst``. Without ``send_meta``, the receiver has to give the shape and dtype."""
    check_tensors("send", "input", [input])
    if send_meta:
        text = " ".join(map(str, [input.dtype, input.device.type, *input.shape])).removeprefix("oneflow.")
        distributed.send(_header(text), dst)
    distributed.send(input, dst)


def recv(
    src: int,
    shape: Sequence[int] | None = None,
    dtype: oneflow.dtype | None = None,
    device: oneflow.device | str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Receive a tensor from rank ``src``. Give its shape and dtype just if it was sent with ``send_meta=False``."""
    if shape is None and dtype is None:
        distributed.recv(header := _header(""), src)
        name, kind, *sizes = header.numpy().tobytes().decode().split()
        shape, dtype = [int(size) for size in sizes], getattr(oneflow, name)
        device = device or kind
    elif shape is None or dtype is None:
        raise ValueError("recv() takes both shape and dtype, or neither")
    fits = out is not None and (list(out.shape), out.dtype) == (list(shape), dtype)
    with Ambient.current()._replace(layout_id=None).in_force():
        tensor = out if out is not None and fits else oneflow.empty(shape, dtype=dtype, device=device)
    distributed.recv(tensor, src)
    if out is not None and not fits:
        raise RuntimeError(f"recv(): out is {out.dtype} {list(out.shape)}, but rank {src} sent {dtype} {list(shape)}")
    return tensor
