"""Stands in front of the learners: holds back look-alikes of false alarms, adds those of missed events."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from msgspec import structs

from vedette.core.batch import Batch
from vedette.core.findings import Finding
from vedette.core.memory import Memory, Notes
from vedette.core.quantities import Quantity
from vedette.core.records import AnyEvent, Configured, Marked, Readings, Relearn, Retired, Tick, Verdict
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST, HOUR
from vedette.core.watcher import Trace, Watcher
from vedette.core.zones import find_zone
from vedette.detect.settings import DetectSettings
from vedette.detect.verdicts import missed
from vedette.detect.verdicts.conditions import GRACE_NS, OpenCondition
from vedette.detect.verdicts.known import Known
from vedette.detect.verdicts.looks import NO_SIZE, Stretch, has_lasted
from vedette.detect.verdicts.verdict_memory import Ruling, VerdictMemory, key_of

_Conditions = dict[tuple[str, str], OpenCondition]
"""The conditions that are open on a series, by watcher and topic."""


class Verdicts(Watcher):
    """Rules and silence don't pass through here, so no verdict can touch them.

    A verdict may come long after its alert, so every condition is measured while it is open. Series that have
    none open, and no missed event, are not looked at.
    """

    name = "verdicts"

    def __init__(self, series: SeriesIndex, settings: DetectSettings, learners: Watcher) -> None:
        self._series = series
        self._learners = learners
        self._verdicts = VerdictMemory(series, settings.known)
        self._missed = missed.MissedEvents(series, find_zone(settings.timezone), settings.known)
        self._open = Notes(dict[int, _Conditions], {})
        self._held = Notes(dict[int, tuple[int, int]], {})
        """Per series, how many conditions came and went unseen, and when the last of them did."""
        own: dict[str, Memory] = {"open": self._open, "held": self._held}
        self.memory = {
            **own,
            **self._verdicts.memory,
            "missed": self._missed.memory,
            **{f"{learners.name}.{name}": memory for name, memory in learners.memory.items()},
        }

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        batch, own = readings.batch, Trace.blank(len(readings.batch))
        findings = self._learners.observe(readings, own)
        if wanted := [*self._open.value, *self._missed.series(), *(finding.series for finding in findings)]:
            stretches = dict(self._stretches(batch, own, wanted))
            for series, stretch in stretches.items():
                findings += self._missed.observe(series, stretch)
            findings.sort(key=lambda finding: finding.index)
            findings = self._judge(findings, stretches, own, readings.arrived_ns)
        if len(trace.scores):
            np.fmax(trace.scores, own.scores, out=trace.scores)
            np.logical_or(trace.abnormal, own.abnormal, out=trace.abnormal)
            for shared, column in ((trace.low, own.low), (trace.high, own.high)):
                np.copyto(shared, column, where=~np.isnan(column))
        return findings

    def handle(self, event: AnyEvent) -> list[Finding]:
        match event:
            case Verdict(finding=finding):
                if finding.rule or finding.kind == "silent":
                    return []
                self._take_verdict(finding, event.real)
            case Marked():
                self._missed.mark(event)
            case Configured():
                self._missed.drop_unknown()
            case Relearn() | Retired():
                for series in event.series:
                    self._open.value.pop(series, None)
                    self._missed.restart(series)
        findings = self._judge(self._learners.handle(event), {}, Trace.blank(0), event.at_ns)
        if isinstance(event, Tick):
            for condition in self._conditions():
                if (due_ns := condition.due_ns) is not None and due_ns <= event.at_ns:
                    time_ns = event.at_ns - (condition.lag_ns or 0)
                    findings.append(self._raise(condition, condition.finding_after(time_ns, -1)))
        return findings

    def deadline_ns(self) -> int | None:
        deadlines = [self._learners.deadline_ns(), *(condition.due_ns for condition in self._conditions())]
        return min((deadline for deadline in deadlines if deadline is not None), default=None)

    def progress(self, series: int) -> float | None:
        return self._learners.progress(series)

    def quantity(self, series: int) -> Quantity | None:
        return self._learners.quantity(series)

    def export(self) -> Known:
        return Known(1, self._verdicts.export(), self._missed.export())

    def held_back(self) -> Counter[int]:
        """Return how many alerts each series would have raised but for the verdicts."""
        counts = Counter({series: count for series, (count, _) in list(self._held.value.items())})
        return counts + Counter(
            condition.finding.series for condition in self._conditions() if condition.ruling
        )

    def _conditions(self) -> list[OpenCondition]:
        """Return a copy of the open conditions, since other threads ask for deadlines and counts."""
        return [one for conditions in list(self._open.value.values()) for one in list(conditions.values())]

    def _stretches(self, batch: Batch, trace: Trace, series: list[int]) -> Iterator[tuple[int, Stretch]]:
        wanted = np.zeros(len(self._series), np.bool_)
        wanted[series] = True
        indices = np.flatnonzero(wanted.take(batch.series))
        if len(indices):
            ids = batch.series[indices]
            scored = Stretch.of(batch, trace, indices[ids.argsort(kind="stable")])
            present = np.unique(ids)
            ends = batch.series[scored.indices].searchsorted(present, side="right").tolist()
            for id_, start, end in zip(present.tolist(), [0, *ends], ends, strict=False):
                yield id_, scored.only(slice(start, end))

    def _judge(
        self, findings: list[Finding], stretches: dict[int, Stretch], trace: Trace, now_ns: int | None
    ) -> list[Finding]:
        """Go through the findings in order, each time bringing its series' conditions up to date first."""
        passed: list[Finding] = []

        def follow(series: int, stop: int) -> None:
            if stretch := stretches.get(series):
                cut = int(stretch.indices.searchsorted(stop))
                stretches[series] = stretch.only(slice(cut, None))
                passed.extend(self._follow(series, stretch.only(slice(cut)), trace))

        for finding in findings:
            follow(finding.series, finding.index)
            if finding.is_over:
                passed += self._end(finding)
            elif condition := self._open.value.get(finding.series, {}).get((finding.watcher, finding.topic)):
                passed += self._change(condition, finding)
            else:
                passed += self._begin(finding, now_ns)
        for series, rest in stretches.items():
            passed += self._follow(series, rest, trace)
        return sorted(passed, key=lambda finding: (finding.index, finding.series))

    def _begin(self, finding: Finding, now_ns: int | None) -> list[Finding]:
        conditions = self._open.value.get(finding.series, {})
        raised = (other.finding for other in conditions.values() if not other.ruling)
        alerted_ns = [other.time_ns for other in raised if other.severity != "minor"]
        if finding.kind == missed.KIND and finding.time_ns - max(alerted_ns, default=EARLIEST) < HOUR:
            return []  # The event has its message already.
        # A replay must not take back an alert that was raised before the verdict came.
        ruling = None if self._verdicts.has_alerted(finding) else self._verdicts.rule_on(finding)
        condition = OpenCondition(finding, ruling, None if now_ns is None else now_ns - finding.time_ns)
        self._open.value[finding.series] = conditions | {(finding.watcher, finding.topic): condition}
        return [] if condition.ruling else [self._raise(condition, finding)]

    def _change(self, condition: OpenCondition, finding: Finding) -> list[Finding]:
        """A level that has lasted or got worse is judged afresh. No earlier verdict is about it."""
        before = condition.finding
        current = structs.replace(finding, time_ns=before.time_ns)
        if key_of(current) == key_of(before):
            condition.finding = structs.replace(current, kind=before.kind, evidence=before.evidence)
        elif condition.ruling:
            condition.finding, condition.ruling = current, self._verdicts.rule_on(current)
            if not condition.ruling:
                return [self._raise(condition, structs.replace(finding, change="began"))]
        else:
            self._verdicts.note(before, condition.size, finding.time_ns)
            condition.covered_ns = None
            self._raise(condition, current)
        return [] if condition.ruling else [finding]

    def _raise(self, condition: OpenCondition, finding: Finding) -> Finding:
        condition.finding, condition.ruling = finding, None
        self._verdicts.note(finding, condition.size)
        if self._verdicts.verdict_on(finding) is False:
            condition.covered_ns = finding.time_ns + GRACE_NS
        return finding

    def _end(self, finding: Finding) -> list[Finding]:
        conditions = self._open.value.get(finding.series, {})
        if (condition := conditions.pop((finding.watcher, finding.topic), None)) is None:
            return [finding]
        if not conditions:
            del self._open.value[finding.series]
        if not condition.ruling:
            # The detector itself knows what it has accepted, and for how long it had been held.
            is_accepted = finding.change == "accepted" and has_lasted(condition.finding)
            self._verdicts.note(
                condition.finding, NO_SIZE if is_accepted else condition.size, finding.time_ns
            )
            return [finding]
        count, counted_ns = self._held.value.get(finding.series, (0, EARLIEST))
        if finding.time_ns > counted_ns:  # Or else this is a replay.
            self._held.value[finding.series] = count + 1, finding.time_ns
        return []

    def _follow(self, series: int, stretch: Stretch, trace: Trace) -> Iterator[Finding]:
        conditions = self._open.value.get(series)
        if not conditions or not len(stretch.indices):
            return
        unseen = len(stretch.indices)
        for condition in conditions.values():
            quiet = len(stretch.indices) if condition.ruling else 0
            if (place := condition.follow(stretch)) is not None:
                yield self._raise(condition, condition.finding_at(stretch, place, self._series[series]))
                quiet = place
                condition.follow(stretch)
            if not condition.ruling:
                self._verdicts.note(condition.finding, condition.size)
                if condition.finding.kind == missed.KIND:
                    trace.abnormal[stretch.indices[quiet:]] = True
            unseen = min(unseen, quiet)
        trace.abnormal[stretch.indices[:unseen]] = False

    def _take_verdict(self, finding: Finding, real: bool | None) -> None:
        self._verdicts.judge(finding, real)
        for condition in self._conditions():
            if condition.ruling:
                no_longer = Ruling([], [], condition.finding.time_ns)
                condition.ruling = self._verdicts.rule_on(condition.finding) or no_longer
            elif key_of(condition.finding) == key_of(finding):
                seen_ns = max(condition.last_ns, finding.time_ns)
                condition.covered_ns = seen_ns + GRACE_NS if real is False else None
