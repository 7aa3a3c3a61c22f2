"""The settings of the process, and the default device of a thread."""

from __future__ import annotations

from oneflow import _C, _types

__all__ = [
    "are_deterministic_algorithms_enabled",
    "get_default_device",
    "get_default_dtype",
    "get_float32_matmul_precision",
    "get_num_threads",
    "set_default_device",
    "set_default_dtype",
    "set_float32_matmul_precision",
    "set_num_threads",
    "use_deterministic_algorithms",
]

_tf32_precision = "high"  # what it is called while TF32 is allowed


def get_default_dtype() -> _types.dtype:
    """The dtype of Python floats and of new tensors; float32 unless it has been set."""
    return _C._default_dtype()


def set_default_dtype(d: _types.dtype) -> None:
    """Choose the floating dtype of Python floats and of new tensors."""
    _C._set_default_dtype(d)


def get_default_device() -> _types.device:
    """Where this thread's new tensors are stored."""
    return _C._ambient_device()


def set_default_device(device: _types.device | str | int | None) -> None:
    """Choose where this thread's new tensors are stored. ``with device("cuda"):`` does so for a block."""
    _C._set_ambient_device("cpu" if device is None else device)


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Demand that equal inputs give equal results. The CPU kernels do so anyway, for a given number of threads."""
    _C._cuda_settings.deterministic = bool(mode)


def are_deterministic_algorithms_enabled() -> bool:
    """What :func:`use_deterministic_algorithms` was last told."""
    return _C._cuda_settings.deterministic


def set_float32_matmul_precision(precision: str) -> None:
    """``"high"`` and ``"medium"`` let a GPU's float32 products use TF32, and ``"highest"`` does not."""
    global _tf32_precision
    if precision not in ("highest", "high", "medium"):
        raise ValueError(f"set_float32_matmul_precision(): expected 'highest', 'high' or 'medium', got {precision!r}")
    _C._cuda_settings.matmul_tf32 = precision != "highest"
    _tf32_precision = "high" if precision == "highest" else precision


def get_float32_matmul_precision() -> str:
    """What :func:`set_float32_matmul_precision` was last told, or ``backends.cuda.matmul`` since."""
    return _tf32_precision if _C._cuda_settings.matmul_tf32 else "highest"


def get_num_threads() -> int:
    """How many threads kernels use: ``OMP_NUM_THREADS``, or else one for each CPU that this process may run on."""
    return _C._thread_count()


def set_num_threads(count: int, /) -> None:
    """Choose how many threads kernels use."""
    _C._set_thread_count(count)
