"""A device's history as a ThingSpeak channel: readings of the same time make one numbered entry."""

import asyncio
from contextlib import suppress
from typing import Any

import numpy as np

from vedette.core.batch import Batch
from vedette.core.errors import BusyError
from vedette.core.partitions import Partitions, SiteQuestion
from vedette.core.series import Series
from vedette.core.times import EARLIEST, HOUR, LATEST, to_datetime
from vedette.formats.dialects.thingspeak import FIELDS
from vedette.formats.parquet import Selection
from vedette.store.store import Store


class CountEntries(SiteQuestion[int], frozen=True):
    device: str
    added: int


class EntryNumbers:
    """Has the partition of a device number its entries. An update is stored even if that doesn't answer."""

    def __init__(self, partitions: Partitions) -> None:
        self._partitions = partitions

    async def prepare(self, device: str) -> None:
        """Have the stored entries counted, before any is added."""
        await self.advance(device, 0)

    async def advance(self, device: str, added: int) -> int:
        """Return the number of the last entry, once so many have been added."""
        return await asyncio.to_thread(self._ask, CountEntries(device, added))

    def _ask(self, question: CountEntries) -> int:
        with suppress(BusyError):
            return self._partitions.ask_one(self._partitions.house(question.device), question)
        return 0


class Channels(EntryNumbers):
    def __init__(self, store: Store) -> None:
        super().__init__(store.partitions)
        self._store = store
        self._counts: dict[str, int] = {}
        store.partitions.on(CountEntries, lambda asked: self.count(asked.device, asked.added))

    async def advance(self, device: str, added: int) -> int:
        return self.count(device, added) if device in self._counts else await super().advance(device, added)

    def count(self, device: str, added: int = 0) -> int:
        """Return the number of the device's last entry. The first call reads the device's history."""
        if device not in self._counts:
            batches = self._store.history.view.read(self._selection(device, EARLIEST))
            self._counts.setdefault(device, sum(len(np.unique(batch.times_ns)) for batch in batches))
        if added:
            self._counts[device] += added
        return self._counts[device]

    def about(self, device: str) -> dict[str, Any]:
        index = self._store.series
        labels = {field: index[id_].title or field for field, id_ in self._series(device).items()}
        return {"name": device, **labels, "last_entry_id": self.count(device)}

    def entries(
        self, device: str, fields: list[str], results: int, start_ns: int, end_ns: int
    ) -> list[dict[str, Any]]:
        """Return the last `results` entries that have one of the fields, oldest first."""
        wanted = {field: id_ for field, id_ in self._series(device).items() if field in fields}
        if not wanted or not results:
            return []
        extent = self._store.history.view.extent(self._selection(device, EARLIEST))
        earliest_ns, span_ns = max(start_ns, extent.first_ns), HOUR
        while True:
            # Reach back only as far as is needed.
            from_ns = max(min(end_ns, extent.last_ns) - span_ns, earliest_ns)
            batch = Batch.join(list(self._store.history.view.read(self._selection(device, from_ns))))
            chosen = batch[np.isin(batch.series, list(wanted.values())) & (batch.times_ns <= end_ns)]
            shown = np.unique(chosen.times_ns)[-results:]
            if len(shown) == results or from_ns == earliest_ns:
                break
            span_ns *= 8
        times_ns = np.unique(batch.times_ns)
        ids = self.count(device) - len(times_ns) + 1 + np.searchsorted(times_ns, shown)
        entries = {
            time_ns: {"created_at": moment(time_ns), "entry_id": id_, **dict.fromkeys(wanted)}
            for time_ns, id_ in zip(shown.tolist(), ids.tolist(), strict=True)
        }
        names = {id_: field for field, id_ in wanted.items()}
        columns = chosen[np.isin(chosen.times_ns, shown)].columns
        for series, time_ns, value in zip(*(column.tolist() for column in columns), strict=True):
            entries[time_ns][names[series]] = repr(value).removesuffix(".0")
        return list(entries.values())

    def _series(self, device: str) -> dict[str, int]:
        found = {field: self._store.series.find(Series(device, field)) for field in FIELDS}
        return {field: id_ for field, id_ in found.items() if id_ is not None}

    def _selection(self, device: str, start_ns: int) -> Selection:
        return Selection(np.array(sorted(self._series(device).values()), np.int32), start_ns, LATEST)


def moment(time_ns: int) -> str:
    return f"{to_datetime(time_ns):%Y-%m-%dT%H:%M:%SZ}"
