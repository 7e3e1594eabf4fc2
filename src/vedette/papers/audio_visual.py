"""The networks of Goh, Lau and Lee, "Audio-Visual Speech Recognition System Using Recurrent Neural Network".

One recurrent branch reads a word's sound and another its mouth, and a third layer fuses their answers. The
paper's binary cross-entropy is replaced by the categorical one: with ten words, binary accuracy is 90% for a
network that says nothing.
"""

from typing import Any

import numpy as np
import optax
from flax import linen
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct

from vedette.core.arrays import Floats, Floats32, Ints
from vedette.papers import neural

_PRE_EMPHASIS = 0.97
_FRAME_S, _STEP_S = 0.025, 0.010
_FILTERS, _COEFFICIENTS = 26, 12
_BATCH = 60
_DROPPED = 0.15
"""Each branch is hidden from the fusion in this share of the examples, so that it leans on neither."""


class Recurrent(linen.Module):
    """A branch has 100 units. The fusion has as many as there are words."""

    words: int
    units: int

    @linen.compact
    def __call__(self, steps: Any, training: bool) -> Any:
        states: Any = linen.RNN(linen.OptimizedLSTMCell(self.units, name="memory"))(steps)
        return linen.Dense(self.words, name="words")(states[:, -1])


def cepstra(samples: Floats, rate: float) -> Floats32:
    """Return 12 mel-frequency cepstral coefficients for every 10 ms, less their means."""
    emphasised = samples[1:] - _PRE_EMPHASIS * samples[:-1]
    length = round(_FRAME_S * rate)
    frames = sliding_window_view(emphasised, length)[:: round(_STEP_S * rate)] * np.hamming(length)
    mels = np.log1p(np.fft.rfftfreq(length, 1 / rate) / 700)
    edges = np.linspace(0, mels[-1], _FILTERS + 2)
    filters = np.array([np.interp(mels, edges[at : at + 3], [0, 1, 0]) for at in range(_FILTERS)])
    levels = np.log(np.abs(np.fft.rfft(frames)) ** 2 @ filters.T + 1e-10)
    coefficients = dct(levels, norm="ortho")[:, :_COEFFICIENTS]
    # The higher ones vary less, and a network learns best from inputs of one size.
    sizes = 6 / np.sqrt(1 + np.arange(_COEFFICIENTS))
    return np.asarray((coefficients - coefficients.mean(axis=0)) / sizes, np.float32)


def fit_branch(steps: Floats32, truth: Ints, epochs: int = 10, rate: float = 0.01) -> neural.Weights:
    """`steps` has, for each example, its cepstra, or a row of edge pixels for each frame of its mouth."""
    return _fit(Recurrent(int(truth.max()) + 1, 100), steps, truth, epochs, rate)


def fit_fusion(heard: Floats32, seen: Floats32, truth: Ints, epochs: int = 30) -> neural.Weights:
    """Fit the fusion to the branches' scores, which should be of examples that they were not fitted to."""
    lots = np.random.default_rng(0).random((len(truth), 1))
    both = _joined(heard * (lots >= _DROPPED), seen * (lots < 1 - _DROPPED))
    return _fit(Recurrent(heard.shape[1], heard.shape[1]), both, truth, epochs, 0.01)


def scores(weights: neural.Weights, steps: Floats32) -> Floats32:
    """Return a row of logits per example."""
    units, words = weights["params/words/kernel"].shape
    return neural.run(Recurrent(words, units), weights, steps)


def fused_scores(weights: neural.Weights, heard: Floats32, seen: Floats32) -> Floats32:
    """A branch that has no signal is given as zeros."""
    return scores(weights, _joined(heard, seen))


def _joined(heard: Floats32, seen: Floats32) -> Floats32:
    """The paper's equation adds the two, and its prose concatenates them. This follows the prose."""
    # Logits as they are would saturate the gates.
    return np.asarray(np.hstack([heard, seen])[:, None] / 4, np.float32)


def _fit(network: Recurrent, steps: Floats32, truth: Ints, epochs: int, rate: float) -> neural.Weights:
    # At a steady rate, the last batch decides several points of accuracy.
    falling = optax.cosine_decay_schedule(rate, epochs * -(-len(truth) // _BATCH))
    descent = optax.chain(optax.clip_by_global_norm(1.0), optax.rmsprop(falling))
    return neural.fit(network, (steps, truth), optimiser=descent, epochs=epochs, batch_size=_BATCH).weights
