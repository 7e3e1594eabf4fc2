"""Home Assistant's entities, and the series that stand for them."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from msgspec import structs

from vedette.connect.home_assistant.session import CommandError, HomeAssistantSession
from vedette.core.announcements import is_announced, is_announced_device
from vedette.core.partitions import Partitions, SiteQuestion
from vedette.core.series import MAX_NAME_LENGTH, Series
from vedette.core.times import parse_time
from vedette.formats.dialects.collector import Collector
from vedette.formats.home_assistant import Device, entity_series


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


class FirstDevices(SiteQuestion[dict[str, str]], frozen=True):
    """Asks under which device each of these metrics was first stored, where it stays."""

    metrics: list[str]


class Directory:
    """Knows which device each entity belongs to."""

    def __init__(self, partitions: Partitions, prefix: str) -> None:
        self._prefix = prefix
        self._partitions = partitions
        self._given: dict[str, str] = {}
        """The device of each entity so far. One that has only texts has no series to tell it."""
        self._devices: dict[str, Device] = {}
        self._own: set[str] = set()

    async def load(self, session: HomeAssistantSession, entity_ids: Iterable[str]) -> None:
        asked = FirstDevices([(self._prefix + id_)[:MAX_NAME_LENGTH] for id_ in entity_ids])
        for stored in (await asyncio.to_thread(self._partitions.ask, asked)).whole():
            self._given = stored | self._given
        try:
            entities = (await session.call("config/entity_registry/list_for_display"))["entities"]
            devices = {device["id"]: device for device in await session.call("config/device_registry/list")}
        except CommandError:
            return  # It runs without its `config` integration. Each entity is then a device.
        titles = {id_: one.get("name_by_user") or one.get("name") or id_ for id_, one in devices.items()}
        uses = Counter(titles.values())
        named = {
            id_: Device(title if uses[title] == 1 else f"{title} {id_[-4:]}", title)
            for id_, title in titles.items()
        }
        self._devices = {one["ei"]: named[one["di"]] for one in entities if one.get("di") in named}
        own = {id_ for id_, one in devices.items() if is_announced_device(one.get("identifiers", ()))}
        self._own = {one["ei"] for one in entities if one.get("di") in own}

    def is_own(self, entity_id: str, attributes: dict[str, Any]) -> bool:
        return entity_id in self._own or is_announced(entity_id, attributes)

    def series(self, entity_id: str, attributes: dict[str, Any]) -> Series:
        series = entity_series(entity_id, attributes, self._devices.get(entity_id))
        device, metric, title = (
            (self._prefix + name)[:MAX_NAME_LENGTH]
            for name in (series.device, entity_id, series.device_title)
        )
        home = self._given.setdefault(metric, device)
        return structs.replace(series, device=home, metric=metric, device_title=title)
