"""Judges one check's late readings as a stream of their own, with the kernels that judge live ones.

The stream begins from what was known before the gap that they fill, and ends with the reading after it.
"""

from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Flags, Row, Structs
from vedette.core.times import EARLIEST, LATEST
from vedette.detect.rules import board, sweeps
from vedette.detect.rules.board import END, GAPS_KEPT, SHORTEST_GAP, SLOTS, RuleBoard

LATE = np.dtype(
    [
        *(("series", np.int32), ("is_text", np.bool_), ("stage", np.uint8)),
        *(("time_ns", np.int64), ("value", np.float64), ("arrived_ns", np.int64)),
    ]
)


class Spell(NamedTuple):
    """A breach that would have had an alert."""

    term: int
    value: float
    since_ns: int
    began_ns: int
    ended_ns: int


class Replay:
    def __init__(self, live: RuleBoard, row: int, late: dict[int, Structs]) -> None:
        """`late` has each series' readings, in order of time."""
        self.row, self._live, self._terms = row, live, board.terms_of(live, row)
        self.spells: list[Spell] = []
        self._own = own = self._blank_board()
        parts = [self._usable(number, late) for number in self._terms]
        times_ns = np.concatenate([part["time_ns"] for part in parts])
        self.reach_ns = self._end_ns = int(times_ns.max(initial=EARLIEST))
        """The time of the last late reading."""
        self.is_cut_short = False
        """Whether the check is broken at that time."""
        self._is_over = False
        if not len(times_ns):
            return
        for number, part in zip(self._terms, parts, strict=True):
            if len(part) and len(gap := _around(self._gaps(number), part["time_ns"][-1])):
                self._end_ns = max(self._end_ns, int(gap["after_ns"][0]))
        stream = np.concatenate(
            [self._stream(place, part, int(times_ns.min())) for place, part in enumerate(parts)]
        )
        stream = stream[np.argsort(stream["time_ns"], kind="stable")]
        self._run(stream[stream["time_ns"] <= self.reach_ns])
        self.is_cut_short = bool(own.checks[0]["broken"])
        self._run(stream[stream["time_ns"] > self.reach_ns])
        self._run_on()
        if (check := own.checks[0])["open"]:
            clears = not check["broken"] and check["next_ns"] != LATEST
            self._end_spell(int(check["next_ns"]) if clears else self._end_ns)

    def hand_over(self) -> None:
        """Let the live check go on from here, once the backlog is whole."""
        past, check = self._own.checks[0], self._live.checks[self.row]
        is_level = self._hand_over_windows()
        # Such a check may have been kept from readings that another of its series had overtaken.
        is_behind = len(self._terms) > 1 and not self._is_over
        goes_on = is_level or (check["since_ns"] <= self._end_ns if check["broken"] else is_behind)
        if past["broken"] and goes_on and not check["open"]:
            check["broken"], check["since_ns"], check["clock_ns"] = True, past["since_ns"], EARLIEST
        elif is_level or len(self._terms) > 1:
            check["clock_ns"] = EARLIEST

    def _run_on(self) -> None:
        """Let a breach last for as long as the live readings after it did, if those alone were too short."""
        past, check = self._own.checks[0], self._live.checks[self.row]
        until_ns = int(check["since_ns"]) + int(check["spell_ns"])
        self._is_over = not check["broken"] and check["since_ns"] <= self._end_ns < until_ns
        if self._is_over and past["broken"]:
            unknown = np.zeros(len(self._terms), LATE)
            unknown["series"], unknown["time_ns"], unknown["value"] = range(len(unknown)), until_ns, np.nan
            self._end_ns = until_ns
            self._run(unknown[self._own.terms["window"] == END])

    def _hand_over_windows(self) -> bool:
        """Hand over the windows. Return whether there are any, and all are as if readings came in order."""
        level = []
        for place, term in enumerate(self._live.terms[self._terms]):
            past, fed_ns = self._own.windows[place], self._own.newest[place]["time_ns"]
            if term["window"] == END or self.reach_ns == self._end_ns or not past["slots"]:
                continue
            window = self._live.windows[term["window"]]
            level.append(fed_ns == self._live.newest[term["series"]]["time_ns"])
            if level[-1]:
                for field in ("up", "down", "expires_ns"):
                    window[field] = past[field]
                _fill(window, _slots(past))
            else:
                before = [slot for slot in _slots(past) if slot[0] < fed_ns]
                _fill(window, before + [slot for slot in _slots(window) if slot[0] >= fed_ns])
            window["first_ns"] = min(window["first_ns"], past["first_ns"])
        return bool(level) and all(level)

    def _blank_board(self) -> RuleBoard:
        """Build a board that holds this check alone. Each term has a series and a window to itself."""
        live, count = self._live, len(self._terms)
        terms, checks = live.terms[self._terms], board.blank(board.CHECK, board.NO_CHECK, 1)
        checks["rule"] = live.checks[self.row]["rule"]
        routes = board.blank(board.ROUTE, board.NO_ROUTE, count)
        windows = board.blank(board.WINDOW, board.NO_WINDOW, count)
        windows["next"] = END
        for place in np.flatnonzero(terms["window"] != END):
            for field in ("span_ns", "is_mean"):
                windows[field][place] = live.windows[field][terms["window"][place]]
            routes["window"][place] = terms["window"][place] = place
        terms["check"], terms["series"] = 0, np.arange(count)
        own = live._replace(
            newest=board.blank(board.NEWEST, board.NO_NEWEST, count),
            gaps=np.zeros(count, board.GAPS),
            routes=routes,
            windows=windows,
            terms=terms,
            checks=checks,
            stirred=np.zeros(1, np.bool_),
            events=np.empty(4 * sweeps.MAX_EVENTS_OF_TERM, board.EVENT),
            run=np.zeros(1, board.RUN),
        )
        sweeps.link(own, 0)
        return own

    def _gaps(self, number: int) -> Structs:
        """Return the gaps in the live readings of a term's series."""
        term = self._live.terms[number]
        kept = self._live.gaps[term["series"]]
        gaps = np.zeros(min(kept["count"], GAPS_KEPT), _GAP)
        for field in _GAP.names or ():
            gaps[field] = kept[field][: len(gaps)]
        return gaps if term["on_state"] else gaps[gaps["is_text"] == 0]

    def _is_alone(self, number: int, times_ns: Structs) -> Flags:
        """Return whether, as far as is known, no live readings lie close around each time."""
        gaps, times = self._gaps(number), times_ns[:, None]
        alone = ((gaps["before_ns"] <= times) & (times < gaps["after_ns"])).any(axis=1)
        return np.asarray(alone | (times_ns < gaps["before_ns"].min(initial=LATEST)))

    def _usable(self, number: int, late: dict[int, Structs]) -> Structs:
        term = self._live.terms[number]
        part = late.get(int(term["series"]), np.zeros(0, LATE))
        if term["window"] != END and self._live.windows[term["window"]]["is_mean"]:
            part = part[self._is_alone(number, part["time_ns"])]  # A few strays make no mean.
        return part if term["on_state"] else part[~part["is_text"]]

    def _stream(self, place: int, part: Structs, start_ns: int) -> Structs:
        """Return a term's late readings, with the live ones that are known among them."""
        number = self._terms[place]
        term, gaps = self._live.terms[number], self._gaps(number)
        self._begin(place, start_ns, has_late=len(part) > 0)
        known = np.zeros(2 * len(gaps), LATE)
        known["time_ns"] = np.append(gaps["before_ns"], gaps["after_ns"])
        known["value"] = np.append(gaps["before"], gaps["after"])
        known = known[(start_ns <= known["time_ns"]) & (known["time_ns"] <= self._end_ns)]
        stream = np.concatenate([known, part])
        stream = stream[np.argsort(stream["time_ns"], kind="stable")]
        if len(part) and term["window"] == END:
            # Among live readings, a value held only until the next of those, and they are not kept.
            times_ns = stream["time_ns"]
            is_last = np.diff(times_ns, append=self._end_ns) >= SHORTEST_GAP
            newest_ns = self._live.newest[term["series"]]["code_ns"]
            breaks = stream[is_last & (times_ns < newest_ns) & ~self._is_alone(number, times_ns)]
            breaks["time_ns"] += 1
            breaks["value"] = np.nan
            stream = np.concatenate([stream, breaks])
        stream["series"] = place
        return stream

    def _begin(self, place: int, start_ns: int, has_late: bool) -> None:
        """Give a term the value and the window that it had when the late readings begin."""
        term, own = self._live.terms[self._terms[place]], self._own.newest[place]
        newest = self._live.newest[term["series"]]
        if len(gap := _around(self._gaps(self._terms[place]), start_ns)):
            own["value"], own["time_ns"] = gap["before"][0], gap["before_ns"][0]
        elif not has_late:
            own["value"] = newest["code" if term["on_state"] else "value"]
        own["code"], own["code_ns"] = own["value"], own["time_ns"]
        if term["window"] != END:
            window, past = self._live.windows[term["window"]], self._own.windows[place]
            _fill(past, [slot for slot in _slots(window) if slot[0] < start_ns])
            past["first_ns"] = window["first_ns"]
            if not has_late and not len(gap):
                past["up"], past["down"] = window["up"], window["down"]

    def _run(self, stream: Structs) -> None:
        own, done = self._own, 0
        columns = stream["series"].copy(), stream["time_ns"].copy(), stream["value"].copy()
        none, behind = np.zeros(0, np.bool_), np.empty(len(stream), np.int64)
        while done < len(stream):
            done = sweeps.observe(own, *columns, none, 0, len(own.terms) > 1, none, behind, done)
            for what, term, time_ns, _, value, span_ns in own.events[: own.run[0]["events"]].tolist():
                if what == board.BEGAN:
                    self.spells.append(Spell(self._terms[term], value, time_ns - span_ns, time_ns, LATEST))
                else:
                    self._end_spell(time_ns)
            own.run[0]["events"] = 0

    def _end_spell(self, time_ns: int) -> None:
        self.spells[-1] = self.spells[-1]._replace(ended_ns=time_ns)


_GAP = np.dtype([(name, board.GAPS[name].base) for name in board.GAPS.names or () if name != "count"])
_Slot = tuple[float, ...]
_OF_A_SLOT = ("starts_ns", "sums", "counts", *board.EXTREMES)


def _around(gaps: Structs, time_ns: int) -> Structs:
    return gaps[(gaps["before_ns"] <= time_ns) & (time_ns < gaps["after_ns"])]


def _slots(window: Row) -> list[_Slot]:
    """Return the window's slots, oldest first."""
    slots = zip(*(window[field].tolist() for field in _OF_A_SLOT), strict=True)
    return sorted(list(slots)[: window["slots"]])


def _fill(window: Row, slots: list[_Slot]) -> None:
    window["slots"] = len(slots := slots[-SLOTS:])
    for place, slot in enumerate(slots):
        for field, value in zip(_OF_A_SLOT, slot, strict=True):
            window[field][place] = value
