"""InfluxDB's tables: those of `influx -format csv` in version 1, and Flux's annotated CSV in version 2.

Both start anew, with a header, wherever the columns change.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from vedette.core.errors import InputError
from vedette.core.series_index import SeriesIndex
from vedette.core.times import parse_time
from vedette.formats.histories.lines import unit_ns_of
from vedette.formats.histories.points import Points
from vedette.formats.lineprotocol.fields import Field, Head, read_head

_FLUX = {"_time", "_measurement"}
_FLUX_OWN = {"", "result", "table", "_start", "_stop", "_time", "_measurement", "_field", "_value"}
_USUAL_TAGS = {"device", "host", "domain", "entity_id"}
_BOOLEANS = {"true": 1.0, "false": 0.0}
_FRACTION = re.compile(r"\.\d{6}(\d{1,3})")
_TIME = re.compile(r"\d{10,19}|\d{4}-.*(Z|[-+]\d\d:?\d\d)")
_SAMPLE = 5000

Row = dict[str, str]


class _Block(NamedTuple):
    """The rows under one header, and what Flux's annotations say of each column."""

    rows: Iterator[Row]
    annotations: dict[str, Row]


def is_influx_csv(head: list[str]) -> bool:
    rows = _rows(iter(head), _separator(head))
    for row in rows:
        if _is_header(row):
            time = dict(zip(row, next(rows, ()), strict=False)).get("time", "")
            # Any table may start with `name,time`. InfluxDB's has nanoseconds, or its own kind of columns.
            is_tagged = row[1] == "tags" or "host" in row or {"domain", "entity_id"} <= set(row)
            return row[0] != "name" or bool(re.fullmatch(r"\d{19}", time)) or is_tagged
    return False


def read_influx_csv(path: Path, points: Points, index: SeriesIndex) -> None:
    with path.open(encoding="utf-8", newline="") as file:
        head = list(islice(file, 50))
        stored = _stored_tags(index)
        for block in _blocks(_rows(chain(head, file), _separator(head))):
            sample = list(islice(block.rows, _SAMPLE))
            if sample:
                _read_block(block, sample, stored, points)


def _read_block(block: _Block, sample: list[Row], stored: dict[str, set[str]], points: Points) -> None:
    is_flux = "_time" in sample[0]
    measurement, time = ("_measurement", "_time") if is_flux else ("name", "time")
    others = [key for key in sample[0] if key not in (_FLUX_OWN if is_flux else ("name", "tags", "time", ""))]
    if "_field" in sample[0]:
        tags = others
    elif "#group" in block.annotations:
        tags = [key for key in others if block.annotations["#group"].get(key, "").lower() == "true"]
    elif "tags" in sample[0]:
        tags = []
    else:
        tags = _guessed_tags(others, sample, stored.get(sample[0][measurement]), points.notes)
    fields, types = [key for key in others if key not in tags], block.annotations.get("#datatype", {})
    if "_field" in sample[0]:
        fields = ["_value"]
    for row in chain(sample, block.rows):
        head = _head(
            row[measurement], row.get("tags", "") * (not is_flux), *((key, row[key]) for key in tags)
        )
        time_ns = _time_ns(row[time])
        for key in fields:
            if cell := row.get(key):
                name = row["_field"] if key == "_value" and "_field" in row else key
                is_text = types.get(key) == "string" or name.endswith("_str")
                points.add(Field(head, name), time_ns, cell if is_text else _value(cell))


def _guessed_tags(
    columns: list[str], sample: list[Row], stored: set[str] | None, notes: list[str]
) -> list[str]:
    """Without GROUP BY, tags and fields look alike. A text taken for a tag at least mixes no two sensors."""
    if sample[0].get("entity_id"):
        worded = [key for key in columns if key != "state" and not key.endswith("_str")]
    else:
        worded = columns if stored is None else []
    guessed = [key for key in worded if any(row[key] and isinstance(_value(row[key]), str) for row in sample)]
    known = _USUAL_TAGS | (stored or set())
    if doubtful := ", ".join(key for key in guessed if key not in known):
        note = f"Took these columns for tags: {doubtful}. A query with GROUP BY * leaves no doubt."
        notes += [note] * (note not in notes)
    return [key for key in columns if key in known or key in guessed]


def _stored_tags(index: SeriesIndex) -> dict[str, set[str]]:
    """Return the keys of the tags that each measurement has been written with."""
    keys: dict[str, set[str]] = defaultdict(set)
    for _, series in index.live():
        for _, metric, tags in series.written_as or [series.key]:
            keys[metric.rpartition(".")[0]].update(dict(tags))
    return dict(keys)


@lru_cache(maxsize=1 << 12)
def _head(measurement: str, grouped: str, *tags: tuple[str, str]) -> Head:
    """`grouped` are the tags of a GROUP BY, as in `room=a b,unused=`."""
    pairs = [pair for pair in re.split(r"(?<!\\),", grouped) if "=" in pair and not pair.endswith("=")]
    tags += read_head(",".join(["m", *pairs]).encode()).tags
    return Head(measurement, tuple(sorted(tag for tag in tags if tag[1])))


def _value(cell: str) -> float | str:
    try:
        return float(cell)
    except ValueError:
        if re.fullmatch(r"-?[\d.]*\d,[\d.]+", cell):
            raise InputError(f'"{cell}" is not a number as InfluxDB writes them. Export it again') from None
        return _BOOLEANS.get(cell.lower(), cell)


def _time_ns(cell: str) -> int:
    if cell.isdecimal():
        return int(cell) * unit_ns_of(int(cell))
    if not _TIME.fullmatch(cell):
        raise InputError(f'"{cell[:40]}" is not a time as InfluxDB writes them. Export it again')
    rest = _FRACTION.search(cell)
    return parse_time(cell, UTC) + (int(rest[1].ljust(3, "0")) if rest else 0)


def _separator(head: list[str]) -> str:
    return next(
        (mark for mark in ";\t" if any(_is_header(line.strip("\n").split(mark)) for line in head)), ","
    )


def _rows(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    rows = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator))
    return (row for row in rows if len(row) > 1 and any(row))


def _is_header(row: list[str]) -> bool:
    return row[:2] == ["name", "time"] or row[:3] == ["name", "tags", "time"] or _FLUX.issubset(row)


def _blocks(rows: Iterator[list[str]]) -> Iterator[_Block]:
    """Each block's rows must be read before the next block is asked for."""
    following: list[list[str]] = []

    def body(header: list[str]) -> Iterator[Row]:
        for row in rows:
            if row[0] in ("#group", "#datatype", "#default") or _is_header(row):
                following.append(row)
                return
            if len(row) < len(header) or any(row[len(header) :]):
                raise InputError(f'the row "{",".join(row)[:60]}" has other columns than its header')
            yield dict(zip(header, row, strict=False))

    above: list[list[str]] = []
    while row := following.pop() if following else next(rows, None):
        if _is_header(row):
            yield _Block(body(row), {line[0]: dict(zip(row, line, strict=False)) for line in above})
            above = []
        elif len(row) > 2 and any(map(_TIME.fullmatch, row[1:])):
            raise InputError(f'the row "{",".join(row)[:60]}" has no header as InfluxDB writes them')
        else:
            above.append(row)
