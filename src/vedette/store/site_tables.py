"""What all of a site's partitions have stored, for a query or an export."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct

from vedette.core.batch import Batch
from vedette.core.partitions import Partitions, SiteQuestion
from vedette.core.series import Series
from vedette.formats.parquet import Selection
from vedette.store import sql
from vedette.store.loans import Borrower
from vedette.store.store import Stored


class Listed(Struct):
    series: list[tuple[int, Series]]
    states: list[tuple[Any, ...]]
    alerts: list[tuple[Any, ...]]


class ListTables(SiteQuestion[Listed], frozen=True):
    query: str = ""


def answer_questions(stored: Stored, partitions: Partitions) -> None:
    def listed(asked: ListTables) -> Listed:
        own = sql.part_of(stored, asked.query)
        return Listed(own.series, list(own.states), list(own.alerts))

    partitions.on(ListTables, listed)


def series_of_all(partitions: Partitions) -> list[list[tuple[int, Series]]]:
    """Return each partition's live series, with its own ids for them."""
    return [one.series for one in partitions.ask(ListTables()).whole()]


def parts_of_others(partitions: Partitions, borrower: Borrower, query: str, timezone: str) -> list[sql.Part]:
    """Return the other partitions' tables, with only those files that the query may need."""
    parts = []
    for partition in sorted(set(range(partitions.count)) - {partitions.own}):
        loan = borrower.ask(partition, Selection())
        listed = partitions.ask_one(
            partition, ListTables(query)
        )  # After the loan, to name all of its series.
        view = borrower.view(partition, loan, sql.needed_of(listed.series, loan.files, query, timezone))
        parts.append(sql.Part(partition, listed.series, view, listed.states, listed.alerts))
    return parts


def readings_of_all(
    borrower: Borrower, chosen: list[list[int]], start_ns: int, end_ns: int
) -> Iterator[Batch]:
    """Yield the readings of each partition's chosen series. An id is a place among all that are chosen."""
    first = 0
    for partition, ids in enumerate(chosen):
        if ids:
            selection = Selection(np.array(ids, np.int32), start_ns, end_ns)
            loan = borrower.ask(partition, selection)
            view = borrower.view(partition, loan, [one for one in loan.files if one.kind == "readings"])
            for batch in view.read(selection):
                yield Batch.of(first + np.searchsorted(ids, batch.series), batch.times_ns, batch.values)
        first += len(ids)
