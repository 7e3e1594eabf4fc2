"""Tells an outside watcher that Vedette is alive, so that someone hears when it isn't."""

from vedette.connect.link import Poller
from vedette.core.errors import InputError, VedetteError, in_plain_words
from vedette.core.settings import Duration, Secret, Section
from vedette.engine.services import Services


class HeartbeatSettings(Section, frozen=True):
    url: Secret
    """It is fetched with GET, as Healthchecks and Uptime Kuma expect."""
    every: Duration = Duration("1m")

    def __post_init__(self) -> None:
        if not self.url.reveal().startswith(("http://", "https://")):
            raise InputError("A heartbeat's URL must start with http:// or https://.")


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
                if not self._services.is_watching:
                    raise VedetteError("It is held back, because readings are not being stored and scored")
                try:
                    reply = await client.get(self._url.reveal())
                except (httpx.HTTPError, httpx.InvalidURL) as error:
                    raise VedetteError(f"It didn't get through ({in_plain_words(error)})") from None
                if not reply.is_success:
                    raise VedetteError(f"It was answered with {reply.status_code}")
                self.trouble = None
