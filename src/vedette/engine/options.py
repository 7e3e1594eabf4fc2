"""The options of a scan or a monitor."""

from vedette.core.errors import InputError
from vedette.core.zones import find_zone
from vedette.detect.settings import DetectSettings, Watch


def settings_for(sensitivity: float, timezone: str | None, when: str | None, pinned: bool) -> DetectSettings:
    if not 0 <= sensitivity <= 1:
        raise InputError(f"The sensitivity must be from 0 to 1, not {sensitivity}.")
    watch = (Watch(when=when, pinned=pinned),) if when or pinned else ()
    return DetectSettings(float(sensitivity), find_zone(timezone).key, watch)
