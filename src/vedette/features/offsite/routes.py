"""The state of the off-site backup, as a page and in the API."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from msgspec import Struct

from vedette.core.times import to_seconds
from vedette.features.offsite.service import Offsite
from vedette.web.access import Administering, TheServices, needs
from vedette.web.bodies import documented, json_body
from vedette.web.pages.frame import page, signed_in
from vedette.web.replies import json_reply
from vedette.web.shell import provided

router = APIRouter(tags=["Off-site backup"])

TheOffsite = Annotated[Offsite, provided(Offsite)]


class Confirming(Struct, forbid_unknown_fields=True):
    code: str


@router.get("/offsite", dependencies=[signed_in("administer")], include_in_schema=False)
def offsite_page(request: Request, offsite: TheOffsite) -> Response:
    entry = backup.settings if (backup := offsite.backup) else None
    return page(request, "offsite/page.html", backup=offsite.status(), entry=entry)


@router.get("/api/offsite", dependencies=[needs("administer")])
def get_offsite(offsite: TheOffsite) -> Response:
    """Return the state of the off-site backup, its newest round, and what is wrong with it."""
    shown = offsite.status()._asdict()
    times = {
        name: to_seconds(ns) if (ns := shown.pop(f"{name}_ns")) else None for name in ("saved", "audited")
    }
    return json_reply(shown | times)


@router.post("/api/offsite/confirm", openapi_extra=documented(Confirming))
def confirm_key(
    offsite: TheOffsite,
    services: TheServices,
    grant: Administering,
    asked: Annotated[Confirming, json_body(Confirming)],
) -> Response:
    """Take the code that `vedette restore --check` gives on another computer."""
    offsite.confirm(asked.code)
    services.audit(grant.who, "confirmed the off-site backup's key")
    return get_offsite(offsite)


@router.post("/api/offsite/take-over")
def take_over(offsite: TheOffsite, services: TheServices, grant: Administering) -> Response:
    """Let a restored or moved data folder carry on its backup. The earlier folder can then write no more."""
    offsite.take_over()
    services.audit(grant.who, "took over the off-site backup")
    return get_offsite(offsite)
