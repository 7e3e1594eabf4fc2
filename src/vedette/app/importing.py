"""Brings a table into a data folder, whether or not a server is running on it."""

import time
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from vedette.app.application import open_application
from vedette.core.errors import InputError
from vedette.core.series import SeriesIndex
from vedette.core.table import Table
from vedette.core.times import to_datetime
from vedette.formats.clocks.corrections import MAX_AHEAD
from vedette.store.folder import Folder, FolderInUseError
from vedette.store.inbox import Inbox
from vedette.store.store import open_catalog

RETRY_S = 0.2
ATTEMPTS = 100


def import_table(table: Table, device: str, folder: Folder, timezone: str | None) -> None:
    """Series that name no device go to `device`. Returns once all is stored."""
    _check(table)
    table = table.of_device(device)
    index = SeriesIndex()
    if len({index.add(series) for series in table.series}) < len(table.series):
        raise InputError(
            f'Two of the series would be the same under the device "{device}". Give another --device.'
        )
    inbox = Inbox(folder.inbox)
    waiting = _hand_over(table, folder, inbox)
    while waiting.exists():
        try:
            with open_application(folder) as application:
                services = application.services
                if services.detect is None:
                    services.configure(structs.replace(services.settings, timezone=timezone))
                services.empty_inbox(wait=services.catch_up)
        except FolderInUseError:
            time.sleep(RETRY_S)  # The server looks into the inbox by itself.
    if refusal := inbox.refusal(waiting):
        raise InputError(f"Nothing was imported: {refusal}")


def _hand_over(table: Table, folder: Folder, inbox: Inbox) -> Path:
    """Another import, or a server, may be setting the folder up at this moment."""
    for _ in range(ATTEMPTS):
        with suppress(FolderInUseError), open_catalog(folder, create=True):
            return inbox.put(table)
        time.sleep(RETRY_S)
    with open_catalog(folder, create=True):
        return inbox.put(table)


def _check(table: Table) -> None:
    if table.doubts:
        raise InputError(table.doubts[0])
    if not table.timed:
        raise InputError(
            "The file has no times, and stored readings need them. If it has, name the column with --time."
        )
    if (last_ns := int(table.times_ns[-1])) > time.time_ns() + MAX_AHEAD:
        raise InputError(
            f"The file runs until {to_datetime(last_ns):%Y-%m-%d %H:%M} UTC, which is still to come. "
            "Is --timezone right, and this computer's clock?"
        )
