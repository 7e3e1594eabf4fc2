"""One quantity, on a screen the size of a stamp."""

from fastapi import APIRouter, Request, Response
from msgspec import structs

from vedette.core.errors import NotFoundError
from vedette.core.times import DAY
from vedette.detect.rules.explain import describe
from vedette.detect.rules.restating import as_shown
from vedette.features.reports.pages.trends import STEPS, steps_until, trend_of
from vedette.features.reports.quality import quality_of
from vedette.features.reports.rollups import step_means
from vedette.web.access import TheServices
from vedette.web.pages.frame import page, signed_in
from vedette.web.pages.gauges import Moment

router = APIRouter()


@router.get("/watch", dependencies=[signed_in()])
def watch(
    request: Request, services: TheServices, series: int | None = None, history: bool = False
) -> Response:
    """Show one series. Without `series`, show one that has an alert, or else the first."""
    partitions = services.store.partitions
    series = None if series is None else partitions.local_id(series)
    ids = [id_ for device in request.app.state.surveyor.current().devices for id_ in device.series]
    moment = Moment.now(services)
    if series is None:
        if not ids:
            return page(request, "watch.html", series=None, history=False)
        series = next((id_ for id_ in ids if moment.alerted[id_]), ids[0])
    elif series not in ids:
        raise NotFoundError("That series has no readings.")
    _, time_ns, value = moment.totals[series].tolist()
    quality, trend = quality_of(services, series, time_ns, value, bool(moment.stale[series])), None
    start_ns, step_ns = steps_until(services.clock(), DAY)
    if history:
        trend = trend_of(step_means(services.store.history.view, [series], start_ns, step_ns, STEPS)[0])
    position, index = ids.index(series), services.store.series
    onward = (
        id_ for id_ in ids[position + 1 :] + ids[:position] if services.settings.detect.of(index[id_]).watch
    )
    return page(
        request,
        "watch.html",
        id=partitions.site_id(series),
        series=index[series],
        time_ns=time_ns,
        value=value,
        quality=quality,
        describe=lambda rule: describe(
            structs.replace(
                as_shown(rule, [index[series]]), for_=None, device=None, metric=index[series].metric
            )
        ),
        history=history,
        trend=trend,
        following=next(map(partitions.site_id, onward), None),
    )
