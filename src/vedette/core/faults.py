"""The faults that are likely in each quantity, and how each would change a series' readings.

The sizes and speeds are typical ones, so that "Would I be told?" has something definite to try.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vedette.core import words
from vedette.core.arrays import Floats
from vedette.core.quantities import Quantity
from vedette.core.recognition import unit_of
from vedette.core.series import Series
from vedette.core.times import HOUR, MINUTE
from vedette.core.units import SAME, Conversion, Display, conversion


class Course(NamedTuple):
    """How a series would go on if all were well. For a meter, the values are its use in an hour."""

    hours: Floats
    """The time of each reading since the fault began."""
    usual: Floats
    last: float
    low: float
    common: float
    high: float
    """The least, the median and the most of its recent past."""


Shape = Callable[[Course], Floats]


class Fault(NamedTuple):
    name: str
    in_time_ns: int
    """A message that comes later than this is too late."""
    shape: Shape | None
    """The readings that it gives. Without a shape, there are none."""
    unit: str = ""
    """The unit that the shape works in, if it needs one."""
    size: float = 0.0
    """How far it moves the series, in that unit, if its description should say so."""
    article: str = "A"

    def conversion_for(self, series: Series) -> Conversion | None:
        """Return how the series' values convert to the shape's unit, or None if they don't."""
        if not self.unit:
            return SAME
        is_guesswork = self.unit in ("L", "L/h") and not unit_of(series)
        return None if is_guesswork else conversion(unit_of(series), self.unit)

    def described(self, series: Series) -> str:
        """Return it as it starts a sentence, such as "A leak of 20 L an hour", in the series' shown unit."""
        subject = f"{self.article} {self.name}".strip()
        subject = subject[0].upper() + subject[1:]
        if not self.size:
            return subject
        shown = series.display.unit or unit_of(series) or self.unit
        display = Display(shown, conversion(self.unit, shown) or SAME)
        amount = words.quantity(self.size, display.per_hour if self.unit == "L" else display.of_differences)
        return f"{subject} of {amount}"


def _approach(course: Course, hours: float) -> Floats:
    """Go from 0 towards 1 as a body takes the temperature around it. `hours` is the time constant."""
    return np.asarray(-np.expm1(-course.hours / hours))


def _shifts(amount: float, hours: float) -> Shape:
    return lambda course: course.usual + amount * _approach(course, hours)


def _loses(share: float, hours: float) -> Shape:
    return lambda course: course.usual * (1 - share * np.minimum(course.hours / hours, 1))


def _stays(level: Callable[[Course], float]) -> Shape:
    return lambda course: np.full_like(course.usual, level(course))


def _thaws(course: Course) -> Floats:
    return course.last + (22 - course.last) * _approach(course, 10)


def _gets_damp(course: Course) -> Floats:
    return np.minimum(_shifts(25, 3)(course), 100)


def _jumps(course: Course) -> Floats:
    return course.usual + 2 * (course.high - course.low or abs(course.high) or 1)


def _flips(course: Course) -> Floats:
    """A sensor with two states keeps the rarer one."""
    is_binary = {course.low, course.high} <= {0, 1}
    return np.full_like(course.usual, course.common < 0.5) if is_binary else _jumps(course)


def _water(unit: str) -> tuple[Fault, ...]:
    return (
        Fault("leak", 36 * HOUR, lambda course: course.usual + 20, unit, 20),
        Fault("leak", 36 * HOUR, lambda course: course.usual + course.usual.mean()),
        Fault("burst pipe", 6 * HOUR, lambda course: course.usual + 1000, unit, 1000),
    )


DEAD_SENSOR = Fault("dead sensor", 24 * HOUR, None)
STUCK_SENSOR = Fault("stuck sensor", 24 * HOUR, _stays(lambda course: course.last))

_STOPS, _FLAT_OUT = _stays(lambda course: 0), _stays(lambda course: course.high)
_DEAD_INVERTER = Fault("dead inverter", 36 * HOUR, _STOPS)
_NO_POWER = Fault("loss of power", 36 * HOUR, _STOPS)

_FAULTS: dict[str, tuple[Fault, ...]] = {
    "unknown": (Fault("jump far outside its range", 6 * HOUR, _jumps),),
    "temperature": (
        Fault("rise", 12 * HOUR, _shifts(15, 3), "°C", 15),
        Fault("fall", 12 * HOUR, _shifts(-15, 3), "°C", 15),
    ),
    "cold storage": (
        Fault("dead compressor", 6 * HOUR, _thaws, "°C"),
        Fault("door left open", 3 * HOUR, _shifts(8, 0.5), "°C"),
        Fault("weak cooling", 24 * HOUR, _shifts(6, 8), "°C", article=""),
    ),
    "room": (Fault("dead heater", 24 * HOUR, _shifts(-9, 20), "°C"),),
    "water temperature": (
        Fault("dead heater", 24 * HOUR, _shifts(-8, 12), "°C"),
        Fault("overheating", 12 * HOUR, _shifts(8, 4), "°C", article=""),
    ),
    "equipment temperature": (Fault("overheating", 3 * HOUR, _shifts(30, 1), "°C", article=""),),
    "humidity": (Fault("lasting damp", 24 * HOUR, _gets_damp, "%", article=""),),
    "co2": (Fault("failed ventilation", 6 * HOUR, _shifts(2000, 2), "ppm", article=""),),
    "carbon monoxide": (Fault("build-up", 90 * MINUTE, _shifts(100, 0.2), "ppm", 100),),
    "oxygen": (Fault("oxygen crash", 5 * HOUR, _loses(0.8, 5), article="An"),),
    "ph": (Fault("pH crash", 12 * HOUR, _shifts(-1.5, 3)),),
    "soil moisture": (Fault("failed watering", 60 * HOUR, _loses(0.6, 48), article=""),),
    "pressure": (Fault("loss of pressure", 2 * HOUR, _loses(0.8, 0.25)),),
    "water meter": _water("L"),
    "water flow": _water("L/h"),
    "gas meter": (Fault("burner left on", 24 * HOUR, _FLAT_OUT),),
    "energy meter": (_NO_POWER,),
    "power": (_NO_POWER,),
    "compressor": (
        Fault("dead compressor", 12 * HOUR, _STOPS),
        Fault("compressor that never rests", 24 * HOUR, _FLAT_OUT),
    ),
    "solar": (_DEAD_INVERTER,),
    "solar meter": (_DEAD_INVERTER,),
    "level": (Fault("tank that runs dry", 12 * HOUR, _loses(1, 12)),),
    "battery": (Fault("battery that runs down", 48 * HOUR, _loses(1, 48)),),
    "switch": (Fault("switch that sticks", 24 * HOUR, _flips),),
    "door": (Fault("door left open", 3 * HOUR, _flips),),
    "detector": (Fault("tripped detector", 15 * MINUTE, _flips),),
}


def likely_faults(quantity: Quantity, series: Series) -> list[Fault]:
    """Return the faults to try on a series. Of two with one name, the first that fits its unit counts."""
    faults: dict[str, Fault] = {}
    for fault in _FAULTS.get(quantity.name, ()):
        if fault.conversion_for(series):
            faults.setdefault(fault.name, fault)
    return [*faults.values(), *([STUCK_SENSOR] if quantity.is_probe else []), DEAD_SENSOR]
