"""The two ways to start a backward pass."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from oneflow import _C

if TYPE_CHECKING:
    from oneflow._tensor import Tensor


def _as_tuple(tensors: Tensor | Iterable[Tensor | None]) -> tuple[Any, ...]:
    return (tensors,) if isinstance(tensors, _C._TensorBase) else tuple(tensors)


def _batch_size(seeds: tuple[Any, ...]) -> int:
    sizes = {0 if seed is None or seed.ndim == 0 else len(seed) for seed in seeds}
    if len(sizes) != 1 or 0 in sizes:
        raise RuntimeError(f"grad(): batched grad_outputs need one positive leading size, got {sorted(sizes)}")
    return sizes.pop()


def backward(
    tensors: Tensor | Iterable[Tensor],
    grad_tensors: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensor | Iterable[Tensor] | None = None,
) -> None:
    """Add the gradients of ``tensors`` to the ``grad`` of ``inputs``, or of every leaf that they depend on.

    ``grad_tensors`` are the gradients of ``tensors`` themselves, and may be left out for single numbers. Saved
    values are freed as the pass goes, unless ``retain_graph`` is set. With ``create_graph`` the pass is recorded too,
    for higher orders.
    """
    outputs = _as_tuple(tensors)
    seeds = (None,) * len(outputs) if grad_tensors is None else _as_tuple(grad_tensors)
    targets = () if inputs is None else _as_tuple(inputs)
    if inputs is not None and not targets:
        raise RuntimeError("backward(): inputs cannot be empty")
    _C._backward(outputs, seeds, targets, create_graph if retain_graph is None else retain_graph, create_graph)


def grad(
    outputs: Tensor | Iterable[Tensor],
    inputs: Tensor | Iterable[Tensor],
    grad_outputs: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """Return the gradients of ``outputs`` with respect to ``inputs``, and leave every ``grad`` as it is.

    An input that the outputs do not depend on is an error. It gives None with ``allow_unused``, and zeros with
    ``materialize_grads``. With ``is_grads_batched``, ``grad_outputs`` and the results have one more, leading
    dimension, and each of its items takes a pass. The other arguments are those of :func:`backward`.

    >>> x = flow.tensor(3.0, requires_grad=True)
    >>> flow.autograd.grad(x * x, x)
    (tensor(6., dtype=oneflow.float32),)
    """
    roots, targets = _as_tuple(outputs), _as_tuple(inputs)
    seeds: tuple[Any, ...] = (None,) * len(roots) if grad_outputs is None else _as_tuple(grad_outputs)
    retains = create_graph if retain_graph is None else retain_graph
    batch = _batch_size(seeds) if is_grads_batched else 0
    if batch:
        passes = [
            _C._grad(roots, [seed[i] for seed in seeds], targets, retains or i + 1 < batch, create_graph)
            for i in range(batch)
        ]
        grads = [None if items[0] is None else _C.stack(items) for items in zip(*passes, strict=True)]
    else:
        grads = _C._grad(roots, seeds, targets, retains, create_graph)
    for index, target in enumerate(targets):
        if grads[index] is None and materialize_grads:
            grads[index] = _C.zeros_like(
                target.expand(batch, *target.shape) if batch else target, requires_grad=create_graph
            )
        if grads[index] is None and not allow_unused:
            raise RuntimeError(f"grad(): input {index} was not used in the graph; pass allow_unused=True to get None")
    return tuple(grads)
