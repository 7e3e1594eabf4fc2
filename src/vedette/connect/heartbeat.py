"""Tells an outside watcher that Vedette is alive, so that someone hears when it isn't."""

import asyncio

from vedette.connect.link import Poller
from vedette.core.errors import InputError, VedetteError, in_plain_words
from vedette.core.partitions import SiteQuestion
from vedette.core.settings import Duration, Secret, Section
from vedette.engine.services import Services


class HeartbeatSettings(Section, frozen=True):
    url: Secret
    """It is fetched with GET, as Healthchecks and Uptime Kuma expect."""
    every: Duration = Duration("1m")

    def __post_init__(self) -> None:
        if not self.url.reveal().startswith(("http://", "https://")):
            raise InputError("A heartbeat's URL must start with http:// or https://.")


class IsWatching(SiteQuestion[bool], frozen=True):
    """Asks whether a partition stores and scores its readings."""


class Heartbeat(Poller):
    def __init__(self, services: Services, settings: HeartbeatSettings) -> None:
        super().__init__("heartbeat", settings.every.seconds)
        self._services = services
        self._url = settings.url

    async def run(self) -> None:
        import httpx

        async with httpx.AsyncClient(timeout=10, follow_redirects=True) as client:
            while True:
                await self.due()
                answers = await asyncio.to_thread(self._services.store.partitions.ask, IsWatching())
                if answers.missing:
                    raise VedetteError(
                        f"It is held back, because partition {answers.missing[0]} is unwatched"
                    )
                if not all(answers.replies.values()):
                    raise VedetteError("It is held back, because readings are not being stored and scored")
                try:
                    reply = await client.get(self._url.reveal())
                except (httpx.HTTPError, httpx.InvalidURL) as error:
                    raise VedetteError(f"It didn't get through ({in_plain_words(error)})") from None
                if not reply.is_success:
                    raise VedetteError(f"It was answered with {reply.status_code}")
                self.trouble = None
