"""Takes devices' messages one by one, and stores them many at a time."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from vedette.core.batch import Parsed, Reject
from vedette.core.errors import BusyError, InputError
from vedette.core.events import Events
from vedette.core.series_index import SeriesIndex
from vedette.core.times import to_seconds
from vedette.engine.events import BlockArrived
from vedette.engine.intake import Intake
from vedette.formats.dialects import Collector, Message, blocks, read
from vedette.formats.dialects.collector import Context
from vedette.store.broker_log import NO_CHANGES, Changes, Key

log = logging.getLogger(__name__)

MAX_WAITING = 1_000_000
RETRY_S = 0.25


class Receipt(NamedTuple):
    stored: int
    rejected: int
    rejects: list[Reject]


class Messages:
    """Lives on the event loop. Whatever is taken while one batch is being stored makes up the next.

    Futures resolve in order, once the content is on disk, and many callers share one. Bad content becomes
    rejects. A batch that can't be stored is tried again; when too much waits behind it, BusyError is raised.
    """

    def __init__(self, series: SeriesIndex, intake: Intake, events: Events, context: Context) -> None:
        self._events = events
        self._intake = intake
        self._collector = Collector(series, context)
        self._gathered: asyncio.Future[None] | None = None
        self._storing: asyncio.Task[None] | None = None
        self._stalled = self._awaited = False
        self._failed: deque[Parsed] = deque()
        self._changes: dict[Key, object] = {}

    def take(self, message: Message, awaited: bool = True) -> asyncio.Future[None]:
        """Take a message. One that no sender awaits may wait for a shared commit, but its future does not."""
        if message.topic.startswith(blocks.PREFIX) and not message.retained:
            use, device, options = blocks.parts(message.topic)
            if message.time_ns:
                options.setdefault("time", f"{to_seconds(message.time_ns):.6f}")
            block = BlockArrived(use, device, message.payload, options, message.device)
            if taken := self._events.ask(block):
                return asyncio.create_task(_stored_or_rejected(taken[0]))
        stored = self._admit(awaited)
        read(message, self._collector)
        while self._collector.announcements:
            self._events.offer(self._collector.announcements.pop())
        return stored

    def take_senders(self) -> dict[str, str]:
        """Return the last sender of each device that was heard since the last call. Any thread may ask."""
        senders, self._collector.senders = self._collector.senders, {}
        return senders.copy()

    def has_tried(self, device: str) -> bool:
        """Say whether the device has lately sent a trial. Any thread may ask."""
        return device in self._collector.tried.copy()

    def flush(self) -> asyncio.Future[None]:
        """Have everything that was taken so far stored now."""
        return self._admit()

    def keep(self, changes: Changes) -> asyncio.Future[None]:
        """Have changes of the broker's state stored now, in one transaction with what was just taken."""
        self._changes.update(changes)
        self._awaited = True
        return self._gathered or self._admit()

    def take_values(
        self,
        device: str,
        values: Mapping[str, object],
        *,
        time_ns: int | None = None,
        units: Mapping[str, str] = {},
        sender: str = "",
    ) -> asyncio.Future[None]:
        """Take nested values or texts from a source that has no topics. `units` are by metric."""
        stored, out = self._admit(), self._collector
        out.own_device, out.sender = None, sender
        try:
            for metric, unit in units.items():
                out.describe(device, metric, unit)
            out.add(device, values, time_ns)
        except InputError as error:
            out.reject(device, "values", error, "")
        return stored

    async def take_request(
        self, add: Callable[[Collector], object], device: str | None, sender: str
    ) -> Receipt:
        """Take readings from a caller that can send again, and so is turned away rather than kept waiting."""
        if self._stalled or self._intake.busy:
            raise BusyError("The server can't store readings just now. Send these again shortly.")
        stored, out = self._admit(), self._collector
        out.own_device, out.sender = device, sender
        count, rejected, listed = len(out), out.rejected, len(out.rejects)
        try:
            add(out)
        except RecursionError as error:
            raise InputError("The body is nested too deeply.") from error
        except InputError as error:
            out.reject("", "request", error, "")
            raise
        receipt = Receipt(len(out) - count, out.rejected - rejected, out.rejects[listed:])
        await stored
        return receipt

    def _admit(self, awaited: bool = True) -> asyncio.Future[None]:
        if self._gathered is None:
            self._gathered = _Shared()
            self._storing = self._storing or asyncio.create_task(self._store_all())
        elif len(self._collector) >= MAX_WAITING:
            raise BusyError("The server has more messages than it can keep up with.")
        self._awaited |= awaited
        return self._gathered

    async def _store_all(self) -> None:
        try:
            while stored := self._gathered:
                awaited, self._gathered, self._awaited = self._awaited, None, False
                changes, self._changes = self._changes, {}
                try:
                    parsed = self._collector.drain()
                    while self._failed:
                        await self._store(self._failed.popleft(), awaited=True)
                    await self._store(parsed, awaited, changes)
                    stored.set_result(None)
                except Exception as error:
                    log.exception("Messages could not be stored.")
                    stored.set_exception(error)
        finally:
            self._storing = None

    async def _store(self, parsed: Parsed, awaited: bool, changes: Changes = NO_CHANGES) -> None:
        while True:
            try:
                safe = self._intake.submit(parsed, "messages", patient=not awaited, changes=changes)
                stored = asyncio.wrap_future(safe)
                if awaited:
                    await stored
                else:
                    stored.add_done_callback(partial(self._keep_if_failed, parsed))
            except BusyError:
                self._stalled = True
                await asyncio.sleep(RETRY_S)
            else:
                self._stalled = False
                return

    def _keep_if_failed(self, parsed: Parsed, stored: asyncio.Future[int]) -> None:
        if isinstance(stored.exception(), BusyError):
            self._failed.append(parsed)
            if self._gathered is None:
                self._admit()


async def _stored_or_rejected(taken: Awaitable[object]) -> None:
    with suppress(InputError):
        await taken


class _Shared(asyncio.Future[None]):
    """One caller that stops waiting must not cancel the wait of the others."""

    def cancel(self, msg: object = None) -> bool:
        return False
