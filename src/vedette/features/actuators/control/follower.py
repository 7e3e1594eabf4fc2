"""From a reading between two calibrated ends to the position that a proportional controller asks for.

After Omar, Kasem, Ahmad, Ya'akub, Ahman and Yunus, "Implementation of Low-Cost 3D-Printed Prosthetic Hand and
Tasks-Based Control Analysis" (CIIS 2018). The paper has the two ends, but gives no mapping and no filter.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from vedette.core import words
from vedette.core.series import Series
from vedette.core.units import SAME, Display, conversion
from vedette.features.actuators.control.settings import Proportional
from vedette.features.actuators.control.span import TOO_NOISY, Span, Verdicts
from vedette.features.actuators.switching.positions import OFF, ON, position_of
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.switching.state import STALE, Demand, Pace
from vedette.settings.feeds import fingerprint

NOISY, SHRUNK, WRONG_UNIT = "too much noise", "shrunken span", "wrong unit"
"""Kinds of alert."""

_MOST_PAST_AN_END = 0.25
"""More than this doesn't count in the smoothing, so a glitch or a cold night is soon forgotten."""
_FURTHEST = 1e6


class Reading(NamedTuple):
    series: Series
    time_ns: int
    value: float


class Follower:
    """A running proportional controller. The rate limit is the switchboard's, which knows the positions."""

    def __init__(self, settings: Proportional, verdicts: Verdicts) -> None:
        self.settings, self.span = settings, Span(verdicts)
        self.mark = fingerprint(settings.test)
        self.reading: Reading | None = None
        """The newest reading, while it is fresh."""
        self.position: int | None = None
        """The position that it asks for, if it does."""
        self._smoothed, self._smoothed_ns = 0.0, 0
        self._taken_ns: int | None = None
        self._unfit: Series | None = None

    @property
    def blind(self) -> tuple[Series, ...]:
        """Return the series that had no fresh reading at the last look."""
        return () if self.reading else self.settings.sources

    @property
    def is_new(self) -> bool:
        """Return whether it has yet to be given a reading."""
        return self._taken_ns is None and self._unfit is None

    @property
    def level(self) -> float | None:
        """Return the present reading in the unit of the ends, steadied for use as one of them."""
        if self.reading is None or self._unfit:
            return None
        zero_at, full_at = self.settings.zero_at, self.settings.full_at
        return float(f"{zero_at + self.span.steady * (full_at - zero_at):.9g}")

    @property
    def display(self) -> Display:
        """Return how the ends are shown: as the readings are, if there are any."""
        unit = self.settings.unit
        if self.reading is None:
            return Display(unit)
        shown = self.reading.series.display
        if not unit:
            return shown
        convert = conversion(unit, shown.unit)
        return Display(shown.unit, convert) if convert and shown.unit else Display(unit)

    def recall(self, series: Series, values: Iterable[float]) -> None:
        """Take the readings before the first live one, so that a noisy span is refused from the start."""
        self.span.recall(share for value in values if (share := self._share(series, value)) is not None)

    def demands(self, reading: Reading | None, now_ns: int) -> list[Demand]:
        settings, self.reading = self.settings, reading
        if reading is None:
            return self._refuse("no fresh readings")
        share = self._share(reading.series, reading.value)
        self._unfit = reading.series if share is None else None
        if share is None:
            return self._refuse(f"its readings are not in {settings.unit}")
        if reading.time_ns != self._taken_ns:
            self._taken_ns = reading.time_ns
            self.span.add(share, settings.watch_span)
        if self.span.verdicts.noise is not None:
            return self._refuse("its span is too small for the noise")
        self.position = position = self._past_dead_band(ON * self._smooth(share, now_ns))
        reason = f"{settings.name}: at {words.quantity(reading.value, reading.series.display)}"
        pace = Pace(settings.step, settings.every.ns)
        return [Demand(name, position, reason, pace=pace) for name in settings.actuators]

    def troubles(self) -> Iterator[tuple[str, str]]:
        """Yield the kind and the summary of each alert that it deserves."""
        settings, verdicts = self.settings, self.span.verdicts
        who, source = f'The controller "{settings.name}"', settings.sources[0].name
        if self._unfit:
            units = f"{settings.unit}, but {source} is in {self._unfit.unit}"
            yield WRONG_UNIT, f"{who} has its ends in {units}. What it moves is in its safe state."
        if verdicts.noise is not None:
            yield (
                NOISY,
                f"{who} refuses to follow {source}: its span is only {1 / verdicts.noise:.1f} times the "
                f"noise, and must be {1 / TOO_NOISY:.0f} times. What it moves is in its safe state. "
                "Check the sensor, or set the ends further apart.",
            )
        if verdicts.reach:
            low, high = (min(max(share, 0), 1) for share in verdicts.reach)
            yield (
                SHRUNK,
                f"{who} only moves from {low:.0%} to {high:.0%}, since {source} no longer reaches both "
                "its ends. Check how the sensor is mounted, or set the ends anew.",
            )

    def _share(self, series: Series, value: float) -> float | None:
        """Return how far the value is from one end to the other, or None if it is in an unlike unit."""
        settings = self.settings
        if (convert := conversion(series.unit, settings.unit) if settings.unit else SAME) is None:
            return None
        share = (convert.level(value) - settings.zero_at) / (settings.full_at - settings.zero_at)
        return min(max(share, -_FURTHEST), _FURTHEST)

    def _smooth(self, share: float, now_ns: int) -> float:
        share = min(max(share, -_MOST_PAST_AN_END), 1 + _MOST_PAST_AN_END)
        lag_ns = self.settings.smoothing.ns
        # What came before a gap is forgotten. Going by time makes the pace of the readings not matter.
        kept = math.exp((self._smoothed_ns - now_ns) / lag_ns) if lag_ns and self.position is not None else 0
        self._smoothed, self._smoothed_ns = share + kept * (self._smoothed - share), now_ns
        return self._smoothed

    def _past_dead_band(self, goal: float) -> int:
        """Return the position to ask for. Within half a band of an end it is that end, so a valve shuts."""
        band, held = self.settings.dead_band, self.position
        low, high = OFF + band / 2, ON - band / 2
        if not low < goal < high:
            return OFF if goal <= low else ON
        if held is not None and abs(goal - min(max(held, low), high)) < band:
            return held
        return round(goal)

    def _refuse(self, why: str) -> list[Demand]:
        self.position = None
        return [
            Demand(name, "safe", f"{self.settings.name}: {why}", STALE) for name in self.settings.actuators
        ]


def furthest(demands: Iterable[Demand], actuators: Mapping[str, Actuator]) -> Iterator[Demand]:
    """Keep, of the controllers' demands on a motor or a dimmer, the one for the highest position.

    So a vent opens for heat or for damp. One that has no readings counts as asking for the safe position.
    """
    rivals: dict[str, list[tuple[int, bool, Demand]]] = defaultdict(list)
    for one in demands:
        if (actuator := actuators.get(one.actuator)) is None or actuator.is_relay:
            yield one
        else:
            position = actuator.home if one.state == "safe" else position_of(one.state)
            rivals[one.actuator].append((position, one.state == "safe", one))
    yield from (max(ranked, key=lambda one: one[:2])[2] for ranked in rivals.values())
