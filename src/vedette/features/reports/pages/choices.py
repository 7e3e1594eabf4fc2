"""What a person says about a file on a page, where the command line has options."""

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated, Literal, NamedTuple
from zoneinfo import ZoneInfo

from fastapi import Depends, Query

from vedette.formats.tables.options import DateOrder, DecimalMark, ReadOptions

_OPTION = re.compile(
    r"--(time|timezone|device-column|unit-column|ignore|date-order|decimal|every|sheet|encoding|keep-last)\b"
)


@dataclass(frozen=True)
class Choices:
    """The parameters of a query, named as the options are. A form sends those that are not set as empty."""

    time: str = ""
    device_column: Annotated[tuple[str, ...], Query()] = ()
    unit_column: str = ""
    ignore: Annotated[tuple[str, ...], Query()] = ()
    timezone: str = ""
    date_order: DateOrder | Literal[""] = ""
    decimal: DecimalMark | Literal[""] = ""
    every: str = ""
    sheet: str = ""
    encoding: str = ""
    device: str = ""
    keep_last: bool = False

    def device_of(self, file_name: str) -> str:
        return self.device.strip() or PurePath(file_name).stem

    def options(self, site_zone: ZoneInfo) -> ReadOptions:
        return ReadOptions(
            time=self.time or None,
            ignore=self.ignore,
            timezone=self.timezone or None,
            date_order=self.date_order or None,
            decimal=self.decimal or None,
            every=self.every or None,
            sheet=self.sheet or None,
            encoding=self.encoding or None,
            device_columns=tuple(filter(None, self.device_column)),
            unit_column=self.unit_column or None,
            site_timezone=site_zone.key,
        )


TheChoices = Annotated[Choices, Depends()]


class Question(NamedTuple):
    text: str
    choices: list[str]
    """The fields of `Choices` that may answer it."""


def without_options(message: str) -> Question:
    """Take the advice to give an option out of a reader's message, since the page has a control for each."""
    problem, *rest = re.split(r'(?<=[.?;]) (?=[A-Z"]|--)', message)
    kept = [
        re.sub(rf" for {_OPTION.pattern}", "", problem),
        *(one for one in rest if not _OPTION.search(one)),
    ]
    choices = [option.replace("-", "_") for option in dict.fromkeys(_OPTION.findall(message))]
    return Question(re.sub(";$", ".", " ".join(kept)), choices)
