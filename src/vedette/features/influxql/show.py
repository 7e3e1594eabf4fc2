"""Answers the SHOW statements. As in InfluxDB's own index, a condition on time leaves nothing out."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from vedette.core.errors import InputError
from vedette.core.series import Tags
from vedette.core.zones import find_zone
from vedette.features.influxql.conditions import Conditions, fields_in
from vedette.features.influxql.measurements import ALERTS, Measurement, Source
from vedette.features.influxql.periods import split_period
from vedette.features.influxql.reply import Series, tag_pairs
from vedette.features.influxql.session import Session
from vedette.features.influxql.syntax import Name, Node, Show, UnsupportedError

DATABASE = "vedette"
_POLICY = {
    "name": "autogen",
    "duration": "0s",
    "shardGroupDuration": "168h0m0s",
    "replicaN": 1,
    "default": True,
}


def databases(asked_for: str) -> Series:
    """Any database will do, so the one that the client asks for is among them."""
    return Series(
        name="databases",
        columns=["name"],
        values=[[name] for name in sorted({asked_for or DATABASE, DATABASE})],
    )


def show(statement: Show, session: Session, database: str) -> list[Series]:
    def table(name: str, columns: list[str], rows: Sequence[Sequence[Any]]) -> list[Series]:
        session.spend(len(rows := rows[statement.rows]) * len(columns))
        return [Series(name=name, columns=columns, values=rows)] if rows else []

    if statement.subject == "DATABASES":
        return [databases(database)]
    if statement.subject == "RETENTION POLICIES":
        return table("", list(_POLICY), [list(_POLICY.values())])
    if (statement.subject == "TAG VALUES") != bool(statement.keys):
        raise InputError("SHOW TAG VALUES takes WITH KEY, and no other statement does.")
    session.check(0 if statement.sources else len(session.known))
    sources = statement.sources or [Name(name) for name in session.known]
    if statement.subject == "MEASUREMENTS" and not statement.sources:
        sources = [*sources, Name(ALERTS)]
    chosen = [
        (one, heads) for one in session.measurements(sources) if (heads := _heads(statement, one, session))
    ]
    if statement.subject == "MEASUREMENTS":
        return table("measurements", ["name"], [[one.name] for one, _ in chosen])
    if statement.subject == "SERIES":
        keys = [sorted(_key(one.name, tags) for tags in one.tag_sets(heads)) for one, heads in chosen]
        return table("", ["key"], [[key] for own in keys for key in own])
    found = []
    for one, heads in chosen:
        if statement.subject == "FIELD KEYS":
            found += table(one.name, ["fieldKey", "fieldType"], list(one.kinds.items()))
        elif statement.keys is None:
            found += table(one.name, ["tagKey"], [[key] for key in one.tag_values(heads)])
        else:
            pairs = one.tag_values(heads)
            wanted = [pairs[key] for key in _keys_among(tuple(pairs), statement.keys, session)]
            found += table(one.name, ["key", "value"], list(chain.from_iterable(wanted)))
    return found


def _heads(statement: Show, measurement: Measurement, session: Session) -> frozenset[int]:
    _, condition = split_period(statement.condition, session.now_ns, find_zone("UTC"))
    if statement.sources and fields_in(condition, measurement):
        raise UnsupportedError("conditions on fields in SHOW")
    heads = Conditions(measurement, session).heads(condition)
    session.check(len(heads))
    return heads


def _keys_among(keys: tuple[str, ...], condition: Node, session: Session) -> list[str]:
    """WITH KEY is a condition like any other, on a measurement whose heads are the keys."""
    return [keys[head] for head in sorted(Conditions(_of_keys(keys), session).heads(condition))]


@lru_cache(maxsize=256)
def _of_keys(keys: tuple[str, ...]) -> Measurement:
    return Measurement("", [Source((("key", key),), "", "float", 0) for key in keys])


def _key(measurement: str, tags: Tags) -> str:
    return ",".join([re.sub(r"[ ,]", r"\\\g<0>", measurement), *tag_pairs(tags)])
