"""The files of a data folder as they were at one moment, whether or not a server is running."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from vedette.core.errors import StoreError
from vedette.core.files import DRAFT_SUFFIX
from vedette.store import journal, outlines, schema, snapshots
from vedette.store.blocks import Blocks, load_blocks
from vedette.store.database import Database
from vedette.store.folder import Folder
from vedette.store.shelving import holding_files

_ATTEMPTS = 20


def files_at_one_moment(folder: Folder) -> Iterator[tuple[str, Path]]:
    """Each one's name in the folder, and where to read it, which must be done before asking for the next.

    The folder is not upgraded, so that the version which wrote it can still open the backup.
    """
    folder.check()
    yield "FORMAT", folder.path / "FORMAT"
    # These go first: a table that leaves the inbox from now on is in the catalog, and twice does no harm.
    # A scene's models are written before its list, so they are read after it.
    for pattern in ("inbox/*", "plans/*", "scenes/*/*.json", "scenes/*/*.model", "*.toml"):
        yield from (_named(folder, path) for path in folder.path.glob(pattern) if path.suffix != DRAFT_SUFFIX)
    with holding_files(folder.history), TemporaryDirectory(prefix=".backup-", dir=folder.path) as scratch:
        copy = Folder(Path(scratch))
        _copy_databases(folder, copy)
        with closing(Database(copy.catalog)) as database:
            listed = list(_listed_files(database, folder))
        yield from (_named(copy, path) for path in (copy.catalog, copy.snapshots) if path.exists())
        yield from (_named(folder, path) for path in listed)


def _copy_databases(folder: Folder, copy: Folder) -> None:
    """The watchers' snapshot is of use only with a journal that goes on from where it ends."""
    for _ in range(_ATTEMPTS):
        with ExitStack() as stack:
            held = {}
            if saved := _snapshot(folder, stack):
                held[copy.snapshots] = saved[0]
            held[copy.catalog] = catalog = stack.enter_context(_reading(folder.catalog))
            if journal.position_of(catalog, snapshots.CONSUMER) > (saved[1] if saved else 1 << 62):
                continue
            for path, connection in held.items():
                try:
                    with closing(sqlite3.connect(path)) as target:
                        connection.connection.backup(target)
                except sqlite3.Error as error:
                    raise StoreError(f"{path.name} can't be copied: {error}") from error
            return
    raise StoreError(f"{folder.snapshots} is older than the journal. Start the server once, and try again.")


def _snapshot(folder: Folder, stack: ExitStack) -> tuple[sa.Connection, int] | None:
    """None if there is none that can be read. It can be learned again."""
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
    with closing(Database(path)) as database, database.read() as connection:
        yield connection


def _listed_files(catalog: Database, folder: Folder) -> Iterator[Path]:
    row = schema.segments.c
    with catalog.read() as connection:
        names = set(connection.scalars(sa.select(row.name).where(row.retired_ns.is_(None))))
        has_blocks = sa.inspect(connection).has_table(schema.blocks.name)
        blocks = load_blocks(connection, sa.select(schema.blocks)) if has_blocks else []
    unlisted = {name + outlines.SUFFIX for name in names} - names  # Format 1 didn't list its outlines.
    yield from (folder.history / name for name in sorted(names))
    yield from (path for name in sorted(unlisted) if (path := folder.history / name).exists())
    yield from map(Blocks(catalog, folder.media).path, blocks)


def _named(folder: Folder, path: Path) -> tuple[str, Path]:
    return path.relative_to(folder.path).as_posix(), path
