"""Reads texts and their labels from table files."""

import math
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Ints
from vedette.core.errors import InputError
from vedette.core.words import count
from vedette.formats.tables import Column, Columns, read_columns
from vedette.learn.trainers import Task
from vedette_mood.scorers import NEUTRAL, TONE_NAMES, tidied

FEWEST = 20

_UNLABELLED = -1


class Labelled(NamedTuple):
    texts: list[str]
    tones: Ints
    groups: Ints
    """Without `--group`, each text is a group of its own."""


def read_texts(task: Task) -> dict[int, str]:
    """Return the texts by the numbers of their rows."""
    with read_columns(task.paths, task.reading) as columns:
        texts = _cells(_text_column(columns, task))
        for note in columns.notes:
            task.note(note)
        return dict(zip(columns.rows.tolist(), texts, strict=True))


def read_labelled(task: Task) -> Labelled:
    """Return each labelled text once: a copy would be learned in one part and then tested in another."""
    if task.label is None:
        raise InputError("Name the column of tones or ratings with --label.")
    with read_columns(task.paths, task.reading) as columns:
        texts = _cells(_text_column(columns, task))
        tones = _tones(columns.named(task.label, "--label"), task.options.get("neutral"))
        groups = columns.named(task.group, "--group").words().codes if task.group else np.arange(len(texts))
        for note in columns.notes:
            task.note(note)
        first: dict[str, int] = {}
        for row in np.flatnonzero(tones != _UNLABELLED).tolist():
            if words := " ".join(tidied(texts[row]).casefold().split()):
                first.setdefault(words, row)
        rows = list(first.values())
        if aside := len(texts) - len(rows):
            task.note(f"Set aside {count(aside, 'row')} without a text or a label, or with a repeated text.")
        if len(rows) < FEWEST or len(set(tones[rows])) < 2:
            raise InputError(f"{columns.path} needs at least {FEWEST} different texts, of two tones or more.")
        return Labelled([texts[row] for row in rows], tones[rows], groups[rows].astype(np.int64))


def _text_column(columns: Columns, task: Task) -> Column:
    return columns.named(task.options.get("text", "text"), "--set text=COLUMN")


def _cells(column: Column) -> list[str]:
    words, codes = column.words()
    return [words[code] for code in codes.tolist()]


def _tones(column: Column, neutral: str | None) -> Ints:
    if column.kind == "number":
        (low, high), ratings = _span(neutral), column.values().numbers
        return np.where(np.isfinite(ratings), NEUTRAL + (ratings > high) - (ratings < low), _UNLABELLED)
    words, codes = column.words()
    known = {"": _UNLABELLED} | {name: tone for tone, name in enumerate(TONE_NAMES)}
    for word in words:
        if word.casefold() not in known:
            raise InputError(f'"{column.name}" has "{word}". A label is {", ".join(TONE_NAMES)} or a number.')
    return np.array([known[word.casefold()] for word in words])[codes]


def _span(given: str | None) -> tuple[float, float]:
    try:
        low, high = map(float, (given or "").split(".."))
    except ValueError:
        low = high = math.nan
    if not low <= high:
        raise InputError("Say which ratings are neutral, like --set neutral=3..3 or --set neutral=-0.5..0.5.")
    return low, high
