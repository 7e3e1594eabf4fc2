"""Takes devices' messages one by one, and stores them many at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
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
from vedette.formats.dialects.lessons import Lesson
from vedette.store.broker_log import Changes, Key
from vedette.store.submissions import Submissions

log = logging.getLogger(__name__)

MAX_WAITING = 1_000_000


class Receipt(NamedTuple):
    stored: int
    rejected: int
    rejects: list[Reject]


class Messages:
    """Lives on the event loop. Whatever is taken while one batch is being stored makes up the next.

    Futures resolve in order, once the content is on disk, and many callers share one. Bad content becomes
    rejects. A batch that can't be stored is tried again; when too much waits behind it, BusyError is raised.
    """

    def __init__(
        self, series: SeriesIndex, intake: Intake, events: Events, context: Context, is_alone: bool = True
    ) -> None:
        self._events = events
        self._intake = intake
        self._collector = Collector(series, context, is_alone)
        self._gathered: asyncio.Future[None] | None = None
        self._storing: asyncio.Task[None] | None = None
        self._awaited = self._hurried = False
        self._submissions = Submissions(self._submit)
        self._changes: dict[Key, object] = {}

    def take(self, message: Message, awaited: bool = True, patient: bool = False) -> asyncio.Future[None]:
        """A `patient` message may wait for company. So may one that nobody awaits, but not its future."""
        if message.topic.startswith(blocks.PREFIX) and not message.retained:
            use, device, options = blocks.parts(message.topic)
            if message.time_ns:
                options.setdefault("time", f"{to_seconds(message.time_ns):.6f}")
            block = BlockArrived(use, device, message.payload, options, message.device)
            if taken := self._events.ask(block):
                return asyncio.create_task(_stored_or_rejected(taken[0]))
        stored = self._admit(awaited, patient)
        read(message, self._collector)
        while self._collector.announcements:
            self._events.offer(self._collector.announcements.pop())
        return stored

    def learn(self, lesson: Lesson) -> None:
        """Take over what another front end has learned. What this one learns is offered as an event."""
        self._collector.learn(lesson)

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

    def keep(self, changes: Changes, patient: bool = False) -> asyncio.Future[None]:
        """Have changes of the broker's state stored, in one transaction with what was just taken."""
        self._changes.update(changes)
        self._awaited = True
        self._hurried |= not patient
        return self._gathered or self._admit(patient=patient)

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
        self, add: Callable[[Collector], object], device: str | None, sender: str, patient: bool = False
    ) -> Receipt:
        """Take readings from a caller that can send again, and so is turned away rather than kept waiting."""
        if self._submissions.is_stalled or self._intake.busy:
            raise BusyError("The server can't store readings just now. Send these again shortly.")
        stored, out = self._admit(patient=patient), self._collector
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

    def _admit(self, awaited: bool = True, patient: bool = False) -> asyncio.Future[None]:
        if self._gathered is None:
            self._gathered = _Shared()
            self._storing = self._storing or asyncio.create_task(self._store_all())
        elif len(self._collector) >= MAX_WAITING:
            raise BusyError("The server has more messages than it can keep up with.")
        self._awaited |= awaited
        self._hurried |= awaited and not patient
        return self._gathered

    async def _store_all(self) -> None:
        try:
            while stored := self._gathered:
                lessons, self._collector.lessons = self._collector.lessons, []
                for lesson in lessons:
                    self._events.offer(lesson)
                awaited, changes = self._awaited, self._changes
                hurried = self._hurried or self._submissions.is_crowded
                self._gathered, self._awaited, self._hurried, self._changes = None, False, False, {}
                try:
                    self._submissions.add(self._collector.drain(), changes, not hurried, stored)
                except Exception as error:
                    log.exception("Messages could not be stored.")
                    stored.set_exception(error)
                    continue
                if hurried or self._submissions.is_stalled:
                    await asyncio.wait([stored])
                elif not awaited:
                    stored.set_result(None)
        finally:
            self._storing = None

    def _submit(self, parsed: Parsed, changes: Changes, patient: bool) -> Future[int]:
        return self._intake.submit(parsed, "messages", patient=patient, changes=changes)


async def _stored_or_rejected(taken: Awaitable[object]) -> None:
    with suppress(InputError):
        await taken


class _Shared(asyncio.Future[None]):
    """One caller that stops waiting must not cancel the wait of the others."""

    def cancel(self, msg: object = None) -> bool:
        return False
