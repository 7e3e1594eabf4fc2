"""Folders of masks, for `vedette train` and `predict`."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np

from vedette.core.errors import InputError
from vedette.learn.trainers import Prediction, Task, Trained, Trainer, each_file
from vedette.vision.folders import PHOTO_FILES
from vedette_pixel_lstm.masks import Split, read_mask, split_in_order
from vedette_pixel_lstm.model import MaskModel
from vedette_pixel_lstm.training import CONTEXT, FREQUENCY, LSTM, METHODS, Options, fit

_LEAST_TRAINING = 10


class Masks(Trainer[MaskModel]):
    examples = "masks"
    models = (MaskModel,)
    methods = METHODS
    options = Options.__struct_fields__

    def suits(self, task: Task) -> bool:
        """Masks look like any photos, so they are taken only when one of these methods is named."""
        return task.method in METHODS

    def train(self, task: Task) -> Trained:
        try:
            options = msgspec.convert(task.options, Options, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"The options can't be used: {error}") from error
        split, method = read_split(task, options.side), task.method or LSTM
        models = {
            name: fit(name, split, options, task.progress)
            for name in dict.fromkeys([FREQUENCY, CONTEXT, method])
        }
        bits = {name: float(model.mixture.surprise(split.test).mean()) for name, model in models.items()}
        not_normal = sum(models[method].judge(mask).label != "normal" for mask in split.test)
        summary = (
            f"Learned from {len(split.training):,} masks. Bits per pixel on {len(split.test):,} others: "
            f"{', '.join(f'{name} {own:.3f}' for name, own in bits.items())}. "
            f"The model calls {not_normal:,} of those changed or unknown."
        )
        if bits[best := min(bits, key=bits.__getitem__)] < bits[method]:
            summary += f" --method {best} does better."
        facts = {"bits_per_pixel": bits, "tested": len(split.test), "not_normal": not_normal}
        return Trained(models[method], summary, facts=facts)

    def predict(self, model: MaskModel, task: Task) -> Iterable[Prediction]:
        for name in task.options:
            raise InputError(f'The option "{name}" is for training.')

        def judge(path: Path) -> Prediction:
            label, score, _, reason = model.judge(read_mask(path, max(model.shape), model.shape))
            confidence = 0.0 if reason else max(score, 1) / (score + 1)
            return Prediction(str(path), label, round(confidence, 4), round(score, 4), reason)

        return each_file(PHOTO_FILES, task, judge)


def read_split(task: Task, side: int) -> Split:
    """Read the masks in order of name, and split those of each sub-folder by themselves."""
    paths = [path for given in task.paths for path in PHOTO_FILES.under(given)]
    if not paths:
        raise InputError(f"There are no pictures in {task.paths[0]}.")
    shape = read_mask(paths[0], side).shape
    folders = groupby(sorted(paths, key=lambda path: path.parent), lambda path: path.parent)
    split = split_in_order(np.stack([read_mask(path, side, shape) for path in own]) for _, own in folders)
    if len(split.training) < _LEAST_TRAINING or not len(split.validation):
        raise InputError("There are too few masks to learn from and test on. Put 20 or more in one folder.")
    return split


MASKS = Masks()
