"""What a user may say about a gauge."""

import glob
from typing import Annotated

from msgspec import Meta

from vedette.core.errors import InputError
from vedette.core.schedule import Schedule
from vedette.core.series import Series
from vedette.core.settings import Duration, Section
from vedette.detect.settings import Watch
from vedette.features.cameras.settings import Word
from vedette.settings.feeds import Feed, fingerprint
from vedette.vision.gauges.marking import Kind, Known, Marking, Spot


class MarkedPhoto(Section, frozen=True):
    kind: Kind
    photo: Word
    """The id of the stored photo in which it was marked."""
    marks: tuple[Spot, ...]
    """Where the thing that moves is in that photo. Each is [x, y], from 0 to 1."""
    scale: tuple[Known, ...]
    """The known values, in their order along the scale. Each is [x, y, value]."""

    def __post_init__(self) -> None:
        Marking(self.kind, self.marks, self.scale)

    @property
    def marking(self) -> Marking:
        return Marking(self.kind, self.marks, self.scale)


class GaugeSettings(MarkedPhoto, frozen=True):
    camera: Word
    """A camera's name, or a device that uploads photos."""
    name: Word
    """Like pressure. It is the metric of its series."""
    unit: Annotated[str, Meta(max_length=40)] = ""
    """Of the known values."""
    view: str = ""
    """For a robot, the checkpoint's name."""
    during: Schedule | None = None
    """When it is read, such as only by daylight."""
    unknown_for: Duration = Duration("15m")
    """How long it may be unreadable before that raises an alert."""
    id: str = ""
    """With this, it keeps its series even when its name and its marks change at once."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.name.strip():
            raise InputError("A gauge needs a name.")

    @property
    def identity(self) -> str:
        return self.id or fingerprint([self.photo, self.marks])

    @property
    def series(self) -> Series:
        return Series(self.camera, self.name, unit=self.unit)

    @property
    def visible(self) -> Series:
        return Series(self.camera, f"{self.name} visible")

    @property
    def feeds(self) -> tuple[Feed, ...]:
        value, visible = self.series.metric, self.visible.metric
        return Feed(self.camera, value, self.identity), Feed(self.camera, visible, f"{self.identity} visible")

    @property
    def watch(self) -> tuple[Watch, ...]:
        """A pause in its readings is told with its cause: by its own alert, or by the camera's silence."""
        camera = glob.escape(self.camera)
        return (
            Watch(device=camera, metric=glob.escape(self.name), silent=False),
            Watch(device=camera, metric=glob.escape(self.visible.metric), watch=False),
        )
