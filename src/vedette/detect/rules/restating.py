"""A rule's limits in the unit that people see. They stay the same limits."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec import structs

from vedette.core.series import Series
from vedette.core.units import SAME, Conversion, System, conversion, counterpart
from vedette.detect.rules.matching import Selector, fits_unit
from vedette.detect.rules.settings import Condition, Rule
from vedette.detect.settings import DetectSettings

Test = TypeVar("Test", bound=Condition)

READABLE, EXACT = 6, 12
"""How many digits a limit gets in a sentence, and in a form that may save it again."""


def selected_by(condition: Condition, settings: DetectSettings, series: Sequence[Series]) -> list[Series]:
    selector = Selector([condition], settings)
    return [one for one in series if selector.of(one) and fits_unit(condition, one)]


def shown_unit(series: Sequence[Series]) -> str:
    """Return the unit in which all these series are shown, or "" if they differ."""
    units = {one.display.unit for one in series} - {""}
    return units.pop() if len(units) == 1 else ""


def as_shown(condition: Test, series: Sequence[Series], digits: int = READABLE) -> Test:
    """Restate a test for the series that it applies to, unless that would change it for any of them."""
    unit = shown_unit(series)
    ways = {conversion(condition.unit or one.unit, unit) if one.unit else SAME for one in series}
    if not unit or len(ways) > 1 or (convert := ways.pop()) is None:
        return condition
    return _converted(condition, unit, convert, digits)


def in_system(rule: Rule, system: System | None) -> Rule:
    """Restate a rule that is not yet applied to any series."""
    unit = counterpart(rule.unit, system) if system else ""
    return _converted(rule, unit, conversion(rule.unit, unit) or SAME, READABLE) if unit else rule


def _converted(condition: Test, unit: str, convert: Conversion, digits: int) -> Test:
    def level(limit: float) -> float:
        return limit if convert == SAME else float(f"{convert.level(limit):.{digits}g}")

    def difference(amount: float) -> float:
        return amount if convert == SAME else float(f"{convert.difference(amount):.{digits}g}")

    if condition.state is not None:
        return condition
    ways = dict.fromkeys(("above", "below"), level) | dict.fromkeys(
        ("rises", "falls", "deadband"), difference
    )
    numbers = {
        name: way(given) for name, way in ways.items() if (given := getattr(condition, name)) is not None
    }
    inside = condition.inside and tuple(map(level, condition.inside))
    return structs.replace(condition, unit=unit, inside=inside, **numbers)
