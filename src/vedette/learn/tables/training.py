"""Chooses a method by how it does on held-out rows, and fits it on all."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from vedette.core.arrays import Floats, Ints
from vedette.core.errors import InputError
from vedette.learn.tables.examples import Examples
from vedette.learn.tables.features import Scaling, Territory
from vedette.learn.tables.fitting import METHODS, Fit
from vedette.learn.tables.folds import Fold, make_folds
from vedette.learn.tables.model import TableModel

_ROWS_TO_CHOOSE = 4000
_KEPT_OF_A_CLASS = 100
_CLEARLY_BETTER = 0.9
"""A more flexible method must cut the shortfall of F1 to this share. A near tie is luck."""
_LEAST_REACH = 0.5


class Report(Struct, frozen=True):
    """All figures are on held-out rows."""

    label: str
    features: list[str]
    rows: int
    method: str
    tested_on: str
    accuracy: float
    baseline: float
    """The accuracy of always giving the commonest label."""
    classes: tuple[str, ...]
    recall: dict[str, float | None]
    false_alarms: dict[str, float | None]
    """For each class, the share of the other classes' rows that were taken for it."""
    confusion: list[list[int]]
    """A row per true class, and a column per answer."""
    tried: dict[str, float]
    """Each method's F1, averaged over the classes."""


class _Trial(NamedTuple):
    name: str
    fit: Fit
    confusion: Ints

    @property
    def f1(self) -> float:
        totals = self.confusion.sum(axis=0) + self.confusion.sum(axis=1)
        return float(np.mean(2 * self.confusion.diagonal()[totals > 0] / totals[totals > 0]))


def train(
    examples: Examples, method: str | None = None, progress: Callable[[float], None] = lambda share: None
) -> tuple[TableModel, Report]:
    if method is not None and method not in METHODS:
        raise InputError(f'There is no method "{method}" for tables. There are: {", ".join(METHODS)}.')
    folds, tested_on = make_folds(examples)
    scaling = Scaling.fit(examples.features, examples.cells)
    rows, truth = scaling.apply(examples.cells), examples.truth
    thinned = [Fold(_thin(fitted, truth), _thin(tested, truth)) for fitted, tested in folds]

    trials: dict[str, _Trial] = {}
    for name in [method] if method else METHODS:
        settings = (_Trial(name, fit, _validate(fit, rows, truth, thinned)) for fit in METHODS[name])
        trials[name] = _simplest_good(list(settings))
        progress(len(trials) / (len(METHODS) + 1))
    best = _simplest_good(list(trials.values()))
    if any(len(part) > _ROWS_TO_CHOOSE for fold in folds for part in fold):
        best = best._replace(confusion=_validate(best.fit, rows, truth, folds))

    strayed = [Territory.survey(rows[fitted]).distances(rows[tested]) for fitted, tested in thinned]
    territory = Territory.survey(rows, max(_LEAST_REACH, float(np.quantile(np.concatenate(strayed), 0.9))))
    commonest = examples.classes[np.bincount(truth).argmax()]
    fitted = best.fit(rows, truth, True)
    model = TableModel(
        examples.label, examples.classes, commonest, examples.features, scaling, territory, fitted
    )
    return model, _report(examples, best, tested_on, {name: trial.f1 for name, trial in trials.items()})


def _simplest_good(trials: Sequence[_Trial]) -> _Trial:
    best, luck = max(trial.f1 for trial in trials), 0.002 + 1 / trials[0].confusion.sum()
    return next(trial for trial in trials if _CLEARLY_BETTER * (1 - trial.f1) <= 1 - best + luck)


def _validate(fit: Fit, rows: Floats, truth: Ints, folds: Sequence[Fold]) -> Ints:
    confusion = np.zeros((truth.max() + 1,) * 2, np.int64)
    for fitted, tested in folds:
        seen, classes = np.unique(truth[fitted], return_inverse=True)
        answers = np.zeros(len(tested), np.int64)
        if len(seen) > 1:
            answers = fit(rows[fitted], classes, False).probabilities(rows[tested]).argmax(axis=1)
        np.add.at(confusion, (truth[tested], seen[answers]), 1)
    return confusion


def _thin(which: Ints, truth: Ints) -> Ints:
    """Fewer rows, without losing a rare class."""
    shuffled = np.random.default_rng(0).permutation(which)
    kept = (shuffled[truth[shuffled] == each][:_KEPT_OF_A_CLASS] for each in np.unique(truth[which]))
    return np.unique(np.concatenate([shuffled[:_ROWS_TO_CHOOSE], *kept]))


def _report(examples: Examples, best: _Trial, tested_on: str, tried: dict[str, float]) -> Report:
    def by_class(parts: Ints, wholes: Ints) -> dict[str, float | None]:
        counts = zip(examples.classes, parts.tolist(), wholes.tolist(), strict=True)
        return {name: part / whole if whole else None for name, part, whole in counts}

    right, true, said = best.confusion.diagonal(), best.confusion.sum(axis=1), best.confusion.sum(axis=0)
    return Report(
        label=examples.label,
        features=[feature.name for feature in examples.features],
        rows=len(examples.truth),
        method=best.name,
        tested_on=tested_on,
        accuracy=float(right.sum() / true.sum()),
        baseline=float(true.max() / true.sum()),
        classes=examples.classes,
        recall=by_class(right, true),
        false_alarms=by_class(said - right, true.sum() - true),
        confusion=best.confusion.tolist(),
        tried=tried,
    )
