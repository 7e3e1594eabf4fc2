"""What Home Assistant exports: its history as CSV or JSON, and its long-term statistics."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from vedette.core.announcements import MARK, is_announced, notes_on
from vedette.core.errors import InputError
from vedette.core.series import Series
from vedette.core.table import Table
from vedette.core.times import parse_time
from vedette.formats.dialects.texts import SWITCHES, is_moment
from vedette.formats.histories.points import Points
from vedette.formats.home_assistant import (
    ENTITY_ID,
    NO_VALUE,
    Homes,
    attribute_series,
    read_statistic,
    series_at,
)
from vedette.formats.lineprotocol.entities import STATE, VALUE
from vedette.formats.lineprotocol.fields import Field, Head

_HISTORY = re.compile(r'\s*\[(\s*\[\s*\]\s*,)*\s*\[\s*\{.*"entity_id"', re.DOTALL)
_STATISTICS = re.compile(rf'\s*\{{[^\[]*"{ENTITY_ID.pattern}"\s*:\s*\[\s*\{{[^}}]*"start"')
_DESCRIBING = "unit_of_measurement", "friendly_name", "device_class", MARK
_STATE_COLUMNS = "", "state", "value", "mean"


def is_reply(head: list[str]) -> bool:
    start = "".join(head)[:4096]
    return bool(_HISTORY.match(start) or _STATISTICS.match(start))


def read_reply(path: Path, points: Points) -> None:
    """Read the reply to `GET /api/history/period`, or to a request for statistics."""
    points.were_lines = False
    try:
        reply = msgspec.json.decode(path.read_bytes())
        if isinstance(reply, list):
            for states in filter(None, reply):
                _add_states(states, points)
            return
        for key in "result", "service_response", "statistics":
            reply = reply.get(key, reply)
        for entity_id, rows in reply.items():
            for hour in filter(None, map(read_statistic, rows if ENTITY_ID.fullmatch(entity_id) else ())):
                points.add(Field(_head(entity_id), VALUE), hour.time_ns, float(hour.value))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise InputError(f"it is not JSON as Home Assistant writes it ({error})") from error


def is_table_of_entities(head: list[str], table: Table) -> bool:
    has_column = re.search(r"\b(entity|statistic)[_ ]id\b", "".join(head[:20]), re.IGNORECASE)
    return bool(has_column) and all(ENTITY_ID.fullmatch(one.device or one.metric) for one in table.series)


def as_entities(table: Table, homes: Homes, device: str | None) -> Table:
    """Rename a long table, such as the history panel's, whose rows name entities."""

    def named(owner: str, metric: str, unit: str = "") -> Series:
        entity_id, column = (owner, metric) if owner else (metric, "")
        entity = series_at(device or homes.of(entity_id), entity_id, {})
        series = entity if column.lower() in _STATE_COLUMNS else attribute_series(entity, column)
        return homes.titled(structs.replace(series, unit=unit))

    own = set(filter(is_announced, {one.device or one.metric for one in table.series}))
    table = table.without(lambda device, name: is_announced(device or name))
    if not table.series:
        raise InputError("The file has only Vedette's own entities, which are not read.")
    keys = {key: named(*key) for key in {(state.device, state.name) for state in table.states}}
    states = [
        structs.replace(state, device=series.device, name=series.metric)
        for state in table.states
        if (series := keys[state.device, state.name]) and state.text not in NO_VALUE
    ]
    series_named = [named(one.device, one.metric, one.unit) for one in table.series]
    notes = [*table.notes, *notes_on(own)]
    return replace(table, series=series_named, states=states, notes=notes, is_as_sent=True)


def _add_states(states: list[Mapping[str, Any]], points: Points) -> None:
    """With `minimal_response`, only the first state has the entity's id and attributes."""
    head = _head(states[0]["entity_id"])
    for row in states:
        time_ns, state = parse_time(row.get("last_updated") or row["last_changed"], UTC), str(row["state"])
        for key in _DESCRIBING:
            if text := row.get("attributes", {}).get(key):
                points.add(Field(head, f"{key}_str"), time_ns, str(text))
        try:
            points.add(Field(head, VALUE), time_ns, float(SWITCHES.get(state, state)))
        except ValueError:
            if state and state not in NO_VALUE and not is_moment(state):
                points.add(Field(head, STATE), time_ns, state)


def _head(entity_id: str) -> Head:
    domain, _, name = entity_id.partition(".")
    return Head(entity_id, (("domain", domain), ("entity_id", name)))
