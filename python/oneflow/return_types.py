"""The named tuples in which functions such as ``max`` and ``topk`` give several results, each under its name."""

from oneflow import _C

__all__: list[str] = []


def __getattr__(name: str) -> type:
    result_type = _C._result_type(name)
    if result_type is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return result_type
