"""From a query's text to its statements. `influxql.lark` has the grammar."""

import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args
from lark.exceptions import VisitError

from vedette.core.errors import InputError, LimitError
from vedette.core.times import DAY, HOUR, LATEST, MICROSECOND, MINUTE, SECOND, WEEK
from vedette.features.influxql.syntax import (
    Call,
    Constant,
    Duration,
    Junction,
    Name,
    Node,
    Operation,
    Regex,
    Select,
    Show,
    Star,
    Statement,
    UnsupportedError,
)

MAX_LENGTH = 100_000
MAX_DEPTH = 100
UNITS = {"ns": 1, "u": MICROSECOND, "µ": MICROSECOND, "ms": SECOND // 1000, "s": SECOND}
UNITS |= {"m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}

_CHANGES = {"ALTER", "CREATE", "DELETE", "DROP", "GRANT", "INSERT", "INTO", "KILL", "REVOKE", "SET"}
_AMOUNTS = re.compile(r"(\d+)(\D+)")
_FILLS = ("null", "none", "previous", "linear")

Clause = dict[str, Any]
"""Some of the fields of a statement."""
Parameters = Mapping[str, Node]

_PARSER = Lark(files(__package__).joinpath("influxql.lark").read_text("utf-8"), parser="lalr")


def parse(query: str, parameters: Parameters) -> list[Statement]:
    if len(query) > MAX_LENGTH:
        raise LimitError(f"The query is longer than the limit of {MAX_LENGTH:,} characters.")
    try:
        tree = _PARSER.parse(query)
    except UnexpectedInput as error:
        raise _explained(query, error) from error
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for branch in level for child in getattr(branch, "children", ())]
        if not level:
            break
    else:
        raise LimitError(f"The query is nested deeper than the limit of {MAX_DEPTH} levels.")
    try:
        return _Builder(parameters).transform(tree)
    except VisitError as error:
        raise error.orig_exc from None


def literal(token: str) -> Node:
    """Return the text, regular expression, number or duration that a token stands for."""
    if token[0] == "'":
        return Constant(_unquoted(token))
    if token[0] == "/":
        return Regex(token[1:-1].replace("\\/", "/"))
    if not token[-1].isalpha():
        return Constant(int(token) if token.isdecimal() and len(token) < 20 else float(token))
    ns = sum(int(count[:30]) * UNITS[unit] for count, unit in _AMOUNTS.findall(token))
    if ns > LATEST:
        raise InputError(f"The duration {token[:40]} is centuries too long.")
    return Duration(ns)


def _explained(query: str, error: UnexpectedInput) -> InputError:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return InputError("error parsing query: it ends too soon")
    before, rest = query[: error.pos_in_stream], query[error.pos_in_stream :]
    word = rest.split()[0][:40]
    if word.upper() in _CHANGES:
        return UnsupportedError(f"{word.upper()}, since its InfluxQL is read-only")
    opening = before.rpartition(";")[2].upper().split()
    if word.upper() in ("EXPLAIN", "CARDINALITY", "EXACT") or opening in (["SHOW"], ["SHOW", "TAG"]):
        return UnsupportedError(" ".join([*opening, *rest.partition(";")[0].upper().split()[:2]])[:60])
    return InputError(f"error parsing query: found {word} at line {error.line}, char {error.column}")


def _unquoted(token: str) -> str:
    if "\\" not in token:
        return token[1:-1]
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], token[1:-1])


def _joined(clauses: tuple[Clause, ...]) -> Clause:
    return {key: value for clause in clauses for key, value in clause.items()}


def _counting(key: str) -> Any:
    def clause(self: object, node: Node) -> Clause:
        if not (isinstance(node, Constant) and isinstance(node.value, int) and 0 <= node.value < 1 << 61):
            raise InputError(f"{key.upper()} takes a whole number.")
        return {key: node.value}

    return clause


@v_args(inline=True)
class _Builder(Transformer[Token, list[Statement]]):
    """Has a method for each rule of the grammar."""

    def __init__(self, parameters: Parameters) -> None:
        super().__init__(visit_tokens=False)
        self._parameters = parameters

    def start(self, *statements: Statement) -> list[Statement]:
        return list(statements)

    def select(self, *clauses: Clause) -> Select:
        return Select(**_joined(clauses))

    def show(self, *clauses: Clause) -> Show:
        return Show(**_joined(clauses))

    def subject(self, *words: str) -> Clause:
        return {"subject": " ".join(words).upper()}

    def on(self, database: str) -> Clause:
        return {}

    def with_measurement(self, operator: str, source: Name | Regex) -> Clause:
        if operator not in ("=", "=~"):
            raise InputError("WITH MEASUREMENT takes = or =~.")
        return self.sources(source)

    def with_key(self, operator: Token, key: Node) -> Clause:
        return {"keys": self.operation(Name("key"), operator, key)}

    def with_keys(self, *keys: Node) -> Clause:
        return {"keys": Junction("OR", tuple(Operation("=", (Name("key"), key)) for key in keys))}

    def columns(self, *columns: tuple[Node, str]) -> Clause:
        return {"columns": columns}

    def column(self, node: Node, alias: str | None) -> tuple[Node, str]:
        return node, alias or ""

    def sources(self, *sources: Name | Regex) -> Clause:
        return {"sources": sources}

    def source(self, *path: object) -> object:
        """Any database and retention policy will do."""
        return path[-1]

    def subquery(self, select: Select) -> None:
        raise UnsupportedError("subqueries")

    def where(self, condition: Node) -> Clause:
        return {"condition": condition}

    def group(self, *dimensions: Node) -> Clause:
        return {"dimensions": dimensions}

    def fill(self, node: Node) -> Clause:
        match node:
            case Name(word) if word.lower() in _FILLS:
                return {"fill": word.lower()}
            case Constant(int(number) | float(number)):
                return {"fill": float(number)}
        raise InputError(f"fill() takes a number, or one of {', '.join(_FILLS)}.")

    def order(self, *parts: Name | Token) -> Clause:
        if any(isinstance(part, Name) and not part.is_time for part in parts):
            raise UnsupportedError("ORDER BY anything but time")
        return {"descending": any(str(part).upper() == "DESC" for part in parts)}

    limit, offset, slimit, soffset = map(_counting, ("limit", "offset", "slimit", "soffset"))

    def zone(self, name: Constant) -> Clause:
        return {"zone": name.value}

    def any(self, *parts: Node) -> Node:
        return Junction("OR", parts)

    def all(self, *parts: Node) -> Node:
        return Junction("AND", parts)

    def operation(self, left: Node, operator: Token, right: Node) -> Node:
        if operator in ("&", "|", "^"):
            raise UnsupportedError(f"the bitwise operator {operator}")
        if (operator in ("=~", "!~")) != isinstance(right, Regex):
            raise InputError("A regular expression, as in /^cold/, follows =~ or !~, and nothing else does.")
        return Operation("!=" if operator == "<>" else str(operator), (left, right))

    def negative(self, sign: Token, node: Node) -> Node:
        match node:
            case Constant(int(number) | float(number)):
                return Constant(-number)
            case Duration(ns):
                return Duration(-ns)
        return Operation("*", (Constant(-1), node))

    def positive(self, sign: Token, node: Node) -> Node:
        return node

    def name(self, word: str, cast: str = "") -> Node:
        if cast.lower() not in ("", "tag", "field", "float"):
            raise UnsupportedError(f"the cast ::{cast}")
        return Name(word, is_tag=cast.lower() == "tag", is_field=cast.lower() == "field")

    def star(self, star: Token, cast: str | None) -> Node:
        return Star((cast or "").lower())

    def call(self, function: str, *arguments: Node) -> Node:
        return Call(function.lower(), arguments)

    def distinct(self, word: Token, argument: Node) -> Node:
        return Call("distinct", (argument,))

    def literal(self, token: str) -> Node:
        return literal(token)

    number = duration = text = regex = literal

    def boolean(self, word: str) -> Node:
        return Constant(word.lower() == "true")

    def parameter(self, name: str) -> Node:
        if name not in self._parameters:
            raise InputError(f"error parsing query: missing parameter: {name}")
        return self._parameters[name]

    def word(self, token: Token) -> str:
        return _unquoted(token) if token.type == "QUOTED" else str(token)

    def word_as_text(self, word: str) -> Node:
        return Constant(word)
