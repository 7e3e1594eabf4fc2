"""One quantity, on a screen the size of a stamp."""

from fastapi import APIRouter, Request, Response
from msgspec import structs

from vedette.core.errors import NotFoundError
from vedette.core.times import DAY
from vedette.detect.rules.explain import describe
from vedette.engine.quality import quality_of
from vedette.engine.rollups import step_means
from vedette.web.access import ThisSite
from vedette.web.pages.frame import page, signed_in
from vedette.web.pages.gauges import Moment
from vedette.web.pages.trends import STEPS, steps_until, trend_of

router = APIRouter()


@router.get("/watch", dependencies=[signed_in()])
def watch(request: Request, site: ThisSite, series: int | None = None, history: bool = False) -> Response:
    """Without `series`, one with an alert, or else the first."""
    ids = [id_ for device in request.app.state.surveyor.current().devices for id_ in device.series]
    moment = Moment.now(site)
    if series is None:
        if not ids:
            return page(request, "watch.html", series=None, history=False)
        series = next((id_ for id_ in ids if moment.alerted[id_]), ids[0])
    elif series not in ids:
        raise NotFoundError("That series has no readings.")
    _, time_ns, value = moment.totals[series].tolist()
    quality, trend = quality_of(site, series, time_ns, value, bool(moment.stale[series])), None
    start_ns, step_ns = steps_until(site.clock(), DAY)
    if history:
        trend = trend_of(step_means(site.store.history.view, [series], start_ns, step_ns, STEPS)[0])
    position, index = ids.index(series), site.store.series
    onward = (
        id_ for id_ in ids[position + 1 :] + ids[:position] if site.settings.detect.of(index[id_]).watch
    )
    return page(
        request,
        "watch.html",
        id=series,
        series=index[series],
        time_ns=time_ns,
        value=value,
        quality=quality,
        describe=lambda rule: describe(
            structs.replace(rule, for_=None, device=None, metric=index[series].metric)
        ),
        history=history,
        trend=trend,
        following=next(onward, None),
    )
