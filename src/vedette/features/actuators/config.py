"""The feature's keys in the settings, and how their forms are worded."""

from collections.abc import Iterable
from typing import ClassVar

from vedette.alerts.service import OWN_WATCHER
from vedette.connect.sources import SourcesConfig
from vedette.core.alert import Alert
from vedette.core.names import check_known
from vedette.features.actuators.control.settings import (
    Controller,
    DecisionTable,
    Hysteresis,
    Proportional,
    check_controllers,
)
from vedette.features.actuators.switching.settings import Response, check_actuators
from vedette.features.actuators.ties import switching_ties
from vedette.features.actuators.wires.presets import check_brokers
from vedette.features.actuators.wires.settings import ActuatorSettings
from vedette.settings.site import SettingsPart, SiteSettings
from vedette.settings.ties import Tie
from vedette.web.extension import Wording

CONTROLLER, RESPONSE = "controller ", "response to "
"""Each goes before a name, for the series of Vedette's own alerts about that controller or response."""


class ActuatorsConfig(SettingsPart, frozen=True):
    in_cluster: ClassVar = "actuator", "response", "hysteresis", "decision_table", "proportional"

    actuator: tuple[ActuatorSettings, ...] = ()
    response: tuple[Response, ...] = ()
    hysteresis: tuple[Hysteresis, ...] = ()
    decision_table: tuple[DecisionTable, ...] = ()
    proportional: tuple[Proportional, ...] = ()

    @property
    def controllers(self) -> tuple[Controller, ...]:
        return self.hysteresis + self.decision_table + self.proportional

    def check(self, settings: SiteSettings) -> None:
        check_actuators(self.actuator)
        check_brokers(self.actuator, settings[SourcesConfig].broker)
        check_controllers(self.controllers, self.actuator)
        models = {model.name: model for model in settings.models}
        actuators = {actuator.name: actuator for actuator in self.actuator}
        for response in self.response:
            who = f'The response to "{response.cause}"'
            for name in response.actuators:
                check_known(who, "actuator", name, actuators)
                actuators[name].check_takes(response.to)
            if response.rule:
                check_known("A response", "rule", response.rule, settings.rule_names)
            if response.model:
                check_known("A response", "model", response.model, models)
                if response.class_ and (model := models[response.model]).content:
                    check_known("A response", "class", response.class_, model.alert or model.decode().classes)

    def ties(self, settings: SiteSettings) -> Iterable[Tie]:
        return switching_ties(self.actuator, self.response, self.controllers, settings)

    def grounds(self, settings: SiteSettings, alert: Alert) -> Iterable[object]:
        is_own, part = alert.finding.watcher == OWN_WATCHER, alert.source.title or alert.source.metric
        return (one for one in self.controllers if is_own and part == CONTROLLER + one.name)


FORMS = {
    "actuator": Wording(
        "Actuators",
        "an actuator",
        "A relay, a motor or a dimmer. Choose a preset, or give its commands under the further settings.",
        "name kind preset device safe travel max_run armed",
        {
            "safe": "Safe state",
            "max_run": "Longest run",
            "on": "Command for on",
            "off": "Command for off",
            "move": "Command to move",
            "travel": "Travel time",
            "state": "Read-back",
            "min_on": "Shortest time on",
            "min_off": "Shortest time off",
        },
        topic="actuators",
    ),
    "response": Wording(
        "Responses",
        "a response",
        "What to switch while an alert holds.",
        "rule switch to device",
        {"rule": "Rule|Its name. Or give a model, an alert's name or a kind under the further settings."},
        topic="actuators",
    ),
    "hysteresis": Wording(
        "On-off controllers",
        "an on-off controller",
        "Switch on when a value passes a limit, and off when it is well back.",
        "name switch levels",
        topic="actuators",
    ),
    "decision_table": Wording(
        "Decision tables",
        "a decision table",
        "Switch several actuators by which levels hold.",
        "name levels rows",
        topic="actuators",
    ),
    "proportional": Wording(
        "Proportional controllers",
        "a proportional controller",
        "Have a vent, a valve or a dimmer follow a reading between two ends.",
        "name move device metric zero_at full_at unit",
        {
            "move": "Actuator",
            "zero_at": "Reading for 0%|The page Actuators can also take an end from the present reading.",
            "full_at": "Reading for 100%|It may be the lower one.",
            "step": "Largest move",
            "every": "Pause between moves",
        },
        topic="actuators",
    ),
}
