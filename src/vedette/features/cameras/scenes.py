"""Scenes that keep learning: their labelled photos, their versions, and the model in use."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from msgspec import structs

from vedette.core import words
from vedette.core.errors import BusyError, InputError, LimitError, NotFoundError, VedetteError
from vedette.core.incident import Act
from vedette.core.times import SECOND
from vedette.core.worker import Worker
from vedette.features.cameras import trial
from vedette.features.cameras.scene_models import Lesson, SceneKey, SceneModels, Version
from vedette.features.cameras.settings import SceneSettings, read_model
from vedette.learn.model_file import encode_model
from vedette.store.blocks import Search
from vedette.store.store import Store
from vedette.vision.pictures import Picture, read_picture
from vedette.vision.scenes import SceneModel, load_scene_model

log = logging.getLogger(__name__)

MOST_LABELLED = 500
LABELS_GATHER = 2 * SECOND
RETRY = 60 * SECOND


class Scenes:
    """Usable from any thread. A scene is due whenever its labels differ from those of its newest version,
    so there is no queue for a kill to lose."""

    def __init__(self, store: Store, clock: Callable[[], int]) -> None:
        self._store = store
        self.models = SceneModels(store.folder.scenes, store.keeper)
        self._clock = clock
        self.all: dict[SceneKey, SceneSettings] = {}
        self.troubles: dict[SceneKey, str] = {}
        self._due: dict[SceneKey, int] = {}
        self._loaded: dict[SceneKey, tuple[object, SceneModel]] = {}
        self._lock = threading.Lock()
        self._stopping = False

    def configure(self, scenes: tuple[SceneSettings, ...]) -> None:
        with self._lock:
            self._due |= {one.key: 0 for one in scenes if not one.model and one != self.all.get(one.key)}
            self.all, self._loaded = {scene.key: scene for scene in scenes}, {}

    def get(self, camera: str, name: str) -> SceneSettings:
        if (scene := self.all.get((camera, name))) is None:
            raise NotFoundError(f'The camera "{camera}" has no scene "{name}".')
        return scene

    def of_view(self, camera: str, view: str) -> list[SceneSettings]:
        return [scene for scene in self.of_camera(camera) if scene.view == view]

    def of_camera(self, camera: str) -> list[SceneSettings]:
        """Return a camera's scenes, whichever of its names they give."""
        routes = self._store.series.routes
        device = routes.get(camera, camera)
        return [scene for scene in self.all.values() if routes.get(scene.camera, scene.camera) == device]

    def model(self, scene: SceneSettings) -> SceneModel | None:
        """Return the scene's model, or None until one has been learned for its present states."""
        if scene.model:
            path = Path(scene.model)
        else:
            versions = self.models.versions(scene.key)
            version = versions.get(versions.in_use)
            if version is None or set(version.lesson.states) != set(scene.states):
                return None
            path = self.models.path(scene.key, version.number)
        loaded = self._loaded.get(scene.key)
        if loaded is None or loaded[0] != (path, scene.stamp()):
            loaded = self._loaded[scene.key] = (path, scene.stamp()), read_model(path)
        return loaded[1]

    def is_learned(self, scene: SceneSettings) -> bool:
        versions = self.models.versions(scene.key)
        return bool(scene.model or versions.get(versions.in_use))

    def lesson(self, scene: SceneSettings) -> Lesson:
        labels = self._store.media.labels(scene.kept_for)
        photos = reversed(self._store.media.search(Search("photo", kept_for=scene.kept_for)))
        fitting = {photo.id: labels[photo.id] for photo in photos if labels.get(photo.id) in scene.labels}
        return Lesson(scene.region, scene.states, fitting)

    def is_learning(self, scene: SceneSettings) -> bool:
        return scene.key in self._due and scene.key not in self.troubles

    def check_label(self, scene: SceneSettings, label: str | None, photos: list[str]) -> None:
        if scene.model:
            raise InputError(f'"{scene.name}" uses a model file, which only `vedette train` can change.')
        if label is not None and label not in scene.labels:
            raise InputError(f'"{scene.name}" has no state "{label}". It has: {", ".join(scene.labels)}.')
        if label and len({*self._store.media.labels(scene.kept_for), *photos}) > MOST_LABELLED:
            raise LimitError(f"A scene can have {MOST_LABELLED} labelled photos. Take some labels off first.")

    def label(self, scene: SceneSettings, photos: list[str], label: str | None, who: str) -> None:
        """Label the photos for a scene, or with None take their labels off."""
        media = self._store.media
        self.check_label(scene, label, photos)
        for id_ in photos:
            if (photo := media.get(id_)) is None or photo.kind != "photo":
                raise NotFoundError(f'There is no photo "{id_}".')
        for id_ in photos:
            if label is None:
                media.release(scene.kept_for, id_)
            else:
                media.keep(id_, scene.kept_for, label)
        self._audit(
            scene, who, "labelled photos", f"{label or 'no label'} for {words.count(len(photos), 'photo')}"
        )
        with self._lock:
            self._due[scene.key] = self._clock() + LABELS_GATHER

    def use(self, scene: SceneSettings, number: int, who: str) -> None:
        """Roll back, or overrule a test. It holds until the labels change and a newer version passes."""
        with self._lock:
            version = self.models.versions(scene.key).get(number)
            if version is None or scene.model:
                raise NotFoundError(f'"{scene.name}" has no version {number}.')
            if set(version.lesson.states) != set(scene.states):
                raise InputError(f"Version {number} was learned for other states than the scene now has.")
            self.models.use(scene.key, number)
        self._audit(scene, who, "chose a scene's model", f"version {number}")

    def adopt(self, scene: SceneSettings, content: bytes) -> None:
        """Put a model that was learned at the centre to use, as a new version."""
        model, digest = load_scene_model(content, "The centre's model"), sha256(content).hexdigest()
        if set(getattr(model, "states", ())) != set(scene.states):
            raise InputError("It was learned for other states than the scene has here.")
        with self._lock:
            kept = self.models.versions(scene.key).kept
            if kept and kept[-1].from_centre == digest:
                return
            number, lesson = kept[-1].number + 1 if kept else 1, Lesson(scene.region, scene.states, {})
            version = Version(number, self._clock(), lesson, True, "It was learned at the centre.", digest)
            self.models.add(scene.key, version, content)

    @contextmanager
    def running(self) -> Iterator[None]:
        with Worker("scene trainer", self.step, pause_s=0.5):
            try:
                yield
            finally:
                self._stopping = True

    def step(self) -> bool:
        """Learn one scene that is due, and say whether there was one."""
        with self._lock:
            ripe = [(due_ns, key) for key, due_ns in self._due.items() if due_ns <= self._clock()]
        if not ripe:
            return False
        due_ns, key = min(ripe)
        scene = self.all.get(key)
        try:
            if scene and not scene.model:
                self._learn(scene)
        except Exception as error:
            if not self._stopping and str(error) != self.troubles.get(key):
                surprise = None if isinstance(error, VedetteError) else error
                log.warning('The scene "%s" can\'t be learned. %s', key[1], error, exc_info=surprise)
            with self._lock:
                self.troubles[key], self._due[key] = str(error), self._clock() + RETRY
        else:
            with self._lock:
                self.troubles.pop(key, None)
                if self._due[key] == due_ns and self.all.get(key) == scene:
                    del self._due[key]
        return True

    def _learn(self, scene: SceneSettings) -> None:
        lesson, versions = self.lesson(scene), self.models.versions(scene.key)
        own = [version for version in versions.kept if not version.from_centre]
        if trial.lacking(lesson) or (own and own[-1].lesson == lesson):
            return
        rival = versions.get(versions.in_use)
        ids = {*lesson.labels, *(rival.lesson.labels if rival else ())}
        times_ns = {photo.id: photo.time_ns for photo in map(self._store.media.get, ids) if photo}
        photos = trial.LabelledPhotos(self._picture, times_ns, self._stop_if_asked)
        model = encode_model(trial.fit(lesson, photos))
        passed, outcome = _test(lesson, rival, photos)
        number = versions.kept[-1].number + 1 if versions.kept else 1
        with self._lock:
            if self.models.versions(scene.key) != versions:
                passed, outcome = False, "Somebody chose another version while this one was being tested."
            self.models.add(scene.key, Version(number, self._clock(), lesson, passed, outcome), model)
        action = "put a scene's model to use" if passed else "set a scene's model aside"
        self._audit(scene, "", action, f"version {number}. {outcome}")

    def _stop_if_asked(self, _done: float = 0) -> None:
        if self._stopping:
            raise BusyError("The server is stopping.")

    def _picture(self, id_: str) -> Picture:
        self._stop_if_asked()
        if (photo := self._store.media.get(id_)) is None:
            raise NotFoundError(f'The photo "{id_}" is no longer stored.')
        return read_picture(self._store.media.read(photo), f'The photo "{id_}"')

    def _audit(self, scene: SceneSettings, who: str, action: str, detail: str) -> None:
        self._store.activity.add(Act(self._clock(), who, action, f"{scene.camera} {scene.name}: {detail}"))


def _test(lesson: Lesson, rival: Version | None, photos: trial.LabelledPhotos) -> tuple[bool, str]:
    """Return whether the lesson's model should replace its rival, and why."""
    if rival is None:
        return True, "It is the first."
    old = rival.lesson
    if old.region != lesson.region or set(old.states) != set(lesson.states):
        return True, "The region or the states have changed."
    stored = {id_: label for id_, label in old.labels.items() if id_ in photos.times_ns}
    tested = trial.trial(structs.replace(old, labels=stored), lesson, photos)
    if tested is None:
        return True, f"Too few of version {rival.number}'s labels still hold to compare the two."
    return tested.no_worse, (
        f"On {words.count(tested.photos, 'photo')} held back in turn, it got "
        f"{tested.candidate:.0%} right, and version {rival.number} got {tested.current:.0%}."
    )
