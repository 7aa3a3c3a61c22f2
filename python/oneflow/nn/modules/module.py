"""The base class of all layers and models."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

import oneflow
from oneflow import Tensor
from oneflow._global.layout import SbpArgument
from oneflow._publishing import publish as _publish
from oneflow.nn.modules import _conversion, _state_dict
from oneflow.nn.modules._hooks import (
    Hook,
    call_with_hooks,
    global_hooks,
    register,
    register_module_forward_hook,
    register_module_forward_pre_hook,
)
from oneflow.nn.modules._registry import Registry
from oneflow.nn.parameter import Buffer, Parameter
from oneflow.nn.utils._grads import clear_grads

if TYPE_CHECKING:
    import builtins

    from typing_extensions import Self

    from oneflow.utils.hooks import RemovableHandle

__all__ = ["Module", "register_module_forward_hook", "register_module_forward_pre_hook"]
_publish(__name__)

_Member = TypeVar("_Member")
_REGISTRIES = ("_parameters", "_buffers", "_modules")


class Module:
    """A layer or a model: a ``forward`` method, and a tree of named parameters, buffers and submodules.

    Assigning a :class:`Parameter` or a module to an attribute registers it. Call the module, not its ``forward``,
    so that its hooks run.
    """

    training: bool
    _parameters: Registry[Parameter | None]
    _buffers: Registry[Tensor | None]
    _modules: Registry[Module | None]
    _non_persistent_buffers_set: set[str]
    _call_hooks: list[Hook]
    _state_hooks: list[Hook]
    _version = 1  # Saved with a state dict, so that a subclass can read its older layouts.

    def __init__(self) -> None:
        vars(self).update(training=True, _non_persistent_buffers_set=set(), _call_hooks=[], _state_hooks=[])
        vars(self).update((name, Registry(self)) for name in _REGISTRIES)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the module's output. Subclasses define this."""
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._call_hooks or global_hooks:
            return call_with_hooks(self, args, kwargs)
        return self.forward(*args, **kwargs)

    def compile(self, **options: Any) -> None:
        """Replace this module's ``forward`` with what :func:`oneflow.compile` makes of it, in place."""
        vars(self)["forward"] = oneflow.compile(self.forward, **options)

    # Members

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter. ``None`` reserves the name and stays out of the state dict."""
        self._add_member("_parameters", name, param, Parameter)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a tensor that moves with the module but is not trained. Only persistent buffers are saved."""
        self._add_member("_buffers", name, tensor, Tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a submodule."""
        self._add_member("_modules", name, module, Module)

    register_module = add_module

    def _registry_for(self, which: str, name: str) -> Registry[Any]:
        registry: Registry[Any] | None = vars(self).get(which)
        if registry is None:
            raise AttributeError(f"call super().__init__() before giving {type(self).__name__} the member {name!r}")
        return registry

    def _add_member(self, which: str, name: str, member: object, kind: builtins.type) -> None:
        registry = self._registry_for(which, name)
        if not isinstance(name, str):
            raise TypeError(f"a member's name must be a str, got {type(name).__name__}")
        if not name or "." in name:
            raise KeyError(f"a member's name must be non-empty and hold no '.', got {name!r}")
        if name not in registry and hasattr(self, name):
            raise KeyError(f"{type(self).__name__} already has an attribute {name!r}")
        _check_kind(name, member, kind)
        registry[name] = member

    def __setattr__(self, name: str, value: Any) -> None:
        attributes = vars(self)
        if isinstance(value, (Parameter, Module)) and name not in attributes.get("_parameters", ()):
            registry = self._registry_for("_parameters" if isinstance(value, Parameter) else "_modules", name)
            if name in attributes and name not in registry:
                delattr(self, name)
            registry[name] = value
            return
        if isinstance(value, Buffer):
            self.register_buffer(name, value, value.persistent)
            return
        for which, kind in zip(_REGISTRIES, (Parameter, Tensor, Module), strict=True):
            if name in attributes.get(which, ()):
                _check_kind(name, value, kind)
                attributes[which][name] = value
                return
        if name in _REGISTRIES:
            members = list(value.items())
            attributes.get(name, {}).clear()
            value = Registry(self, members)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        for registry in _REGISTRIES:
            if name in vars(self).get(registry, ()):
                del vars(self)[registry][name]
                self._non_persistent_buffers_set.discard(name)
                return
        super().__delattr__(name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        Module.__init__(self)  # A module that PyTorch pickled keeps its hooks under other names.
        vars(self).update(state)
        vars(self).update((name, Registry(self, state[name].items())) for name in _REGISTRIES)

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if not name[0].isdigit()]

    def get_submodule(self, target: str) -> Module:
        """Return the module at a dotted path such as ``"blocks.0.norm"``."""
        module = self
        for name in target.split(".") if target else ():
            module = getattr(module, name)
            if not isinstance(module, Module):
                raise AttributeError(f"{name!r} in {target!r} is not a module")
        return module

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Put ``module`` at a dotted path. With ``strict``, it must replace another."""
        if not target or not isinstance(module, Module):
            raise ValueError(f"set_submodule needs a path and a module, got {target!r} and {type(module).__name__}")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            parent.get_submodule(name)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """Return the parameter at a dotted path."""
        path, _, name = target.rpartition(".")
        if (parameter := self.get_submodule(path)._parameters.get(name)) is None:
            raise AttributeError(f"{target!r} is not a parameter")
        return parameter

    def get_buffer(self, target: str) -> Tensor:
        """Return the buffer at a dotted path."""
        path, _, name = target.rpartition(".")
        if name not in (buffers := self.get_submodule(path)._buffers):
            raise AttributeError(f"{target!r} is not a buffer")
        return cast("Tensor", buffers[name])  # or None, if only the name is reserved

    # Walking the tree

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """Yield this module and all below it with their paths, parents first, skipping those in ``memo``."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(memo, _join(prefix, name), remove_duplicate)

    def _named_members(
        self,
        members_of: Callable[[Module], Iterable[tuple[str, _Member | None]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, _Member]]:
        seen: dict[int, _Member] = {}
        modules = self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate) if recurse else [(prefix, self)]
        for path, module in modules:
            for name, member in members_of(module):
                if member is not None and not (remove_duplicate and id(member) in seen):
                    seen[id(member)] = member
                    yield _join(path, name), member

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Yield the parameters with their paths. A tied parameter comes once, unless ``remove_duplicate`` is off."""
        return self._named_members(lambda module: module._parameters.items(), prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Yield the buffers with their paths."""
        return self._named_members(lambda module: module._buffers.items(), prefix, recurse, remove_duplicate)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Yield the direct submodules with their names."""
        return self._named_members(lambda module: module._modules.items(), recurse=False)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """Yield this module and all below it."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Yield each parameter once."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """Yield each buffer once."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def children(self) -> Iterator[Module]:
        """Yield the direct submodules."""
        return (child for _, child in self.named_children())

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call ``fn`` on every module of the tree, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Modes and gradients

    def train(self, mode: bool = True) -> Self:
        """Set ``training`` throughout the tree. Dropout and batch norm depend on it."""
        if not isinstance(mode, bool):
            raise ValueError(f"train: mode must be a bool, got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Switch to evaluation, as ``train(False)`` does."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or unfreeze every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the parameters' gradients, or fill them with zeros if ``set_to_none`` is off."""
        clear_grads(self.parameters(), set_to_none)

    # Conversion

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        for child in self.children() if recurse else ():
            child._apply(fn)
        _conversion.convert_own(self, fn)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Convert the parameters, their gradients and the buffers in place.

        Takes a ``device``, a floating-point ``dtype`` or a ``tensor`` that gives both, and a ``memory_format``.
        The dtype applies to floating-point tensors only, and the memory format to 4-d tensors only.
        """
        return self._apply(_conversion.converter(*args, **kwargs))

    def to_global(self, placement: oneflow.placement | None = None, sbp: SbpArgument | None = None) -> Self:
        """Call ``to_global`` on the parameters, their gradients and the buffers, in place. All ranks call it.

        A tensor that lacks a dimension which ``sbp`` splits is broadcast instead.
        """
        return self._apply(_conversion.globalizer(placement, sbp))

    def to_local(self) -> Self:
        """Replace the parameters, their gradients and the buffers by this rank's shards."""
        return self._apply(Tensor.to_local)

    def to_empty(self, *, device: oneflow.device | str | None, recurse: bool = True) -> Self:
        """Move to ``device``, leaving the tensors uninitialised."""
        return self._apply(lambda t: oneflow.empty_like(t, device=device), recurse)

    def type(self, dst_type: oneflow.dtype) -> Self:
        """Cast every parameter and buffer, integer ones included."""
        return self._apply(lambda t: t.type(dst_type))

    def cpu(self) -> Self:
        """Move to the CPU."""
        return self.to("cpu")

    def cuda(self, device: oneflow.device | str | int | None = None) -> Self:
        """Move to a GPU, by default the current one."""
        return self._apply(lambda t: t.cuda(device))

    def half(self) -> Self:
        """Cast the floating-point tensors to float16."""
        return self.to(oneflow.float16)

    def bfloat16(self) -> Self:
        """Cast the floating-point tensors to bfloat16."""
        return self.to(oneflow.bfloat16)

    def float(self) -> Self:
        """Cast the floating-point tensors to float32."""
        return self.to(oneflow.float32)

    def double(self) -> Self:
        """Cast the floating-point tensors to float64."""
        return self.to(oneflow.float64)

    # State dicts

    def state_dict(
        self, destination: dict[str, Any] | None = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """Return the parameters and persistent buffers by path. They share memory with the module's own."""
        return _state_dict.save_tree(self, destination, prefix, keep_vars)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _state_dict.IncompatibleKeys:
        """Copy ``state_dict`` into the module, or with ``assign`` adopt its tensors.

        A wrong shape raises ``RuntimeError``. So does a missing or unexpected key if ``strict``; otherwise such
        keys are returned.
        """
        return _state_dict.load_tree(self, state_dict, strict, assign)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        _state_dict.save_own(self, destination, prefix, keep_vars)

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        keys = _state_dict.IncompatibleKeys(*((missing_keys, unexpected_keys) if strict else ([], [])))
        assign = local_metadata.get("assign_to_params_buffers", False)
        _state_dict.load_own(self, state_dict, prefix, assign, keys, error_msgs)

    def get_extra_state(self) -> Any:
        """Override this, with :meth:`set_extra_state`, to add any picklable object to the state dict."""
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state")

    def set_extra_state(self, state: Any) -> None:
        """Override this to receive what :meth:`get_extra_state` saved."""
        raise RuntimeError(f"{type(self).__name__} does not define set_extra_state")

    # Hooks

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call ``hook(module, args[, kwargs])`` before ``forward``. It may return new arguments."""
        return register(self._call_hooks, Hook("pre_forward", hook, with_kwargs), prepend)

    def register_forward_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """Call ``hook(module, args[, kwargs], output)`` after ``forward``. It may return a new output.

        With ``always_call`` it also runs when the call raises.
        """
        return register(self._call_hooks, Hook("forward", hook, with_kwargs, always_call), prepend)

    def register_full_backward_pre_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Call ``hook(module, grad_output)`` before the module's backward. It may return a new ``grad_output``."""
        return register(self._call_hooks, Hook("pre_backward", hook), prepend)

    def register_full_backward_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Call ``hook(module, grad_input, grad_output)`` after its backward. It may return a new ``grad_input``."""
        return register(self._call_hooks, Hook("backward", hook), prepend)

    def register_backward_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """The older name of :meth:`register_full_backward_hook`."""
        return self.register_full_backward_hook(hook)

    def register_state_dict_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call ``hook(module, prefix, keep_vars)`` before the module's state is collected."""
        return register(self._state_hooks, Hook("pre_save", hook))

    def register_state_dict_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call ``hook(module, state_dict, prefix, local_metadata)``, which may edit the collected state in place."""
        return register(self._state_hooks, Hook("save", hook))

    def register_load_state_dict_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call ``hook`` before the module loads its state.

        It receives ``(module, state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)``.
        """
        return register(self._state_hooks, Hook("pre_load", hook))

    def _register_load_state_dict_pre_hook(
        self, hook: Callable[..., Any], with_module: bool = False
    ) -> RemovableHandle:
        return self.register_load_state_dict_pre_hook(hook if with_module else functools.partial(_skip_module, hook))

    def register_load_state_dict_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call ``hook(module, incompatible_keys)`` after the module loads its state. It may edit the two lists."""
        return register(self._state_hooks, Hook("load", hook))

    # Printing

    def extra_repr(self) -> str:
        """Return the settings that ``repr`` shows between the parentheses."""
        return ""

    def _get_name(self) -> str:
        return type(self).__name__

    def _child_reprs(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        settings, children = self.extra_repr(), self._child_reprs()
        if not children and "\n" not in settings:
            return f"{self._get_name()}({settings})"
        body = "\n".join([settings, *children] if settings else children).replace("\n", "\n  ")
        return f"{self._get_name()}(\n  {body}\n)"


def _skip_module(hook: Callable[..., Any], module: Module, *args: Any) -> Any:
    return hook(*args)


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _check_kind(name: str, member: object, kind: type) -> None:
    if member is not None and not isinstance(member, kind):
        raise TypeError(f"{name!r} must be a {kind.__name__} or None, got {type(member).__name__}")
