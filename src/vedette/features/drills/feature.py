"""Builds the feature's parts, and joins them to the rest."""

from collections.abc import Iterable

from vedette.alerts.events import MessageSent
from vedette.core.worker import Work, Worker
from vedette.engine.events import Scored
from vedette.engine.services import Services
from vedette.features.actuators.feature import ActuatorsFeature
from vedette.features.base import Feature
from vedette.features.drills.config import FORMS, DrillsConfig
from vedette.features.drills.service import Drills
from vedette.features.fire.feature import FireFeature
from vedette.web.extension import Pages, Panel


class DrillsFeature(Feature):
    config = DrillsConfig
    needs = ActuatorsFeature, FireFeature

    def __init__(self, services: Services, acting: ActuatorsFeature, fire: FireFeature) -> None:
        self._partitions = services.store.partitions
        self.drills = Drills(services, acting.actuators, fire.response)
        services.events.on(Scored, lambda _: self.drills.review())
        services.events.on(MessageSent, self.drills.note_arrival)

    def workers(self) -> Iterable[Work]:
        has_others = self._partitions.leads and self._partitions.count > 1
        return [Worker("drill announcer", self.drills.consult)] if has_others else []

    def pages(self) -> Pages:
        from vedette.features.drills import pages, routes

        return Pages(
            routers=[routes.router, pages.router],
            provides=[self.drills],
            panels={
                "banner": Panel("drills/banner.html", lambda: {"running": self.drills.announced}),
                "incidents.actions": Panel("drills/button.html"),
            },
            forms=FORMS,
        )
