"""Which data folder a backup is of. A note beside it says so, since an encrypted one can't be looked into."""

from contextlib import closing, suppress
from pathlib import Path

import msgspec
import sqlalchemy as sa

from vedette.core.errors import InputError
from vedette.core.files import write_atomically
from vedette.store import schema
from vedette.store.database import Database
from vedette.store.folder import Folder


class Origin(msgspec.Struct):
    site: str
    position: int
    """This is the journal's newest position, which only ever goes up."""
    size: int = 0
    """The backup's size, which shows that the note is still about the file beside it."""


def origin_of(folder: Folder) -> Origin:
    folder.check()
    with closing(Database(folder.catalog, as_guest=True)) as database, database.read() as connection:
        position = connection.scalar(sa.select(sa.func.max(schema.journal.c.position)))
        return Origin(schema.meta_value(connection, "site").decode(), position or 0)


def check_successor(backup: Path, origin: Origin) -> None:
    """Raise InputError if the backup has what this folder never had, as when a lost folder was begun anew."""
    try:
        earlier = msgspec.json.decode(_note(backup).read_bytes(), type=Origin)
        if earlier.size != backup.stat().st_size:
            return
    except (FileNotFoundError, msgspec.DecodeError):
        return
    if earlier.site != origin.site or earlier.position > origin.position:
        what = "another data folder" if earlier.site != origin.site else "a later state of this data folder"
        raise InputError(f"{backup} is a backup of {what}, so it stays. Name another file, or move it away.")


def note_origin(backup: Path, origin: Origin) -> None:
    with suppress(OSError):  # The backup itself is safe by now.
        noted = msgspec.structs.replace(origin, size=backup.stat().st_size)
        write_atomically(_note(backup), msgspec.json.encode(noted))


def _note(backup: Path) -> Path:
    return backup.with_name(f".{backup.name}.origin")
