"""The base class of optimizers."""

from __future__ import annotations

import copy
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import oneflow
from oneflow import Tensor
from oneflow._global.border import placed_like, whole_value
from oneflow.nn.utils import clip_grad_norm_
from oneflow.nn.utils._grads import clear_grads
from oneflow.utils.hooks import RemovableHandle

__all__ = ["Optimizer", "ParamsT", "required"]

ParamsT = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Iterable[dict[str, Any]]
_Group = dict[str, Any]
_State = dict[str, Any]
_StepHook = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]
_StateHook = Callable[[Any, dict[str, Any]], dict[str, Any] | None]

# The default of an option that every group has to give.
required: Any = object()

# State that is one float32 number for a whole parameter, whatever that one's dtype and placement.
_SCALAR_STATE = frozenset({"step", "mu_product", "eta", "mu"})


def _scalar_device(param: Tensor) -> oneflow.device | None:
    """The GPU that keeps such state, where the update advances it without waiting. It is local for a global one too."""
    return oneflow.device("cuda", param.device.index) if param.is_cuda else None


def _with_hooks(step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(step)
    def hooked_step(self: Optimizer, *args: Any, **kwargs: Any) -> Any:
        # A step that is reached through super() is part of the caller's.
        if not self._moment_hooks or type(self).step is not hooked_step:
            return step(self, *args, **kwargs)
        for hook in self._hooks("pre"):
            if (replaced := hook(self, (self, *args), kwargs)) is not None:
                args, kwargs = replaced[0][1:], replaced[1]
        result = step(self, *args, **kwargs)
        for hook in self._hooks("post"):
            hook(self, (self, *args), kwargs)
        return result

    return hooked_step


class Optimizer:
    """Updates groups of parameters from their gradients.

    ``params`` holds tensors, ``(name, tensor)`` pairs, or groups: dictionaries with the key ``"params"`` and any
    options that differ from ``defaults``.

    A subclass defines :meth:`init_state` and :meth:`update`, so that its update can be traced. One that only has to
    run eagerly may override :meth:`step` instead.
    """

    #: Whether the update leaves alone the rows of an ``Embedding(sparse=True)`` that got no gradient.
    support_sparse: ClassVar[bool] = False
    _moment_hooks: tuple[tuple[str, Callable[..., Any]], ...] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "step" in vars(cls):
            cls.step = _with_hooks(cls.step)  # type: ignore[method-assign]

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("params must be an iterable of tensors or of groups, got one Tensor")
        self.defaults = defaults
        self.state: defaultdict[Tensor, _State] = defaultdict(dict)
        self.param_groups: list[_Group] = []
        entries: list[Any] = list(params)
        if not entries:
            raise ValueError("params is empty: an optimizer needs at least one parameter")
        for group in entries if isinstance(entries[0], dict) else [{"params": entries}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: _Group) -> None:
        """Start optimizing another group, such as layers that were frozen until now."""
        if not isinstance(param_group, dict):
            raise TypeError(f"a parameter group must be a dict, got {type(param_group).__name__}")
        entries = param_group["params"]
        if isinstance(entries, set):
            raise TypeError("params must have a fixed order, since saved state is matched by position; got a set")
        entries = [entries] if isinstance(entries, Tensor) else list(entries)
        names = [entry[0] for entry in entries if isinstance(entry, tuple)]
        params = [entry[1] if isinstance(entry, tuple) else entry for entry in entries]
        if names and len(names) != len(params):
            raise ValueError(f"name all parameters of a group or none, got {len(names)} names for {len(params)}")
        taken = {id(param) for param in self._all_params()}
        for param in params:
            if not isinstance(param, Tensor):
                raise TypeError(f"params must hold tensors, got {type(param).__name__}")
            if not param.is_leaf:
                raise ValueError("params must hold leaf tensors, got the result of an op; detach it first")
            if id(param) in taken:
                raise ValueError(f"a parameter of shape {tuple(param.shape)} is in two groups")
        param_group.update({"params": params, "param_names": names} if names else {"params": params})
        for name, default in self.defaults.items():
            if param_group.setdefault(name, default) is required:
                raise ValueError(f"{type(self).__name__}: a parameter group lacks the required option '{name}'")
        self.param_groups.append(param_group)

    def _all_params(self) -> list[Tensor]:
        return [param for group in self.param_groups for param in group["params"]]

    def init_state(self, group: _Group, params: list[Tensor]) -> list[_State]:
        """Return the entries of ``self.state`` that :meth:`update` needs for ``params``, filling any that are new.

        This part is never traced, so it may branch on the options.
        """
        return []

    def update(
        self, group: _Group, params: list[Tensor], grads: list[Tensor], states: list[_State], skip: Tensor | None = None
    ) -> None:
        """Update ``params`` and ``states`` in place, unless the flag ``skip`` is set.

        A trace runs this once and replays it. So it must not branch on, or read into Python, anything that changes
        between steps: the step count lives in ``states`` as a tensor, and the numbers in ``group`` may be 0-d tensors.
        An update made of ordinary ops also needs ``@oneflow.no_grad()``.
        """
        raise NotImplementedError(f"{type(self).__name__} defines neither update nor step")

    @_with_hooks
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. ``closure``, if given, runs first, and its loss is returned."""
        loss = None
        if closure is not None:
            with oneflow.enable_grad():
                loss = closure()
        for group in self.param_groups:
            params, grads = [], []
            for param in group["params"]:
                if (grad := param.grad) is not None:
                    params.append(param)
                    grads.append(grad)
            if params:
                self.update(group, params, grads, self.init_state(group, params))
        return loss

    def register_step_pre_hook(self, hook: _StepHook) -> RemovableHandle:
        """Call ``hook(optimizer, args, kwargs)`` before each step. It may return a new ``(args, kwargs)``."""
        return self._add_hook("pre", hook)

    def register_step_post_hook(self, hook: _StepHook) -> RemovableHandle:
        """Call ``hook(optimizer, args, kwargs)`` after each step."""
        return self._add_hook("post", hook)

    def register_state_dict_pre_hook(self, hook: Callable[[Any], None], prepend: bool = False) -> RemovableHandle:
        """Call ``hook(optimizer)`` before the state is collected."""
        return self._add_hook("pre_save", hook, prepend)

    def register_state_dict_post_hook(self, hook: _StateHook, prepend: bool = False) -> RemovableHandle:
        """Call ``hook(optimizer, state_dict)`` on the collected state. It may return another."""
        return self._add_hook("save", hook, prepend)

    def register_load_state_dict_pre_hook(self, hook: _StateHook, prepend: bool = False) -> RemovableHandle:
        """Call ``hook(optimizer, state_dict)`` on a shallow copy of what is to be loaded. It may return another."""
        return self._add_hook("pre_load", hook, prepend)

    def register_load_state_dict_post_hook(self, hook: Callable[[Any], None], prepend: bool = False) -> RemovableHandle:
        """Call ``hook(optimizer)`` after state is loaded."""
        return self._add_hook("load", hook, prepend)

    def _add_hook(self, moment: str, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        entry = moment, hook
        self._moment_hooks = (entry, *self._moment_hooks) if prepend else (*self._moment_hooks, entry)

        def remove() -> None:
            self._moment_hooks = tuple(other for other in self._moment_hooks if other is not entry)

        return RemovableHandle._calling(remove)

    def _hooks(self, moment: str) -> list[Callable[..., Any]]:
        return [hook for when, hook in self._moment_hooks if when == moment]

    def _through_hooks(self, moment: str, state_dict: dict[str, Any]) -> dict[str, Any]:
        for hook in self._hooks(moment):
            if (replaced := hook(self, state_dict)) is not None:
                state_dict = replaced
        return state_dict

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the gradients, or fill them with zeros if ``set_to_none`` is off."""
        for group in self.param_groups:
            clear_grads(group["params"], set_to_none)

    def clip_grad(self, error_if_nonfinite: bool = False) -> None:
        """Clip each group that has the option ``clip_grad_max_norm``, in the norm ``clip_grad_norm_type`` or 2."""
        for group in self.param_groups:
            if "clip_grad_max_norm" in group:
                order = group.get("clip_grad_norm_type", 2.0)
                clip_grad_norm_(group["params"], group["clip_grad_max_norm"], order, error_if_nonfinite)

    def state_dict(self) -> dict[str, Any]:
        """Return the state and the groups, with each parameter replaced by its position. Tensors are not copied."""
        for hook in self._hooks("pre_save"):
            hook(self)
        position = {id(param): i for i, param in enumerate(self._all_params())}
        state_dict = {
            "state": {position[id(key)] if isinstance(key, Tensor) else key: v for key, v in self.state.items()},
            "param_groups": [
                {**group, "params": [position[id(param)] for param in group["params"]]} for group in self.param_groups
            ],
        }
        return self._through_hooks("save", state_dict)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take over a copy of the state and options that :meth:`state_dict` returned."""
        state_dict = self._through_hooks("pre_load", dict(state_dict))
        saved_groups = state_dict["param_groups"]
        saved_sizes, sizes = ([len(g["params"]) for g in groups] for groups in (saved_groups, self.param_groups))
        if saved_sizes != sizes:
            raise ValueError(f"the state dict has groups of {saved_sizes} parameters, the optimizer of {sizes}")
        params = dict(zip((i for group in saved_groups for i in group["params"]), self._all_params(), strict=True))
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, entry in state_dict["state"].items():
            state[params.get(key, key)] = _copy_for(params[key], entry) if key in params else copy.deepcopy(entry)
        for group, saved in zip(self.param_groups, saved_groups, strict=True):
            own = {key: group[key] for key in ("params", "param_names") if key in group}
            group.clear()
            group.update(self.defaults | own | copy.deepcopy(saved) | {"params": own["params"]})
        self.__setstate__({"state": state, "param_groups": self.param_groups})
        for hook in self._hooks("load"):
            hook(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_moment_hooks"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Take over unpickled or loaded state. A subclass may extend this to bring older state up to date."""
        vars(self).update(state)

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for index, group in enumerate(self.param_groups):
            lines.append(f"Parameter Group {index}")
            lines += [f"    {key}: {group[key]}" for key in sorted(group) if key != "params"]
        return "\n".join([*lines, ")"])


def _copy_for(param: Tensor, value: Any, key: object = None) -> Any:
    """Copy saved state to the device and dtype of its parameter."""
    if key in _SCALAR_STATE and isinstance(value, Tensor) and value.ndim == 0:
        return whole_value(value).detach().to(_scalar_device(param) or "cpu", copy=True)
    if isinstance(value, Tensor):
        follows = value.is_floating_point() and param.is_floating_point()
        dtype = param.dtype if follows else value.dtype
        return placed_like(value, param).detach().to(param.device, dtype=dtype, copy=True)
    if isinstance(value, dict):
        return {name: _copy_for(param, item, name) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copy_for(param, item) for item in value)
    return copy.deepcopy(value)
