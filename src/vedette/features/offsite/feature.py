"""Builds the feature's parts, and joins them to the rest."""

from collections.abc import Iterable

from vedette.core.worker import Work, Worker
from vedette.engine.services import Services
from vedette.features.base import Feature
from vedette.features.offsite.config import OffsiteConfig
from vedette.features.offsite.service import Offsite
from vedette.web.extension import Pages, Panel


class OffsiteFeature(Feature):
    config = OffsiteConfig

    def __init__(self, services: Services) -> None:
        self.offsite = Offsite(services)

    def workers(self) -> Iterable[Work]:
        return [Worker("off-site schedule", self.offsite.step)]

    def pages(self) -> Pages:
        from vedette.features.offsite import routes

        door = Panel("offsite/door.html", lambda: {"status": self.offsite.status()})
        return Pages([routes.router], [self.offsite], panels={"settings": door})

    def close(self) -> None:
        self.offsite.close()
