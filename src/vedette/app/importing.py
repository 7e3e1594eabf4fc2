"""Brings a table into a data folder, whether or not a server is running on it."""

import time
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from vedette.app.application import open_application
from vedette.core.errors import InputError
from vedette.core.table import Table
from vedette.formats.tables.storable import owned_by, refuse_unsettled
from vedette.store.folder import Folder, FolderInUseError
from vedette.store.inbox import Inbox
from vedette.store.store import open_catalog

RETRY_S = 0.2
ATTEMPTS = 100


def import_table(table: Table, device: str, folder: Folder, timezone: str | None) -> None:
    """Series that name no device go to `device`. Returns once all is stored."""
    refuse_unsettled(table)
    table = owned_by(table, device)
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
