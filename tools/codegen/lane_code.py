"""Prints `map` and `reduce` formulas as C++, on the vocabulary of kernels/cpu/formula.h and cuda/formula.cuh."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .model import Op
from .signature import CONSTANTS
from .source import Text, unknown
from .syntax import Code
from .tensor_code import INFIX

MAX_INPUTS = 6  # kMaxMapInputs in kernels/map.h
PRIMITIVES = {
    **dict.fromkeys("abs sqrt floor ceil trunc rint exp exp2 expm1 log log2 log10 log1p".split(), 1),
    **dict.fromkeys("sin cos tan asin acos atan tanh erf erfc erfinv lgamma digamma".split(), 1),
    **dict.fromkeys(
        "pow fmod atan2 copysign zeta gcd scaled_bessel poisson_quantile shift_left shift_right".split(), 2
    ),
}


class Lanes(NamedTuple):
    """A vector expression: of numbers, or of the truths that a comparison gives."""

    cpp: str
    is_mask: bool = False

    @property
    def value(self) -> str:
        return f"({self.cpp} ? constant<V>(1) : V{{}})" if self.is_mask else self.cpp

    @property
    def mask(self) -> str:
        return self.cpp if self.is_mask else f"({self.cpp} != V{{}})"


@dataclass(frozen=True)
class LaneFunction:
    name: str
    inputs: list[str]
    lines: list[str]
    callees: list[str]
    identity: str | None = None


def operands_of(op: Op) -> list[str]:
    """The parameters that a map op's formula reads."""
    used = Code(op.code).names()
    return [param.name for param in op.signature.params if param.name in used]


class LanePrinter:
    def __init__(self, op: Op, text: Text, ops: Mapping[str, Op], inputs: list[str]) -> None:
        self.op, self.code, self.ops, self.inputs = op, Code(text), ops, inputs
        self.variables = {name: Lanes(name) for name in inputs}
        self.callees: list[str] = []

    def function(self, name: str, identity: str | None = None) -> LaneFunction:
        """The block is assignments, and ends with `out = ...` or with a bare expression."""
        *steps, last = self.code.statements
        lines = [self._step(step) for step in steps]
        match last:
            case ast.Expr(value) | ast.Assign([ast.Name("out")], value):
                lines.append(f"return {self.expression(value).value};")
            case _:
                self.code.fail(last, "a formula ends with 'out = ...'")
        if not 0 < len(self.inputs) <= MAX_INPUTS:
            self.code.text.fail(f"a formula reads between 1 and {MAX_INPUTS} parameters")
        return LaneFunction(name, self.inputs, lines, self.callees, identity)

    def _step(self, node: ast.stmt) -> str:
        match node:
            case ast.Assign([ast.Name(name)], value) if name not in self.variables:
                lanes = self.expression(value)
                self.variables[name] = Lanes(f"{name}_", lanes.is_mask)
                return f"const auto {name}_ = {lanes.cpp};"
        self.code.fail(node, "each line of a formula gives a value to a new name")

    def expression(self, node: ast.expr) -> Lanes:
        show = self.expression
        match node:
            case ast.Constant(int() | float() as value):
                return Lanes(f"constant<V>({float(value)!r})")
            case ast.Name(name) if name in self.variables:
                return self.variables[name]
            case ast.Name("inf" | "nan" | "pi" as name):
                return Lanes(f"constant<V>({CONSTANTS[name]})")
            case ast.Name(name):
                unread = self.op.signature.names if self.op.body == "map" else []
                self.code.fail(node, unknown("name", name, {*self.variables, *unread}))
            case ast.UnaryOp(ast.USub(), operand):
                return Lanes(f"(-{show(operand).value})")
            case ast.UnaryOp(ast.Invert(), operand):
                lanes = show(operand)
                return Lanes(f"({'!' if lanes.is_mask else '~'}{lanes.cpp})", lanes.is_mask)
            case ast.BinOp(left, operator, right):
                return self._binary(node, show(left), operator, show(right))
            case ast.Compare(left, [operator], [right]) if type(operator) in INFIX:
                return Lanes(f"({show(left).value} {INFIX[type(operator)]} {show(right).value})", is_mask=True)
            case ast.Call(ast.Name("where"), [condition, chosen, other], []):
                return Lanes(f"({show(condition).mask} ? {show(chosen).value} : {show(other).value})")
            case ast.Call(ast.Name(name), arguments, []) if PRIMITIVES.get(name) == len(arguments):
                return Lanes(f"math::{name}({', '.join(show(argument).value for argument in arguments)})")
            case ast.Call(ast.Name(name)):
                return self._inline(node, name)
        self.code.unsupported(node)

    def _binary(self, node: ast.expr, left: Lanes, operator: ast.operator, right: Lanes) -> Lanes:
        if isinstance(operator, ast.Div | ast.Pow):
            return Lanes(f"math::{'divide' if isinstance(operator, ast.Div) else 'pow'}({left.value}, {right.value})")
        if type(operator) not in INFIX:
            self.code.unsupported(node)
        is_bitwise = isinstance(operator, ast.BitAnd | ast.BitOr | ast.BitXor)
        if is_bitwise and (left.is_mask or right.is_mask):
            return Lanes(f"({left.mask} {INFIX[type(operator)]} {right.mask})", is_mask=True)
        if is_bitwise and self.op.accepts != "integral":
            message = f"'{INFIX[type(operator)]}' takes comparisons, unless the op has 'accepts: integral'"
            self.code.fail(node, message + "; a power is a ** b" * isinstance(operator, ast.BitXor))
        return Lanes(f"({left.value} {INFIX[type(operator)]} {right.value})")

    def _inline(self, node: ast.Call, name: str) -> Lanes:
        inlinable = [op.name for op in self.ops.values() if op.body == "map"]
        if name not in inlinable:
            if count := {**PRIMITIVES, "where": 3}.get(name):
                self.code.fail(node, f"{name}() takes {count} positional argument{'s' * (count > 1)}")
            if name in ("max", "min"):
                self.code.fail(node, f"of two elements, write {name}imum(a, b)")
            if name in self.ops:
                self.code.fail(node, f"'{name}' is no map op, so only a composite can call it")
            self.code.fail(node, unknown("pointwise function", name, [*inlinable, *PRIMITIVES]))
        callee = self.ops[name]
        operands = operands_of(callee)
        arguments = []
        for param, argument in self.code.bind_call(node, name, callee.signature):
            if param.name in operands:
                arguments.append(self.expression(argument).value)
            elif ast.unparse(argument) != param.default:
                self.code.fail(node, f"a formula cannot pass '{param.name}' to {name}()")
        self.callees.append(name)
        call = Lanes(f"{name}_formula::of({', '.join(arguments)})")
        return Lanes(call.mask, is_mask=True) if callee.signature.results[0].role == "Bool" else call


def lane_functions(op: Op, ops: Mapping[str, Op]) -> list[LaneFunction]:
    """A map op's formula, or those of a reduce op."""
    if op.body == "map":
        operands = operands_of(op)
        for param in op.signature.params:
            if param.name in operands and (param.optional or param.type not in ("Tensor", "Tensor|Scalar", "float")):
                op.code.fail(f"a formula can read '{param.name}' only as a Tensor, Tensor|Scalar or float, without '?'")
        return [LanePrinter(op, op.code, ops, operands).function(op.name)]
    identities = {"0": "0", "1": "1", "inf": CONSTANTS["inf"], "-inf": "-" + CONSTANTS["inf"]}
    if op.identity is None or op.identity not in identities:
        (op.identity or op.name).fail(unknown("identity", str(op.identity), identities))
    functions = [LanePrinter(op, op.code, ops, ["a", "b"]).function(op.name, identities[op.identity])]
    if op.prepare:
        functions.append(LanePrinter(op, op.prepare, ops, ["x"]).function(f"{op.name}_prepare"))
    if op.finish:
        functions.append(LanePrinter(op, op.finish, ops, ["total", "count"]).function(f"{op.name}_finish"))
    return functions


def _changes_only_signs(op: Op) -> bool:
    def is_exact(node: ast.AST) -> bool:
        match node:
            case ast.Expr(value) | ast.Assign(_, value) | ast.UnaryOp(ast.USub(), value):
                return is_exact(value)
            case ast.Call(ast.Name("abs" | "copysign"), arguments):
                return all(map(is_exact, arguments))
        return isinstance(node, ast.Name) and node.id in operands_of(op)

    return all(map(is_exact, Code(op.code).statements))


def lane_types(op: Op) -> list[str | None]:
    """The type that each loop of kernels/loops.h takes, or None if the op never needs that loop."""
    integers = op.dtype != "floating" and op.accepts != "floating"
    floats = op.accepts != "integral"
    stays_narrow = op.body == "map" or not (op.dtype == "accumulate" or op.prepare or op.finish)
    return [
        *(t if integers else None for t in ("int32_t", "int64_t")),
        *(t if floats else None for t in ("float", "double")),
        *(t if integers and stays_narrow else None for t in ("uint8_t", "int8_t", "int16_t")),
        *(["HalfBits"] * 2 if floats and op.body == "map" and _changes_only_signs(op) else []),
    ]
