"""Rounds: each is the whole folder at one moment, as a small tree of parts, most of which it shares."""

import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
import psutil
import pyrage
from msgspec import Struct

from vedette.core.errors import StoreError
from vedette.store.backup.encryption import recipients_of
from vedette.store.bucket import Bucket, Stored
from vedette.store.offsite.parts import DamageError, Part, fetch_as, seal, unseal

FORMAT = 1
ROUNDS = "rounds"
LOOSE = "files"
"""This stands among the tables, and its one chunk has the files that no catalog lists."""
CHUNKS_A_PAGE = 64


class File(Struct, frozen=True, array_like=True):
    parts: list[Part]
    stamp: str = ""
    """The size and date of a file that may be replaced under its name."""


class Chunk(Struct, frozen=True, array_like=True):
    """A range of a table's rows, and the files that those list."""

    number: int
    mark: str
    """It differs whenever the rows do."""
    parts: list[Part]
    files: Part | None = None
    lacking: list[str] = []
    """The listed files that were damaged or missing before they could be saved."""


class Round(Struct, frozen=True):
    site: str
    position: int
    time_ns: int
    overdue_ns: int
    computer: str
    codes: dict[str, str]
    """By the fingerprint of each public key, the code which shows that somebody holds its secret half."""
    pages: dict[str, list[Part]]
    """By table, such as `catalog.db/states`, the parts that list its chunks."""
    origins: dict[str, str]
    """Where each file came from that is no part of the data folder."""


class Envelope(Struct, frozen=True):
    """A round as it is stored: sealed with a key of its own, which the owners and the writer can get at."""

    format: int
    for_owners: bytes
    for_writer: bytes
    body: bytes

    @classmethod
    def around(cls, round_: Round, name: str, seed: bytes, public_keys: Sequence[str]) -> "Envelope":
        key = os.urandom(32)
        for_owners = pyrage.encrypt(key, recipients_of(public_keys))
        return cls(FORMAT, for_owners, seal(seed, name, key), seal(key, name, msgspec.msgpack.encode(round_)))

    @classmethod
    def fetch(cls, bucket: Bucket, name: str) -> "Envelope":
        if (stored := bucket.get(name)) is None:
            raise DamageError(f"{name} is missing")
        try:
            envelope = msgspec.msgpack.decode(stored, type=cls)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise DamageError(f"{name} was changed") from error
        return envelope

    def key_for(self, identity: Any) -> bytes | None:
        with suppress(pyrage.DecryptError, OSError):
            return bytes(pyrage.decrypt(self.for_owners, [identity]))
        return None

    def opened(self, name: str, key: bytes | None) -> Round:
        if self.format > FORMAT:
            raise StoreError(f"{name} is from a newer Vedette, or was changed. Upgrade Vedette.")
        if self.format != FORMAT or key is None or (body := unseal(key, name, self.body)) is None:
            raise DamageError(f"{name} was changed or swapped")
        return msgspec.msgpack.decode(body, type=Round)


def new_name(number: int) -> str:
    """No two writers choose the same name, so none overwrites a round, whatever the store allows."""
    return f"{ROUNDS}/{number:012d}-{secrets.token_hex(8)}"


def number_of(name: str) -> int:
    """Return a round's number, or 0 if the name is not that of a round."""
    digits, dash, _ = name.removeprefix(f"{ROUNDS}/").partition("-")
    return int(digits) if dash and len(digits) == 12 and digits.isdecimal() else 0


def list_rounds(bucket: Bucket, since: int = 0) -> list[Stored]:
    """Return the rounds from a number on, oldest first."""
    listed = bucket.list(ROUNDS, after=f"{ROUNDS}/{since:012d}" if since else None)
    return sorted(one for one in listed if number_of(one.name))


def fetch_page(bucket: Bucket, page: Part, table: str) -> list[Chunk]:
    return fetch_as(list[Chunk], bucket, page, f"the index of {table}")


def fetch_files(bucket: Bucket, chunk: Chunk, table: str) -> dict[str, File]:
    return fetch_as(dict[str, File], bucket, chunk.files, f"the index of {table}") if chunk.files else {}


def fingerprint(public_key: str) -> str:
    return sha256(public_key.lower().encode()).hexdigest()[:16]


def this_computer() -> str:
    """Return a name that a computer shares with its containers, until it starts again."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return str(round(psutil.boot_time()))
