"""Routes for robots to report, and for people to send them about."""

import asyncio
from itertools import chain
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Request, Response

from vedette.core.errors import InputError
from vedette.core.partitions import SiteQuestion
from vedette.core.settings import from_text
from vedette.core.times import to_seconds
from vedette.features.cameras.web.camera_routes import TheCameras, Writing, writing_as
from vedette.features.robots.fleet import Fleet
from vedette.features.robots.patrol.messages import Order, Reply, RobotReport, stream_name
from vedette.web.access import Responding, TheServices, needs
from vedette.web.bodies import documented, json_body, read_body
from vedette.web.replies import json_reply
from vedette.web.shell import provided

router = APIRouter(prefix="/api/robots", tags=["Robots"])

TheFleet = Annotated[Fleet, provided(Fleet)]


class ListRobots(SiteQuestion[list[dict[str, Any]]], frozen=True):
    """Asks how a partition's robots stand."""


@router.get("", dependencies=[needs("view")])
def list_robots(services: TheServices) -> Response:
    """List the robots with their status, and each checkpoint's last look and time to get there."""
    return json_reply(list(chain.from_iterable(services.store.partitions.ask(ListRobots()).whole())))


def own_robots(fleet: Fleet, now_ns: int) -> list[dict[str, Any]]:
    return [
        {
            "name": robot.name,
            "heard": to_seconds(robot.heard_ns),
            **msgspec.structs.asdict(robot.status),
            "unavailable": robot.unavailable(now_ns),
            "routes": [route.name for route in robot.layout.route],
            "checkpoints": [
                {
                    "name": one.checkpoint,
                    "place": one.place,
                    "delay_s": one.delay_s,
                    "looked": robot.looked.get(one.checkpoint),
                }
                for one in fleet.lookouts(robot.name)
            ],
        }
        for robot in list(fleet.robots.values())
    ]


@router.post("/orders", status_code=204, openapi_extra=documented(Order))
def give_order(
    fleet: TheFleet,
    services: TheServices,
    grant: Responding,
    robot: str,
    order: Annotated[Order, json_body(Order)],
) -> None:
    """Give a robot an order. An order to drive lasts a quarter of a second, so repeat it."""
    services.store.partitions.require_home(robot)
    fleet.order(robot, order, grant.who)


@router.post("/reports")
async def exchange(
    request: Request, fleet: TheFleet, cameras: TheCameras, services: TheServices, grant: Writing
) -> Response:
    """Take a report from `vedette robot`. The reply waits a moment, so that an order arrives at once."""
    asked_ns, body = services.clock(), await read_body(request)
    report = await asyncio.to_thread(_decoded, body)
    name = writing_as(grant, report.name)
    await asyncio.to_thread(services.store.partitions.host, name)
    if (robot := await asyncio.to_thread(fleet.hear, report)) and not robot.waiting:
        await asyncio.wait([asyncio.wrap_future(robot.next_order)], timeout=report.wait_s)
    streams = cameras.streams
    return json_reply(
        Reply(
            fleet.dispatches(robot, asked_ns) if robot else [],
            services.clock(),
            services.zone.key,
            needs_layout=robot is None,
            watched=[
                camera for camera in report.cameras if streams.is_watched(stream_name(report.name, camera))
            ],
        )
    )


def _decoded(body: bytes) -> RobotReport:
    try:
        return msgspec.json.decode(body, type=RobotReport, dec_hook=from_text)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"The report can't be used: {error}") from error
