"""How a public module offers what is defined elsewhere."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType


def publish(module_name: str) -> None:
    """Make the module the home of the classes and functions that it offers from private modules.

    A pickle names them by their home. So saved files hold only public names, and private modules stay free to move.
    """
    names = vars(sys.modules[module_name])
    for name in [name for name in names.get("__all__", names) if not name.startswith("_")]:
        member = names.get(name)
        if isinstance(member, type | FunctionType) and member.__qualname__ == name and _is_private(member.__module__):
            member.__module__ = module_name


def _is_private(module_name: str) -> bool:
    return module_name.startswith("oneflow.") and "._" in module_name and module_name != "oneflow._C"


def submodule_loader(package: str) -> Callable[[str], ModuleType]:
    """A ``__getattr__`` that imports the package's modules on first use, which keeps ``import oneflow`` quick."""

    def load(name: str) -> ModuleType:
        if name.startswith("__") or not name.isidentifier() or importlib.util.find_spec(f"{package}.{name}") is None:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return importlib.import_module(f"{package}.{name}")

    return load
