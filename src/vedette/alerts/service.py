"""Alerts on a data folder: an alert is stored with its incident and its messages, or not at all."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain

import numpy as np
from msgspec import structs

from vedette.alerts import routing
from vedette.alerts.book import AlertBook, condition
from vedette.alerts.events import Acknowledged, IsMinor, MessagesQueued, Raising
from vedette.alerts.holds import LastReading
from vedette.alerts.incidents import IncidentTracker
from vedette.alerts.settings import MessageSettings
from vedette.core.alert import Alert
from vedette.core.errors import BusyError, NotFoundError, StoreError
from vedette.core.findings import Change, Finding, Severity
from vedette.core.incident import Changes, Incident, Member, Pause
from vedette.core.series import Series
from vedette.core.times import MINUTE, SECOND
from vedette.formats.parquet import Selection
from vedette.store import alerts as alert_rows
from vedette.store.activity import add_acts
from vedette.store.incidents import put_incidents, put_memory
from vedette.store.outbox import add_notices
from vedette.store.store import Store

OWN_DEVICE, OWN_WATCHER = "Vedette", "vedette"
WORTH_TELLING_OF_DOWNTIME = 3 * MINUTE
_UNSTORED = StoreError, BusyError


class Alerts:
    """Keeps alerts and incidents, for any thread. What can't be stored now is stored with the next change."""

    def __init__(
        self,
        store: Store,
        settings: Callable[[], MessageSettings],
        scored_until: LastReading,
        clock: Callable[[], int],
    ) -> None:
        """`scored_until` gives the time, by this computer's clock, up to which a series has been judged."""
        self._store = store
        self._settings = settings
        self._scored_until = scored_until
        self._clock = clock
        self._tracker = IncidentTracker(store.incidents.active(), store.incidents.memory(), self._values)
        self._lock = threading.RLock()
        self._unsaved: list[Alert] = []
        self._position: int | None = None
        self._reviewed_ns = 0
        self._names_revision = store.series.revision
        self._has_new_series = False
        self._series_stored = len(store.series)
        self._terms: Callable[[Alert], str] | None = None
        self._outside = AlertBook(store.series, store.site)
        for alert in store.sites.own(store.alerts.newest(only_open=True)):
            self._outside.enter(alert.finding)
        self.revision = 0
        """Goes up whenever alerts have been stored."""
        self.saves = 0
        """Goes up whenever anything has been stored, such as an answer."""

    @property
    def settings(self) -> MessageSettings:
        return self._settings()

    def follow_terms(self, terms: Callable[[Alert], str]) -> None:
        """`terms` gives a digest of the settings on which an alert rests from now on."""
        with suppress(*_UNSTORED), self._working() as now_ns:
            self._terms = terms
            self._note_terms([*self._store.alerts.newest(only_open=True), *self._unsaved], now_ns)

    def take(self, changed: Sequence[tuple[Alert, bool]], position: int | None) -> None:
        """Take alerts that opened, changed or closed up to a journal position, and whether by an import.

        Without a position, they are another site's, and are taken as they are.
        """
        if position is not None:
            changed = [(self._weighed(alert), imported) for alert, imported in changed]
        with self._working() as now_ns:
            self._unsaved += [self._tracker.take(alert, now_ns, imported) for alert, imported in changed]
            if changed and position is not None:
                self._note_terms(
                    [alert for alert, _ in changed if alert.id in self._tracker.changes.raised], now_ns
                )
                self._position = position

    def imported(self) -> list[Alert]:
        """Return the open alerts that no live reading has borne out."""
        with self._lock:
            ids = self._tracker.imported()
        return [alert for alert in self._store.alerts.newest(only_open=True) if alert.id in ids]

    def unstored(self) -> list[Alert]:
        """The alerts that the catalog doesn't have yet, as on a full disk, newest first."""
        with self._lock:
            latest = {alert.id: alert for alert in self._unsaved}
        return [alert for id_, alert in reversed(latest.items()) if self._store.alerts.get(id_) is None]

    def is_imported(self, alert: Alert) -> bool:
        incident = self._tracker.active.get(alert.incident or "")
        member = incident.members.get(alert.id) if incident else None
        return member is None or member.imported

    def review(self, at_once: bool = False) -> None:
        """Let time pass. It costs nothing more than once a second."""
        if at_once or abs(self._clock() - self._reviewed_ns) >= SECOND:
            revision = self._store.series.revision  # Before the settings are read, which change first.
            with suppress(*_UNSTORED), self._working() as self._reviewed_ns:
                if self._names_revision != revision:
                    self._names_revision = revision
                    self._tracker.follow_names(self._store.series.__getitem__)
                self._tracker.review(self._reviewed_ns, self._caught_up_to, everything=True)

    def set_back(self) -> None:
        """The clock may have gone back, and nothing is to wait until it has caught up."""
        with suppress(*_UNSTORED), self._working() as now_ns:
            self._tracker.set_back(now_ns)

    def was_down(self, since_ns: int) -> None:
        with suppress(*_UNSTORED), self._working() as now_ns:
            if now_ns - since_ns >= WORTH_TELLING_OF_DOWNTIME:
                self._tracker.changes.notices += routing.downtime(since_ns, self.settings, now_ns)

    def reconcile(
        self,
        watcher: str,
        holding: Iterable[Finding],
        within: Callable[[int, str], bool] = lambda series, kind: True,
        at_ns: int | None = None,
        withdrawn: str = "",
    ) -> bool:
        """Make the open alerts of a watcher outside the pipeline those that hold now. Say if any changed.

        An open one that doesn't hold ends at `at_ns`, provided that its series and kind are `within` what
        was judged. With a reason in `withdrawn`, it gets no all-clear. Repeats are fine, restarts too.
        """
        change: Change = "withdrawn" if withdrawn else "ended"
        at_ns, found = self._clock() if at_ns is None else at_ns, list(holding)
        with self._lock:
            before = self.holding(watcher)
            changes = [
                Finding(watcher, series, kind, change, at_ns, summary=withdrawn)
                for series, kind in sorted(before - {(one.series, one.topic) for one in found})
                if within(series, kind)
            ] + [one for one in found if (one.series, one.topic) not in before]
            for finding in changes:
                with self._working() as now_ns:
                    if alert := self._outside.enter(finding):
                        self._has_new_series |= finding.series >= self._series_stored
                        self._unsaved.append(self._tracker.take(alert, now_ns))
                        self._note_terms([alert], now_ns)
        return bool(changes)

    def report(
        self, part: str, kind: str, trouble: str | None, severity: Severity = "warning", withdrawn: str = ""
    ) -> None:
        """Reconcile one alert about a part of Vedette itself. Without a `trouble`, it doesn't hold."""
        series, holding = Series(OWN_DEVICE, part), []
        if trouble is not None:
            id_, now_ns = self._store.series.add(series, own=True), self._clock()
            holding = [Finding(OWN_WATCHER, id_, kind, "began", now_ns, summary=trouble, severity=severity)]
        key = self._store.series.find(series), kind
        with suppress(*_UNSTORED):
            self.reconcile(OWN_WATCHER, holding, lambda *one: one == key, withdrawn=withdrawn)

    def withdraw(self, part: str, kind: str, why: str) -> None:
        """End the alert, if there is one, about a part of Vedette that has been taken out of the settings."""
        self.report(part, kind, None, withdrawn=why)

    def withdraw_series(self, reasons: Mapping[int, str]) -> None:
        """End every open alert of these series, whoever raised it, without an all-clear."""
        with self._working() as now_ns:
            known = {one.id: one for one in [*self._store.alerts.newest(only_open=True), *self._unsaved]}
            for alert in known.values():
                if alert.ended_ns is None and (why := reasons.get(alert.finding.series)):
                    self._outside.open.pop(condition(alert.finding), None)
                    ended_ns = max(now_ns, alert.finding.time_ns)
                    ended = structs.replace(alert, ended_ns=ended_ns, withdrawn=why)
                    self._unsaved.append(self._tracker.take(ended, now_ns))

    def holding(self, watcher: str) -> set[tuple[int, str]]:
        """Return the series and kind of each open alert of a watcher outside the pipeline."""
        with self._lock:
            return {(series, kind) for own, series, kind in self._outside.open if own == watcher}

    def acknowledge(self, id_: str, who: str) -> Incident:
        with self._working() as now_ns:
            self._tracker.acknowledge(incident := self.incident(id_), who, now_ns)
        self._store.events.offer(Acknowledged(incident.id, who))
        return incident

    def shelve(self, id_: str, for_ns: int, who: str) -> Incident:
        with self._working() as now_ns:
            self._tracker.shelve(incident := self.incident(id_), for_ns, who, now_ns)
            self._tracker.review(now_ns, self._caught_up_to, everything=True)
        return incident

    def note(self, id_: str, action: str, detail: str, who: str) -> None:
        with self._working() as now_ns:
            self._tracker.log(self.incident(id_), now_ns, action, detail, who)

    def pause(self, pause: Pause, is_logged: bool = True) -> None:
        with self._working() as now_ns:
            self._tracker.pause(pause, now_ns, is_logged)

    def resume(self, id_: str, who: str, is_logged: bool = True) -> None:
        with self._working() as now_ns:
            pause = next((pause for pause in self._tracker.pauses if pause.id == id_), None)
            if pause is None:
                raise NotFoundError(f'There is no pause "{id_}".')
            self._tracker.resume(pause, who, now_ns, is_logged)

    def pauses(self) -> list[Pause]:
        """Return the pauses that hold now or are to come."""
        now_ns = self._clock()
        return [pause for pause in self._tracker.pauses if pause.end_ns is None or pause.end_ns > now_ns]

    def open_incidents(self) -> list[Incident]:
        """Return the tracker's own open incidents, which are only to be read and may change meanwhile."""
        return [incident for incident in list(self._tracker.active.values()) if incident.closed_ns is None]

    def noticed(self) -> list[tuple[str, Member]]:
        """Return the open minor alerts that are in no open problem, newest first, each with its incident."""
        found = [
            (incident.id, member)
            for incident in list(self._tracker.active.values())
            if incident.closed_ns is not None or not incident.lead.matters
            for member in list(incident.members.values())
            if member.is_open
        ]
        return sorted(found, key=lambda one: -one[1].time_ns)

    def alerted_series(self) -> set[int]:
        """Return the series with an open alert that matters."""
        members = (member for incident in self.open_incidents() for member in list(incident.members.values()))
        return {member.series for member in members if member.is_open and member.matters}

    def is_paused(self, device: str, at_ns: int | None = None) -> bool:
        self._tracker.settings = self.settings
        return self._tracker.is_paused(device, self.settings.whereabouts(device)[0], at_ns or self._clock())

    def incident(self, id_: str) -> Incident:
        tracker = self._tracker
        incident = (
            tracker.active.get(id_) or tracker.changes.incidents.get(id_) or self._store.incidents.get(id_)
        )
        if incident is None:
            raise NotFoundError(f'There is no incident "{id_}".')
        return incident

    @contextmanager
    def tracking(self) -> Iterator[tuple[IncidentTracker, int]]:
        """Lend the tracker, with the time. What is changed in it is stored."""
        with self._working() as now_ns:
            yield self._tracker, now_ns

    def _weighed(self, alert: Alert) -> Alert:
        if any(self._store.events.offer(IsMinor(alert))):
            return structs.replace(alert, finding=structs.replace(alert.finding, severity="minor"))
        return alert

    def _note_terms(self, alerts: Sequence[Alert], now_ns: int) -> None:
        if self._terms:
            for alert in self._store.sites.own(alerts):
                self._tracker.note_terms(alert, self._terms(alert), now_ns)

    def _values(self, series: int, start_ns: int, end_ns: int) -> list[float]:
        """Readings that can't be read are no evidence, and must not keep an alert from ending."""
        with suppress(OSError, *_UNSTORED):
            batches = self._store.history.view.read(Selection(np.array([series], np.int32), start_ns, end_ns))
            readings = (zip(one.times_ns.tolist(), one.values.tolist(), strict=True) for one in batches)
            return [value for _, value in sorted(chain.from_iterable(readings))]
        return []

    def _caught_up_to(self, series: int) -> int:
        """Another site's alerts are as they stand there now, however far behind its readings are."""
        is_forwarded = self._store.sites.of(self._store.series[series].device)
        return self._clock() if is_forwarded else self._scored_until(series)

    @contextmanager
    def _working(self) -> Iterator[int]:
        with self._lock:
            self._tracker.settings = self.settings
            yield (now_ns := self._clock())
            self._tracker.review(now_ns, self._caught_up_to, everything=False)
            changes = self._tracker.changes
            if not (changes or self._unsaved):
                return
            try:
                self._save(changes)
            except _UNSTORED:
                self._store.outbox.hold(changes.notices)
                changes.notices = []
                raise
            if self._unsaved:
                self.revision += 1
            self.saves += 1
            self._tracker.changes, self._unsaved, self._position = Changes(), [], None
        if changes.notices:
            self._store.events.publish(MessagesQueued())

    def _save(self, changes: Changes) -> None:
        for alert in {one.id: one for one in self._unsaved if one.ended_ns is None}.values():
            if alert.id in changes.raised:
                changes.acts += chain.from_iterable(self._store.events.offer(Raising(alert)))
        if self._has_new_series:  # The journal stores those, and no alert may be stored before its series.
            known = len(self._store.series)
            self._store.journal.append().result()
            self._has_new_series, self._series_stored = False, known
        with self._store.outbox.storing() as held, self._store.database.write() as connection:
            alert_rows.put_alerts(connection, self._unsaved, self._position)
            put_incidents(connection, changes.incidents.values())
            alert_rows.renew_alerts(connection, changes.renewed)
            alert_rows.acknowledge_members(connection, changes.incidents.values())
            add_notices(connection, held + changes.notices)
            add_acts(connection, changes.acts)
            if changes.memory:
                put_memory(connection, changes.memory)
