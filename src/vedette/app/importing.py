"""Brings a table or a merge into a data folder, whether or not a server is running on it, or a cluster."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import structs

from vedette.app.application import open_application
from vedette.core.errors import InputError, NotFoundError
from vedette.core.partitions import Partitions
from vedette.core.series_index import SeriesIndex
from vedette.core.table import Table
from vedette.engine.services import Services
from vedette.formats.settings import read_settings
from vedette.formats.tables.storable import owned_by, refuse_unsettled
from vedette.settings.editor import SettingsEditor
from vedette.store.folder import Folder, FolderInUseError
from vedette.store.imports import import_everywhere
from vedette.store.inbox import Inbox, Merge
from vedette.store.last_settings import LAST_COPIES
from vedette.store.namesakes import Outcome
from vedette.store.site_tables import series_of_all
from vedette.store.store import open_catalog, read_store

RETRY_S = 0.2
ATTEMPTS = 100


class FolderImport(NamedTuple):
    folder: Folder
    timezone: str | None

    @property
    def name(self) -> str:
        return str(self.folder.path)

    def series(self) -> SeriesIndex:
        return stored_series(self.folder)

    def take(self, table: Table, device: str) -> list[Outcome]:
        return import_table(table, device, self.folder, self.timezone)


class ClusterImport(NamedTuple):
    partitions: Partitions
    name: str = "the cluster"

    def series(self) -> SeriesIndex:
        return SeriesIndex(one for own in series_of_all(self.partitions) for _, one in own)

    def take(self, table: Table, device: str) -> list[Outcome]:
        refuse_unsettled(table)
        return import_everywhere(owned_by(table, device), self.partitions)


def stored_series(folder: Folder) -> SeriesIndex:
    """Return the folder's series. One that is not set up yet, or is being set up, has none."""
    if folder.exists:
        with suppress(FolderInUseError), read_store(folder) as stored:
            return stored.series
    return SeriesIndex()


def import_table(table: Table, device: str, folder: Folder, timezone: str | None) -> list[Outcome]:
    """Series that name no device go to `device`. Returns, once all is stored, what became of each."""
    refuse_unsettled(table)
    table, inbox = owned_by(table, device), Inbox(folder.inbox)

    def prepare(services: Services) -> None:
        if services.detect is None:
            services.configure(structs.replace(services.settings, timezone=timezone))
        else:
            with suppress(InputError):
                _recall_settings(services, folder)

    _see_through(waiting := _hand_over(table, folder, inbox), folder, prepare)
    reply = inbox.reply(waiting)
    if refusal := inbox.refusal(waiting):
        raise InputError(f"Nothing was imported: {refusal}")
    return msgspec.json.decode(reply, type=list[Outcome])


def find_merge(index: SeriesIndex, source: str, into: str) -> Merge:
    """Return the two series, each given by its id or its name, or else the two devices."""
    devices = index.device_named(source), index.device_named(into)
    if all(map(index.of_device, devices)):
        return devices
    return _series_named(index, source), _series_named(index, into)


def merge(pair: Merge, folder: Folder) -> None:
    inbox = Inbox(folder.inbox)
    waiting = inbox.put_merge(pair)
    try:
        _see_through(waiting, folder, lambda services: _recall_settings(services, folder))
    except InputError as error:
        waiting.unlink(missing_ok=True)
        raise InputError(f"Nothing was merged. Try again while the server runs: {error}") from error
    if refusal := inbox.refusal(waiting):
        raise InputError(f"Nothing was merged: {refusal}")


def _series_named(index: SeriesIndex, name: str) -> int:
    found = [
        id_
        for id_, series in index.live()
        if name.casefold()
        in (str(id_), series.name.casefold(), f"{series.device} {series.metric}".casefold())
    ]
    if not found:
        raise NotFoundError(f'There is no series "{name}". Give its id, or its device and metric in quotes.')
    if len(found) > 1:
        choices = "; ".join(f"{id_} for {index[id_].name}" for id_ in found[:10])
        raise InputError(f'"{name}" is several series. Give an id: {choices}.')
    return found[0]


def _see_through(waiting: Path, folder: Folder, prepare: Callable[[Services], None]) -> None:
    while waiting.exists():
        try:
            with open_application(folder) as application:
                prepare(services := application.services)
                services.empty_inbox(wait=services.catch_up)
        except FolderInUseError:
            time.sleep(RETRY_S)  # The server looks into the inbox by itself.


def _recall_settings(services: Services, folder: Folder) -> None:
    """Know the names, units and rules that the server last had, without putting anything in force."""
    file = type(services.settings)()
    for copy in folder.path.glob(LAST_COPIES):
        file = read_settings(copy, copy.read_bytes(), type(file))
    services.settings = SettingsEditor(file, services.store.database).combined()
    services.store.series.show_as(services.settings.shown)


def _hand_over(table: Table, folder: Folder, inbox: Inbox) -> Path:
    """Another import, or a server, may be setting the folder up at this moment."""
    for _ in range(ATTEMPTS):
        with suppress(FolderInUseError), open_catalog(folder, create=True):
            return inbox.put(table)
        time.sleep(RETRY_S)
    with open_catalog(folder, create=True):
        return inbox.put(table)
