"""The models that each scene has learned, as numbered versions."""

import shutil
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from vedette.core.errors import StoreError
from vedette.core.files import make_folder, write_atomically
from vedette.learn.model_file import encode_model
from vedette.store.keeper import IN_PLACE, FileKeeper
from vedette.vision.change import ChangeModel
from vedette.vision.scenes import load_scene_model

KEPT = 10

SceneKey = tuple[str, str]
"""A camera, and the name of one of its scenes."""


class Lesson(Struct, frozen=True):
    """All that a model is made from."""

    region: tuple[float, float, float, float]
    states: tuple[str, ...]
    labels: dict[str, str]
    """The label of each photo, in the order in which they were taken."""


class Version(Struct, frozen=True):
    number: int
    time_ns: int
    lesson: Lesson
    passed: bool
    """Whether it was put to use when it was made."""
    outcome: str
    from_centre: str = ""
    """The SHA-256 of a model that was learned at the centre."""


class Versions(Struct, frozen=True):
    kept: tuple[Version, ...] = ()
    """The versions that are kept, oldest first."""
    in_use: int | None = None

    def get(self, number: int | None) -> Version | None:
        return next((version for version in self.kept if version.number == number), None)


class SceneModels:
    """One thread at a time may change a scene."""

    def __init__(self, folder: Path, keeper: FileKeeper = IN_PLACE) -> None:
        self._folder, self._keeper = folder, keeper

    def versions(self, scene: SceneKey) -> Versions:
        path = self._of(scene) / "versions.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=Versions)
        except FileNotFoundError:
            return Versions()
        except (OSError, msgspec.DecodeError) as error:
            raise StoreError(
                f"{path} can't be read ({error}). Delete it to learn the scene again."
            ) from error

    def path(self, scene: SceneKey, number: int) -> Path:
        return self._of(scene) / f"{number}.model"

    def add(self, scene: SceneKey, version: Version, model: bytes) -> None:
        """Store a new version. Of those older than the newest few, keep only the one in use."""
        earlier = self.versions(scene)
        make_folder(self._of(scene))
        write_atomically(self.path(scene, version.number), model)
        in_use, every = version.number if version.passed else earlier.in_use, (*earlier.kept, version)
        dropped = [old for old in every[:-KEPT] if old.number != in_use]
        self._save(scene, Versions(tuple(one for one in every if one not in dropped), in_use))
        for old in dropped:
            self.path(scene, old.number).unlink(missing_ok=True)
        self._keeper.keep_changes(self._of(scene))

    def use(self, scene: SceneKey, number: int) -> None:
        self._save(scene, Versions(self.versions(scene).kept, number))
        self._keeper.keep_changes(self._of(scene))

    def rename(self, old: SceneKey, new: SceneKey, states: Mapping[str, str]) -> None:
        """Move a scene's versions, if it has any, and give its states their new names."""
        if old != new and self._of(old).exists():
            shutil.rmtree(self._of(new), ignore_errors=True)
            self._of(old).rename(self._of(new))
        if states and (versions := self.versions(new)).kept:
            kept = tuple(self._with_states(new, version, states) for version in versions.kept)
            self._save(new, Versions(kept, versions.in_use))
        self._keeper.keep_changes(self._of(new))
        self._keeper.keep_changes(self._of(old))

    def _with_states(self, scene: SceneKey, version: Version, names: Mapping[str, str]) -> Version:
        path, lesson = self.path(scene, version.number), version.lesson
        if not isinstance(model := load_scene_model(path.read_bytes(), str(path)), ChangeModel):
            model = structs.replace(model, states=tuple(names.get(one, one) for one in model.states))
            write_atomically(path, encode_model(model))
        states = tuple(names.get(one, one) for one in lesson.states)
        labels = {photo: names.get(label, label) for photo, label in lesson.labels.items()}
        return structs.replace(version, lesson=Lesson(lesson.region, states, labels))

    def _save(self, scene: SceneKey, versions: Versions) -> None:
        write_atomically(self._of(scene) / "versions.json", msgspec.json.encode(versions))

    def _of(self, scene: SceneKey) -> Path:
        return self._folder / sha256(msgspec.json.encode(scene)).hexdigest()[:32]
