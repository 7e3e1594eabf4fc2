"""Names the sounds in a stream of clips, wherever the clips are cut."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Floats32
from vedette.signals.sound.frames import NOTHING, STEP_S, steps
from vedette.signals.sound.model import UNKNOWN, SoundModel, Verdict
from vedette.signals.sound.sounds import (
    LONGEST,
    PAUSE,
    PIECE,
    Sound,
    background_of,
    pieces_of,
    spans_of,
    steady,
)

_MEMORY = steps(5)
"""The background is taken from so many frames before a clip, and from the clip."""
_FADED = 10
"""A sound that is so many times fainter than at its height may be over, though no pause has shown it yet."""


class Heard(NamedTuple):
    label: str
    age_s: float
    """How long before the clip's end the sound was over."""


class Listener:
    def __init__(self, model: SoundModel) -> None:
        self._model = model
        self._recent: Floats32 = np.empty((0, 0), np.float32)
        self._unjudged = 0
        """So many of the recent frames belong to a sound that is still going on."""
        self._lengths: deque[int] = deque(maxlen=3)

    def hear(self, bands: Floats32, length: int) -> list[Heard]:
        """Return the sounds that ended in a clip of so many samples, or else what the background is.

        A recorder cuts clips to one length, through any word, so a sound at the end waits for the next clip.
        A clip of another length may have been cut to its word, and may have no next.
        """
        may_be_whole = length not in self._lengths
        self._lengths.append(length)
        if bands.shape[1] != self._recent.shape[1]:
            self._recent, self._unjudged = bands[:0], 0
        recent = np.concatenate([self._recent, bands])
        self._recent = recent[-_MEMORY:].copy()
        fresh = recent[-len(bands) - self._unjudged :]
        heard = list(self._events(fresh, background_of(recent), may_be_whole))
        return heard or [Heard(self._background(), 0.0)]

    def _events(self, fresh: Floats32, background: Floats32, may_be_whole: bool) -> Iterator[Heard]:
        def judged(bands: Floats32) -> list[tuple[Verdict, int]]:
            return [(self._model.judge(Sound(piece, background)), len(piece)) for piece in pieces_of(bands)]

        def is_known(pieces: list[tuple[Verdict, int]]) -> bool:
            return any(verdict.is_known for verdict, _ in pieces)

        carried, self._unjudged = self._unjudged, 0
        for span in spans_of(fresh, background):
            age = len(fresh) - span.stop
            is_open = age < PAUSE and span.stop - span.start <= LONGEST
            is_due = not is_open or (may_be_whole and _has_faded(fresh[span.start :], background))
            pieces = judged(fresh[span]) if is_due else []
            if is_due and may_be_whole and not is_known(pieces) and span.start < carried < span.stop:
                pieces = judged(fresh[carried : span.stop])
            if is_open and not is_known(pieces):
                self._unjudged = len(fresh) - span.start
                return
            age += sum(length for _, length in pieces)
            for verdict, length in pieces:
                age -= length
                yield Heard(self._model.name(verdict), age * STEP_S)

    def _background(self) -> str:
        latest = self._recent[-PIECE:]
        if not self._model.steady_powers.any() or latest.sum() < NOTHING:
            return UNKNOWN
        return self._model.name(self._model.judge(steady(latest)))


def _has_faded(bands: Floats32, background: Floats32) -> bool:
    powers = (bands - background).clip(0).sum(axis=1)
    return bool(powers[-1] * _FADED < powers.max())
