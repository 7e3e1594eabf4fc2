"""The interface of everything that turns readings, and the passing of time, into findings."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np

from vedette.core.arrays import Flags, Floats32
from vedette.core.findings import Finding
from vedette.core.memory import Memory
from vedette.core.quantities import Quantity
from vedette.core.records import AnyEvent, Readings


class Trace(NamedTuple):
    """What the watchers made of each reading of a batch. They share one, so each may only add to it."""

    scores: Floats32
    """From 0 to 1, where 0.5 alerts at the default sensitivity. NaN while learning. The highest counts."""
    abnormal: Flags
    """Whether an alert's condition holds at this reading."""
    low: Floats32
    high: Floats32
    """The range in which the reading was expected, or NaN."""

    @classmethod
    def blank(cls, length: int) -> Self:
        scores, low, high = np.full((3, length), np.nan, np.float32)
        return cls(scores, np.zeros(length, np.bool_), low, high)


NO_TRACE = Trace.blank(0)


class Watcher(ABC):
    """A watcher reads no clock and does no I/O, and everything that it learns lives in `memory`.

    Its findings don't depend on how the readings are cut into batches, or on a save and load in between.
    """

    name: str
    memory: Mapping[str, Memory]
    relearns = True
    """Whether it is fed the history again after a `Relearn`."""

    @abstractmethod
    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        """Score, then learn. A reading that is not newer than its series' last one is not scored.

        `trace` is as long as the batch, or empty if nobody wants one.
        """

    @abstractmethod
    def handle(self, event: AnyEvent) -> list[Finding]:
        """Take note of an event, or ignore it. `Relearn` drops open conditions without a finding."""

    def take_over(self, findings: Iterable[Finding]) -> None:  # noqa: B027
        """Adopt conditions with a `rule` that were open when memory was lost. No relearning ends those."""

    def is_urgent(self, readings: Readings) -> bool:
        """Say whether readings must not wait a fraction of a second to be stored. Any thread may ask."""
        return False

    def deadline_ns(self) -> int | None:
        """Return when a `Tick` could next make a difference."""
        return None

    def progress(self, series: int) -> float | None:
        """Return how far the learning of a series has come, from 0 to 1, or None if it can't say."""
        return None

    def quantity(self, series: int) -> Quantity | None:
        """Return what the watcher has found a series to measure, or None if it can't say."""
        return None


def earliest_deadline(watchers: Iterable[Watcher]) -> int | None:
    deadlines = (watcher.deadline_ns() for watcher in watchers)
    return min((deadline for deadline in deadlines if deadline is not None), default=None)
