"""What the partitions have of Home Assistant's entities, and how each takes in what its devices lack."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from vedette.connect.home_assistant.entities import Entity, FirstDevices, describe
from vedette.core.batch import Batch, State
from vedette.core.partitions import Partitions, SiteQuestion
from vedette.core.series import Series
from vedette.core.table import Table
from vedette.engine.screen import Screen
from vedette.engine.services import Services
from vedette.formats.dialects import Collector
from vedette.formats.home_assistant import Homes
from vedette.store.catalog import latest_states

Change = tuple[Series, int, str | float]


class _LastStored(SiteQuestion[dict[str, int]], frozen=True):
    series: dict[str, Series]
    """By the entity's id."""


class _Import(SiteQuestion[None], frozen=True):
    changes: list[Change]


def answer_home_assistant(services: Services) -> None:
    def first_devices(asked: FirstDevices) -> dict[str, str]:
        return {metric: device for metric in asked.metrics if (device := homes.find(metric))}

    partitions, homes = services.store.partitions, Homes(services.store.series)
    partitions.on(FirstDevices, first_devices)
    partitions.on(_LastStored, lambda asked: _last_stored(services, asked.series))
    partitions.on(_Import, lambda asked: _import(services, asked.changes))


def last_stored(partitions: Partitions, entities: Sequence[Entity]) -> dict[str, int]:
    """Return the time of each entity's last reading or text, or 0."""
    replies = partitions.ask(_LastStored({entity.id: entity.series for entity in entities})).whole()
    return {entity.id: max(reply[entity.id] for reply in replies) for entity in entities}


def import_changes(partitions: Partitions, changes: Iterable[Change]) -> None:
    house, by_home = cache(partitions.house), defaultdict(list)
    for change in changes:
        by_home[house(change[0].device)].append(change)
    for home, own in by_home.items():
        partitions.ask_one(home, _Import(own))


def _last_stored(services: Services, entities: dict[str, Series]) -> dict[str, int]:
    store, carried_on = services.store, services.settings.carried_on
    _, totals = store.history.counted()
    texts_ns = {
        (state.device, state.name): state.time_ns
        for device in {carried_on(series.device) for series in entities.values()}
        for state in latest_states(store.database, device)
    }
    last_ns = {}
    for entity, series in entities.items():
        key = carried_on(series.device), series.metric
        id_ = store.series.find(Series(*key))
        has_readings = id_ is not None and id_ < len(totals) and totals["count"][id_]
        last_ns[entity] = max(int(totals["last_ns"][id_]) if has_readings else 0, texts_ns.get(key, 0))
    return last_ns


def _import(services: Services, changes: list[Change]) -> None:
    """Import changes, cleaned and calibrated as live readings are, or the two would not fit together."""
    collector, described = Collector(services.store.series, services), set()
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
