"""Pressure mats and bed panels, for `vedette train` and `predict`."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from vedette.core.arrays import Floats
from vedette.core.errors import InputError
from vedette.core.words import count
from vedette.formats.folders import Files
from vedette.learn.trainers import Prediction, Task, Trained, Trainer
from vedette.signals.beds.model import OUT, SITTING, BedModel
from vedette.signals.beds.recordings import PANEL, SUFFIXES, Shape, is_recording, parse_shape, read_file

_RECORDINGS = Files("recording", SUFFIXES)
_PAPERS_LABELS = {"1": OUT, "2": SITTING, "3": "centre", "4": "left", "5": "right"}

Examples = tuple[Floats, list[str], Any]
"""Samples, their labels, and their groups or None."""


class Beds(Trainer[BedModel]):
    examples = "beds"
    models = (BedModel,)
    methods = ("light", "lstm")
    options = ("shape",)
    is_particular = True

    def suits(self, task: Task) -> bool:
        first = task.paths[0]
        files = islice(_RECORDINGS.walk(first), 3) if first.is_dir() else [first]
        return "shape" in task.options or any(map(is_recording, files))

    def train(self, task: Task) -> Trained:
        from vedette.signals.beds.training import train

        shape = parse_shape(task.options["shape"]) if "shape" in task.options else None
        samples, labels, groups = (_from_folders if task.paths[0].is_dir() else _from_files)(task, shape)
        if samples.shape[1:] == PANEL and set(labels) <= _PAPERS_LABELS.keys():
            labels = [_PAPERS_LABELS[label] for label in labels]
        model, report = train(samples, labels, groups, task.method or "light", task.progress)
        source = "a panel" if model.shape == PANEL else "a mat of {} x {} sensors".format(*model.shape)
        summary = (
            f"Learned {len(model.positions)} positions from {count(len(samples), 'sample')} of {source}."
        )
        return Trained(model, summary, report)

    def predict(self, model: BedModel, task: Task) -> Iterator[Prediction]:
        """Each sample of a file, or what most samples say for each file of a folder."""
        path = task.paths[0]
        if not (files := _RECORDINGS.under(path)):
            raise InputError(f"{path} has no recordings.")
        for file in files:
            labels, sure = model.judge(read_file(file, model.shape, task.reading).samples)
            if path.is_dir():
                [(label, _)] = Counter(labels).most_common(1)
                yield Prediction(
                    str(file), label, round(float(sure @ np.equal(labels, label)) / len(sure), 4)
                )
            else:
                yield from map(Prediction, range(len(labels)), labels, sure.round(4).tolist())


def _from_folders(task: Task, shape: Shape | None) -> Examples:
    parts, labels = [], []
    for label, files in _RECORDINGS.by_label(task.paths, task.note).items():
        for file in files:
            parts.append(samples := read_file(file, shape, task.reading).samples)
            shape = samples.shape[1], samples.shape[2]
            labels += [label] * len(samples)
    if not parts:
        raise InputError(f"{task.paths[0]} needs a sub-folder of recordings for each position.")
    return np.concatenate(parts), labels, None


def _from_files(task: Task, shape: Shape | None) -> Examples:
    parts, named = [], tuple(filter(None, (task.label, task.group)))
    labels: list[str] = []
    groups: list[str] = []
    for file in task.paths:
        samples, columns = read_file(file, shape, task.reading, named)
        usual = next((name for name in ("label", "posture", "position") if name in columns), "label")
        for name, cells in ((task.label or usual, labels), (task.group, groups)):
            if name and name.lower() not in columns:
                raise InputError(
                    f'{file} has no "{name}" for each sample. It has: {", ".join(columns) or "none"}.'
                )
            cells += columns[name.lower()].tolist() if name else []
        parts.append(samples)
        shape = samples.shape[1], samples.shape[2]
    kept = np.flatnonzero(np.not_equal(labels, ""))
    return (
        np.concatenate(parts)[kept],
        [labels[each] for each in kept],
        np.array(groups)[kept] if groups else None,
    )


BEDS = Beds()
