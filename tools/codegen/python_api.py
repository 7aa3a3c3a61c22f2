"""The `export` key: which functions, methods, properties and operators Python gets."""

import keyword
from dataclasses import dataclass

from .model import Op
from .python_signatures import Callable
from .schema import Schema
from .source import Text, unknown

# An operator's method name and its CPython slot.
BINARY = {
    "+": ("add", "add"),
    "-": ("sub", "subtract"),
    "*": ("mul", "multiply"),
    "/": ("truediv", "true_divide"),
    "//": ("floordiv", "floor_divide"),
    "%": ("mod", "remainder"),
    "**": ("pow", "power"),
    "@": ("matmul", "matrix_multiply"),
    "&": ("and", "and"),
    "|": ("or", "or"),
    "^": ("xor", "xor"),
    "<<": ("lshift", "lshift"),
    ">>": ("rshift", "rshift"),
}
UNARY = {"-x": ("neg", "negative"), "+x": ("pos", "positive"), "~x": ("invert", "invert"), "abs": ("abs", "absolute")}
COMPARISONS = {"<": "lt", "<=": "le", "==": "eq", "!=": "ne", ">": "gt", ">=": "ge"}
NAMESPACES = ("linalg", "special")
KINDS = ("function", "method", "inplace", "nn.functional", "property", "operator", *NAMESPACES)


@dataclass(frozen=True)
class Slot:
    name: str
    entry: str
    callable: Callable


class PythonApi:
    def __init__(self, schema: Schema) -> None:
        self.functions: dict[str, Callable] = {}  # all of oneflow._C
        self.methods: dict[str, Callable] = {}
        self.properties: dict[str, Callable] = {}
        self.operators: dict[str, Callable] = {}
        self.slots: list[Slot] = []
        self.public: set[str] = set()  # the functions that oneflow itself offers
        self.nn_functional: dict[str, Callable | None] = {}  # with the in-place form, for those that take `inplace`
        self.namespaces: dict[str, set[str]] = {namespace: set() for namespace in NAMESPACES}
        self.spellings: dict[str, list[str]] = {}  # for each op, all of its public names
        for op in schema.ops.values():
            if not op.derived:
                self._export(op)

    @property
    def callables(self) -> list[Callable]:
        return [*self.functions.values(), *self.methods.values(), *self.properties.values(), *self.operators.values()]

    @staticmethod
    def _add(table: dict[str, Callable], name: str, op: Op, is_method: bool, in_place: bool = False) -> Callable:
        target = table.setdefault(name, Callable(name, is_method, in_place))
        if target.in_place != in_place:
            op.name.fail(f"'{name}' names both an op and the in-place form of another")
        if all(other is not op for other in target.overloads):
            target.overloads.append(op)
        return target

    def _export(self, op: Op) -> None:
        in_place = "inplace" in op.exports
        if in_place and not op.signature.returns_one_new:
            op.exports[0].fail("only an op that returns one tensor, and writes none, has an in-place form")
        if op.exports == ["inplace"]:
            op.exports[0].fail("'inplace' adds a form to the other exports, such as 'method', and there are none")
        self._add(self.functions, op.name, op, False)
        self.spellings[op.name] = []
        takes_tensor = any(param.is_tensor for param in op.signature.params[:1])
        for export in op.exports:
            kind, _, name = export.partition(" ")
            if kind not in KINDS:
                export.fail(unknown("export", kind, KINDS))
            if name.partition(" ")[0] in KINDS:
                export.fail(f"a comma is missing in '{export}'")
            if kind in ("method", "inplace", "property") and not takes_tensor:
                export.fail(f"to be exported as '{kind}', an op takes a tensor first")
            if kind == "operator":
                self._export_operator(op, Text(name, export.line), in_place)
            elif name and (not name.isidentifier() or keyword.iskeyword(name)):
                export.fail(f"'{name}' cannot be a Python name")
            elif kind in NAMESPACES:
                self._export_to_namespace(op, kind, name or op.name)
            elif kind != "inplace":
                self._export_name(op, kind, name or op.name, in_place)

    def _export_to_namespace(self, op: Op, namespace: str, name: str) -> None:
        self._add(self.functions, f"{namespace}_{name}", op, False)
        self.namespaces[namespace].add(name)
        self.spellings[op.name].append(f"oneflow.{namespace}.{name}")

    def _export_name(self, op: Op, kind: str, name: str, in_place: bool) -> None:
        owner = {"function": "oneflow", "nn.functional": "oneflow.nn.functional"}.get(kind, "oneflow.Tensor")
        self.spellings[op.name].append(f"{owner}.{name}")
        if kind == "property":
            self._add(self.properties, name, op, True)
            return
        table = self.methods if kind == "method" else self.functions
        self._add(table, name, op, kind == "method")
        twin = self._add(table, f"{name}_", op, kind == "method", in_place=True) if in_place else None
        if kind == "function":
            self.public |= {name, twin.name} if twin else {name}
        if kind == "nn.functional":
            self.nn_functional[name] = twin
        if kind == "method" and twin:
            self.spellings[op.name].append(f"{owner}.{twin.name}")

    def _export_operator(self, op: Op, symbol: Text, in_place: bool) -> None:
        if symbol in COMPARISONS:
            self._add(self.operators, f"__{COMPARISONS[symbol]}__", op, True)
        elif symbol in UNARY:
            method, slot = UNARY[symbol]
            self.slots.append(Slot(slot, "unary_entry", self._add(self.operators, f"__{method}__", op, True)))
        elif symbol in BINARY:
            method, slot = BINARY[symbol]
            entry = "power_entry" if symbol == "**" else "binary_entry"
            self.slots.append(Slot(slot, entry, self._add(self.operators, f"__{method}__", op, True)))
            if in_place:
                twin = self._add(self.operators, f"__i{method}__", op, True, in_place=True)
                self.slots.append(Slot(f"inplace_{slot}", entry, twin))
        else:
            symbol.fail(unknown("operator", symbol, [*BINARY, *UNARY, *COMPARISONS]))
