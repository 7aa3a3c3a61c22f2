"""Prints blocks as tensor-level C++, on the vocabulary of functional/expression.h."""

import ast
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from .model import Op
from .signature import CONSTANTS, RESERVED, Param
from .source import Text, unknown
from .syntax import Code

METADATA = ("shape", "strides", "offset", "ndim", "numel", "dtype", "device", "layout", "is_weak")
_BUILTINS = {
    "len": "len",
    "range": "range",
    "sorted": "sorted",
    "int": "to_int",
    "float": "to_float",
    "bool": "to_bool",
}
_ERRORS = ("RuntimeError", "ValueError", "TypeError", "IndexError", "NotImplementedError")
INFIX: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
}
_CALLED: dict[type[ast.AST], str] = {
    ast.Div: "expression::divide",
    ast.FloorDiv: "expression::floor_divide",
    ast.Mod: "expression::modulo",
    ast.Pow: "expression::power",
    ast.MatMult: "expression::matmul",
}


@dataclass(frozen=True)
class Library:
    """All that a block may call."""

    ops: Mapping[str, Op]
    helpers: frozenset[str]


def literal(value: object) -> str:
    """As both C++ and Python read it, if it is text. JSON's escapes would split an emoji in two."""
    return json.dumps(value, ensure_ascii=False)


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


class TensorPrinter:
    """Prints one block. `variables` maps each name in scope to its C++, and grows with the block's own."""

    def __init__(self, text: Text, library: Library, params: Iterable[Param], variables: Mapping[str, str]) -> None:
        self.code, self.library = Code(text), library
        self.params = {param.name: param for param in params}
        self.variables = {**{name: name for name in self.params}, **variables}
        self.targets: dict[str, str] = {}  # names whose assignment goes somewhere outside the block
        self.needs: dict[str, str] = {}

    # Statements

    def block(self, give: Callable[[ast.expr], str] | None = None) -> list[str]:
        """The block's lines. `give` prints a return; a last bare expression counts as one."""
        statements = list(self.code.statements)
        if give and isinstance(last := statements[-1], ast.Expr):
            statements[-1] = ast.copy_location(ast.Return(last.value), last)
        return self._statements(statements, give)

    def always_returns(self) -> bool:
        return isinstance(self.code.statements[-1], ast.Return | ast.Expr | ast.Raise)

    def _statements(self, statements: list[ast.stmt], give: Callable[[ast.expr], str] | None) -> list[str]:
        outer = dict(self.variables)
        lines = []
        for statement in statements:
            lines.append(f'#line {self.code.line_of(statement)} "ops.yaml"')
            lines += self._statement(statement, give)
        self.variables = outer
        return lines

    def _statement(self, node: ast.stmt, give: Callable[[ast.expr], str] | None) -> list[str]:
        match node:
            case ast.Return(value) if give and value:
                return [f"return {give(value)};"]
            case ast.Assign([target], value):
                return [self._assign(target, self.expression(value))]
            case ast.AugAssign(target, operator, value):
                return [
                    self._assign(target, self.expression(ast.copy_location(ast.BinOp(target, operator, value), node)))
                ]
            case ast.Assert(test, message) if message:
                return [f"if (!{self._test(test)}) fail({self._message(message)});"]
            case ast.Raise(ast.Call(ast.Name(kind), [message])) if kind in _ERRORS:
                return [f"fail<ErrorKind::{kind}>({self._message(message)});"]
            case ast.If(test, body, orelse):
                otherwise = ["} else {", *self._statements(orelse, give)] if orelse else []
                return [f"if ({self._test(test)}) {{", *self._statements(body, give), *otherwise, "}"]
            case ast.For(ast.Name(name), items, body, []):
                head = f"for ([[maybe_unused]] const auto& {name} : {self.expression(items)}) {{"
                outer, self.variables = self.variables, {**self.variables, name: name}
                lines = self._statements(body, give)
                self.variables = outer
                return [head, *lines, "}"]
            case ast.Expr(ast.Call() as call):
                return [f"{self.expression(call)};"]
        self.code.unsupported(node)

    def _assign(self, target: ast.expr, value: str) -> str:
        if (spelling := ast.unparse(target)) in self.targets:
            self.variables[spelling] = f"{self.targets[spelling]}.value()"
            return f"{self.targets[spelling]} = {value};"
        match target:
            case ast.Name(name) if name in self.variables:
                return f"{self.variables[name]} = {value};"
            case ast.Name(name) if name in RESERVED:
                self.code.fail(target, f"'{name}' cannot be a name: the generated C++ reserves it")
            case ast.Name(name):
                self.variables[name] = name
                return f"auto {name} = {value};"
            case ast.Tuple(items) if all(isinstance(item, ast.Name) for item in items):
                names = [ast.unparse(item) for item in items]
                self.variables.update((name, name) for name in names)
                return f"[[maybe_unused]] auto [{', '.join(names)}] = {value};"
            case ast.Subscript(ast.Name() as items, index):
                return f"expression::set({self.expression(items)}, {self.expression(index)}, {value});"
        self.code.unsupported(target)

    def _message(self, node: ast.expr) -> str:
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        return ", ".join(self.expression(p.value if isinstance(p, ast.FormattedValue) else p) for p in parts)

    # Expressions

    def expression(self, node: ast.expr) -> str:
        show = self.expression
        match node:
            case ast.Constant(value):
                return self._constant(node, value)
            case ast.Name(name):
                is_std_optional = name in self.params and self.params[name].is_std_optional
                return self._name(node) + (".value()" if is_std_optional else "")
            case ast.Attribute(value, attribute):
                if attribute not in METADATA:
                    self.code.fail(node, unknown("attribute", attribute, METADATA))
                return f"{show(value)}.{attribute}()"
            case ast.BinOp(left, operator, right) if type(operator) in _CALLED:
                return f"{_CALLED[type(operator)]}({show(left)}, {show(right)})"
            case ast.BinOp(left, operator, right) if type(operator) in INFIX:
                return f"({show(left)} {INFIX[type(operator)]} {show(right)})"
            case ast.UnaryOp(ast.Not(), operand):
                return f"!{self._test(operand)}"
            case ast.UnaryOp(ast.USub() | ast.Invert() as operator, operand):
                return f"({'-' if isinstance(operator, ast.USub) else '~'}{show(operand)})"
            case ast.BoolOp(operator, values):
                return "(" + (" && " if isinstance(operator, ast.And) else " || ").join(map(self._test, values)) + ")"
            case ast.Compare(left, operators, rights):
                links = map(self._comparison, [left, *rights], operators, rights)
                return "(" + " && ".join(links) + ")"
            case ast.IfExp(test, body, orelse):
                return f"({self._test(test)} ? {show(body)} : {show(orelse)})"
            case ast.Subscript(value, ast.Slice(lower, upper, None)):
                bounds = f"{show(lower) if lower else 0}, {show(upper) if upper else 'INT64_MAX'}"
                return f"expression::slice({show(value)}, {bounds})"
            case ast.Subscript(value, index):
                return f"expression::at({show(value)}, {show(index)})"
            case ast.List(items):
                spread = ", ".join(show(item.value if isinstance(item, ast.Starred) else item) for item in items)
                return f"expression::list({spread})" if items else "Dims()"
            case ast.Tuple(items):
                return f"std::array<Tensor, {len(items)}>{{{', '.join(map(show, items))}}}"
            case ast.ListComp(item, [ast.comprehension(ast.Name(name), items, tests)]):
                return self._comprehension(item, name, items, tests)
            case ast.Call(ast.Name(name)):
                return self.call(node, name)
        self.code.unsupported(node)

    def call(self, node: ast.Call, name: str, into: str = "") -> str:
        """`into` names where an op's one result should go."""
        if name in self.library.ops:
            signature = self.library.ops[name].signature
            arguments = [self.argument(*pair) for pair in self.code.bind_call(node, name, signature)]
            takes_into = into and signature.returns_one_new
            return f"functional::{name}({', '.join(arguments + [into] * bool(takes_into))})"
        if name == "needs" and len(node.args) == 1 and ast.unparse(node.args[0]) in self.needs:
            return self.needs[ast.unparse(node.args[0])]
        if name not in self.library.helpers and name not in _BUILTINS:
            self.code.fail(node, unknown("function", name, [*self.library.ops, *self.library.helpers, *_BUILTINS]))
        if node.keywords:
            self.code.fail(node, f"{name}() takes no keywords")
        function = f"expression::{_BUILTINS[name]}" if name in _BUILTINS else f"helpers::{name}"
        return f"{function}({', '.join(map(self.expression, node.args))})"

    def argument(self, param: Param, node: ast.expr) -> str:
        """An expression as the value of an op's parameter."""
        if _is_none(node):
            if not param.optional:
                self.code.fail(node, f"'{param.name}' cannot be None")
            return "{}"
        if param.is_std_optional and isinstance(node, ast.Name):
            return self._name(node)
        if param.type == "int[]":
            return f"expression::ints({self.expression(node)}, {param.length or 1})"
        return self.expression(node)

    def _constant(self, node: ast.expr, value: object) -> str:
        if isinstance(value, bool | str):
            return literal(value)
        if isinstance(value, int):
            return f"int64_t{{{value}}}"
        if isinstance(value, float):
            return repr(value)
        return "expression::None()" if value is None else self.code.unsupported(node)

    def _name(self, node: ast.Name) -> str:
        if node.id not in self.variables and node.id not in CONSTANTS:
            self.code.fail(node, unknown("name", node.id, self.variables))
        return self.variables.get(node.id) or CONSTANTS[node.id]

    def _test(self, node: ast.expr) -> str:
        return f"expression::to_bool({self.expression(node)})"

    def _comparison(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> str:
        negation = "!" if isinstance(operator, ast.IsNot | ast.NotIn) else ""
        if isinstance(operator, ast.Is | ast.IsNot) and isinstance(left, ast.Name) and _is_none(right):
            return f"{negation}expression::is_none({self._name(left)})"
        if isinstance(operator, ast.In | ast.NotIn) and isinstance(right, ast.Tuple):
            return negation + "(" + " || ".join(self._comparison(left, ast.Eq(), item) for item in right.elts) + ")"
        if isinstance(operator, ast.In | ast.NotIn):
            return f"{negation}expression::contains({self.expression(right)}, {self.expression(left)})"
        if type(operator) not in INFIX:
            self.code.fail(left, "'is' compares a name with None")
        return f"{self.expression(left)} {INFIX[type(operator)]} {self.expression(right)}"

    def _comprehension(self, item: ast.expr, name: str, items: ast.expr, tests: list[ast.expr]) -> str:
        source = self.expression(items)
        outer, self.variables = self.variables, {**self.variables, name: name}
        bodies = self.expression(item), " && ".join(map(self._test, tests)) or "true"
        self.variables = outer
        lambdas = (f"[&]([[maybe_unused]] const auto& {name}) {{ return {body}; }}" for body in bodies)
        return f"expression::comprehend({source}, {', '.join(lambdas)})"
