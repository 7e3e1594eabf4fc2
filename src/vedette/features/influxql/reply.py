"""Results in the shape of InfluxDB's JSON and CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import Struct

from vedette.core.arrays import Ints
from vedette.core.errors import InputError
from vedette.core.times import MINUTE, SECOND
from vedette.core.zones import offsets
from vedette.features.influxql.columns import Values
from vedette.formats.export import spreadsheet_text

_WHOLE_BELOW = 2.0**63
_CHARACTERS_OF_A_VALUE = 32


class Series(Struct, kw_only=True, omit_defaults=True):
    name: str = ""
    tags: dict[str, str] = {}
    columns: list[str]
    values: Sequence[Sequence[Any]] = []


class Result(Struct, omit_defaults=True):
    statement_id: int
    series: list[Series] = []
    error: str = ""


def as_csv(results: Sequence[Result]) -> bytes:
    """Return a table for each statement. CSV has no place for an error, so one fails the request."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for result in results:
        if result.error:
            raise InputError(result.error)
        if result.series:
            text.write("\n" if text.tell() else "")
            writer.writerow(["name", "tags", *map(_csv_cell, result.series[0].columns)])
        for series in result.series:
            tags = ",".join(tag_pairs(one for one in series.tags.items() if one[1]))
            writer.writerows(map(_csv_cell, (series.name, tags, *row)) for row in series.values)
    return text.getvalue().encode()


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return spreadsheet_text(value)
    return str(value).lower() if isinstance(value, bool) else value


def tag_pairs(tags: Iterable[tuple[str, str]]) -> list[str]:
    """Return tags as line protocol writes them."""
    return ["=".join(re.sub(r"[ ,=]", r"\\\g<0>", part) for part in tag) for tag in tags]


def weight(values: Values, rows: Ints) -> int:
    """Return how many values some rows of a column count as. A long text counts as several."""
    if values.kind != "string":
        return len(rows)
    codes = values.numbers[rows]
    lengths = np.array([len(text or "") for text in values.texts], np.int64)
    return (
        len(rows) + int(lengths[codes[np.isfinite(codes)].astype(np.int64)].sum()) // _CHARACTERS_OF_A_VALUE
    )


def cells(values: Values, rows: Ints) -> list[Any]:
    """Return some rows of a column. As in InfluxDB, a whole number has no decimal point."""
    numbers = values.numbers[rows]
    known = np.isfinite(numbers)
    if values.kind == "string":
        found = np.full(len(rows), None, object)
        found[known] = np.array(values.texts, object)[numbers[known].astype(np.int64)]
    elif values.kind == "boolean":
        found = (numbers != 0).astype(object)
    else:
        whole = (abs(numbers) < _WHOLE_BELOW) & (numbers == np.trunc(numbers))
        found = numbers.astype(object)
        found[whole] = numbers[whole].astype(np.int64)
    found[~known] = None
    return list(found.tolist())


def times(times_ns: Ints, epoch_ns: int | None, zone: ZoneInfo) -> list[Any]:
    """Return counts of the epoch's unit or, without one, RFC 3339 in the zone's time."""
    if epoch_ns:
        return list((np.sign(times_ns) * (abs(times_ns) // epoch_ns)).tolist())
    local_ns = offsets(zone).to_local(times_ns)
    texts = np.datetime_as_string((local_ns // SECOND).astype("datetime64[s]")).tolist()
    aheads = ((local_ns - times_ns) // MINUTE).tolist()
    endings = {ahead: _ending(ahead) for ahead in set(aheads)}
    return [
        f"{text}.{fraction:09d}".rstrip("0") + endings[ahead] if fraction else text + endings[ahead]
        for text, fraction, ahead in zip(texts, (local_ns % SECOND).tolist(), aheads, strict=True)
    ]


def _ending(ahead_minutes: int) -> str:
    hours, minutes = divmod(abs(ahead_minutes), 60)
    return f"{'-' if ahead_minutes < 0 else '+'}{hours:02d}:{minutes:02d}" if ahead_minutes else "Z"
