"""Routes for listing gauges, and for trying marks out before they are saved."""

from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Response

from vedette.core.partitions import SiteQuestion
from vedette.core.times import to_seconds
from vedette.features.cameras.gauges.settings import MarkedPhoto
from vedette.features.cameras.service import Cameras
from vedette.features.cameras.web.camera_routes import TheCameras
from vedette.features.cameras.web.photo_routes import TheBlocks
from vedette.store.blocks import Block, Search
from vedette.vision.gauges.marking import Measurement
from vedette.web.access import TheServices, needs
from vedette.web.bodies import documented, json_body
from vedette.web.replies import json_reply

TRIED_ON = 4

router = APIRouter(prefix="/api/gauges", tags=["Cameras"])


class ListGauges(SiteQuestion[list[dict[str, Any]]], frozen=True):
    """Asks what a partition's gauges show."""


@router.get("", dependencies=[needs("view")])
def list_gauges(services: TheServices) -> Response:
    """List the gauges, each with what its newest photo shows: a `value`, or the `reason` why not."""
    return json_reply(list(chain.from_iterable(services.store.partitions.ask(ListGauges()).whole())))


def own_gauges(cameras: Cameras) -> list[dict[str, Any]]:
    return [
        {name: getattr(gauge, name) for name in ("camera", "view", "name", "kind", "unit")}
        | {"seen": _shown(*now) if (now := cameras.gauges.now(gauge)) else None}
        for gauge in cameras.gauges.all
    ]


@router.post("/trial", dependencies=[needs("administer")], openapi_extra=documented(MarkedPhoto))
def try_marks(
    cameras: TheCameras,
    services: TheServices,
    blocks: TheBlocks,
    marked: Annotated[MarkedPhoto, json_body(MarkedPhoto)],
) -> Response:
    """Say what these marks read in the marked photo, and in its view's newest `others`. Nothing is saved."""
    blocks.require(marked.photo)
    gauges, media = cameras.gauges, services.store.media
    reader, own = gauges.reader_for(marked), gauges.photo_of(marked)
    newest = media.search(Search("photo", own.device, view=own.view), TRIED_ON + 1)
    photos = [own, *[photo for photo in newest if photo.id != own.id][:TRIED_ON]]
    first, *others = (_shown(photo, reader.read(gauges.picture(photo))) for photo in photos)
    return json_reply(first | {"guide": reader.guide, "others": others})


def _shown(photo: Block, measured: Measurement) -> dict[str, Any]:
    return {"photo": photo.id, "time": to_seconds(photo.time_ns), **measured._asdict()}
