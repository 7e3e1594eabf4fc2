"""As much of InfluxDB's HTTP API as its clients need in order to write."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import psutil
from fastapi import APIRouter, Request, Response

import vedette
from vedette.core.access import Grant
from vedette.core.errors import InputError
from vedette.core.times import HOUR, MICROSECOND, MINUTE, SECOND
from vedette.engine.services import FrontServices
from vedette.web.access import TheServices, authorize, declared
from vedette.web.bodies import form_body
from vedette.web.ingest import Ingest, Parse
from vedette.web.replies import json_reply

# Clients look at these to choose a dialect. 1.8 is the version that has both write routes.
HEADERS = [("X-Influxdb-Version", "1.8.10"), ("X-Influxdb-Build", "Vedette")]
HEALTHY: dict[str, Any] = {
    "name": "influxdb",
    "message": "Vedette is ready for writes",
    "status": "pass",
    "checks": (),
    "version": vedette.__version__,
}
CREATED = {"results": [{"statement_id": 0}]}

_MILLISECOND = SECOND // 1000
_V1 = {
    "n": 1,
    "ns": 1,
    "u": MICROSECOND,
    "us": MICROSECOND,
    "ms": _MILLISECOND,
    "s": SECOND,
    "m": MINUTE,
    "h": HOUR,
}
_V2 = {"ns": 1, "us": MICROSECOND, "ms": _MILLISECOND, "s": SECOND}
PRECISIONS = {"/write": _V1, "/api/v2/write": _V2}

_WRITES = declared("write")

router = APIRouter(tags=["InfluxDB"])


def _documented(precisions: Mapping[str, int]) -> dict[str, Any]:
    return _WRITES | {
        "parameters": [
            {"name": "precision", "in": "query", "schema": {"enum": list(precisions), "default": "ns"}}
        ],
        "requestBody": {"content": {"text/plain": {"example": "climate,device=freezer temperature=-18.5"}}},
    }


@router.post("/write", status_code=204, openapi_extra=_documented(_V1))
@router.post("/api/v2/write", status_code=204, openapi_extra=_documented(_V2))
async def write(request: Request) -> Response:
    """Take line protocol. Any database, organisation and bucket will do: they are not kept."""
    ingest: Ingest = request.app.state.ingest
    return await ingest.take(request, *admit(request, ingest.services))


def admit(request: Request, services: FrontServices) -> tuple[Grant, Parse]:
    """Return who writes, and how the body is to be read."""
    grant = _writer(request, services)
    precisions = PRECISIONS[request.scope["path"]]
    precision = request.query_params.get("precision") or "ns"
    if precision not in precisions:
        raise InputError(f'The precision "{precision}" is not one of {", ".join(precisions)}.')
    return grant, lambda body, lines: lines.parse(body, precisions[precision], grant.device)


async def parameters_of(request: Request) -> dict[str, str]:
    """Return a query's parameters, which may be in the address or in a form."""
    return dict(request.query_params) | await form_body(request)


def opening(parameters: Mapping[str, str]) -> str:
    """Return the first two words of a query."""
    return " ".join(parameters.get("q", "").replace(";", " ").upper().split(maxsplit=2)[:2])


def secrets_in(request: Request) -> tuple[str | None, ...]:
    return request.query_params.get("p"), request.query_params.get("u")


@router.get("/ping", status_code=204)
@router.head("/ping", status_code=204)
async def ping(verbose: bool = False) -> Response:
    return json_reply({"version": vedette.__version__}) if verbose else Response(status_code=204)


@router.get("/ready")
async def ready() -> Response:
    """Say since when the server has been up, as InfluxDB 2 does. openHAB writes nothing without this."""
    started_s = psutil.Process().create_time()
    started = datetime.fromtimestamp(started_s, UTC)
    return json_reply({"status": "ready", "started": started, "up": f"{time.time() - started_s:.3f}s"})


@router.get("/health")
async def health(services: TheServices) -> Response:
    """Return InfluxDB's health fields, and `backlog`: how many readings are taken and not yet scored."""
    backlog = services.store.journal.waiting + services.runner.backlog
    return json_reply(HEALTHY | {"backlog": backlog})


def _writer(request: Request, services: FrontServices) -> Grant:
    return authorize(request, services, "write", *secrets_in(request))
