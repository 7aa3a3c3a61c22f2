"""The `sig` key: "(Tensor input, int dim=-1, *, DType? dtype=None) -> Tensor"."""

import ast
import keyword
import re
from dataclasses import dataclass

from .source import Text, unknown


@dataclass(frozen=True)
class Type:
    """How one type of a signature is spelt in each language."""

    tag: str  # the ParamType
    stored: str  # what a Value holds
    python: str
    nullable: bool = False  # the stored type can itself be absent


TYPES = {
    "Tensor": Type("Tensor", "Tensor", "Tensor", nullable=True),
    "Tensor|Scalar": Type("TensorOrScalar", "Tensor", "Tensor | float", nullable=True),
    "Tensor[]": Type("TensorList", "TensorList", "Sequence[Tensor]", nullable=True),
    "int": Type("Int", "int64_t", "int"),
    "float": Type("Float", "double", "float"),
    "bool": Type("Bool", "bool", "bool"),
    "int[]": Type("IntList", "Dims", "int | Sequence[int]", nullable=True),
    "str": Type("String", "std::string", "str"),
    "DType": Type("DType", "DType", "dtype"),
    "MemoryFormat": Type("MemoryFormat", "MemoryFormat", "memory_format"),
    "Device": Type("Device", "Device", "device | str | int"),
    "Generator": Type("Generator", "GeneratorPtr", "Generator", nullable=True),
}
# Not in signatures: constructors take these beside `device`.
KEYWORD_TYPES = {
    "layout": Type("", "", "_types.layout"),
    "placement": Type("", "", "_placement"),
    "sbp": Type("", "", "SbpArgument"),
}
ROLES = {None: "Common", "wide": "Wide", "any": "Any", "bool": "Bool", "int64": "Int64"}

# Names that expressions and defaults may use, with their C++.
CONSTANTS = {
    **{name: f"DType::{name.title()}" for name in ("bool", "int8", "int32", "int64", "float16", "float32", "float64")},
    "bfloat16": "DType::BFloat16",
    "uint8": "DType::UInt8",
    "contiguous_format": "MemoryFormat::Contiguous",
    "channels_last": "MemoryFormat::ChannelsLast",
    "preserve_format": "MemoryFormat::Preserve",
    "inf": "std::numeric_limits<double>::infinity()",
    "nan": "std::numeric_limits<double>::quiet_NaN()",
    "pi": "std::numbers::pi",
}
_LITERALS: dict[str, tuple[type, ...]] = {
    "Tensor|Scalar": (int, float),
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "int[]": (int,),
    "str": (str,),
}
_DEFAULTS = {"bool": "True or False", "int[]": "one integer, which stands for all", "str": "quoted, and has no comma"}
# The keywords of C++ that Python lacks, and the generated functions' own variables.
RESERVED = frozenset(
    "auto case catch char concept const default delete do double enum explicit export extern false float friend goto "
    "inline int long mutable namespace new operator private protected public register requires short signed sizeof "
    "static struct switch template this throw true typedef typename union unsigned using virtual void volatile xor "
    "args into results".split()
)
_PARAM = re.compile(
    r"(?P<base>[\w|]+)(?:<(?P<role>\w+)>)?(?P<list>\[(?P<length>[1-9]?)\])?(?P<optional>\?)?(?P<written>!)?"
    r"\s+(?P<name>\w+)(?:\s*=\s*(?P<default>.+))?"
)
_RESULT = re.compile(r"Tensor(?:<(?P<role>\w+)>)?(?:\s+(?P<name>\w+))?")


@dataclass(frozen=True)
class Param:
    name: str
    type: str
    role: str = "Common"
    length: int = 0
    optional: bool = False
    written: bool = False
    keyword_only: bool = False
    default: str | None = None  # as Python source

    @property
    def spelling(self) -> Type:
        return TYPES.get(self.type) or KEYWORD_TYPES[self.type]

    @property
    def is_tensor(self) -> bool:
        return self.type.startswith("Tensor")

    @property
    def is_std_optional(self) -> bool:
        return self.optional and not self.spelling.nullable


@dataclass(frozen=True)
class Result:
    name: str
    role: str = "Common"


@dataclass(frozen=True)
class Signature:
    params: tuple[Param, ...]
    results: tuple[Result, ...] = ()
    returns_list: bool = False
    returns_bool: bool = False
    returned_param: str | None = None

    @property
    def names(self) -> list[str]:
        return [param.name for param in self.params]

    @property
    def returns_one(self) -> bool:
        return self.returned_param is not None or (len(self.results) == 1 and not self.returns_list)

    @property
    def returns_one_new(self) -> bool:
        return self.returns_one and self.returned_param is None

    @property
    def positional(self) -> list[Param]:
        return [param for param in self.params if not param.keyword_only]

    @property
    def takes_loose_items(self) -> bool:
        """Whether a list is the only argument after the tensor, as in `x.view(2, 3)`."""
        types = [param.type for param in self.positional]
        return types[types[:1] == ["Tensor"] :] in (["int[]"], ["Tensor[]"])

    def index(self, name: Text) -> int:
        if name not in self.names:
            name.fail(unknown("parameter", name, self.names))
        return self.names.index(name)


def check_name(name: str, where: Text) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        where.fail(f"'{name}' cannot be a name: use the letters a to z in lower case, digits and '_'")
    if keyword.iskeyword(name) or name in RESERVED:
        where.fail(f"'{name}' cannot be a name: Python or the generated C++ reserves it")


def _role(name: str | None, text: Text) -> str:
    if name not in ROLES:
        text.fail(unknown("dtype role", str(name), filter(None, ROLES)))
    return ROLES[name]


def _default_fits(param: Param, default: str) -> bool:
    if default == "None":
        return param.optional
    if default in CONSTANTS:
        return CONSTANTS[default].split("::")[0] == {"float": "std"}.get(param.type, param.type)
    try:
        return type(ast.literal_eval(default)) in _LITERALS.get(param.type, ())
    except (ValueError, SyntaxError):
        return False


def _parse_param(source: str, keyword_only: bool, text: Text) -> Param:
    if not (match := _PARAM.fullmatch(source)):
        text.fail(f"cannot read the parameter '{source}'; expected 'Type name' or 'Type name=default'")
    type_name = match["base"] + ("[]" if match["list"] else "")
    if type_name not in TYPES:
        text.fail(unknown("type", type_name, TYPES))
    check_name(match["name"], text)
    param = Param(
        name=match["name"],
        type=type_name,
        role=_role(match["role"], text),
        length=int(match["length"] or 0),
        optional=bool(match["optional"]),
        written=bool(match["written"]),
        keyword_only=keyword_only,
        default=match["default"],
    )
    if param.default is not None and not _default_fits(param, param.default):
        advice = f"; it is {_DEFAULTS[type_name]}" if type_name in _DEFAULTS else ""
        if param.default == "None":
            advice = f"; declare it as {type_name}?"
        text.fail(f"{param.default} is no default for '{param.name}', of type {type_name}{advice}")
    return param


def _parse_results(source: str, params: tuple[Param, ...], text: Text) -> Signature:
    if source == "None":
        return Signature(params)
    if source == "bool":
        return Signature(params, (Result("out", "Bool"),), returns_bool=True)
    if source == "Tensor[]":
        return Signature(params, (Result("out"),), returns_list=True)
    if any(param.name == source and param.written for param in params):
        return Signature(params, returned_param=source)
    results = []
    for part in source.strip("()").split(","):
        if not (match := _RESULT.fullmatch(part.strip())):
            text.fail(f"cannot read the result '{part.strip()}'; expected Tensor, Tensor[], a tuple or a written input")
        results.append(Result(match["name"] or "out", _role(match["role"], text)))
    return Signature(params, tuple(results))


def parse_signature(text: Text) -> Signature:
    if not (match := re.fullmatch(r"\((.*)\)\s*->\s*(.+)", " ".join(text.split()))):
        text.fail(f"cannot read the signature {text}; expected '(Type name, ...) -> Tensor', in plain quotes or none")
    params: list[Param] = []
    keyword_only = False
    for source in filter(None, (part.strip() for part in match[1].split(","))):
        if source == "*":
            keyword_only = True
            continue
        params.append(_parse_param(source, keyword_only, text))
        if not keyword_only and params[-1].default is None and any(param.default for param in params):
            text.fail(f"'{params[-1].name}' has no default, but follows a parameter that has one")
    signature = _parse_results(match[2], tuple(params), text)
    names = signature.names + [result.name for result in signature.results]
    if repeated := [name for name in names if names.count(name) > 1]:
        text.fail(f"the name '{repeated[0]}' appears twice")
    return signature
