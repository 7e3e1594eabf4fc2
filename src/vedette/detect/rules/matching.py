"""Finds the rules that are about a series."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from msgspec import structs

from vedette.core.patterns import fits
from vedette.core.quantities import find_quantity
from vedette.core.recognition import recognise, unit_of
from vedette.core.series import SENT_IN, Series
from vedette.core.units import Conversion, conversion
from vedette.detect.rules.settings import Condition, Rule
from vedette.detect.settings import DetectSettings

units_agree = lru_cache(maxsize=4096)(lambda ours, theirs: conversion(ours, theirs) is not None)


class Selector:
    """Finds the conditions that select a series, without trying each of thousands."""

    def __init__(self, conditions: Sequence[Condition], settings: DetectSettings) -> None:
        self._conditions = conditions
        self._settings = settings
        self._by_start: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, condition in enumerate(conditions):
            pattern = condition.device or "*"
            self._by_start[re.split(r"[*?\[]", pattern)[0]][pattern].append(number)
        self._lengths = sorted({len(start) for start in self._by_start})
        self._metric_fits = cache(metric_fits)

    def of(self, series: Series) -> list[int]:
        """Return the fitting conditions' numbers in order, whatever their unit. Any device fits a column."""
        if series.fate or series.device in self._settings.replacements:
            return []
        return sorted(
            {
                number
                for guise in series.guises()
                for number in (
                    self._of_device(guise.device) if guise.device else range(len(self._conditions))
                )
                if self._selects(self._conditions[number], series, guise)
            }
        )

    def _of_device(self, device: str) -> Iterator[int]:
        for start in {device[:length] for length in self._lengths}:
            for pattern, numbers in self._by_start.get(start, {}).items():
                if fits(device, pattern):
                    yield from numbers

    def _selects(self, condition: Condition, series: Series, guise: Series) -> bool:
        if not self._metric_fits(guise.metric, series.unit, condition.metric):
            return False
        if condition.quantity and not _measures(condition, series, self._settings.of(series).quantity):
            return False
        if condition.group and series.device:
            group = self._settings.of(series).group
            if group is None or not fits(group, condition.group):
                return False
        return not condition.tags or all(
            any(key == wanted and fits(text, pattern) for key, text in guise.tags)
            for wanted, pattern in condition.tags.items()
        )


class Matcher:
    def __init__(self, settings: DetectSettings) -> None:
        self.rules = settings.rules
        self.selector = Selector(self.rules, settings)

    def numbers(self, series: Series) -> list[int]:
        """Return the numbers of the rules that apply to the series."""
        return self.applying(self.selector.of(series), series)

    def applying(self, selected: list[int], series: Series) -> list[int]:
        """Where two rules have one name, the later takes the earlier's place."""
        rules = self.rules
        named = {rules[number].name: number for number in selected}
        return [number for number in named.values() if fits_unit(rules[number], series)]

    def of(self, series: Series) -> list[Rule]:
        return [self.rules[number] for number in self.numbers(series)]


def fits_unit(condition: Condition, series: Series) -> bool:
    """A limit without a unit is in a series' stored one, so it doesn't fit readings that were set apart."""
    if series.tags and series.is_in_other_unit and not condition.unit:
        return SENT_IN in condition.tags
    return units_agree(condition.unit, series.unit)


def _measures(condition: Condition, series: Series, chosen: str | None) -> bool:
    """Return whether the series is of the condition's quantity. `chosen` is its setting."""
    if not series.unit and conversion(condition.unit, unit_of(series)) != Conversion():
        return False  # Limits are converted to a series' unit only, and would be wrong for a bare `tempf`.
    wanted = condition.quantities
    if chosen:
        return find_quantity(chosen).name in wanted
    if recognise(series).name in wanted:
        return True
    # Whoever picks a device for the rule knows better than its name: a freezer may be called "balcony".
    is_picked = bool(condition.group) or condition.device not in (None, "*")
    return is_picked and recognise(structs.replace(series, device="", device_title="")).name in wanted


def metric_fits(metric: str, unit: str, patterns: str | tuple[str, ...]) -> bool:
    """`temperature` also fits `climate.temperature`, `BME280.Temperature` and "Temperature (°C)"."""
    metric = metric.casefold()
    bare = re.sub(
        rf"(\.value|(, | in |[ _])?[(\[]?(?<![a-z]){re.escape(unit.casefold())}[)\]]?)$", "", metric
    )
    steps = [name.split(".") for name in {metric, bare}]
    names = {".".join(parts[start:]) for parts in steps for start in range(len(parts))}
    patterns = (patterns,) if isinstance(patterns, str) else patterns
    return any(fits(name, pattern.casefold()) for pattern in patterns for name in names)


def stays_on_device(condition: Condition) -> bool:
    """Return whether a condition in `and` or `or` is about the device that the rule is looking at."""
    return condition.device is None and condition.group is None
