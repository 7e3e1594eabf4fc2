"""Reading a column of times, however many ways they are spelled in.

Python works out each spelling from one example, and DuckDB applies it to the whole column. The cells that
are left over give the next examples. DuckDB's own cast is no use: it ignores "PM" and names of zones.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from vedette.core import paged
from vedette.core.arrays import Flags, Ints
from vedette.core.batch import NO_TIME
from vedette.core.errors import InputError
from vedette.core.times import HOUR
from vedette.formats.tables.cells import Cells
from vedette.formats.tables.spelling import (
    AFTER_START,
    HALVES,
    MONTHS,
    THREE_NUMBERS,
    match_date,
    read_number,
)
from vedette.formats.tables.sql import literal
from vedette.formats.tables.zones import HOURS_AHEAD

_MAX_SPELLINGS = 50
_BEFORE_DAY = r"^(?:\d+:\S+ )?\D*"
_OVERNIGHT = timedelta(hours=6)
_ENGLISH = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_CODES = {"day": "%d", "hour": "%H", "minute": "%M", "second": "%S", "half": "%p", "offset": "%z"}
_PLACES = {"dmy": ("day", "month", "year"), "mdy": ("month", "day", "year"), "ymd": ("year", "month", "day")}
_SPELLED_ORDERS = {
    "ymd": r"(yy)?yy[-/.]mm?[-/.]dd?",
    "dmy": r"(dd?|tt|jj|gg)[-/.]mm?[-/.](yy|jj|aa|åå)",
    "mdy": r"mm?[-/.]dd?[-/.]yy",
}
_UNIX_DIGITS = ((1e8, 1e10, 9), (1e11, 1e13, 6), (1e14, 1e16, 3), (1e17, 9e18, 0))
SERIAL_DAYS = (29_000, 60_000)
"""Spreadsheets count days from the end of 1899. These are 1979 and 2064."""


class Stamps(NamedTuple):
    """Times as written. NO_TIME stands for a cell that holds none."""

    times_ns: Ints
    local: Flags
    """Which of them name no zone, and so are readings of a wall clock."""


class _Spelling(NamedTuple):
    local: bool
    sql: str
    """Gives nanoseconds, or NULL for a cell that is spelled in another way."""


def read_stamps(cells: Cells, column: str, examples: Sequence[str], stated_order: str | None) -> Stamps:
    if _ends_periods(examples):
        column = rf"regexp_replace({column}, '-\d\d?:\d\d$', '')"
        examples = [re.sub(r"-\d\d?:\d\d$", "", example) for example in examples]
    orders = _DateOrders(cells, column, stated_order)
    spellings: dict[_Spelling, None] = {}
    stamps = None
    while True:
        orders.learn(examples)
        shapes = {re.sub(r"\d", "0", example): example for example in examples}
        found = dict.fromkeys(filter(None, (_spell(cells, column, each, orders) for each in shapes.values())))
        if not (new := [each for each in found if each not in spellings][: _MAX_SPELLINGS - len(spellings)]):
            break
        # A failing `strptime` is slow, so the cells that are already read are kept away from it.
        unread = f"{_any_of(spellings)} ISNULL" if spellings else "true"
        spellings |= dict.fromkeys(new)
        for is_local in {spelling.local for spelling in new}:
            parsed = _any_of(each for each in new if each.local == is_local)
            read = cells.array(f"if({unread}, {parsed}, NULL)", NO_TIME)
            stamps = _filled_in(stamps, read, is_local)
        if stamps and not paged.anywhere(lacks_time, stamps.times_ns):
            break
        left = f"SELECT {column} AS cell FROM cells WHERE cell NOTNULL AND {_any_of(spellings)} ISNULL"
        by_shape = (
            f"SELECT min(cell), max(cell) FROM ({left}) GROUP BY translate(cell, '123456789', '000000000')"
        )
        examples = [
            cell for pair in cells.query(f"{by_shape} ORDER BY count(*) DESC LIMIT 1000") for cell in pair
        ]
    return stamps or _filled_in(None, cells.array("NULL::BIGINT", NO_TIME), False)


def has_time(times_ns: Ints) -> Flags:
    return np.asarray(times_ns != NO_TIME)


def lacks_time(times_ns: Ints) -> Flags:
    return np.asarray(times_ns == NO_TIME)


def _filled_in(stamps: Stamps | None, read_ns: Ints, is_local: bool) -> Stamps:
    """Give the rows that have no time yet the one that was just read."""
    if stamps is None:
        return Stamps(read_ns, paged.computed(lambda part: has_time(part) & is_local, read_ns))
    for times_ns, local, read in paged.pieces(*stamps, read_ns):
        fresh = lacks_time(times_ns) & has_time(read)
        times_ns[fresh], local[fresh] = read[fresh], is_local
    return stamps


def spelled_order(texts: Sequence[str]) -> str | None:
    """Return the order of a date's parts that is spelled out, as in "Time (dd/mm/yyyy)"."""
    forms = _SPELLED_ORDERS.items()
    return next((order for text in texts for order, form in forms if re.search(form, text.lower())), None)


def _ends_periods(examples: Sequence[str]) -> bool:
    """Return whether the "-07:00" of "06:00-07:00" moves on with the time, which no zone's offset does."""
    found = (re.search(r"(?<![\d:])(\d\d?):(\d\d)-(\d\d?):(\d\d)$", example) for example in examples)
    periods = {tuple(map(int, period.groups())) for period in found if period}
    lengths = {((c - a) * 60 + d - b) % 1440 for a, b, c, d in periods}
    ends = {period[2:] for period in periods}
    return len(ends) > 3 or (len(ends) > 1 and len(lengths) == 1)


def _any_of(spellings: Iterable[_Spelling]) -> str:
    return f"coalesce({', '.join(spelling.sql for spelling in spellings)})"


def _spell(cells: Cells, column: str, example: str, orders: "_DateOrders") -> _Spelling | None:
    if not (match := match_date(example)):
        number = read_number(example)
        return _spell_number(column, number.value) if number else None

    parts = {part: span for part in match.re.groupindex if (span := match.span(part))[0] >= 0}
    if "early_half" in parts:
        parts["half"] = parts.pop("early_half")
    if "first" in parts:
        order = "dmy" if orders.of(match) == "ymd" and len(match["last"]) == 4 else orders.of(match)
        parts |= dict(zip(_PLACES[order], map(parts.pop, ("first", "middle", "last")), strict=True))
    zone = example[slice(*parts.pop("zone"))] if "zone" in parts else ""
    if zone and zone not in HOURS_AHEAD and not cells.options.timezone:
        place, _ = cells.find(column, f"{column} = {literal(example)}")
        raise InputError(f'{place}: "{zone}" in "{example}" does not name one zone. Name it with --timezone.')

    if after := AFTER_START.match(example, len(match.string)):
        example, mark = match.string, literal(after[0])
        column = f"array_to_string(string_split({column}, {mark})[:{example.count(after[0]) + 1}], {mark})"

    pattern, done = "", 0
    for part, (start, end) in sorted(parts.items(), key=lambda item: item[1]):
        text = example[start:end]
        if (known := _for_strptime(part, text)) != text:
            word = literal(rf"(^|\PL)\Q{text}\E($|\PL)")
            column = rf"regexp_replace({column}, {word}, '\1{known}\2')"
        pattern += example[done:start] + _code(part, known, "half" in parts)
        done = end
    type_ = "TIMESTAMPTZ_NS" if "offset" in parts else "TIMESTAMP_NS"
    sql = f"epoch_ns(try_cast(try_strptime({column}, {literal(pattern + example[done:])}) AS {type_}))"
    if hours := 24 * (match.groupdict().get("hour") == "24") - HOURS_AHEAD.get(zone, 0):
        sql += f" + {hours * HOUR}"
    return _Spelling("offset" not in parts and zone not in HOURS_AHEAD, sql)


def _for_strptime(part: str, text: str) -> str:
    """Respell a part of a date for `strptime`, which knows neither "März" nor "Sept" nor "p.m."."""
    if part == "month" and not text.isdigit():
        month = _ENGLISH[next(month for stem, month in MONTHS.items() if text.lower().startswith(stem)) - 1]
        return text if text.lower() in (month, month[:3]) else month
    if part == "half":
        return HALVES.get(text) or (f"{text[0]}m" if "." in text else text)
    return text


def _code(part: str, text: str, twelve_hours: bool) -> str:
    """Return the `strptime` code for a part of a date."""
    match part:
        case "year":
            return "%Y" if len(text) == 4 else "%y"
        case "month":
            return "%m" if text.isdigit() else "%b" if len(text) == 3 else "%B"
        case "weekday":
            return "%a" if len(text) == 3 else "%A"
        case "hour" if text == "24":  # Meters end their day with it.
            return text
        case "hour" if twelve_hours:
            return "%I"
        case "fraction":
            return "%n"
    return _CODES[part]


def _spell_number(column: str, example: float) -> _Spelling | None:
    """Read numbers as a spreadsheet's days, or as Unix time in the one of four units that their size fits."""
    number = f"try_cast(replace({column}, ',', '.') AS DOUBLE)"
    if SERIAL_DAYS[0] <= example < SERIAL_DAYS[1]:
        sql = f"round(({number} - 25569) * 86400e3)::BIGINT * 1000000"
        return _Spelling(True, f"if({number} BETWEEN {SERIAL_DAYS[0]} AND {SERIAL_DAYS[1]}, {sql}, NULL)")
    for low, high, digits in _UNIX_DIGITS:
        if low <= example < high:
            # A double is exact to the microsecond, which is not enough for a count of nanoseconds.
            sql = (
                f"round({number} * 1e{digits - 3})::BIGINT * 1000"
                if digits
                else f"try_cast({column} AS BIGINT)"
            )
            return _Spelling(
                False, f"if({number} BETWEEN {low} AND {min(high, 9e18 / 10**digits)}, {sql}, NULL)"
            )
    return None


def is_instant(number: float) -> bool:
    return _spell_number("", number) is not None


class _DateOrders:
    """The order of day, month and year in dates like 03/04/2024, for each mark that stands between them."""

    def __init__(self, cells: Cells, column: str, stated: str | None) -> None:
        self._cells, self._column, self._stated = cells, column, stated
        self._known: dict[str, str] = {}

    def of(self, date: re.Match[str]) -> str:
        return self._cells.options.date_order or self._known.get(_mark(date), "dmy")

    def learn(self, examples: Sequence[str]) -> None:
        if self._cells.options.date_order:
            return
        dates = [date for date in map(match_date, examples) if date and "first" in date.re.groupindex]
        for mark in set(map(_mark, dates)):
            orders = _possible_orders([date for date in dates if _mark(date) == mark], self._stated)
            if len(orders) == 1 and mark not in self._known:
                self._known[mark] = orders[0]
            elif self._known.get(mark) not in orders:
                self._known[mark] = self._judge_all(mark)

    def _judge_all(self, mark: str) -> str:
        """The examples leave doubt, so every date of the column gets a say."""
        day = rf"regexp_extract({self._column}, '{_BEFORE_DAY}(\d\d?[{mark}] ?\d\d?[{mark}] ?\d+)', 1)"
        found = self._cells.query(f"SELECT DISTINCT {day} FROM cells")
        dates = [date for (text,) in found if (date := re.fullmatch(THREE_NUMBERS, text or ""))]
        orders = _possible_orders(dates, self._stated)
        if len(orders) > 1:
            orders = self._running_past_midnight(day, orders) or orders
        if len(orders) == 1 or (mark == "." and "dmy" in orders):  # Nobody puts the month first with dots.
            return orders[0]
        telling = [date for date in dates if _possible_orders([date]) == ["mdy"]] or dates
        listed = ", ".join(literal(date[0]) for date in telling)
        place, cell = self._cells.find(self._column, f"{day} IN ({listed})")
        if not orders:
            raise InputError(
                f'{place}: "{cell}" has the month first, and other dates have the day first. '
                "Mend the dates, or keep those of one order with --date-order dmy or --date-order mdy."
            )
        choices = " or ".join(f"--date-order {order}" for order in orders)
        raise InputError(f'{place}: the order of day and month in "{cell}" is not clear. Give {choices}.')

    def _running_past_midnight(self, day: str, orders: Sequence[str]) -> list[str]:
        """Return the orders in which the rows run on from one day into the next, without a gap."""
        pairs = (
            f"SELECT {self._column} AS cell, {day} AS day, lag(cell) OVER (ORDER BY rowid) AS earlier, "
            "lag(day) OVER (ORDER BY rowid) AS day_before FROM cells"
        )
        turns = self._cells.query(f"SELECT earlier, cell FROM ({pairs}) WHERE day <> day_before LIMIT 50")

        def runs_on(order: str, earlier: str, later: str) -> bool:
            first, second = _moment(earlier, order), _moment(later, order)
            return bool(first and second and abs(second - first) <= _OVERNIGHT)

        return [
            order for order in orders if sum(runs_on(order, *turn) for turn in turns) * 2 >= len(turns) > 0
        ]


def _moment(cell: str, order: str) -> datetime | None:
    """Return the time in a cell to the minute, if its date has this order."""
    if not (date := match_date(cell)) or "first" not in date.re.groupindex or not date["hour"]:
        return None
    part = dict(zip(_PLACES[order], map(int, date.group("first", "middle", "last")), strict=True))
    hour = int(date["hour"])
    if half := date["half"] or date["early_half"]:
        hour = hour % 12 + 12 * (HALVES.get(half, half)[0] in "pP")
    with suppress(ValueError):
        day = datetime(2000 + part["year"] % 100, part["month"], part["day"])
        return day + timedelta(hours=hour, minutes=int(date["minute"]))
    return None


def _mark(date: re.Match[str]) -> str:
    return date.string[date.end("first")]


def _possible_orders(dates: Sequence[re.Match[str]], stated: str | None = None) -> list[str]:
    """Return the orders that fit every date. A date that fits none is merely broken, and has no say."""

    def fits(order: str, numbers: tuple[int, ...]) -> bool:
        return 1 <= numbers[order.index("m")] <= 12 and 1 <= numbers[order.index("d")] <= 31

    triples = {tuple(map(int, date.group("first", "middle", "last"))) for date in dates}
    triples = {triple for triple in triples if any(fits(order, triple) for order in _PLACES)}
    if stated and all(fits(stated, triple) for triple in triples):
        return [stated]
    firsts, lasts = ({triple[place] for triple in triples} for place in (0, 2))
    # With two digits for the year, it is the part that changes less often than the day.
    orders = ["mdy", "ymd"] if len(lasts) > len(firsts) and max(lasts) <= 31 else ["dmy", "mdy"]
    if len(lasts) == len(firsts) == 1 and max(lasts) <= 31 and _mark(dates[0]) == "-":
        orders.append("ymd")
    return [order for order in orders if all(fits(order, triple) for triple in triples)]
