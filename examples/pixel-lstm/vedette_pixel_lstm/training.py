"""Fitting each method, with a model per style as in the paper."""

from collections.abc import Callable
from itertools import product
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from vedette.core.arrays import Flags
from vedette.core.errors import InputError
from vedette.core.extensions import needing
from vedette_pixel_lstm.counts import MOST_NEIGHBOURS, count_pixels
from vedette_pixel_lstm.masks import Split
from vedette_pixel_lstm.model import Lstm, MaskModel, Mixture

LSTM, CONTEXT, FREQUENCY = METHODS = "pixel-lstm", "pixel-context", "pixel-frequency"

_PRIORS = (0.5, 2, 8, 32)
_NORMAL_SHARE = 0.99


class Options(Struct, frozen=True):
    side: Annotated[int, Meta(ge=2, le=32)] = 28
    styles: Annotated[int, Meta(ge=1, le=20)] = 1
    units: Annotated[int, Meta(ge=1, le=512)] = 32
    epochs: Annotated[int, Meta(ge=1)] = 40
    position: bool = True


def fit(
    method: str, split: Split, options: Options, progress: Callable[[float], None] = lambda share: None
) -> MaskModel:
    """Fit a model. It never looks at the test masks."""
    groups = _by_style(split, options.styles)
    shares = [len(training) / len(split.training) for training, _ in groups]
    if method == LSTM:
        mixture = Mixture([*_lstms(groups, options, progress)], shares)
    else:
        sizes = range(MOST_NEIGHBOURS + 1) if method == CONTEXT else [0]
        tried = (
            Mixture([count_pixels(training, neighbours, prior) for training, _ in groups], shares)
            for neighbours, prior in product(sizes, _PRIORS)
        )
        mixture = min(tried, key=lambda one: one.surprise(split.validation).mean())
    usual = np.quantile(mixture.surprise(split.validation), _NORMAL_SHARE, method="higher")
    # One bit more for the whole mask, or rounding would decide about a scene that never varies.
    return MaskModel(mixture, float(usual) + 1 / split.training[0].size, split.training)


def _by_style(split: Split, styles: int) -> list[tuple[Flags, Flags]]:
    """Return each style's training and validation masks. The styles are found by k-means on the former."""
    from sklearn.cluster import KMeans

    training, validation = (masks.reshape(len(masks), -1) for masks in (split.training, split.validation))
    if (different := len(np.unique(training, axis=0))) < styles:
        raise InputError(
            f"{styles} styles need as many different masks to learn from. There are {different}."
        )
    means = KMeans(styles, n_init=4, random_state=0).fit(training)
    nearest = means.predict(validation)
    return [(split.training[means.labels_ == one], split.validation[nearest == one]) for one in range(styles)]


def _lstms(
    groups: list[tuple[Flags, Flags]], options: Options, progress: Callable[[float], None]
) -> list[Lstm]:
    with needing("neural"):
        from vedette_pixel_lstm import network
    untrained = network.PixelLstm(options.units, options.position)
    lstms: list[Lstm] = []
    for training, validation in groups:
        weights = network.fit(
            untrained,
            training,
            validation,
            options.epochs,
            lambda share: progress((len(lstms) + share) / len(groups)),
        )
        lstms.append(Lstm(options.units, options.position, weights))
    return lstms
