"""The routes for forecasts."""

import threading
from contextlib import suppress
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from vedette.charts import outlook
from vedette.charts.timelines import LocalTime
from vedette.core.errors import InputError
from vedette.core.times import SECOND
from vedette.features.warnings.early_warnings import forecast_stored
from vedette.web.access import TheServices, needs
from vedette.web.pages.charts import Asked, packed_json
from vedette.web.readings import find_series
from vedette.web.replies import json_reply

router = APIRouter(prefix="/api", tags=["Readings"])
chart_router = APIRouter()

forecasting = threading.Lock()
"""One at a time, so that however many are asked for, a core is left for the readings."""


@router.get("/forecast", dependencies=[needs("view")])
def get_forecast(
    services: TheServices,
    device: str,
    metric: str,
    tag: Annotated[list[str] | None, Query(description="`key=value`, where tags tell series apart")] = None,
    horizon: Annotated[str, Query(description="How far past the newest reading")] = "4h",
    step: Annotated[str | None, Query(description="By default, the time between readings")] = None,
) -> Response:
    """Return what a series is expected to do, with a 90% interval and the methods that were tried."""
    id_ = find_series(services, device, metric, tag or [])
    with forecasting:
        return json_reply(forecast_stored(services, id_, horizon, step).to_dict())


@chart_router.get("/chart/forecast", dependencies=[needs("view")])
def chart_forecast(request: Request, services: TheServices, window: Asked) -> Response:
    """Return traces that look a sixth of the period ahead, or null if the history is too short."""
    timeline, horizon_ns = LocalTime(services.zone), (window.end_ns - window.start_ns) // 6
    with forecasting, suppress(InputError):
        ahead = forecast_stored(services, window.series[0], f"{horizon_ns // SECOND}s")
        past_ns, end_ns = int(np.ptp(ahead.past.times_ns)), int(ahead.outlook.times_ns[-1])
        if past_ns >= 3 * horizon_ns and window.end_ns < end_ns <= window.end_ns + 2 * horizon_ns:
            drawn = outlook.traces(ahead.outlook, ahead.series.display, timeline)
            return packed_json(
                request, {"data": drawn, "end": timeline.place([end_ns])[0], "method": ahead.method}
            )
    return packed_json(request, None)
