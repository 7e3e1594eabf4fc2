"""From the newest readings to what a controller asks of its actuators."""

from collections.abc import Callable, Iterator, Mapping
from statistics import median

from vedette.core import words
from vedette.core.series import Series
from vedette.features.actuators.control.settings import DecisionTable, Hysteresis, Level
from vedette.features.actuators.switching.state import CONTROL, IDLE, STALE, ActuatorStatus, Demand

Read = Callable[[Series, int], float | None]
"""A series' newest value, if that came live and is no older than so many nanoseconds."""

_PICKS: dict[str, Callable[[list[float]], float]] = {"median": median, "lowest": min, "highest": max}


class Loop:
    """A running controller with levels. After a restart, a level holds again once its limit is passed."""

    def __init__(self, settings: Hysteresis | DecisionTable, earlier: "Loop | None" = None) -> None:
        """A level that holds in the `earlier` loop goes on holding, if at most its name has changed."""
        self.settings = settings
        self._blind: list[Level] = []
        """The levels that had no fresh reading at the last look."""
        self._max_age_ns = settings.max_age.ns
        held = [one.test for one in earlier.settings.levels if one.name in earlier._held] if earlier else []
        self._held: set[str] = {level.name for level in settings.levels if level.test in held}

    @property
    def blind(self) -> tuple[Series, ...]:
        """Return the series of the levels that had no fresh reading at the last look."""
        return tuple(source for level in self._blind for source in level.sources)

    def demands(self, read: Read, statuses: Mapping[str, ActuatorStatus]) -> list[Demand]:
        settings, values = self.settings, self._look(read)
        if isinstance(settings, Hysteresis):
            return [
                self._by_levels(settings, name, values, statuses.get(name)) for name in settings.actuators
            ]
        return list(self._by_table(settings, values))

    def _look(self, read: Read) -> dict[str, float]:
        """Return each level's value by its name, and note which levels hold or have no reading."""
        values, self._blind = {}, []
        for level in self.settings.levels:
            fresh = [value for one in level.sources if (value := read(one, self._max_age_ns)) is not None]
            if not fresh:
                self._blind.append(level)
                continue
            values[level.name] = _PICKS[level.of](fresh)
            holds = level.holds(values[level.name], level.name in self._held)
            (self._held.add if holds else self._held.discard)(level.name)
        return values

    def _by_levels(
        self, settings: Hysteresis, name: str, values: Mapping[str, float], status: ActuatorStatus | None
    ) -> Demand:
        left_ns = status.left_ns if status else None
        if settings.rewind and left_ns is not None and left_ns <= settings.rewind.ns:
            return Demand(name, "safe", f"{settings.name}: its timer is wound anew", CONTROL)
        if holding := next((level for level in values if level in self._held), None):
            return self._demand(name, True, f"{holding}, at {words.number(values[holding])}")
        return self._unsure(name) if self._blind else self._demand(name, False, "no level holds")

    def _by_table(self, table: DecisionTable, values: Mapping[str, float]) -> Iterator[Demand]:
        """A level without readings may hold or not. What is the same either way goes ahead."""
        holding = self._held & values.keys()
        cases = [case for case in table.cases if case.intersection(values) == holding]
        rows = [next(row for row in table.rows if row.fits(case)) for case in cases]
        why = ", ".join(level for level in values if level in holding) or "no level holds"
        for name in table.actuators:
            states = {name in row.on for row in rows}
            yield self._demand(name, states.pop(), why) if len(states) == 1 else self._unsure(name)

    def _demand(self, name: str, on: bool, why: str) -> Demand:
        """Build a demand. "Off" only means no need, so any demand that has a need goes first."""
        return Demand(name, "on" if on else "off", f"{self.settings.name}: {why}", CONTROL if on else IDLE)

    def _unsure(self, name: str) -> Demand:
        reason = f'{self.settings.name}: no fresh readings for "{self._blind[0].name}"'
        return Demand(name, "safe", reason, STALE)
