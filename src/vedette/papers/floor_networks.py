"""SegNet and U-Net, as Kuasakunrungroj et al. use them to find the floor in colour and depth (InCIT 2019).

The four encoder blocks and the two forms are the paper's. Where it is silent, these are ours: the widths, the
decoder's repeating of pixels, cross-entropy, and Adam at a falling rate.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import linen

from vedette.papers import neural

_WIDTHS = (1, 2, 4, 4)
"""The filters of each block, as multiples of the first's."""
_BATCH, _RATE = 8, 0.01


class FloorNetwork(linen.Module):
    """Takes red, green, blue and depth, with sides that are multiples of 16.

    It gives each pixel two logits, of which the second is for floor.
    """

    skips: bool
    """A U-Net hands the encoder's maps to the decoder at each size. A SegNet has only the smallest."""
    concatenated: bool
    """Whether colour and depth have an encoder each. In the "fusion" form they share one."""
    width: int

    @linen.compact
    def __call__(self, views: Any, training: bool) -> Any:
        def block(maps: Any, level: int, name: str) -> Any:
            filters, name = self.width * _WIDTHS[level], f"{name}{level}"
            maps = linen.Conv(filters, (3, 3), use_bias=False, kernel_init=_he_uniform, name=name)(maps)
            return linen.relu(linen.BatchNorm(not training, momentum=0.9, name=f"{name}_norm")(maps))

        parts = {"colour": views[..., :3], "depth": views[..., 3:]} if self.concatenated else {"both": views}
        details = []
        for level in range(len(_WIDTHS)):
            details.append([block(maps, level, name) for name, maps in parts.items()])
            parts = dict(zip(parts, map(_halved, details[level]), strict=True))

        maps = jnp.concatenate(list(parts.values()), axis=-1)
        for level in reversed(range(len(_WIDTHS))):
            maps = maps.repeat(2, axis=1).repeat(2, axis=2)
            if self.skips:
                maps = jnp.concatenate([maps, *details[level]], axis=-1)
            maps = block(maps, level, "decoder")
        return linen.Dense(2, name="classes")(maps)


def fit(
    network: FloorNetwork,
    examples: neural.Examples,
    held_out: neural.Examples,
    epochs: int,
    progress: Callable[[float], None] = lambda share: None,
) -> neural.Weights:
    """Train for all the epochs, and return the weights of the one that did best on `held_out`."""
    rate = optax.cosine_decay_schedule(_RATE, epochs * math.ceil(len(examples[0]) / _BATCH))
    return neural.fit(
        network,
        examples,
        held_out,
        optimiser=optax.adam(rate),
        epochs=epochs,
        batch_size=_BATCH,
        patience=epochs,
        progress=progress,
    ).weights


def _he_uniform(key: Any, shape: Sequence[int], dtype: Any = jnp.float32) -> Any:
    """Draw He's starting weights as one row, which compiles several times as quickly as a kernel's shape."""
    bound = math.sqrt(6 / math.prod(shape[:-1]))
    return jax.random.uniform(key, (math.prod(shape),), dtype, -bound, bound).reshape(shape)


def _halved(maps: Any) -> Any:
    """Pool by the greatest of each 2 x 2."""
    views, rows, columns, channels = maps.shape
    return maps.reshape(views, rows // 2, 2, columns // 2, 2, channels).max(axis=(2, 4))
