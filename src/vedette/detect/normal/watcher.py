"""The detector as a watcher."""

import numpy as np
from msgspec import structs

from vedette.core.arrays import Flags, Row
from vedette.core.batch import Batch
from vedette.core.findings import Finding
from vedette.core.memory import Notes, Rows
from vedette.core.quantities import QUANTITIES, Quantity
from vedette.core.records import AnyEvent, Marked, Readings, Relearn, Verdict
from vedette.core.series_index import SeriesIndex
from vedette.core.times import WEEK
from vedette.core.watcher import Trace, Watcher
from vedette.core.zones import find_zone, offsets
from vedette.detect.harm import acceptance
from vedette.detect.harm.explain import HarmStanding
from vedette.detect.harm.state import HARM, NAMES, NEIGHBOUR, NEIGHBOURS, PAST, quantity_rows
from vedette.detect.normal import explain, stream
from vedette.detect.normal.catalog import GLITCH, KINDS, MEAN, STUCK
from vedette.detect.normal.choices import Choices
from vedette.detect.normal.peaks import RANK_EPOCHS
from vedette.detect.normal.reports import CHANGES, REPORT
from vedette.detect.normal.state import PROFILES, STATE
from vedette.detect.settings import DetectSettings

_NOTHING_VOUCHED = np.zeros(0, np.bool_)
_QUANTITY_ROWS = quantity_rows()
_BOARD = np.arange(len(NAMES) * NEIGHBOURS, dtype=np.int32)
_REPORTS_PER_READING = 4
"""The kernel returns after each reading that gives reports, so it needs room for only this many."""


class NormalWatcher(Watcher):
    """Learns each series' range, pace and rhythm, reports what departs from them, and weighs that.

    A finding is minor until it matters, and is brought up to date for as long as it lasts.
    """

    name = "normal"

    def __init__(self, series: SeriesIndex, settings: DetectSettings) -> None:
        self._series = series
        self._zone = find_zone(settings.timezone)
        self._offsets = offsets(self._zone)
        self._choices = Choices(series, settings)
        self._reports = np.zeros(_REPORTS_PER_READING, REPORT)
        self._rows = Rows(STATE, PROFILES)
        self._harms = Rows(HARM, PAST)
        self._board = Rows(NEIGHBOUR)
        self._marks: Notes[list[Marked]] = Notes(list[Marked], [])
        self.memory = {"rows": self._rows, "harms": self._harms, "board": self._board, "marks": self._marks}

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        batch = readings.batch
        rows, harms = self._rows.edit(batch.series), self._harms.edit(batch.series)
        choices, board = self._choices.first(len(rows)), self._board.edit(_BOARD)
        profiles, pasts = self._rows.annex, self._harms.annex
        inputs = batch.series, batch.times_ns, batch.values, self._vouched(batch), *self._offsets
        outputs = *trace, self._reports
        findings: list[Finding] = []
        done = 0
        while done < len(batch):
            done, made = stream.watch(
                rows, profiles, harms, pasts, choices, _QUANTITY_ROWS, board, *inputs, *outputs, done
            )
            for report in self._reports[:made] if made else ():
                findings.append(self._finding(report, int(batch.series[done - 1]), done - 1))
        return findings

    def handle(self, event: AnyEvent) -> list[Finding]:
        match event:
            case Relearn():
                series = np.array(event.series, np.int32)
                self._rows.reset(series)
                acceptance.forget_all_else(self._harms, series)
            case Marked(meaning="normal"):
                self._marks.value.append(event)
            case Verdict(finding=finding) if finding.watcher == self.name and finding.series < len(
                self._harms
            ):
                row = self._rows.array[finding.series]
                harm = self._harms.edit(np.array([finding.series], np.int32))[finding.series]
                is_open = finding.topic == KINDS[row["kind"]] and finding.time_ns >= row["began_ns"]
                acceptance.take_verdict(harm, finding, event.real, is_open, int(row["last_ns"]))
        return []

    def quantity(self, series: int) -> Quantity | None:
        if series >= len(self._harms) or not (harm := self._harms.array[series])["started"]:
            return None
        is_current = harm["named"] == self._choices.of(series)["quantity"]
        return QUANTITIES[NAMES[harm["quantity"]]] if is_current else None

    def progress(self, series: int) -> float:
        """Return how much is learned, from 0 to 1. It takes a whole week, and enough peaks to rank them."""
        if series >= len(self._rows):
            return 0.0
        row = self._rows.array[series]
        age_ns = int(row["last_ns"]) - int(row["born_ns"])
        return float(min(age_ns / WEEK, row["epochs"][MEAN] / RANK_EPOCHS, 1.0))

    def _vouched(self, batch: Batch) -> Flags:
        """Return which readings a person has called normal, or an empty array if nothing is marked."""
        if not self._marks.value or not len(batch):
            return _NOTHING_VOUCHED
        vouched = np.zeros(len(batch), np.bool_)
        first_ns, last_ns = int(batch.times_ns.min()), int(batch.times_ns.max())
        for mark in self._marks.value:
            if mark.start_ns <= last_ns and first_ns <= mark.end_ns:
                during = (mark.start_ns <= batch.times_ns) & (batch.times_ns <= mark.end_ns)
                vouched |= during & np.isin(batch.series, mark.series)
        return vouched

    def _finding(self, report: Row, series: int, index: int) -> Finding:
        topic, change, news = KINDS[report["kind"]], CHANGES[report["change"]], int(report["news"])
        finding = Finding(self.name, series, topic, change, int(report["time_ns"]), index, news=news)
        if change in ("ended", "accepted"):
            return finding
        finding = structs.replace(finding, severity="warning" if news else "minor")
        one, harm, evidence = self._series[series], self._harms.array[series], explain.evidence(report)
        is_a_level = harm["is_held"] or (change == "changed" and harm["was_outside"])
        if report["kind"] in (STUCK, GLITCH) or not is_a_level:
            title, summary = explain.wording(report, one)
            return structs.replace(finding, title=title, summary=summary, evidence=evidence)
        standing = HarmStanding(harm, one, report, self._zone)
        kind = KINDS[harm["shape"]]
        return structs.replace(
            finding,
            kind=kind,
            first_kind="" if kind == topic else topic,
            title=standing.title(),
            summary=standing.summary(),
            evidence=evidence | standing.evidence(),
            cause=standing.cause(),
        )
