"""Where a data folder's files last. On one machine, that is the folder itself."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import filelock

DAMAGED_SUFFIX = ".damaged"


@contextmanager
def holding_files(history_folder: Path) -> Iterator[None]:
    """Keep every process from deleting history files in the block. Enter it before reading the catalog."""
    with _readers(history_folder) as readers, readers.read_lock():
        yield


def _readers(history_folder: Path) -> closing[filelock.ReadWriteLock]:
    return closing(filelock.ReadWriteLock(history_folder.with_name("readers"), is_singleton=False))


class FileKeeper:
    """Keeps files where they are written. Any thread may use it.

    One that keeps them elsewhere raises BusyError while that is out of reach, which says nothing of a file.
    """

    def check_reach(self) -> None:
        """Raise BusyError if files can't be kept just now."""

    def keep(self, path: Path) -> None:
        """Make a file last that will never change. Do so before the commit that lists it."""

    def keep_changes(self, folder: Path) -> None:
        """Make a folder of a few small files last as it is now."""

    def fetch(self, path: Path) -> Path:
        """Have a kept file at its path, unless it is missing, and return the path."""
        return path

    def is_at_hand(self, path: Path) -> bool:
        """Return whether it takes no fetching."""
        return True

    def doubt(self, path: Path) -> bool:
        """If what is at the path is only a copy, drop it, make sure of its source, and return True."""
        return False

    def names(self, folder: Path) -> set[str]:
        return {path.name for path in folder.glob("*")}

    def has_readers(self, history_folder: Path) -> bool:
        """Return whether another process holds the files."""
        try:
            with _readers(history_folder) as readers, readers.write_lock(blocking=False):
                return False
        except filelock.Timeout:
            return True

    def delete(self, path: Path) -> None:
        """Delete a file, if it is there. Do so after the commit that gives it up."""
        path.unlink(missing_ok=True)

    def move_away(self, path: Path) -> None:
        """Leave a damaged file out of `names` until another takes its place."""
        with suppress(FileNotFoundError):
            path.replace(path.with_name(path.name + DAMAGED_SUFFIX))


IN_PLACE = FileKeeper()
