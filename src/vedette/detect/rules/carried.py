"""What the checks know, carried over a restart or a change of the settings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from vedette.core.arrays import Structs
from vedette.core.errors import SnapshotError, SnapshotVersionError
from vedette.core.times import EARLIEST
from vedette.detect.rules.binding import Binding
from vedette.detect.rules.board import CHECK, EXTREMES, WINDOW

_LAYOUT = msgspec.json.encode([CHECK.descr, WINDOW.descr])
_CHECK_STATE = [name for name in CHECK.names or () if name not in ("rule", "term", "key")]
_WINDOW_STATE = [name for name in WINDOW.names or () if name not in ("next", "low", "high", "span_ns")]


class RuleMove(NamedTuple):
    """What became of a check."""

    name: str
    """The name of its rule before the move."""
    series: int
    row: int
    """Its place on the new board, or -1."""
    is_edited: bool
    kinds: list[str]
    """The kinds of its open alerts."""


class Carried:
    """A `Memory`. Rows are found again by their rule and series, since their places on a board change."""

    def __init__(self) -> None:
        self._checks: Structs = np.zeros(0, CHECK)
        self._windows: Structs = np.zeros(0, WINDOW)
        self._names: dict[int, str] = {}
        self._binding: Binding | None = None

    def move_to(
        self, binding: Binding, names: list[str], successors: Mapping[str, Sequence[str]]
    ) -> list[RuleMove]:
        """A check goes to the rule of the same name on its series, or else to a successor of that name."""
        self._gather()
        checks, windows = binding.board.checks, binding.board.windows
        candidates = np.flatnonzero(np.isin(checks["series"], self._checks["series"]))
        found = zip(checks[["rule", "series"]][candidates].tolist(), candidates.tolist(), strict=True)
        free = {(names[rule], id_): row for (rule, id_), row in found}
        moves = []
        for key, id_, is_open, is_stale in self._checks[["key", "series", "open", "stale"]].tolist():
            name = self._names[key]
            heirs = (heir for heir in (name, *successors.get(name, ())) if (heir, id_) in free)
            row = free.pop((next(heirs, name), id_), -1)
            is_edited = row >= 0 and checks["key"][row] != binding.earlier_keys.get(key, key)
            moves.append(RuleMove(name, id_, row, bool(is_edited), ["rule"] * is_open + ["stale"] * is_stale))
        rows = np.array([move.row for move in moves], np.int64)
        _copy(self._checks, checks, rows, _CHECK_STATE)
        binding.board.stirred[rows[rows >= 0]] = True
        _carry_windows(self._windows, windows)
        self._binding, self._names = binding, dict(zip(binding.keys.tolist(), names, strict=True))
        return moves

    def forget(self, series: Sequence[int]) -> None:
        """Drop what the checks and windows of these series know, so that the next board has them blank."""
        self._gather()
        self._checks = self._checks[~np.isin(self._checks["series"], series)]
        self._windows = self._windows[~np.isin(self._windows["series"], series)]
        self._binding = None

    def save(self, whole: bool) -> Iterator[tuple[str, bytes]]:
        self._gather()
        yield "layout", _LAYOUT
        yield "checks", self._checks.tobytes()
        yield "windows", self._windows.tobytes()
        yield "names", msgspec.msgpack.encode({key: self._names[key] for key in self._checks["key"].tolist()})

    def load(self, parts: Mapping[str, bytes]) -> None:
        try:
            of_checks, of_windows = msgspec.json.decode(parts["layout"])
            self._checks = _read(parts["checks"], of_checks, CHECK)
            self._windows = _read(parts["windows"], of_windows, WINDOW)
            self._names = msgspec.msgpack.decode(parts["names"], type=dict[int, str])
        except (KeyError, ValueError, msgspec.DecodeError) as error:
            raise SnapshotError("a part of it is missing") from error

    def _gather(self) -> None:
        """Most checks have never been broken, and have nothing to keep."""
        if self._binding:
            board = self._binding.board
            checks, self._windows = board.checks[board.stirred], board.windows
            alerted = checks["ends_ns"][:, 0] != EARLIEST
            self._checks = checks[checks["armed"] | checks["stale"] | alerted]


def _read(saved: bytes, fields: list[list[Any]], layout: np.dtype[np.void]) -> Structs:
    """Read saved rows by the names of their fields, since earlier versions saved more, and no extremes."""
    stored = np.frombuffer(
        saved, np.dtype([(name, kind, *map(tuple, shape)) for name, kind, *shape in fields])
    )
    rows = np.zeros(len(stored), layout)
    for name in layout.names or ():
        if name in (stored.dtype.names or ()) and stored.dtype[name] == layout[name]:
            rows[name] = stored[name]
        elif name not in EXTREMES:
            raise SnapshotVersionError("its layout is that of another version")
    return rows


def _carry_windows(old: Structs, new: Structs) -> None:
    """Carry the windows over. One whose span was edited goes on from the readings of the old span."""
    same = {key: row for row, key in enumerate(old[["series", "is_mean", "span_ns"]].tolist())}
    alike = {key[:2]: row for key, row in same.items()}
    keys = new[["series", "is_mean", "span_ns"]].tolist()
    rows = np.array([same.get(key, alike.get(key[:2], -1)) for key in keys], np.int64)
    for field in _WINDOW_STATE:
        new[field][rows >= 0] = old[field][rows[rows >= 0]]
    for row in np.flatnonzero(rows >= 0).tolist():
        window, source = new[row], old[rows[row]]
        if not np.isnan(source["up"]):  # A mean that had its say keeps it.
            window["first_ns"] -= max(window["span_ns"] - source["span_ns"], 0)


def _copy(source: Structs, target: Structs, rows: Structs, fields: list[str]) -> None:
    found = rows >= 0
    for field in fields:
        target[field][rows[found]] = source[field][found]
