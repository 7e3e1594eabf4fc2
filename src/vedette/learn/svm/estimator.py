"""The two-stage support vector machine, as a scikit-learn classifier."""

from itertools import combinations
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from vedette.core.arrays import Floats, Ints
from vedette.learn.svm.machine import Calibration, Machine, softmax
from vedette.learn.svm.recovery import Duel

_WHOLE = 8
"""Up to this many times the first sample, LIBSVM gets all rows."""
_MOST_HELD = 20_000
_FOLDS = 5
_ENOUGH_TO_CALIBRATE = 500


class TwoStageSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An RBF support vector machine that fits a sample, recovers the rows near its boundary, and refits.

    `C`, `gamma` and `class_weight` are those of `sklearn.svm.SVC`, and features need scaling as they do
    there. `recovery` is "margin", or the paper's "balls". `sample_size` is the number of rows in the first
    fit. Probabilities are calibrated on rows that the fit didn't see, and count the class weights in;
    `probability=False` saves that work on small tables. A value beyond the training range counts as the
    end of that range.

    >>> TwoStageSVC(C=10, gamma=2).fit([[0], [1], [4], [5]], ["cold", "cold", "hot", "hot"]).predict([[90]])
    array(['hot'], dtype='<U4')
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": [Interval(Real, 0, None, closed="neither")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="neither")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "recovery": [StrOptions({"margin", "balls"})],
        "sample_size": [Interval(Integral, 10, None, closed="left")],
        "probability": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | Literal["scale", "auto"] = "scale",
        *,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        recovery: Literal["margin", "balls"] = "margin",
        sample_size: int = 750,
        probability: bool = True,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.class_weight = class_weight
        self.recovery = recovery
        self.sample_size = sample_size
        self.probability = probability
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model, and leave `machine_` and `calibration_`, which predict without scikit-learn."""
        self._validate_params()
        rows, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        classes = np.searchsorted(self.classes_, labels)
        if len(self.classes_) < 2:
            raise ValueError("There is only one class, and a classifier needs two or more.")
        self.class_weight_ = compute_class_weight(self.class_weight, classes=self.classes_, y=labels)
        spread = rows.var() if self.gamma == "scale" else 1.0
        self.gamma_ = 1 / (rows.shape[1] * (spread or 1.0)) if isinstance(self.gamma, str) else self.gamma

        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        order = random.permutation(len(rows))
        if len(rows) > _WHOLE * self.sample_size:
            training, held = _split(order, classes, max(10, len(rows) // _MOST_HELD), 0)
            self.machine_ = self._fit_duels(rows, classes, training, held, random)
            unseen = [(self.machine_, held)]
        else:
            self.machine_ = self._fit_duels(rows, classes, order, order[:0], random)
            folds = min(_FOLDS, -(-_FOLDS * _ENOUGH_TO_CALIBRATE // len(rows))) if self.probability else 0
            splits = (_split(order, classes, _FOLDS, fold) for fold in range(folds))
            unseen = [(self._fit_duels(rows, classes, rest, rest[:0], random), held) for rest, held in splits]
        if self.probability:
            scores = np.vstack([machine.scores(rows[held]) for machine, held in unseen])
            truth = np.concatenate([classes[held] for _, held in unseen])
            self.calibration_ = _calibrate(scores, truth, self.class_weight_[truth])
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return a score per class or, with two classes, the second's."""
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Floats:
        scores = self._scores(X)
        return self.calibration_.probabilities(scores)

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.machine_.scores(validate_data(self, X, dtype=np.float64, reset=False))

    def _fit_duels(
        self, rows: Floats, classes: Ints, training: Ints, held: Ints, random: np.random.Generator
    ) -> Machine:
        costs = np.maximum(self.C * self.class_weight_, 1e-12)[
            classes
        ]  # LIBSVM drops rows that cost nothing.
        boundaries = []
        for pair in combinations(range(len(self.classes_)), 2):
            duel = Duel(rows, classes == pair[1], costs, self.gamma_, random)
            theirs = duel.later | (classes == pair[0])
            own, own_held = training[theirs[training]], held[theirs[held]]
            if len(own_held) and len(own) > 2 * self.sample_size:
                recover = duel.by_margin if self.recovery == "margin" else duel.by_balls
                boundaries.append(recover(own, own_held, self.sample_size))
            else:
                boundaries.append(duel.fit(own))
        support = np.unique(np.concatenate([boundary.support for boundary in boundaries]))
        weights = np.zeros((len(support), len(boundaries)))
        for column, boundary in zip(weights.T, boundaries, strict=True):
            column[np.searchsorted(support, boundary.support)] = boundary.weights
        intercepts = np.array([boundary.intercept for boundary in boundaries])
        columns = np.asfortranarray(rows)  # NumPy is slow along short rows.
        return Machine(
            rows[support], weights, intercepts, self.gamma_, columns.min(axis=0), columns.max(axis=0)
        )


def _split(order: Ints, classes: Ints, folds: int, fold: int) -> tuple[Ints, Ints]:
    """Return rows to fit and rows to hold out: every class's fair share, but never its only row."""
    held, shuffled = np.zeros(len(order), np.bool_), classes[order]
    for each in np.flatnonzero(np.bincount(classes) > 1):
        held[np.flatnonzero(shuffled == each)[folds - 1 - fold :: folds]] = True
    return order[~held], order[held]


def _calibrate(scores: Floats, truth: Ints, weights: Floats) -> Calibration:
    """Fit a temperature. As in Platt's method, n rows can't prove an error rate below 1 / (n + 2)."""
    if not weights.any():
        return Calibration()
    doubt = 1 / (len(truth) + 2)
    targets = np.full(scores.shape, doubt / (scores.shape[1] - 1))
    targets[np.arange(len(truth)), truth] = 1 - doubt
    targets *= weights[:, None]
    scores, targets = np.asfortranarray(scores), np.asfortranarray(targets)

    def loss(log_sharpness: float, stretched: Floats) -> float:
        return float(-(targets * np.log(softmax(stretched * np.exp(log_sharpness)) + 1e-300)).sum())

    def best_with(power: float) -> tuple[float, Calibration]:
        stretched = Calibration(power=power).stretch(scores)
        best = minimize_scalar(loss, bounds=(-3, 4), args=(stretched,), options={"xatol": 0.03})
        return best.fun, Calibration(float(np.exp(best.x)), power)

    powers = (1.0, 2.0) if len(truth) >= _ENOUGH_TO_CALIBRATE else (1.0,)
    return min(map(best_with, powers), key=lambda pair: pair[0])[1]
