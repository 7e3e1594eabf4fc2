"""A month's records as one message, with a file that opens and prints without the server."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import jinja2

from vedette.alerts.service import OWN_DEVICE
from vedette.core import words
from vedette.core.errors import LimitError
from vedette.core.incident import Document
from vedette.engine.services import Services
from vedette.features.reports.inspection import Inspection, Sheet
from vedette.features.reports.record_words import RecordWords
from vedette.features.reports.scope import Scope
from vedette.formats.export import file_name

MOST_SHEETS, LINES_SHOWN = 100, 8


class Subject(NamedTuple):
    """A place, or else a device that is in none."""

    place: str
    device: str


class Month:
    def __init__(self, services: Services, scope: Scope, first_day: date) -> None:
        self._services, self._scope = services, scope
        self.days = first_day, (first_day + timedelta(31)).replace(day=1) - timedelta(1)
        self._inspection = Inspection(services, *self.days)
        where = f" ({words.one_line(scope.name)})" if scope.name else ""
        self.title = f"Record of {first_day:%B %Y}{where}"

    def subjects(self) -> dict[Subject, list[str]]:
        """Return the devices that have a temperature or had a rule, or else all, by whose record has them."""
        services, index = self._services, self._services.store.series
        devices = [one for one in index.devices() if one != OWN_DEVICE and self._scope.has(services, one)]
        wanted = [
            device
            for device in devices
            if any(self._inspection.is_of_interest(index[id_]) for id_ in index.of_device(device))
        ]
        found = defaultdict(list)
        for device in wanted or devices:
            place = services.of_device(device).place or ""
            found[Subject(place, "" if place else device)].append(device)
        return dict(sorted(found.items()))

    def message(self) -> tuple[str, list[str], Document | None]:
        """Return a title, the lines of a body with the worst first, and the file if it can be made."""
        ids = self._inspection.series_of([one for own in self.subjects().values() for one in own])
        try:
            sheets = self._inspection.sheets(ids, MOST_SHEETS)
        except LimitError:
            return self.title, ["It is too large to send. Each place and device has its own."], None
        if not sheets:
            return self.title, ["Nothing was recorded in that month."], None
        worst = sorted(sheets, key=lambda sheet: (-len(sheet.excursions), -len(sheet.gaps)))
        lines = [f"{words.one_line(one.series.label)}: {', '.join(_remarks(one))}." for one in worst]
        lines[LINES_SHOWN:] = [f"And {len(lines) - LINES_SHOWN} more."] if lines[LINES_SHOWN:] else []
        excursions = sum(len(sheet.excursions) for sheet in sheets)
        title = self.title + (f": {words.count(excursions, 'excursion')}" if excursions else "")
        return (
            title,
            lines,
            Document(file_name(f"Record {self._scope.name}", *self.days, ".html"), self._page(sheets)),
        )

    def _page(self, sheets: list[Sheet]) -> str:
        public_url = self._services.settings.public_url
        return _template().render(
            heading=self.title,
            sheets=sheets,
            say=RecordWords(self._inspection.zone),
            now_ns=self._inspection.now_ns,
            site=public_url.rstrip("/") if public_url else None,
        )


def month_before(day: date) -> date:
    """Return the first day of the month before that day's."""
    return (day.replace(day=1) - timedelta(1)).replace(day=1)


def _remarks(sheet: Sheet) -> Iterator[str]:
    unlimited = sum(not day.rules for day in sheet.days)
    if sheet.excursions or unlimited < len(sheet.days):
        yield words.count(len(sheet.excursions), "excursion") if sheet.excursions else "no excursion"
    if unlimited:
        yield f"no limit on {words.count(unlimited, 'day')}"
    lost_ns = sum(day.unrecorded_ns for day in sheet.days)
    yield f"{words.duration(lost_ns)} unrecorded" if lost_ns else "no gap"


@cache
def _template() -> jinja2.Template:
    folders = [
        str(files(package) / folder)
        for package in ("vedette.web", __package__)
        for folder in ("templates", "static")
    ]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals["words"] = words
    templates.globals["source"] = lambda name: jinja2.FileSystemLoader(folders).get_source(templates, name)[0]
    return templates.get_template("places/record_file.html")
