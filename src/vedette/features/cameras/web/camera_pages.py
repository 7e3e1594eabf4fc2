"""The cameras, one of their views, and the labelling of a scene."""

import glob
from typing import Annotated, Literal, NamedTuple
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from vedette.core import words
from vedette.core.errors import NotFoundError
from vedette.core.partitions import SiteQuestion
from vedette.core.series import Series
from vedette.core.settings import encode_settings
from vedette.detect.rules.matching import Matcher
from vedette.engine.services import Services
from vedette.features.cameras.gauges.settings import GaugeSettings
from vedette.features.cameras.service import Cameras
from vedette.features.cameras.settings import SceneSettings
from vedette.features.cameras.views import view_series
from vedette.features.cameras.web.camera_routes import TheCameras, describe
from vedette.store.blocks import Block, Search
from vedette.vision.gauges.marking import Measurement
from vedette.web.access import TheServices
from vedette.web.pages.frame import PageNumber, page, signed_in
from vedette.web.settings import Editor, new_key

PER_PAGE = 24
SIFTED = 2000
"""How many of the newest photos are gone through for those worth checking."""
SURE = 0.8

router = APIRouter(prefix="/cameras", dependencies=[signed_in()])


class ShownGauge(NamedTuple):
    name: str
    measured: Measurement | None
    """What the newest photo shows, if there is one within the gauge's hours."""
    text: str


class ShownScene(NamedTuple):
    camera: str
    name: str
    states: tuple[str, ...]
    labels: tuple[str, ...]


class CameraView(NamedTuple):
    camera: str
    name: str
    title: str
    photo: Block | None
    """The newest photo."""
    scenes: list[ShownScene]
    gauges: list[ShownGauge]
    is_linked: bool
    trouble: str | None

    @property
    def is_failing(self) -> bool:
        return self.trouble not in (None, "", "starting")


class ListViews(SiteQuestion[tuple[list[CameraView], int]], frozen=True):
    """Asks for a partition's first views, and how many it has."""

    limit: int


def own_views(services: Services, cameras: Cameras, asked: ListViews) -> tuple[list[CameraView], int]:
    views = _views(services, cameras)
    return [view_of(services, cameras, *one) for one in views[: asked.limit]], len(views)


@router.get("", name="cameras")
def cameras_page(request: Request, services: TheServices, number: PageNumber = 1) -> Response:
    answers = services.store.partitions.ask(ListViews(number * PER_PAGE))
    views = sorted((one for views, _ in answers.replies.values() for one in views), key=lambda one: one[:2])
    return page(
        request,
        "cameras/index.html",
        views=views[(number - 1) * PER_PAGE :][:PER_PAGE],
        is_partial=bool(answers.missing),
        number=number,
        pages=-(-sum(count for _, count in answers.replies.values()) // PER_PAGE),
    )


@router.get("/view")
def camera_view(
    request: Request, cameras: TheCameras, services: TheServices, camera: str, view: str = ""
) -> Response:
    services.store.partitions.require_home(camera)
    camera = _camera_called(services, cameras, camera)
    if (camera, view) not in _views(services, cameras):
        raise NotFoundError(f'There is no camera "{camera}"{f" with the view {view}" if view else ""}.')
    photos = services.store.media.search(Search("photo", camera, view=view), limit=8)
    return page(
        request,
        "cameras/view.html",
        view=view_of(services, cameras, camera, view),
        photos=photos,
        key=new_key(services),
    )


@router.get("/scene")
def scene_page(
    request: Request,
    cameras: TheCameras,
    services: TheServices,
    editor: Editor,
    camera: str,
    name: str,
    show: Literal["newest", "doubtful", "labelled"] = "newest",
    until: Annotated[int | None, Query(ge=0, lt=1 << 63)] = None,
    number: PageNumber = 1,
) -> Response:
    """Show a scene's photos. `until` holds the list still, or new ones would move it during labelling."""
    scene, media, until = (
        cameras.scene_here(camera, name),
        services.store.media,
        until or services.clock(),
    )
    search = Search("photo", camera, view=scene.view, end_ns=until + 1)
    search = Search("photo", kept_for=scene.kept_for) if show == "labelled" else search
    start = (number - 1) * PER_PAGE
    if show == "doubtful":
        found = [photo for photo in media.search(search, SIFTED) if _is_doubtful(scene, photo)]
        photos, total = found[start : start + PER_PAGE], len(found)
    else:
        photos, total = media.search(search, PER_PAGE, start), media.count(search)
    key = next((key for key, entry in editor.decoded("scene") if entry.key == scene.key), None)
    rules = Matcher(services.settings.detect).of(Series(camera, name))
    return page(
        request,
        "cameras/scene.html",
        scene=scene,
        view=view_of(services, cameras, camera, scene.view),
        learned=describe(services, cameras.scenes, scene),
        key=key,
        entry=encode_settings(scene),
        address=key and f"/api/settings/scene/{quote(key, safe='')}",
        rules=rules,
        unruled=[state for state in (scene.states or ())[1:] if all(rule.is_ != state for rule in rules)],
        rule={"device": glob.escape(camera), "metric": glob.escape(name)},
        new_key=new_key(services),
        labels=(labels := media.labels(scene.kept_for)),
        rest=[photo.id for photo in photos if photo.id not in labels and not _is_doubtful(scene, photo)],
        photos=photos,
        show=show,
        until=until,
        number=number,
        pages=-(-total // PER_PAGE),
    )


def _views(services: Services, cameras: Cameras) -> list[tuple[str, str]]:
    """Return the cameras and views that are linked, have a scene or a gauge, or have sent a photo."""
    index, is_retired = services.store.series, services.runner.pipeline.silence.is_retired
    views = {(name, "") for name in cameras.lenses.copy()}
    views |= {(scene.camera, scene.view) for scene in cameras.scenes.all.values()}
    views |= {(gauge.camera, gauge.view) for gauge in cameras.gauges.all}
    for device in services.store.media.names("photo", "device"):
        for series in (index[id_] for id_ in index.of_device(device) if not is_retired(id_)):
            if series.key == view_series(series.device, view := dict(series.tags).get("view", "")).key:
                views.add((series.device, view))
    return sorted({(_camera_called(services, cameras, camera), view) for camera, view in views})


def _camera_called(services: Services, cameras: Cameras, name: str) -> str:
    """Return the one name under which a camera is shown: that of its link, or else of its device."""
    index = services.store.series
    device = index.routes.get(name, name)
    return next((one for one in (name, *index.names(device)) if one in cameras.lenses), device)


def view_of(services: Services, cameras: Cameras, camera: str, name: str) -> CameraView:
    camera = _camera_called(services, cameras, camera)
    title = ", ".join(filter(None, [services.settings.of_device(camera).name or camera, name]))
    lens = None if name else cameras.lenses.get(camera)
    photo = services.store.media.latest("photo", camera, name)
    scenes = [ShownScene(*one.key, one.states, one.labels) for one in cameras.scenes.of_view(camera, name)]
    gauges = [_shown(cameras, gauge) for gauge in cameras.gauges.of_view(camera, name)]
    return CameraView(
        camera, name, title, photo, scenes, gauges, lens is not None, lens.trouble if lens else None
    )


def _shown(cameras: Cameras, gauge: GaugeSettings) -> ShownGauge:
    """The value is in the unit of the gauge itself, so that it can be held against the photo."""
    _, measured = cameras.gauges.now(gauge) or (None, None)
    if measured is None or measured.value is None:
        return ShownGauge(gauge.name, measured, "")
    return ShownGauge(
        gauge.name, measured, words.quantity(measured.value, gauge.unit, gauge.marking.span / 100)
    )


def _is_doubtful(scene: SceneSettings, photo: Block) -> bool:
    """Return whether the scene is unknown, unsure or unusual in a photo: there a label teaches most."""
    seen = photo.facts.get("scenes", {}).get(scene.name)
    return bool(seen and (seen["label"] != scene.labels[0] or (scene.states and seen["confidence"] < SURE)))
