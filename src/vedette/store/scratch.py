"""Passing copies of a data folder's databases."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from vedette.core.errors import StoreError
from vedette.core.files import why_unwritable
from vedette.core.scratch import scratch_disk, working_folder
from vedette.store.database import explained

# A copy that left less than this would make the server turn readings away.
_SPARE_BYTES = 200_000_000


def copy_database(connection: sa.Connection, path: Path) -> None:
    try:
        with closing(sqlite3.connect(path)) as target:
            connection.connection.backup(target)
    except sqlite3.Error as error:
        raise explained(error, path) from error


@contextmanager
def scratch_folder(size: int, first: Path | None = None, last: Path | None = None) -> Iterator[Path]:
    """Make a private folder in the first place that has room to spare, or else in the one with the most."""
    places = [place for place in (first, _temporary(), last, Path("/dev/shm")) if place and place.is_dir()]
    for place in sorted(places, key=lambda place: -min(shutil.disk_usage(place).free, size + _SPARE_BYTES)):
        if shutil.disk_usage(place).free > size and not why_unwritable(place):
            try:
                scratch = _folder_in(place)
            except PermissionError:
                continue
            with scratch as path:
                yield Path(path)
            return
    raise StoreError(
        f"A copy of the databases needs {size / 1e6:,.1f} MB, and the disk is full or can't be written in "
        f"each of {', '.join(map(str, places))}. Name a folder with room in the variable TMPDIR."
    )


def _folder_in(place: Path) -> AbstractContextManager[Path | str]:
    """No restart empties /var/tmp, so what a kill leaves there has to be found by a later command."""
    return working_folder() if place == _temporary() else TemporaryDirectory(prefix=".backup-", dir=place)


def _temporary() -> Path | None:
    try:
        return scratch_disk()
    except FileNotFoundError:  # It tries a write in each of the usual places.
        return None
