"""Searching photos, and the page of one."""

from datetime import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from vedette.core.times import EARLIEST, LATEST, MICROSECOND, to_seconds
from vedette.features.cameras.evidence.export import MOST_PHOTOS
from vedette.features.cameras.web.photo_routes import TheAlbum, TheBlocks, ThePhoto
from vedette.store.blocks import INCIDENT, Search
from vedette.web.access import TheServices
from vedette.web.pages.clock import on_day
from vedette.web.pages.frame import PageNumber, page, signed_in

PER_PAGE = 36

router = APIRouter(prefix="/photos", dependencies=[signed_in()])


@router.get("")
def photo_search(
    request: Request,
    services: TheServices,
    blocks: TheBlocks,
    device: str = "",
    place: str = "",
    view: str = "",
    incident: str = "",
    first: Annotated[str, Query(alias="from")] = "",
    last: Annotated[str, Query(alias="to")] = "",
    number: PageNumber = 1,
) -> Response:
    start_ns = on_day(first, time.min, services.zone) if first else EARLIEST
    end_ns = min(on_day(last, time.max, services.zone) + MICROSECOND, LATEST) if last else LATEST
    kept_for = INCIDENT + incident if incident else None
    search = Search("photo", device or None, place or None, view or None, start_ns, end_ns, kept_for)
    photos, total = blocks.search(search, PER_PAGE, (number - 1) * PER_PAGE)
    return page(
        request,
        "photos/search.html",
        photos=photos,
        total=total,
        most=MOST_PHOTOS,
        public_key=services.store.media.signer.public_key,
        filters={"device": device, "place": place, "view": view, "incident": incident},
        days=(first, last),
        period={"start": first and to_seconds(start_ns), "end": last and to_seconds(end_ns)},
        choices={of: blocks.names("photo", of) for of in ("device", "place", "view")},
        number=number,
        pages=-(-total // PER_PAGE),
    )


@router.get("/{id}")
def photo_page(request: Request, album: TheAlbum, services: TheServices, photo: ThePhoto) -> Response:
    return page(
        request,
        "photos/photo.html",
        photo=photo,
        incidents=[services.alerts.incident(incident) for incident in album.incidents_of(photo)],
        is_kept=bool(services.store.media.reasons(photo.id)),
    )
