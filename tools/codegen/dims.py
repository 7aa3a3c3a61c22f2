"""The `dims` key: "... m k, ... k n -> ... m n"."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .entries import Entry
from .signature import Signature
from .source import Text, unknown

# The capacities of Sizes in schema/dims.h.
MAX_DIMS, MAX_GROUPS, MAX_OUTPUTS = 16, 4, 4
UNNAMED = "_"


@dataclass(frozen=True)
class Axis:
    name: str
    kind: str  # One, Group or Broadcast
    id: int
    anchor: int


@dataclass(frozen=True)
class Pattern:
    text: str
    axes: tuple[Axis, ...]
    param: int


@dataclass(frozen=True)
class DimsRule:
    text: Text
    inputs: tuple[Pattern, ...]
    outputs: tuple[Pattern, ...]
    singles: list[str]
    groups: list[str]
    contracted: list[Text]
    tied: list[list[Text]]
    whole: dict[str, Text | None]  # never split across ranks, or not while the condition holds
    lookup: tuple[int, ...] | None  # a name's number, and the parameters for the indices and for `from_end`

    def slot(self, name: str) -> str:
        """Where generated code finds a name's size."""
        if name in self.singles:
            return f"sizes.dims[{self.singles.index(name)}]"
        return f"sizes.groups[{self.groups.index(name)}]"

    def numbers(self, names: Iterable[str]) -> list[int]:
        """As a Label in schema/dims.h numbers them."""
        return [_number(name, self.singles, self.groups) for name in names]

    def names_in(self, patterns: tuple[Pattern, ...]) -> set[str]:
        return {axis.name for pattern in patterns for axis in pattern.axes} - {UNNAMED}


def _number(name: str, singles: list[str], groups: list[str]) -> int:
    return singles.index(name) if name in singles else MAX_DIMS + groups.index(name)


def _read_whole(entry: Entry) -> dict[Text, Text | None]:
    """Each item is "name" or "name if condition"."""
    parts = [(item.line, *item.partition(" if ")) for item in entry.texts("whole")]
    return {Text(name.strip(), line): Text(test, line) if test else None for line, name, _, test in parts}


def parse_dims(entry: Entry, signature: Signature) -> DimsRule:
    text = entry.text("dims")
    singles: list[str] = []
    groups: list[str] = []

    def parse_axis(word: str) -> Axis:
        if not (match := re.fullmatch(r"(\.\.\.)|\*(\w+)|(\w+)(?:@(\w+))?", word)):
            text.fail(f"cannot read the dimension '{word}'; expected 'm', 'm@dim', '*rows' or '...'")
        name = match[1] or match[2] or match[3]
        names = singles if match[3] else groups
        if name != UNNAMED and name not in names:
            names.append(name)
        anchor = signature.index(Text(match[4], text.line)) if match[4] else -1
        if anchor >= 0 and signature.params[anchor].type != "int":
            text.fail(f"'{word}' needs '{match[4]}' to be an int")
        kind = "One" if match[3] else "Group" if match[2] else "Broadcast"
        return Axis(name, kind, -1 if name == UNNAMED else names.index(name), anchor)

    def parse_side(side: str, params: list[int], what: str) -> tuple[Pattern, ...]:
        parts = side.split(",") if params or side.strip() else []
        if len(parts) != len(params):
            text.fail(f"dims has {len(parts)} patterns for {len(params)} {what}")
        return tuple(
            Pattern(part.strip(), tuple(map(parse_axis, part.split())), param)
            for part, param in zip(parts, params, strict=True)
        )

    if text.count("->") != 1:
        text.fail("dims reads 'inputs -> outputs'")
    left, right = text.split("->")
    inputs = parse_side(left, [i for i, param in enumerate(signature.params) if param.is_tensor], "tensor parameters")
    outputs = parse_side(right, [-1] * len(signature.results), "results")
    if len(singles) > MAX_DIMS or len(groups) > MAX_GROUPS or len(outputs) > MAX_OUTPUTS:
        text.fail(f"dims allows {MAX_DIMS} dimensions, {MAX_GROUPS} groups and {MAX_OUTPUTS} outputs")
    if both := set(singles) & set(groups):
        text.fail(f"'{both.pop()}' is both a dimension and a group")
    if any(axis.name == UNNAMED for pattern in outputs for axis in pattern.axes):
        text.fail("an output's dimensions need names")
    contracted, tied, stated = entry.texts("contract"), entry.text_groups("tied"), _read_whole(entry)
    lookup = entry.texts("lookup")
    if "lookup" in entry and len(lookup) != 3:
        entry.fail("lookup", "'lookup' names a dimension, the indices, and the flag that lets them count from the end")
    for name in (*contracted, *stated, *lookup[:1], *(name for names in tied for name in names)):
        if name not in singles + groups:
            name.fail(unknown("dimension", name, singles + groups))
    # A kernel works along a dimension that an argument places, and a shard would not have a size that one gives.
    anchored = [axis.name for pattern in inputs + outputs for axis in pattern.axes if axis.anchor >= 0]
    implied = [name for name in singles + groups if name in anchored or name in signature.names]
    whole: dict[str, Text | None] = {**dict.fromkeys(implied), **{str(name): test for name, test in stated.items()}}
    picks = (_number(lookup[0], singles, groups), *map(signature.index, lookup[1:])) if lookup else None
    return DimsRule(text, inputs, outputs, singles, groups, contracted, tied, whole, picks)
