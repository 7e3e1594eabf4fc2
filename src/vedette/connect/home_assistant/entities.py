"""Home Assistant's entities, and the series that stand for them."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from vedette.connect.home_assistant.session import CommandError, HomeAssistantSession
from vedette.core.series import MAX_NAME_LENGTH, Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import parse_time
from vedette.formats.dialects.collector import Collector

UNAVAILABLE = "unavailable"
NO_VALUE = (UNAVAILABLE, "unknown")


@dataclass
class Entity:
    id: str
    series: Series
    state: str
    changed_ns: int


def time_ns(seconds: float) -> int:
    """Convert a change's time, with the same result whether it comes live or from the history."""
    return parse_time(seconds, UTC)


def describe(collector: Collector, series: Series) -> None:
    collector.describe(
        series.device, series.metric, series.unit, series.title, series.device_title, series.device_class
    )


class Directory:
    """Knows which device each entity belongs to."""

    def __init__(self, index: SeriesIndex, prefix: str) -> None:
        self._prefix = prefix
        # An entity stays under the device that it was first stored under, or renaming would cut its history.
        self._homes = {series.metric: series.device for series in index if "." in series.metric}
        self._devices: dict[str, dict[str, Any]] = {}

    async def load(self, session: HomeAssistantSession) -> None:
        try:
            entities = (await session.call("config/entity_registry/list_for_display"))["entities"]
            devices = {device["id"]: device for device in await session.call("config/device_registry/list")}
        except CommandError:
            return  # It runs without its `config` integration. Each entity is then a device.
        for device in devices.values():
            device["title"] = device.get("name_by_user") or device.get("name") or device["id"]
        uses = Counter(device["title"] for device in devices.values())
        for device in devices.values():
            title = device["title"]
            device["key"] = title if uses[title] == 1 else f"{title} {device['id'][-4:]}"
        self._devices = {one["ei"]: devices[one["di"]] for one in entities if one.get("di") in devices}

    def series(self, entity_id: str, attributes: dict[str, Any]) -> Series:
        name = str(attributes.get("friendly_name") or entity_id.partition(".")[2])
        if device := self._devices.get(entity_id):
            key, device_title = device["key"], device["title"]
        else:
            key, device_title = entity_id.partition(".")[2], name
        title = name.removeprefix(f"{device_title} ") if name != device_title else "reading"
        metric = self._prefix + entity_id
        home = self._homes.setdefault(metric, self._prefix + key)
        unit, device_class = (
            str(attributes.get(key) or "") for key in ("unit_of_measurement", "device_class")
        )
        texts = home, unit, title, self._prefix + device_title, device_class
        home, unit, title, device_title, device_class = (text[:MAX_NAME_LENGTH] for text in texts)
        return Series(home, metric, (), unit, title, device_title, device_class)
