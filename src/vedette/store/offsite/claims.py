"""What a data folder knows of the backups that it writes. No backup has this file, so none passes it on."""

import os
import threading
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field, structs

from vedette.core.errors import StoreError, VedetteError
from vedette.core.files import replacing
from vedette.store.folder import Folder

FILE = "offsite.json"


class NotOursError(VedetteError):
    """The backup is not this folder's to write, and nothing in it was changed."""


class TakeOverError(NotOursError):
    """This folder carries on from the newest round, and may write once its owner says so."""


def inode_of(folder: Folder) -> int:
    """Return its catalog's. The folder's own is the same on every disk of which it is the root."""
    return folder.catalog.stat().st_ino


def new_seed() -> bytes:
    return os.urandom(32)


class Claim(Struct, frozen=True, omit_defaults=True):
    seeds: list[bytes] = field(default_factory=lambda: [new_seed()])
    """They open this writer's rounds. The first is in use, and the keys of new parts follow from it."""
    seed_for: list[str] = []
    """The fingerprints of the keys for which that seed was made."""
    folder: int = 0
    """The `inode_of` the folder that may write. A copy has another, and has to take the backup over."""
    site: str = ""
    position: int = 0
    """How far the site's journal had got. A catalog that is behind it has been replaced."""
    rounds: list[str] = []
    """The latest rounds that were begun. Each is noted first, so one that a kill cut off is still known."""
    number: int = 0
    """The newest round that the store has confirmed."""
    inherited: dict[str, bytes] = {}
    """The name and the key of the round from which the folder was restored."""
    since_ns: int = 0
    """When the backup was set up, or its keys were last replaced."""
    saved_ns: int = 0
    keys: list[str] = []
    confirmed: list[str] = []
    """The fingerprints of the keys that have opened the backup on another computer."""
    audited_ns: int = 0
    read_up_to: str = ""
    stored_bytes: int = 0
    damage: str = ""

    def __repr__(self) -> str:
        return f"Claim(number={self.number})"

    @property
    def is_key_confirmed(self) -> bool:
        return not set(self.keys).isdisjoint(self.confirmed)


class Claims:
    """Keeps a claim for each address. Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        self._lock = threading.Lock()
        try:
            self.all = msgspec.json.decode(self._path.read_bytes(), type=dict[str, Claim])
        except FileNotFoundError:
            self.all = {}
        except msgspec.DecodeError as error:
            raise StoreError(f"{self._path} is damaged. Delete it, and back up to a new address.") from error

    def change(self, address: str, **changes: Any) -> None:
        with self._lock:
            claims = self.all | {address: structs.replace(self.all.get(address) or Claim(), **changes)}
            with replacing(self._path) as draft:
                draft.touch(mode=0o600)
                draft.write_bytes(msgspec.json.encode(claims))
            self.all = claims
