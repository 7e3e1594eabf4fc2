"""Puts series into groups, and words what the kernel finds."""

from hashlib import blake2b

import numpy as np

from vedette.core import words
from vedette.core.arrays import Ids, Ints, Row
from vedette.core.findings import Change, Finding
from vedette.core.memory import Rows
from vedette.core.records import AnyEvent, Configured, Marked, Readings, Relearn
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST
from vedette.core.watcher import Trace, Watcher
from vedette.detect.groups import group_name, strictness
from vedette.detect.marks import NormalPeriods
from vedette.detect.settings import DetectSettings
from vedette.detect.together import frames
from vedette.detect.together.state import MAX_MEMBERS, MAX_PARTNERS, MEMBER, NOBODY

KIND = "relation"

_NO_LEADERS = np.zeros(0, np.int32)


class TogetherWatcher(Watcher):
    """Predicts each series from up to three others of its group, where a straight line does that well.

    It is blind to relations that are curved, or that lag by more than a few minutes. Series join their group
    as they are first seen; past sixteen, the next ones form a group of their own.
    """

    name = "together"

    def __init__(self, series: SeriesIndex, settings: DetectSettings) -> None:
        self._series = series
        self._settings = settings
        self._rows = Rows(
            MEMBER, leader=NOBODY, culprit=NOBODY, last_ns=EARLIEST, frame_end_ns=EARLIEST, strain=np.nan
        )
        self._marks = NormalPeriods()
        self._vacancies: dict[int, tuple[int, int]] | None = None
        """By key, the leader and size of the group that still has room."""
        self._work = np.zeros((2 + MAX_PARTNERS, MAX_MEMBERS))
        self.memory = {"rows": self._rows, "marks": self._marks}

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        batch = readings.batch
        rows = self._rows.edit(batch.series)
        closed = np.zeros(len(rows), np.bool_)
        given = batch.series, batch.times_ns, batch.values, self._marks.vouched(batch)
        findings, index, leaders = [], 0, _NO_LEADERS
        while True:
            index = frames.watch(
                rows, *given, leaders, trace.scores, trace.abnormal, closed, self._work, index
            )
            if index == len(batch):
                break
            series = int(batch.series[index])
            if rows[series]["leader"] == NOBODY:
                leaders = self._find_leaders(batch.series)
            else:
                findings.append(self._tell(series, int(batch.times_ns[index]), index))
                index += 1
        if closed.any():
            self._rows.edit(self._members(np.flatnonzero(closed)))
        return findings

    def handle(self, event: AnyEvent) -> list[Finding]:
        match event:
            case Marked(meaning="normal"):
                self._marks.value.append(event)
            case Relearn():
                self._relearn(np.array(event.series, np.int32))
            case Configured():
                return self._regroup(event.at_ns)
        return []

    def _placement(self, series: int) -> tuple[int, float]:
        """Return the key of the series' group, and the series' strictness."""
        one = self._series[series]
        digest = blake2b(group_name(self._settings, one).encode(errors="replace"), digest_size=8).digest()
        return int.from_bytes(digest, signed=True), strictness(self._settings, one)

    def _members(self, leaders: Ints) -> Ids:
        rows = self._rows.array
        return np.asarray(rows["members"][leaders][np.arange(MAX_MEMBERS) < rows["size"][leaders, None]])

    def _find_leaders(self, series: Ids) -> Ids:
        """Place the new series, and return the leader of each at the position of its first reading."""
        rows = self._rows.array
        if self._vacancies is None:
            with_room = np.flatnonzero((rows["size"] > 0) & (rows["size"] < MAX_MEMBERS))
            keys, sizes = rows["key"][with_room].tolist(), rows["size"][with_room].tolist()
            self._vacancies = dict(zip(keys, zip(with_room.tolist(), sizes, strict=True), strict=True))
        unplaced = np.flatnonzero(rows["leader"][series] == NOBODY)
        firsts = np.sort(unplaced[np.unique(series[unplaced], return_index=True)[1]])
        new, leaders, placements = series[firsts], np.full(len(series), NOBODY, np.int32), []
        for newcomer in new.tolist():
            key, factor = self._placement(newcomer)
            leader, size = self._vacancies.pop(key, (newcomer, 0))
            if size + 1 < MAX_MEMBERS:
                self._vacancies[key] = leader, size + 1
            placements.append((key, factor, leader))
        rows["key"][new], rows["strictness"][new], leaders[firsts] = zip(*placements, strict=True)
        self._rows.edit(leaders[firsts])
        return leaders

    def _relearn(self, series: Ids) -> None:
        """Relations can't be learned from one side, so the whole group starts again."""
        rows = self._rows.edit(series)
        rows["told"][series] = False
        told = self._dissolve(rows["key"][series])
        rows["told"][told] = rows["accepted"][told] = True  # These close with their next reading.

    def _regroup(self, now_ns: int) -> list[Finding]:
        seen = np.flatnonzero(self._rows.array["leader"] != NOBODY).astype(np.int32)
        rows = self._rows.edit(seen)
        placements = np.array([self._placement(series) for series in seen.tolist()], "i8,f4")
        rows["strictness"][seen] = placements["f1"]
        keys = rows["key"][seen]
        told = self._dissolve(keys[keys != placements["f0"]])
        why = "The group of series has changed, and is learned again."
        return [
            Finding(self.name, series, KIND, "withdrawn", now_ns, summary=why) for series in told.tolist()
        ]

    def _dissolve(self, keys: Ints) -> Ids:
        """Dissolve the groups until readings form them again. Return the members with a finding open."""
        rows = self._rows.array
        members = np.flatnonzero(np.isin(rows["key"], keys) & (rows["leader"] != NOBODY)).astype(np.int32)
        told: Ids = members[rows["told"][members]]
        self._rows.reset(members)
        self._vacancies = None
        return told

    def _tell(self, series: int, time_ns: int, index: int) -> Finding:
        member = self._rows.array[series]
        member["told"] = member["broken"]
        if not member["broken"]:
            change: Change = "accepted" if member["accepted"] else "ended"
            return Finding(self.name, series, KIND, change, time_ns, index)
        value, expected, bar = (float(member[field]) for field in ("value", "expected", "bar"))
        evidence = {"value": value, "expected": expected, "low": expected - bar, "high": expected + bar}
        summary = self._summary(series, member)
        title = words.one_line(f"{self._series[series].label} is out of step")
        # Which of the series is wrong, and whether that matters, is for their own levels to show.
        return Finding(
            self.name, series, KIND, "began", time_ns, index, summary, evidence, "minor", title=title
        )

    def _summary(self, series: int, member: Row) -> str:
        rows, one = self._rows.array, self._series[series]
        partners = rows[member["leader"]]["members"][member["partners"][: member["partner_count"]]].tolist()
        *first, last = (_named_reading(self._series[other], rows[other]) for other in partners)
        others = f"{', '.join(first)} and {last}" if first else last
        value, expected = float(member["value"]), float(member["expected"])
        if _is_switch(one, member):
            said = f"it is {words.on_or_off(value > expected)} more than is usual with {others}"
            return f"{one.label} is out of step: {said}."
        most = words.decimals_in(member["last"])
        digits = words.Digits.of(value, expected, unit=one.display, within=member["bar"], most=most)
        # A straight line may lead to a value that the series never had, and that is not "usual".
        is_known = member["lowest"] - member["bar"] <= expected <= member["highest"] + member["bar"]
        if is_known and digits.side(value, expected, expected):
            against = f"but with {others} it is usually about {digits.quantity(expected)}"
        else:
            against = f"which is {'high' if value > expected else 'low'} with {others}"
        return f"{one.label} is out of step: it is {digits.quantity(value)}, {against}."


def _is_switch(series: Series, member: Row) -> bool:
    ends = round(member["lowest"], 6), round(member["highest"], 6)
    return not series.unit and member["last"] in (0, 1) and ends == (0, 1)


def _named_reading(series: Series, member: Row) -> str:
    if _is_switch(series, member):
        return f"{series.name} {words.on_or_off(member['value'] >= 0.5)}"
    digits = words.Digits.of(member["value"], unit=series.display, most=words.decimals_in(member["last"]))
    return f"{series.name} at {digits.quantity(member['value'])}"
