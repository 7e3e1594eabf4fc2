"""Routes for uploading photos, asking a camera for one, and teaching scenes."""

import asyncio
from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from msgspec import Meta, Struct

from vedette.core.access import Grant, only_as
from vedette.core.batch import NO_TIME
from vedette.core.errors import ForbiddenError, InputError
from vedette.core.partitions import SiteQuestion
from vedette.core.series import MAX_NAME_LENGTH
from vedette.core.times import parse_bound, to_seconds
from vedette.engine.services import Services
from vedette.features.cameras import trial
from vedette.features.cameras.scenes import MOST_LABELLED, Scenes
from vedette.features.cameras.service import Cameras
from vedette.features.cameras.settings import SceneSettings
from vedette.store.blocks import Block
from vedette.web.access import Responding, TheServices, needs
from vedette.web.bodies import documented, json_body, read_body
from vedette.web.replies import json_reply
from vedette.web.shell import provided

MAX_PHOTO = 16 << 20
PICTURE_BODY = {"requestBody": {"required": True, "content": {"image/jpeg": {}, "image/png": {}}}}

router = APIRouter(prefix="/api", tags=["Cameras"])

TheCameras = Annotated[Cameras, provided(Cameras)]

Name = Annotated[str, Query(max_length=MAX_NAME_LENGTH)]
Writing = Annotated[Grant, needs("write")]


class Labelling(Struct, forbid_unknown_fields=True):
    camera: str
    scene: str
    photos: Annotated[list[str], Meta(min_length=1, max_length=MOST_LABELLED)]
    label: str | None


class VersionChoice(Struct, forbid_unknown_fields=True):
    camera: str
    scene: str
    version: int


class ListScenes(SiteQuestion[list[dict[str, Any]]], frozen=True):
    """Asks how a partition's scenes stand."""


def writing_as(grant: Grant, device: str) -> str:
    """Return the device that a picture is from. A device's token need not name its device."""
    if grant.device and device not in ("", grant.device):
        raise ForbiddenError(f"The picture is refused: {only_as(grant.device)}.")
    if not (device := grant.device or device):
        raise InputError("Say whose picture it is, with ?device=NAME.")
    return device


@router.post("/photos", openapi_extra=PICTURE_BODY)
async def upload_photo(
    request: Request,
    cameras: TheCameras,
    services: TheServices,
    grant: Writing,
    device: Name = "",
    view: Name = "",
    place: Name = "",
    time: str = "",
) -> Response:
    """Store a photo and answer at once; it is judged afterwards. Sending it again changes nothing."""
    device, time_ns = writing_as(grant, device), parse_bound(time, services.zone, NO_TIME)
    await asyncio.to_thread(services.store.partitions.host, device)
    content = await read_body(request, MAX_PHOTO)
    return json_reply(_shown(await cameras.aside(cameras.take, device, content, view, place, time_ns)))


@router.post("/cameras/look", dependencies=[needs("respond")])
async def look(cameras: TheCameras, services: TheServices, name: str) -> Response:
    """Take a photo now. The answer says what each of the camera's scenes made of it."""
    await asyncio.to_thread(services.store.partitions.require_home, name)
    return json_reply(_shown((await cameras.look(name)).photo))


@router.get("/scenes", dependencies=[needs("view")])
def list_scenes(services: TheServices) -> Response:
    return json_reply(list(chain.from_iterable(services.store.partitions.ask(ListScenes()).whole())))


@router.post("/scenes/labels", status_code=204, openapi_extra=documented(Labelling))
def label_photos(
    cameras: TheCameras, grant: Responding, given: Annotated[Labelling, json_body(Labelling)]
) -> None:
    """Say what stored photos show, or with null, take that back. The scene is then learned again."""
    cameras.scenes.label(cameras.scene_here(given.camera, given.scene), given.photos, given.label, grant.who)


@router.post("/scenes/examples", openapi_extra=PICTURE_BODY)
async def add_example(
    request: Request, cameras: TheCameras, grant: Responding, camera: str, scene: str, label: str
) -> Response:
    """Store a labelled photo to learn from. It is not judged, so it raises no alert."""
    settings = await asyncio.to_thread(cameras.scene_here, camera, scene)
    content = await read_body(request, MAX_PHOTO)
    return json_reply(_shown(await cameras.aside(cameras.add_example, settings, content, label, grant.who)))


@router.post("/scenes/version", status_code=204, openapi_extra=documented(VersionChoice))
def choose_version(
    cameras: TheCameras, grant: Responding, given: Annotated[VersionChoice, json_body(VersionChoice)]
) -> None:
    """Roll back to an earlier model, or use one that was set aside."""
    cameras.scenes.use(cameras.scene_here(given.camera, given.scene), given.version, grant.who)


def own_scenes(services: Services, scenes: Scenes) -> list[dict[str, Any]]:
    return [describe(services, scenes, scene) for scene in scenes.all.values()]


def describe(services: Services, scenes: Scenes, scene: SceneSettings) -> dict[str, Any]:
    versions = scenes.models.versions(scene.key)
    lesson, photo = scenes.lesson(scene), services.store.media.latest("photo", scene.camera, scene.view)
    labels = list(lesson.labels.values())
    return {
        "camera": scene.camera,
        "name": scene.name,
        "view": scene.view,
        "labelled": {label: labels.count(label) for label in scene.labels},
        "lacking": {} if scene.model else trial.lacking(lesson),
        "learning": scenes.is_learning(scene),
        "trouble": scenes.troubles.get(scene.key),
        "seen": photo.facts.get("scenes", {}).get(scene.name) if photo else None,
        "version": versions.in_use,
        "versions": [
            {
                "version": one.number,
                "time": to_seconds(one.time_ns),
                "photos": len(one.lesson.labels),
                "passed": one.passed,
                "outcome": one.outcome,
            }
            for one in reversed(versions.kept)
        ],
    }


def _shown(photo: Block) -> dict[str, Any]:
    where = {"device": photo.device, "view": photo.view, "place": photo.place}
    return {"id": photo.id, "time": to_seconds(photo.time_ns), **where, **photo.facts}
