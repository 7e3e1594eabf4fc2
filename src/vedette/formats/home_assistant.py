"""The series that stand for Home Assistant's entities, whether by its API, as lines or in a file."""

import re
from collections.abc import Mapping
from datetime import UTC
from typing import Any, NamedTuple

from msgspec import structs

from vedette.core.series import MAX_NAME_LENGTH, Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import HOUR, MICROSECOND, parse_time

UNAVAILABLE = "unavailable"
NO_VALUE = (UNAVAILABLE, "unknown")
ENTITY_ID = re.compile(r"[a-z0-9_]+\.[a-z0-9_]+")


class Device(NamedTuple):
    name: str
    title: str


def entity_series(entity_id: str, attributes: Mapping[str, Any], device: Device | None = None) -> Series:
    """Return the series of an entity's state. An entity with no device is one by itself."""
    own_name = entity_id.partition(".")[2]
    name = str(attributes.get("friendly_name") or own_name)
    device = device or Device(own_name, name)
    title = name.removeprefix(f"{device.title} ") if name != device.title else "reading"
    unit, device_class = (str(attributes.get(key) or "") for key in ("unit_of_measurement", "device_class"))
    texts = device.name, unit, title, device.title, device_class
    home, unit, title, device_title, device_class = (text[:MAX_NAME_LENGTH] for text in texts)
    return Series(home, entity_id, (), unit, title, device_title, device_class)


def series_at(device: str, entity_id: str, attributes: Mapping[str, Any]) -> Series:
    """Return the series of an entity's state under a device of which only the name is known."""
    if device != entity_id.partition(".")[2]:
        return entity_series(entity_id, attributes, Device(device, ""))
    series = entity_series(entity_id, attributes)
    return structs.replace(series, device_title="") if series.device_title == device else series


def attribute_series(entity: Series, name: str) -> Series:
    title = name if entity.title == "reading" else f"{entity.title} {name}"
    return Series(entity.device, f"{entity.metric}.{name}", title=title, device_title=entity.device_title)


class Homes:
    """Knows the device under which each entity was first stored, where it stays.

    Only the API tells an entity's device, and that may be renamed. Either would cut its history.
    """

    def __init__(self, index: SeriesIndex) -> None:
        self._index = index
        self._ids: dict[str, list[int]] = {}
        self._seen = 0

    def find(self, metric: str) -> str | None:
        unseen = range(self._seen, len(self._index))
        self._seen = unseen.stop
        for id_ in unseen:
            # An entity has a title. The line `sensor,device=pond level=1` gives such a metric too, but none.
            if self._index[id_].title:
                self._ids.setdefault(self._index[id_].metric, []).append(id_)
        stored = map(self._index.__getitem__, self._ids.get(metric, ()))
        return next((one.device for one in stored if not one.fate or one.fate.into is not None), None)

    def of(self, entity_id: str) -> str:
        return self.find(entity_id) or entity_id.partition(".")[2]

    def titled(self, series: Series) -> Series:
        """Leave a device's title as it is, since the API knows it better than a line or a file does."""
        known = self._index.of_device(series.device)
        if not (title := known and self._index[known[0]].device_title):
            return series
        if self._index.find(series) is None:
            return structs.replace(series, title=series.title.removeprefix(f"{title} "), device_title=title)
        return structs.replace(series, title="", device_title="")


class Statistic(NamedTuple):
    """A period of the long-term statistics, as one reading."""

    start_ns: int
    end_ns: int
    time_ns: int
    value: float


def read_statistic(row: Mapping[str, Any]) -> Statistic | None:
    """A measurement's mean stands in the middle of its period, and a meter's last state at the end."""
    start_ns = _moment(row["start"])
    end_ns = _moment(row["end"]) if "end" in row else start_ns + HOUR
    if row.get("mean") is not None:
        return Statistic(start_ns, end_ns, (start_ns + end_ns) // 2, row["mean"])
    return None if row.get("state") is None else Statistic(start_ns, end_ns, end_ns, row["state"])


def _moment(given: float | str) -> int:
    return parse_time(given, UTC) if isinstance(given, str) else int(given) * 1000 * MICROSECOND
