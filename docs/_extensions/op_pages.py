"""The op reference: a page for each heading of ops.yaml, with each op's gradient and sharding rules."""

import ast
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import jinja2
from sharding_table import slots_of, ways_of

from codegen.entries import decode
from codegen.model import Op
from codegen.native import scan_native_names
from codegen.python_api import PythonApi
from codegen.schema import load_schema
from codegen.syntax import Code

# Comments at the margin that a blank line follows. Their first sentence is the title.
HEADING = re.compile(r"^# *([^.\n]*[^.\s]).*\n(?:#.*\n)*[ \t]*\n", re.MULTILINE)


@dataclass(frozen=True)
class Item:
    """An exported op, as a page shows it."""

    op: Op
    name: str  # the first of its public names
    is_indexed: bool  # no overload before it has that name
    aliases: list[str]
    new_aliases: list[str]  # those that lead to no other op
    parts: list[str]  # the public ops that its composite or rewrite calls
    inner: list[Op]  # the internal ones, which have no place of their own
    definition: str  # of a composite, if its code explains it

    @property
    def short_name(self) -> str:
        return _short(self.name)

    @property
    def is_property(self) -> bool:
        return self.op.exports[0].startswith("property")

    @property
    def operators(self) -> list[str]:
        return [export.split()[1] for export in self.op.exports if export.startswith("operator")]

    @property
    def parameters(self) -> str:
        parts: list[str] = []
        for param in self.op.signature.params[self.name.startswith("oneflow.Tensor.") :]:
            parts += ["*"] * (param.keyword_only and "*" not in parts)
            # Sphinx would not know a bare `device` from that of oneflow.cuda.
            annotation = param.spelling.python.replace("device", "~oneflow.device") + " | None" * param.optional
            parts.append(f"{param.name}: {annotation}" + f" = {param.default}" * (param.default is not None))
        return ", ".join(parts)

    @property
    def result(self) -> str:
        signature = self.op.signature
        if signature.returns_bool or signature.returns_list:
            return "bool" if signature.returns_bool else "tuple[Tensor, ...]"
        if signature.returns_one:
            return "Tensor"
        return f"({', '.join(result.name for result in signature.results)})" if signature.results else "None"


class OpReference:
    def __init__(self, ops_yaml: Path) -> None:
        data = ops_yaml.read_bytes()
        schema = load_schema(data, scan_native_names(ops_yaml.with_name("oneflow")))
        self.ops, self.spellings = schema.ops, PythonApi(schema).spellings
        self.internals = schema.native.helpers | {name for name, names in self.spellings.items() if not names}
        text = decode(data)
        headings = {text.count("\n", 0, match.start()): match[1] for match in HEADING.finditer(text)}
        self.sections: dict[str, list[Item]] = defaultdict(list)
        self.names: set[str] = set()
        first_names = {names[0] for names in self.spellings.values() if names}
        for op in self.ops.values():
            if names := self.spellings.get(op.name):
                name, *aliases = dict.fromkeys(names)
                new_aliases = [alias for alias in aliases if alias not in self.names and alias not in first_names]
                title = headings[max(line for line in headings if line < op.name.line)]
                item = Item(
                    op, name, name not in self.names, aliases, new_aliases, *self._parts(op), self._definition(op)
                )
                self.sections[title].append(item)
                self.names.update([name, *new_aliases])

    def _definition(self, op: Op) -> str:
        """A composite's code without the checks of its arguments, if that is short and calls only what users can."""
        statements = Code(op.code).statements if op.body == "composite" else []
        code = "\n".join(ast.unparse(line) for line in statements if not isinstance(line, ast.Assert))
        is_plain = code.count("\n") < 3 and self.internals.isdisjoint(re.findall(r"(\w+)\(", code))
        return code.removeprefix("return ") if is_plain else ""

    def _callees(self, op: Op) -> list[Op]:
        blocks = filter(None, [op.rewrite, op.code if op.body == "composite" else None])
        calls = [node for block in blocks for node in Code(block).nodes() if isinstance(node, ast.Call)]
        return [self.ops[name] for call in calls if (name := ast.unparse(call.func)) in self.ops]

    def _parts(self, op: Op) -> tuple[list[str], list[Op]]:
        """Looks through internal ops, as far as the public ones that they call."""
        public, reached = set(), [op]
        for caller in reached:
            for callee in self._callees(caller):
                if callee is not op and (names := self.spellings[callee.name]):
                    public.add(names[0])
                elif callee not in reached:
                    reached.append(callee)
        return sorted(public), [inner for inner in reached[1:] if inner.body != "composite"]

    def pages(self) -> dict[str, str]:
        """The text of each page, by its path in the reference."""
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.globals.update(slots_of=slots_of, ways_of=ways_of)
        environment.filters.update(slug=_slug, short=_short)
        sections = {title: sorted(items, key=lambda item: item.short_name) for title, items in self.sections.items()}
        pages = {"ops.rst": environment.get_template("op_index.rst.j2").render(sections=sections)}
        for title, items in sections.items():
            pages[f"ops/{_slug(title)}.rst"] = environment.get_template("op_page.rst.j2").render(
                title=title, items=items
            )
        return pages


def _short(name: str) -> str:
    return re.sub(r"^oneflow\.(Tensor\.|nn\.functional\.)?", "", name)


def _slug(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))
