"""What a person can say about a file where the file itself leaves doubt."""

from dataclasses import dataclass
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]


ACROSS = "across"
"""Given in place of the column of times, it says that numbered columns are the periods of a day."""
NO_DEVICES = "none"
"""Given in place of a column of devices, it says that all rows are about the same one."""


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left out is worked out from the file. Columns are named in any letter case."""

    time: str | None = None
    """The column that holds the time."""
    ignore: tuple[str, ...] = ()
    """Columns to leave out."""
    timezone: str | None = None
    """The zone of times that name none. By default, this computer's."""
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    every: str | None = None
    """The time between rows, such as "10s", in a file without times."""
    sheet: str | None = None
    """Which sheet of a workbook to read."""
    encoding: str | None = None
    device_columns: tuple[str, ...] = ()
    """The columns that say which device or sensor a row is about."""
    unit_column: str | None = None
    """The column that gives the unit of each row's value."""
    site_timezone: str | None = None
    """Stands in for this computer's zone. Unlike `timezone`, it settles no doubt."""

    @property
    def local_timezone(self) -> str | None:
        return self.timezone or self.site_timezone


DEFAULTS = ReadOptions()
