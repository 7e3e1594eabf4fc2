"""Takes devices' messages one by one, and stores those of one turn of the event loop together."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from vedette.core.batch import NO_TIME
from vedette.core.errors import BusyError
from vedette.core.series import SeriesIndex
from vedette.engine.intake import Intake
from vedette.formats.dialects import Collector, Message, Reader

MAX_WAITING = 200_000
RETRY_S = 0.25


class Messages:
    """Lives on the event loop. Futures are shared between callers, and resolve in order."""

    def __init__(self, series: SeriesIndex, intake: Intake) -> None:
        self._intake = intake
        self._collector = Collector(series)
        self._reader = Reader(self._collector)
        self._gathered: asyncio.Future[None] | None = None
        self._storing: asyncio.Task[None] | None = None
        self._waiting = 0

    def take(self, message: Message) -> asyncio.Future[None]:
        stored = self._admit()
        self._reader.read(message)
        return stored

    def take_values(
        self,
        device: str,
        values: Mapping[str, object],
        *,
        time_ns: int | None = None,
        units: Mapping[str, str] = {},
        sender: str = "",
    ) -> asyncio.Future[None]:
        stored = self._admit()
        self._collector.add(device, "", values, NO_TIME if time_ns is None else time_ns, units)
        return stored

    def _admit(self) -> asyncio.Future[None]:
        if self._waiting >= MAX_WAITING:
            raise BusyError("The server has more messages than it can keep up with.")
        self._waiting += 1
        if self._gathered is None:
            self._gathered = _Shared()
            self._storing = self._storing or asyncio.create_task(self._store())
        return self._gathered

    async def _store(self) -> None:
        while stored := self._gathered:
            parsed, self._gathered, self._waiting = self._collector.drain(), None, 0
            while not stored.done():
                with suppress(BusyError):
                    await asyncio.wrap_future(self._intake.submit(parsed, "messages"))
                    stored.set_result(None)
                    break
                await asyncio.sleep(RETRY_S)
        self._storing = None


class _Shared(asyncio.Future[None]):
    """One caller that stops waiting must not cancel the wait of the others."""

    def cancel(self, msg: object = None) -> bool:
        return False
