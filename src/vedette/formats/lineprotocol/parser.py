"""Bodies to batches. The kernel does all that it can, and Python finishes the rows that are left."""

import codecs
import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from vedette.core.arrays import Flags, Ints
from vedette.core.batch import KEPT_REJECTS, Batch, Parsed, Reject, State
from vedette.core.errors import InputError
from vedette.core.line_fields import FieldKind
from vedette.core.series_index import SeriesIndex
from vedette.formats.lineprotocol.entities import UNIT, VALUE
from vedette.formats.lineprotocol.fields import Field, read_head, read_name, read_text
from vedette.formats.lineprotocol.keys import UNKNOWN, KeyCache
from vedette.formats.lineprotocol.lines import (
    ENTRY,
    LINE,
    MAX_ROWS,
    NAME,
    NAME_END,
    REASONS,
    SPAN_COLUMNS,
    VALUE_END,
    read_lines,
)
from vedette.formats.lineprotocol.names import LineNames, Names, StateName, Texts
from vedette.formats.lineprotocol.tokens import FAILURES

_SAMPLE_BYTES = 120
_MOST_NOTED = 50_000
_KINDS: tuple[FieldKind, ...] = "float", "integer", "boolean"
_NO_TEXTS: Texts = {}
_Texts = dict[int, dict[str, str]]
"""By where the line starts, and by field."""


class LineParser:
    """Parses line protocol. Keep one as long as its index lives, and use it from one thread at a time."""

    def __init__(self, index: SeriesIndex, names: Names | None = None) -> None:
        self._index = index
        self._names = names or LineNames(index)
        self._keys = KeyCache()
        self._noted = _Noted()
        self._series = np.empty(MAX_ROWS, np.int32)
        self._times_ns = np.empty(MAX_ROWS, np.int64)
        self._values = np.empty(MAX_ROWS, np.float64)
        self._spans = np.empty((MAX_ROWS, SPAN_COLUMNS), np.int64)
        self._faults = np.empty((KEPT_REJECTS, 2), np.int64)

    def parse(self, body: bytes, unit_ns: int = 1, device: str | None = None) -> Parsed:
        """Read a body whose timestamps count in `unit_ns`. A bad line is rejected whole, and alone.

        A field whose value is `nan` or the like costs only itself.

        With `device`, lines that name no device belong to that one, and lines that name another are bad.
        """
        message = _Message(body.removeprefix(codecs.BOM_UTF8), device)
        keys, batches, at = self._keys, [], 0
        while at < len(message.body):
            at, rows, bad, unfinished, needs_room = read_lines(
                message.body, at, unit_ns, keys.scope(device), keys.words, keys.slots,
                self._series, self._times_ns, self._values, self._spans, self._faults,
            )  # fmt: skip
            if bad:
                message.reject(bad, [(start, REASONS[fault]) for start, fault in self._faults[:bad].tolist()])
            batch = Batch(
                self._series[:rows].copy(), self._times_ns[:rows].copy(), self._values[:rows].copy()
            )
            batches.append(self._finish(message, batch) if unfinished else batch)
            if needs_room:
                keys.make_room(self._index.limit)
            if needs_room or (unfinished and len(self._noted) > _MOST_NOTED):
                self._noted = _Noted()
        message.end_runs()
        return Parsed(Batch.join(batches), message.states, message.rejects(), message.rejected)

    def _finish(self, message: "_Message", batch: Batch) -> Batch:
        """Whatever can fail comes before series are added and states are kept, so a bad line leaves none."""
        spans = self._spans[: len(batch)]
        reasons: dict[int, str] = {}  # By where the line starts.
        texts, failed = self._read_values(message.body, batch, reasons)
        is_number = ~np.isnan(batch.values)
        is_text = ~is_number
        is_text[failed] = False
        is_new = (batch.series == UNKNOWN) & is_number
        named, refused = self._name_entries(message, np.flatnonzero(is_new | ~is_number))
        sound = _sound_rows(spans, refused, reasons)

        has_units = any(each.name == UNIT for each in named.values())
        if has_units or is_new.any():
            of_line: dict[int, dict[str, str]] = defaultdict(dict)
            for row, line, entry in self._located(is_text & sound):
                of_line[line][named[entry].name] = texts[row]
            if is_new.any():
                sound = _sound_rows(spans, self._enter(message, is_new & sound, named, of_line), reasons)
                batch.series[:] = self._keys.words[spans[:, ENTRY]]
            if has_units:
                self._follow_units(message, batch, is_number & sound, of_line, reasons)
                sound = _sound_rows(spans, {}, reasons)

        states = self._noted.states_as_of(len(self._index), self._index.revision)
        rows = np.flatnonzero(is_text & sound)
        entries, times_ns = spans[rows, ENTRY].tolist(), batch.times_ns[rows].tolist()
        for row, entry, time_ns in zip(rows.tolist(), entries, times_ns, strict=True):
            if entry not in states:
                states[entry] = self._names.states(named[entry], message.device)
            for state in states[entry]:
                message.keep_state(state, time_ns, texts[row])
        for line, name, name_end in spans[failed][:, [LINE, NAME, NAME_END]].tolist():
            field_name = message.body[name:name_end][:_SAMPLE_BYTES].decode(errors="replace")
            reasons.setdefault(line, f'"{field_name}" is not a finite number, and is left out')
        message.reject(len(reasons), list(reasons.items()))
        return batch[sound & is_number & (batch.series != UNKNOWN)]

    def _located(self, marked: Flags) -> Iterator[tuple[int, int, int]]:
        """Yield each marked row with its line and its entry."""
        rows = np.flatnonzero(marked)
        lines, entries = self._spans[rows, LINE].tolist(), self._spans[rows, ENTRY].tolist()
        return zip(rows.tolist(), lines, entries, strict=True)

    def _enter(
        self, message: "_Message", new: Flags, named: dict[int, Field], of_line: _Texts
    ) -> dict[int, str]:
        """Give the entries of these rows their series, and return why some get none."""
        refused = {}
        rows = np.flatnonzero(new)
        last_rows = dict(zip(self._spans[rows, ENTRY].tolist(), rows.tolist(), strict=True))
        spans = self._spans[list(last_rows.values())]
        inlet, device, words = self._names.inlet, message.device, self._keys.words
        for entry, line, kind in zip(
            last_rows, spans[:, LINE].tolist(), _kinds(message.body, spans), strict=True
        ):
            try:
                words[entry] = id_ = inlet(named[entry], device, of_line.get(line, _NO_TEXTS), kind)
                if id_ != UNKNOWN and line not in of_line:
                    self._noted.fields.pop(entry, None)  # The kernel needs no more help with it.
            except InputError as error:
                refused[entry] = str(error)
        return refused

    def _follow_units(
        self, message: "_Message", batch: Batch, numbers: Flags, of_line: _Texts, reasons: dict[int, str]
    ) -> None:
        """A line that states its unit in a field may state another than the last one with its head."""
        named, _ = self._name_entries(message, np.flatnonzero(numbers))
        inlets = self._noted.inlets
        for row, line, entry in self._located(numbers):
            if named[entry].name == VALUE and (unit := of_line[line].get(UNIT)):
                try:
                    if (entry, unit) not in inlets:
                        inlets[entry, unit] = self._names.inlet(
                            named[entry], message.device, of_line[line], "float"
                        )
                    batch.series[row] = inlets[entry, unit]
                except InputError as error:
                    reasons.setdefault(line, str(error))

    def _read_values(
        self, body: bytes, batch: Batch, reasons: dict[int, str]
    ) -> tuple[dict[int, str], list[int]]:
        """Fill in the numbers that the kernel left open. Give the texts by row, and the rows with `nan`."""
        rows = np.flatnonzero(np.isnan(batch.values))
        texts, failed = {}, []
        columns = (self._spans[rows, column].tolist() for column in (LINE, NAME_END, VALUE_END))
        for row, line, equals, end in zip(rows.tolist(), *columns, strict=True):
            try:
                if body.startswith(b'"', equals + 1):
                    texts[row] = read_text(body[equals + 2 : end - 1])
                elif body[end - 3 : end].lower() in FAILURES:
                    failed.append(row)
                else:
                    batch.values[row] = _read_float(body[equals + 1 : end])
            except InputError as error:
                reasons.setdefault(line, str(error))
        return texts, failed

    def _name_entries(self, message: "_Message", rows: Ints) -> tuple[dict[int, Field], dict[int, str]]:
        """Return, by entry, the fields that these rows have, and why some are refused."""
        body, noted, refused = message.body, self._noted.fields, {}
        row_of = dict(zip(self._spans[rows, ENTRY].tolist(), rows.tolist(), strict=True))
        named = {entry: noted[entry] for entry in row_of if entry in noted}
        if len(named) == len(row_of):
            return named, {}
        one_row_each = [row for entry, row in row_of.items() if entry not in noted]
        head_line = -1
        for line, head_end, name, name_end, _, entry in zip(
            *self._spans[one_row_each].T.tolist(), strict=True
        ):
            try:
                if line != head_line:
                    head, head_line = read_head(body[line:head_end]), line
                named[entry] = own = Field(head, read_name(body[name:name_end]))
                self._names.check(own, message.device)
                noted[entry] = own
            except InputError as error:
                refused[entry] = str(error)
        return named, refused


@dataclass(slots=True)
class _Noted:
    """What is known of entries that come to Python in every body, as those of texts do."""

    fields: dict[int, Field] = field(default_factory=dict)
    inlets: dict[tuple[int, str], int] = field(default_factory=dict)
    """By entry and unit."""
    _states: dict[int, list[StateName]] = field(default_factory=dict)
    _version: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.fields) + len(self.inlets)

    def states_as_of(self, *version: int) -> dict[int, list[StateName]]:
        """The names of states depend on the series that there are."""
        if version != self._version:
            self._states, self._version = {}, version
        return self._states


@dataclass(slots=True)
class _Message:
    """A body, and what it has yielded so far besides readings."""

    body: bytes
    device: str | None
    states: list[State] = field(default_factory=list)
    rejected: int = 0
    _faults: list[tuple[int, str]] = field(default_factory=list)
    _latest: dict[tuple[str, str], State] = field(default_factory=dict)
    _repeated_ns: dict[tuple[str, str], int] = field(default_factory=dict)

    def keep_state(self, key: StateName, time_ns: int, text: str) -> None:
        """Of a run of one text, the first is kept, and the last unless a newer text follows."""
        latest = self._latest.get(key)
        if latest and time_ns < self._repeated_ns.get(key, latest.time_ns):
            self._end_run(key)
        elif latest and latest.text == text:
            if time_ns > latest.time_ns:
                self._repeated_ns[key] = time_ns
            return
        self._repeated_ns.pop(key, None)
        self._latest[key] = State(*key, time_ns, text)
        self.states.append(self._latest[key])

    def end_runs(self) -> None:
        for key in list(self._repeated_ns):
            self._end_run(key)

    def _end_run(self, key: tuple[str, str]) -> None:
        if key in self._repeated_ns:
            self.states.append(State(*key, self._repeated_ns.pop(key), self._latest[key].text))

    def reject(self, lines: int, faults: list[tuple[int, str]]) -> None:
        """Count bad lines, and keep the start and reason of the first few."""
        self.rejected += lines
        self._faults = heapq.nsmallest(KEPT_REJECTS, self._faults + faults)

    def rejects(self) -> list[Reject]:
        rejects, number, counted = [], 1, 0
        for start, reason in self._faults:
            number, counted = number + self.body.count(b"\n", counted, start), start
            sample = self.body[start : start + _SAMPLE_BYTES].partition(b"\n")[0].rstrip()
            rejects.append(Reject(f"line {number}", reason, sample.decode(errors="replace")))
        return rejects


def _kinds(body: bytes, spans: Ints) -> list[FieldKind]:
    """Tell the kind of each row's number by its first and last character."""
    text = np.frombuffer(body, np.uint8)
    first, last = text[spans[:, NAME_END] + 1], text[spans[:, VALUE_END] - 1]
    places = np.where(first >= ord("A"), 2, (last == ord("i")) | (last == ord("u")))
    return [_KINDS[place] for place in places.tolist()]


def _read_float(raw: bytes) -> float:
    value = float(raw.rstrip(b"iu"))
    if math.isinf(value):
        raise InputError("a number is too large")
    return value


def _sound_rows(spans: Ints, refused: dict[int, str], reasons: dict[int, str]) -> Flags:
    """Add the lines that use a refused entry to `reasons`, and mark the rows of all other lines."""
    if refused:
        struck = spans[np.isin(spans[:, ENTRY], list(refused))]
        for line, entry in zip(struck[:, LINE].tolist(), struck[:, ENTRY].tolist(), strict=True):
            reasons.setdefault(line, refused[entry])
    return ~np.isin(spans[:, LINE], list(reasons)) if reasons else np.ones(len(spans), np.bool_)
