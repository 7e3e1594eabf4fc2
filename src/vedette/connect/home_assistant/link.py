"""Follows the entities of a Home Assistant."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from typing import Any

from msgspec import structs

from vedette.connect.home_assistant import history
from vedette.connect.home_assistant.entities import Directory, Entity, describe, time_ns
from vedette.connect.home_assistant.session import HomeAssistantSession, open_session
from vedette.connect.home_assistant.settings import HomeAssistantSettings
from vedette.connect.link import Link
from vedette.core.errors import UnauthorizedError
from vedette.core.series import MAX_NAME_LENGTH
from vedette.core.times import to_seconds
from vedette.engine.services import Services
from vedette.formats.dialects import Collector
from vedette.formats.home_assistant import NO_VALUE, UNAVAILABLE

RECORDER_LAG_S = 6.0
"""Home Assistant writes its history every 5 seconds, so the latest changes are not in it yet."""
GATHER_S = 0.2
VOUCH_EVERY_S = 30.0
AFTER_REFUSAL_S = 600.0
"""Home Assistant shows a notice for each failed sign-in, and may ban an address after a few."""
NOT_READINGS = ("timestamp", "date")


class HomeAssistant(Link):
    def __init__(self, services: Services, settings: HomeAssistantSettings) -> None:
        self.name = settings.label
        self._services = services
        self._settings = settings
        self._directory = Directory(services.store.partitions, settings.prefix)
        self._entities: dict[str, Entity] = {}
        self._of_device: dict[str, dict[str, Entity]] = defaultdict(dict)
        self._online: dict[str, bool] = {}
        self._refused = False

    async def run(self) -> None:
        if self._refused:
            await asyncio.sleep(AFTER_REFUSAL_S)
        self._refused = False
        for known in (self._entities, self._of_device, self._online):
            known.clear()
        try:
            async with open_session(self._settings) as session:
                await self._follow(session)
        except UnauthorizedError:
            self._refused = True
            raise

    async def _follow(self, session: HomeAssistantSession) -> None:
        # Subscribing comes before the history, so that no change falls between the two.
        await session.call("subscribe_entities")
        await self._add(session, (await session.event())["a"], RECORDER_LAG_S)
        vouched_s = time.monotonic()
        while True:
            self.trouble = None if self._entities else "None of its entities fits `entities`"
            changed: list[Entity] = []
            until_s = time.monotonic() + GATHER_S
            while (wait_s := until_s - time.monotonic()) > 0:
                event: dict[str, Any] = {}
                with suppress(TimeoutError):
                    event = await asyncio.wait_for(session.event(), wait_s)
                await self._add(session, event.get("a", {}), 0)
                changed += self._changed(event)
            if until_s - vouched_s >= VOUCH_EVERY_S:
                # It reports only changes, so a steady value would pass for silence. A repeat is stored once.
                changed, vouched_s = [*changed, *self._entities.values()], until_s
            if changed:
                await self._store(changed)

    def _changed(self, event: dict[str, Any]) -> Iterator[Entity]:
        """An event has entities that were added ("a"), changed ("c") or removed ("r")."""
        changes = {id_: difference["+"] for id_, difference in event.get("c", {}).items()}
        changes |= {id_: {"s": UNAVAILABLE} for id_ in event.get("r", ())}
        for id_, change in changes.items():
            if entity := self._entities.get(id_):
                for field, key in (("unit", "unit_of_measurement"), ("device_class", "device_class")):
                    if text := change.get("a", {}).get(key):
                        entity.series = structs.replace(entity.series, **{field: str(text)[:MAX_NAME_LENGTH]})
                if "s" in change or "lc" in change:
                    entity.state = change.get("s", entity.state)
                    entity.changed_ns = time_ns(change["lc"]) if "lc" in change else entity.changed_ns
                    yield copy(entity)

    async def _add(self, session: HomeAssistantSession, states: dict[str, Any], lag_s: float) -> None:
        states = {
            id_: state
            for id_, state in states.items()
            if self._settings.picks(id_) and state["a"].get("device_class") not in NOT_READINGS
        }
        if not states:
            return
        await self._directory.load(session, states)
        added = [
            Entity(id_, self._directory.series(id_, state["a"]), state["s"], time_ns(state["lc"]))
            for id_, state in states.items()
            if not self._directory.is_own(id_, state["a"])
        ]
        if added and (span_ns := self._settings.history.ns):
            age_s = to_seconds(self._services.clock() - max(entity.changed_ns for entity in added))
            await asyncio.sleep(lag_s - max(age_s, 0))
            await history.catch_up(self._services, session, added, span_ns)
        for entity in added:
            self._entities[entity.id] = self._of_device[entity.series.device][entity.id] = entity
        await self._store(added)

    async def _store(self, entities: list[Entity]) -> None:
        def add(collector: Collector) -> None:
            for entity in entities:
                series = entity.series
                if entity.state not in NO_VALUE:
                    describe(collector, series)
                    collector.add(series.device, {series.metric: entity.state}, entity.changed_ns)
                online = any(one.state != UNAVAILABLE for one in self._of_device[series.device].values())
                if online != self._online.get(series.device):
                    self._online[series.device] = online
                    collector.set_online(series.device, online)

        await self._services.hub_messages.take_request(add, None, self.name)
