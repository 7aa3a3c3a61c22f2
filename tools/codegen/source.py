"""Text that remembers its line in ops.yaml, so that a mistake is reported there."""

import difflib
from collections.abc import Iterable
from typing import NoReturn


class SchemaError(Exception):
    """A mistake in ops.yaml."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Text(str):
    """A scalar of the YAML, with the line on which its content starts."""

    line: int
    is_folded: bool  # YAML has joined its lines into one

    def __new__(cls, value: str, line: int, is_folded: bool = False) -> "Text":
        text = super().__new__(cls, value)
        text.line, text.is_folded = line, is_folded
        return text

    def fail(self, message: str) -> NoReturn:
        raise SchemaError(self.line, message)


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """The message for a name that is not among the choices."""
    options = sorted(choices)
    if close := difflib.get_close_matches(name, options, n=1):
        return f"unknown {kind} '{name}'; did you mean '{close[0]}'?"
    return f"unknown {kind} '{name}'" + (f"; expected one of: {', '.join(options)}" if len(options) <= 12 else "")
