"""Turns PyYAML's complaints into the line and the cause of the mistake."""

import contextlib
import re

import yaml

from .source import SchemaError

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
ENTRY_START = "an entry starts '- op: name', at the margin"

# Lines that show their own mistake, whatever PyYAML makes of them.
_BAD_LINES = {
    r"^[<=>]{7}": "this is a marker of a merge conflict",
    r"^\s*```": "this is Markdown's code fence",
    r"^\s*//": "a comment starts with '#'",
    r"^---": "the file is one list, with no '---' between entries",
    r"\t": "indent with spaces, not tabs",
    r"^(?!- )[ -]*op:": ENTRY_START,
}
# Words of PyYAML's complaints, with what usually causes them.
_CAUSES = {
    "alias": "put quotes around a value that starts with '*'",
    "mapping values": "put quotes around a value that holds ': '",
    "cannot start any token": "put quotes around a value that starts with '`', '@' or '%'",
    "simple key": "a line reads 'key: value', with a space after the colon",
    "flow": "a bracket is not closed, or a comma is missing",
    "block": "indent the line as its neighbours are, or put quotes around the whole value",
}


def _quote_left_open(source: str, line: int) -> int | None:
    """The earlier line whose quotes run on into this one, if any."""
    with contextlib.suppress(yaml.YAMLError):
        for token in yaml.scan(source, LOADER):
            is_quoted = isinstance(token, yaml.ScalarToken) and token.style in ('"', "'")
            if is_quoted and token.start_mark.line < line == token.end_mark.line:
                return int(token.start_mark.line)
    return None


def explain(error: yaml.YAMLError, source: str) -> SchemaError:
    if not isinstance(error, yaml.MarkedYAMLError):
        return SchemaError(source.count("\n", 0, getattr(error, "position", 0)) + 1, f"invalid YAML: {error}")
    lines, complaint = source.split("\n"), f"{error.context} {error.problem}"
    # These are noticed only well after their start.
    is_late = any(words in complaint for words in ("simple key", "flow", "quoted scalar"))
    mark = (error.context_mark if is_late else error.problem_mark) or error.context_mark
    line = min(mark.line if mark else 0, len(lines) - 1)
    if (start := _quote_left_open(source, line)) is not None:
        return SchemaError(start + 1, "invalid YAML: a quote on this line is not closed")
    for near in (line, max(line - 1, 0)):
        if "\N{NO-BREAK SPACE}" in lines[near]:
            return SchemaError(near + 1, "invalid YAML: this line has a no-break space; type a plain one")
    for pattern, cause in _BAD_LINES.items():
        if re.search(pattern, lines[line]):
            return SchemaError(line + 1, f"invalid YAML: {cause}")
    causes = [cause for words, cause in _CAUSES.items() if words in complaint]
    return SchemaError(line + 1, "; ".join([f"invalid YAML: {error.problem}", *causes[:1]]))
