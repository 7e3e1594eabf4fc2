"""Fetches what Home Assistant recorded and Vedette lacks: the past at first, and later each gap."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from vedette.connect.home_assistant.entities import Entity, time_ns
from vedette.connect.home_assistant.session import CommandError, HomeAssistantSession
from vedette.connect.home_assistant.stored import Change, import_changes, last_stored
from vedette.core.series import Series
from vedette.core.times import HOUR, to_datetime
from vedette.engine.services import Services
from vedette.formats.home_assistant import NO_VALUE, read_statistic

WINDOW = 6 * HOUR
"""The history is asked for in parts, which keeps the memory of both programs small."""


async def catch_up(
    services: Services, session: HomeAssistantSession, entities: Sequence[Entity], span_ns: int
) -> None:
    """Import each entity's changes after its last stored one and before its present one.

    Home Assistant keeps changes for ten days by default. Its hourly statistics stand in for those before.
    """
    now_ns, partitions = services.clock(), services.store.partitions
    stored_ns = await asyncio.to_thread(last_stored, partitions, entities)
    gaps = {
        entity.id: (max(stored_ns[entity.id], now_ns - span_ns), min(entity.changed_ns, now_ns))
        for entity in entities
    }
    gaps = {id_: (after_ns, before_ns) for id_, (after_ns, before_ns) in gaps.items() if after_ns < before_ns}
    series = {entity.id: entity.series for entity in entities}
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
            await asyncio.to_thread(import_changes, partitions, changes)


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
