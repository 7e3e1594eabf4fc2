"""The feature's keys in the settings, and how their forms are worded."""

from collections.abc import Iterable
from typing import ClassVar

from msgspec import field

from vedette.core.names import check_known
from vedette.features.actuators.config import ActuatorsConfig
from vedette.features.cameras.config import CamerasConfig
from vedette.features.investigation.settings import InvestigationSettings, LookSettings
from vedette.settings.site import SettingsPart, SiteSettings
from vedette.settings.ties import Tie, about, actuators, devices
from vedette.web.extension import Wording


class InvestigationConfig(SettingsPart, frozen=True):
    in_cluster: ClassVar = "investigation", "look"

    investigation: InvestigationSettings = field(default_factory=InvestigationSettings)
    look: tuple[LookSettings, ...] = ()

    def check(self, settings: SiteSettings) -> None:
        scenes = settings[CamerasConfig].scene
        if any(scene.model and not scene.states for scene in scenes):  # Its file names them.
            return
        for seen in filter(None, (response.seen for response in settings[ActuatorsConfig].response)):
            states = [f"{scene.name} {label}" for scene in scenes for label in scene.labels[1:]]
            check_known("A response", "finding", seen, states + [rule.name for rule in settings.detect.rules])

    def ties(self, settings: SiteSettings) -> Iterable[Tie]:
        """A response that waits for what is seen needs the cameras and sensors that could see it."""
        scenes = settings[CamerasConfig].scene
        for response in settings[ActuatorsConfig].response:
            if seen := response.seen:
                cameras = devices(*(scene.camera for scene in scenes if seen.startswith(f"{scene.name} ")))
                sensors = [about(rule) for rule in settings.detect.rules if rule.name == seen]
                yield Tie(actuators(*response.actuators) + cameras + sensors)


FORMS = {
    "look": Wording(
        "Closer looks",
        "a source of closer looks",
        "Cameras, and robots where they patrol, look at their place's alerts with nothing set.",
        "device use places cost every",
        {
            "device": "Camera, robot or polled device|* stands for anything.",
            "every": "Faster pace|For a device that Vedette polls: five readings at this pace, like 2s.",
        },
    ),
}
