"""Builds the feature's parts, and joins them to the rest."""

from vedette.engine.events import DeviceMerged, DeviceRemoved
from vedette.engine.services import Services
from vedette.features.base import Departed, Feature
from vedette.features.cameras.feature import CamerasFeature
from vedette.features.cameras.service import IsDevice
from vedette.features.robots.fleet import Fleet
from vedette.web.extension import Pages, Panel, Tab


class RobotsFeature(Feature):
    needs = (CamerasFeature,)

    def __init__(self, services: Services, cameras: CamerasFeature) -> None:
        self._services = services
        self.fleet = Fleet(services.store, services.alerts, services.clock)
        services.events.on(IsDevice, lambda asked: asked.name in self.fleet.robots)
        services.events.on(Departed, lambda gone: self.fleet.forget(gone.device))
        services.events.on(DeviceRemoved, lambda gone: self.fleet.forget(gone.device))
        services.events.on(DeviceMerged, lambda merged: self.fleet.forget(merged.old))

    def pages(self) -> Pages:
        from vedette.features.robots import page, routes

        services = self._services
        services.store.partitions.on(
            routes.ListRobots, lambda _: routes.own_robots(self.fleet, services.clock())
        )
        tab = Tab("/robots", "robot", "Robots", lambda: self.fleet.robots)
        panels = {"add": Panel("add_robot.html")}
        return Pages(routers=[routes.router, page.router], provides=[self.fleet], tab=tab, panels=panels)
