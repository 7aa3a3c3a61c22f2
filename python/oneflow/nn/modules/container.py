"""Sequences and dictionaries of modules and of parameters."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import TYPE_CHECKING, Any, overload

from oneflow import Tensor
from oneflow.nn.modules.module import Module
from oneflow.nn.parameter import Parameter

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


def _position(index: int, length: int) -> int:
    index = operator.index(index)
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of range for {length} items")
    return index % length


def _items(source: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> Iterable[tuple[str, Any]]:
    return source.items() if isinstance(source, (Mapping, ModuleDict, ParameterDict)) else source


class _ModuleSequence(Module):
    """The list operations. Insertion and deletion name the children by position again."""

    def _from_items(self, items: list[tuple[str, Any]]) -> Self:
        raise NotImplementedError

    def _renumber(self, modules: list[Any]) -> None:
        self._modules.clear()
        self.extend(modules)

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    @overload
    def __getitem__(self, index: slice) -> Self: ...
    @overload
    def __getitem__(self, index: int) -> Any: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._from_items(list(self._modules.items())[index])
        return next(itertools.islice(self._modules.values(), _position(index, len(self)), None))

    def __setitem__(self, index: int, module: Module) -> None:
        self.add_module(list(self._modules)[_position(index, len(self))], module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        self._renumber(modules)

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def __add__(self, modules: Iterable[Module]) -> Self:
        return self._from_items([]).extend(self).extend(modules)

    def append(self, module: Module) -> Self:
        """Add a module at the end."""
        free = next(i for i in itertools.count(len(self)) if str(i) not in self._modules)  # A slice keeps its names.
        self.add_module(str(free), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Add several modules at the end."""
        for module in list(modules):
            self.append(module)
        return self

    def insert(self, index: int, module: Module) -> Self:
        """Add a module before position ``index``."""
        modules = list(self.append(module))
        modules.insert(index, modules.pop())
        self._renumber(modules)
        return self

    def pop(self, key: int | slice) -> Any:
        """Remove the module at a position and return it."""
        module = self[key]
        del self[key]
        return module


class Sequential(_ModuleSequence):
    """Modules applied one after another. Takes the modules, or one ``OrderedDict`` that names them."""

    def __init__(self, *args: Module | OrderedDict[str, Any]) -> None:
        super().__init__()
        named = args[0].items() if len(args) == 1 and isinstance(args[0], OrderedDict) else enumerate(args)
        modules: Iterable[tuple[object, Any]] = named
        for name, module in modules:
            self.add_module(str(name), module)

    def _from_items(self, items: list[tuple[str, Any]]) -> Self:
        return type(self)(OrderedDict(items))

    def __mul__(self, count: int) -> Self:
        if operator.index(count) <= 0:
            raise ValueError(f"a Sequential can only be repeated a positive number of times, got {count}")
        return self._from_items([]).extend(list(self) * count)

    __rmul__ = __mul__

    def forward(self, input: Any) -> Any:
        """Feed each module's output to the next."""
        for module in self:
            input = module(input)
        return input


class ModuleList(_ModuleSequence):
    """A list whose modules are registered."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def _from_items(self, items: list[tuple[str, Any]]) -> Self:
        return type(self)([module for _, module in items])

    def _child_reprs(self) -> list[str]:
        lines, start = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            lines.append(f"({start}): {text}" if count == 1 else f"({start}-{start + count - 1}): {count} x {text}")
            start += count
        return lines


class _MemberDict(Module):
    """The dictionary operations, in insertion order."""

    def __init__(self, members: Mapping[str, Any] | Iterable[tuple[str, Any]] | None) -> None:
        super().__init__()
        if members is not None:
            self.update(members)

    def _entries(self) -> dict[str, Any]:
        raise NotImplementedError

    def __setitem__(self, key: str, value: Any) -> None:
        raise NotImplementedError

    def __getitem__(self, key: str) -> Any:
        return self._entries()[key]

    def __delitem__(self, key: str) -> None:
        del self._entries()[key]

    def __len__(self) -> int:
        return len(self._entries())

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __contains__(self, key: str) -> bool:
        return key in self._entries()

    def keys(self) -> KeysView[str]:
        """Return the names."""
        return self._entries().keys()

    def values(self) -> ValuesView[Any]:
        """Return the members."""
        return self._entries().values()

    def items(self) -> ItemsView[str, Any]:
        """Return the pairs of name and member."""
        return self._entries().items()

    def pop(self, key: str) -> Any:
        """Remove a member and return it."""
        return self._entries().pop(key)

    def clear(self) -> None:
        """Remove all members."""
        self._entries().clear()

    def update(self, members: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> None:
        """Add or replace members from a mapping or from pairs."""
        for key, value in _items(members):
            self[key] = value


class ModuleDict(_MemberDict):
    """A dictionary whose modules are registered."""

    def __init__(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None) -> None:
        super().__init__(modules)

    def _entries(self) -> dict[str, Any]:
        return self._modules

    def __setitem__(self, key: str, value: Module) -> None:
        self.add_module(key, value)


def _as_parameter(value: Any) -> Any:
    return Parameter(value) if isinstance(value, Tensor) and not isinstance(value, Parameter) else value


def _describe_parameters(module: Module) -> str:
    def describe(p: Parameter | None) -> str:
        return "None" if p is None else f"Parameter containing: [{p.dtype} of size {'x'.join(map(str, p.shape))}]"

    return "\n".join(f"({name}): {describe(parameter)}" for name, parameter in module._parameters.items())


class ParameterDict(_MemberDict):
    """A dictionary whose parameters are registered. Plain tensors become parameters."""

    def __init__(self, parameters: Mapping[str, Tensor] | Iterable[tuple[str, Tensor]] | None = None) -> None:
        # PyTorch sorts the keys of a plain dict here, and an optimizer's saved state depends on the order.
        super().__init__(sorted(parameters.items()) if type(parameters) is dict else parameters)

    def _entries(self) -> dict[str, Any]:
        return self._parameters

    def __setitem__(self, key: str, value: Tensor | None) -> None:
        self.register_parameter(key, _as_parameter(value))

    def get(self, key: str, default: Any = None) -> Any:
        """Return the parameter ``key``, or ``default`` if there is none."""
        return self._parameters.get(key, default)

    def copy(self) -> ParameterDict:
        """Return another dictionary of the same parameters."""
        return ParameterDict(list(self.items()))

    def fromkeys(self, keys: Iterable[str], default: Tensor | None = None) -> ParameterDict:
        """Return a new dictionary that has ``default`` under each key."""
        return ParameterDict([(key, _as_parameter(default)) for key in keys])

    def popitem(self) -> tuple[str, Any]:
        """Remove the last entry and return it."""
        return self._parameters.popitem()

    def setdefault(self, key: str, default: Tensor | None = None) -> Any:
        """Return the parameter ``key``, first adding ``default`` if there is none."""
        if key not in self:
            self[key] = default
        return self[key]

    def extra_repr(self) -> str:
        return _describe_parameters(self)


class ParameterList(Module):
    """A list whose parameters are registered. Plain tensors become parameters."""

    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        super().__init__()
        if values is not None:
            self.extend(values)

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parameters.values())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return self._parameters[str(_position(index, len(self)))]

    def __setitem__(self, index: int, value: Tensor) -> None:
        self.register_parameter(str(_position(index, len(self))), _as_parameter(value))

    def __iadd__(self, values: Iterable[Tensor]) -> Self:
        return self.extend(values)

    def append(self, value: Tensor) -> Self:
        """Add a parameter at the end."""
        self.register_parameter(str(len(self)), _as_parameter(value))
        return self

    def extend(self, values: Iterable[Tensor]) -> Self:
        """Add several parameters at the end."""
        if isinstance(values, Tensor):
            raise TypeError("ParameterList.extend takes an iterable of tensors, got one Tensor")
        for value in list(values):
            self.append(value)
        return self

    def extra_repr(self) -> str:
        return _describe_parameters(self)
