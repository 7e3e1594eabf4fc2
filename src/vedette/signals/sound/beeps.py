"""Finds the evacuation signal of ISO 8201: three beeps of half a second, a second apart, and a pause.

Each pitch that an alarm may have is followed as a *track*. A *group* is three beeps on one track, with none
in the second before or after. A lorry that reverses makes no group, and a microwave makes only one.
"""

from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Flags, Floats32
from vedette.signals.sound.frames import HERTZ, decibels, moving_mean, steps

_BINS = np.r_[15:20, 80:135:2]
"""From 470 to 590 Hz, for the alarms that are made to wake sleepers, and from 2.5 to 4.2 kHz."""
_LOWER, _HIGH = slice(8, 80), slice(80, 126)
_PEAK_OF_NOISE_DB = 7.0
"""The highest of the high bins is so far above their median by chance."""
_WARBLING = len(_BINS)
"""This last track follows the highest peak from 2.5 to 3.9 kHz, for a sounder that warbles."""

_PERIODS_S = (0.88, 0.94, 1.0, 1.06, 1.12)
"""The standard allows a tenth either way."""
_GLANCE = steps(0.16)
"""A track is sampled by its mean over so many frames. The places below are in periods from the first beep."""
_BEEPS = ((0.15, 0.35), (1.15, 1.35), (2.15, 2.35))
_GAPS = (0.85, 1.85)
"""Late in each gap, when the echo has faded."""
_NO_FOURTH = (3.15, 3.35)
_BEFORE = (-0.85, -0.65)
_AROUND = (-0.5, -0.35, -0.15, 2.85, 3.0, 3.5, 3.65)
_IN_BEEPS, _IN_PAUSES = sum(_BEEPS, ()), _GAPS + _NO_FOURTH + _BEFORE + _AROUND
_NEXT_GROUP = steps(3.4), steps(7.0)
"""The standard has 4 seconds. An alarm that speaks between its groups takes longer."""
REACH = _NEXT_GROUP[1] + steps(5.5)
"""So many frames hold any two groups that belong together."""

_CONTRAST_DB = 4.0
"""The faintest beep is so far above the loudest pause. Noise alone does that once, but hardly twice."""
_PROMINENCE_DB = 4.0
_UNEVENNESS_DB, _FLUTTER_DB = 7.0, 2.0
"""A sounder's beeps are alike, and each is level. Without these two, some music has the same rhythm."""


class Signal(NamedTuple):
    track: int
    level_db: float


def _weights(offsets: range) -> Floats32:
    apart = np.arange(len(HERTZ))[:, None] - _BINS
    return np.asarray(np.isin(apart, offsets) / len(offsets), np.float32)


_OWN, _BELOW, _ABOVE = _weights(range(-1, 2)), _weights(range(-8, -2)), _weights(range(3, 9))
_MEAN_OF_LOGS_DB = 2.0
"""The mean of noise's levels is so far below the level of its mean."""


def tracks_of(frames: Floats32) -> Floats32:
    """Return, by frame and track, the level and how far it stands out from the pitches beside it, in dB."""
    levels, own = decibels(frames), decibels(frames @ _OWN)
    beside = np.maximum(levels @ _BELOW, levels @ _ABOVE) + _MEAN_OF_LOGS_DB
    peak, middle = levels[:, _HIGH].max(axis=1), np.median(levels[:, _HIGH], axis=1)
    # A tune's overtones wander through that band too, but the notes themselves are louder.
    rival = np.maximum(middle + _PEAK_OF_NOISE_DB, levels[:, _LOWER].max(axis=1))
    own, beside = np.column_stack([own, peak]), np.column_stack([beside, rival])
    return np.stack([own, own - beside], axis=2)


def find_signal(tracks: Floats32, news: slice) -> Signal | None:
    """Return the loudest signal of which a part lies in the frames `news`. Frames that were lost are NaN."""
    glances = _glances(tracks)
    tonal = np.flatnonzero((glances[:, :, 1] > _PROMINENCE_DB).sum(axis=0) > 3 * _GLANCE)
    if not len(tonal):
        return None
    flutter = _glances(np.abs(tracks - glances)[:, tonal, :1])
    levels = np.max([_groups(glances[:, tonal], flutter, period_s) for period_s in _PERIODS_S], axis=0)
    found = []
    for place in np.flatnonzero(np.isfinite(levels).any(axis=0)):
        starts = np.flatnonzero(np.isfinite(levels[:, place]))
        firsts = starts[starts < news.stop]
        seconds = starts[starts + steps(4) > news.start]
        followers = np.searchsorted(seconds, np.add.outer(_NEXT_GROUP, firsts))
        if (followers[1] > followers[0]).any():
            found.append(Signal(int(tonal[place]), float(np.median(levels[starts, place]))))
    return max(found, key=lambda signal: (signal.track != _WARBLING, signal.level_db), default=None)


def _glances(tracks: Floats32) -> Floats32:
    """Return the mean around each frame, or NaN where too much was lost."""
    share = moving_mean(np.isfinite(tracks[:, :1, :1]).astype(np.float32), _GLANCE)
    share[share <= 0.25] = np.nan
    return moving_mean(np.nan_to_num(tracks), _GLANCE) / share


def _groups(glances: Floats32, flutter: Floats32, period_s: float) -> Floats32:
    """Return, by frame and track, the level of the group that begins there, or minus infinity."""
    margin = steps(4 * period_s)
    padded = np.pad(np.dstack([glances, flutter]), [(margin, margin), (0, 0), (0, 0)], constant_values=np.nan)
    level, prominence, fluttering = np.ascontiguousarray(np.moveaxis(padded, 2, 0))

    def at(measure: Floats32, places: tuple[float, ...]) -> Floats32:
        return np.stack([measure[margin + steps(place * period_s) :][: len(glances)] for place in places])

    def is_lost(places: tuple[float, ...]) -> Flags:
        return np.asarray(np.isnan(at(level[:, :1], places)).all(axis=0))

    # fmin and fmax pass over what was lost.
    def faintest(measure: Floats32) -> Floats32:
        return np.asarray(np.fmin.reduce(at(measure, _IN_BEEPS)))

    def contrast(measure: Floats32) -> Floats32:
        return np.asarray(faintest(measure) - np.fmax.reduce(at(measure, _IN_PAUSES)))

    # An echo keeps a pause tonal, and a bang makes it loud. So either measure may show the rhythm.
    is_group = (contrast(level) > _CONTRAST_DB) | (contrast(prominence) > _CONTRAST_DB)
    is_group &= faintest(prominence) > _PROMINENCE_DB
    is_group &= np.fmax.reduce(at(level, _IN_BEEPS)) - faintest(level) < _UNEVENNESS_DB
    is_group &= np.nansum(at(fluttering, _IN_BEEPS) - _FLUTTER_DB, axis=0) < 0
    is_group &= ~is_lost(_GAPS) & ~is_lost(_NO_FOURTH) & (sum(map(is_lost, (_BEFORE, *_BEEPS))) <= 1)
    return np.where(is_group, faintest(level), -np.inf)
