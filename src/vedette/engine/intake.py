"""The one door through which live readings enter: it mends their times, and turns them away when full."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace

from vedette.core.batch import NO_TIME, Parsed
from vedette.core.errors import BusyError, InputError
from vedette.core.records import Availability, Readings, Record
from vedette.core.times import LATEST, MICROSECOND
from vedette.engine.events import Admitting, CanWait
from vedette.engine.rejects import Rejects
from vedette.engine.screen import Screen
from vedette.formats.clocks.dating import Clocks
from vedette.formats.clocks.past import RememberedPast
from vedette.learn.virtual.sensors import VirtualSensors
from vedette.settings.site import SiteSettings
from vedette.store.archiver import MOST_FLUSH_READINGS
from vedette.store.broker_log import NO_CHANGES, Changes
from vedette.store.history import History
from vedette.store.past import StoredPast
from vedette.store.store import FrontStore

MAX_WAITING = 4_000_000
MAX_BACKLOG = 8_000_000
HEAVY_BACKLOG = 1_000_000
MAX_TAIL = 12_000_000
FEW, LEEWAY = 1000, 2
"""A few readings get in past those limits, so that a flood doesn't shut the other devices out."""


class Intake:
    """Screens, dates and journals live readings. It is usable from any thread."""

    def __init__(
        self, store: FrontStore, history: History | None, backlog: Callable[[], int], clock: Callable[[], int]
    ) -> None:
        self._store, self._history = store, history
        self._backlog = backlog
        self._clock = clock
        self._lock = threading.Lock()
        self.clocks = Clocks(store.series, StoredPast(history) if history else RememberedPast())
        self.is_full = False
        """Whether the disk has no room to spare."""
        self.rejects = Rejects()
        self.screen = Screen(store.series, SiteSettings())
        self.virtual = VirtualSensors(store.series)

    @property
    def busy(self) -> bool:
        return self.is_full or self._is_behind(1)

    @property
    def takes_imports(self) -> bool:
        """Return whether a file may go on. It can wait, so it leaves the queues' memory to live readings."""
        tail = len(self._history.view.tail) if self._history else 0
        return not self.busy and max(tail, self._backlog()) < MOST_FLUSH_READINGS

    @property
    def load(self) -> float:
        """Return the load from 0 to 1, for work that should give way to scoring. 1 is long before busy."""
        return min(self._backlog() / HEAVY_BACKLOG, 1)

    def configure(self, settings: SiteSettings) -> None:
        self.screen = Screen(self._store.series, settings)
        if not self._store.partitions.is_cluster:  # There, inputs come through several intakes.
            self.virtual = VirtualSensors(self._store.series, settings.virtual, self.virtual)

    def check_room(self, few: bool = False) -> None:
        if self.is_full:
            raise BusyError("The server's disk is full. Nothing was stored.")
        if self._is_behind(LEEWAY if few else 1):
            raise BusyError(
                "The server has more readings than it can keep up with. Send these again shortly."
            )

    def submit(
        self, parsed: Parsed, source: str, patient: bool = False, changes: Changes = NO_CHANGES
    ) -> Future[int]:
        """Return a future that resolves once the readings are on disk. Raise BusyError now or then if not."""
        return self.admit(parsed, source, patient, changes=changes)[1]

    def admit(
        self,
        parsed: Parsed,
        source: str,
        patient: bool = False,
        whole: bool = False,
        changes: Changes = NO_CHANGES,
    ) -> tuple[Parsed, Future[int]]:
        """Do as `submit` does, and also return what to tell the sender: `parsed`, less the undatable.

        With `whole`, such a part raises InputError, and nothing is stored. `changes` of the broker's state
        are committed with the readings. `patient` ones wait for a shared commit, unless they are urgent.
        """
        self.check_room(few=len(parsed.batch) <= FEW)
        with self._lock:
            self._store.events.publish(Admitting())
            now_ns = self._clock() // MICROSECOND * MICROSECOND
            screened = self.screen.apply(parsed)
            dated, estimates = self.clocks.date(screened, now_ns)
            if refused := dated.rejected - screened.rejected:
                refusals = dated.rejects[len(screened.rejects) :]
                if whole:
                    raise InputError(refusals[0].reason)
                parsed = replace(
                    dated, rejects=[*parsed.rejects, *refusals], rejected=parsed.rejected + refused
                )
            for note, count in estimates:
                self.rejects.add(source, [note], count, now_ns)
            if dated.rejected:
                self.rejects.add(source, dated.rejects, dated.rejected, now_ns)
            states = tuple(dated.states)
            self.screen.states.give_series(states, self._store.series)
            batch = self.virtual.extend(dated.batch)
            readings = Readings(batch, states, now_ns)
            records: list[Record] = [readings] if batch or states else []
            patient = patient and self._can_wait(readings)
            records += [
                Availability(device, online, tuple(self._store.series.of_device(device)), at_ns=now_ns)
                for device, online in dated.availability
            ]
            return parsed, self._store.journal.append(*records, patient=patient, changes=changes)

    def time_of_block(self, device: str, given_ns: int) -> int:
        """Return a block's time as given or corrected, or NO_TIME. Raise InputError if it can't be dated."""
        with self._lock:
            now_ns = self._clock() // MICROSECOND * MICROSECOND
            time_ns, notes = self.clocks.date_block(device, min(max(given_ns, NO_TIME), LATEST), now_ns)
        self.rejects.add(device, notes, len(notes), now_ns)
        return time_ns

    @contextmanager
    def holding_clocks(self) -> Iterator[Clocks]:
        """No reading enters for the length of the block."""
        with self._lock:
            yield self.clocks

    def _can_wait(self, readings: Readings) -> bool:
        """Many readings are worth a commit. And with nobody to ask, as at a front end, any may be urgent."""
        return len(readings.batch) <= FEW and all(self._store.events.offer(CanWait(readings)) or [False])

    def _is_behind(self, leeway: float) -> bool:
        share = leeway * self._store.budget.queues
        return (
            self._store.journal.waiting > share * MAX_WAITING
            or self._backlog() > leeway * MAX_BACKLOG
            or (self._history is not None and len(self._history.view.tail) > share * MAX_TAIL)
        )
