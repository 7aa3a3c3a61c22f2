"""Ordinary hand edits of ops.yaml either work, or get their line and their cause."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from codegen.__main__ import write
from codegen.model import KEYS
from codegen.native import scan_native_names
from codegen.render import render
from codegen.schema import load_schema
from codegen.source import SchemaError

ROOT = Path(__file__).parents[2]
NATIVE = scan_native_names(ROOT / "oneflow")

SOURCE = """\
# One entry of each of three kinds. Ünicode may stand in comments.
- op: times
  sig: "(Tensor input, Tensor other) -> Tensor"
  export: [function, method, "operator *"]
  dtype: promote
  map: |
    product = input * other
    out = product
  grad:
    input: times(grad, other)
    other: times(grad, input)
  doc: The product.
  samples: ["any(), any()"]

- op: cubed
  sig: "(Tensor input) -> Tensor"
  export: [function]
  composite: |
    assert input.ndim > 0, "expected a dimension"
    squared = times(input, input)
    return times(squared, input)
  doc: The third power.
  samples: ["any()"]

- op: totals
  sig: "(Tensor input, int dim, *, DType? dtype=None) -> Tensor"
  export: [method]
  dtype: accumulate
  kernel: running_sum
  dims: "*rest n@dim -> *rest n@dim"
  whole: [n]
  grad: none
  doc: Running totals.
  samples: ["any(), 0"]
"""


def generate(data):
    return render(load_schema(data, NATIVE))


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(SOURCE.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(SOURCE.replace("\n", "\r").encode(), id="cr"),
        pytest.param(SOURCE.encode("utf-8-sig"), id="bom"),
        pytest.param(SOURCE.replace("\n", "\r\n").encode("utf-16"), id="utf16"),
        pytest.param(SOURCE.replace("\n", "  \n").encode(), id="trailing_spaces"),
        pytest.param(SOURCE.rstrip().encode(), id="no_last_newline"),
        pytest.param(SOURCE.replace("dtype: promote", "dtype:\t'promote' # a remark").encode(), id="tab_and_quotes"),
    ],
)
def test_how_the_file_is_saved_changes_nothing(data):
    assert generate(data) == generate(SOURCE.encode())


# The text to replace, its replacement, and words of the message, which must point at the replacement's last line.
MISTAKES = {
    "tab": ("  dtype: promote", "\tdtype: promote", "spaces, not tabs"),
    "tab_in_a_block": ("    squared =", "\tsquared =", "spaces, not tabs"),
    "duplicate_key": ("  doc: The third power.", "  doc: The third power.\n  doc: Again.", "'doc' appears twice"),
    "duplicate_op": ("op: totals", "op: times", "already declared on line 2"),
    "misspelt_key": ("  whole:", "  hole:", "did you mean 'whole'"),
    "misspelt_value": ("dtype: promote", "dtype: promot", "did you mean 'promote'"),
    "misspelt_export": ("[method]", "[methd]", "did you mean 'method'"),
    "misspelt_type": ("(Tensor input) ->", "(Tenser input) ->", "did you mean 'Tensor'"),
    "misspelt_function_in_a_map": ("out = product", "out = sqrtt(product)", "did you mean 'sqrt'"),
    "misspelt_function_in_a_composite": ("return times(", "return timse(", "did you mean 'times'"),
    "misspelt_function_in_a_gradient": ("other: times(", "other: timse(", "did you mean 'times'"),
    "misspelt_variable": ("out = product", "out = prodcut", "did you mean 'product'"),
    "misspelt_attribute": ("input.ndim", "input.ndims", "did you mean 'ndim'"),
    "misspelt_kernel": ("running_sum", "runing_sum", "did you mean 'running_sum'"),
    "misspelt_parameter": ("    other: times", "    othre: times", "did you mean 'other'"),
    "unknown_dimension": ("whole: [n]", "whole: [m]", "unknown dimension 'm'"),
    "unquoted_star": ('"*rest n@dim -> *rest n@dim"', "*rest n@dim -> *rest n@dim", "put quotes around"),
    "unquoted_colon": ("The third power.", "The power: three.", "put quotes around"),
    "unquoted_backtick": ("doc: The product.", "doc: ``a * b``.", "put quotes around"),
    "unquoted_sample": ('["any(), any()"]', "[any(), any()]", "lacks 'other'"),
    "unquoted_comma": ('["any(), 0"]', "[any(2, 3)]", "ends at a comma"),
    "unclosed_sample": ('["any()"]', '["any("]', "never closed"),
    "unclosed_quote": ('input) -> Tensor"', "input) -> Tensor", "quote on this line is not closed"),
    "unclosed_list": ("[function]", "[function", "bracket is not closed"),
    "no_list": ("[function]", "function", "must be a list"),
    "no_space": ("dtype: promote", "dtype:promote", "space after the colon"),
    "no_break_space": ("op: cubed", "op:\N{NO-BREAK SPACE}cubed", "no-break space"),
    "shallow_indent": ("  dtype: promote", " dtype: promote", "indent the line"),
    "unclosed_bracket": ("return times(squared, input)", "return times(squared, input", "never closed"),
    "missing_argument": ("times(squared, input)", "times(squared)", "lacks the argument 'other'"),
    "unsupported_syntax": ("squared = times(input, input)", "squared = lambda: input", "not supported"),
    "missing_pattern": ("*rest n@dim -> ", " -> n, ", "2 patterns for 1 results"),
    "wrong_default": ("int dim,", "int dim=0.5,", "no default for 'dim'"),
    "keyword_as_a_name": ("op: cubed", "op: switch", "cannot be a name"),
    "second_body": ("  doc: The third power.", "  doc: The third power.\n  view: transpose", "exactly one of"),
    "reserved_variable": ("squared = times", "new = times", "C++ reserves it"),
    "reserved_parameter": ("int dim,", "int args,", "C++ reserves it"),
    "missing_dash": ("- op: cubed", "  op: cubed", "starts '- op: name'"),
    "indented_entry": ("- op: cubed", "  - op: cubed", "at the margin"),
    "merge_conflict": ("- op: cubed", "<<<<<<< HEAD", "merge conflict"),
    "code_fence": ("- op: cubed", "```yaml", "code fence"),
    "no_space_in_braces": ("grad: none", "grad: {input:none}", "space after the colon"),
    "gradient_without_its_name": ("grad: none", "grad: grad * 2", "as in {input:"),
    "missing_comma": ("[function, method,", "[function method,", "comma is missing"),
    "inplace_alone": ("[function]", "[inplace]", "other exports"),
    "flat_groups": ("  whole: [n]", "  linear: [input]", "list of lists"),
    "yes_for_true": ("  whole: [n]", "  widen: yes", "true or false"),
    "default_without_optional": ("DType? dtype", "DType dtype", "declare it as DType?"),
    "caret_for_a_power": ("out = product", "out = product^2 + 1", "a ** b"),
    "conditional": ("out = product", "out = product if input > 0 else other", "where(condition"),
    "chained_comparison": ("out = product", "out = where(input > 0 & other > 0, product, 0)", "parentheses"),
    "module_before_a_function": ("out = product", "out = math.sqrt(product)", "sqrt(...) as a plain function"),
    "method_for_an_attribute": ("input.ndim", "input.dim()", "attributes shape, ndim"),
    "too_few_operands": ("out = product", "out = atan2(product)", "takes 2 positional"),
    "composite_in_a_map": ("out = product", "out = cubed(product)", "no map op"),
    "misspelt_operand": ("input * other", "inptu * other", "did you mean 'input'"),
    "after_blank_lines": ("    product = input * other", "\n\n    product = x", "unknown name 'x'"),
    "bare_assertion": (', "expected a dimension"', "", "give it a message"),
    "misspelt_keyword_in_a_sample": ('"any(), 0"', '"any(), dmi=0"', "did you mean 'dim'"),
    "long_sample": ('"any(), 0"', '"any(), 0, 1"', "more arguments than"),
    "key_of_another_body": ("  export: [function]", "  export: [function]\n  dtype: same", "takes no 'dtype'"),
}


def error_of(data):
    with pytest.raises(SchemaError) as caught:
        generate(data)
    return caught.value


def line_of(text):
    return SOURCE[: SOURCE.index(text)].count("\n") + 1


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(("old", "new", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_gets_its_line_and_cause(old, new, words, newline):
    error = error_of(SOURCE.replace(old, new, 1).replace("\n", newline).encode())
    assert words in str(error)
    assert error.line == line_of(old) + new.count("\n")


@pytest.mark.parametrize(
    ("omitted", "words", "place"),
    [
        ("  doc: The third power.\n", "lacks 'doc'", "- op: cubed"),
        ('  samples: ["any()"]\n', "lacks 'samples'", "- op: cubed"),
        ("  grad: none\n", "'input' has no gradient", "- op: totals"),
        ("    other: times(grad, input)\n", "'other' has no gradient", "  grad:"),
    ],
)
def test_an_omission_points_at_what_should_hold_it(omitted, words, place):
    error = error_of(SOURCE.replace(omitted, "").encode())
    assert (words in str(error), error.line) == (True, line_of(place))


@pytest.mark.parametrize("style", ["", ">"])
def test_code_that_yaml_joins_into_one_line_is_explained(style):
    error = error_of(SOURCE.replace("map: |", f"map: {style}").encode())
    assert ("start code of several lines with '|'" in str(error), error.line) == (True, line_of("product = "))


def test_a_flag_may_have_any_case():
    files = [generate(SOURCE.replace("whole: [n]", f"widen: {flag}").encode()) for flag in ("true", "TRUE", "False")]
    assert files[0] == files[1] != files[2]


def test_a_docstring_may_hold_any_character():
    doc = "\N{SQUARE ROOT}x \N{ROCKET}"
    files, cases = generate(SOURCE.replace("The product.", doc).encode()), {}
    exec(files["tests/op_cases.py"], cases)
    assert cases["CASES"][0]["doc"] == doc and doc in files["bindings.cpp"]


def test_a_new_op_changes_no_header():
    """Or every file that includes it would be compiled again."""
    before, after = (generate(text.encode()) for text in (SOURCE[: SOURCE.index("- op: cubed")], SOURCE))
    assert [name for name in after if name.endswith(".h") and before[name] != after[name]] == []


def test_entries_that_move_are_not_compiled_again(tmp_path):
    def rewritten(source):
        files = generate(source.encode())
        for name, text in files.items():
            write(tmp_path / name, text)
            assert (tmp_path / name).read_text("utf-8") == text
        newer = [name for name in files if (tmp_path / name).stat().st_mtime_ns != 0]
        for name in newer:
            os.utime(tmp_path / name, ns=(0, 0))
        return newer

    rewritten(SOURCE)
    assert generate(b"\n" + SOURCE.encode()) != generate(SOURCE.encode())
    assert rewritten("\n" + SOURCE) == []
    assert len(rewritten(SOURCE.replace("times(squared, input)", "times(input, squared)"))) == 1


def test_a_legacy_encoding_is_named():
    error = error_of(("\n" + SOURCE).encode("cp1252"))
    assert ("UTF-8" in str(error), error.line) == (True, 2)


def test_the_command_reports_like_a_compiler_and_writes_nothing(tmp_path):
    (path := tmp_path / "ops.yaml").write_text(SOURCE.replace("  whole:", "  hole:"), "utf-8")
    command = [sys.executable, "-m", "codegen", path, tmp_path / "out"]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": ROOT / "tools"}, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr == f"{path}:{line_of('  whole:')}: error: unknown key 'hole'; did you mean 'whole'?\n"
    assert not (tmp_path / "out").exists()


def test_the_guide_explains_every_key():
    guide = (ROOT / "docs/adding-an-op.md").read_text("utf-8")
    assert set(re.findall(r"^\| `(\w+)` \|", guide, re.MULTILINE)) >= KEYS
