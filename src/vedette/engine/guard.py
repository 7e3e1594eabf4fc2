"""Keeps a watcher that raises from costing more than it has to."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from msgspec import structs

from vedette.core.arrays import Ints
from vedette.core.findings import Finding
from vedette.core.records import Readings, Record
from vedette.core.series_index import SeriesIndex
from vedette.core.times import HOUR, MINUTE
from vedette.core.watcher import NO_TRACE, Trace, Watcher

log = logging.getLogger(__name__)

RESTART_EVERY = 10 * MINUTE
MENDED_AFTER = HOUR
MOST_PARTS = 256

Restart = Callable[[Watcher, Record], Watcher]


@dataclass
class WatcherFailure:
    at_ns: int = 0
    restarted_ns: int | None = None
    suspects: set[str] = field(default_factory=set)
    """The devices on whose readings it has failed."""


class WatcherGuard:
    """A watcher that raises is restarted, and given the same readings again, device by device.

    Those on which it still fails are then always given apart, so that one device blinds it to no other.
    """

    def __init__(self, series: SeriesIndex, clock: Callable[[], int]) -> None:
        self._series = series
        self._clock = clock
        self._failures: dict[str, WatcherFailure] = {}
        self.wants_tick = False
        """Set after a restart, so that timers start again without waiting for a reading."""

    def failures(self) -> dict[str, WatcherFailure]:
        """Return the failures of the last hour, by watcher."""
        now_ns = self._clock()
        self._failures = {
            name: one for name, one in self._failures.items() if abs(now_ns - one.at_ns) < MENDED_AFTER
        }
        return self._failures

    def ask(self, watcher: Watcher, record: Record, trace: Trace, restart: Restart) -> list[Finding]:
        findings: list[Finding] = []
        if isinstance(record, Readings) and (failure := self._failures.get(watcher.name)):
            suspected, others = self._split(record, failure.suspects)
            findings = self._attempt(watcher, suspected) or []
            found = self._attempt(watcher, others) if others.has_any else []
        else:
            found = self._attempt(watcher, others := _Part(record), trace)
        if found is not None:
            return findings + found
        watcher = self._restarted(watcher, others.record, restart)
        if not isinstance(others.record, Readings):
            return self._attempt(watcher, others) or []
        for devices, part in self._by_device(others.record):
            if (found := self._attempt(watcher, part)) is None:
                self._failures[watcher.name].suspects |= devices
            findings += map(others.place, found or [])
        return findings

    def deadline_ns(self, watcher: Watcher) -> int | None:
        try:
            return watcher.deadline_ns()
        except Exception as error:  # noqa: BLE001 It is logged and reported.
            self._note(watcher, error)
            return None

    def _attempt(self, watcher: Watcher, part: "_Part", trace: Trace = NO_TRACE) -> list[Finding] | None:
        try:
            return [part.place(finding) for finding in ask(watcher, part.record, trace)]
        except Exception as error:  # noqa: BLE001 It is logged and reported.
            self._note(watcher, error)
            return None

    def _restarted(self, watcher: Watcher, record: Record, restart: Restart) -> Watcher:
        """Restart a watcher. A learner may wait, as that copies all it knows; a limit must miss nothing."""
        failure = self._failures[watcher.name]
        is_due = failure.restarted_ns is None or abs(failure.at_ns - failure.restarted_ns) >= RESTART_EVERY
        if is_due or (isinstance(record, Readings) and not watcher.relearns):
            failure.restarted_ns, self.wants_tick = failure.at_ns, True
            try:
                return restart(watcher, record)
            except Exception:
                log.exception('The watcher "%s" could not be restarted, and goes on as it is.', watcher.name)
        return watcher

    def _note(self, watcher: Watcher, error: Exception) -> None:
        if watcher.name not in self._failures:
            log.error('The watcher "%s" failed.', watcher.name, exc_info=error)
        failure = self._failures.setdefault(watcher.name, WatcherFailure())
        failure.at_ns = self._clock()

    def _by_device(self, readings: Readings) -> Iterator[tuple[set[str], "_Part"]]:
        devices = {self._series[id_].device for id_ in np.unique(readings.batch.series).tolist()}
        names = sorted(devices | {state.device for state in readings.states})
        for first in range(min(len(names), MOST_PARTS)):
            some = set(names[first::MOST_PARTS])
            yield some, self._split(readings, some)[0]

    def _split(self, readings: Readings, devices: set[str]) -> tuple["_Part", "_Part"]:
        """Return what is from these devices, and the rest."""
        theirs = np.zeros(len(self._series), np.bool_)
        theirs[[id_ for device in devices for id_ in self._series.of_device(device)]] = True

        def part(inside: bool) -> _Part:
            rows = np.flatnonzero(theirs[readings.batch.series] == inside)
            states = tuple(state for state in readings.states if (state.device in devices) == inside)
            return _Part(Readings(readings.batch[rows], states, readings.arrived_ns), rows)

        return part(True), part(False)


@dataclass
class _Part:
    record: Record
    rows: Ints | None = None
    """Where its readings stand in the batch that it was cut from."""

    @property
    def has_any(self) -> bool:
        return not isinstance(self.record, Readings) or bool(self.record.batch or self.record.states)

    def place(self, finding: Finding) -> Finding:
        if self.rows is None or not 0 <= finding.index < len(self.rows):
            return finding
        return structs.replace(finding, index=int(self.rows[finding.index]))


def ask(watcher: Watcher, record: Record, trace: Trace) -> list[Finding]:
    return watcher.observe(record, trace) if isinstance(record, Readings) else watcher.handle(record)
