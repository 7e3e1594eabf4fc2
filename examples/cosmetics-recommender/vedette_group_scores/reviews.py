"""Reads reviews from table files."""

from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Flags, Floats, Ints
from vedette.core.errors import InputError
from vedette.core.words import count
from vedette.formats.tables import Column, Columns, read_columns
from vedette.formats.tables.spelling import MISSING, SWITCH
from vedette.learn.trainers import Task
from vedette_group_scores.scores import Case, Layout, folded

_VERDICTS = SWITCH | {"positive": 1.0, "neutral": 0.0, "negative": 0.0}


class Reviews(NamedTuple):
    cases: list[Case]
    liked: Flags
    reviewers: Ints
    """Without `--group`, each review is taken to be by another person."""
    names: dict[str, str]


def read_reviews(task: Task, layout: Layout, favourable: float | None) -> Reviews:
    if task.label is None:
        raise InputError("Name the column of ratings or verdicts with --label.")
    with read_columns(task.paths, task.reading) as columns:
        cases, liked = _cases(columns, layout), _verdicts(columns.named(task.label, "--label"), favourable)
        reviewers = (
            columns.named(task.group, "--group").words().codes if task.group else np.arange(len(cases))
        )
        names = {folded(name): name for name in reversed(_cells(columns, layout.item))}
        for note in columns.notes:
            task.note(note)
        rows = [row for row, case in enumerate(cases) if case.item and not np.isnan(liked[row])]
        if aside := len(cases) - len(rows):
            task.note(f"Set aside {count(aside, 'row')} without an item or a verdict.")
        return Reviews(
            [cases[row] for row in rows], liked[rows] == 1, reviewers[rows].astype(np.int64), names
        )


def read_cases(task: Task, layout: Layout) -> dict[int, Case]:
    """Return the cases by the numbers of their rows."""
    with read_columns(task.paths, task.reading) as columns:
        cases = _cases(columns, layout)
        for note in columns.notes:
            task.note(note)
        return dict(zip(columns.rows.tolist(), cases, strict=True))


def _cases(columns: Columns, layout: Layout) -> list[Case]:
    def keys(name: str | None) -> list[str]:
        return list(map(folded, _cells(columns, name))) if name else [""] * len(columns.rows)

    groups = zip(*map(keys, layout.by), strict=True)
    return list(map(Case, keys(layout.item), keys(layout.effect), groups))


def _cells(columns: Columns, name: str) -> list[str]:
    words, codes = columns.named(name).words()
    return [words[code] for code in codes.tolist()]


def _verdicts(column: Column, favourable: float | None) -> Floats:
    """Return 1 for each favourable review, 0 for each other, and NaN where there is no verdict."""
    if column.kind == "number":
        ratings = column.values().numbers
        if favourable is None and not np.isin(ratings[np.isfinite(ratings)], (0, 1)).all():
            raise InputError(f'Say from which "{column.name}" a review is good, like --set favourable=4.')
        return np.where(np.isfinite(ratings), ratings >= (1 if favourable is None else favourable), np.nan)
    words, codes = column.words()
    for word in words:
        if word and folded(word) not in _VERDICTS and not MISSING.fullmatch(word):
            raise InputError(f'"{column.name}" has "{word}". A verdict is yes, no, a tone or a number.')
    return np.array([_VERDICTS.get(folded(word), np.nan) for word in words])[codes]
