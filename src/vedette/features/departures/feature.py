"""Builds the feature's parts, and joins them to the rest."""

from collections.abc import Iterable

from vedette.core.worker import Work, Worker
from vedette.engine.events import SettingsChanged
from vedette.engine.services import Services
from vedette.features.base import Feature
from vedette.features.departures.roster import Roster


class DeparturesFeature(Feature):
    def __init__(self, services: Services) -> None:
        self.roster = Roster(services)
        services.events.on(SettingsChanged, lambda change: self.roster.configure(change.settings))

    def workers(self) -> Iterable[Work]:
        """Tokens are looked up, not heard of, since a command can revoke one behind the server's back."""
        return [Worker("roster", self.roster.review, pause_s=1)]

    def close(self) -> None:
        self.roster.close()
