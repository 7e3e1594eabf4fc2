"""Routes by which sites forward to this server, and by which people see how that goes."""

import asyncio
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from vedette.core.access import Grant
from vedette.core.errors import NotFoundError
from vedette.core.incident import Incident
from vedette.core.partitions import SiteQuestion
from vedette.core.times import to_seconds
from vedette.core.worker import thread_pool
from vedette.engine.services import Services
from vedette.features.forwarding.centre import Centre
from vedette.features.forwarding.config import ForwardingConfig
from vedette.features.forwarding.contact import contact_series
from vedette.features.forwarding.forwarder import Forwarder
from vedette.features.forwarding.members import MemberSite
from vedette.features.forwarding.parcel import MOST_BYTES, Backlog, Parcel, pack, unpack
from vedette.web.access import Administering, TheServices, needs
from vedette.web.bodies import read_body
from vedette.web.pages.survey import Surveyor
from vedette.web.replies import json_reply
from vedette.web.settings import TheLinks
from vedette.web.shell import provided

router = APIRouter(prefix="/api", tags=["Sites"])

TheCentre = Annotated[Centre, provided(Centre)]
TheForwarder = Annotated[Forwarder, provided(Forwarder)]

Forwarding = Annotated[Grant, needs("forward")]
_BYTES = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}
# Few, which bounds the memory of unpacked parcels when many sites come back at once.
_threads = thread_pool("parcels", 4)


class Shown(NamedTuple):
    name: str
    state: Literal["in touch", "held up", "quiet", "never heard", "retired", "unknown"]
    member: MemberSite | None
    devices: list[str]
    incidents: list[Incident]
    waiting_models: int = 0


class ListSites(SiteQuestion[list[Shown]], frozen=True):
    """Asks how the sites that forward to a partition stand."""


def all_sites(services: Services, centre: Centre) -> list[Shown]:
    partitions = services.store.partitions
    answers = partitions.ask(ListSites())
    shown = {one.name: one for sites in answers.replies.values() for one in sites}
    for name in centre.admitted() - shown.keys():
        is_unknown = partitions.home_of(contact_series(name).device) in answers.missing
        shown[name] = Shown(name, "unknown" if is_unknown else "never heard", None, [], [])
    return sorted(shown.values(), key=lambda one: (one.state == "retired", one.name.casefold()))


def own_sites(services: Services, centre: Centre, surveyor: Surveyor) -> list[Shown]:
    site_of, admitted, shown = services.store.sites.of, centre.admitted(), {}
    for name, member in dict(centre.members).items():
        heard = "quiet" if centre.is_quiet(name) else "held up" if member.held_up_by else "in touch"
        state: Any = heard if name in admitted else "retired"
        shown[name] = Shown(name, state, member, [], [], len(centre.waiting_models(name)))
    for device in surveyor.current().devices:
        if one := shown.get(site_of(device.name) or ""):
            one.devices.append(device.name)
    for incident in services.alerts.open_incidents():
        if incident.lead.matters and (one := shown.get(site_of(incident.lead.device) or "")):
            one.incidents.append(incident)
    return list(shown.values())


@router.post("/sites/parcels", openapi_extra=_BYTES)
async def take_parcel(
    request: Request,
    centre: TheCentre,
    grant: Forwarding,
    parcel: str = "",
    offset: int = 0,
    more: bool = False,
) -> Response:
    """Take a parcel from another Vedette, and store it as from the site that its token names.

    A parcel may come in parts. Each has the same `parcel` and its `offset`, and all but the last have `more`.
    """
    await asyncio.to_thread(centre.require, grant.name, is_calling=True)
    body: bytes | bytearray = await read_body(request, MOST_BYTES)
    if more:
        centre.parts.add(grant.name, parcel, offset, bytes(body))
        return Response(status_code=204)
    if offset:
        body = centre.parts.join(grant.name, parcel, offset, bytes(body))
    taking = _threads.submit(lambda: pack(centre.take(grant.name, unpack(body, Parcel))))
    return Response(await asyncio.wrap_future(taking), media_type="application/octet-stream")


@router.get("/sites/models/{digest}")
def give_model(centre: TheCentre, grant: Forwarding, digest: str) -> Response:
    """Give another Vedette a model that is waiting for it."""
    centre.require(grant.name)
    if (path := dict(centre.waiting_models(grant.name).values()).get(digest)) is None:
        raise NotFoundError("No such model is waiting for this site.")
    return FileResponse(path, media_type="application/octet-stream")


@router.put("/sites/{name}/models/{file}", status_code=204, openapi_extra=_BYTES)
async def send_model(
    request: Request, centre: TheCentre, services: TheServices, grant: Administering, name: str, file: str
) -> None:
    """Replace a model file that the site's settings name, at its next contact."""
    await asyncio.to_thread(centre.require, name)
    await asyncio.to_thread(centre.put_model, name, file, await read_body(request, MOST_BYTES))
    await asyncio.to_thread(services.audit, grant.who, "sent a model", f"{file} to {name}")


@router.get("/sites", dependencies=[needs("view")])
def list_sites(centre: TheCentre, services: TheServices) -> Response:
    """List the sites that forward to this server. A backlog is as of the last contact."""
    return json_reply(
        [
            {
                "name": one.name,
                "state": one.state,
                "trouble": one.member and one.member.held_up_by,
                "last_contact": one.member and to_seconds(one.member.heard_ns),
                "backlog": one.member and _backlog(one.member.backlog),
                "devices": one.devices,
                "open_incidents": [incident.id for incident in one.incidents],
                "model_files": one.member.setup.model_files if one.member else [],
                "waiting_models": one.waiting_models,
            }
            for one in all_sites(services, centre)
        ]
    )


@router.get("/centre", name="centre", dependencies=[needs("view")])
def progress(forwarder: TheForwarder, services: TheServices, links: TheLinks) -> Response:
    """Return how far this server is behind with forwarding to its centre."""
    if not services.settings[ForwardingConfig].centre:
        raise NotFoundError("This server forwards to no centre.")
    return json_reply(
        {
            "site": forwarder.receipt and forwarder.receipt.site,
            "last_contact": forwarder.heard_ns and to_seconds(forwarder.heard_ns),
            "trouble": dict(links.troubles()).get("centre"),
            "backlog": _backlog(forwarder.backlog),
        }
    )


def _backlog(backlog: Backlog) -> dict[str, float | None]:
    since = backlog.since_ns and to_seconds(backlog.since_ns)
    return {
        "readings": backlog.readings,
        "since": since,
        "history": backlog.history,
        "photos": backlog.photos,
    }
