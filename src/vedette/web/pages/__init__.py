"""The dashboard: a module per page, on one frame."""

from fastapi import APIRouter

from vedette.web.pages import (
    actuators,
    add,
    assets,
    cameras,
    charts,
    device,
    drills,
    incidents,
    insight,
    live,
    overview,
    photos,
    places,
    record,
    robots,
    scan,
    series,
    settings,
    sites,
    watch,
)
from vedette.web.pages.frame import explain_to_browser, page, signed_in

__all__ = ["explain_to_browser", "page", "router", "signed_in"]

router = APIRouter(tags=["Pages"])
for _module in (
    actuators,
    assets,
    charts,
    device,
    drills,
    incidents,
    insight,
    live,
    overview,
    series,
    add,
    photos,
    places,
    record,
    robots,
    scan,
    settings,
    sites,
    watch,
    cameras,
):
    router.include_router(_module.router)
