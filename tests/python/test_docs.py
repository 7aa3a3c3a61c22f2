"""Every example of the README, the docs and the docstrings runs, and the reference is whole and true."""

import ast
import inspect
import re
import sys
from pathlib import Path

import pytest
from api_pages import ApiReference
from op_pages import OpReference
from public_api import methods_of, public_names
from sharding_table import slots_of, ways_of

import oneflow as flow
import processes
from doc_examples import BLOCK, can_run, check_session, given_names
from meshes import B, P, S, normal, on_ranks, spread

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("path", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda path: path.name)
def test_the_examples_of_a_page(path, tmp_path, monkeypatch):
    if not can_run(path):
        pytest.skip("there is no GPU")
    monkeypatch.chdir(tmp_path)
    outcome = processes.run([sys.executable, Path(__file__).with_name("doc_examples.py"), path])
    assert outcome.status == 0, outcome.err


def docstrings():
    for path in sorted(ROOT.glob("python/oneflow/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                text = ast.get_docstring(node) or ""
                if ">>>" in text:
                    yield pytest.param(text, id=f"{path.stem}.{getattr(node, 'name', '__doc__')}")


@pytest.mark.parametrize("text", list(docstrings()))
def test_the_examples_of_a_docstring(text, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check_session(text, given_names(), request.node.name)


def test_all_that_is_public_has_a_docstring():
    """A method that overrides another may leave the telling to that one. A class may not."""
    offered = {
        f"{m.__name__}.{name}": member for m, members in public_names().items() for name, member in members.items()
    }
    assert {"oneflow.nn.FusedMLP", "oneflow.optim.lr_scheduler.StepLR", "oneflow.nn.functional.relu"} <= set(offered)
    missing = [path for path, member in offered.items() if not member.__doc__]
    for path, member in offered.items():
        for name in methods_of(member, set()) if inspect.isclass(member) else ():
            if not any(getattr(base, name).__doc__ for base in member.__mro__ if name in vars(base)):
                missing.append(f"{path}.{name}")
    assert missing == []


@pytest.fixture(scope="module")
def reference():
    return OpReference(ROOT / "ops.yaml")


def test_the_reference_has_what_is_public_and_nothing_else(reference):
    pages = reference.pages() | ApiReference(reference.names).pages()
    entries = set(re.findall(r"\.\. (?:auto\w+|py:\w+):: ([\w.]+)", "\n".join(pages.values())))
    assert {"oneflow.optim.lr_scheduler.StepLR", "oneflow.nn.functional.conv2d", "backward", "float32"} <= entries
    assert [entry for entry in entries if re.search(r"(^|\.)_", entry)] == []
    assert "matrix_product" in reference.internals and "oneflow.matrix_product" not in entries
    assert [name for name in reference.names if name not in entries] == []


def test_a_composite_shows_the_rules_of_its_internal_ops(reference):
    page = reference.pages()["ops/matrix-products.rst"]
    matmul = next(part for part in page.split(".. py:function:: ") if part.startswith("oneflow.matmul("))
    assert "rules of <code>matrix_product<" in matmul and "``k``;S(k);S(k);P" in matmul


# For an op: the shapes of its tensors, its other arguments, and the dimension that each name stands for in each slot.
CALLS = {
    "mul": ([(4, 4), (4, 4)], (), {"d": [1, 1, 1]}),
    "cumsum": ([(4, 4)], (1,), {"rest": [0, 0]}),
    "matrix_product": (
        [(2, 4, 4), (2, 4, 4)],
        (),
        {"...": [0, 0, 0], "m": [1, None, 1], "k": [2, 1, None], "n": [None, 2, 2]},
    ),
    "conv2d": (
        [(2, 4, 5, 5), (6, 4, 3, 3), (6,)],
        (),
        {"n": [0, None, None, 0], "c": [1], "i": [None, 1], "o": [None, 0, 0, 1]},
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_ways_on_an_op_page_are_those_that_move_nothing(reference, name):
    shapes, arguments, dims = CALLS[name]
    op = reference.ops[name]
    assert len(slots_of(op)) == len(shapes) + 1

    @on_ranks(2)
    def check(way):
        *inputs, result = ({"B": B, "P": P}.get(sbp) or S(dims[sbp[2:-1]][slot]) for slot, sbp in enumerate(way.sbps))
        tensors = [spread(normal(*shape), sbp) for shape, sbp in zip(shapes, inputs, strict=True)]
        with flow.utils.global_view.record_conversions() as report:
            assert getattr(flow._C, name)(*tensors, *arguments).sbp == (result,)
        assert list(report) == []

    ways = ways_of(op)
    assert {sbp[2:-1] for way in ways for sbp in way.sbps if sbp[0] == "S"} == set(dims)
    for way in ways:
        check(way)
