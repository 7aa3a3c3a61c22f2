"""Parameters and buffers that a module computes from others whenever they are read."""

from __future__ import annotations

import contextlib
import copy
import functools
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NoReturn, TypeVar

import oneflow
from oneflow import Tensor
from oneflow.nn.modules.container import ModuleDict, ModuleList
from oneflow.nn.modules.module import Module
from oneflow.nn.parameter import Parameter

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "type_before_parametrizations",
]

_Module = TypeVar("_Module", bound=Module)
_cache: ContextVar[dict[Module, Tensor] | None] = ContextVar("cache", default=None)


class ParametrizationList(ModuleList):
    """A tensor's parametrizations, in the order in which they apply, and what the first one takes.

    That is the member ``original``, or ``original0``, ``original1`` and so on if its ``right_inverse`` gives several.
    """

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise ValueError("ParametrizationList: expected at least one parametrization")
        super().__init__(modules)
        with oneflow.no_grad():
            sources = self._invert(original, strict=False)
            if not unsafe:
                _check_alike(original, self._compute([sources] if isinstance(sources, Tensor) else sources))
        self.is_tensor = isinstance(sources, Tensor)
        self.ntensors = 1 if self.is_tensor else len(sources)
        if self.is_tensor:  # It keeps its identity, so that an optimizer which has it stays valid.
            original.data = sources
            sources = [original]
        elif isinstance(original, Parameter):
            sources = [Parameter(source, original.requires_grad) for source in sources]
        for name, source in zip(self._names(), sources, strict=True):
            _register(self, name, source)

    def _names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{i}" for i in range(self.ntensors)]

    def _originals(self) -> list[Tensor]:
        return [getattr(self, name) for name in self._names()]

    def _compute(self, sources: Sequence[Tensor]) -> Tensor:
        for parametrization in self:
            sources = [parametrization(*sources)]
        return sources[0]

    def _invert(self, value: Any, strict: bool) -> Any:
        """Unless ``strict``, a parametrization without an inverse is passed over."""
        for parametrization in reversed(list(self)):
            if hasattr(parametrization, "right_inverse"):
                with contextlib.nullcontext() if strict else contextlib.suppress(NotImplementedError):
                    value = parametrization.right_inverse(value)
            elif strict:
                raise RuntimeError(f"cannot assign through {type(parametrization).__name__}: it has no right_inverse")
        return value

    @oneflow.no_grad()
    def right_inverse(self, value: Tensor) -> None:
        """Set the originals to those that give ``value``."""
        sources = self._invert(value, strict=True)
        pairs = list(zip(self._originals(), [sources] if self.is_tensor else sources, strict=True))
        for original, source in pairs:
            if source.dtype != original.dtype:
                raise ValueError(f"the original is {original.dtype}, but the value needs one of {source.dtype}")
        for original, source in pairs:
            original.data = source

    def forward(self) -> Tensor:
        return self._compute(self._originals())


def _check_alike(before: Tensor, after: Tensor) -> None:
    if not isinstance(after, Tensor) or (after.shape, after.dtype) != (before.shape, before.dtype):
        got = f"{after.dtype} {tuple(after.shape)}" if isinstance(after, Tensor) else type(after).__name__
        raise ValueError(
            f"without unsafe=True, a parametrization must give {before.dtype} {tuple(before.shape)}, got {got}"
        )


def _register(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _lists_of(module: Module) -> Any:
    return module._modules.get("parametrizations") or ModuleDict()


def _read(name: str, module: Module) -> Tensor:
    parametrizations, cache = _lists_of(module)[name], _cache.get()
    if cache is None:
        cache = {}
    if parametrizations not in cache:
        cache[parametrizations] = parametrizations()
    return cache[parametrizations]


def _write(name: str, module: Module, value: Tensor) -> None:
    _lists_of(module)[name].right_inverse(value)


def _refuse_pickling(module: Module) -> NoReturn:
    raise RuntimeError(f"{type(module).__name__} cannot be pickled; save its state dict")


def _copy(module: Module, memo: dict[int, Any]) -> Module:
    twin = memo[id(module)] = object.__new__(type(module))
    twin.__setstate__(copy.deepcopy(vars(module), memo))
    return twin


def _set_class(module: Module, plain: type[Module]) -> None:
    """Give the module a property for each parametrized name, in a new class: copies of the module share the old one."""
    members: dict[str, Any] = {
        name: property(functools.partial(_read, name), functools.partial(_write, name)) for name in _lists_of(module)
    }
    protocols = {"__getstate__": _refuse_pickling, "__deepcopy__": getattr(plain, "__deepcopy__", _copy)}
    module.__class__ = type(f"Parametrized{plain.__name__}", (plain,), members | protocols) if members else plain


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether that tensor of the module has a parametrization, or without a name, whether any has."""
    lists = _lists_of(module)
    return isinstance(lists, ModuleDict) and (len(lists) > 0 if tensor_name is None else tensor_name in lists)


def type_before_parametrizations(module: Module) -> type:
    """The class that the module was made with."""
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def register_parametrization(
    module: _Module, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> _Module:
    """Have a parameter or buffer read as ``parametrization(original)``. A further one applies to that result.

    The original moves to ``module.parametrizations[tensor_name]``. If the parametrization has ``right_inverse``,
    that gives the original's first value, and lets the tensor be assigned to. Unless ``unsafe``, the result must keep
    the shape and dtype.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            with oneflow.no_grad():
                _check_alike(current := getattr(module, tensor_name), parametrization(current))
        _lists_of(module)[tensor_name].append(parametrization)
        return module
    if (original := (module._parameters | module._buffers).get(tensor_name)) is None:
        raise ValueError(f"{type(module).__name__} has no parameter or buffer {tensor_name!r}")
    plain, lists = type_before_parametrizations(module), _lists_of(module)
    lists[tensor_name] = ParametrizationList([parametrization], original, unsafe)
    delattr(module, tensor_name)
    module.add_module("parametrizations", lists)
    _set_class(module, plain)
    return module


def remove_parametrizations(module: _Module, tensor_name: str, leave_parametrized: bool = True) -> _Module:
    """Make the tensor a plain one again, with its present value, or without ``leave_parametrized`` the original's."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"{tensor_name!r} of {type(module).__name__} has no parametrization")
    plain, lists = type_before_parametrizations(module), _lists_of(module)
    tensor, *others = lists[tensor_name]._originals()
    if others and not leave_parametrized:
        raise ValueError(f"{tensor_name!r} comes from several originals, so it can only keep its present value")
    if leave_parametrized:
        value = getattr(module, tensor_name).detach()
        if others:
            tensor = Parameter(value, tensor.requires_grad) if isinstance(tensor, Parameter) else value
        else:
            tensor.data = value
    del lists[tensor_name]
    if not lists:
        delattr(module, "parametrizations")
    _set_class(module, plain)
    _register(module, tensor_name, tensor)
    return module


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Within this block, each parametrized tensor is computed only once."""
    outer = _cache.get()
    token = _cache.set({} if outer is None else outer)
    try:
        yield
    finally:
        _cache.reset(token)
