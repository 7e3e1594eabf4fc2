"""A record's sheets as they are printed. Each partition draws up those of its own series."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from msgspec import Struct

from vedette.core import words
from vedette.core.series import Series
from vedette.engine.services import Services
from vedette.features.reports.inspection import Sheet, is_temperature
from vedette.features.reports.record_words import RecordWords
from vedette.web.named_device import NamedDevice
from vedette.web.pages.survey import in_order

Order = tuple[bool, tuple[bool, str, str, str]]
"""Temperatures come first, and then it goes by the devices."""


class PrintedSheet(Struct):
    order: Order
    html: str
    remarks: str
    excursions: int
    gaps: int


def order_of(services: Services, series: Series) -> Order:
    title, place = services.store.series.title(series.device), services.of_device(series.device).place
    return not is_temperature(series), in_order(NamedDevice(series.device, title, place or ""))


def printed(
    services: Services, sheet: Sheet, say: RecordWords, heading: str, site: str | None
) -> PrintedSheet:
    """`site` goes before links. With None, there are none."""
    paper: Any = templates().get_template("places/paper.html").module
    return PrintedSheet(
        order_of(services, sheet.series),
        str(paper.sheet_of(sheet, say, heading, site)),
        f"{words.one_line(sheet.series.label)}: {', '.join(_remarks(sheet))}.",
        len(sheet.excursions),
        len(sheet.gaps),
    )


def in_one_pile(piles: Iterable[list[PrintedSheet]]) -> list[PrintedSheet]:
    return sorted((sheet for pile in piles for sheet in pile), key=lambda sheet: sheet.order)


def _remarks(sheet: Sheet) -> Iterator[str]:
    unlimited = sum(not day.rules for day in sheet.days)
    if sheet.excursions or unlimited < len(sheet.days):
        yield words.count(len(sheet.excursions), "excursion") if sheet.excursions else "no excursion"
    if unlimited:
        yield f"no limit on {words.count(unlimited, 'day')}"
    lost_ns = sum(day.unrecorded_ns for day in sheet.days)
    yield f"{words.duration(lost_ns)} unrecorded" if lost_ns else "no gap"


@cache
def templates() -> jinja2.Environment:
    folders = [
        str(files(package) / folder)
        for package in ("vedette.web", __package__)
        for folder in ("templates", "static")
    ]
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    found.globals["words"] = words
    found.globals["source"] = lambda name: jinja2.FileSystemLoader(folders).get_source(found, name)[0]
    return found
