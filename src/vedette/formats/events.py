"""Events with a start and an end, as on/off readings."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vedette.core.arrays import Flags, Floats, Ints
from vedette.core.batch import NO_TIME
from vedette.core.errors import InputError, LimitError
from vedette.core.series import Series
from vedette.core.table import Table
from vedette.core.times import MINUTE, SECOND, parse_duration
from vedette.core.words import count
from vedette.formats.tables import Column, Columns, ReadOptions, read_columns

POLL_NS = 5 * MINUTE
MAX_CELLS = 50_000_000

_START = r"(.* )?(start(ed|s)?|begin|began|from|on)( .*)?|time|timestamp|date ?time"
_END = r"(.* )?(end(ed|s)?|stop(ped)?|finish(ed)?|until|to|off)( .*)?"
_DURATION = r"(.* )?(duration|length|seconds|minutes|hours)( .*)?"
_NAME = r"(.* )?(sensor|name|device|object|appliance|location|entity|event|activity)( .*)?"
_UNITS = {"ms": "ms|milliseconds?", "m": "m|mins?|minutes?", "h": "h|hrs?|hours?", "d": "days?"}


def events_to_table(starts_ns: ArrayLike, ends_ns: ArrayLike, names: ArrayLike) -> Table:
    """Build a table with a series per name, which is 1 during its events and 0 between them.

    Every series is also read every five minutes, so that a long event is noticed while it lasts. The `rows`
    of the table say which event started last.
    """
    starts, ends = np.asarray(starts_ns, np.int64), np.asarray(ends_ns, np.int64)
    if not len(starts):
        raise InputError("There are no events.")
    ends = np.maximum(ends, starts + SECOND // 10)  # An instant must still show.
    labels, sensors = np.unique(np.asarray(names, np.str_), return_inverse=True)
    first_ns, last_ns = int(starts.min()) - SECOND, int(ends.max())
    if ((last_ns - first_ns) // POLL_NS + 2 * len(starts)) * len(labels) > MAX_CELLS:
        raise LimitError(
            f"{count(len(starts), 'event')} of {count(len(labels), 'sensor')} over that long a time are too "
            "many for one scan. Is a date wrong? If not, split the file by sensor or by year."
        )
    polls_ns = np.arange(first_ns, last_ns, POLL_NS)
    times_ns = np.unique(np.concatenate([polls_ns, starts, ends]))
    values = np.full((len(times_ns), len(labels)), np.nan)
    for sensor in range(len(labels)):
        own_starts, own_ends = np.sort(starts[sensors == sensor]), np.sort(ends[sensors == sensor])
        at_ns = np.concatenate([polls_ns, own_starts, own_ends])
        running = np.searchsorted(own_starts, at_ns, "right") - np.searchsorted(own_ends, at_ns, "right")
        values[np.searchsorted(times_ns, at_ns), sensor] = running > 0
    order = np.argsort(starts, kind="stable")
    latest = order[np.maximum(np.searchsorted(starts[order], times_ns, "right") - 1, 0)]
    return Table([Series("", str(label)) for label in labels], times_ns, values, latest)


def read_events(paths: Sequence[Path], options: ReadOptions) -> Table:
    """Read files that have a row per event: its start, its end or duration, and the sensor's name."""
    with read_columns(paths, options) as columns:
        start, finish, name = _find_columns(columns, options)
        starts_ns = start.times()
        if finish.kind == "date" or finish.is_called(_END):
            ends_ns = finish.times()
        else:
            lengths_ns = _lengths_ns(finish)
            usable = (lengths_ns >= 0) & (lengths_ns < 1e17)
            ends_ns = np.where(usable, starts_ns + np.where(usable, lengths_ns, 0).astype(np.int64), NO_TIME)
        labels, codes = name.words() if name else (["", "event"], np.ones(len(starts_ns), np.int32))
        kept: Flags = (starts_ns != NO_TIME) & (ends_ns >= starts_ns) & (codes > 0)
        rows: Ints = np.asarray(columns.rows)[kept]
        notes = list(dict.fromkeys(columns.notes))
    if 2 * len(rows) < len(kept):
        raise InputError(
            f'{paths[0]}: most rows have no start in "{start.name}", no name, or nothing in "{finish.name}" '
            "that ends after the start."
        )
    if len(rows) < len(kept):
        notes.append(
            f"Set aside {count(len(kept) - len(rows), 'event')} without a name, a start or a later end."
        )
    table = events_to_table(starts_ns[kept], ends_ns[kept], np.array(_names(labels))[codes[kept]])
    return Table(table.series, table.times_ns, table.values, rows[table.rows], notes=notes)


def _find_columns(columns: Columns, options: ReadOptions) -> tuple[Column, Column, Column | None]:
    """Find the columns by name, or else in the order start, end or duration, name."""
    left = list(columns)

    def take(pattern: str, *kinds: str) -> Column | None:
        called = [column for column in left if column.is_called(pattern)]
        unnamed = [column for column in left if column.is_called(r"column \d+")]
        found = next(iter(called + [column for column in left if column.kind in kinds] + unnamed), None)
        return found and left.pop(left.index(found))

    start = columns.named(options.time, "--time") if options.time else take(_START, "date")
    name = next((columns.named(each, "--device-column") for each in options.device_columns), None)
    left = [column for column in left if column not in (start, name)]
    finish = take(f"{_END}|{_DURATION}", "date")
    if not start or not finish:
        raise InputError(
            f'{columns.path}: events need a column "start", and one "end" or "duration". '
            f"It has: {', '.join(columns.names[:30])}."
        )
    return start, finish, name or take(_NAME, "text")


def _names(labels: list[str]) -> list[str]:
    """Names that differ only in letter case are one sensor. A bare number would read badly in a summary."""
    spellings = {label.casefold(): label for label in labels}
    return [f"sensor {label}" if label.isdigit() else spellings[label.casefold()] for label in labels]


def _lengths_ns(column: Column) -> Floats:
    """Return durations in nanoseconds. The cells are seconds, unless they or the heading name a unit."""
    if column.kind == "clock":
        labels, codes = column.words()
        return np.array([_clock_ns(label) for label in labels])[codes]
    numbers, _, unit = column.values()
    said = [unit.lower(), *column.plain_name.split()]
    scale = next(
        (short for short, forms in _UNITS.items() if any(re.fullmatch(forms, word) for word in said)), "s"
    )
    return numbers * parse_duration(f"1{scale}")


def _clock_ns(text: str) -> float:
    parts = re.fullmatch(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)", text)
    return parse_duration("{}h{}m{}s".format(*parts.groups())) if parts else np.nan
