"""Registering a module's hooks, and calling a module that has some."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import oneflow
from oneflow import Tensor
from oneflow.autograd import Function
from oneflow.utils.hooks import RemovableHandle

if TYPE_CHECKING:
    from oneflow.nn.modules.module import Module

Event = Literal["pre_forward", "forward", "pre_backward", "backward", "pre_save", "save", "pre_load", "load"]
_Gradients = tuple[Tensor | None, ...]


# Pickled modules hold the names Hook and _discard, and Hook's attributes, so those stay.
class Hook:
    """A function, the event that calls it, and how it is called."""

    def __init__(
        self, event: Event, function: Callable[..., Any], with_kwargs: bool = False, always_call: bool = False
    ) -> None:
        self.event, self.function, self.with_kwargs, self.always_call = event, function, with_kwargs, always_call


global_hooks: list[Hook] = []  # They run for every module, before its own.


def register(hooks: list[Hook], hook: Hook, prepend: bool = False) -> RemovableHandle:
    """Add ``hook`` to ``hooks``, and return the handle that takes it out."""
    hooks.insert(0 if prepend else len(hooks), hook)
    return RemovableHandle._calling(functools.partial(_discard, hooks, hook))


def _discard(hooks: list[Hook], hook: Hook) -> None:
    if hook in hooks:
        hooks.remove(hook)


def select(hooks: list[Hook], event: Event) -> list[Hook]:
    """Return the hooks of one event as a new list, so that a hook may remove itself while they run."""
    return [hook for hook in hooks if hook.event == event]


def register_module_forward_pre_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """Call ``hook(module, args)`` before the ``forward`` of every module. It may return new arguments."""
    return register(global_hooks, Hook("pre_forward", hook))


def register_module_forward_hook(
    hook: Callable[..., Any], *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """Call ``hook(module, args[, kwargs], output)`` after the ``forward`` of every module. It may return an output."""
    return register(global_hooks, Hook("forward", hook, with_kwargs, always_call))


def call_with_hooks(module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run ``module.forward`` between its forward hooks, and arrange for its backward hooks."""
    output = None
    hooks = [*global_hooks, *module._call_hooks]
    pending = select(hooks, "forward")
    try:
        for hook in select(hooks, "pre_forward"):
            args, kwargs = _run_pre_forward(hook, module, args, kwargs)
        backward = _BackwardHooks(module)
        args = backward.watch_inputs(args)
        output = module.forward(*args, **kwargs)
        while pending:
            output = _run_forward(pending.pop(0), module, args, kwargs, output)
    except Exception:
        for hook in pending:
            if hook.always_call:
                try:
                    output = _run_forward(hook, module, args, kwargs, output)
                except Exception as error:
                    warnings.warn(f"an always_call hook failed while another error was raised: {error}", stacklevel=3)
        raise
    return backward.watch_output(output)


def _run_pre_forward(
    hook: Hook, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    result = hook.function(module, args, kwargs) if hook.with_kwargs else hook.function(module, args)
    if result is None:
        return args, kwargs
    if not hook.with_kwargs:
        return result if isinstance(result, tuple) else (result,), kwargs
    if not isinstance(result, tuple) or len(result) != 2:
        raise RuntimeError(f"a forward pre-hook with with_kwargs=True must return None or (args, kwargs), got {result}")
    return result


def _run_forward(hook: Hook, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any], output: Any) -> Any:
    result = hook.function(module, args, kwargs, output) if hook.with_kwargs else hook.function(module, args, output)
    return output if result is None else result


class _Tap(Function):
    """The identity, whose backward passes all of its gradients at once through a callback."""

    @staticmethod
    def forward(ctx: Any, callback: Callable[[_Gradients], _Gradients], *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.callback = callback
        ctx.set_materialize_grads(False)
        return tuple(tensor.detach() for tensor in tensors)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> _Gradients:
        return None, *ctx.callback(grads)


def _tap(values: tuple[Any, ...], callback: Callable[[_Gradients], _Gradients]) -> tuple[Any, ...] | None:
    """Route the gradients of ``values`` through ``callback``, or return None if none of them will have one."""
    places = [i for i, value in enumerate(values) if isinstance(value, Tensor) and value.requires_grad]
    if not places:
        return None
    count = len(values)

    def on_backward(grads: _Gradients) -> _Gradients:
        by_place = dict(zip(places, grads, strict=True))
        changed = callback(tuple(by_place.get(i) for i in range(count)))
        return tuple(changed[i] for i in places)

    tapped = dict(zip(places, _Tap.apply(on_backward, *(values[i] for i in places)), strict=True))
    return tuple(tapped.get(i, value) for i, value in enumerate(values))


def _replace(grads: _Gradients, result: Any) -> _Gradients:
    if result is None:
        return grads
    if len(result) != len(grads):
        raise RuntimeError(f"a backward hook must return {len(grads)} gradients, got {len(result)}")
    return tuple(result)


class _BackwardHooks:
    """The backward hooks of one call, run from taps on its inputs and outputs."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._pre_hooks = select(module._call_hooks, "pre_backward")
        self._hooks = select(module._call_hooks, "backward")
        self._active = bool(self._pre_hooks or self._hooks) and oneflow.is_grad_enabled()
        self._input_count = 0
        self._inputs_have_grad = False
        self._grad_output: _Gradients | None = None

    def watch_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        tapped = _tap(args, self._on_grad_input) if self._active and self._hooks else None
        self._input_count, self._inputs_have_grad = len(args), tapped is not None
        return tapped or args

    def watch_output(self, output: Any) -> Any:
        if not self._active:
            return output
        if not isinstance(output, tuple):
            return (_tap((output,), self._on_grad_output) or (output,))[0]
        tapped = _tap(output, self._on_grad_output) or output
        return type(output)(*tapped) if hasattr(output, "_fields") else tapped

    def _on_grad_output(self, grads: _Gradients) -> _Gradients:
        for hook in self._pre_hooks:
            grads = _replace(grads, hook.function(self._module, grads))
        self._grad_output = grads
        if not self._inputs_have_grad:
            self._on_grad_input((None,) * self._input_count)
        return grads

    def _on_grad_input(self, grads: _Gradients) -> _Gradients:
        grad_output, self._grad_output = self._grad_output, None
        if grad_output is not None:  # A second-order pass can reach the inputs without crossing the outputs.
            for hook in self._hooks:
                grads = _replace(grads, hook.function(self._module, grads, grad_output))
        return grads
