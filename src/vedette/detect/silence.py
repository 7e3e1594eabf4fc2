"""Notices that readings have stopped. The time-out of each series is learned from its own gaps.

A gap shows in one of two ways. Live, a `Tick` finds that nothing has arrived for too long. In a file or a
backlog, the reading after the gap gives it away.
"""

import numpy as np
from msgspec import Struct, structs

from vedette.core import words
from vedette.core.arrays import Flags, Floats, Ids, Ints, Row, Structs
from vedette.core.findings import Finding
from vedette.core.kernels import borrowing, kernel
from vedette.core.memory import Notes, Rows
from vedette.core.outage import JITTER, LONGEST_SHARED_GAP, Outage
from vedette.core.passers_by import BRIEF, may_be_passing
from vedette.core.records import AnyEvent, Availability, Awaited, Readings, Relearn, Retired, Started, Tick
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY, EARLIEST, HOUR, LATEST, MINUTE, SECOND, WEEK
from vedette.core.watcher import Trace, Watcher
from vedette.detect.settings import HEARTBEAT, DetectSettings

MIN_TIMEOUT = MINUTE
"""However fast a series is, it is not silent before this time."""
# A series on a timer may lose two readings in a row. Others need room for a weekend after weeknights.
STEADY_PATIENCE, UNSTEADY_PATIENCE = 3.5, 5.0
STEADY_GAPS, UNSTEADY_GAPS = 4, 16
"""It takes so many gaps before a series of each sort can be called silent."""
FLURRY = SECOND // 2
"""First readings that are closer together may be a buffer that was dated as it arrived."""
# The share of like gaps from which a series is taken to be on a timer.
STEADY = 0.6
LIKE_SHARE, PACE_GAPS = 0.25, 64
"""A gap is like the last if it is within that share of it. The habits are averages over this many gaps."""
TOGGLING = 0.7
"""A series is a door or a switch if more than this share of its readings return to the value before last."""
# Until an unsteady series has been through a night and a weekend, its longest gaps are still to come.
SETTLING = 8 * DAY
SETTLING_PATIENCE = 3.0
"""So for that long, it gets this many times the room."""
MEMORY = 8 * WEEK
"""The longest gaps fade to about a third in this time."""
MOST_FADING = 1 / 32
"""One gap fades them by at most this share, so that a slow series keeps some record."""
BUFFERING_FADE = 4
"""The allowance for a device that holds readings back is gone after this many times its length."""
DOWNTIMES_KEPT = 32
"""So many of the server's own stops are remembered, since they don't count as a series' silence."""
# A device that is reported offline is often back within seconds, and one that sleeps goes offline by habit.
OFFLINE_GRACE = 30 * SECOND
LONGEST_SLEEP = 6 * HOUR
"""A device whose habit is to stay away for longer than this gets no allowance for it."""

_PACE = np.dtype(
    [
        ("first_ns", np.int64),
        ("last_ns", np.int64),
        ("gaps", np.int64),
        ("last_gap", np.float64),
        ("usual_gap", np.float64),
        # The three longest, fading. The third sets the time-out, so an outage or two teach nothing.
        ("longest", np.float64, 3),
        ("steady", np.float64),  # the share of gaps that are about as long as the one before
        ("toggling", np.float64),  # the share of values that go back to the last but one
        ("values", np.float64, 2),
        ("timeout", np.float64),
        ("heard_ns", np.int64),  # by the server's clock
        ("buffering", np.float64),  # how long the device holds readings back before it sends them
        ("due_ns", np.int64),
        ("silent", np.bool_),
        ("offline", np.bool_),
        ("excused", np.bool_),  # the next gap has had its alert, or the last reading was said to hold
    ],
    align=True,
)
_RETURN = np.dtype([("index", np.int64), ("unnoticed_gap", np.float64), ("usual_gap", np.float64)])


class _Absence(Struct):
    """A device's spells offline: when the current one began, or 0, and how long the last two were."""

    since_ns: int = 0
    spells_ns: tuple[int, int] = (0, 0)


class Silence(Watcher):
    name = "silence"

    def __init__(self, series: SeriesIndex, settings: DetectSettings) -> None:
        self._series = series
        self._settings = settings
        self._paces = Rows(_PACE, last_ns=EARLIEST, timeout=np.inf, due_ns=LATEST)
        self._downtimes = Notes(list[tuple[int, int]], [])
        self._absences = Notes(dict[str, _Absence], {})
        self.memory = {"paces": self._paces, "downtimes": self._downtimes, "absences": self._absences}

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        batch = readings.batch
        returns = np.empty(len(batch), _RETURN)
        downtimes = np.array(self._downtimes.value, np.int64).reshape(-1, 2)
        paces, arrived_ns = self._paces.edit(batch.series), readings.arrived_ns or 0
        count = _observe(paces, batch.series, batch.times_ns, batch.values, arrived_ns, downtimes, returns)
        findings = []
        for index, unnoticed_gap, usual_gap in returns[:count].tolist():
            series, time_ns = int(batch.series[index]), int(batch.times_ns[index])
            if not unnoticed_gap:
                time_ns = readings.arrived_ns or time_ns
            elif self._is_watched(series):
                findings.append(self._began(series, time_ns, index, "sent", unnoticed_gap, usual_gap))
            findings.append(Finding(self.name, series, "silent", "ended", time_ns, index))
        return findings

    def handle(self, event: AnyEvent) -> list[Finding]:
        match event:
            case Tick(at_ns=now_ns):
                return self._fall_silent(now_ns)
            case Started(down_ns=down_ns, at_ns=up_ns) if up_ns > down_ns:
                self._downtimes.value = [*self._downtimes.value, (down_ns, up_ns)][-DOWNTIMES_KEPT:]
                self._postpone(up_ns)
            case Started(down_ns=down_ns, at_ns=up_ns) if up_ns < down_ns:
                self._set_back(up_ns)
            case Availability():
                return self._note_availability(event)
            case Retired():
                self._retire(event)
            case Awaited(series=series, at_ns=now_ns):
                ids = np.intersect1d(series, np.flatnonzero(self.retired())).astype(np.int32)
                paces = self._paces.edit(ids)
                for id_ in ids:
                    _hear(paces[id_], now_ns, now_ns)
            case Relearn():
                pass  # Older history says nothing about whether a device is alive now.
        return []

    def last_ns(self, series: int) -> int:
        """Return the time of the series' newest reading."""
        return int(self._paces.array["last_ns"][series]) if series < len(self._paces) else EARLIEST

    def presume_live(self, down_ns: int, up_ns: int, silent: set[int]) -> None:
        """The history doesn't say how its readings came. Those that went on to the end are waited for."""
        paces = self._paces.array
        going = np.isfinite(paces["timeout"]) & (paces["last_ns"] >= down_ns - 2 * paces["timeout"])
        series = np.setdiff1d(np.flatnonzero(going), list(silent)).astype(np.int32)
        paces = self._paces.edit(series)
        paces["heard_ns"][series] = up_ns
        paces["due_ns"][series] = up_ns + np.minimum(paces["timeout"][series], MEMORY).astype(np.int64)

    def live_series(self) -> Ints:
        """Return the series that have ever reported, rather than only been imported."""
        return np.flatnonzero(self._paces.array["heard_ns"])

    def retired(self) -> Flags:
        """Flag, by series id, those that were retired and have had no reading since."""
        paces = self._paces.array
        return np.asarray(paces["excused"] & (paces["heard_ns"] == 0))

    def is_retired(self, series: int) -> bool:
        paces = self._paces.array
        return series < len(paces) and bool(paces["excused"][series] and not paces["heard_ns"][series])

    def heard_briefly(self) -> Flags:
        """Flag the series, by id, that have reported for no longer than a passer-by does."""
        paces = self._paces.array
        return np.asarray((paces["heard_ns"] != 0) & (paces["last_ns"] < paces["first_ns"] + BRIEF))

    def timeouts_ns(self) -> Floats:
        """Return how long a pause is too long, by series id. It is infinite where that is not known."""
        paces = self._paces.array
        return np.asarray(paces["timeout"] + 2 * paces["buffering"])

    def devices_stopped_with(self, outage: Outage, now_ns: int) -> int:
        """Return how many devices have missed a reading since about the time when a series stopped."""
        silent = np.flatnonzero(self._paces.array["silent"]).tolist()
        stopped = self._stopped_near(outage.heard_ns, outage.gap_ns, now_ns, silent)
        return len({self._series[series].device for series in stopped})

    def deadline_ns(self) -> int | None:
        due_ns = int(self._paces.array["due_ns"].min(initial=LATEST))
        return None if due_ns == LATEST else due_ns

    def _note_availability(self, event: Availability) -> list[Finding]:
        if not event.series:
            return []
        absence = self._absences.value.setdefault(event.device, _Absence())
        ids = np.array(event.series, np.int32)
        paces = self._paces.edit(ids)
        ids = ids[(paces["heard_ns"][ids] != 0) & (paces["offline"][ids] == event.online)]
        paces["offline"][ids] = not event.online
        if not event.online:
            absence.since_ns = absence.since_ns or event.at_ns
            habit_ns = min(absence.spells_ns)
            due_ns = event.at_ns + OFFLINE_GRACE + (2 * habit_ns if habit_ns <= LONGEST_SLEEP else 0)
            ids = ids[~paces["silent"][ids]]
            paces["due_ns"][ids] = np.maximum(
                paces["heard_ns"][ids] + MIN_TIMEOUT, np.minimum(paces["due_ns"][ids], due_ns)
            )
            return []
        if absence.since_ns:
            absence.since_ns, absence.spells_ns = 0, (absence.spells_ns[1], event.at_ns - absence.since_ns)
        back = ids[paces["silent"][ids]]
        paces["excused"][back] = True
        for series in ids:
            _hear(paces[series], event.at_ns, event.at_ns)
        return [Finding(self.name, series, "silent", "ended", event.at_ns) for series in back.tolist()]

    def _retire(self, event: Retired) -> None:
        """A merged series is waited for as the one of the two that was heard last."""
        heirs = [] if event.into is None else [event.into]
        paces = self._paces.edit(np.array([*event.series, *heirs], np.int32))
        for series in event.series:
            pace = paces[series]
            for heir in heirs:
                if pace["heard_ns"] > paces[heir]["heard_ns"]:
                    pace["due_ns"] = event.at_ns if pace["silent"] else pace["due_ns"]
                    pace["silent"] = paces[heir]["silent"]
                    paces[heir] = pace
            pace["heard_ns"], pace["due_ns"], pace["excused"] = 0, LATEST, True
            pace["silent"] = pace["offline"] = False

    def _postpone(self, up_ns: int) -> None:
        """Give every series its whole time-out again: devices need a while to find a restarted server."""
        waiting = np.flatnonzero(self._paces.array["due_ns"] != LATEST).astype(np.int32)
        paces = self._paces.edit(waiting)
        paces["due_ns"][waiting] += up_ns - paces["heard_ns"][waiting]
        paces["heard_ns"][waiting] = up_ns

    def _set_back(self, now_ns: int) -> None:
        """The clock has gone back. What it had called later counts as now."""
        self._postpone(now_ns)
        paces = self._paces.edit(live := self.live_series().astype(np.int32))
        for field in ("first_ns", "last_ns", "heard_ns"):
            paces[field][live] = np.minimum(paces[field][live], now_ns)
        self._downtimes.value = [(down, up) for down, up in self._downtimes.value if up <= now_ns]

    def _fall_silent(self, now_ns: int) -> list[Finding]:
        overdue = np.flatnonzero(self._paces.array["due_ns"] <= now_ns).astype(np.int32)
        paces = self._paces.edit(overdue)
        findings = []
        brief = self.heard_briefly()
        watched = [
            series
            for series in overdue.tolist()
            if self._is_watched(series) and not (brief[series] and self._has_passed(series))
        ]
        others = self._stopped_with(watched, now_ns)
        for series, pace in zip(watched, paces[watched], strict=True):
            verb = "is offline, and has sent" if pace["offline"] else "has sent"
            gap = now_ns - pace["heard_ns"]
            finding = self._began(series, int(pace["due_ns"]), -1, verb, gap, pace["usual_gap"])
            if count := others.get(series):
                finding = structs.replace(
                    finding, evidence={**finding.evidence, "stopped_with": float(count)}
                )
            findings.append(finding)
        paces["silent"][overdue] = True
        paces["due_ns"][overdue] = LATEST
        return findings

    def _stopped_with(self, silent: list[int], now_ns: int) -> dict[int, int]:
        """Return, for series that stopped with the first of these, how many other devices did so too.

        Those have missed a reading, but most have not run out of time yet.
        """
        if not silent:
            return {}
        first = self._paces.array[silent[0]]
        stopped = self._stopped_near(first["heard_ns"], first["usual_gap"], now_ns, silent)
        return dict.fromkeys(stopped, len({self._series[series].device for series in stopped}) - 1)

    def _stopped_near(self, at_ns: int, usual_gap_ns: float, now_ns: int, silent: list[int]) -> list[int]:
        paces = self._paces.array
        heard_ns, gap_ns = paces["heard_ns"], paces["usual_gap"]
        earlier_gap_ns = np.where(heard_ns < at_ns, gap_ns, usual_gap_ns)
        is_near = abs(heard_ns - at_ns) <= np.minimum(earlier_gap_ns, LONGEST_SHARED_GAP) + JITTER
        has_missed = (paces["steady"] > STEADY) & (now_ns - heard_ns > gap_ns + JITTER)
        has_missed[silent] = True
        return list(filter(self._is_watched, np.flatnonzero(is_near & has_missed & (heard_ns != 0)).tolist()))

    def _is_watched(self, series: int) -> bool:
        own, source = self._settings.of(self._series[series]), self._series[series]
        is_spoken_for = self._series.find(Series(source.device, HEARTBEAT)) not in (None, series)
        return bool(own.watch) and (not is_spoken_for if own.silent is None else own.silent)

    def _has_passed(self, series: int) -> bool:
        return may_be_passing(self._series[series]) and not self._settings.of(self._series[series]).silent

    def _began(
        self, series: int, time_ns: int, index: int, verb: str, gap: float, usual_gap: float
    ) -> Finding:
        usual = words.duration(usual_gap).removeprefix("1 ")
        summary = f"{self._series[series].label} {verb} nothing for {words.duration(gap)}"
        summary += f"; usually it reports about every {usual}." if usual_gap else "."
        evidence = {"gap_s": float(gap / SECOND), "usual_gap_s": float(usual_gap / SECOND)}
        return Finding(self.name, series, "silent", "began", time_ns, index, summary, evidence)


@kernel
def _observe(
    paces: Structs,
    series: Ids,
    times_ns: Ints,
    values: Floats,
    arrived_ns: int,
    downtimes: Ints,
    returns: Structs,
) -> int:
    """Note in `returns` each reading that ends a silence, and say how many there are."""
    count = 0
    for index in range(len(series)):
        pace, time_ns = paces[series[index]], times_ns[index]
        is_new = time_ns > pace.last_ns
        # A first arrival counts as a return, in case an alert has outlived this watcher's memory.
        returned = arrived_ns != 0 and (pace.silent or pace.heard_ns == 0)
        unnoticed_gap, usual_gap = 0.0, pace.usual_gap
        if is_new and pace.last_ns == EARLIEST:
            pace.first_ns = time_ns
        elif is_new:
            gap = float(time_ns) - pace.last_ns
            if gap > pace.longest[2]:
                gap -= _overlap(downtimes, pace.last_ns, time_ns)
            if gap > pace.timeout and not (pace.silent or pace.excused):
                unnoticed_gap = gap
            if gap > 0 and not (arrived_ns and _is_flurry(pace, gap)):
                _learn(pace, gap, values[index])
        if is_new:
            pace.last_ns, pace.excused = time_ns, False
        elif arrived_ns and time_ns == pace.last_ns:
            pace.excused = True
        if arrived_ns:
            _hear(pace, time_ns, arrived_ns)
        if returned or unnoticed_gap:
            returns[count].index = index
            returns[count].unnoticed_gap = unnoticed_gap
            returns[count].usual_gap = usual_gap
            count += 1
    return count


@borrowing
def _overlap(downtimes: Ints, start_ns: int, end_ns: int) -> float:
    total = 0.0
    for row in range(len(downtimes)):
        total += max(0, min(end_ns, downtimes[row, 1]) - max(start_ns, downtimes[row, 0]))
    return total


@borrowing
def _is_flurry(pace: Row, gap: float) -> bool:
    """A series that has no pace yet is taught one by such gaps only once they have gone on for a while."""
    if gap >= FLURRY or pace.gaps >= STEADY_GAPS:
        return False
    if pace.last_gap >= FLURRY:
        pace.first_ns, pace.last_gap = pace.last_ns, gap
    return bool(pace.last_ns - pace.first_ns < MIN_TIMEOUT)


@borrowing
def _learn(pace: Row, gap: float, value: float) -> None:
    pace.gaps += 1
    weight = 1 / min(pace.gaps, PACE_GAPS)
    like_the_last = pace.gaps == 1 or abs(gap - pace.last_gap) <= LIKE_SHARE * gap
    pace.steady += weight * (like_the_last - pace.steady)
    pace.toggling += weight * ((value == pace.values[1] and value != pace.values[0]) - pace.toggling)
    pace.usual_gap += weight * (min(gap, pace.timeout) - pace.usual_gap)
    pace.last_gap = gap
    pace.values[1], pace.values[0] = pace.values[0], value

    fading = 1 - min(gap / MEMORY, MOST_FADING)
    for rank in range(3):
        faded = pace.longest[rank] * fading
        pace.longest[rank], gap = max(faded, gap), min(faded, gap)
    pace.timeout = max(_timeout(pace), MIN_TIMEOUT)


@borrowing
def _timeout(pace: Row) -> float:
    if pace.steady > STEADY:
        # Among the first few, the third longest may be one of a handful of readings that came close together.
        gap = pace.longest[2] if pace.gaps >= UNSTEADY_GAPS else max(pace.longest[2], pace.usual_gap)
        return float(STEADY_PATIENCE * gap) if pace.gaps >= STEADY_GAPS else np.inf
    if pace.gaps < UNSTEADY_GAPS:
        return np.inf
    if pace.last_ns - pace.first_ns >= SETTLING:
        return float(UNSTEADY_PATIENCE * pace.longest[2])
    # A door or a switch speaks only when it is used, and may rest for days.
    return (
        np.inf if pace.toggling > TOGGLING else float(SETTLING_PATIENCE * UNSTEADY_PATIENCE * pace.longest[2])
    )


@kernel
def _hear(pace: Row, time_ns: int, arrived_ns: int) -> None:
    if pace.heard_ns:
        waited = float(arrived_ns - pace.heard_ns)
        held_back = min(waited, float(arrived_ns) - time_ns)
        pace.buffering = max(held_back, pace.buffering - waited / BUFFERING_FADE, 0.0)
    pace.heard_ns = arrived_ns
    pace.silent = pace.offline = False
    patience = pace.timeout + 2 * pace.buffering
    pace.due_ns = arrived_ns + int(patience) if patience < LATEST - arrived_ns else LATEST
