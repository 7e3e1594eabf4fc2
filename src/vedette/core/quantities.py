"""What series measure, and which changes matter in each.

A change matters when a series has held a level, for one of four spans of time, that is a margin past what it
usually holds for that long. The margins are physical where the quantity allows it. They were chosen on real
recordings, as the smallest that healthy days stay within.
"""

import math
import re
from typing import NamedTuple

from vedette.core.errors import InputError
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.core.units import conversion

SPANS_NS = (30 * MINUTE, 2 * HOUR, 8 * HOUR, 24 * HOUR)
NEVER = math.inf


class Margin(NamedTuple):
    """How far a series must go in one direction. Of the four measures, the largest counts."""

    spans: tuple[float, float, float, float] = (NEVER, NEVER, NEVER, NEVER)
    """What the margin is multiplied by for each span. A brief change must be larger than a long one."""
    amount: float = 0.0
    """In the quantity's unit."""
    of_range: float = 0.0
    """As a share of the series' usual range."""
    of_level: float = 0.0
    """As a share of the level that it usually holds."""
    of_scatter: float = 0.0
    """As a multiple of how much that level differs from day to day."""
    youth_ns: int = 3 * DAY
    """At this age the margin is twice as wide, and before it far wider, since little has been seen."""
    by_the_week: float = 0.0
    """How far the usual follows a last week that was further from harm than the month, from 0 to 1."""
    harms_past: float | None = None
    """Short of this level, a modest change becomes the new normal by itself. Without one, no change does.

    A series that used to be clear of it is told when it stays past it, however slowly it got there.
    """
    matters_past: float | None = None
    """Short of this level no change matters, however large it is."""
    is_never_routine: bool = False
    """Whether it is told however often it comes and goes, and however slowly it creeps up."""
    is_weather_if_shared: bool = False
    """Whether it is excused when the site's other series of this quantity have moved too."""
    is_one_problem: bool = False
    """Whether it is one problem when several series of a place go this way, as rooms with one boiler do."""
    title: str = ""
    """What the series is said to do, if there is a better word than rising or falling."""


class Quantity(NamedTuple):
    name: str
    matters: str
    """What is sent at once, as a sentence for the series' page."""
    unit: str = ""
    up: Margin = Margin()
    down: Margin = Margin()
    strength: float = NEVER
    """However small it is, something that is this many times as unusual as it takes to be noticed matters."""
    strength_for_ns: int = 0
    """How long it must have been as unusual as `strength` before that matters."""
    follows_detector: bool = False
    """Whether its margins only weigh what is unusual anyway. Otherwise they open an alert, and hold it."""
    is_probe: bool = False
    """Whether it is always moving, so that a reading that stands still means a dead sensor."""
    is_use: bool = False
    """Whether it is an amount that is used up, and so is judged by the hour."""
    spells_matter: bool = False
    """Whether it matters if it stays on, or off, for much longer than usual."""

    def matters_in(self, unit: str) -> str:
        """Return `matters` for a series that is shown in this unit. Its degrees are all differences."""
        if not unit or (convert := conversion("°C", unit)) is None:
            return self.matters
        return re.sub(r"([\d.]+) °C", lambda by: f"{float(by[1]) * convert.scale:.2g} {unit}", self.matters)


_TAPERING = (2.8, 1.4, 1.0, 1.0)
_NIGHT = (NEVER, NEVER, 1.0, NEVER)
_HOURS = (NEVER, 1.4, 1.0, 1.0)
_SLOW = (NEVER, NEVER, 1.4, 1.0)
_DAY = (NEVER, NEVER, NEVER, 1.0)

_OWN_RANGE = Margin(_TAPERING, of_range=0.5, of_scatter=4)
_WARMING, _COOLING = "is warming", "is getting cold"
_NEVER_STOPS = Margin(
    (NEVER, 50, 40, 1),
    10,
    of_range=0.02,
    of_level=1,
    of_scatter=4,
)
_LEAKING = _NEVER_STOPS._replace(title="never stops, and may be leaking")
_LEAK_MATTERS = (
    "It is sent at once if it runs all day at 10 litres an hour more than usual, or sooner if it pours."
)
_STOPPED = Margin(_NIGHT, of_level=0.85, of_scatter=6, of_range=0.1, title="has stopped")
_IN_DEMAND = Margin(_SLOW, of_range=1.5, of_level=1, harms_past=NEVER, title="is much higher than usual")
_NO_YIELD = Margin(_DAY, of_level=0.85, is_one_problem=True, title="yields too little")
_TRIPPED = Margin((1, 1, 1, 1), 0.4, of_range=0.4, youth_ns=HOUR, is_never_routine=True)
_NOTHING = "Nothing is sent at once, since {}. What is unusual goes in the daily digest."

_TABLE = [
    Quantity(
        "unknown",
        "It is sent at once if it goes far outside its own range, or does something very unusual.",
        up=_OWN_RANGE,
        down=_OWN_RANGE,
        strength=1.6,
        follows_detector=True,
        is_probe=True,
        spells_matter=True,
    ),
    Quantity(
        "temperature",
        "It is sent at once if it stays well outside its own range, by 3 °C at the least.",
        "°C",
        Margin(_TAPERING, 3, of_range=0.5, of_scatter=4, title=_WARMING),
        Margin(_TAPERING, 3, of_range=0.5, of_scatter=4, title=_COOLING),
        is_probe=True,
    ),
    Quantity(
        "cold storage",
        "It is sent at once if it stays warmer than usual: by 4 °C for half an hour, 2 °C for two hours or "
        "1.4 °C for eight. Cooling must be three times as large.",
        "°C",
        Margin(_TAPERING, 1.4, youth_ns=DAY, is_never_routine=True, title=_WARMING),
        Margin(_TAPERING, 4.2, of_scatter=4, title="is getting too cold"),
        is_probe=True,
    ),
    Quantity(
        "room",
        "It is sent at once if it stays colder than usual: by 4 °C for half an hour, 2 °C for two hours or "
        "1.4 °C for eight. Warming must be more than twice as large, and is weather if other rooms warm too.",
        "°C",
        Margin(
            _TAPERING,
            3.5,
            of_scatter=4,
            harms_past=30,
            is_weather_if_shared=True,
            is_one_problem=True,
            title=_WARMING,
        ),
        Margin(_TAPERING, 1.4, by_the_week=0.5, harms_past=16, is_one_problem=True, title=_COOLING),
        is_probe=True,
    ),
    Quantity(
        "water temperature",
        "It is sent at once if it stays warmer or colder than usual, by 2.5 °C at the least.",
        "°C",
        Margin(_TAPERING, 2.5, of_scatter=4, title=_WARMING),
        Margin(_TAPERING, 2.5, of_scatter=4, title=_COOLING),
        is_probe=True,
    ),
    Quantity(
        "equipment temperature",
        "It is sent at once if it stays well outside its own range, by 5 °C at the least.",
        "°C",
        Margin(_TAPERING, 5, of_range=0.4, of_scatter=4, title=_WARMING),
        Margin(_TAPERING, 5, of_range=0.7, of_scatter=4, title=_COOLING),
        is_probe=True,
    ),
    Quantity(
        "outdoors",
        "It follows the weather, so only a probe that has stopped moving, or has gone wild, is sent at once.",
        "°C",
        Margin(_TAPERING, 7, of_scatter=6),
        Margin(_TAPERING, 7, of_scatter=6),
        is_probe=True,
    ),
    Quantity("weather", _NOTHING.format("nobody can help the weather")),
    Quantity("light", _NOTHING.format("light follows the sky and the people")),
    Quantity("setting", _NOTHING.format("it is what a person or a controller has chosen")),
    Quantity(
        "humidity",
        "It is sent at once if it stays damper than usual by 15 points or more, or drier by 20, unless the "
        "site's other hygrometers do the same.",
        "%",
        Margin(_HOURS, 15, of_scatter=4, harms_past=85, is_weather_if_shared=True, title="is getting damp"),
        Margin(_HOURS, 20, of_scatter=4, harms_past=10, is_weather_if_shared=True, title="is getting dry"),
    ),
    Quantity(
        "co2",
        "It is sent at once if it stays higher than usual, by 500 ppm at the least.",
        "ppm",
        Margin(_TAPERING, 500, of_scatter=3, harms_past=2000),
    ),
    Quantity(
        "carbon monoxide",
        "It is sent at once if it is 10 ppm higher than usual for half an hour, or is very unusual.",
        "ppm",
        Margin((1, 1, 1, 1), 10, youth_ns=HOUR, is_never_routine=True),
        strength=1.8,
    ),
    Quantity(
        "oxygen",
        "It is sent at once if it stays lower than usual: by 2.2 mg/L for half an hour, or 1.1 mg/L for two. "
        "Above 7 mg/L nothing is.",
        "mg/L",
        down=Margin(_TAPERING, 0.8, of_scatter=1.35, harms_past=5, matters_past=7),
        is_probe=True,
    ),
    Quantity(
        "ph",
        "It is sent at once if it stays higher or lower than usual, by 0.5 at the least.",
        "pH",
        Margin(_TAPERING, 0.5, of_scatter=4),
        Margin(_TAPERING, 0.5, of_scatter=4),
    ),
    Quantity(
        "soil moisture",
        "It is sent at once if it stays a quarter drier than usual.",
        down=Margin(_HOURS, of_level=0.25, of_scatter=4, title="is drying out"),
    ),
    Quantity(
        "pressure",
        "It is sent at once if it goes far outside its own range, or stays very unusual for 15 minutes.",
        up=_OWN_RANGE,
        down=_OWN_RANGE,
        strength=1.0,
        strength_for_ns=15 * MINUTE,
        follows_detector=True,
        is_probe=True,
    ),
    Quantity(
        "water meter",
        _LEAK_MATTERS,
        "L",
        _LEAKING,
        is_use=True,
    ),
    Quantity(
        "water flow",
        f"{_LEAK_MATTERS} So it is if a steady flow stops.",
        "L/h",
        _LEAKING,
        _STOPPED._replace(spans=(1, 1, 1, NEVER)),
    ),
    Quantity("gas meter", "It is sent at once if use stays far above the usual.", up=_IN_DEMAND, is_use=True),
    Quantity(
        "energy meter",
        "It is sent at once if use stays far above the usual, or if a steady use stops.",
        up=_IN_DEMAND,
        down=_STOPPED,
        is_use=True,
    ),
    Quantity(
        "power",
        "It is sent at once if it stays far above the usual, or is very unusual for the hour for 15 minutes.",
        up=_IN_DEMAND,
        down=_STOPPED,
        strength=1.5,
        strength_for_ns=15 * MINUTE,
    ),
    Quantity(
        "compressor",
        "It is sent at once if it goes on for hours without a rest, or without starting.",
        up=Margin((NEVER, NEVER, 1, 1), of_range=0.2, of_level=0.3, title="never rests"),
        down=Margin((NEVER, NEVER, 1, 1), of_level=0.7, title="does not start"),
        spells_matter=True,
    ),
    Quantity(
        "solar",
        "It is sent at once if a whole day yields next to nothing, or far less than the site's other panels.",
        down=_NO_YIELD,
    ),
    Quantity(
        "solar meter",
        "It is sent at once if a whole day yields next to nothing, or far less than the site's other panels.",
        down=_NO_YIELD,
        is_use=True,
    ),
    Quantity(
        "level",
        "It is sent at once if it stays much lower or higher than it has been for weeks.",
        up=Margin(_HOURS, of_range=1, of_level=0.5, of_scatter=4),
        down=Margin(_TAPERING, of_range=0.3, of_level=0.25, of_scatter=3),
    ),
    Quantity(
        "battery",
        "It is sent at once if it stays far lower than it has been for weeks.",
        down=Margin(_HOURS, of_range=1, of_level=0.15, of_scatter=4, youth_ns=7 * DAY),
    ),
    Quantity("switch", "It is sent at once if it stays on or off far longer than usual.", spells_matter=True),
    Quantity(
        "door",
        "It is sent at once if it stays open far longer than usual, or at an hour when it never is.",
        strength=1.2,
        spells_matter=True,
    ),
    Quantity(
        "detector",
        "Whatever is unusual is sent at once, and stays open for as long as it lasts.",
        up=_TRIPPED,
        down=_TRIPPED,
        strength=1.0,
        spells_matter=True,
    ),
    Quantity("sound", _NOTHING.format("what a microphone hears comes and goes with people and work")),
]
QUANTITIES = {quantity.name: quantity for quantity in _TABLE}


def find_quantity(name: str) -> Quantity:
    if (quantity := QUANTITIES.get(name.strip().casefold())) is None:
        raise InputError(f'There is no quantity "{name}". There are: {", ".join(QUANTITIES)}.')
    return quantity
