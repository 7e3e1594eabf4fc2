"""Series that had to be learned while their history was out of reach, and are owed another go."""

import threading
from collections.abc import Callable, Iterator

import msgspec

from vedette.core.arrays import Ids
from vedette.core.batch import Batch
from vedette.core.errors import BusyError
from vedette.formats.parquet import Selection
from vedette.store.database import Database
from vedette.store.history import History
from vedette.store.notes import load_json_note, save_note

_NOTE = "unread series"


class Unread:
    def __init__(self, database: Database, history: History) -> None:
        self._database, self._history = database, history
        self._lock = threading.Lock()

    def read_or_note(self, series: Ids) -> Iterator[Batch]:
        """Yield as much of the series' history as is in reach, since scoring must not wait for the rest."""
        try:
            yield from self._history.view.read(Selection(series))
        except BusyError:
            self._change(lambda noted: noted + series.tolist())

    def make_up(self, relearn: Callable[[set[int]], None]) -> None:
        """One thread calls this. Series that are noted meanwhile stay for the next call."""
        if owed := load_json_note(self._database, _NOTE, list[int]):
            relearn(set(owed))
            self._change(lambda noted: noted[len(owed) :])

    def _change(self, change: Callable[[list[int]], list[int]]) -> None:
        with self._lock:
            noted = change(load_json_note(self._database, _NOTE, list[int]))
            save_note(self._database, _NOTE, msgspec.json.encode(noted))
