"""Routes for whatever can POST: a device with any JSON, and the LoRaWAN network servers."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from vedette.core.access import Grant, only_as
from vedette.core.errors import ForbiddenError
from vedette.engine.messages import Receipt
from vedette.engine.services import FrontServices
from vedette.formats.dialects import lorawan, plain, senml
from vedette.formats.dialects.message import Route
from vedette.web.access import TheFrontServices, authorize, declared, sender_of
from vedette.web.bodies import read_body
from vedette.web.errors import refusal
from vedette.web.ingest import take_upload
from vedette.web.replies import json_reply

LISTED_REJECTS = 20

router = APIRouter(prefix="/api", tags=["Webhooks"])

_WRITES = declared("write")


async def _writer(request: Request, services: TheFrontServices, token: str | None = None) -> Grant:
    """Many senders can be given an address and nothing else, so the token may be in the query."""
    return authorize(request, services, "write", token)


_Writer = Annotated[Grant, Depends(_writer)]


@router.post("/devices/{device}", openapi_extra=_WRITES)
@router.post("/devices/{device}/{metric}", openapi_extra=_WRITES)
async def from_device(request: Request, services: TheFrontServices, grant: _Writer, device: str) -> Response:
    """Store any JSON, `key=value` pairs or a bare value. The reply lists what was set aside."""
    if grant.device not in (None, device):
        raise ForbiddenError(only_as(str(grant.device)))
    metric = request.path_params.get("metric", "")
    return _reply(
        await _take(request, services, grant, Route(device, plain.read, metric or plain.BARE, metric))
    )


@router.post("/senml", openapi_extra=_WRITES)
async def from_senml(request: Request, services: TheFrontServices, grant: _Writer) -> Response:
    """Store a SenML pack. Its base name is the device."""
    return _reply(await _take(request, services, grant, Route(read=senml.read)))


@router.post("/things-stack", openapi_extra=_WRITES)
async def from_things_stack(request: Request, services: TheFrontServices, grant: _Writer) -> Response:
    """Take uplinks from The Things Stack's webhook. Events other than uplinks are accepted and not kept."""
    return _reply(await _take(request, services, grant, Route(read=lorawan.read_things_stack)), lenient=True)


@router.post("/chirpstack", openapi_extra=_WRITES)
async def from_chirpstack(
    request: Request, services: TheFrontServices, grant: _Writer, event: str = "up"
) -> Response:
    """Take ChirpStack's HTTP events. Those other than `up` and `status` are accepted and not kept."""
    route = Route(read=lorawan.read_chirpstack) if event in lorawan.CHIRPSTACK_EVENTS else Route()
    return _reply(await _take(request, services, grant, route), lenient=True)


async def _take(request: Request, services: FrontServices, grant: Grant, route: Route) -> Receipt:
    body = await read_body(request)
    return await take_upload(
        request, services, lambda out: route.read(route, body, out), grant.device, sender_of(request, grant)
    )


def _reply(receipt: Receipt, lenient: bool = False) -> Response:
    """A network server switches off a webhook that fails, so one device's bad values must not fail it."""
    details = receipt._replace(rejects=receipt.rejects[:LISTED_REJECTS])._asdict()
    if lenient or receipt.stored or not receipt.rejected:
        return json_reply(details)
    reasons = "; ".join(f"{reject.where}: {reject.reason}" for reject in details["rejects"])
    return refusal(400, reasons or "Nothing in it can be stored.", **details)
