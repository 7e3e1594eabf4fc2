"""What the four kinds of gauge have in common."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from vedette.core.arrays import Flags
from vedette.vision.gauges.sampling import Pixels, Points

FAINTEST = 8.0
"""The least difference in colour, in grey levels, that a marked thing must have from what is beside it."""
MOVED = "the camera or the gauge has moved"


class UnreadableError(Exception):
    """A photo gives no value. The message is a clause that says why, like "the view is dark"."""


class Found(NamedTuple):
    value: float
    trace: Points
    """A line that shows what was found."""


class Finder(Protocol):
    """Learns from the marked photo how its thing looks, and finds it in photos lined up with that."""

    guide: Points
    """A line that shows the scale as it was understood."""

    def __init__(self, pixels: Pixels, marks: Points, known: Points, values: Sequence[float]) -> None:
        """Raise InputError if the marks show no such thing."""

    @staticmethod
    def extent(marks: Points, known: Points) -> tuple[complex, float]:
        """Return the centre and the radius of the part of the photo that is needed."""

    def moves(self, points: Points) -> Flags:
        """Return which points change with the value, and so can't show whether the camera has moved."""

    def find(self, pixels: Pixels) -> Found:
        """Raise UnreadableError rather than guess."""
