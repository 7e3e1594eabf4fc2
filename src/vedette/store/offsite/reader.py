"""Reads a backup with one of its keys. It writes nothing to the store, so any number may at once."""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs
import sqlalchemy as sa

from vedette.core.errors import InputError, StoreError
from vedette.core.files import make_folder, replacing, write_atomically
from vedette.core.worker import thread_pool
from vedette.store import history, journal, schema, snapshots, sql
from vedette.store.backup.archive import PLAIN_NAME, Contents, absent_files
from vedette.store.backup.encryption import identities_in
from vedette.store.backup.listing import Sums
from vedette.store.bucket import Address, Bucket
from vedette.store.database import Database
from vedette.store.folder import Folder
from vedette.store.offsite.claims import Claims, inode_of
from vedette.store.offsite.marks import SCHEMA, rows_a_chunk
from vedette.store.offsite.parts import DamageError, fetch
from vedette.store.offsite.rounds import (
    LOOSE,
    Chunk,
    Envelope,
    File,
    fetch_files,
    fetch_page,
    fingerprint,
    list_rounds,
    number_of,
    this_computer,
)
from vedette.store.offsite.rows import put_content
from vedette.store.scratch import scratch_folder
from vedette.store.store import Stored, read_store

AT_ONCE = 8
CATALOG, SNAPSHOTS = "catalog.db", "watchers.db"
_JOURNAL = f"{CATALOG}/journal"
_FOR_ANY_QUERY = "alembic_version", "meta", "positions", "routes", "segments", "series", "strikes"

Item = TypeVar("Item")
Result = TypeVar("Result")


class Seen(msgspec.Struct):
    """The newest round that this computer has read at an address, by which it can tell a rollback."""

    site: str
    number: int


class _Memory:
    def __init__(self, address: Address) -> None:
        folder = platformdirs.user_state_path("vedette-offsite", appauthor=False)
        self._path = folder / f"{sha256(str(address).encode()).hexdigest()[:16]}.json"
        self._seen: Seen | None = None
        with suppress(OSError, msgspec.DecodeError):
            self._seen = msgspec.json.decode(self._path.read_bytes(), type=Seen)

    def compare(self, site: str | None, number: int) -> None:
        """Note the newest round. Raise DamageError if the store now denies one that was read before."""
        seen = self._seen
        remedy = f"--round reads it all the same. If the backup was begun anew, delete {self._path}"
        if seen and site not in (None, seen.site):
            raise DamageError(f"it is of another site than the one that this computer read there. {remedy}")
        if seen and number < seen.number:
            what = f"it was rolled back to round {number}" if number else "all its rounds are gone"
            raise DamageError(f"{what}, though this computer has read round {seen.number}. {remedy}")
        if site and seen != Seen(site, number):
            with suppress(OSError):  # A computer without a home folder can still read.
                make_folder(self._path.parent)
                write_atomically(self._path, msgspec.json.encode(Seen(site, number)))


class Reader:
    """Reads one round, which is the newest unless a number is given."""

    def __init__(self, bucket: Bucket, key_file: str, number: int | None = None) -> None:
        self._bucket = bucket
        self.lost: list[str] = []
        """What was wrong with each file that a restore had to go without."""
        if not (identities := identities_in(key_file)):
            raise InputError("The key's file has no secret key. It must be one from `vedette backup-key`.")
        # This is read first, or another reader on this computer could note a round that the list lacks.
        memory = _Memory(bucket.address)
        names = [one.name for one in list_rounds(bucket)]
        wanted = [name for name in names if number in (None, number_of(name))]
        if not wanted:
            if number is None:
                memory.compare(None, 0)
            held = f"only rounds {number_of(names[0])} to {number_of(names[-1])}" if names else "no backup"
            raise InputError(f"{bucket.address} has {f'no round {number}, and ' if number else ''}{held}.")
        self.name, self.number, self.is_newest = wanted[-1], number_of(wanted[-1]), wanted[-1] == names[-1]
        envelope = Envelope.fetch(bucket, self.name)
        opening = ((key, one) for one in identities if (key := envelope.key_for(one)))
        if (opened := next(opening, None)) is None:
            raise InputError(
                f"The key doesn't open round {self.number} at {bucket.address}. It is the wrong key, the "
                "keys were replaced, or the round was changed. --round reads an earlier one."
            )
        self._key, self._fingerprint = opened[0], fingerprint(str(opened[1].to_public()))
        self.round = envelope.opened(self.name, self._key)
        if number is None:
            memory.compare(self.round.site, self.number)

    @property
    def code(self) -> str | None:
        """Return the code which shows that the key is held elsewhere, unless this computer is the writer."""
        return None if self.round.computer == this_computer() else self.round.codes.get(self._fingerprint)

    def restore(self, into: Path, with_files: bool = True) -> Contents:
        """Fetch and check everything. A lost file is only named, but nothing stands in for the catalog."""
        make_folder(into)
        chunks = self._chunks(self.round.pages)
        self._build(into / CATALOG, chunks)
        try:
            self._build(into / SNAPSHOTS, chunks)
        except DamageError as error:  # It can all be learned again.
            self.lost.append(str(error))
            (into / SNAPSHOTS).unlink()
        files = self._files(chunks)
        sums, size = dict[str, Sums](), sum(path.stat().st_size for path in into.glob("*.db"))
        saving = _in_order(lambda name: self._try(name, files[name], into if with_files else None), files)
        for name, outcome in zip(files, saving, strict=True):
            if isinstance(outcome, DamageError):
                self.lost.append(str(outcome))
            else:
                sums[name], size = outcome[0], size + outcome[1]
        never = {name for some in chunks.values() for chunk in some for name in chunk.lacking}
        lacking = [
            one for one in absent_files(into / CATALOG, sums) if one.name in never or one.name in files
        ]
        return Contents(len(sums) + len(list(into.glob("*.db"))), size, lacking, [])

    def leave_claim(self, folder: Path, take_over: bool) -> None:
        """Note in a restored folder which round it carries on from, and whether it may write at once."""
        Claims(folder).change(
            str(self._bucket.address),
            folder=inode_of(Folder(folder)) if take_over else 0,
            site=self.round.site,
            position=self.round.position,
            rounds=[self.name],
            number=self.number,
            inherited={self.name: self._key},
            since_ns=self.round.time_ns,
            saved_ns=self.round.time_ns,
            keys=sorted(self.round.codes),
            confirmed=[self._fingerprint] if self.code else [],
        )

    @contextmanager
    def stored_for(self, query: str, timezone: str) -> Iterator[Stored]:
        """Fetch as much of the round as a query may need, into a folder that lasts for the block."""
        names = SCHEMA, *_FOR_ANY_QUERY, *sql.large_tables_in(query), "journal"
        chunks = self._chunks([*(f"{CATALOG}/{name}" for name in names), LOOSE])
        files, records = self._files(chunks), chunks.pop(_JOURNAL)
        with scratch_folder(0) as scratch:
            folder = Folder(scratch)
            self._save("FORMAT", files["FORMAT"], scratch)
            self._build(folder.catalog, chunks)
            with closing(Database(folder.catalog)) as catalog, catalog.write() as connection:
                first = journal.position_of(connection, history.CONSUMER) // rows_a_chunk("journal")
                self._fill(connection, {_JOURNAL: [one for one in records if one.number >= first]})
                # A file that was set aside there may be whole here, and otherwise a query must fail for it.
                connection.execute(sa.update(schema.segments).values(damaged_ns=None))
            with read_store(folder) as stored:
                needed = sql.files_for(stored, query, timezone)
                wanted = [f"{folder.history.name}/{one.name}" for one in needed]
                if never := [name for name in wanted if name not in files]:
                    raise StoreError(
                        f"The query needs {never[0]}, which was damaged before it could be saved."
                    )
                list(_in_order(lambda name: self._save(name, files[name], scratch), wanted))
                stored.history.replace(needed)
                yield stored

    def _chunks(self, tables: Iterable[str]) -> dict[str, list[Chunk]]:
        chunks: dict[str, list[Chunk]] = {table: [] for table in tables}
        pages = [(page, table) for table in chunks for page in self.round.pages.get(table, ())]
        for (_, table), some in zip(
            pages, _in_order(lambda one: fetch_page(self._bucket, *one), pages), strict=True
        ):
            chunks[table] += some
        return chunks

    def _files(self, chunks: dict[str, list[Chunk]]) -> dict[str, File]:
        lists = [(chunk, table) for table, some in chunks.items() for chunk in some if chunk.files]
        fetched = _in_order(lambda one: fetch_files(self._bucket, *one), lists)
        return {name: file for some in fetched for name, file in some.items()}

    def _build(self, path: Path, chunks: dict[str, list[Chunk]]) -> None:
        own = sorted(
            (table for table in chunks if table.startswith(f"{path.name}/")),
            key=lambda table: SCHEMA not in table,
        )
        if own:
            database = Database(path) if path.name == CATALOG else Database(path, snapshots.PAGE_BYTES)
            with closing(database), database.write() as connection:
                self._fill(connection, {table: chunks[table] for table in own})

    def _fill(self, connection: sa.Connection, chunks: dict[str, list[Chunk]]) -> None:
        parts = [(part, table) for table, some in chunks.items() for chunk in some for part in chunk.parts]
        for (_, table), content in zip(
            parts, _in_order(lambda one: fetch(self._bucket, *one), parts), strict=True
        ):
            put_content(connection, table.partition("/")[2], content)

    def _try(self, name: str, file: File, into: Path | None) -> tuple[Sums, int] | DamageError:
        try:
            return self._save(name, file, into)
        except DamageError as error:
            if name == "FORMAT":
                raise
            return error

    def _save(self, name: str, file: File, into: Path | None) -> tuple[Sums, int]:
        """Fetch a file, and return its checksums and its size."""
        if not PLAIN_NAME.fullmatch(name):
            raise DamageError(f'it holds "{name}", which is no name of a file in a data folder')
        digest, crc32, size = sha256(), 0, 0
        with ExitStack() as stack:
            if into:
                make_folder((into / name).parent)
                (draft := stack.enter_context(replacing(into / name))).touch(mode=0o600)
                out = stack.enter_context(draft.open("wb"))
            for piece in (fetch(self._bucket, part, name) for part in file.parts):
                digest.update(piece)
                crc32, size = zlib.crc32(piece, crc32), size + len(piece)
                if into:
                    out.write(piece)
        return Sums(digest.hexdigest(), crc32), size


def _in_order(job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield the results in order, while a few of the next are fetched."""
    with thread_pool("fetching", AT_ONCE) as threads:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(threads.submit(job, item))
            if len(waiting) > AT_ONCE:
                yield waiting.popleft().result()
        yield from (one.result() for one in waiting)
