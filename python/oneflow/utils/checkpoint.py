"""Activation checkpointing: computing values again in the backward pass, in place of keeping them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import oneflow
from oneflow import _C, Tensor
from oneflow._ambient import Ambient
from oneflow.amp.autocast_mode import _current_autocast
from oneflow.autograd.graph import _innermost_hooks, saved_tensors_hooks
from oneflow.nn.graph import recomputed

__all__ = ["CheckpointError", "checkpoint", "checkpoint_sequential"]

_Result = TypeVar("_Result")
_Context = AbstractContextManager[Any]


class CheckpointError(RuntimeError):
    """A checkpointed function cannot be run again as it ran the first time."""


class _Complete(BaseException):
    """Ends a second run that has produced all that is needed. It passes through ``except Exception``."""


class _Kept:
    """A tensor that is checked for in-place changes."""

    def __init__(self, tensor: Tensor, role: str) -> None:
        self._tensor, self._version, self._role = tensor.detach(), tensor._version, role

    def get(self) -> Tensor:
        if self._tensor._version != self._version:
            shape = tuple(self._tensor.shape)
            raise CheckpointError(f"checkpoint(): {self._role} of shape {shape} was modified by an inplace operation")
        return self._tensor


def _keep_argument(value: Any) -> Callable[[], Any]:
    """Keep a tensor as an op would, so that an enclosing checkpoint can drop it in turn."""
    if not isinstance(value, Tensor):
        return lambda: value
    requires_grad, hooks = value.requires_grad, _innermost_hooks()
    if hooks is None:
        kept = _Kept(value, "an input")
        return lambda: kept.get().detach().requires_grad_(requires_grad)
    packed = hooks.pack_hook(value.detach())
    return lambda: hooks.unpack_hook(packed).detach().requires_grad_(requires_grad)


@contextlib.contextmanager
def _drawing_from(state: Tensor | None) -> Iterator[None]:
    with oneflow.random.fork_rng(enabled=state is not None):
        if state is not None:
            oneflow.set_rng_state(state)
        yield


class _Replay:
    """Stands in for all that one call saves. It numbers those values, and runs the call again when one is wanted."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        context: _Context,
        replays_randomness: bool,
        stops_early: bool,
    ) -> None:
        self._function, self._context, self._stops_early = function, context, stops_early
        self._args = list(map(_keep_argument, args))
        self._kwargs = {name: _keep_argument(value) for name, value in kwargs.items()}
        self._random_state = oneflow.get_rng_state() if replays_randomness else None
        self._cpu_autocast, self._cuda_autocast = _current_autocast("cpu"), _current_autocast("cuda")
        self._ambient = Ambient.current()
        self._count = 0
        self._values: dict[int, _Kept] = {}

    def drop(self, tensor: Tensor) -> int:
        self._count += 1
        return self._count - 1

    def fetch(self, number: int) -> Tensor:
        """Hand over a value for good, so that memory is freed as the backward pass goes."""
        if number not in self._values:
            self._values = dict(enumerate(self._run()))
        return self._values.pop(number).get()

    def _run(self) -> list[_Kept]:
        values: list[_Kept] = []

        def collect(tensor: Tensor) -> Tensor:
            values.append(_Kept(tensor, "a saved tensor"))
            if self._stops_early and len(values) == self._count:
                raise _Complete
            return tensor

        args, kwargs = [get() for get in self._args], {name: get() for name, get in self._kwargs.items()}
        with (
            contextlib.suppress(_Complete),
            _drawing_from(self._random_state),
            oneflow.enable_grad(),
            self._cpu_autocast,
            self._cuda_autocast,
            self._ambient.in_force(),
            self._context,
            saved_tensors_hooks(collect, lambda tensor: tensor),
        ):
            self._function(*args, **kwargs)
        if len(values) != self._count:
            raise CheckpointError(
                f"checkpoint(): the function saved {self._count} tensors, and now saves {len(values)}"
            )
        return values


def checkpoint(
    function: Callable[..., _Result],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    context_fn: Callable[[], tuple[_Context, _Context]] | None = None,
    early_stop: bool = True,
    determinism_check: str = "default",
    debug: bool = False,
    **kwargs: Any,
) -> _Result:
    """Return ``function(*args, **kwargs)``, and keep for the backward pass only the arguments.

    That pass calls the function again, under the same autocast settings, default device and ``global_mode`` and, with
    ``preserve_rng_state``, with the same random numbers. With ``early_stop`` that call ends as soon as it has made all
    that the pass needs; ``use_reentrant`` turns this off, and changes nothing else. ``context_fn`` returns a context
    manager for each of the two calls. Shapes and dtypes are always compared between them, so ``determinism_check`` and
    ``debug`` have no effect.

    >>> x = flow.zeros(1, requires_grad=True)
    >>> flow.autograd.grad(flow.utils.checkpoint.checkpoint(lambda x: x.sin().exp(), x), x)
    (tensor([1.], dtype=oneflow.float32),)
    """
    first, second = (contextlib.nullcontext(),) * 2 if context_fn is None else context_fn()
    if not oneflow.is_grad_enabled():
        with first:
            return function(*args, **kwargs)
    if _C._is_tracing():
        with first, recomputed():
            return function(*args, **kwargs)
    replay = _Replay(function, args, kwargs, second, preserve_rng_state, early_stop and not use_reentrant)
    with first, saved_tensors_hooks(replay.drop, replay.fetch):
        return function(*args, **kwargs)


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    *,
    preserve_rng_state: bool = True,
) -> Any:
    """Pass ``input`` through ``functions``, such as a ``Sequential``, with a :func:`checkpoint` for each segment.

    The last segment gets none, since the backward pass starts with it.
    """
    steps = list(functions)
    if not 0 < segments <= len(steps):
        raise ValueError(f"checkpoint_sequential(): segments must be from 1 to {len(steps)}, got {segments}")

    def run(start: int, end: int, value: Any) -> Any:
        for step in steps[start:end]:
            value = step(value)
        return value

    size = len(steps) // segments
    last = size * (segments - 1)
    for start in range(0, last, size):
        input = checkpoint(
            run, start, start + size, input, use_reentrant=use_reentrant, preserve_rng_state=preserve_rng_state
        )
    return run(last, len(steps), input)
