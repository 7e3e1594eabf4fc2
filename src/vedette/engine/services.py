"""The kernel at work on a data folder, which is all that a feature is handed. It knows of no feature."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from zoneinfo import ZoneInfo

from vedette.alerts.delivery import Delivery
from vedette.alerts.service import Alerts
from vedette.alerts.unit_changes import UnitChanges
from vedette.core.incident import Act
from vedette.core.quantities import Quantity, find_quantity
from vedette.core.records import Configured, Started, Tick
from vedette.core.series import Series
from vedette.core.settings import decode_settings, encode_settings
from vedette.core.table import Table
from vedette.core.timebase import Timebase
from vedette.core.times import MINUTE
from vedette.core.worker import Worker
from vedette.core.zones import find_zone
from vedette.engine.events import CanWait, Scored, SettingsChanged
from vedette.engine.feedback import Feedback, relearning, with_siblings
from vedette.engine.identity import Identity
from vedette.engine.intake import Intake
from vedette.engine.messages import Messages
from vedette.engine.rule_audit import RuleAudit
from vedette.engine.runner import Runner
from vedette.engine.screen import calibrated
from vedette.engine.timekeeper import Timekeeper
from vedette.engine.vitals import Vitals
from vedette.settings.calibration import calibrating, recalibrated
from vedette.settings.entries import DeviceSettings
from vedette.settings.site import SiteSettings
from vedette.settings.terms import terms_of
from vedette.store.catalog import latest_states
from vedette.store.damage import DamageChecked
from vedette.store.downtime import begin_downtime, down_since, end_downtime
from vedette.store.journal import Committed
from vedette.store.namesakes import Outcome, outcomes
from vedette.store.store import FrontStore, Store, tidying

GATHER_S, BUSY_GATHER_S = 0.005, 0.025


class FrontServices:
    """The part that lets readings and people in. A cluster's front end has no more."""

    def __init__(self, store: FrontStore, intake: Intake, clock: Callable[[], int]) -> None:
        self.store, self.intake, self.clock = store, intake, clock
        self.settings = SiteSettings()
        """The one copy of the settings in force. `SettingsChanged` tells of a change."""
        self.messages = Messages(store.series, intake, store.events, self, store.partitions.own is not None)

    @property
    def zone(self) -> ZoneInfo:
        return self.settings.zone

    def configure(self, settings: SiteSettings) -> None:
        self.store.series.show_as(settings.shown)
        self.intake.configure(settings)
        self.settings = settings

    def of_device(self, device: str) -> DeviceSettings:
        """Return what the settings say of a device, under any of its names."""
        return self.settings.of_device(*self.store.series.names(device))

    def is_calibrated(self, series: Series) -> bool:
        own = self.settings.of_readings(series)
        return any(given is not None for given in (own.scale, own.min, own.max))

    def last_value(self, series: int) -> float | None:
        """Return None, as a front end has no history."""
        return None

    def audit(self, who: str, action: str, detail: str = "") -> None:
        self.store.deferred.write(partial(self.store.activity.add, Act(self.clock(), who, action, detail)))


class Services(FrontServices):
    store: Store

    def __init__(
        self, store: Store, shape: type[SiteSettings], timebase: Timebase, hub_inlet: "HubInlet | None" = None
    ) -> None:
        intake = Intake(store, store.history, lambda: self.runner.backlog, timebase.wall)
        super().__init__(store, intake, timebase.wall)
        self.events, self.timebase, self.settings = store.events, timebase, shape()
        self.alerts = Alerts(
            store, lambda: self.settings.messaging(store.series.names), self._scored_until, self.clock
        )
        self.delivery = Delivery(store, self.alerts, self.clock)
        self.runner = Runner(store, self.alerts, self.settings.detect, self.clock)
        self.hub_messages = hub_inlet(self) if hub_inlet else self.messages
        """Takes the messages of a source whose devices may be in any partition."""
        self.feedback = Feedback(store, self.alerts, self.clock)
        self.identity = Identity(
            store, self.intake, self.alerts, self.feedback, lambda: self.settings, self.clock
        )
        self.vitals = Vitals(store, self.intake, self.runner, self.alerts, self.clock)
        self._unit_changes = UnitChanges(store, self.alerts, lambda: self.settings.detect)
        self.timekeeper = Timekeeper(store, self.intake, self.alerts, timebase)
        self._engine = Worker("engine", self._keep_up, pause_s=0.5)
        self._archiver = Worker("archiver", lambda: store.archiver.step(self.clock()), pause_s=0.5)
        self.events.on(Committed, self._wake)
        self.events.on(CanWait, lambda asked: not self.runner.pipeline.is_urgent(asked.readings))
        self.events.on(DamageChecked, lambda event: self.alerts.report("history", "damaged", event.trouble))

        configured = [record for _, record in store.journal.lasting() if isinstance(record, Configured)]
        self.detect = (
            decode_settings(configured[-1].settings, type(self.settings.detect)) if configured else None
        )
        """The watchers' settings as they were last journaled, by this run or an earlier one."""
        self._is_configured = False
        self.engine_cpu_s = 0.0
        self.runner.start()
        self._down_ns = down_since(store.database, store.journal.written_ns)
        store.deferred.write(partial(begin_downtime, store.database, self._down_ns))
        if store.journal.written_ns:
            store.journal.append_eventually(Started(store.journal.written_ns, at_ns=self.clock()))

    @property
    def zone(self) -> ZoneInfo:
        return find_zone(self.detect.timezone if self.detect else None)

    @property
    def is_watching(self) -> bool:
        """Return whether the engine has come round lately, and the journal takes its ticks."""
        return self.clock() - min(self.runner.checked_ns, self.store.journal.written_ns) < 3 * MINUTE

    def last_value(self, series: int) -> float | None:
        totals = self.store.history.current()
        return (
            float(totals["last_value"][series]) if series < len(totals) and totals["count"][series] else None
        )

    def progress(self, series: int) -> float:
        """Return how much of a series' learning is done, from 0 to 1. Another site's series needs none."""
        is_forwarded = self.store.sites.of(self.store.series[series].device)
        return 1.0 if is_forwarded else self.runner.pipeline.progress(series)

    def quantity(self, series: int) -> Quantity:
        """Return what the series is taken for. A new setting counts at once, even if the watchers lag."""
        chosen = self.settings.detect.of(self.store.series[series]).quantity
        return find_quantity(chosen) if chosen else self.runner.pipeline.quantity(series)

    def configure(self, settings: SiteSettings) -> None:
        # The first call counts too, since the settings may have changed while the server was stopped.
        is_change, self._is_configured = settings != self.settings or not self._is_configured, True
        if is_change:
            self.settings = settings  # Messages that are due by now need its channels.
            self.alerts.follow_terms(partial(terms_of, settings))
            self.store.archiver.keeping = settings.keeping
            self.store.media.retention = settings.media
            self._recalibrate(settings)
            super().configure(settings)
        if settings.detect != self.detect:
            if self.intake.screen.states.any:
                self.intake.screen.states.give_series(latest_states(self.store.database), self.store.series)
            event = Configured(encode_settings(settings.detect), at_ns=self.clock())
            self.store.journal.append_eventually(event)
            self.detect = settings.detect
        if is_change:
            self.events.publish(SettingsChanged(settings))

    def import_table(self, table: Table, wait: Callable[[], object]) -> None:
        """Store a table, calling `wait` for as long as the site is busy. Importing twice is harmless."""
        with self.identity.lock:
            self._import(table, wait)

    def _import(self, table: Table, wait: Callable[[], object]) -> None:
        ids = [self.store.series.destination(series)[0] for series in table.series]
        _, totals = self.store.history.counted()
        known = totals[[id_ for id_ in ids if id_ < len(totals)]]
        overlaps = ((known["count"] > 0) & (known["last_ns"] >= table.times_ns[0])).any()
        self.intake.screen.states.give_series(table.states, self.store.series)
        for record, _ in table.records(self.store.series):
            while not self.intake.takes_imports:
                wait()
            self.store.journal.append(record).result()
        if overlaps:
            self.feedback.relearn(ids)

    def catch_up(self) -> None:
        """Do the background work in this thread. For a site that is not `running`."""
        while self.identity.settle() | self.runner.step() | self.store.archiver.step(self.clock()):
            pass

    def empty_inbox(self, wait: Callable[[], object]) -> None:
        def take(table: Table) -> list[Outcome]:
            table = calibrated(table, self.store.series, self.settings)
            self.import_table(table.from_file(), wait)
            self.identity.join_namesakes()
            return outcomes(self.store, table.series)

        self.store.inbox.empty(take, self.identity.merge_either)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Do the background work in threads for the length of the block."""
        if self._down_ns:
            self.alerts.was_down(self._down_ns)
        self.store.deferred.write(partial(end_downtime, self.store.database))
        with (
            self.delivery.running(),
            self._engine,
            self._archiver,
            Worker("importer", lambda: self.empty_inbox(wait=lambda: time.sleep(0.1)), pause_s=0.5),
            Worker("identity", self.identity.settle, pause_s=0.5),
            Worker("joiner", self.identity.join_namesakes, pause_s=2),
            Worker("media retention", self.store.media.expire, pause_s=60),
            Worker("audit log trimmer", self.store.activity.trim, pause_s=6 * 3600),
            Worker("rule audit", RuleAudit(self.store, lambda: self.settings).step),
        ):
            yield

    def hurry(self) -> None:
        """Have the engine begin its next round now."""
        self._engine.wake()

    def watch(self) -> bool:
        """Do one round of the engine, and say whether it scored anything."""
        self.timekeeper.review()
        self.vitals.review()
        self._unit_changes.review(self.clock())
        if self.vitals.deaf_since_ns is None:
            self.runner.tick()
        self.alerts.review()
        worked = self.runner.step()
        self.events.publish(Scored())
        self.timekeeper.rest()
        return worked

    def close(self) -> None:
        """Score what is left, and save what has been learned."""
        self.store.journal.close()
        with tidying():
            while self.runner.step():
                pass
            self.runner.snapshot()

    def _recalibrate(self, settings: SiteSettings) -> None:
        """Have what was learned follow a new calibration, before the first reading that has it."""
        store, earlier, entries = self.store, self.store.calibrations.entries, calibrating(settings)
        if entries == earlier:
            return
        changes = {} if earlier is None else recalibrated(store, earlier, settings)
        with self.intake.holding_clocks():
            if changes:
                store.journal.append_eventually(Tick(at_ns=self.clock()))  # It waits for earlier readings.
            events = relearning(store, with_siblings(store.series, changes), self.clock())
            store.calibrations.follow(entries, changes, events)
            store.deferred.write(store.calibrations.save)
            for event in events:
                store.journal.append_eventually(event)
            self.intake.configure(settings)

    def _keep_up(self) -> bool:
        """Having caught up, the engine lets commits gather: waking costs more than scoring a small one."""
        stored, scored, started_s = self.store.journal.position, self.runner.position, time.thread_time()
        worked = self.watch()
        self.engine_cpu_s += time.thread_time() - started_s
        if worked and self.runner.position >= stored:
            time.sleep(GATHER_S if self.runner.position - scored == 1 else BUSY_GATHER_S)
        return self.runner.position < self.store.journal.position

    def _wake(self, _: Committed) -> None:
        self._engine.wake()
        if self.store.archiver.has_full_tail:
            self._archiver.wake()

    def _scored_until(self, series: int) -> int:
        return self.runner.pipeline.last_ns(series) + self.intake.clocks.lag_ns(series)


HubInlet = Callable[[Services], Messages]
