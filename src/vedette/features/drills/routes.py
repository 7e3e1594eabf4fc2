"""Routes for drills."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from msgspec import Struct

from vedette.core.times import parse_duration, to_seconds
from vedette.features.drills.drill import Drill
from vedette.features.drills.service import Drills
from vedette.web.access import Responding, TheServices, needs
from vedette.web.bodies import documented, json_body
from vedette.web.incidents import shown_act
from vedette.web.replies import Paged, json_reply
from vedette.web.shell import provided

router = APIRouter(prefix="/api/drills", tags=["Drills"])


def _at_the_lead(services: TheServices, drills: Annotated[Drills, provided(Drills)]) -> Drills:
    services.store.partitions.require(0)
    return drills


TheDrills = Annotated[Drills, Depends(_at_the_lead)]


class Starting(Struct, forbid_unknown_fields=True, rename={"span": "for"}):
    scenario: str
    device: str | None = None
    span: str = "15m"


@router.get("/scenarios", dependencies=[needs("view")])
def list_scenarios(drills: TheDrills) -> Response:
    fields = ("name", "title", "summary", "rule", "device", "steps")
    return json_reply([{key: getattr(one, key) for key in fields} for one in drills.scenarios().values()])


@router.get("", dependencies=[needs("view")])
def list_drills(drills: TheDrills, page: Paged) -> Response:
    """List the drills, newest first. They never stand among the alerts or the incidents."""
    found, total = drills.newest(page.limit, page.offset)
    return page.reply([_shown(drill) for drill in found], total)


@router.post("", openapi_extra=documented(Starting))
def start_drill(
    drills: TheDrills, grant: Responding, asked: Annotated[Starting, json_body(Starting)]
) -> Response:
    """Start a drill. Real messages go out, marked as a drill. Nothing is switched."""
    drill = drills.start(asked.scenario, asked.device, parse_duration(asked.span), grant.who)
    return json_reply(_shown(drill))


@router.get("/{id}", dependencies=[needs("view")])
def get_drill(drills: TheDrills, services: TheServices, id: str) -> Response:
    """Return a drill with its timeline, which says when each message was delivered."""
    timeline = [shown_act(act) for act in reversed(services.store.activity.newest(incident=id))]
    return json_reply({**_shown(drills.get(id)), "timeline": timeline})


@router.post("/{id}/answer")
def answer_drill(drills: TheDrills, grant: Responding, id: str) -> Response:
    return json_reply(_shown(drills.answer(id, grant.who)))


@router.post("/{id}/end")
def end_drill(drills: TheDrills, grant: Responding, id: str) -> Response:
    return json_reply(_shown(drills.end(id, f"It was ended by {grant.who}.", grant.who)))


def _shown(drill: Drill) -> dict[str, Any]:
    return {
        "id": drill.id,
        "drill": True,
        "scenario": drill.scenario.name,
        **{key: getattr(drill.incident.lead, key) for key in ("summary", "severity", "device", "place")},
        **{key: getattr(drill, key) for key in ("title", "who", "steps", "held")},
        **{key: getattr(drill, key) for key in ("unanswered", "undelivered", "without_link")},
        "time": to_seconds(drill.started_ns),
        "ends": to_seconds(drill.ends_ns),
        "ended": None if drill.ended_ns is None else to_seconds(drill.ended_ns),
        "ending": drill.ending or None,
        "told": drill.reached,
        "answers": [
            {
                "who": one.who,
                "channel": one.channel or None,
                "seconds": to_seconds(one.time_ns - drill.started_ns),
            }
            for one in drill.answers
        ],
    }
