"""A gauge, and the marking of one."""

from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from vedette.core.errors import NotFoundError
from vedette.core.series_index import SeriesIndex
from vedette.core.settings import encode_settings
from vedette.detect.rules.matching import Matcher
from vedette.features.cameras.gauges.settings import GaugeSettings
from vedette.features.cameras.web.camera_pages import view_of
from vedette.features.cameras.web.camera_routes import TheCameras
from vedette.settings.editor import SettingsEditor
from vedette.store.blocks import Search
from vedette.web.access import TheServices
from vedette.web.pages.frame import page, signed_in
from vedette.web.settings import Editor, new_key

OFFERED = 8

router = APIRouter(prefix="/cameras")


@router.get("/gauge", dependencies=[signed_in()])
def gauge_page(
    request: Request,
    cameras: TheCameras,
    services: TheServices,
    editor: Editor,
    camera: str,
    name: str,
) -> Response:
    services.store.partitions.require_home(camera)
    gauge, index = cameras.gauges.get(camera, name), services.store.series
    id_, key = index.find(gauge.series), _key_of(editor, gauge)
    return page(
        request,
        "cameras/gauge.html",
        gauge=gauge,
        view=view_of(services, cameras, camera, gauge.view),
        series_id=id_,
        rules=Matcher(services.settings.detect).of(gauge.series if id_ is None else index[id_]),
        key=key,
        address=key and _address(key),
    )


@router.get("/mark", dependencies=[signed_in("administer")])
def marking_page(
    request: Request,
    cameras: TheCameras,
    services: TheServices,
    editor: Editor,
    camera: str,
    view: str = "",
    name: str = "",
) -> Response:
    """Mark a new gauge, or with a `name`, change one."""
    services.store.partitions.require_home(camera)
    media, gauge = services.store.media, cameras.gauges.get(camera, name) if name else None
    shown = view_of(services, cameras, camera, gauge.view if gauge else view)
    marked = media.get(gauge.photo) if gauge else None
    newest = media.search(Search("photo", camera, view=shown.name), OFFERED)
    if not (photos := list({photo.id: photo for photo in (marked, *newest) if photo}.values())):
        raise NotFoundError(f'There is no photo from "{camera}" to mark so far.')
    key = _key_of(editor, gauge) if gauge else new_key(services)
    entry = encode_settings(gauge) | {"id": gauge.identity} if gauge else {"view": view, "id": key}
    return page(
        request,
        "cameras/mark.html",
        gauge=gauge,
        view=shown,
        photos=photos,
        entry=entry | {"camera": shown.camera},
        address=key and _address(key),
        taken=_of_other_sensors(services.store.series, shown.camera),
    )


def _of_other_sensors(index: SeriesIndex, camera: str) -> list[str]:
    """Return the camera's metrics that no gauge has fed. One of that name would mix its readings in."""
    metrics = {series.metric for id_ in index.of_device(camera) if not (series := index[id_]).tags}
    return sorted(metric for metric in metrics if f"{metric} visible" not in metrics)


def _key_of(editor: SettingsEditor, gauge: GaugeSettings) -> str | None:
    """Return the key of a stored entry, or None for one in the settings file."""
    return next((key for key, entry in editor.decoded("gauge") if entry == gauge), None)


def _address(key: str) -> str:
    return f"/api/settings/gauge/{quote(key, safe='')}"
