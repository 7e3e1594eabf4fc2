"""A robot's page: its video, its controls and its map."""

import re
from functools import lru_cache
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from vedette.core.partitions import unanswered
from vedette.engine.services import Services
from vedette.features.robots.patrol.layout import Layout
from vedette.features.robots.patrol.messages import stream_name
from vedette.features.robots.routes import ListRobots, TheFleet
from vedette.web.access import TheServices
from vedette.web.pages.frame import page, signed_in

WIDTH = 600
"""The width of the drawing, in its own units."""

router = APIRouter()


class Drawing(NamedTuple):
    corner: complex
    scale: float
    height: float
    walls: str
    """An SVG path."""

    def at(self, point: complex | tuple[float, float]) -> str:
        drawn = ((point if isinstance(point, complex) else complex(*point)) - self.corner) * self.scale
        return f"{drawn.real:.1f} {drawn.imag:.1f}"


@router.get("/robots", dependencies=[signed_in()])
def robots(request: Request, fleet: TheFleet, services: TheServices, name: str | None = None) -> Response:
    """Show the named robot, or without `name` the first."""
    if not (names := _names(services)):
        return add_robot(request, services)
    services.store.partitions.require_home(name or names[0])
    robot = fleet.find(name or names[0])
    return page(
        request,
        "robots.html",
        names=names,
        robot=robot,
        in_touch=robot.is_in_touch(services.clock()),
        unavailable=robot.refusal(services.clock()),
        lookouts=fleet.lookouts(robot.name),
        streams=[stream_name(robot.name, camera) for camera in robot.cameras],
        drawing=_drawing(robot.layout),
    )


@router.get("/robots/add", dependencies=[signed_in()])
def add_robot(request: Request, services: TheServices) -> Response:
    return page(request, "new_robot.html", names=_names(services))


def _names(services: Services) -> list[str]:
    answers = services.store.partitions.ask(ListRobots())
    names = sorted(robot["name"] for robots in answers.replies.values() for robot in robots)
    if answers.missing and not names:
        raise unanswered(answers.missing[0])
    return names


@lru_cache(16)
def _drawing(layout: Layout) -> Drawing:
    if grid := layout.grid:
        rows, columns = grid.walls.shape
        cell = WIDTH / columns
        runs = (
            f"M{run.start() * cell:.1f} {row * cell:.1f}H{run.end() * cell:.1f}"
            f"V{(row + 1) * cell:.1f}H{run.start() * cell:.1f}z"
            for row, walls in enumerate(grid.walls)
            for run in re.finditer(b"\1+", walls.tobytes())
        )
        return Drawing(0j, cell / grid.cell_m, rows * cell, "".join(runs))
    points = [*map(layout.point, layout.checkpoint), *(complex(*corner) for corner in layout.line)]
    across, down = [point.real for point in points], [point.imag for point in points]
    size = complex(max(across) - min(across), max(down) - min(down))
    margin = (1 + 1j) * max(size.real / 5, size.imag / 5, 1)
    scale = WIDTH / (size + 2 * margin).real
    return Drawing(complex(min(across), min(down)) - margin, scale, (size + 2 * margin).imag * scale, "")
