"""Nothing is public by accident, and nothing that a release offered goes away."""

import inspect

import pytest

import public_surface
from public_surface import ROOT, accepts, definitions, find, offered, pickled_name, public_modules, signatures_of


def test_every_released_name_and_parameter_is_still_there():
    lost, variables = [], public_surface.variables()
    for path, old_ways in public_surface.released().items():
        if path.startswith("environment."):
            lost += [] if path.partition(".")[2] in variables else [path]
            continue
        try:
            ways = signatures_of(path)
        except (AttributeError, ImportError):
            lost.append(path)
        else:
            lost += [f"{path}({' '.join(old)})" for old in old_ways if not any(accepts(new, old) for new in ways)]
    assert lost == []


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        ("a b= * c=", True),
        ("a= b= c= d= * e=", True),
        ("a b= **_", True),
        ("a b * c=", False),
        ("a b= * c", False),
        ("a b= d * c=", False),
        ("a c= b=", False),
        ("a * b= c=", False),
        ("_ b= * c=", False),
        ("a b=", False),
    ],
)
def test_which_changes_keep_a_signature(new, is_kept):
    assert accepts(new.split(), "a b= * c=".split()) == is_kept


def test_a_public_module_declares_or_hides_what_it_defines():
    stray = []
    for module in public_modules():
        if hasattr(module, "__all__") or not hasattr(module, "__path__"):
            declared = getattr(module, "__all__", ())
            stray += [f"{module.__name__}.{n}" for n in definitions(module) if n[0] != "_" and n not in declared]
    routines = {path: member for path, member in offered().items() if callable(member) and hasattr(member, "__name__")}
    assert (
        stray + [path for path, member in routines.items() if not member.__module__.startswith(("oneflow", "builtins"))]
        == []
    )


def test_pickles_know_public_classes_and_functions_by_public_names():
    members = {member for member in offered().values() if inspect.isclass(member) or inspect.isfunction(member)}
    homes = {pickled_name(member): member for member in members if member.__module__ != "oneflow._C"}
    assert [path for path, member in homes.items() if "._" in path or find(path) is not member] == []


def test_every_environment_variable_is_documented():
    docs = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    assert [name for name in public_surface.variables() if f"`{name}" not in docs] == []
