"""A front end's routes: those that it answers itself, and where it sends the others."""

import asyncio
from typing import Any

import httpx
import msgspec
from fastapi import APIRouter, FastAPI, Request, Response

from vedette.alerts.answers import AnswerLinks
from vedette.app.features import packages_of
from vedette.cluster.cluster import Cluster
from vedette.cluster.gateway import Gateway
from vedette.cluster.survey import PartitionSurvey
from vedette.core.errors import BusyError, LimitError
from vedette.engine.services import FrontServices
from vedette.web import incidents, influx, readings, signin, tokens, users
from vedette.web.access import TheFrontServices, needs
from vedette.web.app import create_api
from vedette.web.owners import named_partition
from vedette.web.pages import assets
from vedette.web.pages.frame import page as render
from vedette.web.pages.frame import signed_in
from vedette.web.replies import Paged, json_reply
from vedette.web.shell import Shell

MOST_LISTED = 1_000_000

router = APIRouter(tags=["Cluster"])
_passed_on = APIRouter(include_in_schema=False)
_VIEWING = [needs("view")]


def create_front(services: FrontServices, cluster: Cluster, survey: PartitionSurvey) -> FastAPI:
    routers = [router, *(routes.router for routes in (influx, tokens, users, signin, assets))]
    api = create_api(services, Shell(packages_of()), routers)
    api.state.cluster, api.state.survey, api.state.gateway = cluster, survey, Gateway(cluster)
    api.include_router(_passed_on)
    return api


router.add_api_route("/api/readings", readings.add_readings, methods=["POST"], status_code=204)
router.add_api_route("/api/rejects", readings.list_rejects, dependencies=_VIEWING)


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


@router.get("/api/audit", dependencies=[needs("administer")])
async def list_activity(request: Request, services: TheFrontServices, page: Paged) -> Response:
    """List sign-ins and changes to users and tokens; or with `partition`, what was done there."""
    if "partition" in request.query_params:
        return await _pass_on(request)
    return await asyncio.to_thread(incidents.list_activity, services, page)


@router.get("/api/series", dependencies=_VIEWING)
@router.get("/api/alerts", dependencies=_VIEWING)
@router.get("/api/incidents", dependencies=_VIEWING)
@router.get("/api/actuators", dependencies=_VIEWING)
async def list_across(request: Request, page: Paged) -> Response:
    """List the items of all partitions. A list that would lack one is answered with 503."""
    if "partition" in request.query_params or (
        request.url.path == "/api/series" and "device" in request.query_params
    ):
        return await _pass_on(request)
    if (end := page.offset + page.limit) > MOST_LISTED:
        raise LimitError(f"Past the first {MOST_LISTED:,}, ask for one `partition` at a time.")
    replies = await request.app.state.gateway.ask_all(request, offset=0, limit=end)
    if refusal := _first_refusal(replies):
        return refusal
    lists = [msgspec.json.decode(reply.content) for reply in replies]
    items = [item for one in lists for item in one]
    if items and "time" in items[0]:
        items.sort(key=lambda item: (-item["time"], item["id"]))
    totals = (reply.headers.get("x-total-count", len(one)) for reply, one in zip(replies, lists, strict=True))
    return page.reply(items[page.offset : end], sum(map(int, totals)))


@router.post("/api/actuators/stop", status_code=204, dependencies=[needs("respond")])
@router.post("/api/actuators/resume", status_code=204, dependencies=[needs("respond")])
async def tell_all(request: Request) -> Response:
    """Stop or resume the actuators in every partition that answers. If one doesn't, the reply is 503."""
    return _first_refusal(await request.app.state.gateway.ask_all(request)) or Response(status_code=204)


@router.get("/api/readings", dependencies=_VIEWING)
@router.post("/api/alerts/{id}/ack", dependencies=[needs("respond")])
@router.post("/api/alerts/{id}/verdict", dependencies=[needs("respond")])
async def as_on_one_machine(request: Request) -> Response:
    """Pass the request on to the partition of the device or the alert."""
    return await _pass_on(request)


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
        case ["api", "actuators", *name, "override" | "give-up"] if "partition" not in query:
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
