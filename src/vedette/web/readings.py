"""Routes for series and their readings."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import Annotated

import msgspec
import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from vedette.core.arrays import Floats, Ints
from vedette.core.batch import Batch
from vedette.core.errors import InputError, NotFoundError
from vedette.core.periods import parse_period
from vedette.core.series import Alias, Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import SECOND, to_seconds
from vedette.core.units import SAME, Display, conversion
from vedette.engine.services import Services
from vedette.formats.parquet import Selection
from vedette.formats.readings import Item, parse_readings
from vedette.store import catalog
from vedette.store.thinning import thinned
from vedette.web.access import TheServices, authorize, declared, needs
from vedette.web.bodies import documented
from vedette.web.ingest import Ingest
from vedette.web.joining import (
    Listing,
    Stretch,
    one_after_another,
)
from vedette.web.owners import own_device
from vedette.web.replies import Paged, json_reply
from vedette.web.short_cuts import query_pairs

router = APIRouter(prefix="/api", tags=["Readings"])

_CHUNK = 1 << 16
_MOST_AT_ONCE = 10_000
"""A reply with so many readings holds up the event loop for about a millisecond."""
_OPENING, _BETWEEN = b'{"times":[', b'],"values":['
_PLAIN = {"device", "metric", "tag", "start", "end", "unit"}


class _Listed(msgspec.Struct, gc=False):
    id: int
    device: str
    metric: str
    tags: dict[str, str]
    name: str
    unit: str
    display_unit: str
    quantity: str
    count: int
    last_time: float | None
    last_value: float | None


class WhichSeries(Listing, frozen=True):
    device: str | None = None


def answer_questions(services: Services) -> None:
    services.store.partitions.on(WhichSeries, partial(_own_series, services))


@router.post("/readings", status_code=204, openapi_extra=documented(Item, many=True) | declared("write"))
async def add_readings(request: Request) -> Response:
    """Store readings. A bad item costs only itself, and is named in the reply."""
    ingest: Ingest = request.app.state.ingest
    services = ingest.services
    grant = authorize(request, services, "write")
    return await ingest.take(
        request,
        grant,
        lambda body, _: parse_readings(body, services.store.series, services.zone, grant.device),
    )


@router.get("/readings", dependencies=[needs("view")])
def get_readings(
    services: TheServices,
    device: str,
    metric: str,
    tag: Annotated[list[str] | None, Query(description="`key=value`, where tags tell series apart")] = None,
    start: Annotated[str | None, Query(description="Unix seconds or ISO 8601; included")] = None,
    end: Annotated[str | None, Query(description="Unix seconds or ISO 8601; included")] = None,
    points: Annotated[
        int | None, Query(ge=2, le=1_000_000, description="At most this many, extremes kept")
    ] = None,
    struck: Annotated[bool, Query(description="Include what was struck out")] = False,
    unit: Annotated[str, Query(description="Convert to this. By default they are as stored")] = "",
) -> Response:
    """Return one series' readings, oldest first."""
    series = np.array([find_series(services, device, metric, tag or [])], np.int32)
    display = _display(services.store.series[int(series[0])], unit)
    selection = Selection(series, *parse_period(start, end, services.zone))
    history = services.store.history
    if not (points or struck) and (few := history.bring_to_hand(selection)) is not None:
        return _whole_reply(few, display)
    view = replace(history.view, strikes=()) if struck else history.view
    batches = iter([thinned(view, selection, points)]) if points else view.read(selection)
    read = list(islice(batches, 2))
    if len(read) < 2 and sum(map(len, read)) <= _CHUNK:  # Streaming costs more than a short answer does.
        return _whole_reply(Batch.join(read), display)
    return StreamingResponse(_as_json(chain(read, batches), display), media_type="application/json")


def readings_at_once(request: Request) -> Response | None:
    """Do as `get_readings` does, for a few readings that are in memory."""
    services: Services = request.app.state.services
    authorize(request, services, "view")
    pairs = query_pairs(request)
    if not {"device", "metric"} <= (asked := dict(pairs)).keys() <= _PLAIN:
        return None
    index, tags = services.store.series, [value for name, value in pairs if name == "tag"]
    fitting = _fitting(index, _wanted(index, asked["device"], asked["metric"], tags))
    if len(fitting) != 1:
        return None
    period = parse_period(asked.get("start"), asked.get("end"), services.zone)
    few = services.store.history.at_hand(Selection(np.array(fitting, np.int32), *period))
    if few is None or len(few) > _MOST_AT_ONCE:
        return None
    return _whole_reply(few, _display(index[fitting[0]], asked.get("unit", "")))


@router.get("/statistics", dependencies=[needs("view")])
def get_statistics(
    services: TheServices,
    device: str,
    metric: str,
    tag: Annotated[list[str] | None, Query()] = None,
    start: str | None = None,
    end: str | None = None,
    unit: str = "",
) -> Response:
    """Count and average the readings that `GET /api/readings` gives, and find the longest gap, in seconds."""
    series = find_series(services, device, metric, tag or [])
    display = _display(services.store.series[series], unit)
    selection = Selection(np.array([series], np.int32), *parse_period(start, end, services.zone))
    count, total, gap_ns = 0, 0.0, 0
    ends_ns: list[int] = []
    for batch in services.store.history.view.read(selection):
        count, total = count + len(batch), total + float(batch.values.sum())
        steps_ns = np.diff(batch.times_ns, prepend=ends_ns[-1] if ends_ns else batch.times_ns[0])
        gap_ns = max(gap_ns, int(steps_ns.max()))
        ends_ns += batch.times_ns[[0, -1]].tolist()
    if not count:
        return json_reply({"count": 0})
    return json_reply(
        {
            "count": count,
            "mean": display.level(total / count),
            "unit": display.unit,
            "first_time": to_seconds(ends_ns[0]),
            "last_time": to_seconds(ends_ns[-1]),
            "longest_gap": to_seconds(gap_ns),
        }
    )


@router.get("/series", dependencies=[needs("view")])
def list_series(services: TheServices, page: Paged, device: str | None = None) -> Response:
    """List every series that has a reading, in the order in which they first reported."""
    if device is None:
        return one_after_another(page, WhichSeries())
    asked = WhichSeries(own_device(services, device), offset=page.offset, limit=page.limit)
    return page.reply(*_own_series(services, asked))


def _own_series(services: Services, asked: WhichSeries) -> Stretch:
    index, (_, totals) = services.store.series, services.store.history.counted()
    own = (
        np.arange(len(totals)) if asked.device is None else np.array(index.of_device(asked.device), np.int64)
    )
    ids = own[: np.searchsorted(own, len(totals))]
    ids = ids[totals["count"][ids] > 0]
    shown = ids[asked.offset : asked.offset + asked.limit]
    current, site_id = services.store.history.current(), services.store.partitions.site_id
    items = [
        _Listed(
            site_id(id_),
            one.device,
            one.metric,
            dict(one.tags),
            one.name,
            one.unit,
            one.display.unit,
            services.quantity(id_).name,
            count,
            to_seconds(last_ns) if standing else None,
            value if standing else None,
        )
        for id_, count, (standing, last_ns, value) in zip(
            shown.tolist(), totals["count"][shown].tolist(), current[shown].tolist(), strict=True
        )
        for one in [index[id_]]
    ]
    return Stretch(items, len(ids))


@router.get("/states", dependencies=[needs("view")])
def get_states(services: TheServices, device: str) -> Response:
    """List a device's text values, each with the time since which it has held."""
    states = catalog.latest_states(services.store.database, own_device(services, device))
    return json_reply(
        [{"name": state.name, "text": state.text, "time": to_seconds(state.time_ns)} for state in states]
    )


def find_series(services: Services, device: str, metric: str, tags: list[str]) -> int:
    """Return a series' id. Tags may be left out as long as only one series fits."""
    index = services.store.series
    wanted = _wanted(index, own_device(services, device), metric, tags)
    fitting = _fitting(index, wanted) or [
        id_ for id_, series in index.live() if any(_fits(alias, wanted) for alias in series.aliases)
    ]
    if not fitting:
        raise NotFoundError(f'There is no series "{wanted.name}". GET /api/series lists them.')
    if len(fitting) > 1:
        examples = "; ".join(index[id_].name for id_ in fitting[:3])
        raise InputError(f"{len(fitting)} series fit, such as {examples}. Choose one with tag=key=value.")
    return fitting[0]


def _wanted(index: SeriesIndex, device: str, metric: str, tags: list[str]) -> Series:
    return Series(index.device_named(device), metric, tuple(sorted(tag.partition("=")[::2] for tag in tags)))


def _fitting(index: SeriesIndex, wanted: Series) -> list[int]:
    """Return the series of that very name, or else those of its device that have further tags."""
    if (exact := index.find(wanted)) is not None:
        return [exact]
    return [id_ for id_ in index.of_device(wanted.device) if _fits(index[id_], wanted)]


def _fits(series: Series | Alias, wanted: Series) -> bool:
    is_named_so = (series.device, series.metric) == (wanted.device, wanted.metric)
    return is_named_so and set(wanted.tags) <= set(series.tags)


def _display(series: Series, unit: str) -> Display:
    if unit and not series.unit:
        raise InputError(
            f'"{series.name}" names no unit, so it can\'t be converted. Give it one on its page.'
        )
    if (convert := conversion(series.unit, unit)) is None:
        raise InputError(f'"{series.name}" is in {series.unit}, which can\'t be converted to {unit}.')
    return Display(unit or series.unit, convert)


def _whole_reply(batch: Batch, display: Display) -> Response:
    times, values = _seconds(batch.times_ns), _levels(batch.values, display)
    return Response(_OPENING + times + _BETWEEN + values + _closing(display), media_type="application/json")


def _as_json(batches: Iterable[Batch], display: Display) -> Iterator[bytes]:
    """The values wait, on disk if they are many, until all the times are out."""
    with SpooledTemporaryFile(8 << 20) as values:
        opening, comma = _OPENING, b""
        for batch in batches:
            for start in range(0, len(batch), _CHUNK):
                yield opening + comma + _seconds(batch.times_ns[start : start + _CHUNK])
                values.write(comma + _levels(batch.values[start : start + _CHUNK], display))
                opening, comma = b"", b","
        yield opening + _BETWEEN
        values.seek(0)
        yield from iter(lambda: values.read(1 << 20), b"")
        yield _closing(display)


def _closing(display: Display) -> bytes:
    return b'],"unit":%b}' % msgspec.json.encode(display.unit) if display.unit else b"]}"


def _seconds(times_ns: Ints) -> bytes:
    whole, fraction = np.divmod(times_ns, SECOND)
    return _items(whole + fraction / SECOND if np.count_nonzero(fraction) else whole)


def _levels(values: Floats, display: Display) -> bytes:
    return _items(values if display.convert == SAME else display.levels(values))


def _items(numbers: Floats | Ints) -> bytes:
    return msgspec.json.encode(numbers.tolist())[1:-1]
