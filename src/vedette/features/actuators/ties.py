"""An actuator is driven by one partition, which has all that switches it or locks it out."""

from collections.abc import Iterable, Iterator

from vedette.connect.hubs import HUBS
from vedette.features.actuators.control.settings import Controller
from vedette.features.actuators.switching.settings import Response
from vedette.features.actuators.wires.settings import ActuatorSettings
from vedette.settings.site import SiteSettings
from vedette.settings.ties import Thing, Tie, about, actuators, devices


def switching_ties(
    switched: Iterable[ActuatorSettings],
    responses: Iterable[Response],
    controllers: Iterable[Controller],
    settings: SiteSettings,
) -> Iterator[Tie]:
    for actuator in switched:
        carrier = [HUBS] if actuator.broker else []
        yield Tie(actuators(actuator.name, *actuator.interlock) + carrier, runs=actuator)
    for response in responses:
        yield Tie(actuators(*response.actuators) + _causes(response, settings), runs=response)
    for controller in controllers:
        probes = (source.device for source in controller.sources)
        yield Tie(actuators(*controller.actuators) + devices(*probes), runs=controller)


def _causes(response: Response, settings: SiteSettings) -> list[Thing]:
    causes = [about(rule) for rule in settings.detect.rules if rule.name == response.rule]
    causes += devices(*(model.device for model in settings.models if model.name == response.model))
    return causes if causes and response.device == "*" else devices(response.device)
