"""The sites that forward to this server, and its own centre."""

from fastapi import APIRouter, Request, Response

from vedette.features.forwarding.routes import TheCentre, TheForwarder, all_sites
from vedette.web.access import TheServices
from vedette.web.pages.frame import page, signed_in
from vedette.web.settings import Editor, TheLinks

router = APIRouter()


@router.get("/sites", dependencies=[signed_in()])
def sites(
    request: Request,
    centre: TheCentre,
    forwarder: TheForwarder,
    services: TheServices,
    editor: Editor,
    links: TheLinks,
) -> Response:
    return page(
        request,
        "sites.html",
        sites=all_sites(services, centre),
        centre=next((entry for _, entry in editor.decoded("centre")), None),
        forwarder=forwarder,
        trouble=dict(links.troubles()).get("centre"),
        is_paused=services.alerts.is_paused,
    )
