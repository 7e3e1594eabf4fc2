"""Asks each kind of source to look. The answers come in as any photo or reading does."""

import asyncio
from concurrent.futures import Future

from vedette.core.errors import in_plain_words
from vedette.core.links import Links
from vedette.core.times import SECOND
from vedette.features.cameras.service import Cameras
from vedette.features.investigation.inquiry import LookSource
from vedette.features.investigation.sources import Sources
from vedette.features.robots.fleet import Fleet

WHO = "Vedette"


class LookRequests:
    """The looks under way, one at a time for each incident. Only the investigator's thread uses it."""

    def __init__(self, cameras: Cameras, fleet: Fleet, sources: Sources) -> None:
        self._cameras, self._fleet, self._sources = cameras, fleet, sources
        self.reach: tuple[Links, asyncio.AbstractEventLoop] | None = None
        self._begun: dict[str, tuple[LookSource, Future[None]]] = {}

    @property
    def awaits_sensor(self) -> bool:
        """Return whether a sensor has been asked for a look. Any thread may call this."""
        return any(source.kind == "sensor" for source, _ in list(self._begun.values()))

    def begin(self, incident: str, source: LookSource) -> None:
        """Start a look for an incident, or raise VedetteError if a robot won't go."""
        if source.kind == "robot":
            self._fleet.send(source.device, source.view, WHO)
        elif reach := self.reach:
            self._begun[incident] = (
                source,
                asyncio.run_coroutine_threadsafe(self._ask(source, reach[0]), reach[1]),
            )

    def failure(self, incident: str) -> str | None:
        _, asked = self._begun.get(incident, (None, None))
        error = asked.exception() if asked and asked.done() and not asked.cancelled() else None
        return None if error is None else str(error).rstrip(".") or in_plain_words(error)

    def end(self, incident: str) -> None:
        source, _ = self._begun.pop(incident, (None, None))
        if source and source.kind == "polling" and (reach := self.reach):
            asyncio.run_coroutine_threadsafe(self._hurry(source, reach[0], 0), reach[1])

    async def _ask(self, source: LookSource, links: Links) -> None:
        if source.kind == "camera":
            await self._cameras.look(source.device)
        elif source.kind == "sensor":
            links.read(source.device)
        else:
            await self._hurry(source, links, source.patience_ns)

    async def _hurry(self, source: LookSource, links: Links, for_ns: int) -> None:
        if every := self._sources.settings_of(source.device).every:
            links.hurry(source.device, every.seconds, for_ns / SECOND)
