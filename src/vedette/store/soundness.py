"""Tells whether a history file is still what was written. A flipped bit seldom stops Parquet from parsing."""

import errno
import logging
import zlib
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np

from vedette.core.errors import StoreError
from vedette.formats.parquet import Extent, Parquet, Selection
from vedette.store.keeper import IN_PLACE, FileKeeper
from vedette.store.segments import Segment

log = logging.getLogger(__name__)

# How DuckDB words the system's refusal to open or read, which says nothing about the file.
_PASSING = ("Cannot open file", "Could not read from file")


class Soundness:
    """Knows which history files are damaged. Any thread may use it."""

    def __init__(self, folder: Path, keeper: FileKeeper = IN_PLACE) -> None:
        self.folder, self.keeper = folder, keeper
        self.damaged: set[str] = set()
        """Readers pass over the files with these names, and the folder's owner sets them aside."""
        self._sound: dict[str, tuple[int, int]] = {}

    def holds(self, segment: Segment, afresh: bool = False) -> bool:
        """Return whether the file is sound. It is read at first, on a new size or date, or if `afresh`.

        An error that may pass, such as too many open files, is raised as StoreError and condemns nothing.
        """
        if segment.name in self.damaged:
            return False
        path = self.folder / segment.name
        if self._check(path, segment, afresh):
            return True
        if self.keeper.doubt(path) and self._check(path, segment, afresh=True):
            return True
        log.error("%s is damaged or missing. Going on without it.", path)
        self.damaged.add(segment.name)
        return False

    def forget(self, name: str) -> None:
        self._sound.pop(name, None)
        self.damaged.discard(name)

    def _check(self, path: Path, segment: Segment, afresh: bool) -> bool:
        try:
            status = self.keeper.fetch(path).stat()
            stamp = status.st_size, status.st_mtime_ns
            if self._sound.get(segment.name) == stamp and not afresh:
                return True
            is_sound = zlib.crc32(path.read_bytes()) == segment.checksum or _reads_as_listed(path, segment)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EIO):  # The latter is what a bad sector gives.
                raise StoreError(f"{path} can't be read: {error.strerror}.") from error
            return False
        if is_sound:
            self._sound[segment.name] = stamp
        return is_sound


def _reads_as_listed(path: Path, segment: Segment) -> bool:
    """Return whether a file without a checksum reads as listed, which is all that can be checked."""
    if segment.checksum is not None:
        return False
    try:
        with closing(Parquet(frugal=True)) as parquet:  # Its own, in case the file upsets it.
            batch = parquet.read([path], Selection())
    except StoreError as error:
        if isinstance(error.__cause__, duckdb.OutOfMemoryException) or any(map(str(error).count, _PASSING)):
            raise
        return False
    next_series, later = np.diff(batch.series), batch.times_ns[1:] > batch.times_ns[:-1]
    return bool(
        Extent.of(batch) == (segment.readings, segment.first_ns, segment.last_ns)
        and ((next_series > 0) | ((next_series == 0) & later)).all()
        and segment.first_series <= batch.series[0] <= batch.series[-1] <= segment.last_series
        and np.isfinite(batch.values).all()
    )
