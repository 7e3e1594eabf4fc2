"""Lays the rules out on a board, series by series as they appear."""

from collections import defaultdict
from functools import cache
from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from vedette.core.arrays import Structs
from vedette.core.memory import Rows
from vedette.core.schedule import Schedule
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.zones import find_zone, offsets
from vedette.detect.rules import board, sweeps
from vedette.detect.rules.board import END, RuleBoard
from vedette.detect.rules.limits import limits_of
from vedette.detect.rules.matching import Matcher, Selector, fits_unit, stays_on_device
from vedette.detect.rules.settings import Rule
from vedette.detect.settings import DetectSettings

_WEEK_MINUTES = 7 * 24 * 60
_LEAST_EVENTS = 1024
"""The kernels' list of events starts with room for this many."""

_Meeting = tuple[int, int, str | None]
"""Where checks and their further series find each other: a rule, a part of it, and a device or any."""


class Binding:
    def __init__(
        self, series: SeriesIndex, settings: DetectSettings, newest: Rows, gaps: Rows, run: Structs
    ) -> None:
        self._series = series
        self._newest, self._gaps = newest, gaps
        self._matcher = Matcher(settings)
        self._rules = rules = settings.rules
        self.keys = np.array([key_of(rule) for rule in rules], np.int64)
        self.earlier_keys = {_digest(rule): key_of(rule) for rule in rules}
        """Folders of formats 1 and 2 know a check by the whole of its rule."""
        self._further = [
            (number, part) for number, rule in enumerate(rules) for part in range(1, len(rule.conditions))
        ]
        self._selector = Selector(
            [rules[number].conditions[part] for number, part in self._further], settings
        )
        self.any_shared = bool(self._further)
        self._checks_at: dict[_Meeting, list[int]] = defaultdict(list)
        self._series_at: dict[_Meeting, list[int]] = defaultdict(list)
        self._test = cache(self._find_test)

        self._bound: list[Series] = []
        self._revision = series.revision
        self._routes, self._terms = Rows(board.ROUTE, **board.NO_ROUTE), Rows(board.TERM)
        self._checks, self._windows = (
            Rows(board.CHECK, **board.NO_CHECK),
            Rows(board.WINDOW, **board.NO_WINDOW),
        )
        self._stirred = Rows(np.dtype(np.bool_))
        self.window_rows: dict[tuple[int, int, bool], int] = {}
        self._terms_of: dict[int, int] = defaultdict(int)
        schedules = list(dict.fromkeys(rule.during for rule in rules if rule.during))
        self.board = RuleBoard(
            **self._tables(),
            rules=np.array([_row(rule, schedules) for rule in rules], board.RULE),
            flips=np.array([_flips(one) for one in schedules], np.int16).reshape(-1, _WEEK_MINUTES),
            zone=np.array(offsets(find_zone(settings.timezone)) if schedules else [[0], [0]], np.int64),
            events=np.empty(_LEAST_EVENTS, board.EVENT),
            run=run,
        )

    def is_outdated(self) -> bool:
        """Return whether a series' new description gives it other rules, or its limits another unit."""
        if self._revision == self._series.revision:
            return False
        self._revision = self._series.revision
        return any(
            old != new and self._placing(old) != self._placing(new)
            for old, new in zip(self._bound, self._series, strict=False)
        )

    def _placing(self, series: Series) -> tuple[str, list[int], list[int]]:
        return series.unit, self._matcher.selector.of(series), self._selector.of(series)

    def extend(self) -> None:
        """Take in the series that are new."""
        new = range(len(self._bound), len(self._series))
        if not new:
            return
        _grow(self._newest, new.stop)
        _grow(self._gaps, new.stop)
        _grow(self._routes, new.stop)
        first_check, first_term = len(self._checks), len(self._terms)
        checks: list[tuple[int, int]] = []
        terms: list[tuple[Any, ...]] = []
        for id_ in new:
            self._add(id_, first_check, checks, terms)
        if checks:
            _grow(self._stirred, first_check + len(checks))
            added = _grow(self._checks, first_check + len(checks))[first_check:]
            added["rule"], added["series"] = np.array(checks).T
            added["key"] = self.keys[added["rule"]]
        if terms:
            _grow(self._terms, first_term + len(terms))[first_term:] = terms
        events = self.board.events
        room = 2 * sweeps.MAX_EVENTS_OF_TERM * max((self._terms_of[term[1]] for term in terms), default=0)
        events = events if room <= len(events) else np.empty(2 * room, board.EVENT)
        self.board = self.board._replace(**self._tables(), events=events)
        sweeps.link(self.board, first_term)

    def _add(self, id_: int, first: int, checks: list[tuple[int, int]], terms: list[tuple[Any, ...]]) -> None:
        series = self._series[id_]
        self._bound.append(series)
        for found in self._selector.of(series) if self._further else ():
            number, part = self._further[found]
            if fits_unit(self._rules[number].conditions[part], series):
                meeting = self._meeting(number, part, series.device)
                self._series_at[meeting].append(id_)
                terms += [self._term(check, id_, number, part) for check in self._checks_at[meeting]]
        for number in self._matcher.numbers(series):
            check = first + len(checks)
            checks.append((number, id_))
            terms.append(self._term(check, id_, number, 0))
            for part in range(1, len(self._rules[number].conditions)) if self._further else ():
                meeting = self._meeting(number, part, series.device)
                self._checks_at[meeting].append(check)
                terms += [self._term(check, other, number, part) for other in self._series_at[meeting]]

    def _meeting(self, number: int, part: int, device: str) -> _Meeting:
        return number, part, device if stays_on_device(self._rules[number].conditions[part]) else None

    def _term(self, check: int, id_: int, number: int, part: int) -> tuple[Any, ...]:
        span_ns, is_mean, limits = self._test(number, part, self._bound[id_].unit)
        self._terms_of[id_] += 1
        return check, id_, self._window(id_, span_ns, is_mean) if span_ns else END, part, *limits, END, END

    def _find_test(self, number: int, part: int, unit: str) -> tuple[int, bool, tuple[Any, ...]]:
        condition = self._rules[number].conditions[part]
        span = condition.mean or condition.within
        return span.ns if span else 0, bool(condition.mean), limits_of(condition, unit)

    def _window(self, id_: int, span_ns: int, is_mean: bool) -> int:
        row = self.window_rows.setdefault((id_, span_ns, is_mean), len(self._windows))
        if row == len(self._windows):
            window, route = _grow(self._windows, row + 1)[row], self._routes.array[id_]
            window["series"], window["span_ns"], window["is_mean"] = id_, span_ns, is_mean
            window["next"], route["window"] = route["window"], row
        return row

    def _tables(self) -> dict[str, Any]:
        """Return the parts of the board that grow."""
        return {
            "newest": self._newest.array,
            "gaps": self._gaps.array,
            "routes": self._routes.array,
            "windows": self._windows.array,
            "terms": self._terms.array,
            "checks": self._checks.array,
            "stirred": self._stirred.array,
        }


def key_of(rule: Rule) -> int:
    """Return the key of a rule's checks. Choosing its series in another way doesn't change them."""
    return _digest(structs.replace(rule, metric="*", quantity=None))


def _digest(rule: Rule) -> int:
    written = msgspec.json.encode(rule, enc_hook=str, order="sorted")
    return int.from_bytes(blake2b(written, digest_size=8).digest(), signed=True)


def _grow(rows: Rows, length: int) -> Structs:
    return rows.edit(np.array([length - 1], np.int32))


def _row(rule: Rule, schedules: list[Schedule]) -> tuple[int, ...]:
    return (
        *(len(rule.conditions), not rule.or_, any(one.deadband is not None for one in rule.conditions)),
        rule.for_.ns if rule.for_ else 0,
        rule.max_age.ns if rule.max_age else 0,
        rule.clear_after.ns if rule.clear_after else -1,
        schedules.index(rule.during) if rule.during else -1,
    )


def _flips(schedule: Schedule) -> NDArray[Any]:
    inside, minutes = schedule.minutes, np.arange(_WEEK_MINUTES)
    flips = np.flatnonzero(inside != np.roll(inside, 1))
    flips = np.concatenate([flips, flips + _WEEK_MINUTES, [2 * _WEEK_MINUTES]])
    until = flips[np.searchsorted(flips, minutes, side="right")] - minutes
    return np.where(inside, until, -until)
