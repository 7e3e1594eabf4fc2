"""Records in, alerts out. Files, notebooks and the server all run this."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import structs

from vedette.alerts.book import AlertBook
from vedette.core.alert import Alert
from vedette.core.findings import Finding
from vedette.core.memory import Memory, Notes
from vedette.core.quantities import Quantity
from vedette.core.records import Configured, Readings, Record, Relearn, Retired, Started, Tick
from vedette.core.series_index import SeriesIndex
from vedette.core.settings import decode_settings
from vedette.core.watcher import NO_TRACE, Trace, Watcher, earliest_deadline
from vedette.detect.rules.watcher import Rules
from vedette.detect.settings import DetectSettings
from vedette.detect.silence import Silence
from vedette.detect.verdicts.watcher import Verdicts
from vedette.engine.guard import WatcherGuard, ask
from vedette.formats.clocks.dating import LEAP
from vedette.settings.watchers import WatcherSettings

Snapshot = Mapping[tuple[str, str], bytes]
"""Saved state, by the name of a memory and the name of a part of it."""


class Pipeline:
    def __init__(
        self, series: SeriesIndex, settings: DetectSettings, site: str = "", guard: WatcherGuard | None = None
    ) -> None:
        """Without a guard, whatever a watcher raises goes to the caller."""
        self.series = series
        self._guard = guard
        settings = WatcherSettings.including(settings)
        self._settings = Notes(type(settings), settings)
        self._book = AlertBook(series, site)
        self._watchers = self.settings.build(series)

    @property
    def settings(self) -> WatcherSettings:
        return self._settings.value

    @property
    def verdicts(self) -> Verdicts:
        return next(watcher for watcher in self._watchers if isinstance(watcher, Verdicts))

    def apply(self, record: Record, trace: Trace = NO_TRACE) -> list[Alert]:
        """Return the alerts that the record opened or closed, in the order in which that happened."""
        return self._enter(self._find(record, trace))

    def relearn(self, event: Relearn, history: Iterable[Readings]) -> list[Alert]:
        """Learn some series again from their history. Only what differs at its end opens or closes alerts."""
        self._find(event)
        again = AlertBook(self.series)
        for readings in history:
            for finding in self._ask([one for one in self._watchers if one.relearns], readings):
                again.enter(finding)
        relearned, why = set(event.series), "The series was learned again, and no longer counts as unusual."
        over = [
            structs.replace(alert.finding, change="withdrawn", time_ns=event.at_ns, summary=why)
            for key, alert in self._book.open.items()
            if alert.finding.series in relearned
            and not alert.finding.rule
            and alert.kind != "silent"
            and key not in again.open
        ]
        return self._enter(over + [alert.finding for alert in again.open.values()])

    def reopen(self, alerts: Iterable[Alert]) -> None:
        """Take over alerts that were open when the watchers' state was lost."""
        findings = [self._book.reopen(alert).finding for alert in alerts]
        for watcher in self._watchers:
            watcher.take_over(finding for finding in findings if finding.rule)

    def deadline_ns(self) -> int | None:
        if self._guard is None:
            return earliest_deadline(self._watchers)
        return min(filter(None, map(self._guard.deadline_ns, self._watchers)), default=None)

    def is_urgent(self, readings: Readings) -> bool:
        return any(watcher.is_urgent(readings) for watcher in self._watchers)

    def last_ns(self, series: int) -> int:
        """Return the time of the newest reading of the series that has been scored."""
        return self.silence.last_ns(series)

    @property
    def silence(self) -> Silence:
        return next(watcher for watcher in self._watchers if isinstance(watcher, Silence))

    @property
    def rules(self) -> Rules:
        return next(watcher for watcher in self._watchers if isinstance(watcher, Rules))

    def progress(self, series: int) -> float:
        """Return how far the series is with learning, from 0 to 1."""
        return max(watcher.progress(series) or 0.0 for watcher in self._watchers)

    def quantity(self, series: int) -> Quantity:
        """Return what the series is taken for: by its setting, or else by its name, unit and readings."""
        return self.verdicts.quantity(series) or self.settings.quantity_of(self.series[series])

    def save(self, whole: bool = True) -> Snapshot:
        """Return all state, or what changed since the last partial save."""
        return dict(self.parts(whole))

    def parts(self, whole: bool) -> Iterator[tuple[tuple[str, str], bytes]]:
        """Yield what `save` returns, a part at a time. No record may be applied until the last is taken."""
        return _parts(self._memories(), whole)

    def load(self, snapshot: Snapshot) -> None:
        """Continue from saved state. Raises SnapshotError if it doesn't fit."""
        _load([("settings", self._settings), ("alerts", self._book.memory)], snapshot)
        self._rebuild(snapshot)

    def _find(self, record: Record, trace: Trace = NO_TRACE) -> list[Finding]:
        if isinstance(record, Started) and record.at_ns < record.down_ns - LEAP:
            # Their timers were set by a clock that has gone back, and no relearning will mend them.
            restarted = [self._restart(one, record) for one in self._watchers if not one.relearns]
            return self._ask(self._watchers, record) + self._ask(restarted, Tick(at_ns=record.at_ns))
        findings = self._configure(record) if isinstance(record, Configured) else []
        if isinstance(record, Retired):
            findings = [
                structs.replace(alert.finding, change="withdrawn", time_ns=record.at_ns, summary=record.why)
                for alert in self._book.open.values()
                if alert.finding.series in record.series
            ]
        return findings + self._ask(self._watchers, record, trace)

    def _ask(self, watchers: Iterable[Watcher], record: Record, trace: Trace = NO_TRACE) -> list[Finding]:
        guard, findings = self._guard, []
        for watcher in watchers:
            findings += (
                guard.ask(watcher, record, trace, self._restart) if guard else ask(watcher, record, trace)
            )
        if isinstance(record, Readings):
            # In the order of the readings, so that it doesn't matter where the batch was cut.
            findings.sort(key=lambda finding: finding.index)
        return findings

    def _restart(self, old: Watcher, record: Record) -> Watcher:
        """A learner keeps what it has learned. Any other goes on from its open alerts, so none is missed."""
        place = self._watchers.index(old)
        new = self.settings.build(self.series)[place]
        for name in old.memory if old.relearns else Rules.HEARD if isinstance(old, Rules) else ():
            new.memory[name].load(dict(old.memory[name].save(whole=True)))
        if isinstance(new, Rules) and isinstance(record, Readings):
            new.unhear(record.batch.series)
        if not old.relearns:
            new.take_over(alert.finding for alert in self._book.open.values() if alert.finding.rule)
        self._watchers[place] = new
        return new

    def _configure(self, event: Configured) -> list[Finding]:
        """Learned alerts come to an end if their series is no longer watched, or goes by other states."""
        before, self._settings.value = self.settings, decode_settings(event.settings, type(self.settings))
        self._rebuild(dict(_parts(_memories_of(self._watchers), whole=True)))
        renamed = [self._book.rename(*pair, event.at_ns) for pair in self.rules.succeed(before.rules)]

        def why_stranded(alert: Alert) -> str:
            old, new = before.of(alert.source), self.settings.of(alert.source)
            if not new.watch or (alert.kind == "silent" and new.silent is False):
                return "The series is no longer watched."
            is_regrouped = new.when != old.when and alert.kind != "silent"
            return "The series now goes by other states, and is learned again." if is_regrouped else ""

        return [finding for finding in renamed if finding] + [
            structs.replace(alert.finding, change="withdrawn", time_ns=event.at_ns, summary=why)
            for alert in self._book.open.values()
            if not alert.finding.rule and (why := why_stranded(alert))
        ]

    def _enter(self, findings: Iterable[Finding]) -> list[Alert]:
        return [alert for finding in findings if (alert := self._book.enter(finding))]

    def _rebuild(self, snapshot: Snapshot) -> None:
        """Watchers never see their settings change: new ones take over what the old ones had learned."""
        watchers = self.settings.build(self.series)
        _load(_memories_of(watchers), snapshot)
        self._watchers = watchers

    def _memories(self) -> Iterator[tuple[str, Memory]]:
        yield "settings", self._settings
        yield "alerts", self._book.memory
        yield from _memories_of(self._watchers)


def _memories_of(watchers: Iterable[Watcher]) -> Iterator[tuple[str, Memory]]:
    for watcher in watchers:
        for name, memory in watcher.memory.items():
            yield f"{watcher.name}.{name}", memory


def _parts(memories: Iterable[tuple[str, Memory]], whole: bool) -> Iterator[tuple[tuple[str, str], bytes]]:
    return (((name, part), saved) for name, memory in memories for part, saved in memory.save(whole))


def _load(memories: Iterable[tuple[str, Memory]], snapshot: Snapshot) -> None:
    for name, memory in memories:
        if parts := _PartsOf(name, snapshot):  # A watcher that is new since the snapshot starts from nothing.
            memory.load(parts)


class _PartsOf(Mapping[str, bytes]):
    """The parts of one memory. They are fetched as needed, since a snapshot may have to unpack them."""

    def __init__(self, memory: str, snapshot: Snapshot) -> None:
        self._memory, self._snapshot = memory, snapshot
        self._names = [part for owner, part in snapshot if owner == memory]

    def __getitem__(self, part: str) -> bytes:
        return self._snapshot[self._memory, part]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
