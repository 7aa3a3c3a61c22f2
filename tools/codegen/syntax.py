"""What both expression printers share: parsing, and errors that point into the YAML."""

import ast
from typing import NoReturn

from .signature import Param, Signature
from .source import SchemaError, Text, unknown


def _advice(node: ast.AST) -> str:
    """What to write in place of a form that Python has and the subset lacks."""
    match node:
        case ast.Call(ast.Attribute(_, "size" | "dim" | "numel" | "stride")):
            return "a tensor has the attributes shape, ndim, numel and strides"
        case ast.Call(ast.Attribute(_, name)):
            return f"call {name}(...) as a plain function, with no module or tensor before it"
        case ast.Assert():
            return 'give it a message: assert test, "what was expected"'
        case ast.IfExp():
            return "write where(condition, a, b)"
        case ast.BoolOp() | ast.UnaryOp(ast.Not()) | ast.Compare():
            return "join comparisons with &, | and ~, each in parentheses: (a < x) & (x < b)"
        case ast.BinOp(_, ast.Mod() | ast.FloorDiv()):
            return "write remainder(a, b) or floor_divide(a, b)"
    return ""


class Code:
    """A block of ops.yaml's Python subset."""

    def __init__(self, text: Text) -> None:
        self.text = text
        try:
            self.statements = ast.parse(text.lstrip(" ")).body
        except SyntaxError as error:
            message = f"invalid expression: {error.msg}" + "; start code of several lines with '|'" * text.is_folded
            raise SchemaError(text.line + (error.lineno or 1) - 1, message) from None
        if not self.statements:
            text.fail("the expression is empty")

    def line_of(self, node: ast.AST) -> int:
        return self.text.line + int(getattr(node, "lineno", 1)) - 1

    def fail(self, node: ast.AST, message: str) -> NoReturn:
        raise SchemaError(self.line_of(node), message)

    def unsupported(self, node: ast.AST) -> NoReturn:
        message = f"'{ast.unparse(node).splitlines()[0]}' is not supported here"
        self.fail(node, "; ".join(filter(None, [message, _advice(node)])))

    def nodes(self) -> list[ast.AST]:
        return [node for statement in self.statements for node in ast.walk(statement)]

    def reads(self) -> list[ast.Name]:
        """Each place where a variable is read."""
        nodes = self.nodes()
        callees = {node.func for node in nodes if isinstance(node, ast.Call)}
        names = (node for node in nodes if isinstance(node, ast.Name))
        return [node for node in names if isinstance(node.ctx, ast.Load) and node not in callees]

    def names(self) -> set[str]:
        return {node.id for node in self.reads()}

    def assigned(self) -> set[str]:
        """The variables that the block assigns, whole or by item."""
        targets = [target for node in self.nodes() if isinstance(node, ast.Assign) for target in node.targets]
        targets += [node.target for node in self.nodes() if isinstance(node, ast.AugAssign)]
        return {ast.unparse(target.value if isinstance(target, ast.Subscript) else target) for target in targets}

    def bind_call(self, call: ast.Call, name: str, signature: Signature) -> list[tuple[Param, ast.expr]]:
        """Pairs each parameter of an op with its argument or its default."""
        if len(call.args) > len(signature.positional):
            self.fail(call, f"too many positional arguments for {name}({', '.join(signature.names)})")
        given = dict(zip(signature.names, call.args, strict=False))
        for keyword in call.keywords:
            if keyword.arg not in signature.names or keyword.arg in given:
                self.fail(call, f"{name}(): {unknown('or repeated argument', str(keyword.arg), signature.names)}")
            given[keyword.arg] = keyword.value
        for param in signature.params:
            if param.name not in given:
                if param.default is None:
                    self.fail(call, f"{name}() lacks the argument '{param.name}'")
                given[param.name] = ast.parse(param.default, mode="eval").body
        return [(param, given[param.name]) for param in signature.params]
