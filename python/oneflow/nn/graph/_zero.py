"""ZeRO: the replicas of a parameter split its optimizer state, its gradient and at last the parameter among them."""

from __future__ import annotations

from typing import Any, NamedTuple

from oneflow import _C, Tensor
from oneflow._global.border import layout
from oneflow._global.layout import Layout, layout_of
from oneflow.sbp import broadcast, split


class Zero(NamedTuple):
    """The settings of ``enable_zero``. Stage 0 is off."""

    stage: int = 0
    shard_min_size: int = 0

    def update_layout(self, param: Tensor) -> Layout:
        """Where the parameter's gradient and state belong, and its update is computed."""
        own = layout(param)
        sbps = list(own.sbp)
        replicated = [axis for axis, ranks in enumerate(own.placement._mesh) if sbps[axis] == broadcast and ranks > 1]
        if self.stage == 0 or param.ndim == 0 or param.numel() < self.shard_min_size:
            return own.settled()
        for axis in replicated:
            # A dimension that nothing else splits, and the first that divides evenly, give the cheapest collectives.
            ranks = own.placement._mesh[axis]
            ranked = [
                (split(d) in sbps, size % ranks != 0 and 1 / size, d) for d, size in enumerate(param.shape) if size
            ]
            sbps[axis] = split(min(ranked)[-1]) if ranked else broadcast
        return layout_of(own.placement, sbps)

    def lay_out(self, param: Tensor) -> None:
        """At stage 3, keep only a shard of the parameter. Ops gather it when they read it, and then let it go."""
        own, target = layout(param), self.update_layout(param)
        if self.stage == 3 and target is not own:
            axes = sum(1 << axis for axis, sbp in enumerate(target.sbp) if sbp != own.sbp[axis])
            move_parameter(param, target)
            _C._gather_on_use(param, axes)


def move_parameter(param: Tensor, target: Layout) -> None:
    """Give a parameter another layout, for eager mode too."""
    if target is not layout(param):
        param.data = _C.to_global(param.detach(), target, None, False)


def move_state(state: dict[str, Any], param: Tensor, target: Layout) -> None:
    """Give the layout to those of an optimizer's tensors for the parameter that have its shape."""
    for name, value in state.items():
        if isinstance(value, Tensor) and value.is_global and value.shape == param.shape and layout(value) is not target:
            state[name] = _C.to_global(value, target, None, False)


def part_to_update(param: Tensor, target: Layout) -> Tensor:
    """What the optimizer is to work on. Unless it has the parameter's layout, it is a copy to be assigned back."""
    if target is not layout(param):
        return _C.to_global(param.detach(), target, None, False)
    # A tensor of its own over the same shard, which ops do not gather.
    return _C._wrap_shard(param.detach().to_local(), param.shape, target._id) if _C._gathered_axes(param) else param
