"""The LSTM of the example `pixel-lstm` against counts of pixels, on scikit-learn's digits."""

import sys
import time

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

from benchmarks.measure import report
from tests.support.examples import EXAMPLES

sys.path.append(str(EXAMPLES / "pixel-lstm"))
from vedette_pixel_lstm.masks import nearest, split_in_order
from vedette_pixel_lstm.training import Options, fit

TRIALS = [
    ("pixel-frequency", {}),
    ("pixel-frequency", {"styles": 6}),
    ("pixel-context", {}),
    ("pixel-context", {"styles": 6}),
    ("pixel-lstm", {}),
    ("pixel-lstm", {"position": False}),
    ("pixel-lstm", {"styles": 6}),
    ("pixel-lstm", {"units": 128}),
]


def with_specks(masks, random):
    """Flip three pixels of each."""
    specks = random.permuted(np.tile(np.arange(masks[0].size) < 3, (len(masks), 1)), axis=1)
    return masks ^ specks.reshape(masks.shape)


def main():
    def likeness(masks):
        apart = nearest(masks, split.training)[1]
        return f"{np.mean(apart == 0):.1%} copies, {np.median(apart):g} pixels from the nearest in training"

    split = split_in_order([load_digits().images >= 8])
    test, best_counts = split.test, None
    odd = {"three specks": with_specks(test, np.random.default_rng(0)), "upside down": test[:, ::-1]}
    report(f"{len(test)} real test digits", likeness(test))
    for method, options in TRIALS:
        started_s = time.process_time()
        model = fit(method, split, Options(**options))
        taken_s, usual = time.process_time() - started_s, model.mixture.surprise(test)
        report(f"{method} {options or ''}", f"{usual.mean():.3f} bits per pixel, {taken_s:.0f} CPU s")
        if method == "pixel-lstm":
            margin = 1.96 * (usual - best_counts).std() / np.sqrt(len(test))
            report("  against six styles of context", f"{(usual - best_counts).mean():+.3f} ± {margin:.3f}")
        else:
            best_counts = usual
        report("  real digits not called normal", sum(model.judge(one).label != "normal" for one in test))
        for name, masks in odd.items():
            surprise = model.mixture.surprise(masks)
            area = roc_auc_score(np.repeat([0, 1], len(test)), np.concatenate([usual, surprise]))
            report(f"  {name}", f"AUC {area:.3f}, {np.mean(surprise > model.limit):.0%} changed")
        blank = model.judge(np.zeros_like(test[0]))
        report("  a blank", f"{blank.bits.mean():.3f} bits per pixel, {blank.label}")
        report("  as many drawn", likeness(model.mixture.draw(test.shape, np.random.default_rng(0))))
