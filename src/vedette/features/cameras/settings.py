"""What a user may say about scenes and live video."""

import glob
from pathlib import Path
from typing import Annotated, ClassVar, Self

from msgspec import Meta, structs

from vedette.core.errors import InputError
from vedette.core.findings import Severity
from vedette.core.schedule import Schedule
from vedette.core.series import Series
from vedette.core.settings import Duration, Section
from vedette.detect.settings import Watch
from vedette.features.cameras.scene_models import SceneKey
from vedette.learn.model_file import read_model_file
from vedette.vision.pictures import Region
from vedette.vision.scenes import SceneModel, load_scene_model
from vedette.vision.sighting import CHANGED, NORMAL, UNKNOWN

Word = Annotated[str, Meta(min_length=1, max_length=200)]


class VideoSettings(Section, frozen=True):
    bandwidth: Annotated[float, Meta(gt=0, le=1e6)] = 20.0
    """In Mbit/s: what the network can carry to all viewers together."""


class SceneSettings(Section, frozen=True):
    only_in_file: ClassVar = ("model",)

    camera: Word
    """A camera's name, or a device that uploads photos."""
    name: Word
    """Like door, or gas valve. Rules test it as a metric of the camera."""
    view: str = ""
    """For a robot, the checkpoint's name."""
    states: Annotated[tuple[Word, ...], Meta(max_length=20)] = ()
    """Like closed and open, the usual one first. With none, any change from normal raises an alert."""
    region: tuple[float, float, float, float] = (0, 0, 1, 1)
    """Left, top, right and bottom, each from 0 to 1. You can draw it on the scene's page."""
    model: str | None = None
    """From `vedette train`. A relative path starts at the settings file's folder."""
    during: Schedule | None = None
    """When it is judged, such as only by daylight."""
    confirm: Annotated[int, Meta(ge=1, le=100)] | None = None
    """How many photos in a row must agree. Two for a fixed camera that looks often, and otherwise one."""
    unknown_for: Duration = Duration("15m")
    """How long it may be dark, blocked, blurred or unfamiliar before that raises an alert."""
    severity: Severity = "warning"
    """Of a change."""

    def __post_init__(self) -> None:
        Region(*self.region)
        if len(self.states) == 1 or len({state.casefold() for state in self.states}) < len(self.states):
            raise InputError("`states` takes two or more different words, or none to watch for any change.")
        if UNKNOWN in self.states:
            raise InputError(
                f'"{UNKNOWN}" is what Vedette says when it can\'t tell. Name the state otherwise.'
            )
        if self.model and self.region != (0, 0, 1, 1):
            raise InputError("A model file has its own region. Give the region to `vedette train`.")

    @property
    def key(self) -> SceneKey:
        return self.camera, self.name

    @property
    def labels(self) -> tuple[str, ...]:
        return self.states or (NORMAL, CHANGED)

    @property
    def kept_for(self) -> str:
        """Return the reason for which the scene's labelled photos are kept."""
        return f"scene:{self.camera.replace('/', '//')} / {self.name}"

    @property
    def watch(self) -> tuple[Watch, ...]:
        """Exempt the scene's series: its own alerts cover its score and the gaps of an unknown view."""
        camera, name = glob.escape(self.camera), glob.escape(self.name)
        return (
            Watch(device=camera, metric=f"{name} is *", silent=False),
            Watch(device=camera, metric=f"{name} change", watch=False),
            Watch(device=camera, metric=f"{name} visible", watch=False),
        )

    @property
    def metrics(self) -> list[str]:
        """Return the metrics of all series that the scene may have."""
        parts = "change", "visible", *(f"is {state}" for state in self.states)
        return [self.name, *(self.series(what).metric for what in parts)]

    def series(self, what: str) -> Series:
        return Series(self.camera, f"{self.name} {what}")

    def loaded(self, folder: Path) -> Self:
        """Check the scene's model file, and return the settings with its whole path."""
        if self.model is None:
            return self
        path = (folder / Path(self.model).expanduser()).absolute()
        known = getattr(read_model(path), "states", ())
        if self.states and set(self.states) != set(known):
            raise InputError(
                f'The scene "{self.name}" lists other states than {path} has: {", ".join(known)}.'
            )
        usual_first = sorted(known, key=lambda state: state.casefold() not in _USUAL)
        return structs.replace(self, model=str(path), states=self.states or tuple(usual_first))

    def stamp(self) -> int | None:
        """Return a number that changes when the scene's model file does, or None without a file."""
        try:
            return Path(self.model).stat().st_mtime_ns if self.model else None
        except OSError:
            return None


_USUAL = {"closed", "shut", "off", "locked", "present", "normal"}


def read_model(path: Path) -> SceneModel:
    return load_scene_model(read_model_file(path, "A scene"), str(path))
