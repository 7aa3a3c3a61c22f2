"""Collectives on Python objects. They travel as pickles, which can run any code, so the ranks must trust each other."""

from __future__ import annotations

import pickle
from collections.abc import Iterable
from typing import Any

import oneflow
from oneflow import _C, Tensor
from oneflow._ambient import on_host
from oneflow.distributed._collectives import choose_root, exchange
from oneflow.distributed._groups import Group, ProcessGroup, choose_member, is_outsider, resolve
from oneflow.distributed._messages import recv, send


def _pack(item: object) -> Tensor:
    return oneflow.frombuffer(bytearray(pickle.dumps(item)), dtype=oneflow.uint8).clone()


def _unpack(data: Tensor) -> Any:
    return pickle.loads(data.numpy().data)


def _number(value: int = 0) -> Tensor:
    with on_host():
        return oneflow.tensor(value)


def _room_for(size: Tensor) -> Tensor:
    with on_host():
        return oneflow.empty(int(size), dtype=oneflow.uint8)


def _swap(label: str, group: ProcessGroup, purpose: str, sources: Iterable[int], sent: dict[int, Tensor]) -> list[Any]:
    """The objects that come from the sources, in their order."""
    sizes = {rank: _number() for rank in sources}
    exchange(label, group, purpose, sizes, {rank: _number(len(data)) for rank, data in sent.items()}).wait()
    received = {rank: _room_for(size) for rank, size in sizes.items()}
    exchange(label, group, purpose, received, sent).wait()
    return [_unpack(data) for data in received.values()]


def _fill(label: str, name: str, target: list[Any], items: list[Any]) -> None:
    if len(target) != len(items):
        raise ValueError(f"{label}(): {name} has room for {len(target)} objects, but {len(items)} came")
    target[:] = items


def all_gather_object(object_list: list[Any], obj: object, group: Group = None) -> None:
    """Fill the list with the members' objects, in order."""
    label = "all_gather_object"
    if not is_outsider(group, label):
        members = resolve(group)
        sent = dict.fromkeys(members._ranks, _pack(obj))
        _fill(label, "object_list", object_list, _swap(label, members, "to gather objects", members._ranks, sent))


def gather_object(
    obj: object,
    object_gather_list: list[Any] | None = None,
    dst: int | None = None,
    group: Group = None,
    group_dst: int | None = None,
) -> None:
    """Fill the list of rank ``dst``, by default 0, with the members' objects."""
    label = "gather_object"
    if is_outsider(group, label):
        return
    members, root = resolve(group), choose_root(group, label, "dst", dst, group_dst)
    is_root = _C._rank() == root
    if is_root != bool(object_gather_list):
        raise ValueError(f"{label}(): rank {root}, and no other, must pass object_gather_list")
    sources = members._ranks if is_root else []
    items = _swap(label, members, f"to gather objects at root {root}", sources, {root: _pack(obj)})
    _fill(label, "object_gather_list", object_gather_list or [], items)


def broadcast_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group = None,
    device: object = None,
    group_src: int | None = None,
) -> None:
    """Fill the list with the objects in that of rank ``src``, by default 0."""
    label = "broadcast_object_list"
    if is_outsider(group, label):
        return
    members, root = resolve(group), choose_root(group, label, "src", src, group_src)
    purpose = f"to broadcast {len(object_list)} objects from root {root}"
    if _C._rank() == root:
        others = [rank for rank in members._ranks if rank != root]
        _swap(label, members, purpose, [], dict.fromkeys(others, _pack(list(object_list))))
    else:
        object_list[:] = _swap(label, members, purpose, [root], {})[0]


def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: list[Any] | None = None,
    src: int | None = None,
    group: Group = None,
    group_src: int | None = None,
) -> None:
    """Put each member's entry in the input list of rank ``src``, by default 0, first in its output list."""
    label = "scatter_object_list"
    if is_outsider(group, label):
        return
    members, root = resolve(group), choose_root(group, label, "src", src, group_src)
    if not scatter_object_output_list:
        raise ValueError(f"{label}(): the output list needs room for one object")
    sent = {}
    if _C._rank() == root:
        if scatter_object_input_list is None or len(scatter_object_input_list) != members.size():
            raise ValueError(f"{label}(): rank {root} must pass one object for each of {members.size()} ranks")
        sent = dict(zip(members._ranks, map(_pack, scatter_object_input_list), strict=True))
    scatter_object_output_list[0] = _swap(label, members, f"to scatter objects from root {root}", [root], sent)[0]


def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Group = None,
    device: object = None,
    group_dst: int | None = None,
) -> None:
    """Send the objects to rank ``dst``."""
    if not is_outsider(group, "send_object_list"):
        target, data = choose_member(group, "send_object_list", "dst", dst, group_dst), _pack(list(object_list))
        send(_number(len(data)), target, group)
        send(data, target, group)


def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group = None,
    device: object = None,
    group_src: int | None = None,
) -> int:
    """Fill the list with the objects that rank ``src``, or else any rank, sends. Returns the sender's rank."""
    if is_outsider(group, "recv_object_list"):
        return -1
    size = _number()
    sender = recv(size, src, group, group_src=group_src)
    recv(data := _room_for(size), sender, group)
    _fill("recv_object_list", "object_list", object_list, _unpack(data))
    return sender
