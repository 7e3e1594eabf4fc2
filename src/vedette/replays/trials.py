"""Lays a fault over a copy of a series, and notes which alerts the watchers raise, and when."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np
from msgspec import structs

from vedette.alerts.events import IsMinor
from vedette.core.alert import Alert
from vedette.core.batch import Batch
from vedette.core.faults import Fault
from vedette.core.memory import Rows
from vedette.core.records import Configured, Readings, Tick
from vedette.core.settings import encode_settings
from vedette.core.times import DAY, EARLIEST, LATEST, SECOND, WEEK
from vedette.detect.rules.settings import Rule
from vedette.engine.pipeline import Pipeline
from vedette.engine.services import Services
from vedette.formats.parquet import Selection
from vedette.replays.copies import SeriesCopy
from vedette.replays.futures import HORIZON, Future, recent_days, thinned

LEARNED_FROM = 5 * WEEK
MOST_READINGS = 60_000
"""A series that is faster than once a minute is thinned to this many."""
MOST_OPEN_ALERTS = 20
_ABSENCES = "silent", "stale"


class Raised(NamedTuple):
    """An alert began, changed or ended this long after the fault began."""

    after_ns: int
    alert: Alert


class Trial:
    """A copy of one series' watchers that has learned its recent history. Every fault starts from there."""

    def __init__(self, services: Services, series: int, history: Batch, copy: SeriesCopy) -> None:
        self._services, self.series, self._copy, self.source = services, series, copy, copy.source
        pipeline = copy.pipeline()
        copy.learn(pipeline, history)
        self._learned = pipeline.save()
        is_use, days = (
            services.quantity(series).is_use,
            recent_days(history.times_ns[history.series == copy.own]),
        )
        self._futures = [Future(history, copy.own, copy.source, is_use, day) for day in days]
        self._futures.sort(key=lambda one: one.healthy.values[one.healthy.series == copy.own].mean())
        self.future = self._futures[(len(days) - 1) // 2]
        """The most ordinary of them."""
        self._anyway = [
            {_mark(one) for one in self._play(self._pipeline(), future.healthy)} for future in self._futures
        ]

    @classmethod
    def of(cls, services: Services, series: int) -> "Trial | None":
        """Return None if the series has no readings. One that is in trouble is tried as it was before."""
        store = services.store
        copy = SeriesCopy(store, services.settings.detect, series)
        last_ns = int(store.history.current()["last_ns"][series])
        onsets_ns = [one.finding.onset_ns for one in troubles(services, series) if one.kind not in _ABSENCES]
        well_ns = min([last_ns + 1, *onsets_ns]) - 1
        # Whole days back, since at its onset a series is on the brink, and any fault would tip it over.
        for end_ns in dict.fromkeys([last_ns + (well_ns - last_ns) // DAY * DAY, well_ns, last_ns]):
            start_ns = max(end_ns - LEARNED_FROM, EARLIEST)
            readings = store.history.view.extent(Selection(copy.ids, start_ns, end_ns))[0]
            history = thinned(copy.read(start_ns, end_ns), readings, MOST_READINGS * len(copy.ids))
            if (history.series == copy.own).any():
                return cls(services, series, history, copy)
        return None

    def run(self, fault: Fault, further: Rule | None = None) -> list[Raised]:
        """Return what the fault raises, with one more rule if given. What comes without it doesn't count.

        One day's defrost or delivery may give a fault away early, so the middle one of several days counts.
        """
        if fault.shape is None:
            return self._fall_silent(self._pipeline(further, is_learned=False))
        outcomes = [
            [
                one
                for one in self._play(self._pipeline(further), future.with_fault(fault))
                if _mark(one) not in anyway
            ]
            for future, anyway in zip(self._futures, self._anyway, strict=True)
        ]
        return sorted(outcomes, key=lambda raised: noticed_after(raised) or LATEST)[len(outcomes) // 2]

    def _pipeline(self, further: Rule | None = None, is_learned: bool = True) -> Pipeline:
        pipeline = self._copy.pipeline()
        if is_learned:
            pipeline.load(self._learned)
        if further:
            settings = structs.replace(pipeline.settings, rules=(*pipeline.settings.rules, further))
            pipeline.apply(Configured(encode_settings(settings), at_ns=self.future.start_ns))
        return pipeline

    def _play(self, pipeline: Pipeline, readings: Batch) -> list[Raised]:
        """The last reading comes live, so that time passes for a sensor that reports only changes."""
        start_ns, last_ns = self.future.start_ns, int(readings.times_ns[-1])
        changes = [
            (int(readings.times_ns[alert.finding.index]), alert)
            for alert in (pipeline.apply(Readings(readings[:-1])) if len(readings) > 1 else ())
        ]
        changes += [(last_ns, alert) for alert in pipeline.apply(Readings(readings[-1:], (), last_ns))]
        changes += _wait(pipeline, last_ns, start_ns + HORIZON)
        return self._own([(at_ns - start_ns, one) for at_ns, one in changes if one.kind not in _ABSENCES])

    def _fall_silent(self, pipeline: Pipeline) -> list[Raised]:
        """The history doesn't say how readings arrive, so their pace is taken from the watcher at work."""
        live, own = _paces(self._services.runner.pipeline).array, np.array([self._copy.own], np.int32)
        if self.series >= len(live) or not (pace := live[self.series : self.series + 1].copy())["heard_ns"]:
            return []
        _paces(pipeline).edit(own)[own] = pace
        heard_ns = int(pace["heard_ns"][0])
        last = Batch.of(own, pace["last_ns"], self.future.past.values[-1:])
        pipeline.apply(Readings(last, (), heard_ns))
        changes = _wait(pipeline, heard_ns, heard_ns + HORIZON)
        return self._own([(at_ns - heard_ns, one) for at_ns, one in changes if one.kind in _ABSENCES])

    def _own(self, changes: list[tuple[int, Alert]]) -> list[Raised]:
        """Keep the series' own alerts, as the site would take them."""
        raised = []
        for after_ns, alert in changes:
            if alert.finding.series == self._copy.own:
                alert = structs.replace(alert, finding=structs.replace(alert.finding, series=self.series))
                if any(self._services.events.offer(IsMinor(alert))):
                    alert = structs.replace(alert, finding=structs.replace(alert.finding, severity="minor"))
                raised.append(Raised(after_ns, alert))
        return raised


def troubles(services: Services, series: int) -> list[Alert]:
    """Return the series' open alerts that matter, and that nobody has called false."""
    alerts = services.store.alerts.of_series([series], LATEST, LATEST, MOST_OPEN_ALERTS)
    return [alert for alert in alerts if alert.severity != "minor" and alert.real is not False]


def noticed_after(raised: list[Raised]) -> int | None:
    """Return how soon there was an alert that matters."""
    return next((one.after_ns for one in raised if one.alert.severity != "minor"), None)


def _wait(pipeline: Pipeline, now_ns: int, until_ns: int) -> Iterator[tuple[int, Alert]]:
    """Let time pass as the engine does, with a tick whenever a watcher waits for one."""
    while (due_ns := pipeline.deadline_ns()) is not None:
        now_ns = max(due_ns, now_ns + SECOND)
        if now_ns > until_ns:
            return
        for alert in pipeline.apply(Tick(at_ns=now_ns)):
            yield now_ns, alert


def _mark(raised: Raised) -> tuple[object, ...]:
    return raised.after_ns, raised.alert.id, raised.alert.severity, raised.alert.ended_ns


def _paces(pipeline: Pipeline) -> Rows:
    return cast(Rows, pipeline.silence.memory["paces"])
