"""The files of a data folder as they were at one moment, whether or not a server is running."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from vedette.core.errors import DiskError, SnapshotError, StoreError
from vedette.core.files import DRAFT_SUFFIX
from vedette.store import journal, outlines, snapshots
from vedette.store.backup.listing import Listed, list_blocks, read_listing
from vedette.store.database import Database
from vedette.store.folder import Folder
from vedette.store.keeper import holding_files
from vedette.store.scratch import copy_database, scratch_folder

_ATTEMPTS = 20


class File(NamedTuple):
    name: str
    """Its path within the data folder."""
    path: Path
    listed: Listed | None = None


def files_at_one_moment(folder: Folder, spare: Path | None = None) -> Iterator[File]:
    """Yield the files to back up. Read each before the next. The databases may be copied to `spare`.

    The folder is not upgraded, so that the version which wrote it can still open the backup.
    """
    folder.check()
    yield from loose_files(folder)
    with holding_files(folder.history), scratch_folder(_size(folder), folder.path, spare) as scratch:
        copy = Folder(scratch)
        with databases_in_step(folder) as held:
            for name, connection in held.items():
                copy_database(connection, copy.path / name)
        try:
            listing = read_listing(copy.catalog)
        except DiskError:
            raise
        except StoreError as error:
            raise StoreError(f"{folder.catalog} is damaged, so no backup was made: {error}") from error
        yield _named(copy, copy.catalog)
        if _is_sound(copy.snapshots):
            yield _named(copy, copy.snapshots)
        yield from (File(one.name, folder.path / one.name, one) for one in listing)
        names = {one.name for one in listing}
        unlisted = {name + outlines.SUFFIX for name in names} - names  # Format 1 didn't list its outlines.
        yield from (File(name, path) for name in sorted(unlisted) if (path := folder.path / name).exists())


def loose_files(folder: Folder) -> Iterator[File]:
    """Yield the files that no catalog lists. Read each before the next, and all before the databases."""
    yield _named(folder, folder.path / "FORMAT")
    # A table that leaves the inbox from now on is in the catalog, and twice does no harm.
    # A scene's models are written before its list, so they are read after it.
    for pattern in ("inbox/*", "plans/*", "scenes/*/*.json", "scenes/*/*.model", "*.toml"):
        yield from (_named(folder, path) for path in folder.path.glob(pattern) if path.suffix != DRAFT_SUFFIX)


def blocks_now(folder: Folder, where: str = "true") -> set[str]:
    """Return the names of the blocks that the retention has not deleted by now."""
    with closing(Database(folder.catalog, as_guest=True)) as database, database.read() as connection:
        return {one.name for one in list_blocks(connection, where)}


def _size(folder: Folder) -> int:
    return sum(path.stat().st_size for path in folder.path.glob("*.db*") if path.exists())


def _is_sound(copy: Path) -> bool:
    """Return whether the snapshot loads. A damaged one is left out, as it can all be learned again."""
    if not copy.exists():
        return False
    try:
        with closing(snapshots.Snapshots(copy)) as learned:
            learned.load()
    except SnapshotError:
        return False
    return True


@contextmanager
def databases_in_step(folder: Folder) -> Iterator[dict[str, sa.Connection]]:
    """Hold the databases still. A snapshot is of use only with a journal that goes on from its end."""
    for _ in range(_ATTEMPTS):
        with ExitStack() as stack:
            held = {}
            if saved := _snapshot(folder, stack):
                held[folder.snapshots.name] = saved[0]
            held[folder.catalog.name] = catalog = stack.enter_context(_reading(folder.catalog))
            if journal.position_of(catalog, snapshots.CONSUMER) > (saved[1] if saved else 1 << 62):
                continue
            yield held
            return
    raise StoreError(f"{folder.snapshots} is older than the journal. Start the server once, and try again.")


def _snapshot(folder: Folder, stack: ExitStack) -> tuple[sa.Connection, int] | None:
    """Return the open snapshot and its position, or None if unreadable: it can be learned again."""
    if folder.snapshots.exists():
        try:
            with ExitStack() as trial:
                connection = trial.enter_context(_reading(folder.snapshots))
                position = snapshots.saved_position(connection)
                stack.push(trial.pop_all())
                return connection, position
        except StoreError:
            pass
    return None


@contextmanager
def _reading(path: Path) -> Iterator[sa.Connection]:
    with closing(Database(path, as_guest=True)) as database, database.read() as connection:
        yield connection


def _named(folder: Folder, path: Path) -> File:
    return File(path.relative_to(folder.path).as_posix(), path)
