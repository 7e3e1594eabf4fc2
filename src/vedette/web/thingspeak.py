"""ThingSpeak's API. A device's token is its channel's key, and any channel number will do."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC
from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.routing import APIRoute

from vedette.core.access import Grant
from vedette.core.errors import ForbiddenError, InputError, UnauthorizedError
from vedette.core.times import DAY, EARLIEST, LATEST, MINUTE, parse_bound
from vedette.engine.services import FrontServices
from vedette.formats.dialects import Collector, loads
from vedette.formats.dialects.thingspeak import FIELDS, add_updates, updates_in_csv
from vedette.web.access import TheFrontServices, authorize, declared, sender_of
from vedette.web.bodies import read_body
from vedette.web.channels import Channels, EntryNumbers, moment
from vedette.web.ingest import take_upload
from vedette.web.replies import json_reply

MAX_BULK = 4 << 20
MAX_RESULTS = 8000

_KEYS = ("api_key", "key", "apikey", "write_api_key")
_KEY_HEADERS = ("x-thingspeakapikey", "thingspeakapikey")
_WRITES = declared("write")


class _RefusesInKind(APIRoute):
    """ThingSpeak's clients take the body for a number: 0 for a refused update, and -1 for anything else."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def refusing(request: Request) -> Response:
            try:
                return await handle(request)
            except _WrongKeyError:
                return PlainTextResponse("0" if self.path.startswith("/update") else "-1", 400)

        return refusing


class _WrongKeyError(Exception):
    pass


router = APIRouter(tags=["ThingSpeak"], route_class=_RefusesInKind)
feeds_router = APIRouter(tags=["ThingSpeak"], route_class=_RefusesInKind)


@router.get("/update", openapi_extra=_WRITES)
@router.post("/update", openapi_extra=_WRITES)
@router.get("/update.json", openapi_extra=_WRITES)
@router.post("/update.json", openapi_extra=_WRITES)
async def update(request: Request, services: TheFrontServices) -> Response:
    """Store `field1` to `field8`, and give the entry's number. 0 means that nothing was stored."""
    given = await _parameters(request, 1 << 16)
    grant = _channel_key(request, services, given)
    entry_id, times_ns = await _store(request, services, grant, [given])
    if not request.url.path.endswith(".json") or not entry_id:
        return PlainTextResponse(str(entry_id))
    fields = {field: str(given[field]) if field in given else None for field in FIELDS}
    created_at = moment(times_ns[0] if times_ns else services.clock())
    return json_reply(
        {"created_at": created_at, "entry_id": entry_id, **fields, "status": given.get("status")}
    )


@router.post("/channels/{channel}/bulk_update.json", status_code=202, openapi_extra=_WRITES)
@router.post("/channels/{channel}/bulk_update.csv", status_code=202, openapi_extra=_WRITES)
async def bulk_update(request: Request, services: TheFrontServices, channel: str) -> Response:
    """Store `updates`, each with `created_at`, or `delta_t` in seconds since the one before."""
    given = await _parameters(request, MAX_BULK)
    grant = _channel_key(request, services, given)
    if isinstance(updates := given.get("updates"), str):
        updates = updates_in_csv(updates, given.get("time_format") == "relative")
    await _store(request, services, grant, updates)
    return json_reply({"success": True}, 202)


@feeds_router.get("/channels/{channel}/feeds.json", openapi_extra=_WRITES)
@feeds_router.get("/channels/{channel}/feed.json", openapi_extra=_WRITES)
@feeds_router.get("/channels/{channel}/fields/{field}.json", openapi_extra=_WRITES)
async def feeds(request: Request, services: TheFrontServices, channel: str) -> Response:
    """List the key's latest entries, oldest first, by `results`, `days`, `minutes`, `start` and `end`."""
    query = request.query_params
    device, fields = await _own_channel(request, services), _fields(request)
    start_ns, end_ns = (
        parse_bound(query.get("start"), UTC, EARLIEST),
        parse_bound(query.get("end"), UTC, LATEST),
    )
    for name, unit_ns in (("days", DAY), ("minutes", MINUTE)):
        if name in query:
            start_ns = max(start_ns, services.clock() - _count(query, name) * unit_ns)
    usual = 100 if (start_ns, end_ns) == (EARLIEST, LATEST) else MAX_RESULTS
    results = min(_count(query, "results"), MAX_RESULTS) if "results" in query else usual
    channels: Channels = request.app.state.channels
    entries = await asyncio.to_thread(channels.entries, device, fields, results, start_ns, end_ns)
    about = {"id": int(channel) if channel.isdecimal() and len(channel) < 16 else channel}
    return json_reply({"channel": about | await asyncio.to_thread(channels.about, device), "feeds": entries})


@feeds_router.get("/channels/{channel}/feeds/last{suffix:path}", openapi_extra=_WRITES)
@feeds_router.get("/channels/{channel}/fields/{field}/last{suffix:path}", openapi_extra=_WRITES)
async def last(request: Request, services: TheFrontServices, channel: str, suffix: str) -> Response:
    """Return the latest entry as JSON, or for one field without the suffix `.json` the bare value."""
    device, fields = await _own_channel(request, services), _fields(request)
    channels: Channels = request.app.state.channels
    if not (entries := await asyncio.to_thread(channels.entries, device, fields, 1, EARLIEST, LATEST)):
        return PlainTextResponse("-1")
    bare = len(fields) == 1 and suffix != ".json"
    return PlainTextResponse(entries[0][fields[0]]) if bare else json_reply(entries[0])


async def _store(
    request: Request, services: FrontServices, grant: Grant, updates: object
) -> tuple[int, list[int]]:
    """Store updates. Return the last entry's number (0 if none was stored) and the new entries' times."""
    channels: EntryNumbers = request.app.state.channels
    device, times_ns = grant.device or "", []

    def add(out: Collector) -> None:
        times_ns.extend(add_updates(updates, out))

    await channels.prepare(device)
    receipt = await take_upload(request, services, add, device, sender_of(request, grant))
    entry_id = await channels.advance(device, len(times_ns))
    return 0 if receipt.rejected and not receipt.stored else max(entry_id, 1), times_ns


async def _parameters(request: Request, limit: int) -> dict[str, Any]:
    """Read the parameters from the query, and from a form or JSON, whatever the Content-Type says."""
    body = (await read_body(request, limit)).strip(b" \t\r\n\0")
    given = loads(body) if body.startswith(b"{") else dict(parse_qsl(body.decode(errors="replace")))
    if not isinstance(given, dict):
        raise InputError("The body is neither a form nor one JSON object.")
    return {**request.query_params, **given}


def _channel_key(request: Request, services: FrontServices, given: Mapping[str, Any]) -> Grant:
    offered = [
        *map(request.headers.get, _KEY_HEADERS),
        *(str(given[key]).strip() for key in _KEYS if key in given),
    ]
    try:
        grant = authorize(request, services, "write", *offered)
    except UnauthorizedError as error:
        if any(offered):
            raise _WrongKeyError from error
        raise
    if not grant.device:
        raise ForbiddenError("A channel's key must be a token with the role device, which names the channel.")
    return grant


async def _own_channel(request: Request, services: FrontServices) -> str:
    device = _channel_key(request, services, request.query_params).device or ""
    await asyncio.to_thread(services.store.partitions.require_home, device)
    return device


def _fields(request: Request) -> list[str]:
    if (number := request.path_params.get("field")) is None:
        return FIELDS
    if f"field{number}" not in FIELDS:
        raise InputError("Fields are numbered from 1 to 8.")
    return [f"field{number}"]


def _count(query: Mapping[str, str], name: str) -> int:
    if not (query[name].isdecimal() and len(query[name]) < 10):
        raise InputError(f"`{name}` must be a whole number.")
    return int(query[name])
