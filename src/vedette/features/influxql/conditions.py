"""A condition on tags chooses heads before anything is read. One on fields becomes SQL."""

from collections.abc import Callable, Collection, Iterable, Mapping, Set
from operator import eq, ge, gt, le, lt, ne
from typing import NamedTuple

from vedette.core.errors import InputError
from vedette.features.influxql.measurements import Measurement
from vedette.features.influxql.periods import MIRRORED
from vedette.features.influxql.session import Session
from vedette.features.influxql.syntax import (
    Call,
    Constant,
    Junction,
    Name,
    Node,
    Operation,
    Regex,
    UnsupportedError,
    walk,
)

_NO_HEAD = frozenset[int]()
_COMPARISONS = {"=": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}


class Column(NamedTuple):
    """A field in SQL. A text stands there as its place among the `texts`, so no query holds one."""

    sql: str
    texts: list[str] | None = None


def is_field(node: Node, measurement: Measurement) -> bool:
    return isinstance(node, Name) and not node.is_tag and node.text in measurement.kinds


def fields_in(node: Node, measurement: Measurement) -> list[str]:
    return [one.text for one in walk(node) if isinstance(one, Name) and is_field(one, measurement)]


def listed(numbers: Iterable[int]) -> str:
    return ", ".join(map(str, sorted(numbers))) or "NULL"


def number_sql(number: float) -> str:
    return f"'{float(number)!r}'::DOUBLE"


class Conditions:
    def __init__(self, measurement: Measurement, session: Session) -> None:
        self._measurement, self._session = measurement, session
        self._every_head = measurement.every_head

    def heads(self, condition: Node) -> frozenset[int]:
        """Return the heads for which the condition may hold, whatever their fields are."""
        self._session.check()
        match condition:
            case Constant(bool(holds)):
                return self._every_head if holds else _NO_HEAD
            case Junction(operator, parts):
                return self._joined(operator, [self.heads(part) for part in parts])
            case Operation(operator, (left, right)) if operator in (*MIRRORED, "=~", "!~"):
                if fields_in(condition, self._measurement):
                    return self._every_head
                return self._by_tag(operator, left, right)
        raise InputError("A condition compares a tag, a field or the time with a value.")

    def sql(self, condition: Node, column: Callable[[str], Column]) -> str:
        """Return SQL for a condition, on the lines of the heads that it has chosen."""
        match condition:
            case _ if not fields_in(condition, self._measurement):
                return "true"
            case Junction("AND", parts):
                return f"({' AND '.join(self.sql(part, column) for part in parts)})"
            case Junction("OR", parts):
                each = (f"head IN ({listed(self.heads(one))}) AND {self.sql(one, column)}" for one in parts)
                return f"({' OR '.join(each)})"
            case Operation(operator, (Constant() as value, Name() as name)) if operator in MIRRORED:
                return self.sql(Operation(MIRRORED[operator], (name, value)), column)
            case Operation(operator, (Name(field), Regex() | Constant(str()) as wanted)):
                sql, texts = column(field)
                passing = set(self._passing(operator, wanted, set(texts or ())))
                return f"{sql} IN ({listed(code for code, one in enumerate(texts or ()) if one in passing)})"
            case Operation(operator, parts) if operator in MIRRORED:
                return f" {operator} ".join(self._arithmetic(part, column) for part in parts)
        raise InputError("A regular expression is matched against a tag or a field.")

    def _arithmetic(self, node: Node, column: Callable[[str], Column]) -> str:
        match node:
            case Constant(int(number) | float(number)):
                return number_sql(number)
            case Name(field) if is_field(node, self._measurement) and column(field).texts is None:
                return column(field).sql
            case Name() | Constant():
                return "NULL::DOUBLE"
            case Operation("+" | "-" | "*" | "/" | "%" as operator, parts):
                left, right = (self._arithmetic(part, column) for part in parts)
                if operator == "/":  # InfluxDB divides by zero to get zero.
                    right = f"list_transform([{right}], lambda by_: if(by_ = 0, 'inf'::DOUBLE, by_))[1]"
                return f"({left} {operator} {right})"
            case Call("abs" | "ceil" | "floor" | "round" as function, (argument,)):
                return f"{function}({self._arithmetic(argument, column)})"
            case Call(function):
                raise UnsupportedError(f"{function}() in a condition")
        raise InputError("A field is compared with a number, a text, true, false or another field.")

    def _joined(self, operator: str, parts: list[frozenset[int]]) -> frozenset[int]:
        """A part that holds for every head, as one on time does, costs nothing however many there are."""
        some = [part for part in parts if part is not self._every_head]
        if operator == "AND":
            return frozenset.intersection(*some) if some else self._every_head
        return _NO_HEAD.union(*some) if len(some) == len(parts) else self._every_head

    def _by_tag(self, operator: str, left: Node, right: Node) -> frozenset[int]:
        match left, right:
            case Name(key, is_field=True), _ if key in self._measurement.tags:
                return _NO_HEAD
            case Name(key), Regex() | Constant(str()):
                values: Mapping[str, Collection[int]] = self._measurement.tags.get(key) or {
                    "": self._every_head
                }
                passing = [values[value] for value in self._passing(operator, right, values.keys())]
                self._session.check(sum(map(len, passing)))
                return _NO_HEAD.union(*passing)
            case Constant(), Name():
                return self._by_tag(MIRRORED[operator], right, left)
            case Constant(str(text)), Regex() | Constant():
                return self._every_head if self._passing(operator, right, {text}) else _NO_HEAD
            case Constant(int(one) | float(one)), Constant(int(other) | float(other)):
                return self._every_head if _COMPARISONS[operator](one, other) else _NO_HEAD
            case _ if not any(isinstance(node, Name) for side in (left, right) for node in walk(side)):
                raise UnsupportedError("a condition on constants alone, unless it compares two of one kind")
            case Name(key), Name(other) if key in self._measurement.tags:
                raise UnsupportedError(f"comparing two tags. A tag's value goes in single quotes: '{other}'")
        return _NO_HEAD  # A field that this measurement lacks, or a tag that is taken for a number.

    def _passing(self, operator: str, wanted: Regex | Constant, texts: Set[str]) -> list[str]:
        if operator not in ("=", "!=", "=~", "!~"):
            raise UnsupportedError(f"{operator} on a tag or a text")
        if isinstance(wanted, Regex):
            matching = set(self._session.matching(wanted, texts))
        else:
            matching = {wanted.value} if isinstance(wanted.value, str) else set()
        if operator.startswith("="):
            return [text for text in matching if text in texts]
        self._session.check(len(texts))
        return [text for text in texts if text not in matching]
