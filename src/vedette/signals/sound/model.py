"""The sounds or words that were taught, as they are saved, and the judgement of a new one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from vedette.core.arrays import Floats, Floats32, Ints
from vedette.signals.sound.likeness import distances
from vedette.signals.sound.sounds import Sound

UNKNOWN, NORMAL, CHANGED = "unknown", "normal", "changed"

USUAL_SPREAD = 0.35
"""Two takes of a word are about so far apart. This and the next three were chosen on spoken digits."""
_SPREADS = 0.25, 0.6
_UNRELATED = 0.85
"""The distance between sounds that have nothing to do with each other."""
_LIMIT = 0.565
_NEIGHBOURS = 2
_LOUDER = 30
"""A steady sound is itself within 15 dB. Shape alone would take a still room for a running fan."""


class Verdict(NamedTuple):
    nearest: str
    strangeness: float
    """Above 1, the sound is not the nearest label's either."""

    @property
    def is_known(self) -> bool:
        return self.strangeness <= 1

    @property
    def confidence(self) -> float:
        """Return how far it is from the limit, on either side, from a half to 1. It is no probability."""
        known = 1 / (1 + min(self.strangeness, 10) ** 12)
        return max(known, 1 - known)


class SoundModel(Struct, frozen=True, tag_field="kind", tag="sound"):
    """Each array has a row per example."""

    labels: tuple[str, ...]
    truth: Ints
    outlines: Floats32
    spreads: Floats
    """How far the example is from its label's nearest others."""
    steady_powers: Floats
    """The power of an example that is steady, and 0 for one that comes and goes."""
    tolerance: float = 1.0
    """The limit between known and unknown is multiplied by this."""

    def __post_init__(self) -> None:
        rows = {self.truth.shape, self.outlines.shape[:-2], self.spreads.shape, self.steady_powers.shape}
        if len(rows) > 1 or np.unique(self.truth).tolist() != list(range(len(self.labels))):
            raise ValueError("its examples don't fit its labels")

    def name(self, verdict: Verdict) -> str:
        """Return the label. A model that knows only what is normal calls all else changed."""
        if verdict.is_known:
            return verdict.nearest
        return CHANGED if self.labels == (NORMAL,) else UNKNOWN

    def judge(self, sound: Sound) -> Verdict:
        return self.weigh(sound, distances(sound, self.outlines))

    def weigh(self, sound: Sound, apart: Floats32) -> Verdict:
        """Judge a sound by its distances. It is known if it is near one label, and far from the others."""
        fits = (self.steady_powers < _LOUDER * sound.power) & (sound.power < _LOUDER * self.steady_powers)
        if not sound.is_steady:
            fits |= self.steady_powers == 0
        allowance = (self.spreads.clip(*_SPREADS) / USUAL_SPREAD) ** 0.4
        own = self._by_label(np.where(fits, apart / allowance, np.inf))
        best = int(own.argmin())
        others = np.delete(self._by_label(apart), best).clip(1e-3, _UNRELATED)
        contrast = np.sqrt(others.mean() / _UNRELATED) if len(others) else 1
        return Verdict(self.labels[best], float(own[best] / contrast / _LIMIT / self.tolerance))

    def _by_label(self, apart: Floats | Floats32) -> Floats:
        return np.array([nearest_mean(apart[self.truth == each]) for each in range(len(self.labels))])


def nearest_mean(apart: Floats | Floats32) -> float:
    """Return the mean of the smallest distances, so that one odd example decides nothing."""
    nearest = np.sort(apart[np.isfinite(apart)])[:_NEIGHBOURS]
    return float(nearest.mean()) if len(nearest) else np.inf


def overall(sounds: Sequence[Sound], verdicts: Sequence[Verdict]) -> Verdict:
    """Return the verdict on a whole recording: a typical one of those that have most of its energy."""
    energies: dict[str | None, float] = defaultdict(float)
    answers = [verdict.nearest if verdict.is_known else None for verdict in verdicts]
    for sound, answer in zip(sounds, answers, strict=True):
        energies[answer] += sound.energy
    winner = max(energies, key=energies.__getitem__)
    agreeing = [verdict for verdict, answer in zip(verdicts, answers, strict=True) if answer == winner]
    return sorted(agreeing, key=lambda verdict: verdict.strangeness)[len(agreeing) // 2]
