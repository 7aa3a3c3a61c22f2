"""Tensors from one rank to another. Those with the same sender, receiver and tag arrive in order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import oneflow
from oneflow import _C, Tensor
from oneflow._ambient import on_host
from oneflow.distributed._groups import Group, choose_member, is_outsider, resolve
from oneflow.distributed._work import Work, check_tensors, start

_ANY_RANK = -1


def _start_send(label: str, tensor: Tensor, dst: int | None, group: Group, tag: int, group_dst: int | None) -> Work:
    check_tensors(label, "tensor", [tensor])
    return start(label, resolve(group), [], _C.send_to, tensor, choose_member(group, label, "dst", dst, group_dst), tag)


def _start_receive(label: str, tensor: Tensor, src: int | None, group: Group, tag: int, group_src: int | None) -> Work:
    check_tensors(label, "tensor", [tensor])
    source = _ANY_RANK if src is None and group_src is None else choose_member(group, label, "src", src, group_src)
    # Left to the dispatcher, the copy into a strided tensor would wait for the message here and now.
    landing = tensor if tensor.is_contiguous() else tensor.new_empty(tensor.shape)
    with on_host():
        sender = oneflow.empty((), dtype=oneflow.int64)
    work = start(label, resolve(group), [tensor], _C.receive_from_, landing, source, tag, sender)
    work._sender = sender
    if landing is not tensor:
        work._finish = lambda: tensor.detach().copy_(landing)
    return work


def isend(
    tensor: Tensor, dst: int | None = None, group: Group = None, tag: int = 0, group_dst: int | None = None
) -> Work | None:
    """Start to send the tensor to rank ``dst``."""
    return None if is_outsider(group, "isend") else _start_send("isend", tensor, dst, group, tag, group_dst)


def irecv(
    tensor: Tensor, src: int | None = None, group: Group = None, tag: int = 0, group_src: int | None = None
) -> Work | None:
    """Start to receive into the tensor, from rank ``src`` or else from any."""
    return None if is_outsider(group, "irecv") else _start_receive("irecv", tensor, src, group, tag, group_src)


def send(
    tensor: Tensor, dst: int | None = None, group: Group = None, tag: int = 0, group_dst: int | None = None
) -> None:
    """Send the tensor to rank ``dst``. This may block until that rank receives it."""
    if not is_outsider(group, "send"):
        _start_send("send", tensor, dst, group, tag, group_dst).wait()


def recv(
    tensor: Tensor, src: int | None = None, group: Group = None, tag: int = 0, group_src: int | None = None
) -> int:
    """Receive into the tensor, from rank ``src`` or else from any. Returns the sender's rank."""
    return (
        -1 if is_outsider(group, "recv") else _start_receive("recv", tensor, src, group, tag, group_src).source_rank()
    )


@dataclass
class P2POp:
    """One ``isend`` or ``irecv`` for ``batch_isend_irecv``."""

    op: Callable[..., Work | None]
    tensor: Tensor
    peer: int | None = None
    group: Group = None
    tag: int = 0
    group_peer: int | None = None

    def __post_init__(self) -> None:
        if self.op not in (isend, irecv):
            raise ValueError(f"P2POp(): op must be isend or irecv, got {self.op!r}")


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Work]:
    """Start all the sends and receives. Their order cannot cause a deadlock."""
    works = [each.op(each.tensor, each.peer, each.group, each.tag, each.group_peer) for each in p2p_op_list]
    return [work for work in works if work is not None]
