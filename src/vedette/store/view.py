"""The history at one moment, and the ways to read it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from vedette.core.arrays import Ints
from vedette.core.batch import Batch
from vedette.core.errors import StoreError
from vedette.core.times import EARLIEST, LATEST
from vedette.formats.parquet import Extent, Parquet, Selection
from vedette.store import outlines
from vedette.store.ordering import by_series_and_time
from vedette.store.segments import Segment, reaching
from vedette.store.soundness import Soundness
from vedette.store.strikes import Strike, struck

SLICE = 1 << 20
LATE_AT_ONCE = 1 << 18
_NOTHING = Batch.empty()

Result = TypeVar("Result")


class Shelf:
    """The files that were live at one moment. None of them is deleted while this exists."""

    def __init__(self, files: Sequence[Segment]) -> None:
        self.files = files
        self.segments = [one for one in files if one.kind == "readings"]
        self.rollups = [one for one in files if one.kind == "rollup"]
        self.outlines = {
            one.name.removesuffix(outlines.SUFFIX): one for one in files if one.kind == "outline"
        }
        """Outlines are looked up by the name of their segment."""


@dataclass(frozen=True)
class View:
    """The history at one position of the journal. It never changes, so it is read without a lock."""

    parquet: Parquet
    soundness: Soundness
    shelf: Shelf
    segments: Sequence[Segment]
    """The oldest segment comes first. Where two hold the same reading, the later one is right."""
    tail: Batch
    position: int
    strikes: Sequence[Strike]

    @property
    def folder(self) -> Path:
        return self.soundness.folder

    def with_tail(self, tail: Batch, position: int) -> "View":
        """Every commit makes one of these, and `replace` takes several times as long."""
        return View(self.parquet, self.soundness, self.shelf, self.segments, tail, position, self.strikes)

    def narrowed(self, selection: Selection) -> Self:
        """Return a view in which the selection's series are quicker to read, and others incomplete."""
        series = Selection(selection.series)
        return replace(self, segments=reaching(self.segments, series), tail=series.pick(self.tail))

    def of(self, segments: Sequence[Segment]) -> Self:
        """Return a view of just what these files hold, struck out or not."""
        return replace(self, segments=segments, tail=_NOTHING, strikes=())

    def after(self, position: int) -> Self:
        """Return a view that has at least what was stored after a position of the journal."""
        return replace(self, segments=[one for one in self.segments if one.position > position])

    def of_rollups(self) -> Self:
        return replace(self, segments=self.shelf.rollups, tail=_NOTHING)

    def paths(self, selection: Selection) -> list[Path]:
        """Return the paths of the undamaged segments that may hold some of the selection."""
        return [
            self.folder / one.name for one in reaching(self.segments, selection) if self.soundness.holds(one)
        ]

    def are_sound(self, files: Sequence[Segment]) -> bool:
        """Check every file afresh. Ask after copying readings, so that damage gets no good checksum."""
        return sum(not self.soundness.holds(one, afresh=True) for one in files) == 0

    def extent(self, selection: Selection) -> Extent:
        """Return the selection's first and last time, and an upper bound on its number of readings."""
        old = self._asking(selection, lambda: self.parquet.extent(self.paths(selection), selection))
        new = Extent.of(selection.pick(self.tail))
        return Extent(
            old.readings + new.readings, min(old.first_ns, new.first_ns), max(old.last_ns, new.last_ns)
        )

    def series_in(self, selection: Selection) -> set[int]:
        """Return the series that have a reading in the selection, struck out or not."""
        old, _ = self._asking(
            selection, lambda: self.parquet.count_by("series", self.paths(selection), selection)
        )
        found = {*old.tolist(), *np.unique(selection.pick(self.tail).series).tolist()}
        return found if selection.series is None else found.intersection(selection.series.tolist())

    def occupied(self, selection: Selection, step_ns: int) -> Ints:
        """Return the start of each step of time in which one series has a reading, struck out or not."""
        old, _ = self._asking(
            selection,
            lambda: self.parquet.count_by(f"time_ns // {step_ns:d}", self.paths(selection), selection),
        )
        return np.union1d(old, selection.pick(self.tail).times_ns // step_ns) * step_ns

    def read(self, selection: Selection) -> Iterator[Batch]:
        """Yield readings in order of time, in slices that fit in memory, without what was struck out."""
        for batch in self.slices(selection):
            if len(batch := self.unstruck(batch)):
                one_series = batch.series[0] == batch.series[-1]
                yield batch if one_series else batch[np.argsort(batch.times_ns, kind="stable")]

    def newest(self, series: int, end_ns: int) -> Batch:
        """Return the last reading up to that time that is not struck out, or an empty batch."""
        for strike in sorted(self.strikes, key=lambda strike: -strike.end_ns):
            if strike.series == series and strike.start_ns <= end_ns <= strike.end_ns:
                end_ns = max(strike.start_ns - 1, EARLIEST)
        selection = Selection(np.array([series], np.int32), end_ns=end_ns)
        readings, _, last_ns = self.extent(selection)
        if not readings:
            return _NOTHING
        found = Batch.join(list(self.read(selection._replace(start_ns=last_ns))))
        return found if len(found) or last_ns == EARLIEST else self.newest(series, last_ns)

    def unstruck(self, batch: Batch) -> Batch:
        return batch[~struck(batch, self.strikes)] if self.strikes and len(batch) else batch

    def slices(self, selection: Selection) -> Iterator[Batch]:
        """Yield the readings of one period after the other, each sorted by series and time."""
        parquet = self.parquet
        old, is_all = self._asking(
            selection, lambda: parquet.read_up_to(self.paths(selection), selection, SLICE)
        )
        if not is_all:
            readings, first_ns, last_ns = self.extent(selection)
            if last_ns > first_ns:
                del old
                step_ns = (last_ns - first_ns) // (2 * readings // SLICE) + 1
                for start_ns in range(first_ns, last_ns + 1, step_ns):
                    end_ns = min(start_ns + step_ns - 1, last_ns)
                    yield from self.slices(selection._replace(start_ns=start_ns, end_ns=end_ns))
                return
            old = parquet.read(self.paths(selection), selection)
        batch = by_series_and_time(
            Batch.join([part for part in (old, selection.pick(self.tail)) if len(part)])
        )
        del old
        if len(batch):
            yield batch

    def in_pieces(self, size: int) -> Iterator[Batch]:
        """Yield the segments' readings by whole series where those fit, which is quicker than by time."""
        everything = Selection()
        ids, counts = self._asking(
            everything, lambda: self.parquet.count_by("series", self.paths(everything), everything)
        )
        for piece in np.split(ids, np.flatnonzero(np.diff((np.cumsum(counts) - 1) // size)) + 1):
            if len(piece):
                yield from self.slices(Selection(np.arange(piece[0], piece[-1] + 1, dtype=np.int32)))

    def outlined(self, selection: Selection, span_ns: int) -> list[Batch]:
        """Return one series from each segment: its outline if it has one, or else all its readings."""
        assert selection.series is not None
        filed = selection._replace(series=outlines.filed_under(selection.series, span_ns))

        def read(files: dict[str, Segment], selection: Selection) -> dict[str, Batch]:
            paths = {name: self.folder / one.name for name, one in files.items() if self.soundness.holds(one)}
            batches = zip(paths, self.parquet.read_each(list(paths.values()), selection), strict=True)
            return {name: batch for name, batch in batches if len(batch)}

        def ask() -> list[Batch]:
            segments, known = (
                {one.name: one for one in reaching(self.segments, selection)},
                self.shelf.outlines,
            )
            found = {
                name: Batch(outlines.filed_under(batch.series, span_ns), batch.times_ns, batch.values)
                for name, batch in read(
                    {name: known[name] for name in segments if name in known}, filed
                ).items()
            }
            found |= read({name: one for name, one in segments.items() if name not in found}, selection)
            return [found[name] for name in segments if name in found]

        return self._asking(selection, ask)

    def series_of_new(self, late: Batch, others: Batch) -> Ints:
        """Return the series of each distinct reading of `late` that is in no segment and not in `others`."""
        # An import of older readings makes millions late, and the search takes much memory for each.
        starts_ns = np.unique(np.sort(late.times_ns)[::LATE_AT_ONCE]).tolist()
        periods = map(Selection, repeat(None), starts_ns, [*(start - 1 for start in starts_ns[1:]), LATEST])
        return np.concatenate([self._series_of_new(period.pick(late), others) for period in periods])

    def _series_of_new(self, late: Batch, others: Batch) -> Ints:
        _, first_ns, last_ns = Extent.of(late)
        around = Selection(np.unique(late.series), first_ns, last_ns)
        return self._asking(
            around, lambda: self.parquet.series_of_new(late, self.paths(around), around, around.pick(others))
        )

    def _asking(self, selection: Selection, ask: Callable[[], Result]) -> Result:
        """Call `ask`. If it fails since a checked file has gone bad, ask again without that file."""
        try:
            return ask()
        except StoreError:
            if self.are_sound(reaching(self.shelf.files, selection)):
                raise
            return ask()
