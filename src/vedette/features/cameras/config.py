"""The feature's keys in the settings, and how their forms are worded."""

from collections.abc import Iterable

from msgspec import field

from vedette.core.alert import Alert
from vedette.core.names import check_distinct
from vedette.detect.settings import Watch
from vedette.features.cameras.feeds.link import CameraSettings
from vedette.features.cameras.settings import SceneSettings, VideoSettings
from vedette.settings.feeds import Feed, fingerprint
from vedette.settings.site import ModelUser, SettingsPart, SiteSettings
from vedette.web.extension import Wording


class CamerasConfig(SettingsPart, frozen=True):
    camera: tuple[CameraSettings, ...] = ()
    scene: tuple[SceneSettings, ...] = ()
    video: VideoSettings = field(default_factory=VideoSettings)

    def check(self, settings: SiteSettings) -> None:
        check_distinct((camera.name for camera in self.camera), "Two cameras have the same name.")
        check_distinct((scene.key for scene in self.scene), "Two scenes of one camera have the same name.")

    def watches(self) -> Iterable[Watch]:
        return (watch for scene in self.scene for watch in scene.watch)

    def on_demand(self) -> Iterable[str]:
        return (camera.name for camera in self.camera if camera.on_demand)

    def feeds(self) -> Iterable[Feed]:
        yield from (Feed(one.name, mark=fingerprint([one.url, one.usb, one.file])) for one in self.camera)
        yield from (Feed(scene.camera, metric) for scene in self.scene for metric in scene.metrics)

    def model_users(self) -> Iterable[ModelUser]:
        return ((scene, "model") for scene in self.scene)

    def grounds(self, settings: SiteSettings, alert: Alert) -> Iterable[object]:
        source = alert.source
        return (
            one for one in self.scene if one.camera == source.device and source.metric.startswith(one.name)
        )


FORMS = {
    "camera": Wording(
        "Cameras",
        "a camera",
        "RTSP, MJPEG, a snapshot address or USB.",
        "name url usb every",
        {
            "url": "Address|Like rtsp://user:password@192.168.1.20/stream or http://192.168.1.21/capture.",
            "usb": "Or a USB camera|Its number, from 0.",
        },
        page="/cameras",
        topic="connections",
    ),
    "scene": Wording(
        "Scenes",
        "a scene",
        "Something in a camera's view to keep an eye on: a door, a valve, a shelf.",
        "camera name states view",
        page="/cameras",
    ),
}
