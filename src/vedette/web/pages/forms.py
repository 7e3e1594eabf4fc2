"""Forms for the settings, from their classes: types give the controls, and docstrings the hints."""

import ast
import inspect as python
import re
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import Any, Literal

import msgspec
from msgspec import inspect

from vedette.core.schedule import Schedule
from vedette.core.settings import Duration, Secret, encode_settings
from vedette.web.extension import Wording

FIRST_BY_DEFAULT = 5

Kind = Literal[
    "text",
    "secret",
    "number",
    "loose",
    "flag",
    "choice",
    "lines",
    "numbers",
    "pairs",
    "group",
    "groups",
    "json",
]
"""`static/settings.js` reads each. `loose` is a number, true or false if it reads as one, or else text."""

_ACRONYMS = {"url": "URL", "tls": "TLS", "id": "ID", "rtu": "RTU", "tcp": "TCP"}
_EXAMPLES = {Duration: "Like 10 minutes, 4h or 2 days.", Schedule: "Like Mon-Fri 08:00-18:00."}
_HOW: dict[Kind, str] = {
    "lines": "One on each line.",
    "numbers": "Numbers, with commas between them.",
    "pairs": "A name=value on each line.",
    "json": "As JSON.",
}
_NUMBERS = inspect.IntType | inspect.FloatType


@dataclass(frozen=True)
class Control:
    name: str
    label: str
    kind: Kind
    required: bool = False
    default: Any = None
    hint: str = ""
    choices: list[Any] = field(default_factory=list)
    members: list["Control"] = field(default_factory=list)
    """The controls of a group."""

    @property
    def takes_time_of_day(self) -> bool:
        return bool(re.search(r"\d\d:\d\d", f"{self.hint} {self.default}"))

    def holding(self, value: Any) -> "Control":
        """A field that takes one text or several shows as whichever it has."""
        is_several = self.kind in ("text", "choice") and isinstance(value, list | tuple)
        return replace(self, kind="lines") if is_several else self

    def text(self, value: Any) -> str:
        if value is None:
            return ""
        if self.kind in ("lines", "numbers"):
            return ("\n" if self.kind == "lines" else ", ").join(map(plain, value))
        if self.kind == "pairs":
            return "\n".join(f"{name}={text}" for name, text in value.items())
        return msgspec.json.encode(value).decode() if self.kind == "json" else plain(value)


def plain(value: Any) -> str:
    """Return text as it is, and anything else as the settings file has it."""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode().removesuffix(".0")


def label_of(name: str) -> str:
    label = " ".join(_ACRONYMS.get(word, word) for word in name.split("_"))
    return label[0].upper() + label[1:]


@cache
def controls_of(shape: type) -> list[Control]:
    described = inspect.type_info(shape)
    assert isinstance(described, inspect.StructType)
    hints = {name: hint for owner in reversed(shape.__mro__) for name, hint in _docstrings(owner).items()}
    hidden = getattr(shape, "only_in_file", ())
    return [_control(one, hints.get(one.name, "")) for one in described.fields if one.name not in hidden]


def _control(one: inspect.Field, hint: str) -> Control:
    default = None if one.default is msgspec.NODEFAULT else encode_settings(one.default)
    details = _details(one.type)
    hint = " ".join(filter(None, [hint, details.pop("hint", ""), _HOW.get(details["kind"])]))
    name = one.encode_name
    return Control(name, label_of(name), required=one.required, default=default, hint=hint, **details)


def _details(type_: inspect.Type) -> dict[str, Any]:
    types = [one for one in getattr(type_, "types", [type_]) if not isinstance(one, inspect.NoneType)]
    match types:
        case [inspect.BoolType()] if type_ is types[0]:
            return {"kind": "flag"}
        case [inspect.BoolType()]:
            return {"kind": "choice", "choices": [True, False]}
        case [inspect.LiteralType(values=values)]:
            return {"kind": "choice", "choices": list(values)}
        case [inspect.LiteralType(values=values), inspect.IntType(ge=int(low), le=int(high))]:
            return {"kind": "choice", "choices": [*values, *range(low, high + 1, max(1, (high - low) // 10))]}
        case [inspect.Metadata(extra_json_schema={"enum": values}), *_]:
            return {"kind": "choice", "choices": list(values)}
        case [inspect.CustomType(cls=cls)]:
            examples = [text for base, text in _EXAMPLES.items() if issubclass(cls, base)]
            return {"kind": "secret" if issubclass(cls, Secret) else "text", "hint": "".join(examples)}
        case [inspect.StrType()] | [inspect.StrType(), inspect.CollectionType(item_type=inspect.StrType())]:
            return {"kind": "text"}
        case [inspect.IntType() | inspect.FloatType()]:
            return {"kind": "number"}
        case [inspect.CollectionType(item_type=inspect.StrType())]:
            return {"kind": "lines"}
        case [inspect.CollectionType(item_type=inspect.StructType(cls=cls))]:
            return {"kind": "groups", "members": controls_of(cls)}
        case [inspect.StructType(cls=cls)]:
            return {"kind": "group", "members": controls_of(cls)}
        case [inspect.TupleType(item_types=items)] if all(isinstance(item, _NUMBERS) for item in items):
            return {"kind": "numbers"}
        case [inspect.DictType(value_type=inspect.StrType() | inspect.CustomType())]:
            return {"kind": "pairs"}
        case _ if all(isinstance(one, _NUMBERS | inspect.StrType | inspect.BoolType) for one in types):
            return {"kind": "loose"}
    return {"kind": "json"}


def _docstrings(owner: type) -> dict[str, str]:
    """Python keeps no docstring of a field, so they are read from the source."""
    if not owner.__module__.startswith("vedette."):
        return {}
    [definition] = ast.parse(dedent(python.getsource(owner))).body
    assert isinstance(definition, ast.ClassDef)
    found = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = " ".join(text.replace("`", "").split())
    return found


def form_of(shape: type, wording: Wording) -> tuple[list[Control], list[Control]]:
    """Return the controls that show at once, and the rest."""
    controls = {}
    for control in controls_of(shape):
        label, bar, hint = wording.labels.get(control.name, control.label).partition("|")
        controls[control.name] = replace(control, label=label, hint=hint if bar else control.hint)
    names = wording.first.split() or list(controls)[:FIRST_BY_DEFAULT]
    names += [name for name, control in controls.items() if control.required and name not in names]
    return [controls.pop(name) for name in names], list(controls.values())
