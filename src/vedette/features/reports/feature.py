"""Builds the feature's parts, and joins them to the rest."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from vedette.core.worker import Work, Worker
from vedette.engine.services import Services
from vedette.features.base import Feature
from vedette.features.reports import monthly
from vedette.features.reports.mailing import Mailing
from vedette.features.reports.plans import Plans, WhichPlan
from vedette.features.reports.signed import signed_records
from vedette.features.reports.summary.week import Summaries
from vedette.web.extension import Pages, Panel, SignedRecords, Tab

if TYPE_CHECKING:
    from vedette.web.pages.survey import Surveyor


class ReportsFeature(Feature):
    def __init__(self, services: Services) -> None:
        self._services = services
        services.events.on(SignedRecords, partial(signed_records, services))
        self.plans = Plans(services.store.folder.plans, services.store.keeper)
        services.store.partitions.on(WhichPlan, self.plans.version)
        monthly.answer_questions(services)
        self.summaries = Summaries(services)
        self.mailing = Mailing(services, self.summaries)

    def workers(self) -> Iterable[Work]:
        return [Worker("sender of reports", self.mailing.step)]

    def pages(self) -> Pages:
        from vedette.features.reports.pages import (
            insight,
            place_shares,
            places,
            record,
            record_parts,
            scan,
            summary,
            watch,
        )

        def answer(surveyor: "Surveyor") -> None:
            place_shares.answer_questions(surveyor)
            record_parts.answer_questions(surveyor)
            partitions = self._services.store.partitions
            partitions.on(insight.HowManyBelong, lambda asked: len(insight.members_of(surveyor, asked)))

        return Pages(
            routers=[module.router for module in (insight, places, record, scan, summary, watch)],
            provides=[self.plans, self.summaries, insight.Studies(self._services), scan.Files()],
            answering=answer,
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
