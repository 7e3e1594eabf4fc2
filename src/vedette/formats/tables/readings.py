"""What the cells of a value column mean: readings, switch positions, states, or nothing."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from vedette.core import paged
from vedette.core.arrays import Flags, Floats, Ints
from vedette.core.batch import NO_TIME, State
from vedette.core.words import count
from vedette.formats.tables.columns import Column, Words
from vedette.formats.tables.entities import VALUE, Entities, counts_rows, is_fixed_number
from vedette.formats.tables.spelling import MISSING, SWITCH, plain

_MAX_STATES = 32
_MAX_CHANGES = 200_000
_MISSING_CODES = (-999999, -99999, -32768, -9999.9, -9999, -999.99, -999.9, -999, -200, -99.99, -99.9)
_GOOD = re.compile(
    r"(good|ok|valid|gut|uncertain|questionable|suspect).*|192|216|6[48]|8[048]", re.IGNORECASE
)
_BAD = re.compile(r"(bad|invalid|schlecht).*|0|4|8|12|16|20|24|28|32", re.IGNORECASE)
_ROW_NUMBER = (
    r"column 1|unnamed 0|index level 0|n|i|sample|scan|line"
    r"|(.* )?(#|no|nr|num|number|row|record|index|idx|seq)"
)
_IDENTIFIER = r"(.* )?(id|uuid|serial( number| no)?)"
_CALENDAR = r"year|month|day|hour|minute|second|ms|week|week ?day( name)?|day of (week|year)|doy"


class Changes(NamedTuple):
    """The rows in which an entity's word changes, in order of entity and time. None if they are too many."""

    rows: int
    found: list[tuple[int, int, str]] | None
    """The entity, the time and the word."""


class Content(NamedTuple):
    numbers: Floats
    """The readings, and NaN where there is none."""
    states: Changes | None
    unit: str


def is_bookkeeping(column: Column, dated: bool) -> bool:
    """Return whether the column has row numbers, ids, free text, further times or parts of the date."""
    if column.is_called(VALUE) and column.kind != "number":
        return False
    if column.kind in ("date", "clock") or (dated and column.is_called(_CALENDAR)):
        return True
    if column.kind == "text":
        return not column.kinds["number"] and len(set(column.sample)) > 3 * _MAX_STATES
    if column.is_called(_IDENTIFIER) or (dated and is_fixed_number(column)):
        return True
    # Some loggers write their own name over the numbers of the rows.
    leads = dated and column.place == 0 and len(column.sample) >= 10 and not column.is_called(VALUE)
    named = column.is_called(_ROW_NUMBER)
    has_others = len(column.owner) > (1 if named else 2)
    return (named or leads) and has_others and counts_rows(column, 0.8 if named else 0.95)


def read_content(column: Column, entities: Entities, times_ns: Ints, out: Floats) -> Content:
    """Each entity is judged by itself, since one column of a long table may hold every kind of value."""
    numbers, words, unit = column.values(out)
    if words is None:
        return Content(numbers, None, unit)
    owners, said, pair_of_row = entities.pairs(words)
    cells = paged.tally(pair_of_row, len(said)) * (said > 0)
    position = np.array([SWITCH.get(label.lower(), np.nan) for label in words.labels])[said]
    missing = np.array([bool(MISSING.fullmatch(label)) for label in words.labels])[said]
    switched = ~np.isnan(position)
    other = ~switched & ~missing

    numeric = entities.count(np.isfinite, numbers)
    measured = entities.count(lambda part: np.isfinite(part) & (part != 0) & (part != 1), numbers)
    others, switches = np.bincount(owners, cells * other), np.bincount(owners, cells * switched)
    few_words = np.bincount(owners, other) <= _MAX_STATES
    # Among measurements, "off" is a status and not a zero. Among modes such as "heat", it is a mode.
    is_switch = (measured == 0) & (others * 20 <= switches)
    is_text = ~is_switch & np.where(few_words, (numeric * 20 < others) & (measured < 20), numeric < others)

    as_switch, as_state = switched & is_switch[owners], (is_text & few_words)[owners] & ~missing
    if (replaced := as_switch | is_text[owners]).any():
        for part, pairs in paged.pieces(numbers, pair_of_row):
            np.copyto(part, np.where(as_switch, position, np.nan)[pairs], where=replaced[pairs])
    unused = np.bincount(said, cells * (~as_switch & ~as_state)).astype(np.int64)
    if unused.any() and not is_text.all():
        commonest = (" ".join(words.labels[word].split()) for word in np.argsort(-unused)[:3] if unused[word])
        examples = ", ".join(f'"{label[:40]}"' for label in commonest)
        column.owner.notes.append(
            f'Set aside {count(int(unused.sum()), "cell")} of "{column.name}" without a number: {examples}.'
        )
    if not as_state.any():
        return Content(numbers, None, unit)
    paged.computed(np.where(as_state, said, 0).take, pair_of_row, out=words.codes)
    return Content(numbers, _changes(words, entities, times_ns), unit)


def _changes(words: Words, entities: Entities, times_ns: Ints) -> Changes:
    """Find each row whose word differs from its entity's last one, and each entity's last row.

    That one shows how long the word held, so that a late state from before it doesn't replace it.
    """
    worded = paged.computed(lambda said, part_ns: (said > 0) & (part_ns != NO_TIME), words.codes, times_ns)
    times_ns, said, owners = paged.sorted_by(*paged.selected(worded, times_ns, words.codes, entities.codes))
    owners, times_ns, said = paged.sorted_by(owners, times_ns, said)
    is_kept = paged.beside(times_ns, len(said), np.bool_)
    is_kept[:1] = is_kept[-1:] = True
    for kept, owner, word, next_kept, next_owner, next_word in paged.pieces(
        is_kept[:-1], owners[:-1], said[:-1], is_kept[1:], owners[1:], said[1:]
    ):
        kept |= owner != next_owner
        next_kept |= (owner != next_owner) | (word != next_word)
    if (rows := paged.count_of(np.asarray, is_kept)) > _MAX_CHANGES:
        return Changes(rows, None)
    found = zip(*(array.tolist() for array in paged.selected(is_kept, owners, times_ns, said)), strict=True)
    return Changes(rows, [(owner, time_ns, words.labels[code]) for owner, time_ns, code in found])


def states_of(column: Column, changes: Changes, names: Sequence[tuple[str, str]]) -> list[State]:
    if changes.found is None:
        column.owner.notes.append(
            f'Left out the words of "{column.name}", which change {changes.rows:,} times.'
        )
    return [State(*names[owner], time_ns, word) for owner, time_ns, word in changes.found or ()]


def is_quality(column: Column) -> bool:
    """Return whether the column is a historian's verdict on readings, in words or OPC codes (192 is good)."""
    named = column.is_called(r".*\b(quality|qual|qualität|qc|q)\b.*") and not column.is_called(
        "(air|water) .*"
    )
    if not (named or (column.is_called(".*(status|flag)") and "good" in map(str.lower, column.sample))):
        return False
    good, bad = (sum(bool(verdict.fullmatch(cell)) for cell in column.sample) for verdict in (_GOOD, _BAD))
    return good > 0 and good + bad >= 0.9 * len(column.sample)


def drop_bad_quality(qualities: Sequence[Column], contents: Mapping[Column, Content]) -> None:
    """A quality column speaks for the column that it is named after, the one before it, or the whole row."""
    for quality in qualities:
        labels, codes = quality.words()
        bad = np.array([bool(label) and not _GOOD.fullmatch(label) for label in labels])
        stems = {column: plain(re.sub(r"[(\[].*", "", column.name)) for column in contents}
        named = [column for column in contents if f" {stems[column]} " in f" {quality.plain_name} "]
        before = [column for column in contents if column.place < quality.place]
        judged = sorted(named, key=lambda column: len(stems[column]))[-1:]
        for column in judged or (before[-1:] if len(qualities) > 1 else contents):
            dropped = 0
            for numbers, said in paged.pieces(contents[column].numbers, codes):
                dropped += int(np.sum(bad[said] & ~np.isnan(numbers)))
                numbers[bad[said]] = np.nan
            if dropped:
                quality.owner.notes.append(
                    f'Set aside {count(dropped, "reading")} of "{column.name}" with a bad "{quality.name}".'
                )


def drop_missing_codes(columns: Sequence[Floats], entities: Entities, notes: list[str]) -> None:
    """Blank out codes such as -9999. A code must lie far below all else in some series to be one at all."""
    parts = (part for numbers in columns for (part,) in paged.pieces(numbers))
    lowest = min((np.fmin.reduce(part, initial=0) for part in parts), default=0)
    for code in (code for code in _MISSING_CODES if code >= lowest):
        is_code = partial(np.equal, code)
        suspects = [
            (each, *_judge_code(code, each, entities)) for each in columns if paged.anywhere(is_code, each)
        ]
        if not any(np.any(apart & far) for _, apart, far in suspects):
            continue
        dropped = 0
        for numbers, apart, _ in suspects:
            for part, codes in paged.pieces(numbers, entities.codes):
                coded = is_code(part) & apart[codes]
                part[coded] = np.nan
                dropped += int(coded.sum())
        notes.append(f"Set aside {count(dropped, 'cell')} with {code}, a code for a missing value.")


def _judge_code(code: float, numbers: Floats, entities: Entities) -> tuple[Flags, Flags]:
    """Return for each entity whether the code is apart from its other values, and whether it is far."""
    low, high = np.full((2, len(entities)), np.nan)
    for part, codes in paged.pieces(numbers, entities.codes):
        others = codes[part != code], part[part != code]
        np.fmin.at(low, *others)
        np.fmax.at(high, *others)
    apart, coded = ~(low < code / 2), entities.count(partial(np.equal, code), numbers)
    if code == -200:  # A round number that can be real: it must recur, among values that vary.
        return apart, (low - code > high - low) & (high > low) & (coded >= 3)
    return apart, ((low - code > high - low) | (low >= 0) | np.isnan(low)) & (coded > 0)
