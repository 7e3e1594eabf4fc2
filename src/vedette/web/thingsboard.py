"""ThingsBoard's HTTP device API, which has the token in the path."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from vedette.core.access import Grant
from vedette.core.errors import ForbiddenError
from vedette.formats.dialects.message import Route
from vedette.formats.dialects.thingsboard import read_telemetry
from vedette.web.access import TheFrontServices, authorize, declared, sender_of
from vedette.web.bodies import read_body
from vedette.web.ingest import take_upload
from vedette.web.replies import json_reply

LONGEST_POLL_S = 60

router = APIRouter(prefix="/api/v1/{token}", tags=["ThingsBoard"])

_WRITES = declared("write")


async def _device_token(request: Request, services: TheFrontServices, token: str) -> Grant:
    grant = authorize(request, services, "write", token)
    if not grant.device:
        raise ForbiddenError("This needs a token with the role device, which says whose the readings are.")
    return grant


_Device = Annotated[Grant, Depends(_device_token)]


@router.post("/telemetry", openapi_extra=_WRITES)
async def telemetry(request: Request, services: TheFrontServices, grant: _Device) -> Response:
    """Store an object of values, `{"ts": milliseconds, "values": {...}}`, or a list of either."""
    body = await read_body(request)
    await take_upload(
        request,
        services,
        lambda out: read_telemetry(Route(), body, out),
        grant.device,
        sender_of(request, grant),
    )
    return Response()


@router.get("/attributes", openapi_extra=_WRITES)
@router.post("/attributes", openapi_extra=_WRITES)
@router.post("/rpc", openapi_extra=_WRITES)
@router.post("/rpc/{call}", openapi_extra=_WRITES)
async def attributes(grant: _Device) -> Response:
    """Accept attributes and calls without keeping them. Attributes are settings, not readings."""
    return json_reply({})


@router.get("/attributes/updates", status_code=408, openapi_extra=_WRITES)
@router.get("/rpc", status_code=408, openapi_extra=_WRITES)
async def wait_for_nothing(request: Request, grant: _Device, timeout: float = 30_000) -> Response:
    """Time out after `timeout` milliseconds, as when there is nothing new. Clients then ask again."""
    for _ in range(LONGEST_POLL_S):
        await asyncio.sleep(1)
        if (timeout := timeout - 1000) <= 0 or request.app.state.stopping():
            break
    return Response(status_code=408)
