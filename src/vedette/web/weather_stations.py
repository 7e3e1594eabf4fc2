"""The routes that weather stations upload to. A device token says which station it is."""

from collections.abc import Mapping

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from vedette.core.errors import ForbiddenError, InputError, UnauthorizedError
from vedette.engine.services import FrontServices
from vedette.formats.dialects.weather_stations import add_upload
from vedette.web.access import TheFrontServices, authorize, declared
from vedette.web.bodies import form_body
from vedette.web.ingest import take_upload

WUNDERGROUND = "/weatherstation/updateweatherstation.php"
MAX_KEYS = 500

router = APIRouter(tags=["Weather stations"])

_WRITES = declared("write")


@router.get(WUNDERGROUND, openapi_extra=_WRITES)
async def from_wunderground(request: Request, services: TheFrontServices) -> Response:
    """Store an upload in Weather Underground's form, with a device token as `PASSWORD`."""
    try:
        station = _station(request, services, request.query_params.get("PASSWORD"))
    except (UnauthorizedError, ForbiddenError):
        # Left to the usual handler, a browser would be sent to sign in with the password in the address.
        return PlainTextResponse("INVALIDPASSWORDID|PASSWORD must be a token with the role device.\n", 401)
    return await _store(request, services, station, request.query_params)


@router.post("/api/ecowitt", openapi_extra=_WRITES)
async def from_ecowitt(request: Request, services: TheFrontServices, token: str | None = None) -> Response:
    """Store an upload in Ecowitt's form, with a device token in the query."""
    station = _station(request, services, token)
    return await _store(request, services, station, await form_body(request))


def _station(request: Request, services: FrontServices, token: str | None) -> str:
    if station := authorize(request, services, "write", token).device:
        return station
    raise ForbiddenError("This needs a token with the role device, which says whose the readings are.")


async def _store(
    request: Request, services: FrontServices, station: str, form: Mapping[str, str]
) -> Response:
    """The token also writes for the station's channels, whose names the sender can't choose."""
    if len(form) > MAX_KEYS:
        raise InputError(f"The upload has more than the limit of {MAX_KEYS} keys.")
    receipt = await take_upload(request, services, lambda out: add_upload(station, form, out), None, station)
    if not receipt.stored and receipt.rejects:
        raise InputError("; ".join(f"{reject.where}: {reject.reason}" for reject in receipt.rejects[:20]))
    return PlainTextResponse("success\n")
