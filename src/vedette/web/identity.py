"""Routes that merge and delete series and devices."""

from typing import Annotated

from fastapi import APIRouter
from msgspec import Struct

from vedette.web.access import Administering, TheServices
from vedette.web.bodies import documented, json_body

router = APIRouter(prefix="/api", tags=["Devices and series"])


class SeriesMerge(Struct, forbid_unknown_fields=True):
    into: int


class DeviceMerge(Struct, forbid_unknown_fields=True):
    into: str


@router.post("/series/{id}/merge", status_code=204, openapi_extra=documented(SeriesMerge))
def merge_series(
    services: TheServices,
    grant: Administering,
    id: int,
    asked: Annotated[SeriesMerge, json_body(SeriesMerge)],
) -> None:
    """Make this series part of another, with its history. Readings under either name then go to that one."""
    services.identity.merge(id, asked.into)
    index = services.store.series
    services.audit(grant.who, "merged a series", f"{index[id].name} into {index[asked.into].name}")


@router.delete("/series/{id}", status_code=204)
def delete_series(services: TheServices, grant: Administering, id: int) -> None:
    """Delete a series and its history for good."""
    services.identity.remove([id])
    services.audit(grant.who, "deleted a series", services.store.series[id].name)


@router.post("/devices/{name:path}/merge", status_code=204, openapi_extra=documented(DeviceMerge))
def merge_device(
    services: TheServices,
    grant: Administering,
    name: str,
    asked: Annotated[DeviceMerge, json_body(DeviceMerge)],
) -> None:
    """Make this device part of another, as when it replaces that one. Series of one name become one."""
    old, into = map(services.store.series.device_named, (name, asked.into))
    services.identity.merge_device(old, into)
    services.audit(grant.who, "merged a device", f"{old} into {into}")


@router.delete("/devices/{name:path}", status_code=204)
def delete_device(services: TheServices, grant: Administering, name: str) -> None:
    """Delete a device, with its series and their history, for good."""
    services.identity.remove_device(device := services.store.series.device_named(name))
    services.audit(grant.who, "deleted a device", device)
