"""The demo's site: a few simulated devices with weeks of history, and a fault that is about to happen."""

import asyncio
from pathlib import Path

import numpy as np

from vedette.connect.link import Link
from vedette.core.arrays import Floats, Ints
from vedette.core.batch import Parsed
from vedette.core.errors import InputError
from vedette.core.series import Series
from vedette.core.table import Table
from vedette.core.times import DAY, MINUTE, SECOND, WEEK
from vedette.engine.site import Site
from vedette.simulate.sensors import SENSORS

BANNER = (
    "This is a demo. Every device but this computer is simulated, "
    "and the freezer's door is left open a few seconds after the start."
)

SETTINGS = Path(__file__).with_name("demo.toml")
HISTORY = 3 * WEEK
EVERY = 10 * SECOND
DOOR_OPEN_FOR = 4 * MINUTE

_FREEZER = ("Simulated freezer", "temperature", "freezer")
_SENSORS = [
    _FREEZER,
    ("Simulated office", "temperature", "room temperature"),
    ("Simulated office", "CO2", "CO2"),
    ("Simulated pond", "oxygen", "pond oxygen"),
    ("Simulated pond", "battery", "battery"),
    ("Simulated workshop", "power", "workshop power"),
    ("Simulated workshop", "water pressure", "water pressure"),
]


class SimulatedSite(Link):
    name = "simulated site"

    def __init__(self, site: Site) -> None:
        self._site = site
        self._series = [
            Series(device, metric, unit=SENSORS[model].unit) for device, metric, model in _SENSORS
        ]
        freezer = site.store.series.find(self._series[0])
        if freezer is None and len(site.store.series):
            raise InputError("That data folder holds real readings. Give the demo one of its own, or none.")
        _, totals = site.store.history.counted()
        count, last_ns, _ = totals[freezer].tolist() if freezer is not None else (0, 0, 0)
        self._next_ns = last_ns + EVERY if count else (site.clock() - HISTORY) // EVERY * EVERY
        self._start_ns = self._next_ns - count * EVERY

    def store_history(self) -> None:
        """Everything up to now, marked as known to be normal. An earlier demo's folder is carried on."""
        history = self._table(self._site.clock())
        if len(history):
            ids = [self._site.store.series.add(series) for series in self._series]
            self._site.teacher.mark(ids, int(history.times_ns[0]), int(history.times_ns[-1]), "normal")
            self._site.import_table(history, wait=self._site.catch_up)
            self._site.catch_up()
            self._next_ns = int(history.times_ns[-1]) + EVERY

    async def run(self) -> None:
        site, self.trouble = self._site, None
        opened_ns = (site.clock() // EVERY + 1) * EVERY
        while True:
            coming = await asyncio.to_thread(self._table, site.clock() + DAY)
            coming.values[:, _SENSORS.index(_FREEZER)] += _warm_air(coming.times_ns - opened_ns)
            for record, _ in coming.records(site.store.series, size=len(_SENSORS)):
                time_ns = int(record.batch.times_ns[0])
                await asyncio.sleep((time_ns - site.clock()) / SECOND)
                await asyncio.wrap_future(site.intake.submit(Parsed(record.batch), self.name))
                self._next_ns = time_ns + EVERY

    def _table(self, until_ns: int) -> Table:
        span_ns, zone = until_ns - self._start_ns, self._site.zone.key
        recordings = [
            SENSORS[model].record(span_ns, EVERY, start_ns=self._start_ns, timezone=zone)
            for *_, model in _SENSORS
        ]
        new = recordings[0].times_ns >= self._next_ns
        values = np.column_stack([recording.values[new] for recording in recordings])
        return Table(self._series, recordings[0].times_ns[new], values, np.arange(len(values)))


def _warm_air(open_for_ns: Ints) -> Floats:
    """What an open door adds to a probe that hangs right beside it."""
    warmed = -np.expm1(-np.clip(open_for_ns, 0, DOOR_OPEN_FOR) / (20 * SECOND))
    cooled = np.exp(-np.maximum(open_for_ns - DOOR_OPEN_FOR, 0) / MINUTE)
    return np.asarray(np.round(24 * warmed * cooled, 2))
