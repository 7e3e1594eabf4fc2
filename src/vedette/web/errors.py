"""The one place where an error becomes an HTTP reply."""

import logging
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from vedette.core.errors import (
    BusyError,
    DiskError,
    ForbiddenError,
    InputError,
    LimitError,
    NotFoundError,
    TooOftenError,
    UnauthorizedError,
    VedetteError,
)
from vedette.core.partitions import ElsewhereError
from vedette.store import group_commit
from vedette.web.replies import json_reply

log = logging.getLogger(__name__)

MISDIRECTED = 421
"""Only a cluster's front end ever sees this status, and sends the request on."""
_STATUSES: list[tuple[type[VedetteError], int]] = [
    (UnauthorizedError, 401),
    (ForbiddenError, 403),
    (NotFoundError, 404),
    (LimitError, 413),
    (TooOftenError, 429),
    (InputError, 400),
    (BusyError, 503),
]
_CODES = {
    400: "invalid",
    401: "unauthorized",
    403: "forbidden",
    404: "not found",
    405: "method not allowed",
    413: "request too large",
    429: "too many requests",
    503: "unavailable",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


def refusal(status: int, message: str, **details: Any) -> Response:
    """InfluxDB 1 clients read `error` or the header, and InfluxDB 2 clients `code` and `message`."""
    body = {"code": _CODES.get(status, "internal error"), "message": message, "error": message, **details}
    in_ascii = message[:500].encode("unicode_escape").decode()
    return json_reply(body, status, {"X-InfluxDB-Error": in_ascii, **_HEADERS.get(status, {})})


def explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, f"{error.detail}: {request.method} {request.url.path}")
    if isinstance(error, RequestValidationError):
        return refusal(400, "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()))
    if isinstance(error, ElsewhereError):
        return refusal(MISDIRECTED, str(error), partition=error.partition)
    if isinstance(error, DiskError):
        error = group_commit.refusal(error)
    for kind, status in _STATUSES:
        if isinstance(error, kind):
            return refusal(status, str(error))
    log.error("%s", error)
    return refusal(500, "The server failed; its log has the cause.")
