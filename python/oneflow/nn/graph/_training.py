"""The part of a training step that follows ``build``: unscaling, clipping, the update and the schedule."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import oneflow
from oneflow import _C, Tensor
from oneflow._global.layout import Layout
from oneflow.nn.graph import _zero
from oneflow.nn.graph._tracing import Tracer, untraced
from oneflow.optim import Optimizer

if TYPE_CHECKING:
    from oneflow.amp import GradScaler

_Group = dict[str, Any]


# Counts that decide which ops an update runs.
_STRUCTURAL = ("ns_steps",)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


class _Options:
    """A parameter group with 0-d tensors for its numbers, so that a schedule can change them under a plan."""

    def __init__(self, group: _Group) -> None:
        self.group = group
        self._tensors: dict[Hashable, Tensor] = {}
        self._values: dict[Hashable, float] = {}

    def _numbers(self) -> Iterator[tuple[Hashable, float]]:
        for name, value in self.group.items():
            if _is_number(value):
                yield name, value
            elif type(value) in (tuple, list) and name != "params":
                yield from (((name, i), item) for i, item in enumerate(value) if _is_number(item))

    def refresh(self) -> Hashable:
        """Bring the tensors up to date. Returns the rest of the group: what a trace of its update depends on."""
        for key, value in self._numbers():
            if key not in self._tensors:
                self._tensors[key] = oneflow.tensor(value, dtype=oneflow.float64)
            elif self._values[key] != value:
                self._tensors[key].fill_(value)
            self._values[key] = value
        return tuple((name, self._fixed_part(name, value)) for name, value in self.group.items())

    @staticmethod
    def _fixed_part(name: str, value: object) -> Hashable:
        if name == "params":
            return len(value)  # type: ignore[arg-type]
        if isinstance(value, tuple | list):
            return tuple(_Options._fixed_part(name, item) for item in value)
        if name.startswith("clip_grad_") or name in _STRUCTURAL or isinstance(value, bool | str):
            return value
        # An optimizer keeps no state for a feature that is off, as momentum is at zero.
        return name == "lr" or value != 0 if _is_number(value) else id(value)

    def traceable(self) -> _Group:
        """The group for the optimizer's ``update``."""
        group = {name: self._tensors[name] if _is_number(value) else value for name, value in self.group.items()}
        for name, value in group.items():
            if type(value) in (tuple, list) and name != "params":
                group[name] = type(value)(self._tensors[name, i] if _is_number(v) else v for i, v in enumerate(value))
        return group | {name: self.group[name] for name in _STRUCTURAL if name in group}


def _can_trace(optimizer: Optimizer) -> bool:
    """Whether ``update`` is all that its ``step`` does."""
    owners = [kind for kind in type(optimizer).__mro__ if "step" in vars(kind) or "update" in vars(kind)]
    return "update" in vars(owners[0]) and owners[0] is not Optimizer


def _init_state(
    optimizer: Optimizer, group: _Group, params: list[Tensor], layouts: Mapping[Tensor, Layout]
) -> list[Any]:
    # One parameter at a time, so that state which is to be split is never all there at once.
    for param in filter(layouts.__contains__, params):
        for state in optimizer.init_state(group, [param]):
            _zero.move_state(state, param, layouts[param])
    return optimizer.init_state(group, params)


class Training:
    """A graph's optimizers, schedulers and loss scaler."""

    def __init__(self) -> None:
        self.optimizers: list[Optimizer] = []
        self.schedulers: list[Any] = []
        self.scaler: GradScaler | None = None
        self._options: list[list[_Options]] = []
        self._unchanged: _C._Watch | None = None
        self._structure: Hashable = None

    def add(self, optimizer: Optimizer, scheduler: Any) -> None:
        """Include an optimizer, and its scheduler if it has one."""
        self.optimizers.append(optimizer)
        self.schedulers += [] if scheduler is None else [scheduler]
        self._options.append([])
        self._unchanged = None

    def refresh(self) -> Hashable:
        """Pass the current hyperparameters on to the plans. The result changes when those need tracing again."""
        if self._unchanged is not None and self._unchanged.holds():
            return self._structure
        watch, structure = _C._Watch(), []
        for optimizer, options in zip(self.optimizers, self._options, strict=True):
            groups = optimizer.param_groups
            options += [_Options(group) for group in groups[len(options) :]]
            watch.add_entry(vars(optimizer), "param_groups")
            watch.add_length(groups)
            for group, own in zip(groups, options, strict=False):
                own.group = group
                structure.append(own.refresh())
                watch.add_length(group)
                watch.add_length(group["params"])
                for name in group:
                    watch.add_entry(group, name)
        if tuple(structure) != self._structure:
            self._structure = tuple(structure)
        self._unchanged = watch
        return self._structure

    def params(self) -> list[Tensor]:
        """Those of all the optimizers."""
        return [param for optimizer in self.optimizers for param in optimizer._all_params()]

    def prepare(self, tracer: Tracer) -> None:
        """Start a trace with no gradients."""
        for optimizer in self.optimizers:
            for param in optimizer._all_params():
                tracer.set_grad_aside(param)
                tracer.surroundings.add(param)
        gpus = [param.device for param in self.params() if not param.is_global and param.is_cuda]
        if gpus and self.scaler is not None:
            with untraced():
                self.scaler._move_to(gpus[0])
        tracer.surroundings.add(self.scaler)
        tracer.surroundings.exempt += self.optimizers

    def trace_update(self, tracer: Tracer, outputs: list[Tensor], layouts: Mapping[Tensor, Layout]) -> list[EagerStep]:
        """Record the update. What cannot be recorded is returned, and what that needs is appended to ``outputs``.

        ``layouts`` says where the update of each global parameter is computed.
        """
        if not any(param.grad is not None for optimizer in self.optimizers for param in optimizer._all_params()):
            raise RuntimeError("the graph has an optimizer, but build() gave no parameter a gradient; call backward()")
        eager_steps = []
        for optimizer, options in zip(self.optimizers, self._options, strict=True):
            if self.scaler is not None:
                self.scaler.unscale_(optimizer)
            overflow = None if self.scaler is None else self.scaler._found_inf(optimizer)
            optimizer.clip_grad()
            if not _can_trace(optimizer):
                eager_steps.append(EagerStep(optimizer, overflow, outputs))
                continue
            for group, own in zip(optimizer.param_groups, options, strict=False):
                grads = {param: grad for param in group["params"] if (grad := param.grad) is not None}
                if not grads:
                    continue
                with untraced():
                    states = _init_state(optimizer, group, list(grads), layouts)
                parts = [_zero.part_to_update(param, layouts[param]) if param.is_global else param for param in grads]
                optimizer.update(own.traceable(), parts, list(grads.values()), states, overflow)
                for param, part in zip(grads, parts, strict=True):
                    if param.is_global and part.sbp != param.sbp:
                        param.copy_(part)
                for state in states:
                    tracer.surroundings.add_dict(state)
            tracer.surroundings.add_dict(optimizer.state)
            tracer.surroundings.add_entry(vars(optimizer), "state")
        if self.scaler is not None:
            self.scaler.update()
        return eager_steps


class EagerStep:
    """The step of an optimizer that has no ``update`` to trace. It runs after the plan, which gives it gradients."""

    def __init__(self, optimizer: Optimizer, overflow: Tensor | None, outputs: list[Tensor]) -> None:
        self._optimizer = optimizer
        self._places: dict[Tensor, int] = {}
        for param in optimizer._all_params():
            if param.grad is not None:
                self._places[param] = len(outputs)
                outputs.append(param.grad)
        self._overflow = None if overflow is None else len(outputs)
        outputs += [] if overflow is None else [overflow]

    def run(self, outputs: list[Tensor]) -> None:
        """Step, given the plan's outputs."""
        if self._overflow is not None and outputs[self._overflow]:
            return
        eager_grads = {param: param.grad for param in self._optimizer._all_params()}
        try:
            for param in eager_grads:
                param.grad = outputs[self._places[param]] if param in self._places else None
            self._optimizer.step()
        finally:
            for param, grad in eager_grads.items():
                param.grad = grad
