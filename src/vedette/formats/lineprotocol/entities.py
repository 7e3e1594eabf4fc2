"""Home Assistant's InfluxDB integration, which writes `°C,domain=sensor,entity_id=fridge value=4`.

The measurement is the unit, unless there is none or it is set up otherwise. The state is `value` if it is a
number and `state` if it is a word, and on or off is both. Each attribute is a field, with `_str` after its
name if it is a text, or else a tag.
"""

import re
from collections.abc import Mapping

from msgspec import structs

from vedette.core.announcements import is_announced
from vedette.core.series import Series
from vedette.core.units import symbol_of
from vedette.formats.home_assistant import ENTITY_ID, attribute_series, series_at
from vedette.formats.lineprotocol.fields import Field, Head

VALUE, STATE, UNIT = "value", "state", "unit_of_measurement_str"
_DESCRIPTIONS = {
    *("friendly_name", "unit_of_measurement", "device_class", "state_class", "last_reset"),
    *("icon", "entity_picture", "attribution", "supported_features"),
}
TWO_STATES = ("binary_sensor", "switch")
# People copy these from the examples in its manuals. Any other tag may tell two installations apart.
_IDLE_TAGS = re.compile(r"source=(ha|hass|home.?assistant)|instance=prod", re.IGNORECASE)
_LIKE_A_UNIT = re.compile(r"(?!(?i:ha)$)[A-Za-z]{1,3}|.*[°%/²³µμ€$£].*")


def entity_in(head: Head) -> str | None:
    """Return the id of the entity that a line is about, if it is Home Assistant's."""
    tags = dict(head.tags)
    if "entity_id" not in tags or "domain" not in tags:
        return None
    entity_id = f"{tags['domain']}.{tags['entity_id']}"
    return entity_id if ENTITY_ID.fullmatch(entity_id) else None


def is_own(entity_id: str, field: Field, texts: Mapping[str, str]) -> bool:
    return is_announced(entity_id, _attributes(field, texts))


def series_of(entity_id: str, field: Field, texts: Mapping[str, str], device: str) -> Series | None:
    """Return the series of a field's numbers. The digits of a name such as "Tank 2" come as one too."""
    if field.name in _DESCRIPTIONS:
        return None
    series = series_at(device, entity_id, _attributes(field, texts))
    tags = tuple(
        (key, text)
        for key, text in field.head.tags
        if key not in (*_DESCRIPTIONS, "domain", "entity_id", "device")
        and (key, text) != ("host", device)
        and not _IDLE_TAGS.fullmatch(f"{key}={text}")
    )
    return structs.replace(series if field.name == VALUE else attribute_series(series, field.name), tags=tags)


def state_of(entity_id: str, field: Field) -> str | None:
    """Return the name of a field's texts, unless they only describe the entity or repeat its value."""
    if field.name == STATE:
        return None if entity_id.partition(".")[0] in TWO_STATES else entity_id
    name = field.name.removesuffix("_str")
    return None if name in _DESCRIPTIONS else f"{entity_id}.{name}"


def _attributes(field: Field, texts: Mapping[str, str]) -> dict[str, str]:
    measurement, attributes = field.head.measurement, dict(field.head.tags)
    domain, _, device_class = measurement.partition("__")
    if domain == attributes["domain"]:
        attributes.setdefault("device_class", device_class)
    elif symbol_of(measurement) or _LIKE_A_UNIT.fullmatch(measurement):
        attributes.setdefault("unit_of_measurement", measurement)
    return attributes | {name.removesuffix("_str"): text for name, text in texts.items()}
