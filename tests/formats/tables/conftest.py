import numpy as np
import pytest

from vedette.formats.tables import ReadOptions, read_table


@pytest.fixture
def read(tmp_path):
    """Read files with these contents, in UTC unless another zone is given."""

    def read(*contents, **options):
        paths = [tmp_path / f"file{number}.csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(paths, ReadOptions(**{"timezone": "UTC", **options}))

    return read


@pytest.fixture
def readings():
    """A table as {name of series: [(row, ISO time, value), ...]}."""

    def readings(table):
        found = {series.name: [] for series in table.series}
        for row, column in zip(*np.nonzero(np.isfinite(table.values)), strict=True):
            entity = 0 if table.entities is None else table.entities[row]
            series = table.series[entity * table.values.shape[1] + column]
            time = str(np.datetime64(int(table.times_ns[row]), "ns").astype("M8[s]"))
            found[series.name].append((table.rows[row], time, table.values[row, column]))
        return found

    return readings
