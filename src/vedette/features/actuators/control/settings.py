"""How controllers are written, and what is checked before one may run."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import chain, pairwise, product
from typing import Annotated, Literal

from msgspec import Meta

from vedette.core.errors import InputError
from vedette.core.names import check_known
from vedette.core.series import Series
from vedette.core.settings import Duration, Section
from vedette.core.times import SECOND
from vedette.features.actuators.switching.positions import OFF, ON
from vedette.features.actuators.switching.settings import Actuator, Name

Names = Name | Annotated[tuple[Name, ...], Meta(min_length=1, max_length=16)]
Case = frozenset[str]
"""The names of the levels that hold."""


def _several(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


class Level(Section, frozen=True, kw_only=True, dict=True):
    """A condition that holds from when a value passes its limit until it is back at `until`."""

    name: Name
    device: Names
    metric: Names
    of: Literal["median", "lowest", "highest"] = "median"
    """What counts of several probes. Those without a fresh reading are left out."""
    below: float | None = None
    above: float | None = None
    until: float

    def __post_init__(self) -> None:
        if (self.below is None) == (self.above is None):
            raise InputError(f'The level "{self.name}" needs either `below` or `above`.')
        if not math.isfinite(self.limit - self.until):
            raise InputError(f'The level "{self.name}" needs finite numbers.')
        if self.holds(self.until, False) or self.until == self.limit:
            side = "above" if self.above is None else "below"
            raise InputError(f'The level "{self.name}" needs an `until` {side} {self.limit:g}.')

    @property
    def limit(self) -> float:
        return self.above if self.above is not None else self.below or 0.0

    @cached_property
    def sources(self) -> tuple[Series, ...]:
        return tuple(Series(*pair) for pair in product(_several(self.device), _several(self.metric)))

    @property
    def test(self) -> tuple[object, ...]:
        """Return all that it is but its name."""
        return self.sources, self.of, self.below, self.above, self.until

    def holds(self, value: float, held: bool) -> bool:
        edge = self.until if held else self.limit
        return value < edge if self.above is None else value > edge


class _Controller(Section, frozen=True, kw_only=True, dict=True):
    name: Name
    max_age: Duration = Duration("5m")
    """Older readings count as none."""

    def __post_init__(self) -> None:
        if self.max_age.ns < SECOND:
            raise InputError("`max_age` must be a second or more.")


class Proportional(_Controller, frozen=True, kw_only=True):
    move: Names
    """The name of a motor or a dimmer."""
    device: Name
    metric: Name
    zero_at: float
    """The reading for 0%."""
    full_at: float
    """The reading for 100%. It may be the lower one."""
    unit: str = ""
    """Of those two, like °F. Without it, they are in the unit that the series is stored in."""
    smoothing: Duration = Duration("1m")
    """After this long, about two thirds of a sudden change have counted."""
    dead_band: Annotated[float, Meta(ge=0, le=25)] = 5
    """A change of fewer percent moves nothing."""
    step: Annotated[int, Meta(ge=1, le=100)] = 20
    """The most percent in one move."""
    every: Duration = Duration("30s")
    """The shortest pause between two moves."""
    watch_span: bool | None = None
    """Whether to alert when the reading no longer reaches its ends. By default, once it has been seen to stop
    at both of them again and again."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < abs(self.full_at - self.zero_at) < math.inf:
            raise InputError("`zero_at` and `full_at` must be two different numbers.")

    @property
    def actuators(self) -> tuple[str, ...]:
        return _several(self.move)

    @cached_property
    def sources(self) -> tuple[Series, ...]:
        return (Series(self.device, self.metric),)

    @property
    def test(self) -> object:
        """Return its calibration, by which it is known under another name."""
        return self.sources, self.zero_at, self.full_at, self.unit


class _ByLevels(_Controller, frozen=True, kw_only=True):
    levels: Annotated[tuple[Level, ...], Meta(min_length=1, max_length=10)]

    def __post_init__(self) -> None:
        super().__post_init__()
        if len({level.name for level in self.levels}) < len(self.levels):
            raise InputError("Two levels have the same name.")

    @cached_property
    def sources(self) -> tuple[Series, ...]:
        return tuple(source for level in self.levels for source in level.sources)

    @property
    def test(self) -> object:
        """Return what it is known by under another name."""
        return [level.test for level in self.levels]


class Hysteresis(_ByLevels, frozen=True, kw_only=True):
    switch: Names
    """On while any of the levels holds."""
    rewind: Duration | None = None
    """Take the safe state briefly, this long before the longest run ends, to rewind the device's timer."""

    @property
    def actuators(self) -> tuple[str, ...]:
        return _several(self.switch)


class Row(Section, frozen=True, kw_only=True):
    when: tuple[Name, ...] = ()
    """Levels that hold."""
    unless: tuple[Name, ...] = ()
    """Levels that don't."""
    on: tuple[Name, ...] = ()
    """The table's other actuators are off."""

    def fits(self, case: Case) -> bool:
        return case.issuperset(self.when) and case.isdisjoint(self.unless)


class DecisionTable(_ByLevels, frozen=True, kw_only=True):
    rows: Annotated[tuple[Row, ...], Meta(min_length=1, max_length=100)]
    """Their order doesn't matter. Every case needs one, and those that share a case must agree."""

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [level.name for level in self.levels]
        for number, row in enumerate(self.rows, 1):
            for name in row.when + row.unless:
                check_known(f"Row {number}", "level", name, names)
            if not any(map(row.fits, self.cases)):
                raise InputError(f"Row {number} can never apply: its levels rule each other out.")
        for case in self.cases:
            fitting = {frozenset(row.on): number for number, row in enumerate(self.rows, 1) if row.fits(case)}
            if not fitting:
                raise InputError(f"No row says what to do {self._in_words(case)}.")
            if len(fitting) > 1:
                first, second, *_ = sorted(fitting.values())
                raise InputError(f"Rows {first} and {second} disagree {self._in_words(case)}.")

    @cached_property
    def actuators(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for row in self.rows for name in row.on))

    @cached_property
    def cases(self) -> list[Case]:
        """Return the cases that can come about: one dam is never both low and full."""
        by_input: dict[Hashable, list[Level]] = defaultdict(list)
        for level in self.levels:
            by_input[level.sources, level.of].append(level)
        return [frozenset(chain(*parts)) for parts in product(*map(_cases_of, by_input.values()))]

    def _in_words(self, case: Case) -> str:
        return "with " + ", ".join(f'{"" if one.name in case else "not "}"{one.name}"' for one in self.levels)


Controller = Hysteresis | DecisionTable | Proportional


def _cases_of(levels: Sequence[Level]) -> list[tuple[str, ...]]:
    """List the cases of levels on one value. Between its limit and `until`, each may hold or not."""
    edges = sorted({edge for level in levels for edge in (level.limit, level.until)})
    values = [-math.inf, *edges, *((low + high) / 2 for low, high in pairwise(edges)), math.inf]
    return sorted(
        {
            tuple(level.name for level, holds in zip(levels, outcome, strict=True) if holds)
            for value in values
            for outcome in product(*({one.holds(value, False), one.holds(value, True)} for one in levels))
        }
    )


def _check_can_follow(who: str, actuator: Actuator) -> None:
    if actuator.is_relay:
        raise InputError(f'{who} is proportional, but "{actuator.name}" is a relay. Give that a `kind`.')
    if actuator.max_run and not actuator.rest and actuator.home not in (OFF, ON):
        raise InputError(
            f'{who} may never ask for just {actuator.home}%, so after its `max_run`, "{actuator.name}" '
            "would not start again. It needs `rest`."
        )


def check_controllers(controllers: Sequence[Controller], actuators: Sequence[Actuator]) -> None:
    by_name = {actuator.name: actuator for actuator in actuators}
    for name, count in Counter(one.name for one in controllers).items():
        if count > 1:
            raise InputError(f'There are {count} controllers called "{name}". Give each a name of its own.')
    for one in controllers:
        who = f'The controller "{one.name}"'
        for name in one.actuators:
            check_known(who, "actuator", name, by_name)
            limit = by_name[name].max_run
            if isinstance(one, Hysteresis) and one.rewind and not (limit and limit.ns > one.rewind.ns):
                raise InputError(f'{who} has `rewind`, so "{name}" needs a longer `max_run` than that.')
            if isinstance(one, Proportional):
                _check_can_follow(who, by_name[name])
        for together in [row.on for row in one.rows] if isinstance(one, DecisionTable) else [one.actuators]:
            for name, other in product(together, together):
                if other in by_name[name].interlock:
                    raise InputError(f'{who} would run "{name}" with "{other}", but they are interlocked.')
