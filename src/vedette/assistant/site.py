"""A running server as one token sees it, at one moment and in the site's own time."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx

from vedette.core.errors import InputError, VedetteError
from vedette.core.times import SECOND, parse_duration, parse_time, to_datetime, to_seconds
from vedette.core.zones import find_zone

Json = dict[str, Any]


class Site:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http
        self.zone, self.now_s = find_zone(self.get("/api/site")["timezone"]), time.time()

    def get(self, path: str, **query: Any) -> Any:
        return self.call("GET", path, query).json()

    def listed(self, path: str, **query: Any) -> tuple[list[Json], int]:
        """Return a page of a list, and the length of the whole."""
        reply = self.call("GET", path, query)
        return reply.json(), int(reply.headers["X-Total-Count"])

    def call(self, method: str, path: str, query: Json, body: Json | None = None) -> httpx.Response:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        try:
            reply = self._http.request(method, path, params=given, json=body)
        except httpx.HTTPError as error:
            raise VedetteError(f"Vedette did not answer, so the site's state is unknown: {error}") from error
        if not reply.headers.get("content-type", "").startswith(("application/json", "text/csv")):
            raise VedetteError(f"What answered (with {reply.status_code}) is not Vedette. Check --address.")
        if not reply.is_success:
            raise VedetteError(reply.json().get("message", reply.reason_phrase))
        return reply

    def moment(self, given: str) -> float | None:
        """Read a time at the site, or a duration as that long ago. An empty one is left open."""
        if not given:
            return None
        with suppress(InputError):
            return self.now_s - to_seconds(parse_duration(given.removesuffix("ago").lstrip("-")))
        with suppress(InputError):
            return self.now_s if given == "now" else to_seconds(parse_time(given, self.zone))
        raise InputError(f'"{given}" is not a time. Write it like {self.clock(self.now_s)}, or 12h for ago.')

    def period(self, start: str, end: str) -> Json:
        """Read two such times. An empty period is refused, as its reply would say that nothing happened."""
        start_s, end_s = self.moment(start), self.moment(end)
        if start_s is not None and end_s is not None and end_s <= start_s:
            raise InputError(
                f"The period would end at {self.clock(end_s)}, which is not after its start at "
                f"{self.clock(start_s)}. A date alone means the beginning of that day."
            )
        return {"start": start_s, "end": end_s}

    def clock(self, time_s: float, form: str = "%Y-%m-%d %H:%M") -> str:
        return to_datetime(round(time_s) * SECOND, self.zone).strftime(form)


def segment(id_: str) -> str:
    """Return an id as one part of a path, so that it can't lead to another route."""
    if not id_.strip(". ") or "/" in id_:
        raise InputError(f'"{id_}" is not an id.')
    return quote(id_, safe="")
