"""Recordings of sounds and words, for `vedette train` and `predict`."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, structs

from vedette.core.arrays import Floats32
from vedette.core.errors import InputError
from vedette.core.words import count
from vedette.formats.folders import Files
from vedette.formats.waveforms.files import read_waveform
from vedette.learn.trainers import Prediction, Task, Trained, Trainer, each_file
from vedette.signals.sound.frames import Framer, check_clip, moving_mean, steps
from vedette.signals.sound.model import NORMAL, UNKNOWN, SoundModel, overall
from vedette.signals.sound.sounds import Sound, bands_of, sounds_in
from vedette.signals.sound.training import METHOD, MOST_OF_A_LABEL, evenly, failed_takes, train

_RECORDINGS = Files("WAV file", {".wav"})
_Tolerance = Annotated[float, Meta(ge=0.5, le=10)]
_SWELL = 10
"""A recording comes and goes if its loudest tenth of a second has so many times its quietest's power."""


class Sounds(Trainer[SoundModel]):
    examples = "sounds"
    models = (SoundModel,)
    methods = (METHOD,)
    options = ("tolerance",)
    is_particular = True

    def suits(self, task: Task) -> bool:
        """Return whether some label's WAV files come and go, which a machine's vibration does not."""
        if task.method is not None or task.options:
            return task.method == METHOD or (task.method is None and "tolerance" in task.options)
        if not all(path.is_dir() for path in task.paths):
            return False
        folders = [one for path in task.paths for one in path.iterdir() if one.is_dir()]
        if any(folder.name.casefold() in (NORMAL, "healthy") for folder in folders):
            return False  # A machine's recordings come and go too, if they begin before it runs.
        tried = ([_swells(path) for path in evenly(_RECORDINGS.under(one), 5)] for one in folders)
        return any(2 * sum(own) > len(own) for own in tried)

    def train(self, task: Task) -> Trained:
        tolerance = _tolerance(task)
        are_folders = all(path.is_dir() for path in task.paths)
        if not (found := _RECORDINGS.by_label(task.paths, task.note) if are_folders else None):
            raise InputError(f"{task.paths[0]} needs a sub-folder of WAV files for each sound or word.")
        if task.method is None:
            task.note("Took these for sounds or words. For a machine's vibration, give --method signatures.")
        labelled = {label: _usable(label, paths, task) for label, paths in found.items()}
        model, report = train(labelled, tolerance, task.progress)
        recordings = sum(map(len, labelled.values()))
        summary = f"Learned to hear {', '.join(model.labels)}, from {count(recordings, 'recording')}."
        return Trained(model, summary, report, {"recordings": recordings})

    def predict(self, model: SoundModel, task: Task) -> Iterator[Prediction]:
        if task.options:
            model = structs.replace(model, tolerance=_tolerance(task))

        def judge(path: Path) -> Prediction:
            if not (sounds := sounds_in(_read(path))):
                return Prediction(str(path), UNKNOWN, 0.0, reason="silent")
            verdict = overall(sounds, [model.judge(sound) for sound in sounds])
            label, confidence = model.name(verdict), round(verdict.confidence, 4)
            if model.labels == (NORMAL,):
                return Prediction(str(path), label, confidence, round(min(verdict.strangeness, 10), 4))
            if label == UNKNOWN:
                return Prediction(str(path), label, 0.0, reason="unlike what was taught")
            return Prediction(str(path), label, confidence)

        return each_file(_RECORDINGS, task, judge)


def _tolerance(task: Task) -> float:
    try:
        return float(msgspec.convert(task.options.get("tolerance", 1), _Tolerance, strict=False))
    except msgspec.ValidationError as error:
        raise InputError("The tolerance is a number from 0.5 to 10, and 1 by default.") from error


def _usable(label: str, paths: list[Path], task: Task) -> list[list[Sound]]:
    """Return the sounds of each recording that can be an example of the label."""
    if len(paths) > MOST_OF_A_LABEL:
        task.note(f'Took {MOST_OF_A_LABEL} of the {len(paths):,} recordings of "{label}", evenly spread.')
    read = {}
    for path in evenly(paths, MOST_OF_A_LABEL):
        try:
            if not (sounds := sounds_in(_read(path))):
                raise InputError(f"{path} is silent.")
            read[path] = evenly(sounds, MOST_OF_A_LABEL)
        except InputError as error:
            task.note(f"{error} It was left out.")
    if not read:
        raise InputError(f'No recording of "{label}" can be used.')
    for path in compress(read, failed_takes(label, list(read.values()))):
        task.note(f"Nothing in {path} stands out from its background. It was left out.")
    return list(read.values())


def _read(path: Path) -> Floats32:
    if path.suffix.lower() not in _RECORDINGS.suffixes:
        raise InputError(f"{path} is not a WAV file.")
    clip = read_waveform(path)
    try:
        check_clip(clip)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return bands_of(Framer().frames(clip), clip.rate)


def _swells(path: Path) -> bool:
    try:
        powers = moving_mean(_read(path).sum(axis=1), steps(0.1))
    except InputError:
        return False
    return bool(powers.max() > _SWELL * np.quantile(powers, 0.1))


SOUNDS = Sounds()
