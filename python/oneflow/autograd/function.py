"""Ops whose gradient is written in Python."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from oneflow import _C
from oneflow.autograd.grad_mode import no_grad

if TYPE_CHECKING:
    from oneflow._tensor import Tensor

__all__ = ["Function", "FunctionCtx", "once_differentiable"]


def _tensor_places(values: tuple[Any, ...]) -> list[int]:
    return [place for place, value in enumerate(values) if isinstance(value, _C._TensorBase)]


def _spread(items: list[Any], places: list[int], others: tuple[Any, ...]) -> tuple[Any, ...]:
    """``others``, with the items put in at the given places."""
    spread = list(others)
    for place, item in zip(places, items, strict=True):
        spread[place] = item
    return tuple(spread)


def _with_defaults(
    forward: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments by position where possible, with none left out, so that ``setup_context`` can unpack them."""
    import inspect  # It is slow to import.

    bound = inspect.signature(forward).bind(*args, **kwargs)
    bound.apply_defaults()
    return bound.args, bound.kwargs


class FunctionCtx:
    """What ``forward`` leaves for ``backward``. Anything but tensors may be stored as plain attributes."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self._saved: tuple[Any, ...] | None = ()
        self._dirty: tuple[Tensor, ...] = ()
        self._non_differentiable: tuple[Tensor, ...] = ()
        self._materializes = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for ``saved_tensors``. They are checked for in-place changes, and freed after ``backward``."""
        for place, tensor in enumerate(tensors):
            if tensor is not None and not isinstance(tensor, _C._TensorBase):
                raise TypeError(f"save_for_backward(): argument {place} must be a Tensor, not {type(tensor).__name__}")
        self._saved = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What ``save_for_backward`` was given."""
        if self._saved is None:
            raise RuntimeError("saved_tensors can be read only inside backward()")
        return self._saved

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Declare the inputs that ``forward`` has changed in place. It must also return them."""
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Declare the outputs that need no gradient."""
        self._non_differentiable = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """With False, an output that got no gradient passes None to ``backward``, and not zeros."""
        self._materializes = value


class _Backward:
    """Translates between the graph, which knows only the tensors, and the Function's full argument lists."""

    def __init__(
        self, function: type[Function], ctx: FunctionCtx, args: tuple[Any, ...], outputs: tuple[Any, ...]
    ) -> None:
        self.function, self.ctx = function, ctx
        self.inputs, self.outputs, self.saved = map(_tensor_places, (args, outputs, ctx.saved_tensors))
        self.input_count, self.output_count, self.saved_count = len(args), len(outputs), len(ctx.saved_tensors)

    def __call__(self, grads: list[Tensor | None], saved: list[Tensor]) -> list[Tensor | None]:
        outer, self.ctx._saved = self.ctx._saved, _spread(saved, self.saved, (None,) * self.saved_count)
        try:
            result = self.function.backward(self.ctx, *_spread(grads, self.outputs, (None,) * self.output_count))
        finally:
            self.ctx._saved = outer
        results = result if isinstance(result, tuple) else (result,)
        name = f"{self.function.__name__}.backward"
        if len(results) < self.input_count or any(extra is not None for extra in results[self.input_count :]):
            raise RuntimeError(f"{name} returned {len(results)} gradients for {self.input_count} inputs")
        for place, grad in enumerate(results):
            if grad is not None and not isinstance(grad, _C._TensorBase):
                raise TypeError(f"{name} must return tensors or None, got {type(grad).__name__}")
            if grad is not None and place not in self.inputs:
                raise RuntimeError(f"{name} returned a gradient for input {place}, which is no tensor")
        return [results[place] for place in self.inputs]


class Function:
    """The base of an op with a gradient of your own. Define ``forward`` and ``backward``, and call ``apply``.

    >>> class Double(flow.autograd.Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         return 2 * x
    ...
    ...     @staticmethod
    ...     def backward(ctx, grad):
    ...         return 2 * grad
    >>> Double.apply(flow.ones(1, requires_grad=True))
    tensor([2.], dtype=oneflow.float32, grad_fn=<DoubleBackward>)
    """

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Compute the outputs from ``(ctx, *inputs)``, or from the inputs alone if ``setup_context`` is defined."""
        raise NotImplementedError("a Function must define forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        """Optionally, fill ``ctx`` here and not in ``forward``."""

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Turn one gradient for each output into one, or None, for each input."""
        raise NotImplementedError("a Function must define backward to be differentiated")

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "vjp" in vars(cls):  # PyTorch's other name for it
            cls.backward = vars(cls)["vjp"]  # type: ignore[method-assign]

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run ``forward``, and record the call if an input requires grad."""
        if cls.setup_context is not Function.setup_context:
            args, kwargs = _with_defaults(cls.forward, args, kwargs)
        ctx = FunctionCtx(tuple(isinstance(arg, _C._TensorBase) and arg.requires_grad for arg in args))
        with no_grad():
            if cls.setup_context is Function.setup_context:
                result = cls.forward(ctx, *args, **kwargs)
            else:
                result = cls.forward(*args, **kwargs)
                cls.setup_context(ctx, args, result)
        if not (_C._grad_enabled() and any(ctx.needs_input_grad)):
            return result
        outputs = result if isinstance(result, tuple) else (result,)
        backward = _Backward(cls, ctx, args, outputs)
        to_save = [ctx.saved_tensors[place] for place in backward.saved]
        dirty, non_differentiable = ctx._dirty, ctx._non_differentiable
        # From here the graph holds them; through ctx they would keep it alive for ever.
        ctx._saved, ctx._dirty, ctx._non_differentiable = None, (), ()
        recorded = _C._record_function(
            f"{cls.__name__}Backward",
            backward,
            ctx._materializes,
            [args[place] for place in backward.inputs],
            [outputs[place] for place in backward.outputs],
            dirty,
            non_differentiable,
            to_save,
        )
        outputs = _spread(recorded, backward.outputs, outputs)
        return outputs if isinstance(result, tuple) else outputs[0]


class _NoSecondDerivative(Function):
    """Passes on its first ``count`` tensors, as results of the others."""

    @staticmethod
    def forward(ctx: Any, count: int, *tensors: Tensor | None) -> tuple[Tensor | None, ...]:
        return tensors[:count]

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise RuntimeError("cannot differentiate twice a Function whose backward is marked @once_differentiable")


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a ``backward`` that autograd cannot follow, so that differentiating its results raises."""

    @functools.wraps(fn)
    def run(ctx: FunctionCtx, *grad_outputs: Any) -> Any:
        with no_grad():
            result = fn(ctx, *grad_outputs)
        grads = result if isinstance(result, tuple) else (result,)
        grads = _NoSecondDerivative.apply(len(grads), *grads, *grad_outputs, *ctx.saved_tensors)
        return grads if isinstance(result, tuple) else grads[0]

    return run
