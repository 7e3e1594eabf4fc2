"""The networks of two papers, both in Computational Intelligence in Information Systems (CIIS 2018).

Sohaib and Kim, "Higher order spectral analysis of vibration signals and convolutional neural network for
the fault diagnosis of an induction motor bearings", and Hasan, Sohaib and Kim, "1D CNN-based transfer
learning model for bearing fault diagnosis under variable working conditions". Neither gives its sizes,
estimator or rates, so those are ours, as is the scaling of each input to the same loudness.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal, Self

import numpy as np
from msgspec import Struct, structs

from vedette.core.arrays import Floats, Floats32, Ints
from vedette.core.extensions import needing
from vedette.signals.bearings.recordings import Recording
from vedette.signals.bearings.spectra import TINY, frames_of, rate_for, resampled, spread_frames

Method = Literal["bispectrum", "cnn"]

EPOCHS = {"bispectrum": 30, "cnn": 80, "transfer": 16}
FRAME, STEP = 1024, 30
PIECE = 128
USUAL_RPM = 1800.0

_INPUTS = {"bispectrum": 400, "cnn": 2000}
"""The most that a network is fitted to, shared evenly between the labels."""
_HEARD = 16
"""A recording is judged by so many inputs."""


def bispectrum(pieces: Floats) -> np.ndarray:
    """The mean over the pieces of X(k1) X(k2) X*(k1 + k2)."""
    lines = np.fft.fft(pieces)
    places = np.arange(lines.shape[1])
    sums = (places[:, None] + places) % len(places)
    return np.asarray((lines[:, :, None] * lines[:, None, :] * lines[:, sums].conj()).mean(axis=0))


def revolution(rate: float, rpm: float) -> int:
    """In samples."""
    return round(rate * 60 / rpm)


def inputs_of(method: Method, recording: Recording, top_hz: float, most: int) -> Floats32:
    """A bispectrum for each revolution, or the spectrum of each frame."""
    samples = resampled(recording.samples, recording.rate, top_hz)
    if method == "bispectrum":
        length = max(revolution(rate_for(top_hz), recording.rpm or USUAL_RPM), PIECE)
        turns = _equally_loud(spread_frames(_at_least(samples, PIECE), length, most))
        images = [bispectrum(frames_of(turn, PIECE, PIECE // 2) * np.hanning(PIECE)) for turn in turns]
        return np.fft.fftshift(np.log1p(np.abs(images)), axes=(1, 2)).astype(np.float32)[..., None]
    frames = frames_of(_at_least(samples, FRAME), FRAME, STEP)
    frames = _equally_loud(frames[np.linspace(0, len(frames) - 1, min(most, len(frames))).astype(np.int64)])
    # Without the logarithm, a few strong lines decide, and those move with the load.
    magnitudes = np.abs(np.fft.rfft(frames * np.hanning(FRAME))[:, : FRAME // 2, None])
    return np.log(magnitudes + 0.3).astype(np.float32)


class Network(Struct, frozen=True):
    method: Method
    top_hz: float
    labels: int
    mean: float
    spread: float
    """Inputs are standardised as those of the first machine were."""
    weights: dict[str, np.ndarray]

    @classmethod
    def untrained(cls, method: Method, top_hz: float, labels: int, recordings: Sequence[Recording]) -> Self:
        inputs = np.vstack(
            [inputs_of(method, one, top_hz, 1) for one in recordings[:: 1 + len(recordings) // 100]]
        )
        return cls(method, top_hz, labels, float(inputs.mean()), float(inputs.std()), {})

    def transferred(self, labels: int) -> Self:
        """With a new output layer, for another machine's labels."""
        kept = {name: array for name, array in self.weights.items() if "/output/" not in name}
        return structs.replace(self, labels=labels, weights=kept)

    def fitted(
        self,
        recordings: Sequence[Recording],
        truth: Ints,
        epochs: int,
        frozen: bool = False,
        seed: int = 0,
        progress: Callable[[float], None] = lambda share: None,
    ) -> Self:
        """Carries on from the weights that it has. `frozen` leaves the first convolution as it is."""
        with needing("neural"):
            import optax

            from vedette.learn import neural
        each = np.maximum(_INPUTS[self.method] // self.labels // np.bincount(truth)[truth], 1)
        inputs = [self.inputs(one, most) for one, most in zip(recordings, each.tolist(), strict=True)]
        fitted = neural.fit(
            _layers(self.method, self.labels),
            (np.vstack(inputs), np.repeat(truth, [*map(len, inputs)])),
            optimiser=optax.sgd(0.01, momentum=0.9) if self.method == "cnn" else optax.adam(1e-3),
            epochs=epochs,
            batch_size=64,
            start=self.weights,
            frozen=["conv1"] if frozen else [],
            seed=seed,
            progress=progress,
        )
        return structs.replace(self, weights=fitted.weights)

    def inputs(self, recording: Recording, most: int) -> Floats32:
        return (inputs_of(self.method, recording, self.top_hz, most) - self.mean) / self.spread

    def outputs(self, inputs: Floats32) -> Floats32:
        with needing("neural"):
            from vedette.learn import neural
        return neural.run(_layers(self.method, self.labels), self.weights, inputs)

    def probabilities(self, recording: Recording) -> Floats:
        logits = self.outputs(self.inputs(recording, _HEARD)).astype(np.float64)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray((odds / odds.sum(axis=1, keepdims=True)).mean(axis=0))


def _at_least(samples: Floats, length: int) -> Floats:
    return np.pad(samples, (0, max(length - len(samples), 0)))


def _equally_loud(frames: Floats) -> Floats:
    return np.asarray(
        (frames - frames.mean(axis=1, keepdims=True)) / (frames.std(axis=1, keepdims=True) + TINY)
    )


@cache
def _layers(method: Method, labels: int) -> Any:
    from flax import linen

    pool: Any = linen.max_pool

    class Bispectrum(linen.Module):
        @linen.compact
        def __call__(self, maps: Any, training: bool) -> Any:
            for name, filters in (("conv1", 16), ("conv2", 32)):
                maps = linen.relu(linen.Conv(filters, (5, 5), padding="VALID", name=name)(maps))
                maps = pool(maps, (2, 2), (2, 2))
            hidden = linen.relu(linen.Dense(64, name="dense")(maps.reshape(len(maps), -1)))
            return linen.Dense(labels, name="output")(hidden)

    class Spectra(linen.Module):
        @linen.compact
        def __call__(self, lines: Any, training: bool) -> Any:
            maps = linen.relu(linen.Conv(32, (16,), name="conv1")(lines))
            maps = pool(linen.Dropout(0.25)(maps, not training), (4,), (4,))
            return linen.Dense(labels, name="output")(maps.reshape(len(maps), -1))

    return Bispectrum() if method == "bispectrum" else Spectra()
