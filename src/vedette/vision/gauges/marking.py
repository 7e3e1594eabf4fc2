"""What a person marks in a photo, and how a position on the marked scale becomes a value."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from vedette.core.errors import InputError

Kind: TypeAlias = Literal["dial", "level", "gap", "outline"]
Spot: TypeAlias = tuple[float, float]
"""A place in a photo: x and y, in fractions of its width and height from its top left corner."""
Known: TypeAlias = tuple[float, float, float]
"""A spot on the scale, and the value there."""

MOST_KNOWN = 12
LARGEST_VALUE = 1e15
MARKS: dict[Kind, tuple[str, ...]] = {
    "dial": ("the needle's pivot", "the needle's tip"),
    "level": ("the surface",),
    "gap": ("one edge of the gap", "its other edge"),
    "outline": ("the middle of the shape", "a point on its edge"),
}
BY_RULER = ("gap", "outline")


class Marking(Struct, frozen=True):
    kind: Kind
    marks: tuple[Spot, ...]
    """They show the thing that moves, as `MARKS` lists them."""
    scale: tuple[Known, ...]
    """In their order along the scale, which on a dial is clockwise."""

    def __post_init__(self) -> None:
        if len(self.marks) != len(MARKS[self.kind]):
            raise InputError(f"The `marks` of this kind of gauge are {' and '.join(MARKS[self.kind])}.")
        if self.kind in BY_RULER and len(self.scale) != 2:
            raise InputError("The `scale` of a width is two known values, as on a ruler.")
        if not 2 <= len(self.scale) <= MOST_KNOWN:
            raise InputError(f"A `scale` takes from 2 to {MOST_KNOWN} known values.")
        if not all(0 <= share <= 1 for spot in (*self.marks, *self.known) for share in spot):
            raise InputError("A mark's x and y are fractions of the photo, from 0 to 1.")
        if not all(abs(value) <= LARGEST_VALUE for value in self.values):
            raise InputError("A known value must be an ordinary number.")
        if not is_ordered(self.values):
            raise InputError("The known values must all differ, and only rise or only fall along the scale.")
        if any(one == other for spots in (self.marks, self.known) for one, other in combinations(spots, 2)):
            raise InputError("Two marks are in the same place.")

    @property
    def known(self) -> list[Spot]:
        return [(x, y) for x, y, _ in self.scale]

    @property
    def values(self) -> list[float]:
        return [value for _, _, value in self.scale]

    @property
    def span(self) -> float:
        return abs(self.values[-1] - self.values[0])

    def rounded(self, value: float) -> float:
        """Round a value to about a thousandth of the scale, since no photo tells more."""
        return round(value, 3 - math.floor(math.log10(self.span) + 0.5)) + 0.0


class Measurement(NamedTuple):
    value: float | None
    reason: str = ""
    """Why there is no value, as a clause like "the view is dark"."""
    trace: tuple[Spot, ...] = ()
    """A line in the photo that shows what was found."""


class Scale:
    """Joins the known values by straight lines, and carries the outer ones on."""

    def __init__(self, positions: Sequence[float], values: Sequence[float]) -> None:
        if not all(one < other for one, other in pairwise(positions)):
            raise InputError("The known values are not marked in their order along the scale.")
        self._positions, self._values = positions, values

    def value_at(self, position: float) -> float:
        after = int(np.clip(np.searchsorted(self._positions, position), 1, len(self._values) - 1))
        (start, end), (low, high) = (
            self._positions[after - 1 : after + 1],
            self._values[after - 1 : after + 1],
        )
        return float(low + (high - low) * (position - start) / (end - start))


def is_ordered(values: Sequence[float]) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())
