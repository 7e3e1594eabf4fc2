"""How unlike a sound is to each of many examples, by dynamic time warping (Sakoe and Chiba, 1978).

The examples are first given the sound's own loudness and background. So what noise hides in the sound is
hidden in them too, whatever the noise is, and none has to be foreseen in training.
"""

from functools import cache

import numpy as np

from vedette.core.arrays import Floats, Floats32
from vedette.signals.sound.frames import NOTHING
from vedette.signals.sound.sounds import AUDIBLE, Sound

_KEPT_STEPS = 28
_STEPS = 20
_WARP = 5
"""A step is matched with one at most so many away."""
_COEFFICIENTS = 18
_EDGE, _FLOOR = 3e-2, 4e-4
"""A sound begins and ends 15 dB below its loudest step, and a band that is 34 dB below is passed over."""
_MASK = 1.5
"""Up to so many times the background, a band's power is mostly chance."""
_COLOURING = 0.4
"""This share of a sound's mean spectrum is put down to the voice, the room and the microphone."""


def outline_of(sound: Sound, bands: int) -> Floats32:
    """Return the powers in the lowest bands at a fixed number of steps, as shares of the loudest step's."""
    powers = _stretched_whole(sound)[:, :bands]
    return np.asarray(powers / (powers.mean(axis=1).max() + NOTHING), np.float32)


def distances(sound: Sound, outlines: Floats32) -> Floats32:
    """Return the sound's distance from each outline, in the bands that both have."""
    shared = min(sound.bands.shape[1], outlines.shape[2])
    heard, background = _stretched_whole(sound)[:, :shared], sound.background[:shared]
    loudest = max(heard.mean(axis=1).max() - background.mean(), background.mean() / 10)
    background = background / loudest
    own = _cepstra(heard[None] / loudest, background)[0]
    return _warped(own, _cepstra(outlines[:, :, :shared] + background, background))


def _stretched_whole(sound: Sound) -> Floats32:
    return _stretched(sound.bands[None], np.zeros(1), np.full(1, len(sound.bands)), _KEPT_STEPS).squeeze(0)


def _stretched(sounds: Floats32, starts: Floats, ends: Floats, count: int) -> Floats32:
    """Return each sound's mean powers in `count` equal parts of the steps from its start to its end."""
    edges = np.linspace(starts, ends, count + 1, axis=1, dtype=np.float32)
    covered = (edges[:, :, None] - np.arange(sounds.shape[1], dtype=np.float32)).clip(0, 1)
    return np.asarray(np.diff(covered, axis=1) @ sounds / np.diff(edges)[:, :, None], np.float32)


def _cepstra(sounds: Floats32, background: Floats32) -> Floats32:
    """Cut each sound to its audible steps, and describe the shape of the spectrum at each."""
    levels = sounds @ np.full(len(background), 1 / len(background), np.float32)
    heights = sounds @ (1 / len(background) / (background + _FLOOR))
    is_audible = (levels > _EDGE) & (heights >= np.minimum(AUDIBLE, heights.max(axis=1, keepdims=True) / 2))
    starts, ends = is_audible.argmax(axis=1), _KEPT_STEPS - is_audible[:, ::-1].argmax(axis=1)
    powers = np.maximum(_stretched(sounds, starts, ends, _STEPS), _MASK * background) + _FLOOR
    cepstra = np.log(powers) @ _cosines(len(background))
    cepstra -= _COLOURING * cepstra.mean(axis=1, keepdims=True)
    # Only the direction is kept, since noise flattens a spectrum and would make all sounds seem alike.
    return np.asarray(cepstra / np.sqrt(np.einsum("esc,esc->es", cepstra, cepstra) + 1)[:, :, None])


@cache
def _cosines(bands: int) -> Floats32:
    """Return the cosine transform, with more weight on fine detail than on the tilt that a room changes."""
    orders = np.arange(_COEFFICIENTS)
    cosines = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, orders))
    return np.asarray(cosines / np.linalg.norm(cosines, axis=0) * np.sqrt(1 + orders), np.float32)


def _warped(own: Floats32, others: Floats32) -> Floats32:
    """Return the mean distance along the best path through the steps. A diagonal move counts twice."""
    by_step = np.ascontiguousarray(others.transpose(1, 2, 0))
    squares = (own**2).sum(axis=1)[:, None] + (by_step**2).sum(axis=1)[:, None] - 2 * own @ by_step
    costs = np.sqrt(squares.clip(0))
    totals = np.full((_STEPS + 1, _STEPS + 1, len(others)), np.inf, np.float32)
    totals[0, 0] = 0
    for row in range(_STEPS):
        for column in range(max(row - _WARP, 0), min(row + _WARP + 1, _STEPS)):
            cost, straight = costs[row, column], np.minimum(totals[row, column + 1], totals[row + 1, column])
            totals[row + 1, column + 1] = cost + np.minimum(straight, totals[row, column] + cost)
    return np.asarray(totals[-1, -1] / (2 * _STEPS))
