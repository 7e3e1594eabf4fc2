"""Tells open pages when to look again."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from vedette.core.errors import BusyError
from vedette.web.access import TheServices, needs
from vedette.web.pages.frame import HEADERS

LOOK_EVERY_S = 0.1
LOOKS_PER_BEAT, LOOKS_PER_PULSE = 30, 5

router = APIRouter()


@router.get("/live", dependencies=[needs("view")])
async def live(request: Request, services: TheServices) -> Response:
    """Send an empty server-sent event whenever any partition has news, and at least every three seconds."""

    async def events() -> AsyncIterator[bytes]:
        told, looks = None, 0  # Something may have come since the page was made.
        partitions = services.store.partitions
        pulse: Hashable = None
        while not request.app.state.stopping():
            await asyncio.sleep(LOOK_EVERY_S)
            looks += 1
            if partitions.count > 1 and looks % LOOKS_PER_PULSE == 0:
                with suppress(BusyError):
                    pulse = await asyncio.to_thread(partitions.pulse)
            if (news := (services.runner.position, pulse)) != told or looks == LOOKS_PER_BEAT:
                told, looks = news, 0
                yield b"retry: 1000\ndata:\n\n"

    return StreamingResponse(events(), headers=HEADERS, media_type="text/event-stream")
