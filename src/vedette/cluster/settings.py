"""A cluster's settings: the file's and those made on the pages, stored once for all its processes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import sqlalchemy as sa

from vedette.app.features import settings_shape
from vedette.cluster import small_files, tables
from vedette.cluster.homes import load_placement, lock_homes
from vedette.cluster.placement import Placement, place
from vedette.cluster.revisions import Revision
from vedette.core.errors import InputError
from vedette.features.actuators import note
from vedette.formats.settings import read_settings
from vedette.settings.editor import Edit, Entry, SettingsEditor, combined, edited
from vedette.settings.file import is_blank, parse_settings, refuse_emptied
from vedette.settings.site import SiteSettings
from vedette.store import schema
from vedette.store.database import Database
from vedette.store.notes import put_note
from vedette.store.settings import Entries

REVISION = "settings revision"
_ENTRIES, _FILE_REVISION = "settings entries", "settings file revision"


@dataclass(frozen=True)
class Applied:
    """The settings in force."""

    revision: int
    config: SiteSettings
    placement: Placement
    file: SiteSettings
    entries: Entries
    """`config` is made of these two."""
    file_revision: bytes
    """The file's models are read again only when it is applied again."""


class SharedSettings:
    """A change is made on top of the latest one, and returns once every process has it in force."""

    def __init__(self, engine: sa.Engine, common: Database, path: Path, keeps_models: bool) -> None:
        """With `keeps_models`, the path's folder is not shared, and models travel through PostgreSQL."""
        self.revision = Revision(engine, common, REVISION)
        self._common, self._path, self._keeps_models = common, path, keeps_models
        self._applied: Applied | None = None
        self._reading = threading.Lock()

    def current(self) -> Applied:
        with self._common.read() as connection:
            return self._load(connection)

    def apply(self, content: bytes, origin: Path | None = None) -> None:
        """Put the content of a settings file in force. Models that are to be kept are beside its `origin`."""
        path = origin if origin and self._keeps_models else self._path
        file = parse_settings(path, content, settings_shape())
        with self._changing() as connection:
            if self._keeps_models:
                small_files.forget_files(connection)
                small_files.put_files(connection, models_to_carry(path, content))
                self._read(connection, content)  # As every other process will, without what else is there.
            refuse_emptied(path, content, not is_blank(schema.meta_value(connection, "settings")))
            config = combined(file, _load_entries(connection))
            put_settings(connection, content, config, load_placement(connection).partitions)

    def edit(self, at: tuple[str, str], edit: Edit) -> None:
        with self._changing() as connection:
            applied = self._load(connection)
            entries = edited(applied.entries, at, edit)
            _put_placement(connection, combined(applied.file, entries), applied.placement.partitions)
            put_entries(connection, entries)

    @contextmanager
    def _changing(self) -> Iterator[sa.Connection]:
        with self._common.write() as connection:
            lock_homes(connection)
            yield connection
            revision = self.revision.read(connection)
        self.revision.wait_for(revision)

    def _load(self, connection: sa.Connection) -> Applied:
        revision, known = self.revision.read(connection), self._applied
        if known and known.revision == revision:
            return known
        file_revision, entries = schema.meta_value(connection, _FILE_REVISION), _load_entries(connection)
        if known and known.file_revision == file_revision:
            file = known.file
        else:
            file = self._read(connection, schema.meta_value(connection, "settings"))
        config, placement = combined(file, entries), load_placement(connection)
        self._applied = applied = Applied(revision, config, placement, file, entries, file_revision)
        return applied

    def _read(self, connection: sa.Connection, content: bytes) -> SiteSettings:
        with self._reading:
            if self._keeps_models:
                small_files.lay_out_files(connection, self._path.parent)
            return parse_settings(self._path, content, settings_shape())


class SharedEditor(SettingsEditor):
    """Shows the whole site's settings, though its partition runs only a share of them."""

    def __init__(self, shared: SharedSettings, applied: Applied, database: Database) -> None:
        super().__init__(applied.file, database)
        self._shared = shared
        self.show(applied)

    def show(self, applied: Applied) -> None:
        self.file, self._stored = applied.file, applied.entries

    def _change(self, at: tuple[str, str], edit: Edit) -> None:
        self._shared.edit(at, edit)


def models_beside(path: Path, content: bytes) -> dict[str, Path]:
    """Return the models that a settings file names by paths which start at its folder."""
    named = [file for file, _, _ in read_settings(path, content, settings_shape()).model_files]
    return {one.as_posix(): path.parent / one for one in named if not one.expanduser().is_absolute()}


def models_to_carry(path: Path, content: bytes) -> dict[str, Path]:
    models = models_beside(path, content)
    for name in models:
        if not small_files.is_inside(name):
            raise InputError(f"{path}: Move {name} into the settings' folder, to be copied to the cluster.")
    return models


def put_settings(connection: sa.Connection, content: bytes, config: SiteSettings, partitions: int) -> None:
    """Store a settings file, and the placement that follows from all the settings."""
    revision = _put_placement(connection, config, partitions)
    put_note(connection, "settings", content)
    put_note(connection, _FILE_REVISION, b"%d" % revision)


def put_entries(connection: sa.Connection, entries: Entries) -> None:
    put_note(connection, _ENTRIES, msgspec.json.encode(list(entries.items())))


def _load_entries(connection: sa.Connection) -> Entries:
    stored = schema.meta_value(connection, _ENTRIES) or b"[]"
    return dict(msgspec.json.decode(stored, type=list[tuple[tuple[str, str], Entry]]))


def _put_placement(connection: sa.Connection, config: SiteSettings, partitions: int) -> int:
    """Store the placement as that of the next revision, and return that. No device gets a home meanwhile."""
    lock_homes(connection)
    homes = {row.device: row.partition for row in connection.execute(sa.select(tables.homes))}
    revision = int(schema.meta_value(connection, REVISION) or 0) + 1
    earlier = load_placement(connection) if revision > 1 else None
    placement = place(config, partitions, homes, earlier)
    for name, home in earlier.actuators.items() if earlier else ():
        if placement.actuators.get(name, home) != home:
            _check_at_rest(connection, name, home)
    put_note(connection, "placement", msgspec.json.encode(placement))
    put_note(connection, REVISION, b"%d" % revision)
    return revision


def _check_at_rest(connection: sa.Connection, actuator: str, partition: int) -> None:
    """Its old partition would be bringing it back while the new one was driving it."""
    stored = sa.text(f"SELECT value FROM {tables.schema_of(partition)}.meta WHERE name = :name")
    if actuator in note.names_away(connection.scalar(stored, {"name": note.NOTE}) or b"{}"):
        raise InputError(
            f'These settings move "{actuator}" to another partition, and it is not in its safe state. '
            "Bring it there first."
        )
