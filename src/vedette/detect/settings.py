"""What a user may say about detection. Nothing has to be said."""

import re
from functools import cached_property, lru_cache
from typing import Annotated

from msgspec import Meta, Struct, structs

from vedette.core.patterns import ByDevice, merged
from vedette.core.quantities import Quantity, find_quantity
from vedette.core.recognition import recognise
from vedette.core.series import Series
from vedette.core.settings import Section
from vedette.detect.rules.settings import QuantityName, Rule
from vedette.detect.verdicts.known import NOTHING_KNOWN, Known
from vedette.detect.when import When

Sensitivity = Annotated[float, Meta(ge=0, le=1)]

HEARTBEAT = "robot_online"
"""A robot sees each place only now and then, so of its series only this one can fall silent."""

# Values that say how a device is getting on, and nothing about what it measures.
_HOUSEKEEPING = re.compile(
    r"""(^|[^a-z])(
        up_?time(_?s(ec(onds)?)?)? | millis | boot_?count | (free_?)?heap | restarts? | mqtt_?count
        | (link|wi_?fi)_?(quality|signal|count|channel) | signal_?strength | wi_?fi | rssi | lqi | snr
        | f_?cnt | (frame|packet|message|msg)_?(count(er)?|id) | seq(uence)?(_?n(o|umber))?
        | ^robot_battery$ | ^sleep$ | ^loadavg$
    )($|[^a-z])""",
    re.IGNORECASE | re.VERBOSE,
)


class Watch(Section, frozen=True):
    """Settings for the series that match two patterns. None leaves a setting as it is."""

    device: str = "*"
    metric: str = "*"
    watch: bool | None = None
    """False stores the readings and raises no learned alert. So it is by default for housekeeping values."""
    silent: bool | None = None
    """False raises no alert when its readings stop."""
    sensitivity: Sensitivity | None = None
    when: str | None = None
    """When the machine runs, like `speed>100` or `mode=auto`; or a state's name, for a normal per state."""
    pinned: bool | None = None
    """Keep the first normal for good, so that even the slowest drift is caught in the end."""
    group: str | None = None
    """Watch together with the series of this group, rather than with those of the same device."""
    quantity: QuantityName | None = None
    """What it measures, where Vedette has taken it for something else."""

    def __post_init__(self) -> None:
        if self.quantity is not None:
            find_quantity(self.quantity)
        if self.when is not None:
            When.parse(self.when)


class DetectSettings(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    sensitivity: Sensitivity = 0.5
    timezone: str = "UTC"
    watch: tuple[Watch, ...] = ()
    rules: tuple[Rule, ...] = ()
    known: Known = NOTHING_KNOWN
    replacements: frozenset[str] = frozenset()
    """Devices whose readings now go to another's series, so that their own stand still."""

    def of(self, series: Series) -> Watch:
        """Merge every entry that matches the series into one. Later entries win."""
        base = _by_default(series.metric, self.sensitivity)
        if series.fate:
            return structs.replace(base, watch=False)
        if not self.watch:
            return base
        watch = merged(base, self._entries.of_any(series.guises(same_sensor=True)))
        if not series.aliases:
            return watch
        # What it measures follows a merge. That a duplicate was not to be watched does not.
        inherited = merged(base, self._entries.of_any(series.guises()))
        return structs.replace(inherited, watch=watch.watch, silent=watch.silent)

    def quantity_of(self, series: Series) -> Quantity:
        """Return the series' quantity by its setting, or else by its names. Its readings may tell more."""
        chosen = self.of(series).quantity
        return find_quantity(chosen) if chosen else recognise(series)

    @cached_property
    def _entries(self) -> ByDevice[Watch]:
        return ByDevice(self.watch)


@lru_cache(maxsize=1024)
def _by_default(metric: str, sensitivity: float) -> Watch:
    return Watch(sensitivity=sensitivity, watch=not _HOUSEKEEPING.search(metric))
