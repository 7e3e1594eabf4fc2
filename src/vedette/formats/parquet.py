"""Parquet files of readings, through DuckDB."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np

from vedette.core.arrays import Ids, Ints
from vedette.core.batch import Batch
from vedette.core.errors import StoreError
from vedette.core.files import replacing
from vedette.core.times import EARLIEST, LATEST

_OPTIONS = "FORMAT parquet, COMPRESSION zstd, PARQUET_VERSION v2, USE_TMP_FILE false"


class Selection(NamedTuple):
    """Some series, or all, between two times that are both included."""

    series: Ids | None = None
    start_ns: int = EARLIEST
    end_ns: int = LATEST

    def pick(self, batch: Batch) -> Batch:
        if self.series is not None:
            batch = batch[np.isin(batch.series, self.series)]
        return batch[(batch.times_ns >= self.start_ns) & (batch.times_ns <= self.end_ns)]


class Extent(NamedTuple):
    readings: int
    first_ns: int
    last_ns: int

    @classmethod
    def of(cls, batch: Batch) -> "Extent":
        return cls(
            len(batch), int(batch.times_ns.min(initial=LATEST)), int(batch.times_ns.max(initial=EARLIEST))
        )


class Parquet:
    """Usable from any thread."""

    def __init__(self) -> None:
        self._duckdb = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})

    def write(self, path: Path, batch: Batch) -> None:
        with replacing(path) as draft, self.cursor(readings=batch) as cursor:
            cursor.execute(f"COPY readings TO ? ({_OPTIONS})", [str(draft)])

    def read(self, paths: Sequence[Path], selection: Selection) -> Batch:
        """File by file, in the order given."""
        if not paths:
            return Batch.empty()
        with self.cursor() as cursor:
            columns = cursor.execute(scan_query(paths, selection)).fetchnumpy()
        return selection.pick(Batch.of(columns["series"], columns["time_ns"], columns["value"]))

    def extent(self, paths: Sequence[Path], selection: Selection) -> Extent:
        """Exact for one series or all, and otherwise an upper bound."""
        if not paths:
            return Extent.of(Batch.empty())
        with self.cursor() as cursor:
            query = f"SELECT count(*), min(time_ns), max(time_ns) FROM ({scan_query(paths, selection)})"
            [(readings, first_ns, last_ns)] = cursor.execute(query).fetchall()
        return Extent(readings, first_ns, last_ns) if readings else Extent.of(Batch.empty())

    def holding(self, paths: Sequence[Path], series: int) -> set[Path]:
        """The files that have a reading of the series."""
        if not paths:
            return set()
        with self.cursor() as cursor:
            rows = cursor.execute(
                f"SELECT DISTINCT file_index FROM {_files(paths)} WHERE series = {series:d}"
            )
            return {paths[index] for (index,) in rows.fetchall()}

    def series_of_new(self, batch: Batch, paths: Sequence[Path], selection: Selection, others: Batch) -> Ints:
        """The series of each distinct reading of `batch` that is neither in the files nor among `others`."""
        with self.cursor(batch=batch, others=others) as cursor:
            known = "FROM others" + (f" UNION ALL {scan_query(paths, selection)}" if paths else "")
            query = f"SELECT DISTINCT series, time_ns FROM batch ANTI JOIN ({known}) USING (series, time_ns)"
            return np.asarray(cursor.execute(query).fetchnumpy()["series"], np.int64)

    def close(self) -> None:
        self._duckdb.close()

    @contextmanager
    def cursor(self, **batches: Batch) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with self._duckdb.cursor() as cursor:
                for name, batch in batches.items():
                    cursor.register(
                        name, {"series": batch.series, "time_ns": batch.times_ns, "value": batch.values}
                    )
                yield cursor
        except duckdb.Error as error:
            raise StoreError(f"A file of readings can't be used: {error}") from error


def scan_query(paths: Sequence[Path], selection: Selection) -> str:
    """Series are only bounded: that lets DuckDB skip row groups, where a join could shuffle the rows."""
    query = (
        f"SELECT series, time_ns, value FROM {_files(paths)} "
        f"WHERE time_ns BETWEEN {selection.start_ns:d} AND {selection.end_ns:d}"
    )
    if selection.series is None:
        return query
    if not len(selection.series):
        return f"{query} AND false"
    return f"{query} AND series BETWEEN {selection.series.min():d} AND {selection.series.max():d}"


def _files(paths: Sequence[Path]) -> str:
    files = ", ".join(str(duckdb.ConstantExpression(glob.escape(str(path)))) for path in paths)
    return f"read_parquet([{files}], hive_partitioning = false)"
