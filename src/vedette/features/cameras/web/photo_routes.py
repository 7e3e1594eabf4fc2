"""Routes for finding and fetching stored photos."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from fastapi.responses import StreamingResponse
from msgspec import Struct

from vedette.core import words
from vedette.core.access import Grant
from vedette.core.errors import InputError
from vedette.core.times import EARLIEST, LATEST, parse_bound, to_seconds
from vedette.features.cameras.evidence.album import IncidentPhotos
from vedette.features.cameras.evidence.export import Export
from vedette.store.blocks import INCIDENT, Block, Search
from vedette.store.site_blocks import SiteBlocks
from vedette.vision.pictures import encode_jpeg, read_picture, shrink
from vedette.web.access import Responding, TheServices, needs
from vedette.web.bodies import documented, json_body
from vedette.web.replies import Paged, json_reply
from vedette.web.shell import provided

THUMBNAIL_SIDE = 480
# A photo's id follows from its content, so what is under an address never changes.
_CACHED = {"Cache-Control": "private, max-age=86400, immutable", "Content-Security-Policy": "sandbox"}

router = APIRouter(prefix="/api", tags=["Photos"], dependencies=[needs("view")])

TheAlbum = Annotated[IncidentPhotos, provided(IncidentPhotos)]
TheBlocks = Annotated[SiteBlocks, provided(SiteBlocks)]


class Attaching(Struct, forbid_unknown_fields=True):
    photo: str


def _search(
    services: TheServices,
    device: str | None = None,
    place: str | None = None,
    view: str | None = None,
    incident: str | None = None,
    start: str | None = None,
    end: str | None = None,
) -> Search:
    period = parse_bound(start, services.zone, EARLIEST), parse_bound(end, services.zone, LATEST)
    return Search("photo", device, place, view, *period, INCIDENT + incident if incident else None)


def _photo(blocks: TheBlocks, album: TheAlbum, id: str) -> Block:
    blocks.require(id)
    return album.photo(id)


Wanted = Annotated[Search, Depends(_search)]
ThePhoto = Annotated[Block, Depends(_photo)]


@router.get("/photos")
def list_photos(blocks: TheBlocks, search: Wanted, page: Paged) -> Response:
    """List the photos, newest first, from `start` up to but not including `end`."""
    found, total = blocks.search(search, page.limit, page.offset)
    return page.reply([shown_photo(photo) for photo in found], total)


@router.get("/photos/export")
def export_photos(
    services: TheServices,
    blocks: TheBlocks,
    grant: Annotated[Grant, needs("view")],
    search: Wanted,
    watermark: bool = False,
) -> Response:
    """Export the photos as a ZIP file with a signed manifest, for `vedette verify`."""
    if len(holders := blocks.holders(search)) > 1:
        raise InputError(
            "These photos are in several of the cluster's partitions. Export a `device` at a time."
        )
    services.store.partitions.require(next(iter(holders), None))
    export = Export(services.store.database, services.store.media, search, watermark)
    services.audit(grant.who, "exported", words.count(len(export.photos), "photo"))
    headers = {"Content-Disposition": 'attachment; filename="photos.zip"'}
    return StreamingResponse(export.zipped(services.clock()), headers=headers, media_type="application/zip")


@router.get("/photos/key")
def get_public_key(services: TheServices) -> Response:
    """Return the key with which others can verify this site's exports. It is no secret."""
    return json_reply({"public_key": services.store.media.signer.public_key})


@router.get("/photos/{id}")
def get_photo(photo: ThePhoto, services: TheServices) -> Response:
    """Return a photo's details, with what it is kept for."""
    return json_reply(shown_photo(photo) | {"kept": services.store.media.reasons(photo.id)})


@router.get("/photos/{id}/file")
def get_photo_file(photo: ThePhoto, services: TheServices) -> Response:
    """Return a photo's bytes as they arrived."""
    return Response(services.store.media.read(photo), headers=_CACHED, media_type=photo.content_type)


@router.get("/photos/{id}/thumbnail")
def get_thumbnail(photo: ThePhoto, services: TheServices) -> Response:
    picture = shrink(read_picture(services.store.media.read(photo)), THUMBNAIL_SIDE)
    return Response(encode_jpeg(picture, 75), headers=_CACHED, media_type="image/jpeg")


@router.post("/incidents/{id}/photos", status_code=204, openapi_extra=documented(Attaching))
def attach_photo(
    album: TheAlbum, grant: Responding, id: str, asked: Annotated[Attaching, json_body(Attaching)]
) -> None:
    """Keep a stored photo with an incident. An alert's id will do too."""
    album.attach(asked.photo, id, grant.who)


def shown_photo(photo: Block) -> dict[str, Any]:
    fields = ("id", "device", "place", "view", "content_type", "size", "facts")
    return {field: getattr(photo, field) for field in fields} | {
        "time": to_seconds(photo.time_ns),
        "sha256": photo.digest,
        "url": f"/api/photos/{photo.id}/file",
    }
