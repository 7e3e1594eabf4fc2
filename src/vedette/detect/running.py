"""Gives a machine a normal for each state that it runs in. While it is stopped, nothing alerts or teaches."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

import numpy as np
from msgspec import Struct, structs

from vedette.core.arrays import Ints
from vedette.core.batch import Batch
from vedette.core.findings import Finding
from vedette.core.memory import Notes
from vedette.core.quantities import Quantity
from vedette.core.records import AnyEvent, Readings, Relearn, Started, Verdict
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST
from vedette.core.watcher import Trace, Watcher, earliest_deadline
from vedette.detect.settings import DetectSettings
from vedette.detect.when import When

MAX_STATES = 8
"""The most states that a machine may have. Any further ones share the normal of the last."""
CHANGES_KEPT = 16
"""So many changes of a machine's state are kept, to tell in which one a reading was taken."""

STOPPED, PLAIN = -1, 0
"""Lanes. The plain one also serves until a machine's state is known. Named states have those above it."""


class _Machine(Struct):
    states: list[str] = []
    changes: list[tuple[int, int]] = []
    """The time of each recent change, and the lane from then on."""
    told_ns: int = EARLIEST
    """The time of the newest state, though it was no change. An older one comes too late."""

    def lane_of(self, state: str | None) -> int:
        if not state:
            return STOPPED if state is None else PLAIN
        if state not in self.states and len(self.states) < MAX_STATES:
            self.states.append(state)
        return 1 + self.states.index(state) if state in self.states else MAX_STATES

    def lanes_at(self, times_ns: Ints, news: list[tuple[int, str | None]]) -> Ints:
        timeline = [(EARLIEST, PLAIN), *self.changes]
        for time_ns, state in news:
            if time_ns >= max(timeline[-1][0], self.told_ns):
                self.told_ns = time_ns
                if (lane := self.lane_of(state)) != timeline[-1][1]:
                    timeline.append((time_ns, lane))
        self.changes = timeline[1:][-CHANGES_KEPT:]
        starts_ns, lanes = np.array(timeline).T
        return np.asarray(lanes[np.searchsorted(starts_ns, times_ns, side="right") - 1])


_Key = tuple[str, When]
"""A machine: a device, and what tells its state."""


class RunningStates(Watcher):
    """Stands in front of the learners, and sends each reading down the lane of its machine's state.

    Series that are not to be watched count as always stopped.

    A reading goes by the state at its own time, so the order of the fields within a message doesn't matter.
    """

    name = "lanes"

    def __init__(
        self, series: SeriesIndex, settings: DetectSettings, learners: Callable[[], list[Watcher]]
    ) -> None:
        self._series = series
        self._settings = settings
        self._whens = {When.parse(entry.when) for entry in settings.watch if entry.when}
        by_state = any(not when.comparison for when in self._whens)
        self._lanes = [learners() for _ in range(1 + MAX_STATES * by_state)]
        self._machines = Notes(dict[_Key, _Machine], {})
        self._roles = cache(self._find_roles)
        self._unwatched = np.zeros(0, np.bool_)
        self.memory = {"machines": self._machines} | {
            f"{lane}.{watcher.name}.{name}": memory
            for lane, watcher in self._watchers()
            for name, memory in watcher.memory.items()
        }

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        self._meet_new_series()
        if not self._whens and not self._unwatched[readings.batch.series].any():
            return [finding for watcher in self._lanes[PLAIN] for finding in watcher.observe(readings, trace)]
        lanes = self._sort(readings) if self._whens else np.full(len(readings.batch), PLAIN)
        lanes[self._unwatched[readings.batch.series]] = STOPPED
        findings = []
        for lane in (np.flatnonzero(np.bincount(lanes - STOPPED)) + STOPPED).tolist():
            rows = np.flatnonzero(lanes == lane)
            part = Trace.blank(len(rows) if len(trace.scores) else 0)
            if lane == STOPPED:
                part.scores[:] = 0
            else:
                in_lane = Readings(readings.batch[rows], arrived_ns=readings.arrived_ns)
                findings += [
                    structs.replace(self._named(finding, lane), index=int(rows[finding.index]))
                    for watcher in self._lanes[lane]
                    for finding in watcher.observe(in_lane, part)
                ]
            for whole, column in zip(trace, part, strict=True):
                whole[rows[: len(column)]] = column
        return findings

    def handle(self, event: AnyEvent) -> list[Finding]:
        watchers = self._watchers()
        if isinstance(event, Verdict):
            if event.finding.rule:
                return []
            name, _, number = event.finding.watcher.partition("@")
            event = structs.replace(event, finding=structs.replace(event.finding, watcher=name))
            watchers = [(lane, watcher) for lane, watcher in watchers if lane == int(number or PLAIN)]
        elif isinstance(event, Relearn):
            devices = {self._series[series].device for series in event.series}
            for (device, _), machine in self._machines.value.items():
                if device in devices:
                    machine.changes, machine.told_ns = [], EARLIEST
        elif isinstance(event, Started) and event.at_ns < event.down_ns:
            for machine in self._machines.value.values():
                machine.told_ns = min(machine.told_ns, event.at_ns)
        return [self._named(finding, lane) for lane, watcher in watchers for finding in watcher.handle(event)]

    def deadline_ns(self) -> int | None:
        return earliest_deadline(watcher for _, watcher in self._watchers())

    def progress(self, series: int) -> float | None:
        if not self._settings.of(self._series[series]).watch:
            return 1.0
        return max((watcher.progress(series) or 0.0 for _, watcher in self._watchers()), default=None)

    def quantity(self, series: int) -> Quantity | None:
        return next(filter(None, (watcher.quantity(series) for _, watcher in self._watchers())), None)

    def _meet_new_series(self) -> None:
        if new := range(len(self._unwatched), len(self._series)):
            self._unwatched = np.append(
                self._unwatched, [not self._settings.of(self._series[id_]).watch for id_ in new]
            )

    def _watchers(self) -> list[tuple[int, Watcher]]:
        return [(lane, watcher) for lane, watchers in enumerate(self._lanes) for watcher in watchers]

    def _find_roles(self, series: int) -> tuple[_Key | None, list[_Key]]:
        """Return the machine whose state a series goes by, and those whose state it tells."""
        one = self._series[series]
        when = self._settings.of(one).when
        return (one.device, When.parse(when)) if when else None, self._told_by(one.device, one.metric)

    def _told_by(self, device: str, name: str) -> list[_Key]:
        return [(device, when) for when in self._whens if when.is_about(name)]

    def _machine(self, key: _Key) -> _Machine:
        return self._machines.value.setdefault(key, _Machine())

    def _sort(self, readings: Readings) -> Ints:
        """Return the lane of each reading."""
        batch = readings.batch
        members: dict[_Key, list[Ints]] = defaultdict(list)
        news: dict[_Key, list[tuple[int, str | None]]] = defaultdict(list)
        for state in readings.states:
            for key in self._told_by(state.device, state.name):
                news[key].append((state.time_ns, key[1].state_of(state.text)))
        order = np.argsort(batch.series, kind="stable")
        present, starts = np.unique(batch.series[order], return_index=True)
        for series, rows in zip(present.tolist(), np.split(order, starts[1:]), strict=False):
            follows, tells = self._roles(series)
            if follows:
                members[follows].append(rows)
            for key in tells:
                news[key] += _changes(key[1], batch[rows])
        lanes = np.full(len(batch), PLAIN)
        for key in news.keys() | members.keys():
            rows = np.concatenate(members.get(key, [order[:0]]))
            lanes[rows] = self._machine(key).lanes_at(batch.times_ns[rows], news[key])
        return lanes

    def _named(self, finding: Finding, lane: int) -> Finding:
        """Each lane's conditions are its own, and a summary says which state's normal it goes by."""
        if lane == PLAIN:
            return finding
        summary, (key, _) = finding.summary, self._roles(finding.series)
        if summary and key:
            summary += f" That is while {key[1].name} is {self._machine(key).states[lane - 1]}."
        return structs.replace(finding, watcher=f"{finding.watcher}@{lane}", summary=summary)


def _changes(when: When, batch: Batch) -> list[tuple[int, str | None]]:
    """Return the first and the last of each run of one series' readings that tell the same state."""
    signal = when.runs_at(batch.values) if when.comparison else batch.values
    ends = (signal[1:] != signal[:-1]) | (batch.times_ns[1:] < batch.times_ns[:-1])
    changes = batch[np.append(True, ends) | np.append(ends, True)]
    return [
        (time_ns, when.state_of(str(value).removesuffix(".0")))
        for time_ns, value in zip(changes.times_ns.tolist(), changes.values.tolist(), strict=True)
    ]
