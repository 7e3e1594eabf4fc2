"""Routes that rename, merge and delete series and devices."""

import glob
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from msgspec import Struct

from vedette.core.errors import BusyError, InputError, NotFoundError
from vedette.core.incident import Pause
from vedette.core.partitions import ElsewhereError, SiteQuestion
from vedette.core.times import to_seconds
from vedette.engine.services import Services
from vedette.settings.editor import SettingsEditor
from vedette.settings.entries import Name
from vedette.store.catalog import latest_states
from vedette.web.access import Administering, TheServices, needs
from vedette.web.bodies import documented, json_body
from vedette.web.consequences import loss_of, signed_records
from vedette.web.joining import (
    joined,
)
from vedette.web.offers import Offers, TheOffers
from vedette.web.owners import own_device
from vedette.web.pages.entries import own_entry
from vedette.web.pauses import end_pause
from vedette.web.replies import json_reply
from vedette.web.settings import Editor

router = APIRouter(prefix="/api", tags=["Devices and series"])

DespiteSigned = Annotated[bool, Query(description="Go ahead even if a signed record would change.")]


class Renaming(Struct, forbid_unknown_fields=True):
    name: Name = ""
    """Without one, it is shown as it reports."""


class SeriesMerge(Struct, forbid_unknown_fields=True):
    into: int
    same_sensor: bool = False
    """Only the name differs, so one calibration holds for both."""


class DeviceMerge(Struct, forbid_unknown_fields=True):
    into: str
    same_sensor: bool = False


class Declining(Struct, forbid_unknown_fields=True):
    source: int | Name
    into: int | Name


class WhichOffers(SiteQuestion[list[tuple[int | str, int | str, bool]]], frozen=True):
    pass


class IsNameTaken(SiteQuestion[bool], frozen=True):
    title: str
    but_by: str


def answer_questions(services: Services, offers: Offers) -> None:
    index = services.store.series

    def is_taken(asked: IsNameTaken) -> bool:
        return any(asked.title in (one, index.title(one)) for one in index.devices() if one != asked.but_by)

    services.store.partitions.on(WhichOffers, lambda _: [one.offer for one in offers.current()])
    services.store.partitions.on(IsNameTaken, is_taken)


@router.patch("/series/{id}", status_code=204, openapi_extra=documented(Renaming))
def rename_series(
    services: TheServices,
    editor: Editor,
    grant: Administering,
    id: int,
    asked: Annotated[Renaming, json_body(Renaming)],
) -> None:
    """Give a series the name that is shown in place of its metric."""
    id = live_series(services, id)
    series = services.store.series[id]
    _put(editor, "series", {"name": asked.name.strip()}, device=series.device, metric=series.metric)
    services.audit(grant.who, "renamed a series", f"{series.name} to {services.store.series[id].name}")


@router.post("/series/{id}/merge", status_code=204, openapi_extra=documented(SeriesMerge))
def merge_series(
    services: TheServices,
    grant: Administering,
    id: int,
    asked: Annotated[SeriesMerge, json_body(SeriesMerge)],
    despite_signed: DespiteSigned = False,
) -> None:
    """Make this series part of another, with its history. Readings under either name then go to that one."""
    id = live_series(services, id)
    with in_same_partition():
        heir = live_series(services, asked.into)
    _check_same_sensor(services, asked.same_sensor)
    source, into = services.store.series[id], services.store.series[heir]
    signed = _check_signed(services, {id: into.device}, despite_signed)
    is_whole = services.store.series.of_device(into.device) == [heir]
    outlived = _outlived_pauses(services, into.device, source.device) if is_whole else []
    services.identity.merge(id, heir, asked.same_sensor)
    _resume(services, outlived, grant.who)
    services.audit(grant.who, "merged a series", f"{source.name} into {into.name}{signed}")


@router.delete("/series/{id}", status_code=204)
def delete_series(
    services: TheServices, grant: Administering, id: int, despite_signed: DespiteSigned = False
) -> None:
    """Delete a series and its history for good."""
    id = live_series(services, id)
    signed = _check_signed(services, {id: None}, despite_signed)
    services.identity.remove([id])
    services.audit(grant.who, "deleted a series", services.store.series[id].name + signed)


@router.patch("/devices/{name:path}", status_code=204, openapi_extra=documented(Renaming))
def rename_device(
    services: TheServices,
    editor: Editor,
    grant: Administering,
    name: str,
    asked: Annotated[Renaming, json_body(Renaming)],
) -> None:
    """Give a device the name that is shown. Its former name keeps working wherever a device is named."""
    index, device, title = services.store.series, known_device(services, name), asked.name.strip()
    if title and any(services.store.partitions.ask(IsNameTaken(title, device)).whole()):
        raise InputError(f'Another device is called "{title}". To make the two one, merge them.')
    former = index.title(device)
    earlier = dict.fromkeys([*(services.of_device(device).former_names or ()), former])
    former_names = [one for one in earlier if one not in (device, title)]
    _put(editor, "device", {"name": title, "former_names": former_names}, device=device)
    services.audit(grant.who, "renamed a device", f"{former} to {index.title(device)}")


@router.post("/devices/{name:path}/merge", status_code=204, openapi_extra=documented(DeviceMerge))
def merge_device(
    services: TheServices,
    grant: Administering,
    name: str,
    asked: Annotated[DeviceMerge, json_body(DeviceMerge)],
    despite_signed: DespiteSigned = False,
) -> None:
    """Make this device part of another, as when it replaces that one. Series of one name become one."""
    index = services.store.series
    old = known_device(services, name)
    with in_same_partition():
        into = known_device(services, asked.into)
    _check_same_sensor(services, asked.same_sensor)
    signed = _check_signed(services, dict.fromkeys(index.of_device(old), into), despite_signed)
    outlived = _outlived_pauses(services, old, into) + _outlived_pauses(services, into, old)
    services.identity.merge_device(old, into, asked.same_sensor)
    _resume(services, outlived, grant.who)
    services.audit(grant.who, "merged a device", f"{old} into {into}{signed}")


@router.delete("/devices/{name:path}", status_code=204)
def delete_device(
    services: TheServices, grant: Administering, name: str, despite_signed: DespiteSigned = False
) -> None:
    """Delete a device, with its series and their history, for good."""
    index, device = services.store.series, known_device(services, name)
    if name not in (device, index.title(device)):  # As when somebody tidies up after a replacement.
        raise InputError(
            f'"{name}" now goes on as "{index.title(device)}". To delete that with all of its history, '
            "give its present name."
        )
    signed = _check_signed(services, dict.fromkeys(index.of_device(device)), despite_signed)
    outlived = _out_of_service(services, device)
    services.identity.remove_device(device)
    _resume(services, outlived, grant.who)
    services.audit(grant.who, "deleted a device", device + signed)


@router.get("/deletion", dependencies=[needs("administer")])
def preview_deletion(services: TheServices, device: str | None = None, series: int | None = None) -> Response:
    """Say what would go with a `device` or a `series`. Nothing is deleted."""
    loss = loss_of(services, series_of(services, subject_of(services, device, series)))
    readings, *span_ns = loss.stored
    start, end = map(to_seconds, span_ns) if readings else (None, None)
    return json_reply(
        {
            "series": list(map(services.store.partitions.site_id, loss.series)),
            "readings": readings,
            "start": start,
            "end": end,
        }
        | {"alerts": loss.alerts, "open_alerts": loss.open_alerts, "rules": loss.rules}
        | {"signed": [record.title for record in loss.signed]}
    )


@router.get("/offers", dependencies=[needs("view")])
def list_offers(request: Request) -> Response:
    """List the series (by id) and devices (by name) that are probably one sensor, and could be merged."""
    return json_reply(
        [
            {"source": source, "into": into, "same_sensor": is_new_id}
            for source, into, is_new_id in joined(request, WhichOffers())
        ]
    )


@router.post("/offers/decline", status_code=204, openapi_extra=documented(Declining))
def decline_offer(
    services: TheServices,
    offers: TheOffers,
    grant: Administering,
    asked: Annotated[Declining, json_body(Declining)],
) -> None:
    """Say that the two are different sensors, so that their merge is never offered again."""
    if isinstance(asked.source, str):
        own_device(services, asked.source)
    offers.decline(asked.source, asked.into)
    services.audit(grant.who, "declined a merge", f"{asked.source} into {asked.into}")


@contextmanager
def in_same_partition() -> Iterator[None]:
    """Refuse a merge if the block finds the second of the two in another partition."""
    try:
        yield
    except ElsewhereError:
        raise InputError(
            "The two are in different partitions, and a history can't move. To have a new device go on "
            "from an old one, give it `replaces` in the settings before it first reports."
        ) from None


def live_series(services: Services, site_id: int) -> int:
    index, id_ = services.store.series, services.store.partitions.local_id(site_id)
    if id_ >= len(index) or index[id_].fate:
        raise NotFoundError(f"There is no series {site_id}. GET /api/series lists them.")
    return id_


def known_device(services: Services, name: str) -> str:
    """Return the device that goes by a name, or raise NotFoundError."""
    store = services.store
    device = own_device(services, name)
    if not (store.series.of_device(device) or latest_states(store.database, device)):
        raise NotFoundError(f'There is no device "{name}".')
    return device


def subject_of(services: Services, device: str | None, series: int | None) -> str | int:
    """Return the device's own name or the series' id, whichever a request gives."""
    if device is not None and series is None:
        return known_device(services, device)
    if series is not None and device is None:
        return live_series(services, series)
    raise InputError("Name either a `device` or a `series`.")


def series_of(services: Services, subject: str | int) -> list[int]:
    return services.store.series.of_device(subject) if isinstance(subject, str) else [subject]


def _put(editor: SettingsEditor, section: str, changes: Mapping[str, object], **about: str) -> None:
    """Change some fields of a device's or a series' own entry. An empty one is taken out."""
    entry = own_entry(editor, section, **about)
    fields = {field: value for field, value in entry.fields.items() if field not in changes}
    editor.put(section, entry.key, fields | {field: value for field, value in changes.items() if value})


def _out_of_service(services: Services, device: str) -> list[Pause]:
    """Return the pauses without an end that are about this device alone."""
    patterns = set(map(glob.escape, services.store.series.names(device)))
    return [one for one in services.alerts.pauses() if one.end_ns is None and one.device in patterns]


def _outlived_pauses(services: Services, device: str, successor: str) -> list[Pause]:
    """A broken sensor's pause must not silence the working one that takes its place."""
    return [] if _out_of_service(services, successor) else _out_of_service(services, device)


def _resume(services: Services, pauses: Iterable[Pause], who: str) -> None:
    for pause in pauses:
        # Somebody else was quicker, or a partition that doesn't have the device keeps a copy.
        with suppress(NotFoundError, BusyError):
            end_pause(services, pause.id, who)


def _check_same_sensor(services: Services, is_same_sensor: bool) -> None:
    """A source that is renamed is merged in this way even in a cluster, since no front end reads it."""
    if is_same_sensor and services.store.partitions.is_cluster:
        raise InputError(
            "A cluster calibrates a reading by the name that it comes with, so it can't merge two as the "
            "same sensor. Merge them without that, and give each name its calibration."
        )


def _check_signed(services: Services, moves: Mapping[int, str | None], is_meant: bool) -> str:
    """Refuse to change a signed record unless that is meant. Return what the audit log adds in that case."""
    titles = "; ".join(record.title for record in signed_records(services, moves))
    if titles and not is_meant:
        raise InputError(
            f"That would move or delete readings that are signed for: {titles}. To do it anyway, add "
            "`?despite_signed=true`. If a record's readings then differ, it says so."
        )
    return titles and f", despite the signed records of {titles}"
