"""The pages on which a device or a series is merged or deleted. Each says what will happen, and asks once."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, NamedTuple
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from vedette.core.errors import InputError
from vedette.core.units import conversion
from vedette.engine.services import Services
from vedette.store.blocks import Search
from vedette.web.access import TheServices
from vedette.web.consequences import loss_of, signed_records, stored_of
from vedette.web.identity import in_same_partition, series_of, subject_of
from vedette.web.pages.frame import page, signed_in
from vedette.web.replies import link

CHOICES_SHOWN = 20

router = APIRouter(dependencies=[signed_in("administer")])


class Subject(NamedTuple):
    """A device or a series, in the terms that the two have in common."""

    key: str | int
    """A device's own name, or a series' id in the site."""
    own: str | int
    """The same, as this partition has it."""
    kind: str
    title: str
    device: str
    page: str
    api: str


@router.get("/delete")
def delete_page(
    request: Request, services: TheServices, device: str | None = None, series: int | None = None
) -> Response:
    subject = _subject(services, subject_of(services, device, series))
    loss, index = loss_of(services, series_of(services, subject.own)), services.store.series
    has_others = len(index.of_device(subject.device)) > len(loss.series)
    return page(
        request,
        "identity/delete.html",
        subject=subject,
        loss=loss,
        has_photos=series is None
        and bool(services.store.media.search(Search("photo", subject.device), limit=1)),
        then=link("/device", name=subject.device) if has_others else "/",
    )


@router.get("/merge")
def merge_page(
    request: Request,
    services: TheServices,
    device: str | None = None,
    series: int | None = None,
    other: Annotated[str | None, Query(alias="with")] = None,
    same: bool = False,
    q: Annotated[str, Query(max_length=200)] = "",
) -> Response:
    """Choose what to merge with, and then which of the two names stays."""
    subject = _subject(services, subject_of(services, device, series))
    if other is None:
        terms = q.casefold().split()
        found = (
            one
            for one in _partners(services, subject)
            if all(term in f"{one.title} {one.device}".casefold() for term in terms)
        )
        choices = list(islice(found, CHOICES_SHOWN + 1))
        has_more = len(choices) > CHOICES_SHOWN
        return page(
            request,
            "identity/choose.html",
            subject=subject,
            q=q,
            choices=choices[:CHOICES_SHOWN],
            has_more=has_more,
        )
    asked = (None, int(other)) if series is not None and other.isdecimal() else (other, series)
    with in_same_partition():
        partner = _subject(services, subject_of(services, *asked))
    if partner.key == subject.key:
        raise InputError(f'"{subject.title}" is one {subject.kind} already.')
    ids = {one: series_of(services, one.own) for one in (subject, partner)}
    names = [{services.store.series[id_].key[1:] for id_ in own} for own in ids.values()]
    return page(
        request,
        "identity/merge.html",
        subject=subject,
        same=same,
        stored={one: stored_of(services, own) for one, own in ids.items()},
        unpaired=sorted({metric for metric, _ in names[0] ^ names[1]}) if device is not None else [],
        ways=[
            (source, into, signed_records(services, dict.fromkeys(ids[source], into.device)))
            for source, into in ((partner, subject), (subject, partner))
        ],
    )


def _subject(services: Services, key: str | int) -> Subject:
    index = services.store.series
    if isinstance(key, int):
        id_, series = services.store.partitions.site_id(key), index[key]
        return Subject(
            id_, key, "series", series.full_caption, series.device, f"/series/{id_}", f"/api/series/{id_}"
        )
    api = f"/api/devices/{quote(key, safe='')}"
    return Subject(key, key, "device", index.title(key), key, link("/device", name=key), api)


def _partners(services: Services, subject: Subject) -> Iterator[Subject]:
    """Yield what it could be merged with, the newest first, since that is where a replacement is."""
    index = services.store.series
    keys: list[str] | list[int] = index.devices()
    if isinstance(subject.own, int):
        unit = index[subject.own].unit
        keys = [id_ for id_, series in index.live() if conversion(series.unit, unit)]
    return (_subject(services, key) for key in keys[::-1] if key != subject.own)
