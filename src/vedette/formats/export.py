"""Readings as one long table in CSV or Parquet: one that reads back exactly, or one for a spreadsheet."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from datetime import date
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from vedette.core.arrays import Ints
from vedette.core.batch import Batch
from vedette.core.errors import InputError
from vedette.core.files import replacing
from vedette.core.series import Series
from vedette.core.units import converted
from vedette.core.zones import offsets
from vedette.formats.parquet import Parquet, Selection

SEPARATORS = {".": ",", ",": ";"}
"""What a spreadsheet expects between the cells, by its computer's decimal mark."""

_INSTANT = "make_timestamp_ns(time_ns)"
_FORMATS = {
    ".csv": (rf"regexp_replace(strftime({_INSTANT}, '%Y-%m-%dT%H:%M:%S.%n'), '\.?0*$', 'Z')", "FORMAT csv"),
    ".parquet": (f"{_INSTANT}::TIMESTAMPTZ_NS", "FORMAT parquet, COMPRESSION zstd"),
}


def spreadsheet_text(text: str) -> str:
    """Return the text as a cell that a spreadsheet shows and does not run."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r", "'")) else text


def spreadsheet_name(name: str) -> str:
    """Return a name as a cell that also isn't taken for a number or a date, as "007" and "1-2" would be."""
    return f"'{name}" if re.fullmatch(r"\d[-+\d.,:/ eE%]*", name) else spreadsheet_text(name)


def file_name(subject: str, first_day: date, last_day: date, suffix: str) -> str:
    """Name a file after what it holds, with nothing that a file system or a header might refuse."""
    subject = " ".join(re.findall(r"\w[\w-]*", subject))[:60].strip()
    days = " to ".join(dict.fromkeys(map(str, (first_day, last_day))))
    return f"{subject} {days}{suffix}".strip()


def export(path: Path, series: Sequence[Series], batches: Iterable[Batch]) -> int:
    """Write the batches in the order given, and say how many readings that was."""
    if (suffix := path.suffix.lower()) not in _FORMATS:
        raise InputError(f"{path}: the name must end in {' or '.join(_FORMATS)}.")
    if not path.parent.is_dir():
        raise InputError(f"{path.parent} is not a folder.")
    time, options = _FORMATS[suffix]
    cell = spreadsheet_text if suffix == ".csv" else str
    names = {
        "device": [cell(one.device) for one in series],
        "metric": [cell(one.metric) for one in series],
        "tags": [msgspec.json.encode(dict(one.tags)).decode() if one.tags else "" for one in series],
        "unit": [cell(one.unit) for one in series],
    }
    return _write(path, batches, f"{time} AS time", names, "value", options)


def export_for_spreadsheet(
    path: Path, by_id: Mapping[int, Series], batches: Iterable[Batch], zone: ZoneInfo, decimal: str
) -> None:
    """Write a CSV file with the times, names and units that people see, which a spreadsheet opens as it is.

    A spreadsheet garbles a time that has a zone or a fraction, so the exact one has a column of its own.
    """
    ids = sorted(by_id)
    series = [by_id[id_] for id_ in ids]
    scales, shifts = np.array([one.display.convert for one in series]).reshape(-1, 2).T

    def shown(batch: Batch) -> Batch:
        places = np.searchsorted(ids, batch.series)
        return Batch.of(places, batch.times_ns, converted(batch.values, scales[places], shifts[places]))

    names = {
        "device": [spreadsheet_name(one.device_title or one.device) for one in series],
        "metric": [spreadsheet_name((one.title or one.metric) + one.tags_in_words) for one in series],
        "unit": [spreadsheet_name(one.display.unit) for one in series],
    }
    local = f"strftime(make_timestamp_ns(time_ns + {_ahead_ns(*offsets(zone))}), '%Y-%m-%d %H:%M:%S')"
    value = f"replace(value::VARCHAR, '.', '{decimal}') AS value, {_FORMATS['.csv'][0]} AS \"exact time\""
    options = f"FORMAT csv, DELIMITER '{SEPARATORS[decimal]}'"
    # Without the byte order mark, Excel reads "°C" in the computer's own code page.
    time = f'{local} AS "\N{BYTE ORDER MARK}time ({zone.key})"'
    _write(path, map(shown, batches), time, names, value, options)


def _ahead_ns(starts_ns: Ints, ahead_ns: Ints) -> str:
    """Return a binary search in SQL for how far local time is ahead, so that it agrees with the pages."""
    if not (half := len(starts_ns) // 2):
        return f"{ahead_ns[0]:d}"
    earlier, later = (_ahead_ns(starts_ns[part], ahead_ns[part]) for part in (slice(half), slice(half, None)))
    return f"if(time_ns < {starts_ns[half]:d}, {earlier}, {later})"


def _write(
    path: Path, batches: Iterable[Batch], time: str, names: dict[str, list[str]], value: str, options: str
) -> int:
    """`time` and `value` are SQL for the first and the last columns. `names` has the others, by series."""
    columns = ", ".join(f"nullif((${name}::JSON::VARCHAR[])[series + 1], '') AS {name}" for name in names)
    parameters = {name: msgspec.json.encode(texts).decode() for name, texts in names.items()}
    # DuckDB can't append to a file, so the batches wait in parts rather than in memory.
    with TemporaryDirectory(dir=path.parent) as waiting, closing(Parquet()) as parquet:
        parts: list[Path] = []
        readings = 0
        for batch in chain([Batch.empty()], batches):
            parts.append(Path(waiting, f"{len(parts)}.parquet"))
            parquet.write(parts[-1], batch)
            readings += len(batch)
        table = f"SELECT {time}, {columns}, {value} FROM ({parquet.scan(parts, Selection())})"
        with replacing(path) as draft, parquet.cursor() as cursor:
            cursor.execute("SET TimeZone = 'UTC'")
            cursor.execute(
                f"COPY ({table}) TO $path ({options}, USE_TMP_FILE false)", {**parameters, "path": str(draft)}
            )
    return readings
