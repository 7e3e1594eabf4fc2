"""A month's records as one message, with a file that opens and prints without the server."""

from collections import defaultdict
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from vedette.alerts.service import OWN_DEVICE
from vedette.core import words
from vedette.core.errors import LimitError
from vedette.core.incident import Document
from vedette.core.partitions import SiteQuestion
from vedette.engine.services import Services
from vedette.features.reports.inspection import Inspection, check_size
from vedette.features.reports.printing import PrintedSheet, in_one_pile, printed, templates
from vedette.features.reports.record_words import RecordWords
from vedette.features.reports.scope import Scope
from vedette.formats.export import file_name

MOST_SHEETS, LINES_SHOWN = 100, 8
NOT_WHOLE = "It is not whole: some devices are left out, since their worker didn't answer."


class Subject(NamedTuple):
    """A place, or else a device that is in none."""

    place: str
    device: str
    title: str


class Subjects(NamedTuple):
    listed: list[Subject]
    are_of_interest: bool
    """Whether they have a temperature or had a rule. If none does, all are listed."""


class WhichSubjects(SiteQuestion[Subjects], frozen=True):
    scope: Scope
    days: tuple[date, date]


class WhichSheets(SiteQuestion[list[PrintedSheet]], frozen=True):
    scope: Scope
    days: tuple[date, date]
    heading: str
    patience_s = 120


class Month:
    def __init__(self, services: Services, scope: Scope, first_day: date) -> None:
        self._services, self._scope = services, scope
        self.days = first_day, (first_day + timedelta(31)).replace(day=1) - timedelta(1)
        where = f" ({words.one_line(scope.name)})" if scope.name else ""
        self.title = f"Record of {first_day:%B %Y}{where}"
        answers = services.store.partitions.ask(WhichSubjects(scope, self.days))
        wanted = {number: one for number, one in answers.replies.items() if one.are_of_interest}
        self._holders = wanted or answers.replies
        self.subjects = sorted({subject for one in self._holders.values() for subject in one.listed})
        self.missing = answers.missing
        """The partitions that are left out."""

    def message(self) -> tuple[str, list[str], Document | None]:
        """Return a title, the lines of a body with the worst first, and the file if it can be made."""
        try:
            asked = WhichSheets(self._scope, self.days, self.title)
            answers = self._services.store.partitions.ask(asked, self._holders)
            sheets, self.missing = in_one_pile(answers.replies.values()), self.missing + answers.missing
            check_size(len(sheets), MOST_SHEETS)
        except LimitError:
            return self.title, ["It is too large to send. Each place and device has its own."], None
        title, caveat = (f"{self.title}, not whole", [NOT_WHOLE]) if self.missing else (self.title, [])
        if not sheets:
            return title, caveat or ["Nothing was recorded in that month."], None
        lines = [one.remarks for one in sorted(sheets, key=lambda sheet: (-sheet.excursions, -sheet.gaps))]
        lines[LINES_SHOWN:] = [f"And {len(lines) - LINES_SHOWN} more."] if lines[LINES_SHOWN:] else []
        excursions = sum(sheet.excursions for sheet in sheets)
        title += f": {words.count(excursions, 'excursion')}" if excursions else ""
        name = file_name(f"Record {self._scope.name}", *self.days, ".html")
        return title, caveat + lines, Document(name, self._page(sheets))

    def _page(self, sheets: list[PrintedSheet]) -> str:
        template = templates().get_template("places/record_file.html")
        return template.render(
            heading=self.title,
            sheets=sheets,
            caveat=NOT_WHOLE if self.missing else "",
            say=RecordWords(self._services.zone),
            now_ns=self._services.clock(),
        )


def answer_questions(services: Services) -> None:
    services.store.partitions.on(WhichSubjects, partial(_subjects, services))
    services.store.partitions.on(WhichSheets, partial(_sheets, services))


def month_before(day: date) -> date:
    """Return the first day of the month before that day's."""
    return (day.replace(day=1) - timedelta(1)).replace(day=1)


def _subjects(services: Services, asked: WhichSubjects) -> Subjects:
    found, are_of_interest = _devices(services, asked.scope, Inspection(services, *asked.days))
    return Subjects(list(found), are_of_interest)


def _sheets(services: Services, asked: WhichSheets) -> list[PrintedSheet]:
    inspection, public_url = Inspection(services, *asked.days), services.settings.public_url
    ids = inspection.series_of(
        [one for own in _devices(services, asked.scope, inspection)[0].values() for one in own]
    )
    say, site = RecordWords(inspection.zone), public_url.rstrip("/") if public_url else None
    return [printed(services, one, say, asked.heading, site) for one in inspection.sheets(ids, MOST_SHEETS)]


def _devices(
    services: Services, scope: Scope, inspection: Inspection
) -> tuple[dict[Subject, list[str]], bool]:
    """Return the devices by whose record has them, and whether they are of interest."""
    index = services.store.series
    devices = [one for one in index.devices() if one != OWN_DEVICE and scope.has(services, one)]
    wanted = [
        device
        for device in devices
        if any(inspection.is_of_interest(index[id_]) for id_ in index.of_device(device))
    ]
    found = defaultdict(list)
    for device in wanted or devices:
        place = services.of_device(device).place
        found[Subject(place, "", place) if place else Subject("", device, index.title(device))].append(device)
    return found, bool(wanted)
