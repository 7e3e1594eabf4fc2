"""Table files, as people save them."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import numpy as np

from vedette.core.series import Series
from vedette.core.table import Table
from vedette.formats.tables.options import ReadOptions

__all__ = ["ReadOptions", "read_table"]


def read_table(paths: Sequence[Path], options: ReadOptions = ReadOptions()) -> Table:  # noqa: B008
    """Clean, wide CSV or Parquet files whose first column is the time, in UTC."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    read = database.read_parquet if paths[0].suffix == ".parquet" else database.read_csv
    columns = read([str(path) for path in paths]).fetchnumpy()  # type: ignore[operator,unused-ignore]
    times_ns = np.asarray(columns.pop(options.time or next(iter(columns))), "datetime64[ns]").view(np.int64)
    names = [name for name in columns if name not in options.ignore and columns[name].dtype.kind in "biuf"]
    values = np.column_stack([np.ma.filled(columns[name].astype(float), np.nan) for name in names])
    rows = np.argsort(times_ns, kind="stable")
    return Table([Series("", name) for name in names], times_ns[rows], values[rows], rows)
