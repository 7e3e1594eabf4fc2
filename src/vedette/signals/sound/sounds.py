"""Cuts what is heard into sounds: those that stand out from the background, and those that go on."""

from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Floats32
from vedette.signals.sound.frames import HERTZ, NOTHING, moving_mean, steps

_EDGES_HZ = 700 * ((1 + 100 / 700) * np.exp(0.069 * np.arange(34)) - 1)
"""The edges of 32 bands from 100 to 7,100 Hz, on the mel scale. The first 24 end at 3,790 Hz."""
_BANDS = np.array(
    [np.interp(HERTZ, _EDGES_HZ[at : at + 3], [0, 1, 0]) for at in range(len(_EDGES_HZ) - 2)], np.float32
).T

PAUSE = steps(0.25)
"""A shorter pause is part of a sound, as the one in "six" is."""
LONGEST = steps(2.0)
PIECE = steps(1.0)
"""What goes on for longer than any word is judged in pieces of this length."""
AUDIBLE = 1.8
"""A frame is part of a sound if its bands have so many times the background's power, on average."""

_STANDS_OUT = 3.0
"""A sound must reach this at its height."""
_MARGIN = 3
_QUIETEST, _QUIETEST_TO_MEAN = 0.15, 1.4
"""The background is this quantile of each band, which for plain noise is so much less than its mean."""
_RANGE = 1e-4
"""What is 40 dB below the loudest moment counts as background, however still the room is."""


class Sound(NamedTuple):
    bands: Floats32
    """A row of powers per frame."""
    background: Floats32
    """The part of each band's power that is not the sound's own."""
    is_steady: bool = False
    """Whether it is the background itself."""

    @property
    def power(self) -> float:
        return float(self.bands.sum(axis=1).mean())

    @property
    def energy(self) -> float:
        return float((self.bands - self.background).clip(0).sum())


def bands_of(frames: Floats32, rate: float) -> Floats32:
    """Return the powers in those bands that the rate can fill."""
    return frames @ _BANDS[:, _EDGES_HZ[2:] < 0.49 * rate]


def background_of(bands: Floats32) -> Floats32:
    quietest = np.quantile(moving_mean(bands, 5), _QUIETEST, axis=0)
    return np.asarray(_QUIETEST_TO_MEAN * quietest + NOTHING, np.float32)


def spans_of(bands: Floats32, background: Floats32) -> list[slice]:
    """Return the frames of each sound that stands out."""
    heights = moving_mean((bands / (background + _RANGE * bands.mean(axis=1).max())).mean(axis=1), 3)
    audible = np.flatnonzero(heights > AUDIBLE)
    runs = np.split(audible, np.flatnonzero(np.diff(audible) > PAUSE) + 1)
    return [
        slice(max(run[0] - _MARGIN, 0), min(run[-1] + 1 + _MARGIN, len(bands)))
        for run in runs
        if len(run) and heights[run].max() > _STANDS_OUT
    ]


def pieces_of(bands: Floats32) -> list[Floats32]:
    return np.array_split(bands, round(len(bands) / PIECE)) if len(bands) > LONGEST else [bands]


def steady(bands: Floats32) -> Sound:
    return Sound(bands, np.full(bands.shape[1], NOTHING, np.float32), is_steady=True)


def sounds_in(bands: Floats32) -> list[Sound]:
    """Return what a recording is of: the loudest sounds that stand out, or else the background in pieces."""
    background = background_of(bands)
    spans = spans_of(bands, background)
    sounds = [Sound(piece, background) for span in spans for piece in pieces_of(bands[span])]
    if not sounds:
        return [steady(piece) for piece in pieces_of(bands) if piece.sum() > NOTHING]
    # A breath or a click beside a word is no example of that word.
    most = max(sound.energy for sound in sounds)
    return [sound for sound in sounds if sound.energy >= most / 10]
