"""Fills the templates."""

import re
from pathlib import Path

import jinja2

from . import cpp_ops, python_api
from .cpp_loops import loop_file
from .lane_code import lane_types
from .python_signatures import spell_parameter
from .schema import Schema
from .shards import deal
from .tensor_code import literal

# cmake/codegen.cmake lists the same files.
LOOP_SHARDS, TABLE_SHARDS = 6, 12


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        bits=cpp_ops.bits,
        functor_type=cpp_ops.functor_type,
        functor_result=cpp_ops.functor_result,
        lane_types=lane_types,
        spell_parameter=spell_parameter,
        quoted=literal,
        # Inside class Tensor, methods shadow these built-in names.
        in_class=lambda line: re.sub(r"(?<=[ \[])(int|float|bool)\b(?!\()", r"builtins.\1", line),
    )
    return environment


def render(schema: Schema) -> dict[str, str]:
    """Every generated file, by its path in the output folder."""
    environment, api = _environment(), python_api.PythonApi(schema)
    ops = list(schema.ops.values())

    def fill(template: str, **values: object) -> str:
        return environment.get_template(f"{template}.j2").render({"ops": ops, "api": api, **values})

    files = {
        "oneflow/functional/ops.h": fill("ops.h", ops=[op for op in ops if op.name in schema.native.callees]),
        "all_ops.cpp": fill("all_ops.cpp"),
        "bindings.cpp": fill("bindings.cpp", comparisons=list(python_api.COMPARISONS.values())),
        "cuda_table.cpp": fill("cuda_table.cpp", rows=[cpp_ops.OpCode(op, schema) for op in ops]),
        "python/_C.pyi": fill("_C.pyi"),
        "python/_generated/__init__.py": '"""Generated from ops.yaml."""\n',
        "python/_generated/functions.py": fill("functions.py"),
        "python/_generated/nn_functional.py": fill("nn_functional.py"),
        "tests/op_cases.py": fill("op_cases.py"),
    }
    for namespace, names in api.namespaces.items():
        files[f"python/_generated/{namespace}.py"] = fill("namespace.py", namespace=namespace, names=names)
    for number, shard in enumerate(deal(ops, TABLE_SHARDS)):
        rows = fill("table.cpp", rows=[cpp_ops.OpCode(op, schema) for op in shard])
        # Declaring only what it calls spares the file a compilation whenever some other op is added.
        called = [schema.ops[name] for name in sorted(set(re.findall(r"functional::(\w+)\(", rows)))]
        head = fill("table_head.cpp", ops=shard, called=called, helper_headers=schema.native.helper_headers)
        files[f"table_{number}.cpp"] = head + rows
    formula_ops = [op for op in ops if op.body in ("map", "reduce")]
    for number, shard in enumerate(deal(formula_ops, LOOP_SHARDS)):
        files[f"loops_{number}.cpp"] = fill("loops.cpp", file=loop_file(schema, shard))
    formulas = sorted(loop_file(schema, formula_ops).functions, key=lambda function: function.name)
    files["cuda_formulas.cpp"] = fill("cuda_formulas.cpp", functions=formulas)
    return files
