"""Shows open alerts in Home Assistant, by MQTT discovery: a sensor for each device, and one for the site."""

import asyncio
import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress

import msgspec

from vedette.core.announcements import MARK, object_id_of, root_topic
from vedette.core.errors import BusyError
from vedette.core.links import Publisher
from vedette.core.partitions import SiteQuestion
from vedette.engine.services import FrontServices, Services

log = logging.getLogger(__name__)

EVERY_S = 1.0
MAX_DEVICES = 2_000
MAX_SUMMARIES = 10

Problems = dict[str | None, list[str]]
"""The summaries of the open alerts, by device. None stands for the whole site."""


class OpenProblems(SiteQuestion[tuple[list[str], list[tuple[str, str]]]], frozen=True):
    """Asks for a partition's first devices, and the device and summary of each of its open alerts."""


def own_problems(services: Services) -> tuple[list[str], list[tuple[str, str]]]:
    alerts = services.store.alerts.newest(only_open=True)
    return services.store.series.devices()[:MAX_DEVICES], [(one.source.device, one.summary) for one in alerts]


def status_topic(services: FrontServices) -> str:
    return f"{_root(services)}/status"


def _root(services: FrontServices) -> str:
    return root_topic(services.store.site)


class Announcer:
    """Everything is retained, and is published only when it changes."""

    def __init__(self, services: FrontServices, publisher: Publisher) -> None:
        self._services = services
        self._publisher = publisher
        self._id = _root(services).replace("/", "_")
        self._told: Problems = {}
        self._announced: set[str | None] = set()

    def home_assistant_said(self, status: bytes) -> None:
        if status == b"online":
            self._told = {}

    async def run(self, is_wanted: Callable[[], bool] = lambda: True) -> None:
        """While it is not wanted, it asks nothing and says that it is offline."""
        while True:
            try:
                with suppress(BusyError):
                    self._tell(await asyncio.to_thread(self._problems) if is_wanted() else None)
            except Exception:
                log.exception("Alerts could not be published for Home Assistant. Trying again.")
            await asyncio.sleep(EVERY_S)

    def _problems(self) -> Problems | None:
        """Return None while a partition doesn't answer, since nothing may then look well."""
        try:
            replies = self._services.store.partitions.ask(OpenProblems()).whole()
        except BusyError:
            return None
        devices = [device for own, _ in replies for device in own]
        problems: Problems = {device: [] for device in (None, *devices[:MAX_DEVICES])}
        for device, summary in (alert for _, alerts in replies for alert in alerts):
            problems[None].append(summary)
            problems.get(device, []).append(summary)
        return problems

    def _tell(self, problems: Problems | None) -> None:
        if problems is None:
            if self._told:
                self._publisher.publish(status_topic(self._services), b"offline", retain=True)
                self._told = {}
            return
        if not self._told:
            self._publisher.publish(status_topic(self._services), b"online", retain=True)
        for device, summaries in problems.items():
            if self._told.get(device) == summaries:
                continue
            key = _key(device)
            topic = f"{_root(self._services)}/{key}"
            if device not in self._told:
                self._introduce(device, f"{self._id}_{key}", topic)
            details = {"open_alerts": len(summaries), "summaries": summaries[:MAX_SUMMARIES], MARK: "yes"}
            self._publisher.publish(f"{topic}/alerts", msgspec.json.encode(details), retain=True)
            self._publisher.publish(f"{topic}/problem", b"ON" if summaries else b"OFF", retain=True)
        for device in self._announced - problems.keys():
            self._withdraw(_key(device))
        self._told, self._announced = problems, set(problems)

    def _introduce(self, device: str | None, id_: str, topic: str) -> None:
        name = "Problem" if device is None else f"{device} problem"
        entity = {
            "name": name,
            "default_entity_id": f"binary_sensor.{object_id_of(name)}",
            "object_id": object_id_of(name),  # Before 2025.10, Home Assistant knows only this.
            "unique_id": id_,
            "device_class": "problem",
            # One message gives the state and the attributes, so that no state goes out without the mark.
            "state_topic": f"{topic}/alerts",
            "value_template": "{{ 'ON' if value_json.open_alerts else 'OFF' }}",
            "json_attributes_topic": f"{topic}/alerts",
            "availability_topic": status_topic(self._services),
            "device": {"identifiers": [self._id], "name": "Vedette"},
        }
        self._publisher.publish(_config_topic(id_), msgspec.json.encode(entity), retain=True)

    def _withdraw(self, key: str) -> None:
        """The entity of a device that is gone would say for ever that all is well."""
        topic = f"{_root(self._services)}/{key}"
        for retained in _config_topic(f"{self._id}_{key}"), f"{topic}/alerts", f"{topic}/problem":
            self._publisher.publish(retained, b"", retain=True)


def _config_topic(id_: str) -> str:
    return f"homeassistant/binary_sensor/{id_}/config"


def _key(device: str | None) -> str:
    """Home Assistant allows few characters in an id, so a digest keeps similar names apart."""
    if device is None:
        return "site"
    return f"{re.sub(r'[^A-Za-z0-9-]', '_', device[:40])}_{hashlib.sha256(device.encode()).hexdigest()[:8]}"
