"""What a user may say about series and devices."""

from typing import Annotated

from msgspec import Meta

from vedette.core.errors import InputError
from vedette.core.patterns import fits
from vedette.core.series import MAX_NAME_LENGTH, Series
from vedette.core.settings import Section
from vedette.core.unit_names import names_a_difference
from vedette.core.units import SAME, System, conversion, counterpart
from vedette.detect.settings import Watch

Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]


class SeriesSettings(Watch, frozen=True):
    name: Name | None = None
    """Shown in place of the metric."""
    unit: Name | None = None
    """What the values are in. If the device states a unit that converts to this, it is shown in this."""
    show_in: Name | None = None
    """The unit in which it is shown, whatever the site's `units`. It changes no value and no limit."""
    missing: float | None = None
    """A value, as sent, that means "no reading"."""
    scale: float | None = None
    offset: float | None = None
    """Calibration: what is stored is the value times `scale`, plus `offset`."""
    min: float | None = None
    max: float | None = None
    """Calibrated values outside this range can't be true, and are set aside."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scale == 0:
            raise InputError("A scale of 0 would make every reading the same.")
        if self.unit and self.show_in and conversion(self.unit, self.show_in) is None:
            raise InputError(f"Values in {self.unit} can't be shown in {self.show_in}.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise InputError("`min` is above `max`, so no reading would be kept.")

    def units_of(self, series: Series, system: System | None = None) -> tuple[str, str]:
        """Return the unit of a series' stored values, and the one to show them in if that is another."""
        stored, told = self._told(series)
        wishes = [self.show_in, told, system and counterpart(stored, system)]
        shown = next((unit for unit in wishes if stored and unit and conversion(stored, unit)), stored)
        convert = conversion(stored, shown) or SAME
        if shown == stored or (convert.offset and names_a_difference(series.metric)):
            return stored, ""
        return stored, shown

    def _told(self, series: Series) -> tuple[str, str]:
        """Return the stored unit, and `unit` if that can only mean the one to show."""
        if self.unit is None or series.is_in_other_unit:
            is_rescaled = series.unit_origin == "named" and self.scale is not None and self.scale != 1
            return "" if is_rescaled else series.unit, ""
        is_as_stated = series.unit_origin == "stated" and self.scale is None and self.offset is None
        if is_as_stated and conversion(series.unit, self.unit) not in (None, SAME):
            return series.unit, self.unit
        return self.unit, ""


class DeviceSettings(Section, frozen=True):
    device: str
    name: Name | None = None
    """Shown in place of the name that it reports under."""
    former_names: tuple[Name, ...] | None = None
    """What it was shown as before. Other settings may still go by these."""
    place: Name | None = None
    group: Name | None = None
    position: tuple[float, float] | None = None
    """On its place's plan: across and down, each from 0 to 1."""
    replaces: Name | None = None
    """Its readings carry on this earlier device's series, with their history, settings and rules."""

    def __post_init__(self) -> None:
        if self.replaces is not None and fits(self.replaces, self.device):
            raise InputError("A device can't replace itself.")
