"""Builds the feature's parts, and joins them to the rest."""

from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager

from vedette.alerts.events import Enriching
from vedette.connect.supervisor import LinksChanged
from vedette.engine.events import HandingOver, Scored, SettingsChanged
from vedette.engine.services import Services
from vedette.features.actuators.config import FORMS, ActuatorsConfig
from vedette.features.actuators.controllers import Controllers
from vedette.features.actuators.responses import Responses
from vedette.features.actuators.service import Actuators
from vedette.features.actuators.wires.wires import Wires
from vedette.features.base import Connections, Feature
from vedette.web.extension import (
    Gap,
    Pages,
    ProtectionGaps,
    Tab,
    Topic,
)

MOST_NAMED = 4


class ActuatorsFeature(Feature):
    config = ActuatorsConfig

    def __init__(self, services: Services) -> None:
        self._services, events = services, services.events
        self.actuators = Actuators(services.store, services.alerts, services.timebase)
        self.responses = Responses(services, self.actuators)
        self.controllers = Controllers(services, self.responses, self.actuators)
        self._wires: Wires | None = None
        events.on(SettingsChanged, self._configure)
        events.on(LinksChanged, lambda _: self._wires.listen() if self._wires else None)
        events.on(Scored, lambda _: self.responses.review())
        events.on(Enriching, lambda message: message.actions.append(self.actuators.told_of(message.incident)))
        events.on(HandingOver, lambda _: self.actuators.hand_over())
        events.on(ProtectionGaps, self._gaps)

    def serving(self, connections: Connections) -> AbstractAsyncContextManager[None]:
        self._wires = Wires(self.actuators, self._services.store, connections)
        return self._wires.running(self._services.settings[ActuatorsConfig].actuator)

    def pages(self) -> Pages:
        from vedette.features.actuators import page, routes

        routes.answer_questions(self._services.store.partitions, self.actuators)
        page.answer_questions(self._services.store.partitions, self.controllers)
        return Pages(
            routers=[routes.router, page.router],
            provides=[self.actuators],
            tab=Tab("/actuators", "power", "Actuators", lambda: self.actuators.statuses),
            forms=FORMS,
            topics={"actuators": Topic("Actuators", "What Vedette may switch, and when", "power")},
        )

    def _configure(self, change: SettingsChanged) -> None:
        config = change.settings[ActuatorsConfig]
        with self.responses.changing_to(change.settings):
            self.controllers.configure(config.controllers)
            self.actuators.configure(config.actuator)

    def _gaps(self, _: ProtectionGaps) -> Iterable[Gap]:
        if who := self.actuators.stopped_by:
            missing = ", ".join(self.actuators.unconfirmed[:MOST_NAMED])
            title = f"Stop all is not confirmed by {missing}." if missing else "Every actuator is stopped."
            yield Gap(title, f"The stop was asked for by {who}.", ("Actuators", "/actuators"))
