"""The feed-forward network of Jaidee and Pora, "Very Short-Term Solar Power Forecast using Data from NWP
Model", InCIT 2019: recent measurements and a weather forecast, 256 ReLUs, and an output for each lead.

It takes many times as long as all other methods together, so it only competes where there are outside inputs.
"""

from collections.abc import Sequence

import numpy as np

from vedette.core.arrays import Floats, Floats32
from vedette.learn.forecast.methods import BackTest, Trial

NETWORK = "neural network"
_HIDDEN, _BATCH, _EPOCHS, _PATIENCE = 256, 32, 50, 4
_RATE, _DECAY = 1e-3, 0.9
_FEWEST_CASES = 60


def try_network(test: BackTest, values: Floats, outside: Sequence[Floats]) -> Trial | None:
    """Two networks, each judged on the half that the other learned from. None if the history is too short."""
    if test.cases < _FEWEST_CASES:
        return None
    origins = np.append(test.origins, len(values) - 1)
    lags = np.rint(np.linspace(0, 1.5 * test.leads[-1], 7)).astype(np.int64)
    before, after = np.maximum(origins[:, None] - lags, 0), origins[:, None] + test.leads
    seen = np.hstack([values[before], *(one[slots] for one in outside for slots in (before, after))])
    seen = np.nan_to_num(seen - np.nansum(seen, axis=0) / np.maximum(np.isfinite(seen).sum(axis=0), 1))
    x = (seen / (seen.std(axis=0) + 1e-300)).astype(np.float32)
    scale = test.changes.std() + 1e-300
    y, known = (test.changes.T / scale).astype(np.float32), test.known.T.astype(np.float32)
    past, ahead = np.empty_like(y), np.zeros(len(test.leads))
    first, second = np.array_split(np.arange(len(y)), 2)
    for taught, judged in ((first, second), (second, first)):
        layers = _train(x[taught], y[taught], known[taught])
        past[judged] = _forward(layers, x[judged])[1]
        ahead += _forward(layers, x[-1:])[1][0] / 2
    return Trial(scale * past.T, scale * test.at_every_lead(ahead[None])[0])


def _forward(layers: list[Floats32], x: Floats32) -> tuple[Floats32, Floats32]:
    hidden = np.maximum(x @ layers[0] + layers[1], 0)
    return hidden, hidden @ layers[2] + layers[3]


def _train(x: Floats32, y: Floats32, known: Floats32) -> list[Floats32]:
    """RMSprop on the squared error, stopped early by the last fifth of the rows."""
    random = np.random.default_rng(0)
    first = random.normal(0, x.shape[1] ** -0.5, (x.shape[1], _HIDDEN))
    rest = (np.zeros(_HIDDEN), np.zeros((_HIDDEN, y.shape[1])), np.zeros(y.shape[1]))
    layers = [layer.astype(np.float32) for layer in (first, *rest)]
    squares = [np.zeros_like(layer) for layer in layers]
    split = len(x) * 4 // 5
    best, least, best_epoch = layers, np.inf, 0
    for epoch in range(_EPOCHS):
        for rows in np.array_split(random.permutation(split), max(1, split // _BATCH)):
            hidden, said = _forward(layers, x[rows])
            wrong = (said - y[rows]) * known[rows] / len(rows)
            blame = wrong @ layers[2].T * (hidden > 0)
            slopes = (x[rows].T @ blame, blame.sum(axis=0), hidden.T @ wrong, wrong.sum(axis=0))
            for layer, square, slope in zip(layers, squares, slopes, strict=True):
                square += (1 - _DECAY) * (slope**2 - square)
                layer -= _RATE * slope / (np.sqrt(square) + 1e-7)
        loss = float(np.mean((_forward(layers, x[split:])[1] - y[split:]) ** 2 * known[split:]))
        if loss < least:
            best, least, best_epoch = [layer.copy() for layer in layers], loss, epoch
        elif epoch - best_epoch >= _PATIENCE:
            break
    return best
