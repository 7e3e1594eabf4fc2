"""Spectra on one grid of times and frequencies, whatever a clip's rate and channels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vedette.core.arrays import Floats, Floats32
from vedette.core.errors import InputError, LimitError
from vedette.core.words import number
from vedette.formats.waveforms.waveform import Waveform

STEP_S = 0.016
"""The time from one frame to the next. A frame is twice as long."""
BIN_HZ = 1 / (2 * STEP_S)
HERTZ = BIN_HZ * np.arange(257)
"""The frequency of each of a frame's bins. Those that a clip's rate can't hold are empty."""
NOTHING = 1e-14
"""This power stands in for none under a logarithm. It is below the last bit of 16-bit samples."""
SILENCE = 1e-9
"""A microphone that is dead may still flip the last bit of 16, which gives less power than this."""

LOWEST_RATE = 7800
"""A little under the usual 8,000, which a cheap clock may miss."""
SHORTEST_S, LONGEST_S = 0.05, 600

_SAMPLES_AT_ONCE = 1 << 18


def steps(seconds: float) -> int:
    return round(seconds / STEP_S)


def decibels(power: Floats32) -> Floats32:
    return np.asarray(10 * np.log10(power + NOTHING), np.float32)


def seconds_of(clip: Waveform) -> float:
    return float(clip.samples.shape[1] / clip.rate)


def check_clip(clip: Waveform) -> None:
    if clip.rate < LOWEST_RATE:
        raise InputError(f"It has {number(clip.rate)} samples a second, and sound needs 8,000 or more.")
    if seconds_of(clip) < SHORTEST_S:
        raise InputError(f"It is too short. A clip must last {SHORTEST_S} seconds or more.")
    if seconds_of(clip) > LONGEST_S:
        raise LimitError(f"A clip may last {LONGEST_S // 60} minutes. Cut it into parts.")
    if np.ptp(clip.samples) > 1e12:
        raise InputError("Its samples are far beyond any full scale. Check how they are encoded.")


class Framer:
    """Cuts a stream of clips into frames, as if it were one recording."""

    def __init__(self) -> None:
        self._rate = 0.0
        self._rest: Floats = np.empty((0, 0))

    def frames(self, clip: Waveform) -> Floats32:
        """Return a row of powers per frame. They add up to the mean square of the samples.

        Channels are averaged as powers, since two microphones' samples could cancel a tone.
        """
        samples = clip.samples
        if (clip.rate, len(samples)) == (self._rate, len(self._rest)):
            samples = np.hstack([self._rest, samples])
        step, length = round(STEP_S * clip.rate), round(2 * STEP_S * clip.rate)
        count = (samples.shape[1] - length) // step + 1
        self._rate, self._rest = clip.rate, samples[:, count * step :].copy()

        alive = [channel for channel in samples if np.ptp(channel)]
        window, at_once = np.hanning(length), max(_SAMPLES_AT_ONCE // length, 1)
        powers = np.zeros((count, len(HERTZ)), np.float32)
        for channel in alive:
            cuts = sliding_window_view(channel, length)[::step]
            for first in range(0, count, at_once):
                part = cuts[first : first + at_once]
                spectra = np.fft.rfft((part - part.mean(axis=1, keepdims=True)) * window)[:, : len(HERTZ)]
                powers[first : first + at_once, : spectra.shape[1]] += np.abs(spectra) ** 2
        powers *= 2 / (length * (window @ window) * max(len(alive), 1))
        return powers


def moving_mean(rows: Floats32, width: int) -> Floats32:
    """Return, for each row, the mean of the `width` rows around it, or of as many of them as there are."""
    padded = np.pad(rows, [(width // 2, (width - 1) // 2)] + [(0, 0)] * (rows.ndim - 1))
    # Running sums would lose a faint sound that follows a loud one.
    sums = sum(padded[shift : shift + len(rows)] for shift in range(width))
    places = np.arange(len(rows))
    counts = np.minimum(places + (width + 1) // 2, len(rows)) - np.maximum(places - width // 2, 0)
    return np.asarray((np.transpose(sums) / counts).T, np.float32)
