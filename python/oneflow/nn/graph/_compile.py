"""flow.compile: the graph engine for one function's forward and backward passes, within eager code."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable
from typing import Any

from oneflow import _C, Tensor
from oneflow.autograd import Function
from oneflow.nn.graph._arguments import Arguments
from oneflow.nn.graph._plans import REBINDS_STATE, Plan, PlanCache, Results, run_passes
from oneflow.nn.graph._tracing import Tracer
from oneflow.nn.modules.module import Module

_CAPACITY = 16


class _Passes:
    """The plans of the forward and the backward pass, for one kind of call."""

    def __init__(self, function: Callable[..., Any], arguments: Arguments, tracer: Tracer, arena: _C._Arena) -> None:
        self.differentiable: list[bool] = []  # by output
        self.leaves: list[Tensor] = []  # those that are no inputs
        self.grad_places: list[int] = []  # of each gradient, among the inputs and then those leaves
        with tracer.active():
            self._trace(function, arguments, tracer)
        program, self._watch = tracer.finish()
        for leaf in self.leaves:
            self._watch.add_tensor(leaf)
        run_passes(program, _C._simplifying_passes(), ())
        self.backward = None
        if any(self.differentiable):
            self.backward = Plan(program.split_off_backward(len(arguments.inputs), len(self.differentiable)), arena)
        self.forward = Plan(program, arena)

    def _trace(self, function: Callable[..., Any], arguments: Arguments, tracer: Tracer) -> None:
        trace = tracer.trace
        inputs = [trace.add_input(tensor) for tensor in arguments.inputs]
        args, kwargs = arguments.with_inputs(inputs)
        outputs: list[Tensor] = []
        self._results = Results(function(*args, **kwargs), inputs, outputs)
        if trace.writes_parameters():
            raise RuntimeError("it changes a tensor that requires grad; nn.Graph compiles a whole training step")
        if any(not tensor.is_leaf for tensor in inputs):
            raise RuntimeError("it writes a value that requires grad into an argument")
        for output in outputs:
            trace.add_output(output)
        self.differentiable = [output.requires_grad and _C._grad_enabled() for output in outputs]
        tracer.write_back_buffers()
        if not any(self.differentiable):
            return

        roots = [output for output in outputs if output.requires_grad]
        leaves = [leaf for leaf in trace.leaves_of(roots) if not leaf.is_lazy or any(leaf is t for t in inputs)]
        trace.end_forward()
        seeds = [trace.add_input(root.detach().contiguous()) for root in roots]
        places = {tensor: place for place, tensor in enumerate(inputs)}
        for leaf, grad in zip(leaves, _C._leaf_grads(roots, seeds, leaves), strict=True):
            if grad is not None:
                trace.add_output(grad)
                self.grad_places.append(places.get(leaf, len(inputs) + len(self.leaves)))
                self.leaves += [] if leaf in places else [leaf]

    def is_current(self) -> bool:
        return self._watch.holds() and self.forward._core.is_current()

    def run(self, inputs: list[Tensor]) -> Any:
        outputs = (
            self.forward._run(inputs)
            if self.backward is None
            else Compiled.apply(self, len(inputs), *inputs, *self.leaves)
        )
        return self._results.build(inputs, outputs)


class Compiled(Function):
    """The two plans as one step of eager mode's autograd."""

    @staticmethod
    def forward(ctx: Any, compiled: _Passes, input_count: int, *tensors: Tensor) -> tuple[Tensor, ...]:
        results = compiled.forward._run(tensors[:input_count])
        count = len(compiled.differentiable)
        ctx.compiled = compiled
        ctx.save_for_backward(*results[count:], *compiled.leaves)
        ctx.mark_non_differentiable(
            *(out for out, wanted in zip(results, compiled.differentiable, strict=False) if not wanted)
        )
        return tuple(results[:count])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        if _C._grad_enabled():
            raise RuntimeError("a compiled function has no gradients of higher order; call the original for those")
        compiled, saved = ctx.compiled, ctx.saved_tensors
        seeds = [grad.contiguous() for grad, wanted in zip(grads, compiled.differentiable, strict=True) if wanted]
        results = compiled.backward._run([*seeds, *saved[: len(saved) - len(compiled.leaves)]])
        found = dict(zip(compiled.grad_places, results, strict=True))
        return None, None, *(found.get(place) for place in range(len(ctx.needs_input_grad) - 2))


class _RunsEagerly:
    """Stands in the cache for a kind of call that cannot be captured."""

    def __init__(self, watch: _C._Watch) -> None:
        self.is_current = watch.holds


class _CompiledFunction:
    def __init__(self, function: Callable[..., Any], fullgraph: bool) -> None:
        if not isinstance(function, Module):
            functools.update_wrapper(self, function)
        self._function, self._fullgraph = function, fullgraph
        name = getattr(function, "__name__", type(function).__name__)
        self._cache: PlanCache[_Passes | _RunsEagerly] = PlanCache(f"compile(): {name}")

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        # As a decorator's result, this has taken the name by which a pickle would know the function.
        name = vars(self).get("__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return str(name)
        return functools.partial(compile, fullgraph=self._fullgraph), (self._function,)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if _C._is_tracing():
            return self._function(*args, **kwargs)
        arguments, tracer = None, None
        try:
            arguments = Arguments(args, kwargs)
            entry = self._cache.find(arguments)
            if entry is None:
                entry = self._compile(arguments, tracer := Tracer())
        except Exception as error:
            if self._fullgraph:
                raise
            reason = str(error)
        else:
            return entry.run(arguments.inputs) if isinstance(entry, _Passes) else self._function(*args, **kwargs)
        if tracer is not None:
            tracer.give_up()
        # If this raises as well, the fault was not the capture's.
        result = self._function(*args, **kwargs)
        self._cache.warn_once(f"runs eagerly, because it cannot be captured: {reason}")
        if arguments is not None and tracer is not None:
            self._cache.add(arguments, _RunsEagerly(tracer.surroundings.watch()), _CAPACITY)
        return result

    def _compile(self, arguments: Arguments, tracer: Tracer) -> _Passes:
        for value in (self._function, *arguments.objects):
            tracer.surroundings.add(value)
        compiled = _Passes(self._function, arguments, tracer, self._cache.arena)
        if not self._cache.offer(arguments, compiled, tracer, _CAPACITY):
            self._cache.warn_once(f"runs eagerly, because it {REBINDS_STATE}")
            self._cache.add(arguments, _RunsEagerly(_C._Watch()), _CAPACITY)
        return compiled


class CompiledModule(Module):
    """A module whose calls are compiled. As in PyTorch, the original is its child ``_orig_mod``."""

    def __init__(self, module: Module, fullgraph: bool) -> None:
        super().__init__()
        self._orig_mod, self.training = module, module.training
        vars(self)["_compiled"] = _CompiledFunction(module, fullgraph)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._compiled(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self).items() if name != "_compiled"}
        return functools.partial(compile, fullgraph=self._compiled._fullgraph), (self._orig_mod,), state

    def __getattr__(self, name: str) -> Any:
        if "_orig_mod" not in vars(self) or name.startswith("__"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self._orig_mod, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self) or "_orig_mod" not in vars(self):
            super().__setattr__(name, value)
        else:
            setattr(self._orig_mod, name, value)


def compile(
    model: Callable[..., Any] | None = None,
    *,
    fullgraph: bool = False,
    dynamic: bool | None = None,
    backend: object = None,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    disable: bool = False,
) -> Any:
    """Run a module or a function, and its backward pass, as compiled plans. It can be used as a decorator.

    What cannot be captured, such as a branch on a tensor's value, warns once and runs eagerly, or raises if
    ``fullgraph`` is set. Each new shape compiles another plan; ``dynamic``, ``backend``, ``mode`` and ``options`` have
    no effect.

    >>> @flow.compile
    ... def ramp(x):
    ...     return (2 * x + 1).relu()
    >>> ramp(flow.tensor([-1.0, 1.0]))
    tensor([0., 3.], dtype=oneflow.float32)
    """
    if model is None:
        return functools.partial(compile, fullgraph=fullgraph, disable=disable)
    if not callable(model):
        raise TypeError(f"compile(): expected a module or a function, got {type(model).__name__}")
    if disable:
        return model
    return CompiledModule(model, fullgraph) if isinstance(model, Module) else _CompiledFunction(model, fullgraph)
