"""The live page."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response

from vedette.core.alert import Alert
from vedette.core.series import Series
from vedette.core.times import to_datetime
from vedette.engine.site import Site
from vedette.web.access import ThisSite
from vedette.web.pages.frame import page, signed_in

SERIES_SHOWN = 300
ALERTS_SHOWN = 20


router = APIRouter()


@dataclass
class _Latest:
    series: Series
    time_ns: int
    value: float
    progress: float
    alert: Alert | None


@router.get("/", dependencies=[signed_in()])
def overview(request: Request, site: ThisSite) -> Response:
    return page(request, "overview.html", to_datetime=to_datetime, **_now(site))


def _now(site: Site) -> dict[str, Any]:
    store = site.store
    open_alerts = store.alerts.newest(SERIES_SHOWN, only_open=True)
    alert_of = {alert.finding.series: alert for alert in reversed(open_alerts)}
    _, totals = store.history.counted()
    reporting = np.flatnonzero(totals["count"])
    devices = defaultdict(list)
    for id_ in list(dict.fromkeys([*alert_of, *reporting[:SERIES_SHOWN].tolist()]))[:SERIES_SHOWN]:
        _, time_ns, value = totals[id_].tolist()
        latest = _Latest(
            store.series[id_], time_ns, value, site.runner.pipeline.progress(id_), alert_of.get(id_)
        )
        devices[latest.series.device].append(latest)
    return {
        "now_ns": site.clock(),
        "zone": site.zone,
        "open_count": store.alerts.count(only_open=True),
        "open_alerts": open_alerts[:ALERTS_SHOWN],
        "past_alerts": [alert for alert in store.alerts.newest(ALERTS_SHOWN) if alert.ended_ns is not None],
        "devices": devices,
        "series_count": len(reporting),
        "hidden": max(0, len(reporting) - SERIES_SHOWN),
        "rejects": list(site.intake.rejects.by_source().items())[:ALERTS_SHOWN],
    }
