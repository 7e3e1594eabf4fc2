"""The parts of a data folder, opened together."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from vedette.core.errors import BusyError, DiskError
from vedette.core.events import Events
from vedette.core.partitions import Partitions
from vedette.core.series_index import SeriesIndex
from vedette.formats.parquet import Parquet
from vedette.store import catalog, history, journal, schema, snapshots
from vedette.store.activity import Activity
from vedette.store.alerts import AlertLog
from vedette.store.archiver import Archiver
from vedette.store.budget import Budget, budget
from vedette.store.calibrations import Calibrations
from vedette.store.database import Database
from vedette.store.deferred import Deferred
from vedette.store.folder import Folder
from vedette.store.group_commit import GroupCommit
from vedette.store.history import History
from vedette.store.inbox import Inbox
from vedette.store.incidents import Incidents
from vedette.store.journal import Journal
from vedette.store.keeper import IN_PLACE, FileKeeper, holding_files
from vedette.store.loans import Borrower, Lender
from vedette.store.media import Media
from vedette.store.outbox import Outbox
from vedette.store.scratch import copy_database, scratch_folder
from vedette.store.sites import Sites
from vedette.store.snapshots import Name, Snapshots
from vedette.store.tokens import Tokens
from vedette.store.unread import Unread
from vedette.store.users import Users

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stored:
    """Holds the parts of a data folder that any process may read, beside a running server too."""

    database: Database
    series: SeriesIndex
    history: History


@dataclass(frozen=True, kw_only=True)
class FrontStore:
    """What it takes to let readings and people in. A cluster's front end has no more."""

    events: Events
    series: SeriesIndex
    site: str
    signing_key: bytes = field(repr=False)
    budget: Budget
    journal: GroupCommit
    activity: Activity
    tokens: Tokens
    users: Users
    deferred: Deferred = field(default_factory=Deferred)
    partitions: Partitions = field(default_factory=Partitions)
    common: Database | None = None
    """In a cluster, the database in which front ends keep what they know."""


@dataclass(frozen=True, kw_only=True)
class Store(Stored, FrontStore):
    """Holds the parts of a data folder that its one owner has."""

    folder: Folder
    keeper: FileKeeper
    unread: Unread
    journal: Journal
    archiver: Archiver
    snapshots: Snapshots
    alerts: AlertLog
    incidents: Incidents
    outbox: Outbox
    inbox: Inbox
    media: Media
    sites: Sites
    calibrations: Calibrations
    lender: Lender
    borrower: Borrower

    def watchers_position(self) -> int:
        """Return how far the journal may be trimmed. A snapshot from before that is of no use."""
        with self.database.read() as connection:
            return journal.position_of(connection, snapshots.CONSUMER)

    def save_watchers(self, changed: Iterable[tuple[Name, bytes]], position: int) -> None:
        self.snapshots.save(changed, position)
        with self.database.write() as connection:
            journal.save_position(connection, snapshots.CONSUMER, position)
        self.trim()

    def end_loans(self) -> None:
        self.lender.let_go()
        self.borrower.let_go()

    def trim(self) -> None:
        self.journal.trim(history.CONSUMER, snapshots.CONSUMER)


@contextmanager
def open_catalog(folder: Folder, create: bool = False) -> Iterator[Database]:
    """Open the catalog to write, even beside a server. The folder is owned only to create or upgrade it."""
    if create and not folder.exists:
        with folder.owned():
            pass
    folder.check()
    with closing(Database(folder.catalog)) as database:
        if not schema.is_current(database):
            with folder.owned():
                schema.migrate(database)
        yield database


@contextmanager
def read_catalog(folder: Folder) -> Iterator[Database]:
    """Open the catalog to read. An older one stays as it is, and a passing copy of it is upgraded."""
    folder.check()
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(folder.catalog, as_guest=True)))
        if not schema.is_current(database):
            size = sum(path.stat().st_size for path in folder.path.glob(f"{folder.catalog.name}*"))
            copy = Folder(stack.enter_context(scratch_folder(size))).catalog
            with closing(database), database.read() as connection:
                copy_database(connection, copy)
            database = stack.enter_context(closing(Database(copy)))
            schema.migrate(database, folder.catalog)
        yield database


@contextmanager
def read_store(folder: Folder) -> Iterator[Stored]:
    """Open the folder for reading, as it is at this moment."""
    folder.check()
    with holding_files(folder.history), read_catalog(folder) as database, closing(Parquet()) as parquet:
        with database.read() as connection:
            stored = Stored(
                database, catalog.load_series(connection), History(connection, folder.history, parquet)
            )
        yield stored


@contextmanager
def own_store(folder: Folder, clock: Callable[[], int] = time.time_ns) -> Iterator[Store]:
    allowed = budget()
    with ExitStack() as stack:
        stack.enter_context(folder.owned())
        with holding_files(folder.history):
            pass  # The lock's file is to belong to this account, and not to whoever reads first.
        database = stack.enter_context(closing(Database(folder.catalog)))
        schema.migrate(database)
        with database.read() as connection:
            series = catalog.load_series(connection)
        series.limit = allowed.series
        learned = stack.enter_context(closing(Snapshots(folder.snapshots)))
        store = assemble(stack, folder, database, series, Journal, learned, allowed, clock, Partitions())
        yield store
        store.journal.close()
        with tidying():
            store.archiver.archive(clock())
            store.trim()
            database.shrink()


@contextmanager
def tidying() -> Iterator[None]:
    """Let a full disk pass, for work at a stop that the next start can do from the journal."""
    try:
        yield
    except (DiskError, BusyError) as error:  # The closed journal refuses a series that is still unsaved.
        log.warning("The folder is left untidied, and what it has stored is safe. %s", error)


def assemble(
    stack: ExitStack,
    folder: Folder,
    database: Database,
    series: SeriesIndex,
    open_journal: Callable[[Database, SeriesIndex, journal.Listener, Events, Callable[[], int]], Journal],
    learned: Snapshots,
    allowed: Budget,
    clock: Callable[[], int],
    partitions: Partitions,
    keeper: FileKeeper = IN_PLACE,
) -> Store:
    """Build a store on whichever catalog and journal. `stack` closes the parts that are opened here."""
    with database.read() as connection:
        site = schema.meta_value(connection, "site")
        signing_key = schema.meta_value(connection, "signing key")
        parquet = stack.enter_context(closing(Parquet(frugal=True)))
        readings = History(connection, folder.history, parquet, keeper)
    events = Events()
    return Store(
        folder=folder,
        keeper=keeper,
        unread=Unread(database, readings),
        events=events,
        database=database,
        series=series,
        history=readings,
        site=site.decode(),
        signing_key=signing_key,
        budget=allowed,
        journal=stack.enter_context(closing(open_journal(database, series, readings.follow, events, clock))),
        archiver=Archiver(database, readings, events, clock()),
        snapshots=learned,
        calibrations=Calibrations(database, readings),
        alerts=AlertLog(database, series),
        incidents=Incidents(database),
        outbox=Outbox(database),
        activity=Activity(database),
        tokens=Tokens(database),
        users=Users(database),
        inbox=Inbox(folder.inbox),
        media=Media(database, folder.media, clock, partitions.host, keeper),
        partitions=partitions,
        lender=Lender(readings, partitions),
        borrower=stack.enter_context(closing(Borrower(partitions))),
        sites=Sites(database),
    )
