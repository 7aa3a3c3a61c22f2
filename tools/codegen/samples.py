"""The `samples` key. A call that fits no signature raises here as in the oracle, and so would pass its tests."""

import ast

from .signature import Signature
from .source import Text, unknown

# What the parser of arguments takes besides an op's own parameters.
_OTHER_KEYWORDS = ("axis", "keepdims", "requires_grad")


def parse_python(text: Text, source: str) -> ast.expr:
    try:
        return ast.parse(source.strip(), mode="eval").body
    except SyntaxError as error:
        text.fail(f"cannot read '{text}': {error.msg}")


def check_sample(sample: Text, signature: Signature) -> None:
    call = parse_python(sample, f"call({sample})")
    if not isinstance(call, ast.Call) or any(isinstance(argument, ast.Starred) for argument in call.args):
        return
    required = [param.name for param in signature.params if param.default is None]
    if len(call.args) + len(call.keywords) < len(required):
        sample.fail(f"the sample '{sample}' lacks '{required[-1]}'; put quotes around each call's arguments")
    if len(call.args) > len(signature.positional) and not signature.takes_loose_items:
        sample.fail(f"the sample '{sample}' has more arguments than ({', '.join(signature.names)})")
    for keyword in call.keywords:
        if keyword.arg and keyword.arg not in (*signature.names, *_OTHER_KEYWORDS):
            sample.fail(f"the sample '{sample}' has an " + unknown("argument", keyword.arg, signature.names))
