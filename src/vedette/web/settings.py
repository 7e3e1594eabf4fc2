"""Routes for the settings and the links."""

import asyncio
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Request, Response

from vedette.core.errors import InputError
from vedette.core.links import Links
from vedette.core.partitions import SiteQuestion
from vedette.core.settings import Duration, encode_settings
from vedette.engine.services import Services
from vedette.settings.editor import SITE_KEYS, SettingsEditor
from vedette.settings.site import SiteSettings
from vedette.web.access import Administering, TheServices, needs
from vedette.web.bodies import json_body
from vedette.web.joining import (
    joined,
)
from vedette.web.replies import json_reply

FASTEST_S, LONGEST_HURRY_S = 0.05, 86_400
SITE_CHANGED = "changed the site's settings"

router = APIRouter(prefix="/api", tags=["Settings"])


async def _editor(request: Request) -> SettingsEditor:
    editor: SettingsEditor = request.app.state.settings
    return editor


async def _links(request: Request) -> Links:
    links: Links = request.app.state.links
    return links


Editor = Annotated[SettingsEditor, Depends(_editor)]
Entry = Annotated[dict[str, Any], json_body(dict[str, Any])]
TheLinks = Annotated[Links, Depends(_links)]


class WhichLinks(SiteQuestion[list[tuple[str, str | None]]], frozen=True):
    """Asks for each link's name and trouble."""


class HasLink(SiteQuestion[bool], frozen=True):
    name: str


def answer_questions(services: Services, links: Links) -> None:
    services.store.partitions.on(WhichLinks, lambda _: links.troubles())
    services.store.partitions.on(HasLink, lambda asked: asked.name in dict(links.troubles()))


def new_key(services: Services) -> str:
    """Return a key that sorts last, since stored entries apply in the order of their keys."""
    return f"{services.clock():x}"


def site_in_force(settings: SiteSettings) -> dict[str, Any]:
    given = {key: encode_settings(getattr(settings, key)) for key in SITE_KEYS}
    return given | {"timezone": settings.zone.key, "sensitivity": settings.detect.sensitivity}


@router.get("/site", dependencies=[needs("view")])
def get_site(services: TheServices, editor: Editor) -> Response:
    """Return the site's own settings as they are in force. `in_file` lists those that the file sets."""
    return json_reply(site_in_force(services.settings) | {"in_file": editor.in_file})


@router.patch("/site")
def change_site(services: TheServices, editor: Editor, grant: Administering, changes: Entry) -> Response:
    """Set any of `timezone`, `units`, `sensitivity`, `public_url` and `retention`, or unset it with null."""
    changes.pop("in_file", None)  # So that a reply can be sent back.
    editor.change_site(changes)
    services.audit(grant.who, SITE_CHANGED, msgspec.json.encode(changes).decode())
    return get_site(services, editor)


@router.get("/settings", dependencies=[needs("administer")])
async def settings_trouble(editor: Editor) -> Response:
    """Return why the settings file as it now stands is not in force, or null."""
    return json_reply({"trouble": editor.trouble})


@router.get("/settings/{section}", dependencies=[needs("administer")])
def list_entries(editor: Editor, section: str) -> Response:
    """List the entries of a section of the settings, such as `series`. Those of the file have no key."""
    return json_reply([{"key": key, "entry": entry} for key, entry in editor.entries(section)])


@router.put("/settings/{section}/{key:path}", status_code=204)
def put_entry(
    services: TheServices, editor: Editor, grant: Administering, section: str, key: str, entry: Entry
) -> None:
    """Add or replace an entry, with the fields that it has in the file, under a key of your choice."""
    editor.put(section, key, entry)
    services.audit(grant.who, f"set a {section} entry", _for_the_log(editor, section, key))


@router.delete("/settings/{section}/{key:path}", status_code=204)
def remove_entry(services: TheServices, editor: Editor, grant: Administering, section: str, key: str) -> None:
    removed = _for_the_log(editor, section, key)
    editor.remove(section, key)
    services.audit(grant.who, f"removed a {section} entry", removed)


@router.get("/links", dependencies=[needs("view")])
def list_links(request: Request) -> Response:
    """List the sources that Vedette reads by itself, each with what is wrong with it, or null."""
    return json_reply([{"name": name, "trouble": trouble} for name, trouble in joined(request, WhichLinks())])


@router.post("/links/{name:path}/hurry", status_code=204, dependencies=[needs("respond")])
async def hurry_link(
    services: TheServices, links: TheLinks, name: str, every: str, during: str = "10m"
) -> None:
    """Poll a link more often for a while."""
    every_s, during_s = Duration(every).seconds, Duration(during).seconds
    if every_s < FASTEST_S or during_s > LONGEST_HURRY_S:
        raise InputError("A link can be polled at most every 50ms, for at most a day.")
    await asyncio.to_thread(services.store.partitions.require_holder, HasLink(name))
    links.hurry(name, every_s, during_s)


def _for_the_log(editor: SettingsEditor, section: str, key: str) -> str:
    """Return an entry as it is shown, so without its secrets."""
    return f"{key}: {msgspec.json.encode(dict(editor.entries(section)).get(key)).decode()}"
