"""One device: its series side by side, its states, and what was refused of it."""

import glob
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from vedette.core.errors import NotFoundError
from vedette.core.patterns import fits
from vedette.store import catalog
from vedette.store.blocks import Block, Search
from vedette.store.store import Store
from vedette.web.access import TheServices
from vedette.web.offers import TheOffers
from vedette.web.owners import own_device
from vedette.web.pages.entries import own_entry
from vedette.web.pages.frame import PageNumber, page, signed_in
from vedette.web.pages.gauges import Moment, by_weight
from vedette.web.rejects import rejects_of
from vedette.web.replies import link
from vedette.web.settings import Editor

SERIES_PER_PAGE = 48
SERIES_CHARTED = 4
INCIDENTS_SHOWN = 5

router = APIRouter()


@router.get("/device", dependencies=[signed_in()])
def device_page(
    request: Request,
    services: TheServices,
    editor: Editor,
    offers: TheOffers,
    name: str,
    number: PageNumber = 1,
) -> Response:
    store, now = services.store, Moment.now(services)
    if (device := own_device(services, name)) != name and not _photos(store, name):
        return RedirectResponse(link("/device", name=device))
    ids, states = store.series.of_device(name), catalog.latest_states(store.database, name)
    photos = _photos(store, name)
    if not (ids or states or photos):
        raise NotFoundError(f'No device called "{name}" has reported.')
    reporting, settings = by_weight(services, now.reporting(ids)), services.of_device(name)
    pages = max(1, -(-len(reporting) // SERIES_PER_PAGE))
    number = min(number, pages)
    shown = reporting[(number - 1) * SERIES_PER_PAGE : number * SERIES_PER_PAGE]
    return page(
        request,
        "device.html",
        name=name,
        pattern=glob.escape(name),
        title=(store.series[ids[0]].device_title if ids else settings.name) or name,
        settings=settings,
        api=f"/api/devices/{quote(name, safe='')}",
        has_values=bool(ids or states),
        other_names=store.series.names(name)[1:],
        offers=offers.about([name]),
        entry=own_entry(editor, "device", device=name),
        gauges=list(now.gauges(request.app.state.sparklines, shown).values()),
        charted=list(map(store.partitions.site_id, shown[:SERIES_CHARTED])),
        number=number,
        pages=pages,
        states=states,
        photos=photos,
        rejects=rejects_of(services, name),
        incidents=store.incidents.search(INCIDENTS_SHOWN, series=ids[:2000])[0],
        pauses=[
            pause
            for pause in services.alerts.pauses()
            if store.series.goes_by(name, pause.device) and fits(settings.place or "", pause.place)
        ],
        is_paused=services.alerts.is_paused,
    )


def _photos(store: Store, device: str) -> list[Block]:
    return store.media.search(Search("photo", device), limit=1)
