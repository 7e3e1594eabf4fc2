"""The network of Phon-Amnuaisuk, Mohd Salleh and Woo, "Pixel-Based LSTM Generative Model" (CIIS 2018).

Three stacked layers read a pixel a step, as in the paper. Ours are the row and column as inputs, reading each
mask whole from its first pixel, Adam with clipped gradients, and stopping early.
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax
from flax import linen

from vedette.core.arrays import Flags
from vedette.papers import neural

_LAYERS = 3
_OPTIMISER = optax.chain(optax.clip_by_global_norm(5), optax.adam(0.01))
_PATIENCE = 5


class PixelLstm(linen.Module):
    """Takes masks and gives each pixel's log-odds. If it `draws`, it takes random chances and gives masks."""

    units: int
    position: bool
    draws: bool = False

    @linen.compact
    def __call__(self, given: Any, training: bool) -> Any:
        masks, rows, columns = given.shape
        places = np.hstack([np.eye(rows).repeat(columns, axis=0), np.tile(np.eye(columns), (rows, 1))])
        steps = given.reshape(masks, -1).T.astype(jnp.float32), places * self.position
        start = [(jnp.zeros((masks, self.units)),) * 2] * _LAYERS, jnp.zeros(masks)
        walk = linen.scan(PixelLstm._step, variable_broadcast="params", split_rngs={"params": False})
        return walk(self, start, steps)[1].T.reshape(given.shape)

    def _step(self, carried: Any, step: Any) -> Any:
        (states, previous), (given, place) = carried, step
        hidden = jnp.column_stack([2 * previous - 1, jnp.tile(place, (len(previous), 1))])
        after = []
        for layer, state in enumerate(states):
            state, hidden = linen.OptimizedLSTMCell(self.units, name=f"lstm{layer}")(state, hidden)
            after.append(state)
        # One log-odds is the paper's softmax over two classes. It is fixed before this pixel is looked at.
        logit = linen.Dense(1, name="pixel")(hidden)[:, 0]
        pixel = (given < linen.sigmoid(logit)).astype(jnp.float32) if self.draws else given
        return (after, pixel), pixel if self.draws else logit


def fit(
    network: PixelLstm, training: Flags, validation: Flags, epochs: int, progress: Callable[[float], None]
) -> neural.Weights:
    return neural.fit(
        network,
        (training, training),
        (validation, validation) if len(validation) else None,
        loss=optax.sigmoid_binary_cross_entropy,
        optimiser=_OPTIMISER,
        epochs=epochs,
        patience=_PATIENCE,
        progress=progress,
    ).weights
