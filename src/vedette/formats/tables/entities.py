"""Long tables: which columns say whom a row is about, and what the series are then called."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal, Self

import numpy as np

from vedette.core import paged
from vedette.core.arrays import Flags, Floats, Ids, Ints
from vedette.core.errors import LimitError
from vedette.core.series import MAX_SERIES
from vedette.core.times import DAY
from vedette.formats.tables.columns import Column, Words
from vedette.formats.tables.evidence import Evidence, Order
from vedette.formats.tables.options import NO_DEVICES
from vedette.formats.tables.spelling import MISSING, SWITCH

VALUE = r"(\w+ )?value|val|state|reading|result|wert|messwert|valeur|valore?|waarde|värde|verdi"
_METRIC = (
    r"(metric|variable|parameter|measure(ment)?|quantity|field|key|(sensor|reading) type|messgröße)( name)?"
)
_DEVICE = (
    r"(entity|statistic|device|sensor|tag|series|topic|item|point|probe|channel|node|host|gerät|kanal|fühler"
    r"|capteur|sonde|sonda|sensore|canal) ?(id|name)?"
)
_PLACE = r"(name|station|site|location|room|zone|machine|asset|meter|unit|mote|logger)( (id|name))?"
_PERHAPS = r"source( key)?|(.* )?(id|mac|rom|eui|uid|uuid|addr|address)"
_CALENDAR = r".*\b(weekday|day|month)\b.*"
_DEVICE_NUMBER = (
    r"(hive|colony|animal|cow|pen|cage|logger|device)"
    r"|(hive|colony|animal|cow|pen|cage|tank|pond|scale|device|sensor|tag|probe"
    r"|channel|node|station|room|machine|meter|unit|logger|serial) (number|no|nr|num|#)"
)
_NUMBERING = (
    rf"{_DEVICE_NUMBER}|.* (number|no|nr|num|#)|\w*nummer"
    r"|(serial|ean|mpan|mprn|nmi|pod|cups|imei|account|metering point)( code)?"
)
_MEASURED = (
    r"(?!.* (sensor|probe|channel)$).*\b(speed|level|stage|step|mode|state|status|code|count|hum\w*|rh"
    r"|temp\w*|setpoint|position|pressure|volt\w*|current|power|weight|co2)\b.*"
)
_MONEY = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?[$€£¥]")
_WHOLE = re.compile(r"\d+(\D\d{3})*([.,]0+)?")
_PARTS_OF_A_DAY = (24, 48, 60, 96)
_MOST_COUNTED = 1 << 22


@dataclass(frozen=True)
class Entities:
    """A wide table has a single entity, with no names."""

    columns: list[Column]
    names: list[tuple[str, ...]]
    """For each entity, what each of the columns says."""
    codes: Ids
    """The entity of each row."""

    @classmethod
    def single(cls, rows: int) -> Self:
        return cls([], [()], np.broadcast_to(np.int32(0), rows))

    def __len__(self) -> int:
        return len(self.names)

    def pairs(self, words: Words) -> tuple[Ints, Ints, Ids]:
        """Return the entity and the word of each pair of the two that occurs, and each row's pair."""
        width = len(words.labels)

        def keys(entities: Ids, said: Ids) -> Ints:
            return entities * np.int64(width) + said

        number: Callable[[Ints], paged.Array]
        if len(self) * width < _MOST_COUNTED:  # Counting is much faster than sorting.
            occurs = np.zeros(len(self) * width, np.bool_)
            for parts in paged.pieces(self.codes, words.codes):
                occurs[keys(*parts)] = True
            found, number = np.flatnonzero(occurs), (np.cumsum(occurs, dtype=np.int32) - 1).take
        else:
            found = reduce(
                np.union1d, (np.unique(keys(*parts)) for parts in paged.pieces(self.codes, words.codes))
            )
            number = found.searchsorted
        codes = paged.computed(lambda *parts: number(keys(*parts)).astype(np.int32), self.codes, words.codes)
        return found // width, found % width, codes

    def split(self, column: Column, exact: bool = False) -> "Entities":
        """Make one entity for each pair of an entity and a word of the column."""
        words = column.exact_words() if exact else _names_in(column)
        owners, said, codes = self.pairs(words)
        if len(owners) > MAX_SERIES:
            raise LimitError(f'"{column.name}" makes over {MAX_SERIES:,} series. Leave it out with --ignore.')
        names = [(*self.names[owner], words.labels[word]) for owner, word in zip(owners, said, strict=True)]
        return Entities([*self.columns, column], names, codes)

    def devices_and_metrics(self, column: Column, alone: bool) -> list[tuple[str, str]]:
        """Name a value column for each entity. If the column is alone, the entity names the metric too."""
        order = sorted(range(len(self.columns)), key=lambda key: self.columns[key].place)
        if alone and order:
            merits = [(key.is_called("field"), key.is_called(_METRIC), key.place) for key in self.columns]
            metric = merits.index(max(merits))
            order.remove(metric)
            metrics = [names[metric] or column.name for names in self.names]
        else:
            metrics = [column.name] * len(self)
        devices = (" ".join(names[key] for key in order if names[key]) for names in self.names)
        return list(zip(devices, metrics, strict=True))

    def count(self, test: Callable[[Floats], Flags], values: Floats) -> Ints:
        """Return how many rows of each entity have values that pass a test."""
        counts = np.zeros(len(self), np.int64)
        for codes, part in paged.pieces(self.codes, values):
            counts += np.bincount(codes[test(part)], minlength=len(self))
        return counts

    def places(self) -> Ints:
        """Return, for each row, how many earlier rows have its entity."""
        places, earlier = paged.allocate(len(self.codes), np.int64), np.zeros(len(self), np.int64)
        for part, codes in paged.pieces(places, self.codes):
            counts = np.bincount(codes, minlength=len(self))
            starts = np.repeat(np.cumsum(counts) - counts - earlier, counts)
            part[np.argsort(codes, kind="stable")] = np.arange(len(codes)) - starts
            earlier += counts
        return places


def find_entities(
    columns: Sequence[Column], times_ns: Ints | None, rows: int, given: Sequence[Column], doubts: list[str]
) -> Entities:
    """A column names entities if its name says so, or if the rows only make sense when split by it."""
    entities = reduce(Entities.split, given, Entities.single(rows))
    columns = [column for column in columns if column not in given]
    has_value = any(column.is_called(VALUE) for column in columns)
    doubtful = []
    for column in sorted(
        columns, key=lambda column: (not column.is_called(_DEVICE), not column.is_called(".*id"))
    ):
        is_text = _may_hold_names(column)
        is_metric = has_value and column.is_called(_METRIC)
        named = is_metric or column.is_called(f"{_DEVICE}|{_PLACE}")
        if is_text and (is_metric or (column.is_called(_DEVICE) and not entities.columns)):
            entities = entities.split(column)
        elif (
            not (
                is_text
                or named
                or column.is_called(_PERHAPS)
                or _may_number_devices(column, columns, times_ns)
            )
            or column.is_called(_CALENDAR)
            or not _repeats(column)
        ):
            continue
        elif named and (is_text or column.is_called(".+ id")):
            entities = max(entities, entities.split(column), key=len)
        else:
            doubtful.append(column)
    if times_ns is None or not doubtful:
        return entities
    others = [column for column in columns if column not in doubtful + entities.columns]
    return _split_by_evidence(entities, doubtful, Evidence(times_ns, _first_measured(others)), doubts)


def is_fixed_number(column: Column) -> bool:
    """Return whether the column has a number that names something, such as a meter, and measures nothing."""
    cells = set(column.sample)
    if column.is_called(f"{VALUE}|.*(bytes|total).*") or column.unit:
        return False
    if len(cells) == 1 and column.is_called(_NUMBERING) and len(column.sample[0]) > 4:
        return "." not in column.sample[0] or "E+" in column.sample[0]  # As a spreadsheet shortens it.
    if not all(map(str.isdecimal, cells)):
        return False
    digits = min(map(len, cells))
    padded = digits > 4 and column.sample[0].startswith("0") and int(column.sample[0]) > 0
    return digits > 15 or (len(cells) == 1 and (padded or digits > (7 if column.is_called("meter") else 12)))


def counts_rows(column: Column, share: float) -> bool:
    """Return whether a column's whole numbers go up or down by one in more than this share of the rows."""
    if column.kind != "number" or not all(map(_WHOLE.fullmatch, column.sample)):
        return False
    numbers, ups, downs = column.values().numbers, 0, 0
    for new, old in paged.pieces(numbers[1:], numbers[:-1]):
        ups, downs = ups + int(np.sum(new - old == 1)), downs + int(np.sum(new - old == -1))
    return max(ups, downs) > share * (len(numbers) - 1)


def _whole_numbers(column: Column) -> set[int]:
    """Return the sample's numbers if all are whole."""
    cells = {_without_marks(cell, column) for cell in column.sample}
    return set(map(int, cells)) if all(cell.isdecimal() and len(cell) < 40 for cell in cells) else set()


def _without_marks(cell: str, column: Column) -> str:
    """A spreadsheet writes 4101 as "4101.0" or "4,101"."""
    grouped = column.is_called(_DEVICE_NUMBER)
    return re.sub(r"[.,]0{1,2}$|\D(?=\d{3}(\D|$))" if grouped else r"[.,]0{1,2}$", "", cell)


def _may_number_devices(column: Column, columns: Sequence[Column], times_ns: Ints | None) -> bool:
    """Return whether a few whole numbers are called a numbering, are very long, or take turns."""
    numbers = sorted(_whole_numbers(column))
    if times_ns is None or len(numbers) < 2 or column.is_called(VALUE):
        return False
    if not (others := [each for each in columns if each.kind == "number" and each is not column]):
        return False
    if column.is_called(_NUMBERING) or numbers[0] >= 1e12:
        return True
    if column.unit or column.is_called(_MEASURED) or len(numbers) > 100:
        return False
    if (measured := _first_measured(others)) is None:
        return False
    evidence = Evidence(times_ns, measured)
    cells = column.values().numbers
    every = (np.unique(part[np.isfinite(part)]) for (part,) in paged.pieces(cells))
    numbers = reduce(np.union1d, every).tolist()  # The sample may have missed some.
    if len(numbers) in _PARTS_OF_A_DAY and len(numbers) * evidence.step_ns == DAY:
        return False
    if not evidence.uneven and (numbers == [0, 1] or _may_be_part_of_a_time(numbers, evidence)):
        return False
    order = evidence.order(cells)
    if order.turns < 0.4 or len(times_ns) < 4 * len(numbers):
        return False
    if order.in_rounds or len(times_ns) < 10 * len(numbers):
        return order.in_rounds
    return 0 < order.jumps < evidence.order(Entities.single(len(cells)).codes).jumps / 3


def _may_be_part_of_a_time(numbers: Sequence[int], evidence: Evidence) -> bool:
    """Hours, weekdays and minutes such as 0, 15, 30 and 45 come in rounds too."""
    in_steps = len(numbers) > 2 and len(steps := set(np.diff(numbers))) == 1 and steps != {1}
    days = evidence.step_ns >= DAY and len(numbers) in (7, 12, 28, 29, 30, 31)
    return len(numbers) in _PARTS_OF_A_DAY or days or (in_steps and numbers[-1] < 60)


def _first_measured(columns: Sequence[Column]) -> Floats | None:
    measured = (each for each in columns if each.kind == "number" and len(set(each.sample)) > 1)
    return next((each.values().numbers for each in measured if not counts_rows(each, 0.95)), None)


def _may_hold_names(column: Column) -> bool:
    """Return whether a column has words other than the positions of a switch, or amounts of money."""
    if column.kind != "text" or column.is_called(VALUE):
        return False
    return not all(
        cell.lower() in SWITCH or MISSING.fullmatch(cell) or _MONEY.fullmatch(cell) for cell in column.sample
    )


def _names_in(column: Column) -> Words:
    """Device 4101 has the same name after a spreadsheet has respelled it."""
    words = column.words()
    if column.kind != "number" or not _whole_numbers(column):
        return words
    return words.respelled([_without_marks(label, column) for label in words.labels])


def _repeats(column: Column) -> bool:
    """Return whether cells come twice or more on average, which those of a column of row numbers don't."""
    if len(set(column.sample)) * 2 <= len(column.sample):
        return True
    query = f"SELECT approx_count_distinct({column.sql}) * 2 <= count({column.sql}) FROM cells"
    return column.owner.cells.query(query) == [(True,)]


def _split_by_evidence(
    entities: Entities, doubtful: Sequence[Column], evidence: Evidence, doubts: list[str]
) -> Entities:
    """Split by columns that tell apart the rows of one time, or that take turns as devices do."""
    best, before = entities, evidence.order(entities.codes)
    for column in doubtful:
        split = entities.split(column)
        after = evidence.order(split.codes)
        verdict = _judge(column, before, after, evidence.uneven)
        if verdict == "devices" or after.ties < before.ties - 0.1:
            entities, before = split, after
            # A mode or a label also tells some rows apart, but by chance, and so never all of them.
            best = split if verdict == "devices" or after.ties < 0.05 else best
        elif verdict == "perhaps":
            doubts.append(
                f'"{column.name}" may tell devices apart, whose readings would otherwise be mixed. '
                f'Give --device-column "{column.name}" if it does, or else --device-column {NO_DEVICES}.'
            )
    return best


def _judge(column: Column, before: Order, after: Order, uneven: bool) -> Literal["devices", "perhaps", "no"]:
    """Weigh a column's name against the order of the rows before and after they are split by it."""
    named = column.is_called(_DEVICE_NUMBER)
    if after.turns <= before.turns + 0.3:
        return "devices" if named and after.in_blocks else "no"
    apart = after.jumps < before.jumps / 3
    familiar = column.kind == "text" or column.is_called(f"{_NUMBERING}|{_DEVICE}|{_PLACE}")
    if column.is_called(_PERHAPS) or (apart and familiar):
        return "devices"
    cells = set(column.sample)
    if not all(re.search(r"\d", cell) for cell in cells) or cells <= {"0", "1", "0.0", "1.0"}:
        # A mode or a switch also alternates, in a log that has a row for each change.
        return "perhaps" if uneven and after.in_rounds and after.steady else "no"
    polled = uneven and (len(cells) > 2 or familiar)
    if after.in_rounds and (apart or named or polled):
        return "devices"
    return "perhaps" if apart or after.in_rounds else "no"
