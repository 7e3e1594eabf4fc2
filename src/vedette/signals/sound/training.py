"""Chooses the examples that a model keeps, and tests it on each recording without that recording's own."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import NamedTuple, TypeVar

import numpy as np

from vedette.core.arrays import Floats32, Ints
from vedette.learn.report import Report, count_confusion, mean_f1
from vedette.signals.sound.likeness import distances, outline_of
from vedette.signals.sound.model import NORMAL, UNKNOWN, USUAL_SPREAD, SoundModel, nearest_mean, overall
from vedette.signals.sound.sounds import Sound

METHOD = "sound"
MOST_OF_A_LABEL = 100
"""Every sound that is heard is compared with every example."""

Item = TypeVar("Item")


class _Example(NamedTuple):
    label: int
    recording: int
    sound: Sound


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    taken = min(len(items), most)
    return [items[at * len(items) // taken] for at in range(taken)]


def failed_takes(label: str, recordings: Sequence[Sequence[Sound]]) -> list[bool]:
    """Return which recordings lack the sound that most have. They would teach that a still room makes it."""
    are_steady = [sounds[0].is_steady for sounds in recordings]
    comes_and_goes = 2 * sum(are_steady) <= len(recordings) and label not in (UNKNOWN, NORMAL)
    return [comes_and_goes and is_steady for is_steady in are_steady]


def train(
    labelled: Mapping[str, Sequence[Sequence[Sound]]],
    tolerance: float = 1.0,
    progress: Callable[[float], None] = lambda share: None,
) -> tuple[SoundModel, Report | None]:
    """Learn from each label's recordings, each given as the sounds in it."""
    examples: list[_Example] = []
    numbers = count()
    for label, (name, recordings) in enumerate(labelled.items()):
        takes = zip(recordings, failed_takes(name, recordings), numbers, strict=False)
        own = [_Example(label, at, one) for take, has_failed, at in takes if not has_failed for one in take]
        examples += evenly(own, MOST_OF_A_LABEL)
    truth, sources = np.array([(one.label, one.recording) for one in examples]).T
    sounds = [one.sound for one in examples]
    shared = min(len(sound.background) for sound in sounds)  # Or it would learn how each was recorded.
    outlines = np.array([outline_of(sound, shared) for sound in sounds])

    apart = np.empty((len(sounds),) * 2, np.float32)
    for row, sound in enumerate(sounds):
        apart[row] = np.where(sources == sources[row], np.inf, distances(sound, outlines))
        progress((row + 1) / len(sounds))
    spreads = np.array([nearest_mean(row[truth == label]) for row, label in zip(apart, truth, strict=True)])
    model = SoundModel(
        labels=tuple(labelled),
        truth=truth,
        outlines=outlines,
        spreads=np.where(np.isfinite(spreads), spreads, USUAL_SPREAD),
        steady_powers=np.array([sound.power * sound.is_steady for sound in sounds]),
        tolerance=tolerance,
    )
    is_testable = len(labelled) > 1 and np.isfinite(spreads).all()
    return model, _report(model, sounds, sources, apart) if is_testable else None


def _report(model: SoundModel, sounds: Sequence[Sound], sources: Ints, apart: Floats32) -> Report:
    names, pairs = list(dict.fromkeys([*model.labels, UNKNOWN])), []
    for rows in (np.flatnonzero(sources == source).tolist() for source in np.unique(sources)):
        own = [sounds[row] for row in rows]
        verdict = overall(own, [model.weigh(sounds[row], apart[row]) for row in rows])
        pairs.append((model.truth[rows[0]], names.index(model.name(verdict))))
    truth, said = np.transpose(pairs)
    confusion = count_confusion(truth, said, len(names))
    tried = {METHOD: mean_f1(confusion)}
    return Report.of(confusion, names, METHOD, "recordings that were left out in turn", tried)
