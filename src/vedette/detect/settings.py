"""What a user may say about detection. Nothing has to be said."""

from typing import Annotated

from msgspec import Meta, Struct, structs

from vedette.core.series import Series
from vedette.detect.when import When

Sensitivity = Annotated[float, Meta(ge=0, le=1)]


class Watch(Struct, frozen=True, forbid_unknown_fields=True):
    """Settings for the series that match two patterns. None leaves a setting as it is."""

    device: str = "*"
    metric: str = "*"
    sensitivity: Sensitivity | None = None
    when: str | None = None
    """When the machine runs, like `speed>100` or `mode=auto`; or a state's name, for a normal per state."""
    pinned: bool | None = None
    """Keep the first normal for good, so that even the slowest drift is caught in the end."""
    group: str | None = None
    """Watch together with the series of this group, rather than with those of the same device."""

    def __post_init__(self) -> None:
        if self.when is not None:
            When.parse(self.when)


class DetectSettings(Struct, frozen=True, forbid_unknown_fields=True):
    sensitivity: Sensitivity = 0.5
    timezone: str = "UTC"
    watch: tuple[Watch, ...] = ()

    def of(self, series: Series) -> Watch:
        """Every entry that matches the series, as one. Later entries win."""
        merged = Watch(sensitivity=self.sensitivity)
        for entry in self.watch:
            if series.matches(entry.device, entry.metric):
                given = {key: value for key, value in structs.asdict(entry).items() if value is not None}
                merged = structs.replace(merged, **given)
        return merged
