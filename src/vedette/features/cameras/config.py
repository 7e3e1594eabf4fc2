"""The feature's keys in the settings, and how their forms are worded."""

from collections.abc import Iterable
from typing import ClassVar

from msgspec import field

from vedette.core.alert import Alert
from vedette.core.errors import InputError
from vedette.core.names import check_distinct
from vedette.detect.settings import Watch
from vedette.features.cameras.feeds.link import CameraSettings
from vedette.features.cameras.gauges.settings import GaugeSettings
from vedette.features.cameras.settings import SceneSettings, VideoSettings
from vedette.features.cameras.views import OF_EVERY_VIEW
from vedette.settings.feeds import Feed, fingerprint
from vedette.settings.site import ModelUser, SettingsPart, SiteSettings
from vedette.settings.ties import Tie, devices
from vedette.web.extension import Wording


class CamerasConfig(SettingsPart, frozen=True):
    in_cluster: ClassVar = "camera", "scene", "gauge", "video"

    camera: tuple[CameraSettings, ...] = ()
    scene: tuple[SceneSettings, ...] = ()
    gauge: tuple[GaugeSettings, ...] = ()
    video: VideoSettings = field(default_factory=VideoSettings)

    def check(self, settings: SiteSettings) -> None:
        check_distinct((camera.name for camera in self.camera), "Two cameras have the same name.")
        check_distinct((scene.key for scene in self.scene), "Two scenes of one camera have the same name.")
        taken = {(scene.camera, metric) for scene in self.scene for metric in scene.metrics}
        for feed in (feed for gauge in self.gauge for feed in gauge.feeds):
            if feed.metric in OF_EVERY_VIEW or (feed.device, feed.metric) in taken:
                raise InputError(f'"{feed.device}" already has a "{feed.metric}". Name the gauge otherwise.')
            taken.add((feed.device, feed.metric))

    def ties(self, settings: SiteSettings) -> Iterable[Tie]:
        yield from (Tie(devices(camera.name), runs=camera) for camera in self.camera)
        yield from (Tie(devices(scene.camera), runs=scene) for scene in self.scene)
        yield from (Tie(devices(gauge.camera), runs=gauge) for gauge in self.gauge)

    def beyond_cluster(self) -> Iterable[str]:
        for camera in self.camera:
            if camera.usb is not None:
                yield f'The camera "{camera.name}" is on one computer. A cluster reads cameras from a `url`.'

    def watches(self) -> Iterable[Watch]:
        yield from (watch for scene in self.scene for watch in scene.watch)
        yield from (watch for gauge in self.gauge for watch in gauge.watch)

    def on_demand(self) -> Iterable[str]:
        return (camera.name for camera in self.camera if camera.on_demand)

    def feeds(self) -> Iterable[Feed]:
        yield from (Feed(one.name, mark=fingerprint([one.url, one.usb, one.file])) for one in self.camera)
        yield from (Feed(scene.camera, metric) for scene in self.scene for metric in scene.metrics)
        yield from (feed for gauge in self.gauge for feed in gauge.feeds)

    def model_users(self) -> Iterable[ModelUser]:
        return ((scene, "model") for scene in self.scene)

    def grounds(self, settings: SiteSettings, alert: Alert) -> Iterable[object]:
        source = alert.source
        yield from (
            one for one in self.scene if one.camera == source.device and source.metric.startswith(one.name)
        )
        names = {(one.device, one.metric) for one in source.guises()}
        # Marking it again is how a gauge that has no value is mended, but may also move a value that it has.
        yield from ((one.marking, one.unit) for one in self.gauge if (one.camera, one.name) in names)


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
    "gauge": Wording(
        "Gauges",
        "a gauge",
        "A dial, a level or a width that a camera reads as a number. Mark one on its camera's page.",
        "camera name unit",
        page="/cameras",
    ),
}
