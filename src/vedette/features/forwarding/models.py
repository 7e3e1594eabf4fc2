"""Models on their way from the centre to a site. Each fills a slot there: a scene, or a model file."""

import json
import shutil
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import structs

from vedette.core.errors import InputError, NotFoundError, StoreError, VedetteError
from vedette.core.files import replacing
from vedette.core.settings import decode_settings, encode_settings
from vedette.engine.services import Services
from vedette.features.cameras.config import CamerasConfig
from vedette.features.cameras.scenes import Scenes
from vedette.features.cameras.settings import SceneSettings
from vedette.features.forwarding.parcel import Setup
from vedette.store.notes import load_json_note, save_note
from vedette.store.sites import at_site
from vedette.store.store import Store

NOTE = "models from the centre"
WHO = "the centre"


def _scene_slot(camera: str, name: str) -> str:
    return json.dumps(["scene", camera, name])


def _file_slot(name: str) -> str:
    return json.dumps(["file", name])


def scenes_of(site: str, setup: Setup) -> dict[str, SceneSettings]:
    """Return a site's scenes as the centre has them, by slot."""
    try:
        scenes = [decode_settings(entry | {"model": None}, SceneSettings) for entry in setup.scenes]
    except msgspec.ValidationError as error:
        raise InputError(f"A scene of the site can't be used here: {error}") from error
    return {_scene_slot(*one.key): structs.replace(one, camera=at_site(one.camera, site)) for one in scenes}


class Stock:
    """The centre's side. A model file is a block, so that backups have it."""

    def __init__(self, store: Store, scenes: Scenes) -> None:
        self._store, self._scenes = store, scenes
        self._digests: dict[tuple[Path, int], str] = {}

    def put(self, site: str, setup: Setup, name: str, content: bytes, now_ns: int) -> None:
        if name not in setup.model_files:
            known = ", ".join(setup.model_files) or "none"
            raise NotFoundError(f'The settings of {site} name no model file "{name}". They name: {known}.')
        media, reason = self._store.media, f"model:{at_site(name, site)}"
        earlier = media.labels(reason)
        block = media.put("other", at_site("", site), now_ns, content, "application/octet-stream", view=name)
        media.keep(block.id, reason)
        for id_ in earlier.keys() - {block.id}:
            media.release(reason, id_)

    def of(self, site: str, setup: Setup) -> dict[str, tuple[str, Path]]:
        """Return the SHA-256 and the path of each model that the site should have, by slot."""
        media, models, found = self._store.media, self._scenes.models, {}
        for name in setup.model_files:
            for block in filter(None, map(media.get, media.labels(f"model:{at_site(name, site)}"))):
                found[_file_slot(name)] = block.digest, media.fetch(block)
        for slot, scene in scenes_of(site, setup).items():
            with suppress(OSError, StoreError):  # The scene's page tells of that. Forwarding must go on.
                if (own := self._scenes.all.get(scene.key)) and own.model:
                    found[slot] = self._digest(Path(own.model))
                elif (in_use := models.versions(scene.key).in_use) is not None:
                    found[slot] = self._digest(models.path(scene.key, in_use))
        return found

    def _digest(self, path: Path) -> tuple[str, Path]:
        if (key := (path, path.stat().st_mtime_ns)) not in self._digests:
            self._digests[key] = sha256(path.read_bytes()).hexdigest()
        return self._digests[key], path


class Deliveries:
    """The site's side. It remembers the last model for each slot, so none is taken twice."""

    def __init__(self, services: Services, scenes: Scenes) -> None:
        self._services, self._scenes = services, scenes
        self.taken = load_json_note(services.store.database, NOTE, dict[str, str])

    def setup(self, quiet_after_ns: int) -> Setup:
        scenes = [encode_settings(self._as_sent(scene)) for scene in self._learning().values()]
        files = sorted({path.name for path, _, _ in self._services.settings.model_files})
        return Setup(scenes, files, self.taken, quiet_after_ns)

    def take(self, slot: str, content: bytes) -> None:
        """Put a model to use. One that doesn't fit raises an alert, and the model in use stays."""
        services, trouble, digest = self._services, None, sha256(content).hexdigest()
        name = " ".join(json.loads(slot)[1:])
        try:
            if scene := self._learning().get(slot):
                self._scenes.adopt(scene, content)
            else:
                self._replace_file(slot, content)
            services.audit(WHO, "sent a model", f"{name}, SHA-256 {digest[:12]}")
        except (VedetteError, OSError) as error:
            trouble = f"The centre's model for {name} is not used, and the earlier one stays. {error}"
        services.alerts.report(f"model {name}", "model refused", trouble)
        save_note(services.store.database, NOTE, msgspec.json.encode(taken := self.taken | {slot: digest}))
        self.taken = taken

    def _replace_file(self, slot: str, content: bytes) -> None:
        """Check a model and replace its file, which the server then takes up by itself."""
        users = [one for one in self._services.settings.model_files if _file_slot(one[0].name) == slot]
        if len(paths := {path for path, _, _ in users}) != 1:
            raise InputError("The settings must name exactly one model file that is called so.")
        if (path := paths.pop()).read_bytes() != content:
            with replacing(path) as draft:
                draft.write_bytes(content)
                for _, entry, field in users:
                    structs.replace(entry, **{field: str(draft)}).loaded(path.parent)
                shutil.copyfile(path, path.with_name(f"{path.name}.before"))

    def _learning(self) -> dict[str, SceneSettings]:
        scenes = self._services.settings[CamerasConfig].scene
        return {_scene_slot(*self._as_sent(scene).key): scene for scene in scenes if not scene.model}

    def _as_sent(self, scene: SceneSettings) -> SceneSettings:
        """The centre knows a renamed camera only by the name under which its photos now come."""
        index, cameras = self._services.store.series, self._services.settings[CamerasConfig].camera
        names = index.names(index.routes.get(scene.camera, scene.camera))
        linked = (one.name for one in cameras if one.name in names)
        return structs.replace(scene, camera=next(linked, scene.camera))
