"""Blocks for the specialists, and what they make of them."""

import asyncio
import math
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from vedette.core.access import Grant, only_as
from vedette.core.errors import ForbiddenError
from vedette.core.times import to_seconds
from vedette.engine.events import BlockArrived
from vedette.engine.services import Services
from vedette.features.specialists.service import MAX_BLOCK, Specialists
from vedette.store.blocks import INCIDENT, Block
from vedette.store.site_blocks import SiteBlocks
from vedette.web.access import TheServices, authorize, declared, needs
from vedette.web.bodies import read_body
from vedette.web.replies import json_reply
from vedette.web.shell import provided

router = APIRouter(prefix="/api", tags=["Specialists"])

TheSpecialists = Annotated[Specialists, provided(Specialists)]

_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


async def _writer(request: Request, services: TheServices) -> Grant:
    return authorize(request, services, "write")


@router.post("/blocks/{use}/{device}", openapi_extra=declared("write") | _BODY)
async def take_block(
    request: Request,
    specialists: TheSpecialists,
    services: TheServices,
    grant: Annotated[Grant, Depends(_writer)],
    use: str,
    device: str,
) -> Response:
    """Hand a block to a specialist. The query may give its `time`, and the specialist's own options."""
    if grant.device not in (None, device):
        raise ForbiddenError(only_as(str(grant.device)))
    await asyncio.to_thread(services.store.partitions.host, device)
    content, options = await read_body(request, MAX_BLOCK), dict(request.query_params)
    seen = await specialists.take(BlockArrived(use, device, content, options, grant.device))
    values = {
        one.metric: float(one.value) for one in seen.measures if not one.tags and math.isfinite(one.value)
    }
    concerns = [one.summary for one in seen.concerns or ()]
    return json_reply({"values": values, "states": seen.states, "concerns": concerns})


@router.get("/blocks/{use}/{device}/picture", dependencies=[needs("view")])
async def picture(specialists: TheSpecialists, services: TheServices, use: str, device: str) -> Response:
    """Return what the specialist last saw, as a Plotly figure."""
    await asyncio.to_thread(services.store.partitions.require_home, device)
    return json_reply((await specialists.picture(use, device))._asdict())


@router.get("/blocks", dependencies=[needs("view")])
def list_blocks(
    specialists: TheSpecialists,
    services: TheServices,
    device: str,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=100_000)] = 0,
) -> Response:
    """List the stored blocks of a device, newest first, with the incidents for which they are kept."""
    services.store.partitions.require_home(device)
    return json_reply([_described(services, block) for block in specialists.raw.of(device, limit, offset)])


@router.get("/blocks/{id}", dependencies=[needs("view")])
def block_content(
    specialists: TheSpecialists, blocks: Annotated[SiteBlocks, provided(SiteBlocks)], id: str
) -> Response:
    """Return a stored block, as it was sent."""
    blocks.require(id)
    headers = {"Content-Disposition": "attachment"}
    return Response(specialists.raw.read(id), media_type="application/octet-stream", headers=headers)


def _described(services: Services, block: Block) -> dict[str, object]:
    kept = [reason.removeprefix(INCIDENT) for reason in services.store.media.reasons(block.id)]
    return {
        "id": block.id,
        "time": to_seconds(block.time_ns),
        "size": block.size,
        "incidents": kept,
        **block.facts,
    }
