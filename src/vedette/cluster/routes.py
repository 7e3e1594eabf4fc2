"""A front end's routes: those that it answers itself, and where it sends the others."""

import asyncio
from typing import Any

import httpx
from fastapi import APIRouter, FastAPI, Request, Response

from vedette.alerts.answers import AnswerLinks
from vedette.app.features import packages_of
from vedette.cluster.cluster import Cluster
from vedette.cluster.gateway import Gateway
from vedette.cluster.survey import PartitionSurvey
from vedette.core.errors import BusyError
from vedette.engine.services import FrontServices
from vedette.web import (
    influx,
    readings,
    signin,
    thingsboard,
    thingspeak,
    tokens,
    users,
    weather_stations,
    webhooks,
)
from vedette.web.access import TheFrontServices, needs
from vedette.web.app import create_api
from vedette.web.channels import EntryNumbers
from vedette.web.owners import named_partition
from vedette.web.pages import assets
from vedette.web.pages.frame import page as render
from vedette.web.pages.frame import signed_in
from vedette.web.replies import json_reply
from vedette.web.shell import Shell

router = APIRouter(tags=["Cluster"])
_passed_on = APIRouter(include_in_schema=False)
_ahead = APIRouter(include_in_schema=False)
"""What is passed on though a webhook's path fits it too."""
_VIEWING = [needs("view")]


def create_front(services: FrontServices, cluster: Cluster, survey: PartitionSurvey) -> FastAPI:
    routers = [router, *(routes.router for routes in (influx, tokens, users, signin, assets))]
    routers += [_ahead, *(routes.router for routes in (thingspeak, thingsboard, weather_stations, webhooks))]
    api = create_api(services, Shell(packages_of()), routers)
    api.state.cluster, api.state.survey, api.state.gateway = cluster, survey, Gateway(cluster)
    api.state.channels, api.state.stopping = EntryNumbers(services.store.partitions), lambda: False
    api.include_router(_passed_on)
    return api


router.add_api_route("/api/readings", readings.add_readings, methods=["POST"], status_code=204)


@router.get("/health", name="cluster_health")
def health(request: Request, services: TheFrontServices) -> Response:
    """Return InfluxDB's health fields, `backlog`, and `unwatched`: how many partitions have no worker."""
    waiting = services.store.journal.waiting
    rows = request.app.state.survey.refresh()
    counts = {
        "backlog": waiting + sum(row["backlog"] for row in rows),
        "unwatched": sum(row["worker"] is None for row in rows),
    }
    return json_reply(influx.HEALTHY | counts)


@router.get("/api/partitions", dependencies=_VIEWING)
def list_partitions(request: Request) -> Response:
    """List the partitions, each with its worker, its load as a share of a core, and its backlog."""
    return json_reply(request.app.state.survey.refresh())


@router.get("/partitions", dependencies=[signed_in()])
def show_partitions(request: Request) -> Response:
    return render(request, "partitions.html", partitions=request.app.state.survey.refresh())


@router.post("/api/actuators/stop", status_code=204, dependencies=[needs("respond")])
@router.post("/api/actuators/resume", status_code=204, dependencies=[needs("respond")])
async def tell_all(request: Request) -> Response:
    """Stop or resume the actuators in every partition that answers. If one doesn't, the reply is 503."""
    return _first_refusal(await request.app.state.gateway.ask_all(request)) or Response(status_code=204)


@_ahead.post("/api/devices/{name:path}/merge")
@_passed_on.api_route("/{path:path}", methods=["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"])
async def _pass_on(request: Request) -> Response:
    gateway: Gateway = request.app.state.gateway
    return await gateway.forward(request, await asyncio.to_thread(_partition_for, request))


def _partition_for(request: Request) -> int | None:
    """Return the partition that a request is plainly about. Any other finds its way from a worker."""
    cluster: Cluster = request.app.state.cluster
    services: FrontServices = request.app.state.services
    path, query, home = request.scope["path"], request.query_params, None
    match path.split("/")[1:]:
        case ["api", "alerts" | "incidents", id_, *_] | ["incidents", id_, *_]:
            home = cluster.home_of_alert(id_)
        case ["answer", token, *_]:
            links = AnswerLinks(services.store.signing_key)
            home = cluster.home_of_alert(links.check(token, services.clock()).alert)
        case ["api", "actuators", *name, "override" | "give-up"]:
            home = cluster.settings().placement.actuators.get("/".join(name))
        case _ if device := query.get("name" if path == "/device" else "device"):
            home = cluster.homes.of(device)
    return named_partition(request) if home is None else home


def _first_refusal(replies: list[Any]) -> Response | None:
    for reply in replies:
        if isinstance(reply, BusyError):
            raise reply
        if isinstance(reply, httpx.Response) and not reply.is_success:
            headers = {name: reply.headers[name] for name in ("retry-after",) if name in reply.headers}
            return Response(reply.content, reply.status_code, headers, "application/json")
    return None
