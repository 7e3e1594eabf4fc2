"""What a parsed statement is made of."""

import re
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from vedette.core.errors import InputError


class UnsupportedError(InputError):
    """The query may be good InfluxQL, but Vedette doesn't answer it."""

    def __init__(self, what: str) -> None:
        super().__init__(f"Vedette does not support {what}.")


@dataclass(frozen=True)
class Name:
    text: str
    is_tag: bool = False
    """Whether `::tag` follows it. Otherwise it is a tag only if there is no such field."""
    is_field: bool = field(default=False, compare=False)
    """Whether `::field` follows it. With or without that, it is the same field."""

    @property
    def is_time(self) -> bool:
        return self.text.lower() == "time"


class Star(Struct, frozen=True):
    cast: str = ""


class Regex(Struct, frozen=True):
    pattern: str

    @property
    def alternatives(self) -> set[str] | None:
        """Return the texts that it lists, if it is like the `^(a|b)$` of a variable in Grafana."""
        listed = re.fullmatch(r"\^(?:\(([\w |-]*)\)|([\w -]*))\$", self.pattern)
        return set((listed[1] or listed[2] or "").split("|")) if listed else None


class Constant(Struct, frozen=True):
    value: bool | int | float | str


class Duration(Struct, frozen=True):
    ns: int


class Call(Struct, frozen=True):
    function: str
    arguments: tuple["Node", ...] = ()


class Operation(Struct, frozen=True):
    """Arithmetic or a comparison, on two arguments."""

    operator: str
    arguments: tuple["Node", ...]


class Junction(Struct, frozen=True):
    operator: Literal["AND", "OR"]
    arguments: tuple["Node", ...]


Branch = Call | Operation | Junction
Node = Name | Star | Regex | Constant | Duration | Branch


class Statement(Struct, frozen=True, kw_only=True):
    sources: tuple[Name | Regex, ...] = ()
    condition: Node = Constant(True)
    limit: int = 0
    """As in InfluxDB, 0 stands for no limit."""
    offset: int = 0

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit if self.limit else None)


class Select(Statement, frozen=True, kw_only=True):
    columns: tuple[tuple[Node, str], ...]
    """Each has its alias, or an empty one."""
    dimensions: tuple[Node, ...] = ()
    fill: str | float = "null"
    descending: bool = False
    slimit: int = 0
    soffset: int = 0
    zone: str = ""


class Show(Statement, frozen=True, kw_only=True):
    subject: str
    keys: Node | None = None
    """The condition of WITH KEY, on a tag called `key`."""


def walk(node: Node) -> list[Node]:
    """Return the node and all that is inside it."""
    found = [node]
    if isinstance(node, Branch):
        for argument in node.arguments:
            found += walk(argument)
    return found
