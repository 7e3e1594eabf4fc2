"""Builds the feature's parts, and joins them to the rest."""

from collections.abc import Iterable
from functools import partial

from vedette.core.worker import Work, Worker
from vedette.engine.services import Services
from vedette.features.base import Feature
from vedette.features.reports.mailing import Mailing
from vedette.features.reports.plans import Plans
from vedette.features.reports.signed import signed_records
from vedette.features.reports.summary.week import Summaries
from vedette.web.extension import Pages, Panel, SignedRecords, Tab


class ReportsFeature(Feature):
    def __init__(self, services: Services) -> None:
        self._services = services
        services.events.on(SignedRecords, partial(signed_records, services))
        self.plans = Plans(services.store.folder.plans)
        self.summaries = Summaries(services)
        self.mailing = Mailing(services, self.summaries)

    def workers(self) -> Iterable[Work]:
        return [Worker("sender of reports", self.mailing.step)]

    def pages(self) -> Pages:
        from vedette.features.reports.pages import insight, places, record, scan, summary, watch

        return Pages(
            routers=[module.router for module in (insight, places, record, scan, summary, watch)],
            provides=[self.plans, self.summaries, insight.Studies(self._services), scan.Files()],
            tab=Tab("/places", "place", "Places"),
            panels={
                "head": Panel("panels/head.html"),
                "device.actions": Panel("panels/device.html"),
                "incident.context": Panel("panels/incident.html"),
                "incidents.actions": Panel("panels/incidents.html"),
                "add": Panel("panels/add.html"),
                "settings": Panel("panels/settings.html"),
                "account": Panel("panels/account.html"),
            },
        )
