"""The one door through which live readings enter: it mends their times, and turns them away when full."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from msgspec import structs

from vedette.core.batch import NO_TIME, Batch, Parsed, Reject, State
from vedette.core.errors import BusyError
from vedette.core.records import Availability, Readings, Record
from vedette.core.times import MICROSECOND, to_datetime
from vedette.engine.clocks import Stamper, believed
from vedette.engine.rejects import Rejects
from vedette.engine.screen import Screen
from vedette.engine.settings import SiteSettings
from vedette.learn.virtual.sensors import VirtualSensors
from vedette.store.store import Store

MAX_WAITING = 4_000_000
MAX_BACKLOG = 8_000_000
HEAVY_BACKLOG = 1_000_000
MAX_TAIL = 12_000_000
FEW, LEEWAY = 1000, 2
"""A few readings get in past those limits, so that a flood doesn't shut the other devices out."""


class Intake:
    """Usable from any thread."""

    def __init__(self, store: Store, backlog: Callable[[], int], clock: Callable[[], int]) -> None:
        self._store = store
        self._backlog = backlog
        self._clock = clock
        self._stamper = Stamper()
        self._lock = threading.Lock()
        self.is_full = False
        """Whether the disk has no room to spare."""
        self.notice_leaps: Callable[[], None] = lambda: None
        self.rejects = Rejects()
        self.screen = Screen(store.series, SiteSettings())
        self.virtual = VirtualSensors(store.series)

    @property
    def busy(self) -> bool:
        return self.is_full or self._is_behind(1)

    @property
    def load(self) -> float:
        """From 0 to 1, which is long before it is busy: for work that should give way to scoring."""
        return min(self._backlog() / HEAVY_BACKLOG, 1)

    def check_room(self, few: bool = False) -> None:
        if self.is_full:
            raise BusyError("The server's disk is full. Nothing was stored.")
        if self._is_behind(LEEWAY if few else 1):
            raise BusyError(
                "The server has more readings than it can keep up with. Send these again shortly."
            )

    def submit(self, parsed: Parsed, source: str, patient: bool = False) -> Future[int]:
        """Resolves once the readings are safe on disk. Raises BusyError, now or then, if they are not."""
        self.check_room(few=len(parsed.batch) <= FEW)
        with self._lock:
            self.notice_leaps()
            now_ns = self._clock() // MICROSECOND * MICROSECOND
            parsed = self.screen.apply(parsed)
            if parsed.rejected:
                self.rejects.add(source, parsed.rejects, parsed.rejected, now_ns)
            states = tuple(_dated(state, now_ns) for state in parsed.states)
            self.screen.states.give_series(states, self._store.series)
            batch = self.virtual.extend(self._timed(parsed.batch, source, now_ns))
            records: list[Record] = [Readings(batch, states, now_ns)] if batch or states else []
            records += [
                Availability(device, online, tuple(self._store.series.of_device(device)), at_ns=now_ns)
                for device, online in parsed.availability
            ]
            return self._store.journal.append(*records, patient=patient)

    def _is_behind(self, leeway: float) -> bool:
        store, share = self._store, leeway * self._store.budget.queues
        return (
            store.journal.waiting > share * MAX_WAITING
            or self._backlog() > leeway * MAX_BACKLOG
            or len(store.history.view.tail) > share * MAX_TAIL
        )

    def _timed(self, batch: Batch, source: str, now_ns: int) -> Batch:
        mended, wrong, example = self._stamper.stamp(batch, len(self._store.series), now_ns)
        if wrong:
            said = f"{to_datetime(int(batch.times_ns[example])):%Y-%m-%d %H:%M:%S} UTC"
            series = self._store.series[batch.series[example]]
            reason = "its time can't be right, so it is stored with the time of its arrival"
            self.rejects.add(source, [Reject(series.metric, reason, said, series.device)], wrong, now_ns)
        return mended


def _dated(state: State, now_ns: int) -> State:
    time_ns = believed(state.time_ns, now_ns)
    return structs.replace(state, time_ns=now_ns if time_ns == NO_TIME else time_ns)
