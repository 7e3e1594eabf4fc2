"""Builds the feature's parts, and joins them to the rest."""

from collections.abc import Iterable, Mapping

from vedette.alerts import wording
from vedette.alerts.events import Enriching, MessagesQueued
from vedette.core.incident import Incident
from vedette.core.worker import Work, Worker
from vedette.engine.services import Services
from vedette.features.base import Feature
from vedette.features.causes.naming import CauseNamer, NamesChanged
from vedette.features.causes.outlook import TroubleOutlook
from vedette.features.causes.queries import Names
from vedette.learn.outlook.network import HORIZON_H
from vedette.web.extension import Pages, Panel


class CausesFeature(Feature):
    def __init__(self, services: Services) -> None:
        self._store, events = services.store, services.events
        self.names = Names(services.store.database)
        self.namer = CauseNamer(services, self.names)
        self.outlook = TroubleOutlook(services, self.names)
        self._naming = Worker("namer", self.namer.step, pause_s=3)
        self._looking_ahead = Worker("outlook", self.outlook.step, pause_s=60)
        events.on(NamesChanged, lambda _: self._naming.wake())
        events.on(NamesChanged, lambda _: self._looking_ahead.wake())
        events.on(MessagesQueued, lambda _: self._naming.wake())
        events.on(Enriching, self._add_cause)

    def workers(self) -> Iterable[Work]:
        return self._naming, self._looking_ahead

    def pages(self) -> Pages:
        from vedette.features.causes import routes

        routes.answer_questions(self._store.partitions, self.names, self.outlook)
        panels = {"incident.explanations": Panel("naming.html", self._of_incident)}
        return Pages([routes.router], [self.namer], panels=panels)

    def _add_cause(self, message: Enriching) -> None:
        """Add the incident's name or suggestion, if there is one by now. No message waits for it."""
        alerts = filter(None, map(self.namer.latest, dict.fromkeys([message.incident, message.alert])))
        message.causes.append(next(filter(None, map(wording.cause, alerts)), ""))

    def _of_incident(self, incident: Incident) -> Mapping[str, object]:
        alerts = self._store.alerts
        named = next((alert for alert in alerts.of_incident(incident.id) if alert.name), None)
        return {
            "cause": named or alerts.get(incident.id) or alerts.get(incident.lead.alert),
            "names": self.names.used(),
            "chances": self.outlook.chances(),
            "horizon_h": HORIZON_H,
        }
