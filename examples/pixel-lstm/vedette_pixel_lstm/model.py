"""What is saved: a model of pixels for each style of mask, and how surprising a normal mask may be."""

import math
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import log_expit, logsumexp

from vedette.core.arrays import Flags, Floats, Floats32
from vedette.core.extensions import needing
from vedette_pixel_lstm.counts import Counts


class Lstm(Struct, frozen=True, tag="lstm"):
    units: int
    position: bool
    weights: dict[str, np.ndarray]

    def logits(self, masks: Flags) -> Floats32:
        return self._run(masks, draws=False)

    def draw(self, chances: Floats) -> Flags:
        return self._run(chances, draws=True) > 0

    def _run(self, given: Any, draws: bool) -> Floats32:
        with needing("neural"):
            from vedette.papers.neural import run
            from vedette_pixel_lstm.network import PixelLstm
        return run(PixelLstm(self.units, self.position, draws), self.weights, given)


Style = Counts | Lstm
"""`logits` gives each pixel's log-odds from the pixels before it. `draw` takes a uniform number per pixel."""


class Mixture(Struct, frozen=True):
    styles: list[Style]
    shares: list[float]

    def bits(self, masks: Flags) -> Floats:
        """Return -log2 p(pixel | earlier pixels) for every pixel. A mask's style is not given away."""
        signs = np.where(masks, 1.0, -1.0)
        own = np.stack([log_expit(signs * style.logits(masks)) for style in self.styles])
        # p(pixels so far) = sum over styles of share * p(pixels so far | style)
        so_far = own.reshape(*own.shape[:2], -1).cumsum(axis=-1) + np.log(self.shares)[:, None, None]
        nats: Floats = -np.diff(logsumexp(so_far, axis=0), prepend=0)
        return nats.reshape(masks.shape) / math.log(2)

    def surprise(self, masks: Flags) -> Floats:
        """Return each mask's bits per pixel."""
        return np.asarray(self.bits(masks).mean(axis=(1, 2)))

    def draw(self, shape: tuple[int, ...], random: np.random.Generator) -> Flags:
        """Sample a stack of masks. Taking the likeliest pixel instead would give one mask, often blank."""
        chances, chosen = random.random(shape), random.choice(len(self.styles), shape[0], p=self.shares)
        return np.stack([style.draw(chances) for style in self.styles])[chosen, np.arange(shape[0])]


class Judged(NamedTuple):
    label: str
    score: float
    """Surprise as a multiple of the limit, so over 1 is a change."""
    bits: Floats
    reason: str | None = None


class MaskModel(Struct, frozen=True, tag_field="kind", tag="pixel-masks"):
    mixture: Mixture
    limit: float
    """A normal mask has at most this many bits per pixel."""
    known: np.ndarray
    """The training masks, against which a drawing is checked for being a copy."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.known.shape[1:]

    def judge(self, mask: Flags) -> Judged:
        bits = self.mixture.bits(mask[None])[0]
        if (score := float(bits.mean()) / self.limit) > 1:
            return Judged("changed", score, bits)
        # A blank mask is easy to predict, so little surprise is not enough to call one normal.
        covered = self.known.sum(axis=(1, 2))
        if not covered.min() <= mask.sum() <= covered.max():
            return Judged("unknown", score, bits, "too empty" if mask.sum() < covered.min() else "too full")
        return Judged("normal", score, bits)
