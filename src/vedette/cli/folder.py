"""What the commands that work on a data folder share. Whoever can open the folder may manage it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vedette.store.database import Database


@contextmanager
def catalog(data: Path | None, create: bool = False) -> Iterator["Database"]:
    from vedette.store.folder import Folder
    from vedette.store.store import open_catalog

    with open_catalog(Folder(data), create) as database:
        yield database


@contextmanager
def catalog_to_read(data: Path | None) -> Iterator["Database"]:
    from vedette.store.folder import Folder
    from vedette.store.store import read_catalog

    with read_catalog(Folder(data)) as database:
        yield database


def audit(database: "Database", action: str, detail: str) -> None:
    from vedette.core.incident import Act
    from vedette.store.activity import Activity

    Activity(database).add(Act(time.time_ns(), "the command line", action, detail))
