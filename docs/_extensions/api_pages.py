"""The API reference: a page for each public module, in folders that follow the packages."""

import builtins
import importlib
import inspect
from types import ModuleType
from typing import Any

from public_api import constants_of, is_op, methods_of, public_names

import oneflow


def _says_more(name: str, method: Any) -> bool:
    """An override without a docstring does what its base says, but a `forward` may take more than one input."""
    return bool(method.__doc__) or (name == "forward" and len(inspect.signature(method).parameters) > 2)


def _heading(title: str) -> list[str]:
    return [title, "=" * len(title), ""]


def _links(title: str, names: list[str]) -> list[str]:
    return [f".. rubric:: {title}", "", *(f":py:obj:`~{name}`" for name in names), ""] if names else []


def _constants(module: ModuleType) -> list[str]:
    names = constants_of(module)
    # An `int` in a signature is not to lead to the dtype of that name.
    indexed = (name for name in names if not hasattr(builtins, name))
    targets = [f".. py:data:: {name}\n   :no-typesetting:\n   :no-contents-entry:\n" for name in indexed]
    return [*targets, ".. rubric:: Values", "", *(f"``{name}``" for name in names), ""] if names else []


class ApiReference:
    def __init__(self, ops: set[str]) -> None:
        """`ops` are the names that the op reference has."""
        self.ops, self.modules = ops, public_names()
        self.paths = {
            member: f"{m.__name__}.{name}" for m, names in self.modules.items() for name, member in names.items()
        }

    def pages(self) -> dict[str, str]:
        """The text of each page, by its path in the reference."""
        pages = {"Tensor.rst": [*_heading("Tensor"), *self._class("oneflow.Tensor", oneflow.Tensor)]}
        names = {module.__name__ for module in self.modules}
        packages = {name.rsplit(".", depth)[0] for name in names for depth in range(1, name.count("."))}
        for name in names | packages:
            path = name.removeprefix("oneflow.").replace(".", "/")
            pages[f"{path}.rst"] = self._module(importlib.import_module(name), name in packages)
        return {path: "\n".join(lines) for path, lines in pages.items()}

    def _module(self, module: ModuleType, has_pages_below: bool) -> list[str]:
        title = module.__name__.removeprefix("oneflow.")
        # Not indexed, since a module may share its name with a function of its package.
        lines = [*_heading(title), f".. automodule:: {module.__name__}", "   :no-index:", ""]
        if has_pages_below:
            lines += [".. toctree::", "   :glob:", "   :maxdepth: 1", "", f"   {title.rpartition('.')[2]}/*", ""]
        ops = []
        for name, member in self.modules.get(module, {}).items():
            path = f"{module.__name__}.{name}"
            if is_op(member):
                ops += [path] * (path in self.ops)
            elif member is oneflow.Tensor:
                continue  # it has a page of its own
            elif inspect.isclass(member):
                lines += self._class(path, member)
            else:
                # A Python function may wrap the op of its name, which the op reference has indexed already.
                lines += [f".. autofunction:: {name}", *["   :no-index:"] * (path in self.ops), ""]
        return lines + _constants(module) + _links("Ops", ops)

    def _class(self, path: str, cls: type) -> list[str]:
        base = next((self.paths[base] for base in cls.__mro__[1:] if base in self.paths), None)
        lines = [] if base in (None, "oneflow.nn.Module") else [f"A subclass of :py:class:`~{base}`.", ""]
        ops = []
        for name, method in sorted(methods_of(cls, set(self.paths)).items()):
            if f"{path}.{name}" in self.ops:
                ops.append(f"{path}.{name}")
            elif _says_more(name, method):
                kind = "attribute" if inspect.isgetsetdescriptor(method) else "property"
                lines += [f".. auto{'method' if callable(method) else kind}:: {name}", ""]
        return [f".. autoclass:: {path}", "", *(f"   {line}" for line in lines + _links("Ops", ops)), ""]
