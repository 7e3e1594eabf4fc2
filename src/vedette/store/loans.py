"""Reads other partitions' histories. Each lends its files, which never change, and its tail."""

import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cached_property

from msgspec import Struct

from vedette.core.arrays import Ids
from vedette.core.batch import Batch
from vedette.core.errors import BusyError
from vedette.core.files import write_atomically
from vedette.core.partitions import Partitions, SiteQuestion
from vedette.core.times import EARLIEST, LATEST
from vedette.formats.parquet import Parquet, Selection
from vedette.store.history import History
from vedette.store.scratch import scratch_folder
from vedette.store.segments import Segment, reaching
from vedette.store.soundness import Soundness
from vedette.store.strikes import Strike
from vedette.store.view import Shelf, View

LENT_FOR_S = 600.0
"""A lender keeps its files for this long after they were last asked for, and a borrower its copies."""


class Loan(Struct):
    """The part of a history that may hold a selection."""

    files: list[Segment]
    tail: Batch
    position: int = 0
    strikes: Sequence[Strike] = ()
    is_whole: bool = False
    """Whether the tail is the selection's readings, in order and without those that are struck out."""


class LendReadings(SiteQuestion[Loan], frozen=True):
    series: Ids | None = None
    start_ns: int = EARLIEST
    end_ns: int = LATEST
    newest_only: bool = False
    """Whether each series' last reading of the period will do."""


class LendFile(SiteQuestion[bytes], frozen=True):
    name: str


class Lender:
    def __init__(self, history: History, partitions: Partitions) -> None:
        self._history = history
        self._lent: dict[Shelf, float] = {}
        """No file is deleted while its shelf exists. Each is here with the time when it was last used."""
        self._lock = threading.Lock()
        partitions.on(LendReadings, self._lend)
        partitions.on(LendFile, self._read)

    def let_go(self) -> None:
        with self._lock:
            now_s = time.monotonic()
            self._lent = {shelf: at_s for shelf, at_s in self._lent.items() if now_s < at_s + LENT_FOR_S}

    def _lend(self, asked: LendReadings) -> Loan:
        selection, history = Selection(asked.series, asked.start_ns, asked.end_ns), self._history
        whole = history.newest(selection) if asked.newest_only else None
        if whole is None and asked.series is not None and len(asked.series) == 1:
            whole = history.bring_to_hand(selection)
        if whole is not None:
            return Loan([], whole, is_whole=True)
        view = history.view
        with self._lock:
            self._lent[view.shelf] = time.monotonic()
        files = reaching([*view.segments, *view.shelf.rollups], selection)
        sound = [one for one in files if one.name not in view.soundness.damaged]
        return Loan(sound, selection.pick(view.tail), view.position, view.strikes)

    def _read(self, asked: LendFile) -> bytes:
        with self._lock:
            found = {shelf: one for shelf in self._lent for one in shelf.files if one.name == asked.name}
            self._lent |= dict.fromkeys(found, time.monotonic())
        for path in self._history.view.of(list(found.values())[:1]).paths(Selection()):
            return path.read_bytes()
        raise BusyError("A file of the history has gone while it was being read. Try again.")


class Borrower:
    """Keeps the copies in a temporary folder. Any thread may use it."""

    def __init__(self, partitions: Partitions) -> None:
        self._partitions = partitions
        self._used_s: dict[str, float] = {}
        self._in_use: weakref.WeakSet[Shelf] = weakref.WeakSet()
        self._lock, self._fetching = threading.Lock(), threading.Lock()
        self._opened = ExitStack()

    def ask(self, partition: int, selection: Selection, newest_only: bool = False) -> Loan:
        return self._partitions.ask_one(partition, LendReadings(*selection, newest_only))

    def view(self, partition: int, loan: Loan, files: Sequence[Segment]) -> View:
        """Return a view of the loan's tail and of these of its files, which are fetched now."""
        with self._lock:
            parquet, soundness = self._readers
            self._in_use.add(shelf := Shelf(files))
            self._used_s |= dict.fromkeys((one.name for one in files), time.monotonic())
        for one in files:
            with self._fetching:
                if not (path := soundness.folder / one.name).exists():
                    write_atomically(path, self._partitions.ask_one(partition, LendFile(one.name)))
            if not soundness.holds(one):
                path.unlink(missing_ok=True)
                soundness.forget(one.name)
                raise BusyError("A file of the history arrived damaged. Try again.")
        return View(parquet, soundness, shelf, shelf.segments, loan.tail, loan.position, loan.strikes)

    def let_go(self) -> None:
        with self._lock:
            in_use = {one.name for shelf in self._in_use for one in shelf.files}
            for name, used_s in list(self._used_s.items()):
                if time.monotonic() > used_s + LENT_FOR_S and name not in in_use:
                    _, soundness = self._readers
                    (soundness.folder / name).unlink(missing_ok=True)
                    soundness.forget(name)
                    del self._used_s[name]

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def _readers(self) -> tuple[Parquet, Soundness]:
        parquet = self._opened.enter_context(closing(Parquet(frugal=True)))
        return parquet, Soundness(self._opened.enter_context(scratch_folder(0)))
