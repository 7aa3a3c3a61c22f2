"""The names and parameters that the package offers, and those that a release has offered.

Run this file before a release: it adds what is new to data/released.txt.
"""

import ast
import functools
import importlib
import inspect
import pkgutil
import re
from collections import defaultdict
from pathlib import Path
from types import ModuleType

import oneflow

ROOT = Path(__file__).parents[2]
LISTING = Path(__file__).parent / "data/released.txt"
HEADER = """\
# What releases have offered, and so every later one must. public_surface.py writes this; nothing is ever taken out.
# A line is an owner, names in it, and the parameters that each of them takes. `=` marks one that can be left out.
"""
# Programs receive these and never make them, so their constructors are ours to change.
RECEIVED = """Conversion dtype FunctionCtx FunctionEvent FunctionEventAvg GlobalMode GradBucket layout memory_format
    Node Plan ProcessContext ProcessGroup sbp UntypedStorage Work""".split()
# Private by their looks, but written into pickles or, the first, called by OneFlow's libraries.
PINNED = [
    "oneflow._C.sparse_softmax_cross_entropy",
    "oneflow._C._TensorBase",
    "oneflow._global.layout.layout_of",
    "oneflow._tensor._unpickle",
    "oneflow._tensor._unpickle_shard",
    "oneflow.nn.modules._hooks.Hook",
    "oneflow.nn.modules._hooks._discard",
    "oneflow.nn.modules.lazy.LazyModuleMixin._initialize",
    "oneflow.nn.modules.module._skip_module",
    "oneflow.nn.utils.spectral_norm._SpectralNorm",
    "oneflow.nn.utils.weight_norm._WeightNorm",
]


def public_modules(package=oneflow):
    yield package
    for child in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not child.name.startswith("_"):
            yield from public_modules(importlib.import_module(f"{package.__name__}.{child.name}"))


def names_in(module):
    """Its `__all__`. A module without one only gathers names from others, and offers them all."""
    names = vars(module).get("__all__", dir(module))
    return sorted(name for name in names if name[0] != "_" and not isinstance(getattr(module, name), ModuleType))


def find(path):
    owner, _, name = path.rpartition(".")
    try:
        module = importlib.import_module(owner)
    except ModuleNotFoundError:
        return getattr(find(owner), name)
    return getattr(module, name) if hasattr(module, name) else importlib.import_module(path)


def _spelled(signature):
    words, is_named = [], False
    for p in signature.parameters.values():
        if p.kind is p.KEYWORD_ONLY and not is_named:
            words.append("*")
        is_named = p.kind >= p.VAR_POSITIONAL
        name = {p.POSITIONAL_ONLY: "_", p.VAR_POSITIONAL: "*_", p.VAR_KEYWORD: "**_"}.get(p.kind, p.name)
        words.append(name + "=" * (p.default is not p.empty))
    return tuple(words)


def _overloads(op):
    """An op with several signatures has them in its docstring."""
    for parameters in re.findall(r"^``\w+\((.*)\)``$", op.__doc__ or "", re.MULTILINE):
        yield tuple(
            re.sub(r"=.*", "=", word) for word in re.sub(r"\[.*?\]|\(.*?\)", "", parameters).split(", ") if word
        )


def _constructor(cls):
    methods = () if cls.__name__ in RECEIVED else (cls.__init__, cls.__new__)
    return next((m for m in methods if inspect.isfunction(m) and m.__module__.startswith("oneflow")), None)


def signatures_of(path):
    """Each way to call it, as the words of a parameter list."""
    member, (owner, _, name) = find(path), path.rpartition(".")
    function = _constructor(member) if inspect.isclass(member) else member
    if not (inspect.isroutine(function) and callable(function)):
        return set()
    try:
        ways = {_spelled(inspect.signature(function))}
    except ValueError:
        ways = set(_overloads(function))
    is_method = owner != "oneflow" and inspect.isclass(cls := find(owner)) and not inspect.ismethod(member)
    if inspect.isclass(member) or (is_method and not isinstance(inspect.getattr_static(cls, name), staticmethod)):
        return {way if way[0] == "*_" else way[1:] for way in ways}
    return ways


def _attributes(cls, offered):
    """But for those that a public base has too. Each `forward` has parameters of its own."""
    told = {base for parent in cls.__mro__[1:] if parent in offered for base in parent.__mro__}
    own = [base for base in cls.__mro__ if base not in told and base.__module__.startswith("oneflow")]
    names = {name for base in own for name in vars(base) if name[0] != "_" and hasattr(cls, name)}
    return {name for name in names if name == "forward" or not any(name in vars(base) for base in told)}


@functools.cache
def offered():
    """The members of all public modules, by path."""
    return {f"{m.__name__}.{name}": getattr(m, name) for m in public_modules() for name in names_in(m)}


def pickled_name(member):
    return f"{member.__module__}.{member.__qualname__}"


def variables():
    """The environment variables that the sources name."""
    sources = [*ROOT.glob("python/**/*.py"), *ROOT.glob("oneflow/**/*.cpp"), *ROOT.glob("oneflow/**/*.h")]
    return {name for path in sources for name in re.findall(r'"(ONEFLOW_\w+)"', path.read_text("utf-8"))}


def definitions(module):
    """What the module's source defines, and does not import."""
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                yield from (n.id for n in ast.walk(target) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store)


def current():
    """The signatures by path. Of a member with several paths, the shortest has them."""
    classes = {member for member in offered().values() if inspect.isclass(member)}
    found = {path: set() for path in [*offered(), *PINNED, *(module.__name__ for module in public_modules())]}
    first_paths = {id(offered()[path]): path for path in sorted(offered(), key=len, reverse=True)}
    for path in first_paths.values():
        member = offered()[path]
        if inspect.isbuiltin(member):
            found[pickled_name(member)] = set()
        attributes = _attributes(member, classes) if inspect.isclass(member) else ()
        found |= {each: signatures_of(each) for each in [path, *(f"{path}.{name}" for name in attributes)]}
    del found["oneflow"]
    return found | {f"environment.{name}": set() for name in variables() - {"ONEFLOW_LAUNCHER_EXITS"}}


def released():
    found = defaultdict(set)
    for owner, names, words in re.findall(r"^([\w.]+): ([\w ]+)(\(.*\))?$", LISTING.read_text(), re.MULTILINE):
        for name in names.split():
            found[f"{owner}.{name}"] |= {tuple(words[1:-1].split())} if words else set()
    return found


def _parts(words):
    """The positional parameters, and those that can be named."""
    end = next((i for i, word in enumerate(words) if word[0] == "*"), len(words))
    return words[:end], {word.rstrip("="): word for word in words if word.rstrip("=") not in ("_", "*", "*_", "**_")}


def accepts(new, old):
    """Whether each call that fits the old signature means the same under the new one."""
    (new_row, new_named), (old_row, old_named) = _parts(new), _parts(old)
    for was, now in zip(old_row, new_row, strict=False):
        if was.rstrip("=") not in ("_", now.rstrip("=")) or (was[-1] == "=" and now[-1] != "="):
            return False
    unknown = [*new_row[len(old_row) :], *(word for word in new_named.values() if word not in new_row)]
    return (
        (len(new_row) >= len(old_row) or "*_" in new)
        and all(word in new for word in ("*_", "**_") if word in old)
        and all(name in new_named or "**_" in new for name in old_named)
        and all(word[-1] == "=" or word in old for word in unknown)
    )


def main():
    surface, lines = released() if LISTING.exists() else defaultdict(set), defaultdict(list)
    for path, ways in current().items():
        surface[path] = ways | {old for old in surface[path] if not any(accepts(new, old) for new in ways)}
    for path in sorted(surface):
        owner, _, name = path.rpartition(".")
        for words in [f"({' '.join(way)})" for way in surface[path]] or [""]:
            lines[owner, words].append(name)
    text = "".join(f"{owner}: {' '.join(names)}{words}\n" for (owner, words), names in sorted(lines.items()))
    LISTING.write_text(HEADER + text)


if __name__ == "__main__":
    main()
