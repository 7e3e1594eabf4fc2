"""Runs the pipeline behind the journal, so that a kill at any moment changes none of its alerts."""

import logging
import time
from collections.abc import Callable, Iterator

import numpy as np

from vedette.alerts.service import Alerts
from vedette.core.alert import Alert
from vedette.core.errors import SnapshotError, SnapshotVersionError
from vedette.core.records import Forwarded, Readings, Record, Relearn, Tick, with_states
from vedette.core.times import HOUR, MINUTE, SECOND
from vedette.core.watcher import NO_TRACE, Trace
from vedette.engine.feedback import relearning
from vedette.engine.guard import WatcherGuard
from vedette.engine.imported import ImportedAlerts, is_imported
from vedette.engine.pipeline import Pipeline
from vedette.settings.watchers import WatcherSettings
from vedette.store import catalog, journal
from vedette.store.group_commit import size
from vedette.store.store import Store

log = logging.getLogger(__name__)

# A snapshot is taken once a replay would take this long, but snapshots get at most a fifth of the time.
REPLAY_BUDGET_S = 1.0
SNAPSHOT_SHARE = 0.2
SNAPSHOT_S_PER_SERIES = 10e-6
SNAPSHOT_AFTER = 6 * HOUR
# The newest record tells the next start since when the server was down.
SIGN_OF_LIFE = MINUTE


class Runner:
    """One thread calls `step`. Others may read `backlog`, `position` and the pipeline's progress."""

    def __init__(
        self, store: Store, alerts: Alerts, blank: WatcherSettings, clock: Callable[[], int]
    ) -> None:
        """`blank` has no entries, and says which watchers there are."""
        self._store = store
        self._alerts = alerts
        self._clock = clock
        self._blank = blank
        self._alerted = store.alerts.position()
        self._save_whole = False
        self._worked_s = self._snapshot_s = 0.0
        self._snapshot_ns = self.checked_ns = clock()
        self.position = 0
        self.guard = WatcherGuard(store.series, clock)
        self.loss: str | None = None
        """What became of the snapshot, if it was damaged."""
        self.pipeline = Pipeline(store.series, blank, store.site, self.guard)
        self._stored = self._scored = 0
        store.events.on(journal.Committed, self._count)

    def start(self) -> None:
        """Take up where the last run left off. This may already raise alerts."""
        self._restore()
        self._imported = ImportedAlerts(self._alerts.imported())
        self._stored = self._store.journal.readings_after(self.position)

    @property
    def backlog(self) -> int:
        """Return how many readings are stored and not yet scored."""
        return max(0, self._stored - self._scored)

    def step(self) -> bool:
        """Score what has been stored since the last step, and say whether there was anything."""
        entries = self._store.journal.read(self.position)
        started_s = time.perf_counter()
        changed: list[tuple[Alert, bool]] = []
        relearned = False
        for position, record in entries:
            trace = self._imported.trace_for(record)
            alerts = self._apply(record, trace)
            # Up to the last stored alert, a replay only rebuilds state.
            if position > self._alerted:
                alerts += self._imported.borne_out(record, alerts, trace)
                changed += [(alert, is_imported(record) or alert in self._imported) for alert in alerts]
            self.position = position
            relearned |= isinstance(record, Relearn)
        self._worked_s += time.perf_counter() - started_s
        try:
            if changed:
                self._alerts.take(changed, self.position)
        finally:
            self._scored += sum(size(record) for _, record in entries)
        overdue = abs(self._clock() - self._snapshot_ns) > SNAPSHOT_AFTER
        snapshot_s = max(self._snapshot_s, len(self._store.series) * SNAPSHOT_S_PER_SERIES)
        if relearned or overdue or self._worked_s > max(REPLAY_BUDGET_S, snapshot_s / SNAPSHOT_SHARE):
            try:
                self.snapshot()
            except Exception:
                log.exception("What was learned could not be saved. Watching goes on.")
                self._worked_s, self._snapshot_ns = 0.0, self._clock()
        return bool(entries)

    def tick(self) -> None:
        """Journal the time if a watcher is waiting for it. Watchers never read a clock themselves."""
        now_ns = self._clock()
        if abs(now_ns - self.checked_ns) >= SECOND:
            self.checked_ns = now_ns
            deadline_ns = self.pipeline.deadline_ns()
            idle = now_ns - self._store.journal.written_ns > SIGN_OF_LIFE
            if idle or self.guard.wants_tick or (deadline_ns is not None and deadline_ns <= now_ns):
                self.guard.wants_tick = False
                self._store.journal.append(Tick(at_ns=now_ns))

    def snapshot(self) -> None:
        started_s = time.perf_counter()
        self._alerts.take([], self.position)  # Unsaved alerts go first: no replay will raise them again.
        # Parts count as saved once they have been handed over, so after a failure all are needed.
        whole, self._save_whole = self._save_whole, True
        self._store.save_watchers(self.pipeline.parts(whole), self.position)
        self._save_whole, self._worked_s = False, 0.0
        self._snapshot_s, self._snapshot_ns = time.perf_counter() - started_s, self._clock()

    def _count(self, commit: journal.Committed) -> None:
        self._stored += sum(size(record) for _, record in commit.entries)

    def _apply(self, record: Record, trace: Trace = NO_TRACE) -> list[Alert]:
        if isinstance(record, Forwarded):
            return []
        try:
            if isinstance(record, Relearn):
                self.pipeline.rules.recalibrate(self._store.calibrations.made_at(record.at_ns))
                return self.pipeline.relearn(record, self._history(record))
            return self.pipeline.apply(record, trace)
        except Exception:
            # Trying again would fail again, and nothing after this record would ever be watched.
            log.exception("A record could not be scored. It stays stored.")
            return []

    def _history(self, event: Relearn) -> Iterator[Readings]:
        store, series = self._store, np.array(event.series, np.int32)
        until_ns = np.zeros(len(store.series), np.int64)
        until_ns[series] = event.until_ns
        states = catalog.state_changes(store.database, {store.series[id_].device for id_ in event.series})
        for readings in with_states(store.unread.read_or_note(series), states):
            batch = store.calibrations.restated(readings.batch, event.at_ns)
            yield Readings(batch[batch.times_ns <= until_ns[batch.series]], readings.states)

    def _restore(self) -> None:
        store = self._store
        try:
            snapshot, self.position = store.snapshots.load()
            if not store.watchers_position() <= self.position <= store.journal.position:
                raise SnapshotError("it is missing, or doesn't belong to this journal")
            if snapshot:
                self.pipeline.load(snapshot)
        except SnapshotError as error:
            kept = store.snapshots.set_aside()
            log.warning(
                "What was learned can't be loaded (%s). Learning it again; the old file is %s.",
                error,
                kept,
            )
            if not isinstance(error, SnapshotVersionError):  # After an upgrade, that is no news.
                self.loss = (
                    f"The file of what was learned could not be loaded ({error}), and is set aside as "
                    f"{kept.name}. All was learned again, and no reading is lost. Check the disk."
                )
            self._learn_everything_again()

    def _learn_everything_again(self) -> None:
        store = self._store
        self.pipeline = Pipeline(store.series, self._blank, store.site, self.guard)
        for _, record in store.journal.lasting():
            self.pipeline.apply(record)
        self.pipeline.reopen(alerts := store.sites.own(store.alerts.newest(only_open=True)))
        for event in relearning(store, range(len(store.series)), self._clock()):
            self._alerts.take([(alert, True) for alert in self._apply(event)], store.journal.position)
        silent = {alert.finding.series for alert in alerts if alert.kind == "silent"}
        self.pipeline.silence.presume_live(store.journal.written_ns, self._clock(), silent)
        self.position = store.journal.position
        self.snapshot()
