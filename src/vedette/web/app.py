"""The routes as one ASGI application."""

from collections.abc import Callable, Iterable
from functools import partial

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

import vedette
from vedette.core.errors import VedetteError
from vedette.core.links import Links, Listening
from vedette.core.story import Story
from vedette.engine.services import FrontServices, Services
from vedette.settings.editor import SettingsEditor
from vedette.web import (
    alerts,
    corrections,
    identity,
    incidents,
    influx,
    metrics,
    notifications,
    owners,
    pauses,
    protection,
    readings,
    rejects,
    rules,
    settings,
    signin,
    sql,
    thingsboard,
    thingspeak,
    tokens,
    users,
    weather_stations,
    webhooks,
)
from vedette.web.access import needs
from vedette.web.attempts import Attempts
from vedette.web.channels import Channels
from vedette.web.errors import explain
from vedette.web.ingest import Ingest
from vedette.web.offers import Offers
from vedette.web.pages import (
    add,
    assets,
    assurance,
    audit,
    charts,
    device,
    live,
    overview,
    roll,
    series,
    standing,
    welcome,
)
from vedette.web.pages import identity as identity_pages
from vedette.web.pages import incidents as incident_pages
from vedette.web.pages import settings as settings_pages
from vedette.web.pages.frame import explain_to_browser
from vedette.web.pages.gauges import WhichGauges, own_gauges
from vedette.web.pages.shares import WhatIsYourShare, share_of
from vedette.web.pages.sparklines import Sparklines
from vedette.web.pages.survey import Surveyor
from vedette.web.pages.tabs import Tabs
from vedette.web.queries import Queries
from vedette.web.replies import json_reply
from vedette.web.shell import Shell
from vedette.web.short_cuts import ShortCut, WithShortCuts

HEADERS = [*influx.HEADERS, ("X-Content-Type-Options", "nosniff")]
WRITES = dict.fromkeys(influx.PRECISIONS, influx.write) | {"/api/readings": readings.add_readings}

_API = (
    influx,
    thingspeak,
    thingsboard,
    weather_stations,
    identity,  # Ahead of the webhooks, which would take `merge` for a metric.
    webhooks,
    readings,
    sql,
    corrections,
    alerts,
    incidents,
    pauses,
    rejects,
    notifications,
    metrics,
    settings,
    rules,
    protection,
    tokens,
    users,
    signin,
)
_PAGES = (
    assets,
    assurance,
    charts,
    device,
    identity_pages,
    incident_pages,
    live,
    overview,
    series,
    add,
    settings_pages,
    audit,
    welcome,
)


def create_api(services: FrontServices, shell: Shell, routers: Iterable[APIRouter]) -> FastAPI:
    """Return what every application has: sign-in's state, static files, the OpenAPI document and errors."""
    # FastAPI's own documentation pages would load their scripts from a CDN.
    api = FastAPI(title="Vedette", version=vedette.__version__, openapi_url=None)
    api.state.services, api.state.shell, api.state.is_remote = services, shell, lambda device: None
    api.state.settings, api.state.tabs = None, Tabs(shell, services.store.partitions)
    api.state.ingest, api.state.attempts, api.state.story = Ingest(services), Attempts(), None
    for router in routers:
        api.include_router(router, tags=None if router.tags else ["Pages"])
    api.mount("/static", assets.static_files(shell.static))
    for kind in (VedetteError, HTTPException, RequestValidationError):
        api.add_exception_handler(kind, explain_to_browser)
    return api


def create_app(
    services: Services,
    shell: Shell,
    editor: SettingsEditor,
    links: Links,
    listening: Listening,
    stopping: Callable[[], bool],
    story: Callable[[], Story] | None = None,
) -> ASGIApp:
    """`story` stands on the overview, and `stopping` ends streams."""
    routers = [routes.router for routes in _API]
    routers.append(thingspeak.feeds_router)
    routers += [router for pages in shell.added for router in pages.routers]
    routers += [*(routes.router for routes in _PAGES), settings_pages.topic_pages(shell.topics)]
    api = create_api(services, shell, routers)
    api.state.settings, api.state.links, api.state.listening = editor, links, listening
    api.state.stopping, api.state.story, api.state.channels = stopping, story, Channels(services.store)
    api.state.is_remote, api.state.offers = services.store.sites.of, Offers(services)
    api.state.surveyor, api.state.sparklines = Surveyor(services), Sparklines(services.store.history)
    api.state.queries = Queries()
    api.add_api_route(
        "/openapi.json", lambda: json_reply(api.openapi()), name="openapi", dependencies=[needs("view")]
    )
    for routes in (
        alerts,
        corrections,
        incidents,
        owners,
        pauses,
        protection,
        readings,
        rejects,
        rules,
        sql,
    ):
        routes.answer_questions(services)
    identity.answer_questions(services, api.state.offers)
    metrics.answer_questions(services, links)
    settings.answer_questions(services, links)
    _answer_for_pages(api, services, shell, links)
    short_cuts: dict[str, ShortCut] = {"/api/readings": readings.readings_at_once}
    short_cuts |= {path: one for pages in shell.added for path, one in pages.short_cuts.items()}

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] not in WRITES or scope["method"] != "POST":
            return await api(scope, receive, send)
        # Routing and middleware cost several times what a small write does, so writes go around them.
        scope["app"] = api
        request = Request(scope, receive)
        try:
            response = await WRITES[scope["path"]](request)
        except VedetteError as error:
            response = explain(request, error)
        return await response(scope, receive, send)

    return WithShortCuts(app, api, short_cuts)


def _answer_for_pages(api: FastAPI, services: Services, shell: Shell, links: Links) -> None:
    partitions, surveyor = services.store.partitions, api.state.surveyor
    partitions.on(WhatIsYourShare, partial(share_of, surveyor, links, api.state.offers))
    partitions.on(WhichGauges, partial(own_gauges, services, api.state.sparklines))
    incident_pages.answer_questions(services)
    roll.answer_questions(services)
    standing.answer_questions(services, links)
    for routes in (add, charts, series):
        routes.answer_questions(services)
    for pages in shell.added:
        pages.answering(surveyor)
