"""Parses each shape of query once. A dashboard's queries differ only in the values of their conditions."""

import re
from functools import lru_cache

from msgspec.structs import replace

from vedette.core.errors import InputError
from vedette.features.influxql import grammar
from vedette.features.influxql.syntax import Branch, Constant, Node, Regex, Statement, walk

LONGEST = 2000
"""A longer query is parsed anew each time."""

_COMPARED = re.compile(
    r"""(?<=[=<>])\s*('(?:\\.|[^'\\])*'|(?:[0-9]+(?:ns|ms|[usmhdw])?)(?![\w.]))"""
    r"""|(?<=~)\s*(/(?!\*)(?:\\.|[^/\\])*/)"""
)
"""Finds a text, a whole number or a duration in its first group, or a regular expression in its second."""


def parse(query: str, parameters: grammar.Parameters) -> list[Statement]:
    """Return what `grammar.parse` does."""
    parts = _COMPARED.split(query) if len(query) <= LONGEST and not parameters else []
    if not parts or (shape := _shape(tuple(parts[::3]))) is None:
        return grammar.parse(query, parameters)
    statements, gaps = shape
    literals = (
        grammar.literal(plain or regex) for plain, regex in zip(parts[1::3], parts[2::3], strict=True)
    )
    fillings = dict(zip(map(id, gaps), literals, strict=True))
    return [replace(one, condition=_filled(one.condition, fillings)) if gaps else one for one in statements]


@lru_cache(maxsize=256)
def _shape(around: tuple[str, ...]) -> tuple[list[Statement], list[Node]] | None:
    """Parse the parts with a parameter in each gap between them, and return the nodes that stand there too.

    Return None unless each becomes an operand in a condition. One may lie within quotes, for instance.
    """
    if any("$" in part for part in around):
        return None
    gaps: dict[str, Node] = {
        f"gap{place}": Regex("") if part.endswith("~") else Constant("")
        for place, part in enumerate(around[:-1])
    }
    query = "".join(f"{part}${name} " for part, name in zip(around, gaps, strict=False)) + around[-1]
    try:
        statements = grammar.parse(query, gaps)
    except InputError:
        return None
    operands = {id(node) for one in statements for node in walk(one.condition)}
    return (statements, list(gaps.values())) if operands.issuperset(map(id, gaps.values())) else None


def _filled(node: Node, fillings: dict[int, Node]) -> Node:
    if isinstance(node, Branch):
        return replace(node, arguments=tuple([_filled(part, fillings) for part in node.arguments]))
    return fillings.get(id(node), node)
