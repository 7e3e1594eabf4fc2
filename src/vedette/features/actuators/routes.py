"""Routes for actuators."""

from typing import Annotated, Any, ClassVar, Literal

from fastapi import APIRouter, Request, Response
from msgspec import Struct, to_builtins

from vedette.core.errors import InputError
from vedette.core.partitions import Partitions, SiteQuestion
from vedette.core.settings import decode_settings
from vedette.core.times import parse_duration, to_seconds
from vedette.features.actuators.service import ACTIONS, Actuators
from vedette.features.actuators.switching.positions import Percent, position_of, word
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.switching.state import ActuatorStatus
from vedette.features.actuators.wires.settings import ActuatorSettings
from vedette.settings.feeds import in_full
from vedette.web.access import Administering, Responding, TheServices, needs
from vedette.web.bodies import documented, json_body
from vedette.web.incidents import WhichActs
from vedette.web.joining import (
    chosen_partitions,
    newest_first,
)
from vedette.web.replies import Paged, json_reply
from vedette.web.shell import provided

router = APIRouter(prefix="/api/actuators", tags=["Actuators"])

TheActuators = Annotated[Actuators, provided(Actuators)]


class Overriding(Struct, forbid_unknown_fields=True, rename={"span": "for"}):
    state: Literal["on", "off", "auto"] | Percent
    span: str | None = None


class Shown(Struct):
    """A partition's actuators."""

    encoded: list[tuple[dict[str, Any], ActuatorStatus]]
    stopped_by: str | None
    unconfirmed: list[str]

    @property
    def actuators(self) -> list[tuple[Actuator, ActuatorStatus]]:
        return [(decode_settings(entry, ActuatorSettings), status) for entry, status in self.encoded]


class WhatIsOnTheBoard(SiteQuestion[Shown], frozen=True):
    patience_s: ClassVar[float] = 5


class HasActuator(SiteQuestion[bool], frozen=True):
    name: str


def answer_questions(partitions: Partitions, actuators: Actuators) -> None:
    def shown(_: WhatIsOnTheBoard) -> Shown:
        pairs = [
            (to_builtins(actuator, enc_hook=in_full), status) for actuator, status in actuators.overview()
        ]
        return Shown(pairs, actuators.stopped_by, actuators.unconfirmed)

    partitions.on(WhatIsOnTheBoard, shown)
    partitions.on(HasActuator, lambda asked: asked.name in actuators.statuses)


@router.get("", dependencies=[needs("view")])
def list_actuators(request: Request, services: TheServices) -> Response:
    """List the actuators, each with its state (null while not known) and the reason for it."""
    boards = services.store.partitions.ask(WhatIsOnTheBoard(), chosen_partitions(request)).whole()
    return json_reply([_shown(*pair, board.stopped_by) for board in boards for pair in board.actuators])


@router.get("/log", dependencies=[needs("view")])
def actuator_log(page: Paged) -> Response:
    """List the actuators' log entries, newest first."""
    return json_reply(newest_first(page, WhichActs(tuple(ACTIONS))).items)


@router.post("/stop", status_code=204)
def stop_all(actuators: TheActuators, grant: Responding) -> None:
    """Ask every actuator for its safe state, after a restart too. The list shows which have confirmed it."""
    actuators.stop_all(grant.who)


@router.post("/resume", status_code=204)
def resume_all(actuators: TheActuators, grant: Responding) -> None:
    actuators.resume(grant.who)


@router.post("/{name:path}/override", status_code=204, openapi_extra=documented(Overriding))
def override(
    services: TheServices,
    actuators: TheActuators,
    grant: Responding,
    name: str,
    given: Annotated[Overriding, json_body(Overriding)],
) -> None:
    """Switch or move it by hand, for a while or until it is set to `auto`. Its limits still hold."""
    for_ns = parse_duration(given.span) if given.span else None
    if for_ns == 0:
        raise InputError("`for` must be longer than nothing.")
    services.store.partitions.require_holder(HasActuator(name))
    actuators.override(name, None if given.state == "auto" else position_of(given.state), grant.who, for_ns)


@router.post("/{name:path}/give-up", status_code=204)
def give_up(services: TheServices, actuators: TheActuators, grant: Administering, name: str) -> None:
    """Stop trying to bring back one whose settings were removed or changed."""
    services.store.partitions.require_holder(HasActuator(name))
    actuators.give_up(name, grant.who)


def _shown(actuator: Actuator, status: ActuatorStatus, stopped_by: str | None) -> dict[str, Any]:
    return {
        "name": actuator.name,
        "kind": actuator.kind,
        "armed": actuator.armed,
        "safe": actuator.safe,
        "state": None if status.position is None else word(status.position),
        "position": status.position if status.reported is None else status.reported,
        "wanted": None if status.wanted is None else word(status.wanted),
        "wanted_position": status.wanted,
        "phase": status.phase,
        "reason": status.reason,
        "hindrance": status.hindrance or None,
        "trouble": status.trouble or status.doubt or None,
        "read_back": actuator.reads_back,
        "override": actuator.state_at(status.override.position) if status.override else None,
        "seconds_left": None if status.left_ns is None else to_seconds(status.left_ns),
        "stopped_by": stopped_by,
    }
