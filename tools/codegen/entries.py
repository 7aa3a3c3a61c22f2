"""Reads ops.yaml as a list of entries, in which every string remembers its line."""

from collections.abc import Iterable
from typing import NoReturn, TypeAlias

import yaml

from .source import SchemaError, Text, unknown
from .yaml_mistakes import ENTRY_START, LOADER, explain

Item: TypeAlias = "Text | list[Item] | dict[Text, Item]"


class Entry:
    """One op's mapping, with typed access to its keys."""

    def __init__(self, items: dict[Text, Item], line: int) -> None:
        self.items, self.line = items, line

    def __contains__(self, key: str) -> bool:
        return key in self.items

    def fail(self, key: str, message: str) -> NoReturn:
        """Raises at the key's line, or at the entry's if it lacks the key."""
        raise SchemaError(next((k.line for k in self.items if k == key), self.line), message)

    def get(self, key: str) -> "Item | None":
        return self.items.get(Text(key, 0))

    def optional_text(self, key: str) -> Text | None:
        return self.text(key) if key in self else None

    def text(self, key: str) -> Text:
        value = self.get(key)
        if not isinstance(value, Text):
            self.fail(key, f"the entry lacks '{key}'" if value is None else f"'{key}' must be text")
        if not value.strip():
            self.fail(key, f"'{key}' is empty")
        return value

    def choice(self, key: str, choices: Iterable[str], default: str | None = None) -> str:
        if key not in self:
            return default or self.fail(key, f"the entry lacks '{key}', which is one of: {', '.join(choices)}")
        if (value := self.text(key)) not in choices:
            value.fail(unknown(f"'{key}' value", value, choices))
        return value

    def flag(self, key: str) -> bool:
        value = (self.optional_text(key) or "false").lower()
        if value not in ("true", "false"):
            self.fail(key, f"'{key}' must be true or false")
        return value == "true"

    def texts(self, key: str) -> list[Text]:
        return self._texts(key, self.get(key) or [])

    def text_groups(self, key: str) -> list[list[Text]]:
        groups = self.get(key) or []
        if not isinstance(groups, list) or not all(isinstance(group, list) for group in groups):
            self.fail(key, f"'{key}' must be a list of lists, such as [[input], [other]]")
        return [self._texts(key, group) for group in groups]

    def mapping(self, key: str, example: str) -> dict[Text, Text]:
        value = self.get(key) or {}
        if not isinstance(value, dict):
            self.fail(key, f"'{key}' must map names to text, as in {example}")
        return dict(zip(value, self._texts(key, list(value.values())), strict=True))

    def _texts(self, key: str, value: Item) -> list[Text]:
        if not isinstance(value, list):
            self.fail(key, f"'{key}' must be a list, in brackets")
        if not all(isinstance(item, Text) for item in value):
            self.fail(key, f"'{key}' must hold a list of plain text; quote items that have ':', ',' or brackets")
        return [item for item in value if isinstance(item, Text)]


def _check_commas(nodes: list[yaml.Node]) -> None:
    """Within brackets, YAML ends an unquoted value at any comma, even one between parentheses."""
    for node in nodes:
        if isinstance(node, yaml.ScalarNode) and not node.style and node.value.count("(") > node.value.count(")"):
            raise SchemaError(node.start_mark.line + 1, f"'{node.value}' ends at a comma; put quotes around the value")


def _convert(node: yaml.Node) -> Item:
    if isinstance(node, yaml.CollectionNode) and node.flow_style:
        _check_commas(node.value if isinstance(node, yaml.SequenceNode) else [value for _, value in node.value])
    if isinstance(node, yaml.SequenceNode):
        return [_convert(child) for child in node.value]
    if isinstance(node, yaml.ScalarNode):
        is_folded = node.style != "|" and node.end_mark.line > node.start_mark.line
        return Text(node.value, node.start_mark.line + (2 if node.style in ("|", ">") else 1), is_folded)
    mapping: dict[Text, Item] = {}
    for key_node, value_node in node.value:
        key = _convert(key_node)
        if not isinstance(key, Text):
            raise SchemaError(key_node.start_mark.line + 1, "a key must be plain text")
        if key in mapping:
            key.fail(f"the key '{key}' appears twice" + f"; {ENTRY_START}" * (key == "op"))
        if ":" in key:
            key.fail(f"'{key}' needs a space after the colon")
        mapping[key] = _convert(value_node)
    return mapping


def decode(data: bytes) -> str:
    """The file may have a byte order mark and any line endings."""
    try:
        source = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise SchemaError(data.count(b"\n", 0, error.start) + 1, "the file must be saved as UTF-8") from None
    return source.replace("\r\n", "\n").replace("\r", "\n")


def read_entries(data: bytes) -> list[Entry]:
    source = decode(data)
    try:
        root = yaml.compose(source, LOADER)
    except yaml.YAMLError as error:
        raise explain(error, source) from None
    if not isinstance(root, yaml.SequenceNode):
        raise SchemaError(1, f"the file must be a list; {ENTRY_START}")
    entries = []
    for node in root.value:
        if not isinstance(items := _convert(node), dict):
            raise SchemaError(node.start_mark.line + 1, ENTRY_START)
        entries.append(Entry(items, node.start_mark.line + 1))
    return entries
