"""What a parsed statement is made of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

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


@dataclass(frozen=True)
class Star:
    cast: str = ""


@dataclass(frozen=True)
class Regex:
    pattern: str

    @property
    def alternatives(self) -> set[str] | None:
        """Return the texts that it lists, if it is like the `^(a|b)$` of a variable in Grafana."""
        listed = re.fullmatch(r"\^(?:\(([\w |-]*)\)|([\w -]*))\$", self.pattern)
        return set((listed[1] or listed[2] or "").split("|")) if listed else None


@dataclass(frozen=True)
class Constant:
    value: bool | int | float | str


@dataclass(frozen=True)
class Duration:
    ns: int


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...] = ()


@dataclass(frozen=True)
class Operation:
    """Arithmetic or a comparison, on two arguments."""

    operator: str
    arguments: tuple["Node", ...]


@dataclass(frozen=True)
class Junction:
    operator: Literal["AND", "OR"]
    arguments: tuple["Node", ...]


Node = Name | Star | Regex | Constant | Duration | Call | Operation | Junction


@dataclass(frozen=True, kw_only=True)
class Statement:
    sources: tuple[Name | Regex, ...] = ()
    condition: Node = Constant(True)
    limit: int = 0
    """As in InfluxDB, 0 stands for no limit."""
    offset: int = 0

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit if self.limit else None)


@dataclass(frozen=True, kw_only=True)
class Select(Statement):
    columns: tuple[tuple[Node, str], ...]
    """Each has its alias, or an empty one."""
    dimensions: tuple[Node, ...] = ()
    fill: str | float = "null"
    descending: bool = False
    slimit: int = 0
    soffset: int = 0
    zone: str = ""


@dataclass(frozen=True, kw_only=True)
class Show(Statement):
    subject: str
    keys: Node | None = None
    """The condition of WITH KEY, on a tag called `key`."""


def walk(node: Node) -> Iterator[Node]:
    """Yield the node and all that is inside it."""
    yield node
    if isinstance(node, Call | Operation | Junction):
        for argument in node.arguments:
            yield from walk(argument)
