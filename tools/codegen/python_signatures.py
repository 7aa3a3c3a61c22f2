"""One Python name: its parameters, docstring and stubs."""

from dataclasses import dataclass, field

from .model import Op
from .signature import CONSTANTS, KEYWORD_TYPES, Param


def _makes_new_tensors(op: Op) -> bool:
    signature = op.signature
    return op.body != "view" and bool(signature.results) and not (signature.returns_list or signature.returns_bool)


@dataclass
class Callable:
    """One Python name, and the ops that it chooses between."""

    name: str
    is_method: bool
    in_place: bool = False
    overloads: list[Op] = field(default_factory=list)

    @property
    def identifier(self) -> str:
        return f"{'method' if self.is_method else 'function'}_{self.name.replace('__', 'x')}"

    @property
    def creates(self) -> bool:
        return any("device" in op.signature.names for op in self.overloads)

    @property
    def takes_out(self) -> bool:
        return not (self.is_method or self.in_place) and any(map(_makes_new_tensors, self.overloads))

    @property
    def doc(self) -> str:
        if self.in_place:
            return f"The in-place form of ``{self.name.rstrip('_')}``."
        if len(self.overloads) == 1:
            return self.overloads[0].doc
        return "\n\n".join(f"``{self.name}({self.parameters(op)})``\n\n{op.doc}" for op in self.overloads)

    @property
    def docstring(self) -> str:
        """With the header from which CPython makes a signature."""
        if len(self.overloads) > 1:
            return self.doc
        parameters = self.parameters(self.overloads[0])
        return f"{self.name}({'$' if self.is_method else '$module, /, '}{parameters})\n--\n\n{self.doc}"

    def parameters(self, op: Op, typed: bool = False, loose: bool = False) -> str:
        """The parameter list. `loose` spells a list that may come as loose items with a star."""
        extra = [Param("out", "Tensor", optional=True, keyword_only=True, default="None")] * self.takes_out
        if self.creates:
            extra += [
                Param(name, "bool", keyword_only=True, default="False") for name in ("requires_grad", "pin_memory")
            ]
            extra += [Param(name, name, optional=True, keyword_only=True, default="None") for name in KEYWORD_TYPES]
        parts = ["self"] * self.is_method
        for param in [*op.signature.params, *extra][self.is_method :]:
            if loose and not param.keyword_only and param.type.endswith("[]"):
                parts.append(f"*{param.name}: {'int' if param.type == 'int[]' else 'Tensor'}")
                continue
            if param.keyword_only and not any(part.startswith("*") for part in parts):
                parts.append("*")
            parts.append(spell_parameter(param, typed))
        return ", ".join(parts)

    def stubs(self) -> list[str]:
        """One `def` for each way to call it."""
        return [
            f"def {self.name}({self.parameters(op, True, loose)}) -> {_result_annotation(op)}: ..."
            for op in self.overloads
            for loose in ((False, True) if op.signature.takes_loose_items else (False,))
        ]


def spell_parameter(param: Param, typed: bool) -> str:
    annotation = f": {_annotation_of(param)}" * typed
    if param.default is None:
        return param.name + annotation
    # A text signature can hold only literals.
    default = ("..." if typed else "None") if param.default in CONSTANTS else param.default
    return f"{param.name}{annotation}{' = ' if typed else '='}{default}"


def _annotation_of(param: Param) -> str:
    # Qualified, since methods such as `bool` and properties such as `dtype` shadow the plain names.
    words = param.spelling.python.split()
    qualified = (f"_types.{word}" if word in ("dtype", "device", "memory_format") else word for word in words)
    return " ".join(qualified) + " | None" * param.optional


def _result_annotation(op: Op) -> str:
    signature = op.signature
    if signature.returns_bool:
        return "bool"
    if signature.returns_list:
        return "tuple[Tensor, ...]"
    if signature.returns_one:
        return "Tensor"
    return f"_{op.name}_result" if signature.results else "None"
