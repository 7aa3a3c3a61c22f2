"""Runs programs as the ranks of a world of real processes, on loopback."""

import contextlib
import os
import socket
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

PATIENCE = 60
PRELUDE = """\
import os, signal, sys, time
import oneflow as flow
import oneflow.distributed as dist
def total(tensor):
    dist.all_reduce(tensor)
    return tensor.sum().item()
rank = flow.env.get_rank()
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def source(program):
    return PRELUDE + textwrap.dedent(program)


def environment(**variables):
    return os.environ | {"OMP_NUM_THREADS": "1"} | {name: str(value) for name, value in variables.items()}


@contextlib.contextmanager
def started(command, **variables):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), env=environment(**variables), text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    out, err = process.communicate(timeout=PATIENCE)
    print(f"A process ended with status {process.returncode}.\n{err}")  # for the report of a test that fails
    return Outcome(process.returncode, out, err)


def run(command, **variables):
    with started(command, **variables) as process:
        return finish(process)


def started_rank(program, rank, world_size, port, prefix=(), **variables):
    place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": world_size, "RANK": rank}
    return started([*prefix, sys.executable, "-u", "-c", source(program)], **place | variables)


@contextlib.contextmanager
def started_world(world_size, program, **variables):
    """From the environment variables alone, with no launcher to end them."""
    port = free_port()
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(started_rank(program, r, world_size, port, **variables)) for r in range(world_size)]


def run_world(world_size, program, **variables):
    with started_world(world_size, program, **variables) as ranks:
        return list(map(finish, ranks))


def succeed(world_size, program, **variables):
    """What each rank printed. None may fail, or so much as warn."""
    outcomes = run_world(world_size, program, **variables)
    assert [(outcome.status, outcome.err) for outcome in outcomes] == [(0, "")] * world_size
    return [outcome.out.strip() for outcome in outcomes]


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False
