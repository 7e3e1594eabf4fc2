"""The route for queries."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Request, Response

from vedette.core.errors import ForbiddenError, InputError
from vedette.features.influxql.measurements import Measurements
from vedette.features.influxql.reply import Result
from vedette.features.influxql.session import Session
from vedette.features.influxql.show import databases
from vedette.web import influx
from vedette.web.access import TheServices, authorize, declared
from vedette.web.queries import Allowance, bounded
from vedette.web.replies import json_reply
from vedette.web.shell import provided
from vedette.web.short_cuts import query_pairs

router = APIRouter(tags=["InfluxDB"])

_LONGEST_AT_ONCE = 600
_PARAMETERS = {
    "q": "Statements of InfluxQL, with semicolons between them",
    "epoch": "The unit of times: ns, u, ms, s, m or h. Without it, they are RFC 3339.",
    "params": "A JSON object with the value of each `$name`",
}
_DOCUMENTED = declared("view") | {
    "parameters": [
        {"name": name, "in": "query", "description": words, "schema": {"type": "string"}}
        for name, words in _PARAMETERS.items()
    ]
}


@router.get("/query", openapi_extra=_DOCUMENTED)
@router.post("/query", openapi_extra=_DOCUMENTED)
async def query(
    request: Request, services: TheServices, measurements: Annotated[Measurements, provided(Measurements)]
) -> Response:
    """Answer read-only InfluxQL. A token that only writes may send SHOW DATABASES and CREATE DATABASE."""
    secrets, asked = influx.secrets_in(request), None
    try:
        authorize(request, services, "view", *secrets)
    except ForbiddenError:
        authorize(request, services, "write", *secrets)
        asked = await influx.parameters_of(request)
        if influx.opening(asked) == "SHOW DATABASES":
            return json_reply({"results": [Result(0, [databases(asked.get("db", ""))])]})
        if influx.opening(asked) != "CREATE DATABASE":
            raise
    asked = asked or await influx.parameters_of(request)
    if influx.opening(asked) == "CREATE DATABASE":
        authorize(request, services, "write", *secrets)
        return json_reply(influx.CREATED)
    if not influx.opening(asked):
        raise InputError('missing required parameter "q"')

    return await bounded(request, partial(_reply, request, asked, measurements), fresh=False)


def query_at_once(measurements: Measurements, request: Request) -> Response | None:
    """Do as `query` does, for a short query that needs only what is in memory."""
    asked = dict(query_pairs(request))
    authorize(request, request.app.state.services, "view", asked.get("p"), asked.get("u"))
    is_short = 0 < len(asked.get("q", "")) <= _LONGEST_AT_ONCE
    # Only a query builds the measurements, so by then the parser is loaded.
    return _reply(request, asked, measurements, None) if is_short and measurements.were_built else None


def _reply(
    request: Request, asked: Mapping[str, str], measurements: Measurements, allowance: Allowance | None
) -> Response:
    from vedette.features.influxql.statements import answer  # Its parser is loaded when first needed.

    is_csv = request.headers.get("accept") in ("application/csv", "text/csv")
    body = answer(asked, Session(measurements, allowance, request.app.state.services.clock()), is_csv)
    return Response(body, media_type="text/csv" if is_csv else "application/json")
