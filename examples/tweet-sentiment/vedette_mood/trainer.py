"""Labelled texts, for `vedette train` and `predict`."""

from collections.abc import Iterator

import numpy as np

from vedette.learn.report import Report, count_confusion, mean_f1
from vedette.learn.trainers import Prediction, Task, Trained, Trainer
from vedette_mood.scorers import LEXICONS, TONE_NAMES, TONES, Linear, Model, Tree


class Texts(Trainer[Model]):
    examples = "texts"
    models = (Tree, Linear)
    methods = ("mood-linear", "mood-tree")
    options = ("text", "neutral")

    def suits(self, task: Task) -> bool:
        """Only a method's name tells a table of texts from any other."""
        return (task.method or "").startswith("mood")

    def train(self, task: Task) -> Trained:
        from vedette_mood.fitting import FITS, held_out, parts_of
        from vedette_mood.tables import read_labelled

        method, (texts, tones, groups) = str(task.method), read_labelled(task)
        said = {method: held_out(FITS[method], texts, tones, parts_of(groups))}
        said |= {name: np.array(list(map(tone, texts))) for name, tone in LEXICONS.items()}
        confusions = {name: count_confusion(tones, answers, len(TONES)) for name, answers in said.items()}
        tried = {name: mean_f1(confusion) for name, confusion in confusions.items()}
        tested_on = f"{'groups' if task.group else 'texts'} that it had not seen"
        summary = f"Learned the tone of {len(texts):,} texts."
        if (best := max(tried, key=tried.__getitem__)) != method:
            summary += f' The lexicon "{best}" does better on them, and needs no model.'
        report = Report.of(confusions[method], TONE_NAMES, method, tested_on, tried)
        return Trained(FITS[method](texts, tones), summary, report, {"texts": len(texts)})

    def predict(self, model: Model, task: Task) -> Iterator[Prediction]:
        from vedette_mood.tables import read_texts

        for row, text in read_texts(task).items():
            if text:
                chances = model.chances(text)
                yield Prediction(row, TONE_NAMES[chances.argmax()], round(float(chances.max()), 4))
            else:
                yield Prediction(row, "unknown", 0.0, reason="no text")


TRAINER = Texts()
