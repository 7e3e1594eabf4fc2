"""Masks are small pictures of flags. A stack of them has the axes masks, rows and columns."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Flags, Ints
from vedette.core.errors import InputError
from vedette.vision.pictures import read_picture, shrink


class Split(NamedTuple):
    training: Flags
    validation: Flags
    """These choose when to stop, how much context to use, and the limit of surprise."""
    test: Flags


def split_in_order(stacks: Iterable[Flags]) -> Split:
    """Cut each stack at 60% and 80%. Neighbours are often alike, so a random split would flatter a model."""
    parts = (np.split(stack, [len(stack) * 3 // 5, len(stack) * 4 // 5]) for stack in stacks)
    return Split(*map(np.concatenate, zip(*parts, strict=True)))


def read_mask(source: bytes | Path, side: int, shape: tuple[int, ...] | None = None) -> Flags:
    """Shrink a picture until no side is over `side`, and flag its bright pixels. It must have `shape`."""
    mask: Flags = shrink(read_picture(source, "The mask"), side).mean(axis=-1) >= 127.5
    if shape is not None and mask.shape != shape:
        raise InputError(
            f"{source if isinstance(source, Path) else 'The mask'} gives {mask.shape[1]} x {mask.shape[0]} "
            f"pixels, where the other masks have {shape[1]} x {shape[0]}."
        )
    return mask


def nearest(masks: Flags, known: Flags) -> tuple[Flags, Ints]:
    """Return the nearest known mask to each, and in how many pixels the two differ."""
    closest = known[[(known != mask).sum(axis=(1, 2)).argmin() for mask in masks]]
    return closest, (closest != masks).sum(axis=(1, 2))
