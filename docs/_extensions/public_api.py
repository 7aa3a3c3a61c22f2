"""What the package offers in Python: the subject of the API reference, and of the test for docstrings."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import oneflow

# Modules that offer names although they are no packages and have no `__all__`.
_FLAT = ("oneflow.nn.functional",)
# A command, whose options the guide lists.
_COMMANDS = ("oneflow.distributed.launch",)


def _modules() -> Iterator[ModuleType]:
    """From the top down."""
    queue: list[ModuleType] = [oneflow]
    for module in queue:
        if hasattr(module, "__path__") or hasattr(module, "__all__") or module.__name__ in _FLAT:
            yield module
        for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
            if not child.name.startswith("_") and (name := f"{module.__name__}.{child.name}") not in _COMMANDS:
                queue.append(importlib.import_module(name))


def is_op(member: Any) -> bool:
    if inspect.isfunction(member):
        return Path(member.__code__.co_filename).parent.name == "_generated"
    return inspect.isbuiltin(member)


def _members(module: ModuleType) -> dict[str, Any]:
    names = getattr(module, "__all__", None) or vars(module)
    return {name: getattr(module, name) for name in sorted(names, key=str.lower) if not name.startswith("_")}


def _is_definition(member: Any) -> bool:
    return inspect.isclass(member) or inspect.isroutine(member)


def _offered(module: ModuleType) -> dict[str, Any]:
    members = _members(module).items()
    return {name: each for name, each in members if _is_definition(each) and str(each.__module__).startswith("oneflow")}


def constants_of(module: ModuleType) -> list[str]:
    """Its dtypes, settings and the like."""
    members = _members(module).items()
    return [name for name, each in members if not (_is_definition(each) or inspect.ismodule(each) or name.isupper())]


def public_names() -> dict[ModuleType, dict[str, Any]]:
    """The classes and functions of each module. What a package offers is left out of the modules below it."""
    found: dict[ModuleType, dict[str, Any]] = {}
    for module in _modules():
        above = [members for package, members in found.items() if module.__name__.startswith(f"{package.__name__}.")]
        found[module] = {
            name: member
            for name, member in _offered(module).items()
            if is_op(member) or not any(members.get(name) is member for members in above)
        }
    return {module: members for module, members in found.items() if members}


def methods_of(cls: type, public: set[Any]) -> dict[str, Any]:
    """The methods and properties that a class defines, or takes from bases that are not among the public ones."""
    described = {base for parent in cls.__mro__[1:] if parent in public for base in parent.__mro__}
    own = [base for base in cls.__mro__ if base not in described and base.__module__.startswith("oneflow")]
    members = {name: member for base in reversed(own) for name, member in vars(base).items() if name[0] != "_"}
    return {
        name: getattr(cls, name)
        for name, member in members.items()
        if inspect.isroutine(member) or isinstance(member, property) or inspect.isgetsetdescriptor(member)
    }
