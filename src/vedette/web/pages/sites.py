"""The sites that forward to this server, and its own centre."""

from fastapi import APIRouter, Request, Response

from vedette.web.access import ThisSite
from vedette.web.pages.frame import page, signed_in
from vedette.web.settings import Editor, TheLinks
from vedette.web.sites import all_sites

router = APIRouter()


@router.get("/sites", dependencies=[signed_in()])
def sites(request: Request, site: ThisSite, editor: Editor, links: TheLinks) -> Response:
    return page(
        request,
        "sites.html",
        sites=all_sites(request, site),
        centre=next((entry for _, entry in editor.decoded("centre")), None),
        forwarder=site.forwarder,
        trouble=dict(links.troubles()).get("centre"),
        is_paused=site.responder.is_paused,
    )
