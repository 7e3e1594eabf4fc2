"""The one door through which live readings enter: it mends their times, and turns them away when full."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np
from msgspec import structs

from vedette.core.arrays import Ids, Ints
from vedette.core.batch import NO_TIME, Batch, Parsed, Reject
from vedette.core.errors import BusyError
from vedette.core.kernels import inlined, kernel
from vedette.core.records import Readings
from vedette.core.times import LATEST, MICROSECOND, MINUTE, SECOND, WEEK, to_datetime
from vedette.engine.rejects import Rejects
from vedette.store.store import Store

# A clock that was never set says 1970 or 2000.
FIRST_BELIEVED = 978_307_200 * SECOND  # 2001-01-01
MAX_AHEAD = 5 * MINUTE

MAX_WAITING = 4_000_000
MAX_BACKLOG = 8_000_000
MAX_TAIL = 12_000_000


class Intake:
    """Usable from any thread."""

    def __init__(self, store: Store, backlog: Callable[[], int], clock: Callable[[], int]) -> None:
        self._store = store
        self._backlog = backlog
        self._clock = clock
        self._stamps_ns = np.zeros(0, np.int64)
        self._lock = threading.Lock()
        self.rejects = Rejects()

    @property
    def busy(self) -> bool:
        store = self._store
        return (
            store.journal.waiting > MAX_WAITING
            or self._backlog() > MAX_BACKLOG
            or len(store.history.view.tail) > MAX_TAIL
        )

    def submit(self, parsed: Parsed, source: str) -> Future[int]:
        """Resolves once the readings are safe on disk. Raises BusyError, now or then, if they are not."""
        if self.busy:
            raise BusyError(
                "The server has more readings than it can keep up with. Send these again shortly."
            )
        with self._lock:
            now_ns = self._clock() // MICROSECOND * MICROSECOND
            if parsed.rejected:
                self.rejects.add(source, parsed.rejects, parsed.rejected, now_ns)
            if not parsed.batch and not parsed.states:
                nothing: Future[int] = Future()
                nothing.set_result(0)
                return nothing
            # A server whose own clock is unset can't tell what lies in the future.
            latest_ns = now_ns + MAX_AHEAD if now_ns >= FIRST_BELIEVED else LATEST
            states = tuple(
                state
                if FIRST_BELIEVED <= state.time_ns <= latest_ns
                else structs.replace(state, time_ns=now_ns)
                for state in parsed.states
            )
            batch = self._timed(parsed.batch, source, now_ns, latest_ns)
            return self._store.journal.append(Readings(batch, states, now_ns))

    def _timed(self, batch: Batch, source: str, now_ns: int, latest_ns: int) -> Batch:
        if len(self._stamps_ns) < (known := len(self._store.series)):
            self._stamps_ns = np.pad(self._stamps_ns, (0, known))
        times_ns = batch.times_ns.copy()
        wrong, example = _stamp(batch.series, times_ns, self._stamps_ns, now_ns, latest_ns)
        if wrong:
            said = f"{to_datetime(int(batch.times_ns[example])):%Y-%m-%d %H:%M:%S} UTC"
            where = self._store.series[batch.series[example]].name
            reason = "its time can't be right, so it is stored with the time of its arrival"
            self.rejects.add(source, [Reject(where, reason, said)], wrong, now_ns)
        return Batch(batch.series, times_ns, batch.values)


@kernel
def _stamp(series: Ids, times_ns: Ints, stamps_ns: Ints, now_ns: int, latest_ns: int) -> tuple[int, int]:
    """Replace missing and impossible times. Returns how many were impossible, and the index of one."""
    wrong = example = 0
    for index in range(len(series)):
        if FIRST_BELIEVED <= times_ns[index] <= latest_ns:
            continue
        time_ns = times_ns[index]
        if time_ns != NO_TIME:
            if rescaled_ns := _in_another_unit(time_ns, now_ns):
                times_ns[index] = rescaled_ns
                continue
            wrong, example = wrong + 1, index
        # Readings with the same time would replace each other. A microsecond still shows in JSON.
        stamps_ns[series[index]] = times_ns[index] = max(now_ns, stamps_ns[series[index]] + MICROSECOND)
    return wrong, example


@inlined
def _in_another_unit(time_ns: int, now_ns: int) -> int:
    """The time if it was sent in another unit, or 0. Only a recent one, lest uptimes pass for dates."""
    for scale in (1_000, 1_000_000, 1_000_000_000):
        if (now_ns - WEEK) // scale <= time_ns <= (now_ns + MAX_AHEAD) // scale:
            return time_ns * scale
    return 0
