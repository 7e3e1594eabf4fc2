"""Notices when this computer's clock is set, or the computer has slept, and has the rest follow.

It also names the devices whose clocks are off, and keeps what is known of those for the next start.
"""

import threading
from contextlib import suppress

import numpy as np

from vedette.alerts.service import WORTH_TELLING_OF_DOWNTIME, Alerts
from vedette.alerts.troubles import Troubles
from vedette.core.errors import BusyError, StoreError
from vedette.core.records import Started
from vedette.core.timebase import Timebase
from vedette.core.times import HOUR, MINUTE, to_datetime
from vedette.engine.events import Admitting
from vedette.engine.feedback import relearning
from vedette.engine.intake import Intake
from vedette.formats.clocks.dating import LEAP
from vedette.formats.parquet import Selection
from vedette.store import totals
from vedette.store.notes import load_note, save_note
from vedette.store.store import Store

SETTLED_AFTER = 10 * MINUTE
"""Most clocks that start wrong are set by then, and nothing needs to be learned again."""
WORTH_RELEARNING = HOUR
MOST_NAMED = 50
"""An alert for each of thousands of wrong clocks would keep the engine from watching for minutes."""
_FURTHER = "More clocks are off than can be named. Check this computer's, and whatever passes readings on."
_NOTE = "device clocks"


class Timekeeper:
    """The engine's thread calls `review` before its work and `rest` after it. Any may call `notice`."""

    def __init__(self, store: Store, intake: Intake, alerts: Alerts, timebase: Timebase) -> None:
        self._store, self._intake, self._alerts, self._clock = store, intake, alerts, timebase.wall
        self._wrong_clocks = Troubles(store, alerts, "clock of ", "minor")
        self._saved, self._revision = load_note(store.database, _NOTE), -1
        if self._saved:
            intake.clocks.load(self._saved)
        self._steady = timebase.steady
        store.events.on(Admitting, lambda _: self.notice())
        self._lock = threading.Lock()
        self._offset_ns: int | None = None
        self._leaps: list[Started] = []
        self._was_set = False
        self._rested_ns: int | None = None
        self._checked_ns = self._clock()
        self._reached_ns = store.journal.written_ns
        self._rewound: set[int] = set()

    def notice(self) -> None:
        """Journal a leap, ahead of any reading that bears the new time."""
        if self._offset_ns is not None and abs(self._clock() - self._steady() - self._offset_ns) > LEAP:
            with self._lock:
                now_ns, steady_ns = self._clock(), self._steady()
                if abs(now_ns - steady_ns - self._offset_ns) > LEAP:
                    self._leap(steady_ns + self._offset_ns, now_ns)
                    self._offset_ns, self._was_set = now_ns - steady_ns, True

    def review(self) -> None:
        rested_ns, self._rested_ns = self._rested_ns, None
        if self._offset_ns is None:
            self._offset_ns = self._clock() - self._steady()
            self._alerts.set_back()
        self.notice()
        # On Windows, and in a paused process, the steady clock runs on too.
        if rested_ns and (slept_ns := self._steady() - rested_ns) >= WORTH_TELLING_OF_DOWNTIME:
            self._leap(self._clock() - slept_ns, self._clock())
        if self._was_set:
            self._was_set = False
            with self._intake.holding_clocks() as clocks:
                clocks.forget()
        while self._leaps:
            self._follow(self._leaps.pop(0))
        if (now_ns := self._clock()) - self._checked_ns >= SETTLED_AFTER:
            since_ns, self._checked_ns = self._checked_ns, now_ns
            self._rewind(since_ns, now_ns)
        if self._revision != self._intake.clocks.revision:
            self._review_devices()

    def rest(self) -> None:
        self._rested_ns = self._steady()

    def _review_devices(self) -> None:
        with self._intake.holding_clocks() as clocks:
            revision, faults, known = clocks.revision, clocks.faults(), clocks.save()
        named = {device: faults.pop(device) for device, _ in self._wrong_clocks.open if device in faults}
        named |= {device: faults.pop(device) for device in list(faults)[: max(MOST_NAMED - len(named), 0)]}
        named |= {"further devices": _FURTHER} if faults else {}
        self._wrong_clocks.report({(device, "wrong clock"): fault for device, fault in named.items()})
        with suppress(StoreError, BusyError):
            if known != self._saved:
                save_note(self._store.database, _NOTE, known)
                self._saved = known
            self._revision = revision

    def _leap(self, from_ns: int, to_ns: int) -> None:
        self._store.journal.append(leap := Started(from_ns, at_ns=to_ns))
        self._leaps.append(leap)

    def _follow(self, leap: Started) -> None:
        self._checked_ns = leap.at_ns
        if leap.at_ns < leap.down_ns:
            self._reached_ns = leap.down_ns
            self._alerts.set_back()
            return
        # If the clock had fallen behind, the downtime began where it had been before.
        was_behind = leap.down_ns < self._reached_ns <= leap.at_ns
        self._alerts.was_down(self._reached_ns if was_behind else leap.down_ns)
        if was_behind and self._rewound:
            self._alerts.report("clock", "clock went back", None)
            rewound, self._rewound = np.fromiter(self._rewound, np.int32), set()
            self._take_latest(Selection(rewound, end_ns=leap.at_ns))

    def _rewind(self, since_ns: int, now_ns: int) -> None:
        """A series whose newest reading lies in the future would not be scored again until then."""
        _, counted = self._store.history.counted()
        ahead = np.flatnonzero(counted["last_ns"] > now_ns + WORTH_RELEARNING).astype(np.int32)
        trouble = None
        if len(ahead) and (rewound := self._take_latest(Selection(ahead, since_ns, now_ns))):
            self._rewound.update(rewound)
            trouble = (
                f"This computer's clock says {to_datetime(now_ns):%Y-%m-%d %H:%M} UTC, but readings go "
                f"up to {to_datetime(int(counted['last_ns'][rewound].max())):%Y-%m-%d %H:%M}. "
                "Vedette goes by the clock. If that is wrong, set it."
            )
        self._alerts.report("clock", "clock went back", trouble)

    def _take_latest(self, selection: Selection) -> list[int]:
        """Each series' last reading in there counts as its newest, and it is learned again up to that."""
        latest = np.zeros(len(self._store.series), totals.TOTAL)
        for batch in self._store.history.view.read(selection):
            totals.add_newer(latest, batch)
        self._store.history.take_as_latest(latest)
        series: list[int] = np.flatnonzero(latest["count"]).tolist()
        self._store.journal.append(*relearning(self._store, series, self._clock()))
        return series
