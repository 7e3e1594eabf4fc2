"""Files that change, kept as notes in PostgreSQL: there the fence guards them, which no bucket can do."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import sqlalchemy as sa

from vedette.core.errors import InputError
from vedette.core.files import DRAFT_SUFFIX, make_folder, write_atomically
from vedette.store import schema
from vedette.store.notes import put_note

_PREFIX = "file:"
_row = schema.meta.c


def is_inside(name: str) -> bool:
    return not (PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts or name[:1] == "~")


def files_under(root: Path, folder: Path) -> dict[str, Path]:
    """Return a folder's finished files, by their paths from the root."""
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != DRAFT_SUFFIX)
    return {path.relative_to(root).as_posix(): path for path in found}


def put_files(connection: sa.Connection, files: Mapping[str, Path]) -> None:
    for name, path in files.items():
        put_note(connection, _PREFIX + name, path.read_bytes())


def forget_files(connection: sa.Connection, names: set[str] | None = None) -> None:
    """Forget the files with these names, or all."""
    which = _row.name.startswith(_PREFIX) if names is None else _row.name.in_([_PREFIX + n for n in names])
    connection.execute(sa.delete(schema.meta).where(which))


def lay_out_files(connection: sa.Connection, root: Path) -> None:
    for note in connection.scalars(sa.select(_row.name).where(_row.name.startswith(_PREFIX))).all():
        if not is_inside(name := note.removeprefix(_PREFIX)):
            raise InputError(f'The stored file "{name}" would lie outside {root}.')
        make_folder((root / name).parent)
        write_atomically(root / name, schema.meta_value(connection, note))
