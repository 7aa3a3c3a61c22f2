"""The typed form of an entry, and the checks that need no other entry."""

from dataclasses import dataclass, field

from .dims import DimsRule, parse_dims
from .entries import Entry
from .samples import check_sample, parse_python
from .signature import Signature, check_name, parse_signature
from .source import Text, unknown

BODIES = ("map", "reduce", "composite", "view", "kernel", "boxing")
_COMPUTED = {"dtype", "accepts", "linear", "grad", "fused_grad", "rewrite"}
_SHAPES = {"dims", "given", "sizes", "contract", "whole", "tied", "lookup"}
_KEYS_BY_BODY = {
    "map": _COMPUTED,
    "reduce": _COMPUTED,
    "kernel": _COMPUTED | _SHAPES | {"strided", "memory_format", "widen", "on_host", "communicates"},
    "view": {"grad", "rewrite"},
    "boxing": {"grad"},
    "composite": set(),
}
_COMMON_KEYS = {"op", "sig", "export", "autocast", "check", "doc", "samples", "oracle", "observe", "tested_via"}
KEYS = _COMMON_KEYS.union(BODIES, *_KEYS_BY_BODY.values())
DTYPE_RULES = ("promote", "floating", "accumulate", "same", "any")
AUTOCASTS = ("low", "float32")
ACCEPTS = ("all", "numeric", "floating", "integral")


@dataclass(frozen=True)
class Formula:
    """The gradient of one parameter, or of several at once."""

    params: tuple[str, ...]
    code: Text


@dataclass
class Op:
    name: Text
    signature: Signature
    body: str
    code: Text  # the formula, the composite, or the name of the C++ function
    doc: str
    exports: list[Text] = field(default_factory=list)
    check: Text | None = None
    rewrite: Text | None = None
    dtype: str = "any"
    accepts: str = "all"
    autocast: str = "none"
    identity: Text | None = None
    prepare: Text | None = None
    finish: Text | None = None
    dims: DimsRule | None = None
    given: Text | None = None
    sizes: Text | None = None
    strided: list[int] = field(default_factory=list)
    memory_format: list[int] = field(default_factory=list)
    widen: bool = False
    on_host: bool = False
    communicates: bool = False
    linear: list[list[int]] = field(default_factory=list)
    grad: list[Formula] = field(default_factory=list)
    fused_grad: list[Formula] = field(default_factory=list)
    samples: list[Text] = field(default_factory=list)
    oracle: Text | None = None
    observe: Text | None = None  # what tests compare, for results that are not unique
    tested_via: list[Text] = field(default_factory=list)
    derived: bool = False  # made by the generator, and not by an entry


def _check_keys(entry: Entry) -> str:
    """Returns the entry's kind of body."""
    for key in entry.items:
        if key not in KEYS:
            key.fail(unknown("key", key, KEYS))
    bodies = [key for key in entry.items if key in BODIES]
    if len(bodies) != 1:
        entry.fail(bodies[-1] if bodies else "op", f"an entry has exactly one of: {', '.join(BODIES)}")
    for key in entry.items:
        if key != bodies[0] and key not in _COMMON_KEYS | _KEYS_BY_BODY[bodies[0]]:
            key.fail(f"a '{bodies[0]}' op takes no '{key}'")
    return str(bodies[0])


def _formulas(entry: Entry, key: str, signature: Signature) -> list[Formula]:
    formulas = []
    for names, code in entry.mapping(key, '{input: "grad * 2"}, or be none').items():
        params = tuple(name.strip() for name in names.split(","))
        for name in params:
            if not signature.params[signature.index(Text(name, names.line))].is_tensor:
                names.fail(f"'{name}' is no tensor, so it has no gradient")
        formulas.append(Formula(params, code))
    return formulas


def _read_gradients(entry: Entry, op: Op) -> None:
    signature = op.signature
    floating_result = signature.returned_param or any(r.role in ("Common", "Wide") for r in signature.results)
    if op.body == "composite" or entry.get("grad") == "none" or not floating_result:
        return
    formulas = _formulas(entry, "grad", signature)
    covered = {name for formula in formulas for name in formula.params}
    for param in signature.params:
        if param.is_tensor and param.role not in ("Bool", "Int64") and param.name not in covered:
            entry.fail("grad", f"'{param.name}' has no gradient; give a formula under 'grad', or 'none'")
    op.grad = [formula for formula in formulas if formula.code != "none"]
    op.fused_grad = _formulas(entry, "fused_grad", signature)
    differentiable = {name for formula in op.grad for name in formula.params}
    if extra := {name for formula in op.fused_grad for name in formula.params} - differentiable:
        entry.fail("fused_grad", f"'{extra.pop()}' needs a formula under 'grad' too, for higher orders")


def _read_reduction(entry: Entry, op: Op) -> None:
    parts = {str(key): value for key, value in entry.mapping("reduce", "{combine: a + b, identity: 0}").items()}
    if not {"combine", "identity"} <= set(parts) <= {"combine", "identity", "prepare", "finish"}:
        entry.fail("reduce", "'reduce' has the keys combine, identity and, optionally, prepare and finish")
    if [param.type for param in op.signature.params[:3]] != ["Tensor", "int[]", "bool"]:
        entry.fail("sig", "a reduce op starts (Tensor input, int[]? dim, bool keepdim)")
    op.code, op.identity = parts["combine"], parts["identity"]
    op.prepare, op.finish = parts.get("prepare"), parts.get("finish")


def _read_kernel(entry: Entry, op: Op) -> None:
    signature = op.signature
    if "dims" in entry or signature.results or "sizes" in entry:
        op.dims = parse_dims(entry, signature)
    op.given, op.sizes = entry.optional_text("given"), entry.optional_text("sizes")
    op.strided = [signature.index(name) for name in entry.texts("strided")]
    op.memory_format = [signature.index(name) for name in entry.texts("memory_format")]
    op.widen, op.on_host, op.communicates = map(entry.flag, ("widen", "on_host", "communicates"))


def _read_tests(entry: Entry, op: Op) -> None:
    op.samples, op.tested_via = entry.texts("samples"), entry.texts("tested_via")
    op.oracle, op.observe = entry.optional_text("oracle"), entry.optional_text("observe")
    if not op.samples and not op.tested_via:
        entry.fail("samples", "the entry lacks 'samples' (or 'tested_via', which names ops whose samples cover it)")
    if op.samples and not op.exports and not op.oracle:
        entry.fail("samples", "an op that is not exported needs an 'oracle' for its samples")
    for text in filter(None, (op.oracle, op.observe)):
        parse_python(text, text)
    for sample in op.samples:
        check_sample(sample, op.signature)


def parse_op(entry: Entry) -> Op:
    body = _check_keys(entry)
    name = entry.text("op")
    check_name(name, name)
    signature = parse_signature(entry.text("sig"))
    op = Op(name, signature, body, name if body == "reduce" else entry.text(body), entry.text("doc").strip())
    op.exports = entry.texts("export")
    op.autocast = entry.choice("autocast", AUTOCASTS, "none")
    op.check, op.rewrite = entry.optional_text("check"), entry.optional_text("rewrite")
    if body in ("map", "reduce", "kernel"):
        op.dtype = entry.choice("dtype", DTYPE_RULES)
        op.accepts = entry.choice("accepts", ACCEPTS, "all")
    if body in ("map", "reduce") and op.dtype == "any":
        entry.fail("dtype", f"a {body} op computes in a common dtype, so its rule cannot be 'any'")
    if body in ("map", "reduce") and not signature.returns_one_new:
        entry.fail("sig", f"a {body} op returns one new tensor")
    if body == "reduce":
        _read_reduction(entry, op)
    if body == "kernel":
        _read_kernel(entry, op)
    op.linear = [[0]] if body == "view" else [list(map(signature.index, g)) for g in entry.text_groups("linear")]
    _read_gradients(entry, op)
    _read_tests(entry, op)
    return op
