"""Builds the feature's parts, and joins them to the rest."""

from collections.abc import Iterable, Mapping
from functools import partial
from urllib.parse import urlencode

from vedette.alerts.events import Enriching
from vedette.connect.supervisor import Wanted
from vedette.core.incident import Incident
from vedette.core.worker import Work
from vedette.engine.events import SettingsChanged
from vedette.engine.services import Services
from vedette.features.base import Feature
from vedette.features.cameras.config import FORMS, CamerasConfig
from vedette.features.cameras.evidence.album import IncidentPhotos
from vedette.features.cameras.feeds.link import Camera
from vedette.features.cameras.service import Cameras
from vedette.settings.site import SiteSettings
from vedette.store.site_blocks import SiteBlocks
from vedette.web.extension import Gap, Pages, Panel, ProtectionGaps, Tab

PHOTOS_OF_AN_INCIDENT = 4


class CamerasFeature(Feature):
    config = CamerasConfig

    def __init__(self, services: Services) -> None:
        self._services = services
        self.album = IncidentPhotos(services.store, services.alerts)
        self.cameras = Cameras(services)
        self._blocks = SiteBlocks(services.store)
        services.events.on(SettingsChanged, self._configure)
        services.events.on(Enriching, self.album.add_photo)
        services.events.on(ProtectionGaps, self._gaps)

    def workers(self) -> Iterable[Work]:
        return [self.cameras.worker, self.cameras.scenes.running()]

    def links(self, settings: SiteSettings) -> Wanted:
        return {entry: partial(Camera, self.cameras, entry) for entry in settings[CamerasConfig].camera}

    def pages(self) -> Pages:
        from vedette.features.cameras.web import (
            camera_pages,
            camera_routes,
            gauge_pages,
            gauge_routes,
            photo_pages,
            photo_routes,
            video_routes,
        )

        services, partitions = self._services, self._services.store.partitions
        partitions.on(
            camera_routes.ListScenes, lambda _: camera_routes.own_scenes(services, self.cameras.scenes)
        )
        partitions.on(gauge_routes.ListGauges, lambda _: gauge_routes.own_gauges(self.cameras))
        partitions.on(camera_pages.ListViews, partial(camera_pages.own_views, services, self.cameras))
        modules = (
            photo_routes,
            camera_routes,
            gauge_routes,
            video_routes,
            photo_pages,
            camera_pages,
            gauge_pages,
        )
        return Pages(
            routers=[module.router for module in modules],
            provides=[self.cameras, self.album, self._blocks],
            tab=Tab("/cameras", "photo", "Cameras"),
            panels={
                "device.pictures": Panel("photos/of_device.html"),
                "incident.pictures": Panel("photos/of_incident.html", self._of_incident),
            },
            forms=FORMS,
        )

    def _configure(self, change: SettingsChanged) -> None:
        config = change.settings[CamerasConfig]
        self.cameras.configure(config.scene, config.gauge, config.video)

    def _gaps(self, _: ProtectionGaps) -> Iterable[Gap]:
        gauges = self.cameras.gauges
        for gauge, why in gauges.unreadable():
            address = f"/cameras/gauge?{urlencode({'camera': gauge.camera, 'name': gauge.name})}"
            yield Gap(f"{gauges.title(gauge)} has no value.", why, ("Show", address))

    def _of_incident(self, incident: Incident) -> Mapping[str, object]:
        return {"photos": self.album.of(incident.id, PHOTOS_OF_AN_INCIDENT)}
