"""What the statements of one request share."""

from collections.abc import Iterable, Sequence, Set
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from vedette.core.batch import Batch
from vedette.core.errors import InputError, LimitError, VedetteError
from vedette.core.times import EARLIEST, LATEST
from vedette.features.influxql.measurements import (
    ALERTS,
    Given,
    Listing,
    Measurement,
    Measurements,
    Point,
    WhichChanges,
)
from vedette.features.influxql.syntax import Name, Regex
from vedette.formats.parquet import Selection
from vedette.store.segments import reaching
from vedette.store.view import SLICE, View
from vedette.web.queries import Allowance

MOST_VALUES = 2_000_000
STEPS_AT_ONCE = 500
"""A step takes a few microseconds."""
READINGS_OF_A_STEP = 512
_VALUES_OF_A_STEP = 64

Table = dict[str, NDArray[Any]]


class NotAtOnceError(VedetteError):
    """The query has to wait for a database, or has much to do, so it can't stay on the event loop."""


class Session:
    def __init__(self, measurements: Measurements, allowance: Allowance | None, now_ns: int) -> None:
        """Without an allowance, it runs on the event loop, and gives up whatever would hold that up."""
        self.now_ns, self.history = now_ns, measurements.store.history
        self._measurements, self._allowance = measurements, allowance
        self._room, self._steps = MOST_VALUES, STEPS_AT_ONCE
        if (known := measurements.unchanged()) is None:
            self.waiting()
            known = measurements.current()
        self.known = known

    def check(self, steps: int = 0) -> None:
        """Raise if the query may not go on, to do something in Python for each of so many things."""
        if self._allowance:
            self._allowance.check()
        elif (left := self._steps - steps) >= 0:
            self._steps = left
        else:
            raise NotAtOnceError

    def waiting(self) -> Allowance:
        """Call it before waiting for a database or the disk."""
        if not self._allowance:
            raise NotAtOnceError
        return self._allowance

    def measurements(
        self, sources: Iterable[Name | Regex], start_ns: int = EARLIEST, end_ns: int = LATEST
    ) -> list[Measurement]:
        """Return those that are named and exist, in order. Alerts have to be asked for by name."""
        found: dict[str, Measurement] = {}
        for source in sources:
            if isinstance(source, Regex):
                found |= {name: self.known[name] for name in self.matching(source, self.known.keys())}
            elif source.text == ALERTS:
                self.waiting()
                found[ALERTS] = self._measurements.alerts(start_ns, end_ns)
            elif source.text in self.known:
                found[source.text] = self.known[source.text]
        self.check(10 * len(found))
        return [found[name] for name in sorted(found)]

    def matching(self, regex: Regex, texts: Set[str]) -> list[str]:
        """DuckDB's engine has InfluxDB's syntax. Python's could take years, and would hold the GIL."""
        if (listed := regex.alternatives) is not None:
            return [text for text in listed if text in texts]
        connection = self.waiting().connection
        query = "SELECT list_filter(?::TEXT[], lambda text: regexp_matches(text, ?))"
        try:
            found: list[str] = connection.execute(query, [list(texts), regex.pattern]).fetchall()[0][0]
        except duckdb.InvalidInputException as error:
            raise InputError(f"/{regex.pattern[:80]}/ is not a regular expression: {error}") from error
        return found

    def listed(self, origin: Listing, start_ns: int, end_ns: int) -> Sequence[Point]:
        """Return, in order, at least the points of a period, the one before them, and the newest of all."""
        if isinstance(origin, Given):
            return origin.points
        asked = WhichChanges(origin.device, origin.name, start_ns, end_ns)
        return self._measurements.store.partitions.ask_one(origin.partition, asked)

    def history_of(
        self, partition: int, selection: Selection, newest_only: bool
    ) -> tuple[View, Batch | None]:
        """Return a partition's history, and all that is wanted of it if that is in memory."""
        assert selection.series is not None
        store, view, whole = self._measurements.store, self.history.view, None
        if not len(selection.series):
            return view, Batch.empty()
        if partition != store.partitions.own:
            self.waiting()
            loan = store.borrower.ask(partition, selection, newest_only)
            view = store.borrower.view(partition, loan, [one for one in loan.files if one.kind == "readings"])
            return view, loan.tail if loan.is_whole else None
        if newest_only:
            self.waiting()
            whole = self.history.newest(selection)
        if whole is None and len(selection.series) == 1:
            whole = self._readings(selection)
        return view, whole

    def _readings(self, selection: Selection) -> Batch | None:
        """Return one series' readings, unless they may be so many that DuckDB had better go through them."""
        assert selection.series is not None
        if (found := self.history.at_hand(selection)) is not None:
            self.check(len(found) // READINGS_OF_A_STEP)
            return found
        self.waiting()
        if (found := self.history.bring_to_hand(selection)) is not None:
            return found
        view, totals = self.history.counted()
        nearby = len(view.tail) + sum(one.readings for one in reaching(view.segments, selection))
        stored = totals["count"][selection.series[selection.series < len(totals)]].sum()
        return Batch.join(list(view.read(selection))) if min(nearby, stored) < SLICE else None

    def fetch(self, query: str, tables: dict[str, Table], width: int) -> Table:
        """Return a query's columns, with NaN for NULL. `width` is how many values each row stands for."""
        connection = self.waiting().connection
        for name, table in tables.items():
            connection.register(name, table)
        most = self._room // width
        columns = connection.execute(f"FROM ({query}) LIMIT {most + 1}").fetchnumpy()
        self.expect(len(columns["time_ns"]) * width)
        return {
            name: column.filled(np.nan) if isinstance(column, np.ma.MaskedArray) else np.asarray(column)
            for name, column in columns.items()
        }

    def expect(self, values: int) -> None:
        """Raise LimitError unless the reply has room for so many more values."""
        self.check(values // _VALUES_OF_A_STEP)
        if values > self._room:
            raise LimitError(
                f"The result has more than the limit of {MOST_VALUES:,} values. "
                "Ask for a shorter period, or GROUP BY a longer time()."
            )

    def spend(self, values: int) -> None:
        self.expect(values)
        self._room -= values
