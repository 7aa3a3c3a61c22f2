"""Loss scaling, which keeps small float16 gradients from rounding to zero."""

from __future__ import annotations

import functools
import math
import operator
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, cast

import oneflow
from oneflow import Tensor
from oneflow._ambient import on_host
from oneflow._global.border import whole_value
from oneflow.optim import Optimizer

__all__ = ["GradScaler", "StaticGradScaler"]

_Outputs = TypeVar("_Outputs")


def _any_overflow(grads: Sequence[Tensor]) -> Tensor:
    """Whether any element is infinite or NaN, as a local 0-d tensor on which all ranks agree."""
    by_place: dict[object, list[Tensor]] = {}
    for grad in grads:
        # A sum is the quickest pass that infinities and NaNs survive.
        by_place.setdefault(grad.placement if grad.is_global else grad.device, []).append(grad.sum().float())
    flags = [~whole_value(oneflow.stack(sums).sum()).isfinite() for sums in by_place.values()]
    return _any(flags, flags[0].device) if flags else oneflow.zeros((), dtype=oneflow.bool)


def _any(flags: Iterable[Tensor], device: oneflow.device) -> Tensor:
    return functools.reduce(operator.or_, (flag.to(device) for flag in flags))


class GradScaler:
    """Scales the loss by as much as its gradients bear, and skips the steps in which they overflow.

    The arguments are ``device=None, init_scale=65536.0, growth_factor=2.0, backoff_factor=0.5, growth_interval=2000,
    enabled=True``, and positional ones may start with the scale. An overflow multiplies the scale by
    ``backoff_factor``, and ``growth_interval`` steps in a row without one by ``growth_factor``. A scaler that is not
    ``enabled``, or is for ``"cuda"`` where there is no GPU, passes everything through.

    Only :meth:`step` reads a value into Python, so ``nn.Graph`` traces the other methods as they are.

    >>> weight = flow.nn.Parameter(flow.ones(1))
    >>> optimizer, scaler = flow.optim.SGD([weight], lr=0.25), flow.amp.GradScaler()
    >>> scaler.scale((weight * weight).sum()).backward()
    >>> scaler.step(optimizer)
    >>> scaler.update()
    >>> weight.item()
    0.5
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if args and isinstance(args[0], int | float):
            args = (None, *args)
        self._configure(*args, **kwargs)

    def _configure(
        self,
        device: oneflow.device | str | None = None,
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and str(device).startswith("cuda") and not oneflow.cuda.is_available():
            warnings.warn("GradScaler is for cuda, which is not available, so it is disabled", stacklevel=3)
            enabled = False
        if not 0 < init_scale < math.inf:
            raise ValueError(f"{type(self).__name__}: the scale must be positive and finite, got {init_scale}")
        if enabled and not growth_factor > 1 > backoff_factor:
            got = f"{growth_factor} and {backoff_factor}"
            raise AssertionError(f"GradScaler: growth_factor must be above 1 and backoff_factor below 1, got {got}")
        self._enabled = enabled
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval = growth_interval
        with on_host():
            self._scale = oneflow.tensor(init_scale, dtype=oneflow.float32)
            self._growth_tracker = oneflow.tensor(0, dtype=oneflow.int32)
        # Since the last update, by the optimizers' ids:
        self._overflows: dict[int, Tensor] = {}
        self._stepped: set[int] = set()

    def _move_to(self, device: oneflow.device) -> None:
        """A graph keeps the state on its GPU, so as never to wait for it. Eager steps do better with it on the host."""
        self._scale, self._growth_tracker = self._scale.to(device), self._growth_tracker.to(device)

    def scale(self, outputs: _Outputs) -> _Outputs:
        """Multiply a tensor by the scale, or each tensor of nested lists, tuples or other iterables."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            return cast("_Outputs", outputs * self._scale)
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise ValueError(f"scale(): expected a tensor or an iterable of tensors, got {type(outputs).__name__}")
        scaled = map(self.scale, outputs)
        return cast("_Outputs", type(outputs)(scaled) if isinstance(outputs, list | tuple) else scaled)

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divide the optimizer's gradients by the scale, ahead of :meth:`step`, so that they can be clipped."""
        if not self._enabled:
            return
        if id(optimizer) in self._overflows:
            earlier = "step" if id(optimizer) in self._stepped else "unscale_"
            raise RuntimeError(f"unscale_(): {earlier}() has already been called on this optimizer since update()")
        params = {param: None for group in optimizer.param_groups for param in group["params"]}
        grads = [grad for param in params if (grad := param.grad) is not None]
        if any(grad.dtype is oneflow.float16 for grad in grads):
            raise ValueError("unscale_(): float16 gradients would round to zero; keep the parameters in float32")
        with oneflow.no_grad():
            inverse = self._scale.reciprocal()
            for grad in grads:
                grad.mul_(inverse)
            self._overflows[id(optimizer)] = _any_overflow(grads)

    def _found_inf(self, optimizer: Optimizer) -> Tensor | None:
        """What :meth:`unscale_` found: the flag ``skip`` for the optimizer's ``update``."""
        return self._overflows.get(id(optimizer))

    def step(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients if that is still to do, and call ``optimizer.step`` unless they overflowed."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if kwargs.get("closure") is not None:
            raise RuntimeError("step(): a closure would compute gradients that nothing unscales")
        if id(optimizer) in self._stepped:
            raise RuntimeError("step() has already been called on this optimizer since update()")
        if id(optimizer) not in self._overflows:
            self.unscale_(optimizer)
        result = None if self._found_inf(optimizer) else optimizer.step(*args, **kwargs)
        self._stepped.add(id(optimizer))
        return result

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """End an iteration: adapt the scale to how it went for all optimizers, or set it to ``new_scale``."""
        if not self._enabled:
            return
        with oneflow.no_grad():
            if new_scale is not None:
                self._scale.copy_(oneflow.as_tensor(new_scale).reshape(()))
            elif self._overflows:
                self._adapt(_any(self._overflows.values(), self._scale.device))
            else:
                raise AssertionError("update(): call step() or unscale_() first, to look for an overflow")
        self._overflows.clear()
        self._stepped.clear()

    def _adapt(self, overflow: Tensor) -> None:
        streak = oneflow.where(overflow, 0, self._growth_tracker + 1)
        is_due, grown = streak >= self._growth_interval, self._scale * self._growth_factor
        raised = oneflow.where(is_due & grown.isfinite(), grown, self._scale)
        self._scale.copy_(oneflow.where(overflow, self._scale * self._backoff_factor, raised))
        self._growth_tracker.copy_(oneflow.where(is_due, 0, streak))

    def is_enabled(self) -> bool:
        """Whether this scaler does anything."""
        return self._enabled

    def get_scale(self) -> float:
        """The current scale, which is 1 if the scaler is disabled."""
        return float(self._scale) if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        """The factor by which the scale grows."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """Choose the factor by which the scale grows."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """The factor by which an overflow lowers the scale."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """Choose the factor by which an overflow lowers the scale."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """How many steps without an overflow make the scale grow."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """Choose how many steps without an overflow make the scale grow."""
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        """Return the scale, its progress and the settings as plain numbers; of a disabled scaler, nothing."""
        if not self._enabled:
            return {}
        return {
            "scale": self.get_scale(),
            "growth_factor": self._growth_factor,
            "backoff_factor": self._backoff_factor,
            "growth_interval": self._growth_interval,
            "_growth_tracker": int(self._growth_tracker),
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Continue from what :meth:`state_dict` returned."""
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError("load_state_dict(): the state is empty, as that of a disabled scaler is")
        keys = "scale", "_growth_tracker", "growth_factor", "backoff_factor", "growth_interval"
        scale, streak, self._growth_factor, self._backoff_factor, self._growth_interval = [state_dict[k] for k in keys]
        self._scale.fill_(scale)
        self._growth_tracker.fill_(streak)


class StaticGradScaler(GradScaler):
    """Scales the loss by the constant ``scale_factor``. Steps whose gradients overflow are still skipped."""

    def __init__(self, scale_factor: float) -> None:
        super().__init__(init_scale=scale_factor)

    def _adapt(self, overflow: Tensor) -> None:
        pass
