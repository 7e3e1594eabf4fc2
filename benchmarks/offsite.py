"""The off-site backup of a history and of one ten times as large, on SeaweedFS, beside `vedette backup`."""

import io
import os
import statistics
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import psutil

from benchmarks.history import fill
from benchmarks.measure import report, seconds
from tests.support.folders import scratch
from tests.support.seaweed import CREDENTIALS, Seaweed, set_up_backup
from tests.support.servers import Server, eventually
from tests.support.sites import open_site
from vedette.core.batch import Batch, State
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR, SECOND
from vedette.store import catalog
from vedette.store.backup.archive import write_backup
from vedette.store.backup.encryption import new_key
from vedette.store.bucket import Address, Bucket
from vedette.store.folder import Folder
from vedette.store.offsite.claims import Claims
from vedette.store.offsite.marks import start_marking, stop_marking
from vedette.store.offsite.reader import Reader
from vedette.store.offsite.writer import Writer
from vedette.store.store import own_store

SERIES, ROWS, STATES, PHOTOS, PHOTO_BYTES = 100, 20_000, 50_000, 200, 20_000
ROUNDS = 9
SECRET, PUBLIC = new_key()
QUERIES = {
    "the last day": "SELECT avg(value) FROM readings WHERE time > now() - INTERVAL 1 DAY",
    "one device": "SELECT avg(value) FROM readings WHERE device = 'sensor-7'",
    "everything": "SELECT avg(value) FROM readings",
}


class Metered(Bucket):
    def __init__(self, url):
        super().__init__(Address.parse(url), CREDENTIALS)
        self.sent, self.fetched = [], []

    def put(self, name, content):
        self.sent.append(len(content))
        super().put(name, content)

    def get(self, name):
        self.fetched.append(len((content := super().get(name)) or b""))
        return content


@contextmanager
def cost(bucket):
    bucket.sent, bucket.fetched, spent = [], [], SimpleNamespace()
    written, cpu_s = psutil.Process().io_counters().write_bytes, time.process_time()
    yield spent
    spent.cpu_s = time.process_time() - cpu_s
    spent.written = psutil.Process().io_counters().write_bytes - written
    spent.sent, spent.puts, spent.fetched = sum(bucket.sent), len(bucket.sent), sum(bucket.fetched)


def add_states(store, count, time_ns):
    states = [
        State(f"sensor-{n % SERIES}", "mode", time_ns + n * SECOND, f"gear {n % 7}") for n in range(count)
    ]
    with store.database.write() as connection:
        catalog.add_states(connection, states)


def add_photo(store, random):
    store.media.put("other", "yard", time.time_ns(), random.bytes(PHOTO_BYTES), "application/octet-stream")


def five_minutes(store, random, time_ns):
    """Each series reports every ten seconds, in a commit a second. Five states change, and a photo comes."""
    for second in range(300):
        ids = np.arange(second % 10, SERIES, 10)
        batch = Batch.of(ids, [time_ns + second * SECOND] * len(ids), random.normal(20, 3, len(ids)).round(2))
        store.journal.append(Readings(batch, arrived_ns=time_ns + second * SECOND)).result()
    add_states(store, 5, time_ns)
    add_photo(store, random)


def rounds(folder, bucket, scale):
    random, now_ns = np.random.default_rng(0), time.time_ns()
    with own_store(folder) as store:
        add_states(store, STATES * scale, now_ns - 30 * DAY)
        for _ in range(PHOTOS * scale):
            add_photo(store, random)
        writer, usual = Writer(folder, store.database, bucket, Claims(folder.path), time.time_ns), []
        with cost(bucket) as first:
            writer.save([PUBLIC], HOUR)
        for place in range(ROUNDS):
            five_minutes(store, random, now_ns + 300 * place * SECOND)
            with cost(bucket) as spent:
                writer.save([PUBLIC], HOUR)
            usual.append(vars(spent))
        with cost(bucket) as upkeep:
            assert not writer.tidy(DAY)
        with cost(bucket) as whole:
            write_backup(folder, archive := io.BytesIO())
    median = SimpleNamespace(**{name: statistics.median(one[name] for one in usual) for name in usual[0]})
    report("    `vedette backup`", f"{whole.cpu_s:.2f} CPU s, {archive.tell() / 1e6:.1f} MB")
    report("    the first round", f"{first.cpu_s:.2f} CPU s, {first.sent / 1e6:.1f} MB sent")
    report(
        "    a round after five minutes, median",
        f"{median.cpu_s:.3f} CPU s, {median.sent / 1e3:.0f} kB in {median.puts} objects, "
        f"{median.written / 1e3:.0f} kB written here",
    )
    report("    an audit with pruning", f"{upkeep.cpu_s:.2f} CPU s, {upkeep.fetched / 1e6:.1f} MB fetched")


def a_day(folder, bucket):
    """With learning, archiving and merging, on a clock that leaps. Each five minutes are one commit."""
    random, now_ns, sent = np.random.default_rng(0), time.time_ns(), 0
    with open_site(folder, lambda: now_ns) as site:
        store = site.store
        ids = [store.series.add(Series(f"sensor-{number}", "air.heat")) for number in range(SERIES)]
        writer = Writer(folder, store.database, bucket, Claims(folder.path), time.time_ns)
        for _ in range(288):
            times_ns = np.repeat(now_ns + 10 * SECOND * np.arange(30), SERIES)
            now_ns += 300 * SECOND
            batch = Batch.of(np.tile(ids, 30), times_ns, random.normal(20, 3, len(times_ns)).round(2))
            store.journal.append(Readings(batch, arrived_ns=now_ns)).result()
            site.catch_up()
            sent += writer.save([PUBLIC], HOUR).sent_bytes
    report("A new site's day of readings alone", f"{sent / 1e6:.0f} MB in {len(bucket.sent):,} objects")


def marking(folder):
    """What the triggers add to the one kind of ingest that fires them."""
    taken_s = []
    with own_store(folder) as store:
        for place, prepare in enumerate((stop_marking, start_marking)):
            prepare(store.database)
            started_s = time.process_time()
            add_states(store, STATES, (10_000 + 100 * place) * DAY)
            taken_s.append(1e6 * (time.process_time() - started_s) / STATES)
    report("Storing a change of state", "{:.0f} µs without a backup, {:.0f} µs with one".format(*taken_s))


def reads(bucket, into):
    for what, query in QUERIES.items():
        with cost(bucket) as spent, Reader(bucket, SECRET).stored_for(query, "UTC"):
            pass
        report(f"    a query of {what}", f"{spent.fetched / 1e6:.1f} MB fetched")
    with cost(bucket) as spent:
        assert not Reader(bucket, SECRET).restore(into).lacking
    report("    a restore", f"{spent.cpu_s:.1f} CPU s")


def writes_beside_a_first_round(folder, url):
    def write_ms():
        time.sleep(0.01)
        return 1e3 * seconds(lambda: server.http.post("/write", content="probe value=1").raise_for_status())

    (settings := folder.path.with_suffix(".toml")).touch()
    with Server(folder.path, "--config", settings) as server:
        eventually(lambda: server.get("/health")["backlog"] == 0, 600)
        alone, beside = [write_ms() for _ in range(300)], []
        set_up_backup(settings, url, PUBLIC)
        while not server.get("/api/offsite")["round"]:
            beside += (write_ms() for _ in range(20))
    for what, taken in (("alone", alone), ("beside a first round", beside)):
        report(
            f"    a write {what}",
            "{:.1f} ms median, {:.0f} ms at the 99th percentile".format(*np.percentile(taken, [50, 99])),
        )


def main():
    with scratch() as place, Seaweed(place) as store:
        os.environ["XDG_STATE_HOME"] = str(place)
        for scale in (1, 10):
            print(
                f"{SERIES * ROWS * scale:,} readings, {STATES * scale:,} states and {PHOTOS * scale:,} photos"
            )
            folder, bucket = Folder(place / f"data-{scale}"), Metered(store.new_url())
            fill(folder.path, ROWS * scale, SERIES, 10)
            rounds(folder, bucket, scale)
            reads(bucket, place / f"restored-{scale}")
            if scale == 1:
                writes_beside_a_first_round(folder, store.new_url())
        marking(Folder(place / "states"))
        a_day(Folder(place / "day"), Metered(store.new_url()))
