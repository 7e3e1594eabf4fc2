"""Takes small writes from many connections as one: one check of the token, one parse, one commit."""

import asyncio
import codecs
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from typing import NamedTuple

from fastapi import Request

from vedette.core.access import Grant
from vedette.core.batch import Batch, Parsed
from vedette.core.errors import VedetteError
from vedette.engine.services import FrontServices
from vedette.formats.lineprotocol import LineParser
from vedette.web import influx
from vedette.web.access import secrets_of
from vedette.web.ingest import Parse

GATHER_S = 0.002


class Write(NamedTuple):
    request: Request
    body: bytes
    done: Callable[[bool], None]
    """Told whether it is on disk. If not, none of it is."""


class _Admitted(NamedTuple):
    request: Request
    secrets: list[str]
    grant: Grant
    parse: Parse


class SmallWrites:
    """Lives on the event loop. It stores only what is flawless, and leaves the rest to the route.

    A commit costs as much as ten requests do. Senders that were just answered tend to be back at once, so a
    round waits a moment for as many as there were. One that has no company is committed on the loop itself.
    """

    def __init__(self, services: FrontServices) -> None:
        self._services = services
        self._parser = LineParser(services.store.series)
        self._waiting: list[Write] = []
        self._last: _Admitted | None = None
        self._expected = 0
        self._storing = False
        self._timer: asyncio.TimerHandle | None = None

    def take(self, write: Write) -> None:
        self._waiting.append(write)
        if self._storing:
            return
        if len(self._waiting) >= self._expected:
            self._start_round()
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(GATHER_S, self._start_round)

    def _start_round(self) -> None:
        if self._timer:
            self._timer.cancel()
        writes, self._waiting, self._timer, self._storing = self._waiting, [], None, True
        loop, journal = asyncio.get_running_loop(), self._services.store.journal
        try:
            parsed, taken, left = self._parse(writes)
            with journal.committing_here() if len(writes) == 1 else nullcontext():
                _, storing = self._services.intake.admit(parsed, "HTTP", whole=True)
        except Exception:  # noqa: BLE001 The route will meet the same error, and report it.
            loop.call_soon(self._end_round, [], writes)
            return

        def end(stored: Future[int] | asyncio.Future[int]) -> None:
            self._end_round(*(([], writes) if stored.exception() else (taken, left)))

        if storing.done():
            end(storing)
        else:
            asyncio.wrap_future(storing, loop=loop).add_done_callback(end)

    def _end_round(self, stored: list[Write], left: list[Write]) -> None:
        for write in stored:
            write.done(True)
        for write in left:
            write.done(False)
        self._storing, self._expected = False, len(stored) + len(self._waiting)
        if self._waiting:
            self.take(self._waiting.pop())

    def _admit(self, request: Request) -> Parse:
        """A sender's requests are one object, so only its token has to be checked each time."""
        last, services = self._last, self._services
        if last and last.request is request:
            grants = (services.store.tokens.check(secret, services.clock()) for secret in last.secrets)
            if next(filter(None, grants), None) == last.grant:
                return last.parse
        grant, parse = influx.admit(request, services)
        self._last = _Admitted(request, secrets_of(request, *influx.secrets_in(request)), grant, parse)
        return parse

    def _parse(self, writes: list[Write]) -> tuple[Parsed, list[Write], list[Write]]:
        """Return what the flawless writes hold, those writes, and the others."""
        parts, taken, left = [], [], []
        for alike in _joinable(writes) if len(writes) > 1 else [writes]:
            part = None
            with suppress(VedetteError):
                parse = self._admit(alike[0].request)
                part = parse(b"\n".join([write.body for write in alike]), self._parser)
            if part and not part.rejected:
                parts.append(part)
                taken += alike
            else:
                left += alike
        if len(parts) == 1:
            return parts[0], taken, left
        states = [state for part in parts for state in part.states]
        return Parsed(Batch.join([part.batch for part in parts]), states), taken, left


def _joinable(writes: list[Write]) -> Iterator[list[Write]]:
    """Group the writes that mean the same end to end. An open quote would run on into the next."""
    by_request = defaultdict(list)
    for write in writes:
        if b'"' in write.body or write.body.startswith(codecs.BOM_UTF8):
            yield [write]
        else:
            by_request[id(write.request)].append(write)
    yield from by_request.values()
