"""Reviews, for `vedette train` and `predict`."""

import math
from collections.abc import Iterator, Mapping

from vedette.core.errors import InputError
from vedette.core.words import count
from vedette.learn.trainers import Prediction, Task, Trained, Trainer
from vedette_group_scores.scores import WEIGHT, Layout, Scores
from vedette_group_scores.testing import brier_scores


class Reviews(Trainer[Scores]):
    examples = "reviews"
    models = (Scores,)
    methods = ("group-scores",)
    options = ("item", "by", "effect", "favourable", "weight")

    def suits(self, task: Task) -> bool:
        """Only the method's name tells a table of reviews from any other."""
        return task.method in self.methods

    def train(self, task: Task) -> Trained:
        from vedette_group_scores.reviews import read_reviews

        layout, weight = _layout(task.options), _number(task.options, "weight")
        if (weight := WEIGHT if weight is None else weight) <= 0:
            raise InputError("The weight is a number of reviews, and must be above 0.")
        cases, liked, reviewers, names = read_reviews(task, layout, _number(task.options, "favourable"))
        errors = brier_scores(layout, cases, liked, reviewers, weight)
        if liked.all() or not liked.any():
            raise InputError(
                f"{'Every' if liked.all() else 'No'} review is favourable, so none can be ranked."
            )
        model = Scores.fit(layout, cases, liked, weight)
        model.names = names

        items, groups = len({case.item for case in cases}), len({case.group for case in cases})
        compared = ", ".join(f"{name} {error:.4f}" for name, error in errors.items())
        summary = (
            f"Scored {count(items, 'item')} for {count(groups, 'group')}, from {len(cases):,} reviews.\n"
            f"Brier score on {'people' if task.group else 'reviews'} held out (lower is better): {compared}."
        )
        if errors["smoothed"] >= errors["without groups"]:
            summary += "\nThe groups do not help here. A higher --set weight makes them count for less."
        return Trained(model, summary, facts={"reviews": len(cases), "brier": errors})

    def predict(self, model: Scores, task: Task) -> Iterator[Prediction]:
        from vedette_group_scores.reviews import read_cases

        reviewed = {(case.item, case.effect) for case, _ in model.counts}
        for row, case in read_cases(task, model.layout).items():
            if (case.item, case.effect) in reviewed:
                score = round(model.score(case), 4)
                label = "favourable" if score >= 0.5 else "unfavourable"
                yield Prediction(row, label, max(score, round(1 - score, 4)), score)
            else:
                yield Prediction(row, "unknown", 0.0, reason="no reviews")


def _layout(options: Mapping[str, str]) -> Layout:
    by = tuple(filter(None, map(str.strip, options.get("by", "").split(","))))
    if not (by and options.get("item")):
        raise InputError("Name the columns of items and groups, like --set item=product --set by=age,skin.")
    return Layout(options["item"], by, options.get("effect") or None)


def _number(options: Mapping[str, str], name: str) -> float | None:
    if name not in options:
        return None
    try:
        number = float(options[name])
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f'--set {name} needs a number, which "{options[name]}" is not.')
    return number


TRAINER = Reviews()
