"""Runs the kernels, and words what they find."""

import numpy as np
from msgspec import structs

from vedette.core import words
from vedette.core.arrays import Ids, Ints
from vedette.core.findings import Finding
from vedette.core.memory import Rows
from vedette.core.records import AnyEvent, Marked, Readings, Relearn, Retired, Started, Tick
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST, LATEST, MINUTE, SECOND
from vedette.core.watcher import Trace, Watcher
from vedette.core.zones import find_zone, offsets
from vedette.detect.durations import spells
from vedette.detect.groups import group_name, strictness
from vedette.detect.marks import NormalPeriods
from vedette.detect.settings import DetectSettings

KIND = "duration"
_BRIEF_DOWNTIME_NS = 5 * MINUTE
"""After a stop that was no longer than this, spells carry on as if there had been none."""


class DurationsWatcher(Watcher):
    """Reports a spell that is far longer or shorter than usual, in series whose values are all 0 or 1."""

    name = "durations"

    def __init__(self, series: SeriesIndex, settings: DetectSettings) -> None:
        self._series = series
        self._settings = settings
        self._offsets = offsets(find_zone(settings.timezone))
        self._rows = Rows(
            spells.SWITCH, spells.LENGTHS, last_ns=EARLIEST, due_ns=LATEST, idle_ns=EARLIEST, shortest=np.inf
        )
        self._marks = NormalPeriods()
        self.memory = {"rows": self._rows, "marks": self._marks}
        self._unplace()

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        batch = readings.batch
        rows = self._rows.edit(batch.series)
        self._make_room()
        given = (
            batch.series,
            batch.times_ns,
            batch.values,
            self._marks.vouched(batch),
            readings.arrived_ns or 0,
        )
        findings: list[Finding] = []
        index, (starts_ns, ahead_ns) = 0, self._offsets
        while True:
            index, why = spells.watch(
                rows,
                self._rows.annex,
                self._choices,
                self._places,
                starts_ns,
                ahead_ns,
                *given,
                trace.scores,
                trace.abnormal,
                index,
            )
            if why == spells.NOTHING:
                return findings
            series = int(batch.series[index])
            if why == spells.UNPLACED:
                self._place(series)
            else:
                findings += self._tell(series, why, int(batch.times_ns[index]), index)
                index += why in (spells.OVER, spells.TOO_SHORT)

    def handle(self, event: AnyEvent) -> list[Finding]:
        match event:
            case Tick(at_ns=now_ns):
                return self._tick(now_ns)
            case Started(down_ns=down_ns, at_ns=up_ns) if up_ns - down_ns > _BRIEF_DOWNTIME_NS:
                # Switches may have been missed, so nobody knows how old the present spells are.
                unsure = np.flatnonzero(self._rows.array["live"] & ~self._rows.array["open"]).astype(np.int32)
                rows = self._rows.edit(unsure)
                rows["whole"][unsure], rows["due_ns"][unsure] = False, LATEST
            case Retired(series=series):
                rows = self._rows.edit(ids := np.array(series, np.int32))
                rows["whole"][ids], rows["open"][ids], rows["due_ns"][ids] = False, False, LATEST
            case Marked(meaning="normal"):
                self._marks.value.append(event)
            case Relearn():
                self._rows.reset(np.array(event.series, np.int32))
                self._unplace()
        return []

    def deadline_ns(self) -> int | None:
        _, wakes_ns = self._waiting()
        return int(wakes_ns.min()) if len(wakes_ns) else None

    def _waiting(self) -> tuple[Ids, Ints]:
        """Return the live series that report only changes, and when each is due by the server's clock."""
        self._make_room()
        if not self._placed:
            return np.zeros(0, np.int32), np.zeros(0, np.int64)
        rows, series = self._rows.array, np.array(self._placed, np.int32)
        series = series[rows["live"][series] & ~rows["polled"][series] & (rows["due_ns"][series] != LATEST)]
        return series, rows["due_ns"][series] + rows["lag_ns"][series]

    def _tick(self, now_ns: int) -> list[Finding]:
        waiting, wakes_ns = self._waiting()
        due = np.sort(waiting[wakes_ns <= now_ns])
        rows, findings = self._rows.edit(due), []
        ahead_ns = int(self._offsets.to_local(np.array([now_ns]))[0]) - now_ns
        for series in due.tolist():
            row, lengths, choice = rows[series], self._rows.annex[series], self._choices[series]
            time_ns = now_ns - int(row["lag_ns"])
            place = self._places[choice["place"]]
            if why := spells.wait_until(row, lengths, choice, place, time_ns, ahead_ns):
                findings += self._tell(series, why, time_ns, -1)
        return findings

    def _unplace(self) -> None:
        """Places follow from the rows and the settings, so they are not saved."""
        self._choices = np.zeros(0, spells.CHOICE)
        self._places = np.zeros(0, spells.PLACE)
        self._place_numbers: dict[str, int] = {}
        self._placed: list[int] = []

    def _make_room(self) -> None:
        known, needed = len(self._choices), len(self._rows)
        if known < needed:
            self._choices = np.append(self._choices, np.zeros(needed, spells.CHOICE))
            self._places = np.append(
                self._places, np.full(needed, np.array((EARLIEST, EARLIEST), spells.PLACE))
            )
            if not known:
                for series in np.flatnonzero(
                    self._rows.array["since_ns"] != self._rows.array["born_ns"]
                ).tolist():
                    self._place(series)

    def _place(self, series: int) -> None:
        one, row = self._series[series], self._rows.array[series]
        number = self._place_numbers.setdefault(group_name(self._settings, one), len(self._place_numbers))
        self._choices[series] = number, strictness(self._settings, one)
        self._placed.append(series)
        if row["since_ns"] != row["born_ns"]:
            place = self._places[number]
            place["switched_ns"] = max(place["switched_ns"], row["since_ns"])
            place["idle_ns"] = max(place["idle_ns"], row["idle_ns"])

    def _tell(self, series: int, why: int, time_ns: int, index: int) -> list[Finding]:
        over = Finding(
            self.name, series, KIND, "accepted" if why == spells.GIVEN_UP else "ended", time_ns, index
        )
        if why in (spells.OVER, spells.GIVEN_UP):
            return [over]
        row, label = self._rows.array[series], self._series[series].label
        state, other = words.on_or_off(row["state"]), words.on_or_off(not row["state"])
        usual_ns = float(row["usual"])
        length_ns = float(row["limit"]) if why == spells.TOO_SHORT else time_ns - int(row["since_ns"])
        length, usual = words.duration(length_ns), words.duration(usual_ns)
        if why == spells.TOO_SHORT:
            title = f"{label} was {other} unusually briefly"
            usually = "usually it is longer" if usual == length else f"usually it is about {usual}"
            summary = f"{label} was {other} for only {length}; {usually}."
        else:
            title = f"{label} has been {state} unusually long"
            if not usual_ns:
                usually = f"it is usually {other}"
            elif usual == length or usual_ns > length_ns:
                usually = "that is unusually long"
            else:
                usually = f"it has usually been {state} for {usual} at most"
            summary = f"{label} has been {state} for {length}; around this time of day {usually}."
        evidence = {"duration_s": length_ns / SECOND, "usual_s": usual_ns / SECOND}
        began = Finding(
            self.name, series, KIND, "began", time_ns, index, summary, evidence, title=words.one_line(title)
        )
        if why == spells.TOO_SHORT or not self._settings.quantity_of(self._series[series]).spells_matter:
            began = structs.replace(began, severity="minor")
        return [began, over] if why == spells.TOO_SHORT else [began]
