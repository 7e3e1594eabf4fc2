"""Watches Vedette itself: the room on its disk, the room for series, and its watchers."""

import shutil
from collections.abc import Callable

from vedette.alerts.service import Alerts
from vedette.core import words
from vedette.core.records import Started, Tick
from vedette.core.times import DAY, HOUR, SECOND
from vedette.engine.intake import Intake
from vedette.engine.runner import Runner
from vedette.store.store import Store

# Each is so many bytes, or on a small disk, that share of it.
WARNING_ROOM = 2_000_000_000, 0.1
RESERVE = 100_000_000, 0.02
"""The disk space that readings may not take, so that alerts, answers and a restart still find room."""
WRITABLE_AFTER = 30 * SECOND
MOST_NAMED = 3


class Vitals:
    """Raises alerts about Vedette's own health. The engine's thread calls `review`."""

    def __init__(
        self, store: Store, intake: Intake, runner: Runner, alerts: Alerts, clock: Callable[[], int]
    ) -> None:
        self._store, self._intake, self._runner = store, intake, runner
        self._alerts, self._clock = alerts, clock
        self.deaf_since_ns: int | None = None
        """Since when readings can't be stored, or None. No device is to blame for its silence then."""
        self._started_ns = clock()
        self._reviewed_ns: int | None = None
        self._is_low = self._is_full = False
        self._unwritable, self._crowding = _Lately(WRITABLE_AFTER), _Lately(HOUR)

    def review(self) -> None:
        now_ns = self._clock()
        if self._reviewed_ns is None or abs(now_ns - self._reviewed_ns) >= SECOND:
            self._reviewed_ns = now_ns
            self._review_disk(now_ns)
            self._store.deferred.retry()
            self._review_series(now_ns)
            self._review_watchers(now_ns)

    def _review_disk(self, now_ns: int) -> None:
        journal, folder = self._store.journal, self._store.database.path.parent
        try:
            total, _, free = shutil.disk_usage(folder)
        except OSError as error:  # The card is gone. That must not stop the engine, which has to say so.
            total, free, journal.failure = 0, 0, f"{folder}: {error.strerror}"
        warning, reserve = (min(most, share * total) for most, share in (WARNING_ROOM, RESERVE))
        self._is_low = free < warning * (1.2 if self._is_low else 1)
        self._is_full = free < reserve * (2 if self._is_full else 1)
        self._intake.is_full = self._store.media.is_full = self._is_full
        cause, journal.failure = journal.failure, None
        cause = self._unwritable.holds(cause, now_ns)

        left = f"The disk of {folder} has {free // 10**6:,} MB left."
        stopped = "Readings are turned away, so nothing is watched."
        blocked: str | None
        if self._is_full:
            blocked = f"{left} {stopped} Free {warning // 10**6:,.0f} MB, and Vedette goes on by itself."
        else:
            blocked = cause and f"The data folder can't be written: {cause}. {stopped} Check the disk."
        advice = f"At {reserve // 10**6:,.0f} MB, readings are turned away. Free some, or set a retention."
        self._alerts.report("disk", "not storing", blocked, "alarm")
        self._alerts.report("disk", "disk nearly full", f"{left} {advice}" if self._is_low else None)

        if blocked:
            self.deaf_since_ns = self.deaf_since_ns or journal.written_ns or now_ns
            if not self._is_full:
                journal.append(Tick())  # A trial, with no time that a watcher could be waiting for.
        elif self.deaf_since_ns:
            journal.append(Started(min(self.deaf_since_ns, now_ns - 1), at_ns=now_ns))
            self.deaf_since_ns = None

    def _review_series(self, now_ns: int) -> None:
        series = self._store.series
        refused, series.refused, trouble = series.refused, None, None
        if refused:
            trouble = (
                f"New series are turned away, such as {refused.name}. Its device has "
                f"{len(series.of_device(refused.device)):,}, of {series.count:,} in all. "
                "Is there a tag or name that differs in every message? Known series are watched as before."
            )
        self._alerts.report("series", "too many series", self._crowding.holds(trouble, now_ns))

    def _review_watchers(self, now_ns: int) -> None:
        said = []
        for name, failure in self._runner.guard.failures().items():
            said.append(f'The watcher "{name}" failed, and was restarted.')
            if suspects := sorted(failure.suspects):
                more = len(suspects) - MOST_NAMED
                named = ", ".join(suspects[:MOST_NAMED])
                named += f" and {words.count(more, 'more device')}" if more > 0 else ""
                said.append(f"It still fails on readings of {named}.")
        trouble = " ".join([*said, "The other watchers go on. The log has the details."]) if said else None
        self._alerts.report("watchers", "watcher failed", trouble, "alarm")
        is_news = abs(now_ns - self._started_ns) < DAY
        self._alerts.report("watchers", "memory lost", self._runner.loss if is_news else None)


class _Lately:
    """Keeps a trouble that comes and goes open as one."""

    def __init__(self, for_ns: int) -> None:
        self._for_ns = for_ns
        self._trouble: str | None = None
        self._at_ns = 0

    def holds(self, trouble: str | None, now_ns: int) -> str | None:
        if trouble or abs(now_ns - self._at_ns) >= self._for_ns:
            self._trouble, self._at_ns = trouble, now_ns
        return self._trouble
