"""How virtual sensors are written, and the order in which they can be worked out."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from msgspec import Meta

from vedette.core.errors import InputError
from vedette.core.series import MAX_NAME_LENGTH, Series
from vedette.core.settings import Duration, Section
from vedette.detect.rules.settings import Rule
from vedette.learn.virtual.formula import Formula

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH - 20)]


class InputSeries(Section, frozen=True, kw_only=True):
    metric: Name
    device: Name | None = None
    """By default, the virtual sensor's own."""


class Input(InputSeries, frozen=True, kw_only=True):
    name: str
    """What the formula calls it."""


class _Virtual(Section, frozen=True, kw_only=True):
    device: Name
    metric: Name
    unit: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] = ""

    @property
    def series(self) -> Series:
        return Series(self.device, self.metric, unit=self.unit)

    @property
    def outputs(self) -> list[Series]:
        return [self.series]

    def _located(self, source: InputSeries) -> Series:
        return Series(source.device or self.device, source.metric)


class FormulaSettings(_Virtual, frozen=True, kw_only=True):
    formula: str
    inputs: tuple[Input, ...] = ()
    """Any other name in the formula is a metric of the same device."""
    max_age: Duration = Duration("1h")
    """An input that is older gives no result."""

    def __post_init__(self) -> None:
        if unused := {one.name for one in self.inputs} - set(Formula(self.formula).names):
            raise InputError(f'The formula doesn\'t use the input "{min(unused)}".')

    @property
    def sources(self) -> list[Series]:
        """Return the input series, in the order of the formula's names."""
        named = {one.name: one for one in self.inputs}
        return [
            self._located(named.get(name) or InputSeries(metric=name)) for name in Formula(self.formula).names
        ]


class FusionSettings(_Virtual, frozen=True, kw_only=True):
    probes: Annotated[tuple[InputSeries, ...], Meta(min_length=2, max_length=16)]
    tolerance: Annotated[float, Meta(gt=0)] | None = None
    """Alert when they are further apart for half an hour. Without it, what is usual is learned."""

    @property
    def sources(self) -> list[Series]:
        return [self._located(probe) for probe in self.probes]

    @property
    def disagreement(self) -> Series:
        return Series(self.device, f"{self.metric} disagreement", unit=self.unit)

    @property
    def outputs(self) -> list[Series]:
        return [self.series, self.disagreement]

    @property
    def rules(self) -> tuple[Rule, ...]:
        if self.tolerance is None:
            return ()
        name, metric = f"Probes of {self.series.name} disagree"[:200], self.disagreement.metric
        return (
            Rule(name=name, device=self.device, metric=metric, above=self.tolerance, for_=Duration("30m")),
        )


Virtual = FormulaSettings | FusionSettings


def in_order(entries: Sequence[Virtual]) -> list[Virtual]:
    """Sort the sensors so that each comes after those it uses, or raise InputError if that can't be."""
    by_key = {entry.series.key: entry for entry in entries}
    if len(by_key) < len(entries):
        raise InputError("Two virtual sensors have the same device and metric.")
    uses = {
        key: [source.key for source in entry.sources if source.key in by_key] for key, entry in by_key.items()
    }
    try:
        return [by_key[key] for key in TopologicalSorter(uses).static_order()]
    except CycleError as error:
        circle = " -> ".join(by_key[key].series.name for key in error.args[1])
        raise InputError(f"Virtual sensors use each other in a circle: {circle}.") from error
