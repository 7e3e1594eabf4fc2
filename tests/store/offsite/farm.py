"""A data folder that is backed up to a store in memory, on a clock of the test's."""

import sqlite3
from contextlib import closing, contextmanager

from tests.store.contents import add
from tests.support.buckets import MemoryBucket
from vedette.core.batch import State
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR, SECOND
from vedette.store import catalog, sql
from vedette.store.backup.encryption import new_key
from vedette.store.folder import Folder
from vedette.store.offsite.claims import Claims
from vedette.store.offsite.reader import Reader
from vedette.store.offsite.writer import Writer
from vedette.store.store import own_store

SECRET, PUBLIC = new_key()
START_NS = 20_000 * DAY


class Farm:
    def __init__(self, path, bucket=None):
        self.folder, self.now_ns = Folder(path), START_NS
        self.bucket = bucket or MemoryBucket(lambda: self.now_ns)

    @contextmanager
    def opened(self):
        with own_store(self.folder, lambda: self.now_ns) as self.store:
            self.forget()
            yield self

    def forget(self):
        """Leave the writer with only what is on the disk, as a kill does."""
        claims = Claims(self.folder.path)
        self.writer = Writer(self.folder, self.store.database, self.bucket, claims, lambda: self.now_ns)

    def save(self, keys=(PUBLIC,), outside=()):
        return self.writer.save(keys, HOUR, outside)

    def tidy(self):
        return self.writer.tidy(DAY)

    def read(self, device, *values, archived=False):
        series = self.store.series.add(Series(device, "heat"))
        times = [self.now_ns + SECOND * place for place in range(len(values))]
        add(self.store, [series] * len(values), times, values)
        self.now_ns += SECOND * len(values)
        if archived:
            self.store.archiver.archive(self.now_ns)

    def say(self, count, name="mode"):
        states = [State("pump", name, self.now_ns + place, f"gear {place}") for place in range(count)]
        self.now_ns += SECOND
        with self.store.database.write() as connection:
            catalog.add_states(connection, states)

    def photo(self, content):
        block = self.store.media.put("other", "yard", self.now_ns, content, "application/octet-stream")
        return self.store.media.path(block)

    def ask(self, query, secret=SECRET, number=None):
        with Reader(self.bucket, secret, number).stored_for(query, "UTC") as stored:
            return answer(stored, query)

    def restored(self, path, secret=SECRET):
        reader = Reader(self.bucket, secret)
        assert (reader.restore(path).lacking, reader.lost) == ([], [])
        return everything(path)


def answer(stored, query):
    with sql.query(stored, query, "UTC", True) as (_, rows):
        return list(rows)


def everything(folder):
    """Return the rows of both databases and the content of the other files, without the product's help."""
    found = {}
    for path in folder.rglob("*"):
        if path.suffix == ".db" and path.stat().st_size:
            with closing(sqlite3.connect(path)) as database:
                made = database.execute(
                    "SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'offsite%'"
                )
                for kind, name, statement in made.fetchall():
                    rows = (
                        database.execute(f'SELECT rowid, * FROM "{name}"').fetchall()
                        if kind == "table"
                        else ()
                    )
                    found[path.name, name] = statement, rows
        elif (
            path.is_file()
            and not path.match("*.db*")
            and path.name not in ("lock", "readers", "offsite.json")
        ):
            found[str(path.relative_to(folder))] = path.read_bytes()
    return found
