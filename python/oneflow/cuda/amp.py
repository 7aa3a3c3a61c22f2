"""The older spellings of mixed precision on a GPU. Without one, they have no effect."""

from __future__ import annotations

import functools
from typing import Any

import oneflow
from oneflow import amp

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]


class GradScaler(amp.GradScaler):
    """:class:`oneflow.amp.GradScaler` for ``"cuda"``."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cuda", *args, **kwargs)


class autocast(oneflow.autocast):
    """:class:`oneflow.autocast` for ``"cuda"``."""

    def __init__(
        self, enabled: bool = True, dtype: oneflow.dtype = oneflow.float16, cache_enabled: bool = True
    ) -> None:
        super().__init__("cuda", dtype=dtype, enabled=enabled, cache_enabled=cache_enabled)


custom_fwd = functools.partial(amp.custom_fwd, device_type="cuda")
custom_bwd = functools.partial(amp.custom_bwd, device_type="cuda")
