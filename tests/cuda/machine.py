"""What the CUDA tests run on: a GPU if there is one, and otherwise the stand-in. Import this before using either."""

import contextlib
import ctypes
import os
import subprocess
import sys

from folders import PROGRAMS, ROOT, STANDIN

__all__ = ["IS_STANDIN", "ROOT", "STANDIN", "counter", "counting", "driver", "memory_limit", "take_violations"]


def _has_gpu():
    # Another process asks, since one that has loaded the real driver cannot use the stand-in.
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run([sys.executable, "-S", "-c", probe], capture_output=True, check=False).returncode == 0


IS_STANDIN = os.environ.get("ONEFLOW_CUDA_LIBRARY_PATH") == str(STANDIN) or not _has_gpu()

if IS_STANDIN:
    os.environ["ONEFLOW_CUDA_LIBRARY_PATH"] = str(STANDIN)
    PROGRAMS.mkdir(parents=True, exist_ok=True)
    driver = ctypes.CDLL(str(STANDIN / "libcuda.so.1"))
    driver.standin_counter.restype = ctypes.c_int64
    driver.standin_memory_used.restype = ctypes.c_size_t
    driver.standin_take_violations.restype = ctypes.c_char_p


def counter(name):
    """How many of these the stand-in has been given since the test began. A replay counts only as a graph's launch.

    They are ``launches``, ``modules``, ``allocations``, ``frees``, ``pinned_allocations``, ``pinned_frees``,
    ``copies`` (between devices), ``copies_to_device``, ``copies_to_host``, ``bytes_to_host``,
    ``synchronizations``, ``stream_waits``, ``captures``, ``graph_launches``, and the other libraries' kinds of work.
    """
    return driver.standin_counter(name.encode())


@contextlib.contextmanager
def counting(*names):
    """Gives a dict that afterwards holds by how much each counter grew. On a GPU it stays empty."""
    before = {name: counter(name) for name in names if IS_STANDIN}
    grown = {}
    yield grown
    grown.update({name: counter(name) - count for name, count in before.items()})


@contextlib.contextmanager
def memory_limit(size):
    """Leaves each of the stand-in's devices with so many bytes in all."""
    driver.standin_set_memory_limit(ctypes.c_size_t(size))
    try:
        yield
    finally:
        driver.standin_set_memory_limit(ctypes.c_size_t(0))


def take_violations():
    """Runs what is still queued, and gives each misuse that the stand-in has seen since it was last asked."""
    driver.standin_run_all()
    return driver.standin_take_violations().decode().splitlines()
