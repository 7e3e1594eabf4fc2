"""The interface of everything that fetches or receives readings by itself."""

import asyncio
import time
from abc import ABC, abstractmethod
from contextlib import suppress

from vedette.core.errors import InputError


class Link(ABC):
    """It lives on the server's event loop, so it hands whatever blocks to a thread."""

    name: str
    trouble: str | None = "starting"
    """Why it doesn't work, or None. A link clears this once it does; a failure of `run` sets it."""

    @abstractmethod
    async def run(self) -> None:
        """Work until cancelled. After an exception it is run again, so it need not reconnect by itself."""

    def hurry(self, every_s: float, for_s: float) -> None:
        """Read more often for a while."""
        raise InputError(f'"{self.name}" is sent its readings, so Vedette can\'t choose their rate.')


class Poller(Link):
    """A link that asks for its readings."""

    def __init__(self, name: str, every_s: float, on_demand: bool = False) -> None:
        self.name, self.on_demand = name, on_demand
        self._usual_s = self._hurried_s = every_s
        self._hurried_until_s = self._polled_s = -float("inf")
        self._changed = asyncio.Event()
        if on_demand:
            self.trouble = None

    def hurry(self, every_s: float, for_s: float) -> None:
        if self.on_demand:
            raise InputError(f'"{self.name}" is read only on demand, so it has no rate to raise.')
        self._hurried_s, self._hurried_until_s = min(every_s, self._usual_s), time.monotonic() + for_s
        self._changed.set()

    def poll_now(self) -> None:
        self._polled_s = -float("inf")
        self._changed.set()

    async def due(self) -> None:
        """Wait until it is time for the next poll. The first is due at once, unless on demand."""
        if self.on_demand:
            await self._changed.wait()
            self._changed.clear()
            return
        while True:
            now_s = time.monotonic()
            every_s = self._hurried_s if now_s < self._hurried_until_s else self._usual_s
            if (wait_s := self._polled_s + every_s - now_s) <= 0:
                self._polled_s = now_s
                return
            self._changed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), wait_s)
