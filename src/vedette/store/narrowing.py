"""Works out which history files a query can't need, from the plain conditions of its WHERE.

DuckDB parses the query and evaluates the conditions, so they mean here what they mean in the query. Whatever
is not understood rules out no file.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

import duckdb
import numpy as np

from vedette.formats.parquet import Selection
from vedette.store.confined import parts_of
from vedette.store.segments import Segment, reaching

Node = dict[str, Any]

_TIMES = {"time", "time_ns"}
_COLUMNS = {"device", "metric", "tags", "unit", *_TIMES}
_CLOCKS = {"current_date", "current_timestamp"}
_UNLESS_AN_ALIAS = {*_CLOCKS, "main"}
"""Parsed, these look like columns. The last is the schema of the functions behind such syntax as a list."""
_READING_NO_TABLE = {"range", "generate_series", "unnest"}
"""Any other table function may read a table that the query gives only as a text, as `histogram` does."""
_OPAQUE = {"STAR", "SUBQUERY", "POSITIONAL_REFERENCE", "WINDOW"}
_AT_LEAST, _AT_MOST = "COMPARE_GREATERTHANOREQUALTO", "COMPARE_LESSTHANOREQUALTO"
_GREATER, _LESS = {_AT_LEAST, "COMPARE_GREATERTHAN"}, {_AT_MOST, "COMPARE_LESSTHAN"}
_SERIES = "SELECT id AS _id, device, metric, tags, unit FROM series"
_ENDS = """
    SELECT _id, make_timestamptz(time_ns // 1000) AS time, time_ns
    FROM (SELECT unnest($1::INT[]) AS _id, unnest($2::BIGINT[]) AS time_ns)
"""


def needed_files(
    database: duckdb.DuckDBPyConnection, sql: str, table: str, files: Sequence[Segment]
) -> list[Segment]:
    """Return those of a table's files that the query may need. The database must have the table `series`."""
    parsed = _parsed(database, sql)
    if parsed.get("error_type") == "parser":  # It fails whatever is fetched.
        return []
    nodes = list(parts_of(parsed))
    sources = (node["function"] for node in nodes if node.get("type") == "TABLE_FUNCTION")
    if parsed["error"] or any(one.get("function_name") not in _READING_NO_TABLE for one in sources):
        return list(files)
    uses = [node for node in nodes if _is_table(node, table)]
    selects = [node for node in nodes if _is_table(node.get("from_table"), table) and _is_plain(node)]
    if len(selects) < len(uses):
        return list(files)
    known = _COLUMNS | (_UNLESS_AN_ALIAS - {str(node.get("alias")).lower() for node in nodes})
    needed = {file for select in selects for file in _passing(database, select, known, files)}
    return [file for file in files if file in needed]


def _passing(
    database: duckdb.DuckDBPyConnection, select: Node, known: set[str], files: Sequence[Segment]
) -> Sequence[Segment]:
    """Go only by conditions whose names are all `known`. Any other may mean something else in the query."""
    alias = select["from_table"]["alias"] or select["from_table"]["table_name"]
    volatile, steady = _functions(database, "VOLATILE"), _functions(database, "CONSISTENT")
    series = None
    for condition in _conditions(select["where_clause"]):
        nodes = list(parts_of(condition))
        is_opaque = any(node.get("class") in _OPAQUE for node in nodes)
        calls = {node["function_name"].lower() for node in nodes if node.get("class") == "FUNCTION"}
        names, bound = _names(condition, alias), _bound(condition, alias)
        # The query runs later. By then a start that goes by the clock lets in less, but an end more.
        may_widen = (names & _CLOCKS or calls - steady) and bound != "start"
        if is_opaque or calls & volatile or names - known or may_widen:
            continue
        if bound:
            # It holds from some time on or up to some time, so if anywhere in a file, then at an end.
            ends = [
                [*range(len(files))] * 2,
                [one.first_ns for one in files] + [one.last_ns for one in files],
            ]
            if (places := _matching(database, _ENDS, ends, alias, condition)) is not None:
                files = [files[place] for place in sorted(places)]
        elif (ids := _matching(database, _SERIES, [], alias, condition)) is not None:
            series = ids if series is None else series & ids
    return files if series is None else reaching(files, Selection(np.array(sorted(series), np.int32)))


def _conditions(node: Node | None) -> Iterator[Node]:
    """Yield conditions that all hold for each row that is selected."""

    def comparison(kind: str, left: Node, right: Node) -> Node:
        return {"class": "COMPARISON", "type": kind, "alias": "", "left": left, "right": right}

    if node is None:
        return
    if node["type"] == "CONJUNCTION_AND":
        for child in node["children"]:
            yield from _conditions(child)
    elif node["type"] == "COMPARE_BETWEEN" and _is_time(node["input"]):
        yield comparison(_AT_LEAST, node["input"], node["lower"])
        yield comparison(_AT_MOST, node["input"], node["upper"])
    elif node["type"] == "COMPARE_EQUAL" and (_is_time(node["left"]) or _is_time(node["right"])):
        yield from (comparison(kind, node["left"], node["right"]) for kind in (_AT_LEAST, _AT_MOST))
    else:
        yield node


def _bound(condition: Node, alias: str) -> Literal["start", "end"] | None:
    """Say which end of a period it sets, if any."""
    if condition["type"] in _GREATER | _LESS:
        left, right = condition["left"], condition["right"]
        greater, lesser = (left, right) if condition["type"] in _GREATER else (right, left)
        if _is_time(greater) and not _names(lesser, alias) & _TIMES:
            return "start"
        if _is_time(lesser) and not _names(greater, alias) & _TIMES:
            return "end"
    return None


def _functions(database: duckdb.DuckDBPyConnection, stability: str) -> set[str]:
    query = "SELECT function_name FROM duckdb_functions() WHERE stability = ?"
    return {name for (name,) in database.execute(query, [stability]).fetchall()}


def _is_time(node: Node) -> bool:
    if node["class"] == "CAST":
        is_date = str(node.get("type_expr", {}).get("type_name")).lower() == "date"
        return is_date and _is_time(node["child"])
    return node["class"] == "COLUMN_REF" and node["column_names"][-1].lower() in _TIMES


def _names(tree: Node, alias: str) -> set[str]:
    """Return what it refers to. That includes whatever a function is called on, as in `device.upper()`."""
    names = set()
    for node in parts_of(tree):
        if node.get("class") == "COLUMN_REF":
            first, *rest = map(str.lower, node["column_names"])
            names.add(rest[0] if rest and first == alias.lower() else first)
        elif node.get("class") == "FUNCTION":
            names.update(node[part].lower() for part in ("catalog", "schema") if node[part])
    return names


def _matching(
    database: duckdb.DuckDBPyConnection, rows: str, parameters: list[Any], alias: str, condition: Node
) -> set[int] | None:
    """Return the ids of the rows that meet a condition, or None if it needs more than their columns."""
    query = _parsed(database, f"SELECT _id FROM ({rows}) AS rows")
    select = query["statements"][0]["node"]
    select["from_table"]["alias"], select["where_clause"] = alias, condition
    with suppress(duckdb.Error):
        [(sql,)] = database.execute("SELECT json_deserialize_sql(?::JSON)", [json.dumps(query)]).fetchall()
        return {id_ for (id_,) in database.execute(sql, parameters).fetchall()}
    return None


def _parsed(database: duckdb.DuckDBPyConnection, sql: str) -> Node:
    [(serialized,)] = database.execute("SELECT json_serialize_sql(?::TEXT)", [sql]).fetchall()
    try:
        return dict(json.loads(serialized))
    except RecursionError:
        return {"error": True}


def _is_table(node: Node | None, name: str) -> bool:
    return bool(node and node.get("type") == "BASE_TABLE" and node["table_name"].lower() == name)


def _is_plain(select: Node) -> bool:
    """Say whether its WHERE sees the table's own columns, and all its rows."""
    table = select["from_table"]
    return "where_clause" in select and not (
        select["sample"] or table["sample"] or table["column_name_alias"]
    )
