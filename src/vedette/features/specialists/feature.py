"""Builds the feature's parts, and joins them to the rest."""

from functools import partial

from vedette.connect.hubs import TakeBlock
from vedette.connect.supervisor import Wanted
from vedette.engine.events import BlockArrived, DeviceMerged, DeviceRemoved
from vedette.engine.services import Services
from vedette.features.base import Feature
from vedette.features.specialists.config import FORMS, SpecialistsConfig
from vedette.features.specialists.netflow import Netflow
from vedette.features.specialists.service import Specialists
from vedette.settings.site import SiteSettings
from vedette.store.site_blocks import SiteBlocks
from vedette.web.extension import Pages, Panel


class SpecialistsFeature(Feature):
    config = SpecialistsConfig

    def __init__(self, services: Services) -> None:
        self._services = services
        self.specialists = Specialists(services, lambda: services.settings[SpecialistsConfig].specialist)
        services.events.on(BlockArrived, self.specialists.take)
        services.store.partitions.on(TakeBlock, lambda asked: self.specialists.take_and_wait(asked.block))
        services.events.on(DeviceMerged, lambda merged: self.specialists.follow(merged.old, merged.into))
        services.events.on(DeviceRemoved, lambda gone: self.specialists.follow(gone.device, None))

    def links(self, settings: SiteSettings) -> Wanted:
        entries = settings[SpecialistsConfig].netflow
        return {entry: partial(Netflow, self._services, self.specialists, entry) for entry in entries}

    def pages(self) -> Pages:
        from vedette.features.specialists import routes

        pictures = Panel("pictures.html", lambda device: {"uses": self.specialists.uses_of(device)})
        provides = [self.specialists, SiteBlocks(self._services.store)]
        return Pages([routes.router], provides, panels={"device.pictures": pictures}, forms=FORMS)

    def close(self) -> None:
        self.specialists.close()
