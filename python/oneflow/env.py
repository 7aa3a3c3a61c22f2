"""This process's place in its world. Asking starts nothing."""

import os

import oneflow
from oneflow import _C

__all__ = ["all_device_placement", "get_local_rank", "get_node_size", "get_rank", "get_world_size"]


def _first_set(*names: str) -> int | None:
    return next((int(os.environ[name]) for name in names if name in os.environ), None)


def get_rank() -> int:
    """This process's number, from 0."""
    return _C._rank()


def get_world_size() -> int:
    """The number of processes."""
    return _C._world_size()


def get_local_rank() -> int:
    """This process's number on its host. Unless the launcher has said, all are taken to share one host."""
    return _C._local_rank()


def get_node_size() -> int:
    """The number of hosts, as the launcher has said or implied; otherwise 1."""
    per_host = _first_set("LOCAL_WORLD_SIZE", "MPI_LOCALNRANKS") or get_world_size()
    return _first_set("GROUP_WORLD_SIZE") or -(-get_world_size() // per_host)


def all_device_placement(type: str) -> oneflow.placement:
    """The placement of all ranks, on devices of that type."""
    return oneflow.placement.all(type)
