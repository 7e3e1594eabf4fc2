"""The kinds of finding, and the views through which a series is seen.

To add a view, give it a line here and a line in `views.measure`. It is then learned, judged and reported.
"""

from typing import NamedTuple

import numpy as np

KINDS = ("", "spike", "shift", "drift", "rhythm", "noisier", "quieter", "stuck", "glitch")
NONE, SPIKE, SHIFT, DRIFT, RHYTHM, NOISIER, QUIETER, STUCK, GLITCH = range(len(KINDS))

UP, DOWN = 0, 1


class View(NamedTuple):
    """One number that is worked out from every bucket, and what it means if that is too high or too low."""

    up: int
    down: int
    span: float
    """About how many buckets it looks back over."""
    weight: float
    grain: float
    """How far one step of a coarse sensor can move it, in steps."""
    lasting: bool
    """Whether it stays out of its old range for as long as a change lasts."""


VIEWS: list[View] = []


def _view(
    up: int, down: int, span: float, weight: float = 1.0, grain: float = 1.0, lasting: bool = False
) -> int:
    VIEWS.append(View(up, down, span, weight, grain, lasting))
    return len(VIEWS) - 1


HIGHEST = _view(SPIKE, NONE, 1)
LOWEST = _view(NONE, SPIKE, 1)
MEAN = _view(SPIKE, SPIKE, 1)
STEP = _view(SPIKE, SPIKE, 1)
VOTE = _view(SPIKE, SPIKE, 1)
SHORT = _view(SHIFT, SHIFT, 3)
MEDIUM = _view(SHIFT, SHIFT, 12, lasting=True)
LONG = _view(SHIFT, SHIFT, 48, grain=0.5, lasting=True)
SLOW = _view(DRIFT, DRIFT, 100, grain=0.5, lasting=True)
FLOOR = _view(SHIFT, NONE, 12, lasting=True)
CEILING = _view(NONE, SHIFT, 12, lasting=True)
OFF_DAY = _view(RHYTHM, RHYTHM, 1)
OFF_DAY_SHORT = _view(RHYTHM, RHYTHM, 3)
OFF_DAY_MEDIUM = _view(RHYTHM, RHYTHM, 12)
OFF_WEEK = _view(RHYTHM, RHYTHM, 1)
OFF_WEEK_SHORT = _view(RHYTHM, RHYTHM, 3)
OFF_WEEK_MEDIUM = _view(RHYTHM, RHYTHM, 12)
ROUGH = _view(NOISIER, QUIETER, 12, grain=0.3)
ROUGH_LONG = _view(NOISIER, QUIETER, 48, grain=0.2, lasting=True)

# The same table as columns, for kernels.
VIEW_COUNT = len(VIEWS)
KIND_OF = np.array([(view.up, view.down) for view in VIEWS])
WEIGHTS = np.array([view.weight for view in VIEWS])
SPANS = np.array([view.span for view in VIEWS], np.float64)
GRAINS = np.array([view.grain for view in VIEWS])
LASTING = np.array([view.lasting for view in VIEWS])
