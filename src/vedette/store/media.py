"""Storing blocks, keeping those that matter, and deleting the others in time."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
import sqlalchemy as sa
from msgspec import Meta, structs

from vedette.core.errors import BusyError, LimitError, NotFoundError, StoreError
from vedette.core.files import make_folder, write_atomically
from vedette.core.settings import Duration, Section
from vedette.core.times import DAY, EARLIEST
from vedette.store import schema
from vedette.store.blocks import SUFFIXES, Block, Blocks, Kind, load_blocks
from vedette.store.database import Database
from vedette.store.keeper import IN_PLACE, FileKeeper
from vedette.store.retention import Calendar
from vedette.store.seals import Signer, seal_expiry, seal_photo

UNSETTLED = "unsettled"
MOST_FACTS_BYTES = 16_384
EXPIRED_AT_ONCE = 50  # Few, since the journal waits for the same database.

_row, _keep = schema.blocks.c, schema.keeps.c


class Retention(Section, frozen=True):
    """Limits one kind's blocks that are not kept. The first to arrive are the first to go."""

    age: Duration = Duration("30d")
    megabytes: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    """Without it, 2,000 for photos and 500 for each other kind."""

    def most_bytes(self, kind: Kind) -> int:
        return round((self.megabytes or (2000 if kind == "photo" else 500)) * 1e6)


class Media(Blocks):
    """Stores blocks for the folder's owner. Any thread may use it, and calls wait for the disk."""

    def __init__(
        self,
        database: Database,
        folder: Path,
        clock: Callable[[], int],
        host: Callable[[str], None] = lambda device: None,
        keeper: FileKeeper = IN_PLACE,
    ) -> None:
        """`host` raises an error for a device whose blocks belong elsewhere."""
        super().__init__(database, folder, keeper)
        self._host = host
        self.retention: Mapping[Kind, Retention] = {}
        with database.read() as connection:
            self.signer = Signer(connection)
        self.is_full = False
        """Whether the disk has no room to spare."""
        self._clock = clock
        self._calendar = Calendar(database, "media clock")
        self._lock = threading.RLock()
        self._unsettled = folder / UNSETTLED
        make_folder(self._unsettled)
        self._settle(self._marked())

    def put(
        self,
        kind: Kind,
        device: str,
        time_ns: int,
        content: bytes,
        content_type: str,
        place: str = "",
        view: str = "",
        facts: Mapping[str, Any] | None = None,
    ) -> Block:
        """Store a block safely and return it. If it was there already, the first stays and is returned."""
        self._host(device)
        digest = sha256(content).hexdigest()
        id_ = sha256(msgspec.json.encode([kind, device, time_ns, digest])).hexdigest()[:32]
        described = (id_, kind, device, time_ns, place, view, content_type, len(content), digest)
        block = Block(*described, self._clock(), dict(facts or {}))
        row = structs.asdict(block) | {"facts": _encoded(block.facts)}
        with self._lock:
            if stored := self.get(id_):
                return stored
            if self.is_full:
                raise BusyError("The server's disk is full.")
            self._keeper.check_reach()
            with self._changing([block]):
                make_folder(self.path(block).parent)
                write_atomically(self.path(block), content)
                self._keeper.keep(self.path(block))
                with self._database.write() as connection:
                    connection.execute(sa.insert(schema.blocks), row)
                    if kind == "photo":
                        seal_photo(connection, self.signer, block)
        return block

    def describe(self, id_: str, facts: Mapping[str, Any]) -> Block:
        """Add to a block's facts, or change some."""
        with self._lock:
            block = self._require(id_)
            block = structs.replace(block, facts={**block.facts, **facts})
            change = sa.update(schema.blocks).where(_row.id == id_).values(facts=_encoded(block.facts))
            with self._database.write() as connection:
                connection.execute(change)
        return block

    def keep(self, id_: str, reason: str, label: str = "") -> bool:
        """Spare a block for a reason like "incident:ID", and say if that is news. A repeat relabels it."""
        with self._lock:
            self._require(id_)
            is_new = reason not in self.reasons(id_)
            with self._database.write() as connection:
                schema.put(connection, schema.keeps, reason=reason, block=id_, label=label)
        return is_new

    def keep_instead(self, old: str, new: str, relabelled: Mapping[str, str]) -> None:
        """Have the blocks that are kept for one reason, if any, take the place of those kept for another."""
        with self._lock:
            if not (labels := self.labels(old)):
                return
            rows = [
                {"reason": new, "block": id_, "label": relabelled.get(one, one)}
                for id_, one in labels.items()
            ]
            with self._database.write() as connection:
                connection.execute(sa.delete(schema.keeps).where(_keep.reason.in_([old, new])))
                schema.put_all(connection, schema.keeps, rows)

    def release(self, reason: str, id_: str | None = None) -> None:
        """Stop keeping one block for the reason, or all blocks that are kept for it."""
        which = sa.true() if id_ is None else _keep.block == id_
        with self._database.write() as connection:
            connection.execute(sa.delete(schema.keeps).where(_keep.reason == reason, which))

    def expire(self) -> bool:
        """Delete some of what is past its retention. Whether there was any."""
        with self._lock:
            self._settle(self._marked())
            if self._calendar.doubts(now_ns := self._clock()):
                now_ns = EARLIEST
            else:
                self._calendar.believe(now_ns // DAY * DAY)
            due = [block for kind in get_args(Kind) for block in self._due(kind, now_ns)]
            if ids := [block.id for block in due]:
                with self._changing(due), self._database.write() as connection:
                    connection.execute(sa.delete(schema.blocks).where(_row.id.in_(ids)))
                    seal_expiry(connection, self.signer, due)
        return bool(due)

    def _due(self, kind: Kind, now_ns: int) -> Iterator[Block]:
        # Age counts from arrival: a camera's wrong clock must neither lose a photo nor keep it for ever.
        retention = self.retention.get(kind, Retention())
        routine = (_row.kind == kind) & _row.id.not_in(sa.select(_keep.block))
        with self._database.read() as connection:
            size = connection.scalar(sa.select(sa.func.sum(_row.size)).where(routine)) or 0
            query = sa.select(schema.blocks).where(routine).order_by(_row.stored_ns).limit(EXPIRED_AT_ONCE)
            oldest = load_blocks(connection, query)
        for block in oldest:
            if size > retention.most_bytes(kind) or block.stored_ns < now_ns - retention.age.ns:
                size -= block.size
                yield block

    def _require(self, id_: str) -> Block:
        if (block := self.get(id_)) is None:
            raise NotFoundError(f'Nothing is stored under "{id_}".')
        return block

    @contextmanager
    def _changing(self, blocks: Sequence[Block]) -> Iterator[None]:
        """Mark files that are changing. No others are removed, so an older catalog costs no photo."""
        try:
            for block in blocks:
                (self._unsettled / block.id).touch()
            self._keeper.keep_changes(self._unsettled)
            yield
        except OSError as error:
            raise StoreError(f"{self._folder}: {error.strerror}") from error
        finally:
            self._settle({block.id: [block.suffix] for block in blocks})

    def _marked(self) -> dict[str, Sequence[str]]:
        return {marker.name: SUFFIXES for marker in self._unsettled.glob("[0-9a-f]" * 32)}

    def _settle(self, marked: Mapping[str, Sequence[str]]) -> None:
        """Delete the files of unlisted blocks. Each id comes with the suffixes that its file may have."""
        with suppress(BusyError):  # The markers stay, for the next `expire`.
            for id_, suffixes in marked.items():
                if self.get(id_) is None:
                    folder = self._folder / id_[:2]
                    for orphan in {*folder.glob(f"{id_}.*"), *(folder / (id_ + one) for one in suffixes)}:
                        self._keeper.delete(orphan)
                (self._unsettled / id_).unlink(missing_ok=True)
            self._keeper.keep_changes(self._unsettled)


def _encoded(facts: Mapping[str, Any]) -> str:
    if len(encoded := msgspec.json.encode(facts)) > MOST_FACTS_BYTES:
        raise LimitError(f"A block's facts may take {MOST_FACTS_BYTES:,} bytes, and these take more.")
    return encoded.decode()
