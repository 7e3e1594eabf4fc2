"""Fetches what Home Assistant recorded and Vedette lacks: the past at first, and later each gap."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from vedette.connect.home_assistant.entities import Entity, describe, time_ns
from vedette.connect.home_assistant.session import CommandError, HomeAssistantSession
from vedette.core.batch import Batch, State
from vedette.core.series import Series
from vedette.core.table import Table
from vedette.core.times import HOUR, to_datetime
from vedette.engine.screen import Screen
from vedette.engine.services import Services
from vedette.formats.dialects import Collector
from vedette.formats.home_assistant import NO_VALUE, read_statistic
from vedette.store.catalog import latest_states

WINDOW = 6 * HOUR
"""The history is asked for in parts, which keeps the memory of both programs small."""

Change = tuple[Series, int, str | float]


async def catch_up(
    services: Services, session: HomeAssistantSession, entities: Sequence[Entity], span_ns: int
) -> None:
    """Import each entity's changes after its last stored one and before its present one.

    Home Assistant keeps changes for ten days by default. Its hourly statistics stand in for those before.
    """
    now_ns = services.clock()
    stored_ns = await asyncio.to_thread(_last_stored, services, entities)
    gaps = {
        entity.id: (max(stored_ns[entity.id], now_ns - span_ns), min(entity.changed_ns, now_ns))
        for entity in entities
    }
    gaps = {id_: (after_ns, before_ns) for id_, (after_ns, before_ns) in gaps.items() if after_ns < before_ns}
    series = {entity.id: entity.series for entity in entities}
    collector = Collector(services.store.series, services)
    first_ns: dict[str, int] = {}  # When the recorded changes of each entity begin.
    oldest_ns = min((gap[0] for gap in gaps.values()), default=now_ns)
    for start_ns in range(oldest_ns - oldest_ns % HOUR, now_ns, WINDOW):
        end_ns = start_ns + WINDOW
        wanted = {
            id_: (max(after_ns, start_ns), min(before_ns, end_ns + 1))
            for id_, (after_ns, before_ns) in gaps.items()
            if after_ns < end_ns and before_ns > start_ns
        }
        unrecorded = [id_ for id_ in wanted if id_ not in first_ns]
        recorded = await _recorded(session, list(wanted), start_ns, end_ns)
        first_ns = {id_: time_ns(rows[0]["lu"]) for id_, rows in recorded.items() if rows} | first_ns
        earlier = {id_: (gaps[id_][0], first_ns.get(id_, gaps[id_][1])) for id_ in unrecorded}
        hours = await _statistics(session, unrecorded, start_ns, end_ns)
        if recorded or hours:
            changes = chain(_hourly(hours, earlier, series), _changes(recorded, wanted, series))
            await asyncio.to_thread(_import, services, collector, changes)


async def _recorded(
    session: HomeAssistantSession, ids: list[str], start_ns: int, end_ns: int
) -> dict[str, Any]:
    if not ids:
        return {}
    return await _ask_recorder(
        session,
        "history/history_during_period",
        entity_ids=ids,
        start_time=to_datetime(start_ns).isoformat(),
        end_time=to_datetime(end_ns + 1_000_000).isoformat(),  # It leaves out both ends.
        include_start_time_state=False,
        minimal_response=True,
        no_attributes=True,
    )


async def _statistics(
    session: HomeAssistantSession, ids: list[str], start_ns: int, end_ns: int
) -> dict[str, Any]:
    """Return the hours that start in the period. They come in the unit that each entity has now."""
    if not ids:
        return {}
    return await _ask_recorder(
        session,
        "recorder/statistics_during_period",
        statistic_ids=ids,
        start_time=to_datetime(start_ns).isoformat(),
        end_time=to_datetime(end_ns).isoformat(),
        period="hour",
        types=["mean", "state"],
    )


async def _ask_recorder(session: HomeAssistantSession, command: str, **fields: object) -> dict[str, Any]:
    try:
        return await session.call(command, **fields) or {}
    except CommandError as error:
        if error.code != "unknown_command":  # That one means that it keeps no history.
            raise
        return {}


def _changes(
    recorded: dict[str, Any], wanted: dict[str, tuple[int, int]], series: dict[str, Series]
) -> Iterator[Change]:
    for id_, (after_ns, before_ns) in wanted.items():
        for row in recorded.get(id_, ()):
            if row["s"] not in NO_VALUE and after_ns < (at_ns := time_ns(row["lu"])) < before_ns:
                yield series[id_], at_ns, row["s"]


def _hourly(
    hours: dict[str, Any], wanted: dict[str, tuple[int, int]], series: dict[str, Series]
) -> Iterator[Change]:
    """Yield a reading for each hour that lies wholly in what is wanted."""
    for id_, (after_ns, before_ns) in wanted.items():
        for hour in filter(None, map(read_statistic, hours.get(id_, ()))):
            if after_ns <= hour.start_ns and hour.end_ns < before_ns:
                yield series[id_], hour.time_ns, hour.value


def _last_stored(services: Services, entities: Sequence[Entity]) -> dict[str, int]:
    """Return the time of each entity's last reading or text, or 0."""
    store, carried_on = services.store, services.settings.carried_on
    _, totals = store.history.counted()
    texts_ns = {
        (state.device, state.name): state.time_ns
        for device in {carried_on(entity.series.device) for entity in entities}
        for state in latest_states(store.database, device)
    }
    last_ns = {}
    for entity in entities:
        key = carried_on(entity.series.device), entity.series.metric
        id_ = store.series.find(Series(*key))
        has_readings = id_ is not None and id_ < len(totals) and totals["count"][id_]
        last_ns[entity.id] = max(int(totals["last_ns"][id_]) if has_readings else 0, texts_ns.get(key, 0))
    return last_ns


def _import(services: Services, collector: Collector, changes: Iterator[Change]) -> None:
    """Import changes, cleaned and calibrated as live readings are, or the two would not fit together."""
    described = set()
    for series, at_ns, state in changes:
        if series not in described:
            described.add(series)
            describe(collector, series)
        collector.add(series.device, {series.metric: state}, at_ns)
    parsed = Screen(services.store.series, services.settings).apply(collector.drain())
    if parsed.rejected:
        services.intake.rejects.add("Home Assistant", parsed.rejects, parsed.rejected, services.clock())
    states = sorted(parsed.states, key=lambda state: state.time_ns)
    for place, batch in enumerate(_parts(services, parsed.batch)):
        if len(table := _table(services, batch, states if place == 0 else [])):
            services.import_table(table, wait=lambda: time.sleep(0.1))


def _parts(services: Services, batch: Batch) -> list[Batch]:
    """A table that starts before the last reading of any of its series has them all learned again.

    So whatever is older than the latest of those goes series by series, and only the rest together.
    """
    _, totals = services.store.history.counted()
    known = totals[np.unique(batch.series[batch.series < len(totals)])]
    early = batch.times_ns <= known["last_ns"][known["count"] > 0].max(initial=0)
    return [*(batch[early & (batch.series == id_)] for id_ in np.unique(batch.series[early])), batch[~early]]


def _table(services: Services, batch: Batch, states: list[State]) -> Table:
    ids, entities = np.unique(batch.series, return_inverse=True)
    times_ns, values = batch.times_ns, batch.values
    if states:  # A table holds states only up to its last row, so it gets an empty one.
        times_ns, values = np.append(times_ns, states[-1].time_ns), np.append(values, np.nan)
        entities = np.append(entities, 0)
    series = [services.store.series[id_] for id_ in ids]
    rows = np.arange(len(times_ns))
    return Table(series, times_ns, values[:, None], rows, entities.astype(np.int32), states).in_time_order()
