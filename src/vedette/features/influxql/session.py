"""What the statements of one request share."""

from collections.abc import Collection, Iterable
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from vedette.core.errors import InputError, LimitError
from vedette.core.times import EARLIEST, LATEST
from vedette.features.influxql.measurements import ALERTS, Measurement, Measurements
from vedette.features.influxql.syntax import Name, Regex
from vedette.web.queries import Allowance

MOST_VALUES = 2_000_000

Table = dict[str, NDArray[Any]]


class Session:
    def __init__(self, measurements: Measurements, allowance: Allowance, now_ns: int) -> None:
        self.now_ns, self.check = now_ns, allowance.check
        self.known = measurements.current()
        self.history = measurements.stored.history
        self._measurements, self._connection = measurements, allowance.connection
        self._room = MOST_VALUES

    def measurements(
        self, sources: Iterable[Name | Regex], start_ns: int = EARLIEST, end_ns: int = LATEST
    ) -> list[Measurement]:
        """Return those that are named and exist, in order. Alerts have to be asked for by name."""
        found: dict[str, Measurement] = {}
        for source in sources:
            if isinstance(source, Regex):
                found |= {name: self.known[name] for name in self.matching(source, self.known)}
            elif source.text == ALERTS:
                found[ALERTS] = self._measurements.alerts(start_ns, end_ns)
            elif source.text in self.known:
                found[source.text] = self.known[source.text]
        return [found[name] for name in sorted(found)]

    def matching(self, regex: Regex, texts: Collection[str]) -> list[str]:
        """DuckDB's engine has InfluxDB's syntax. Python's could take years, and would hold the GIL."""
        if (listed := regex.alternatives) is not None:
            return [text for text in texts if text in listed]
        query = "SELECT list_filter(?::TEXT[], lambda text: regexp_matches(text, ?))"
        try:
            found: list[str] = self._connection.execute(query, [list(texts), regex.pattern]).fetchall()[0][0]
        except duckdb.InvalidInputException as error:
            raise InputError(f"/{regex.pattern[:80]}/ is not a regular expression: {error}") from error
        return found

    def fetch(self, query: str, tables: dict[str, Table], width: int) -> Table:
        """Return a query's columns, with NaN for NULL. `width` is how many values each row stands for."""
        for name, table in tables.items():
            self._connection.register(name, table)
        most = self._room // width
        columns = self._connection.execute(f"FROM ({query}) LIMIT {most + 1}").fetchnumpy()
        self.expect(len(columns["time_ns"]) * width)
        return {
            name: column.filled(np.nan) if isinstance(column, np.ma.MaskedArray) else np.asarray(column)
            for name, column in columns.items()
        }

    def expect(self, values: int) -> None:
        """Raise LimitError unless the reply has room for so many more values."""
        self.check()
        if values > self._room:
            raise LimitError(
                f"The result has more than the limit of {MOST_VALUES:,} values. "
                "Ask for a shorter period, or GROUP BY a longer time()."
            )

    def spend(self, values: int) -> None:
        self.expect(values)
        self._room -= values
