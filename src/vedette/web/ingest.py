"""What all routes that take readings have in common."""

import asyncio
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from fastapi import Request, Response

from vedette.core import words
from vedette.core.access import Grant, only_as
from vedette.core.batch import Parsed, Reject
from vedette.core.errors import BusyError, InputError
from vedette.core.worker import thread_pool
from vedette.engine.messages import Receipt
from vedette.engine.services import FrontServices
from vedette.formats.dialects import Collector
from vedette.formats.lineprotocol import LineParser
from vedette.store.senders import Senders
from vedette.web.access import address_of, sender_of
from vedette.web.bodies import MAX_BODY, read_body
from vedette.web.errors import refusal

# Up to this size, parsing is quicker than handing the body to another thread.
SMALL_BODY = 16 << 10
MAX_BYTES_UNDER_WAY = 4 * MAX_BODY

PROMPT = "vedette.prompt"
"""This key of a request's scope says whether it came right after the last reply on its connection."""

Parse = Callable[[bytes, LineParser], Parsed]


class Ingest:
    """Lives on the event loop. Large bodies are parsed on a thread of its own, which has its own parser."""

    def __init__(self, services: FrontServices) -> None:
        self.services = services
        self._loop_parser = LineParser(services.store.series)
        self._thread_parser = LineParser(services.store.series)
        self._thread = thread_pool("parser")
        self._senders = Senders()
        self._bytes_under_way = 0
        self._most_bytes = MAX_BYTES_UNDER_WAY * services.store.budget.queues

    async def take(self, request: Request, grant: Grant, parse: Parse) -> Response:
        """Store what is good, and reply only once that is on disk."""
        sender, intake = sender_of(request, grant), self.services.intake
        try:
            with self._room(min(int(request.headers.get("content-length", 0)), MAX_BODY)):
                body = await read_body(request, MAX_BODY)
            with self._room(len(body)):
                if len(body) <= SMALL_BODY:
                    parsed = parse(body, self._loop_parser)
                else:
                    intake.check_room()  # Parsing in vain would take the time that it needs to catch up.
                    parsed = await asyncio.wrap_future(self._thread.submit(parse, body, self._thread_parser))
                with self.turn(request, grant, subject_of(parsed)) as patient:
                    parsed, stored = intake.admit(parsed, sender, patient)
                    await asyncio.wrap_future(stored)
        except InputError as error:
            intake.rejects.add(sender, [Reject("request", str(error), "")], 1, self.services.clock())
            raise
        return _complaint(parsed, grant) if parsed.rejected else Response(status_code=204)

    @contextmanager
    def turn(self, request: Request, caller: Hashable, subject: Hashable) -> Iterator[bool]:
        """Yield whether the sender can wait for company. The block ends when it has its answer."""
        if request.scope.get(PROMPT, True) and not is_relayed(request):
            yield False
            return
        address = address_of(request), caller
        try:
            yield self._senders.can_wait(address, subject)
        finally:
            self._senders.answered(address)

    @contextmanager
    def _room(self, size: int) -> Iterator[None]:
        """Small bodies always get in, so that slow uploads can't shut the sensors out."""
        if size > SMALL_BODY and self._bytes_under_way + size > self._most_bytes:
            raise BusyError("Too many large requests are under way. Send this one again shortly.")
        self._bytes_under_way += size
        try:
            yield
        finally:
            self._bytes_under_way -= size


async def take_upload(
    request: Request,
    services: FrontServices,
    add: Callable[[Collector], object],
    device: str | None,
    sender: str,
) -> Receipt:
    """Store what `add` reads from a request in a device's own dialect, and return once it is on disk."""
    ingest: Ingest = request.app.state.ingest
    with ingest.turn(request, sender, (sender, request.scope["path"])) as patient:
        return await services.messages.take_request(add, device, sender, patient)


def is_relayed(request: Request) -> bool:
    """Say whether a proxy passed the request on. Its connections say nothing of any one sender."""
    return "x-forwarded-for" in request.headers


def subject_of(parsed: Parsed) -> Hashable:
    """Return what a sender's next write is likely to have in common with this one."""
    return int(parsed.batch.series[0]) if parsed.batch else parsed.states[0].device if parsed.states else None


def _complaint(parsed: Parsed, grant: Grant) -> Response:
    stored = len(parsed.batch) + len(parsed.states)
    foreign = grant.device and any(reject.reason == only_as(grant.device) for reject in parsed.rejects)
    reasons = "; ".join(f"{reject.where}: {reject.reason}" for reject in parsed.rejects)
    unnamed = parsed.rejected - len(parsed.rejects)
    message = reasons + (f"; and {unnamed:,} more" if unnamed else "")
    if stored:
        message = f"partial write: {message}. Stored {words.count(stored, 'other value')}."
    status = 403 if foreign and not stored else 400
    return refusal(status, message, stored=stored, rejected=parsed.rejected, rejects=parsed.rejects)
