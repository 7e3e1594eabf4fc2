"""Keeps links running, and follows changes to their settings."""

import asyncio
import logging
from collections.abc import Callable, Hashable

from vedette.connect.link import Link, Poller
from vedette.core.errors import NotFoundError, VedetteError, in_plain_words

log = logging.getLogger(__name__)

FIRST_RETRY_S, LONGEST_RETRY_S = 1.0, 30.0

Wanted = dict[Hashable, Callable[[], Link]]
"""How to build each link, by its settings."""


class LinksChanged:
    """Links have been started or stopped. It is published on the event loop."""


class Supervisor:
    """Keeps the wanted links running. It is used on the event loop."""

    def __init__(self) -> None:
        self._running: dict[Hashable, tuple[Link, asyncio.Task[None]]] = {}
        self._changing = asyncio.Lock()

    async def run_only(self, wanted: Wanted) -> None:
        """Run just the wanted links. A link whose settings are unchanged is left running."""
        async with self._changing:
            ending = [self._running.pop(key)[1] for key in self._running.keys() - wanted.keys()]
            for task in ending:
                task.cancel()
            await asyncio.gather(*ending, return_exceptions=True)  # A successor may need the same port.
            for key, build in wanted.items():
                if key not in self._running:
                    link = build()
                    self._running[key] = link, asyncio.create_task(_keep_running(link))

    def running(self) -> list[Link]:
        return [link for link, _ in self._running.values()]

    def troubles(self) -> list[tuple[str, str | None]]:
        return list(self.by_settings().values())

    def by_settings(self) -> dict[Hashable, tuple[str, str | None]]:
        return {entry: (link.name, link.trouble) for entry, (link, _) in self._running.copy().items()}

    def hurry(self, name: str, every_s: float, for_s: float) -> None:
        for link in self._called(name):
            link.hurry(every_s, for_s)

    def read(self, name: str) -> None:
        for link in self._called(name):
            if isinstance(link, Poller):
                link.poll_now()

    def _called(self, name: str) -> list[Link]:
        if links := [link for link in self.running() if link.name == name]:
            return links
        raise NotFoundError(f'There is no link "{name}".')


async def _keep_running(link: Link) -> None:
    """Retry ever less often while a link keeps failing, and log each new cause once."""
    pause_s = FIRST_RETRY_S
    while True:
        try:
            return await link.run()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            cause = str(error).rstrip(".") or in_plain_words(error).capitalize()
            if link.trouble is None:
                pause_s = FIRST_RETRY_S
            if cause != link.trouble:
                surprise = None if isinstance(error, VedetteError | OSError) else error
                log.warning("%s: %s. Trying again.", link.name, cause, exc_info=surprise)
            link.trouble = cause
        await asyncio.sleep(pause_s)
        pause_s = min(2 * pause_s, LONGEST_RETRY_S)
