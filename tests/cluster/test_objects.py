"""A cluster whose files are in a real S3 store, and backups of a running cluster."""

import tarfile
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import httpx
import numpy as np
import pytest
from typer.testing import CliRunner

from tests.support.clusters import PATIENCE_S, Nodes, environment, patiently
from tests.support.seaweed import Seaweed, open_bucket
from tests.support.servers import eventually
from vedette.cli.main import app
from vedette.core.batch import Batch
from vedette.core.errors import BusyError, DiskError, InputError, NotFoundError, StoreError
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.formats.parquet import Parquet, Selection
from vedette.store.bucket import BucketError
from vedette.store.folder import Folder
from vedette.store.moving import Move
from vedette.store.store import own_store

pytestmark = pytest.mark.cluster

SETTINGS = """
timezone = "UTC"
rule = [{ name = "Too warm", metric = "heat", above = 90 }]
"""
START = int(time.time()) - 3600


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as running:
        yield running


def new_bucket(seaweed):
    return open_bucket(seaweed.new_url())  # A brisk one would give up on a busy machine.


def vedette(where, *arguments):
    """Return what a command says. A busy machine may make NATS late, and then it is tried again."""

    given, variables = list(map(str, arguments)), environment(where)
    done = patiently(
        lambda: CliRunner().invoke(app, given, env=variables, catch_exceptions=False), BusyError, BucketError
    )
    assert done.exit_code == 0, done.output
    return " ".join(done.stderr.split())


def add(store, *times_s):
    id_ = store.series.add(Series("cellar", "heat"))
    times_ns = (START + np.array(times_s)) * 10**9
    store.journal.append(Readings(Batch.of(np.full(len(times_s), id_), times_ns, times_s))).result()


def values(store):
    return Batch.join(list(store.history.view.read(Selection()))).values.tolist()


def claim(cluster, partition=0):
    from vedette.cluster import leases

    return cluster.store(partition, leases.claim(cluster.common, cluster.process, partition))


@pytest.fixture
def moved(engines, seaweed, tmp_path):
    """A data folder with readings, a photo and a plan, moved into a bucket."""
    from vedette.cluster.cluster import Cluster
    from vedette.cluster.founding import found

    folder, where = Folder(tmp_path / "data"), engines.whereabouts(new_bucket(seaweed))
    with own_store(folder) as store:
        add(store, 1, 3, 5)
        photo = store.media.put("photo", "cellar", 1, b"a photo", "image/jpeg")
    folder.plans.mkdir()
    (folder.plans / "cellar.webp").write_bytes(b"a plan")
    patiently(lambda: found(where, SETTINGS.encode(), 1, 3, folder), BusyError, BucketError)
    with closing(Cluster(where)) as cluster:
        yield SimpleNamespace(cluster=cluster, bucket=where.shared, photo=photo)


def history_in(bucket):
    return {one.name for one in bucket.list("partition-0/history")}


def test_the_next_worker_has_every_file_and_the_one_before_can_change_none(moved):
    with claim(moved.cluster) as old:
        add(old, 7)
        old.archiver.archive(time.time_ns())
        (plan := old.folder.plans / "cellar.webp").write_bytes(b"a new plan")
        old.keeper.keep_changes(old.folder.plans)
        with claim(moved.cluster) as new:
            plan.write_bytes(b"a stale plan")
            with pytest.raises(BusyError, match="changing hands"):
                old.keeper.keep_changes(old.folder.plans)
            with pytest.raises(BusyError, match="changing hands"):
                old.keeper.delete(old.media.path(moved.photo))
            assert values(new) == [1, 3, 5, 7]
            assert new.media.read(moved.photo) == b"a photo"
    with claim(moved.cluster) as last:
        assert (last.folder.plans / "cellar.webp").read_bytes() == b"a new plan"
    assert not last.folder.path.exists()


def test_a_bad_copy_is_fetched_again_and_only_a_bad_object_is_set_aside_until_it_is_back(moved):
    [name], minute = history_in(moved.bucket), 60 * 10**9
    good = moved.bucket.get(name)
    with claim(moved.cluster) as store:
        [path] = store.history.view.paths(Selection())
        path.write_bytes(b"rot")
        assert values(store) == [1, 3, 5]
        moved.bucket.delete([name])
        store.archiver.damage.step(minute)
        assert moved.bucket.get(name) == good

        store.keeper.drop_copy(path)
        moved.bucket.put(name, b"rot")
        assert values(store) == []
        assert store.archiver.damage.step(2 * minute)
        before = moved.cluster.bucket.times("partition-0")
        eventually(
            lambda: moved.bucket.put(name, good) or moved.cluster.bucket.times("partition-0") != before
        )
        assert store.archiver.damage.step(3 * minute)
        assert values(store) == [1, 3, 5]


def test_a_store_that_has_nothing_is_an_outage_and_what_was_missed_is_made_up(moved):
    with claim(moved.cluster) as store:
        marker, [name] = moved.bucket.get("CLUSTER"), history_in(moved.bucket)
        content = moved.bucket.get(name)
        moved.bucket.delete(["CLUSTER", name])
        add(store, 2, 3, 9)
        for call in (
            lambda: values(store),
            lambda: store.archiver.archive(time.time_ns()),
            lambda: store.media.read(moved.photo),
            lambda: store.media.put("photo", "cellar", 2, b"another", "image/jpeg"),
        ):
            with pytest.raises(BusyError, match="doesn't have this cluster's"):
                call()
        assert store.history.current()["last_value"].tolist() == [9]
        assert list(store.unread.read_or_note(np.array([0], np.int32))) == []

        moved.bucket.put(name, content)
        moved.bucket.put("CLUSTER", marker)
        moved.cluster.bucket.probe()
        assert values(store) == [1, 2, 3, 5, 9]
        assert store.history.current()["count"].tolist() == [5]
        relearned = []
        for _ in range(2):
            store.unread.make_up(relearned.append)
        assert relearned == [{0}]


def test_what_a_store_in_trouble_answers_condemns_no_file_and_earns_no_all_clear(moved, monkeypatch):
    from vedette.cluster.shares import CALM_S, WatchedBucket

    bucket, get, minute = moved.bucket, moved.bucket.get, 60 * 10**9
    with claim(moved.cluster) as store:
        for read in (lambda: values(store), lambda: store.media.read(moved.photo)):
            moved.cluster.bucket.probe()
            with monkeypatch.context() as patch, pytest.raises(BusyError, match="this cluster's"):
                patch.setattr(bucket, "get", lambda _: b"<h1>Back soon</h1>")
                read()
        moved.cluster.bucket.probe()
        assert store.media.read(moved.photo) == b"a photo"

        with monkeypatch.context() as patch:  # It lists the file, and doesn't find it yet.
            patch.setattr(bucket, "get", lambda name: get(name) if name == "CLUSTER" else None)
            assert values(store) == []
            store.archiver.damage.step(minute)
        store.archiver.damage.step(2 * minute)
        assert values(store) == [1, 3, 5]

    now_s = [0]
    watched = WatchedBucket(bucket, get("CLUSTER").decode().strip(), lambda: now_s[0])
    with monkeypatch.context() as patch:
        patch.setattr(bucket, "put", Mock(side_effect=BucketError("It is full.")))
        with pytest.raises(BusyError):
            watched.put("photo", b"")
        for now_s[0] in range(0, 3 * int(CALM_S), 5):
            watched.recover()
            assert not watched.is_well
        assert watched.outage_s > CALM_S and watched.get("CLUSTER")
    now_s[0] += 2 * CALM_S
    watched.recover()
    assert watched.is_well


def test_a_founding_that_lacks_room_or_its_store_makes_no_cluster_and_can_be_repeated(
    engines, seaweed, tmp_path, monkeypatch
):
    from vedette.cluster.cluster import Cluster
    from vedette.cluster.founding import found

    folder, where = Folder(tmp_path / "data"), engines.whereabouts(new_bucket(seaweed))

    def found_it():
        patiently(lambda: found(where, b"", 1, 3, folder), BusyError)

    with monkeypatch.context() as patch:
        patch.setattr(Parquet, "write", Mock(side_effect=DiskError(tmp_path, "No space left on device")))
        with own_store(folder) as store:
            add(store, 1, 3)
        with pytest.raises(StoreError, match="disk full"):
            found_it()

    def refuse_the_last(name, content, put=where.shared.put):
        if name == "CLUSTER":
            raise BucketError("It is down.")
        put(name, content)

    with monkeypatch.context() as patch, pytest.raises(BucketError):
        patch.setattr(where.shared, "put", refuse_the_last)
        found_it()
    found_it()
    with closing(Cluster(where)) as cluster, claim(cluster) as store:
        assert values(store) == [1, 3]


def test_the_cache_drops_what_is_idle_beyond_its_bound(moved, tmp_path, monkeypatch):
    from vedette.cluster.keepers import IN_USE_S, BucketKeeper

    now_s, root = [0], tmp_path / "partition-0"
    root.mkdir()
    keeper = BucketKeeper(moved.cluster.catalog(0), moved.cluster.bucket, root, 25, lambda: now_s[0])
    paths = [root / name for name in "abcd"]
    for path in paths:
        path.write_bytes(bytes(10))
        keeper.keep(path)
    keeper.trim()
    assert all(path.exists() for path in paths)
    now_s[0] += IN_USE_S
    assert keeper.fetch(paths[0]).exists()
    keeper.trim()
    assert [path.exists() for path in paths] == [True, False, False, True]
    assert keeper.fetch(paths[1]).read_bytes() == bytes(10)
    assert not paths[3].exists()

    def slowly(name, get=moved.bucket.get):
        now_s[0] += IN_USE_S
        return get(name)

    monkeypatch.setattr(moved.bucket, "get", slowly)
    assert all(map(Path.exists, [keeper.fetch(path) for path in paths]))


def test_nothing_is_deleted_during_a_backup_and_the_next_worker_catches_up(moved):
    from vedette.cluster.holds import Hold, holding, is_held
    from vedette.store.media import Retention

    before, name = history_in(moved.bucket), f"partition-0/media/{moved.photo.file}"
    with claim(moved.cluster) as store, holding(moved.cluster.engine, Hold.FILES):
        store.media.retention = {"photo": Retention(megabytes=1e-6)}
        assert store.media.expire()
        store.archiver.move({0: Move(None)}, time.time_ns())
        store.archiver.archive(time.time_ns())
        assert history_in(moved.bucket) == before
        assert moved.bucket.get(name) == b"a photo"
    eventually(lambda: not is_held(moved.cluster.common, Hold.FILES))
    with claim(moved.cluster) as store:
        store.archiver.archive(time.time_ns())
        assert not history_in(moved.bucket)
        with pytest.raises(NotFoundError):
            store.media.read(moved.photo)


def test_a_cluster_watches_through_an_outage_and_its_backup_makes_another(engines, seaweed, moved, tmp_path):
    from vedette.cluster.cluster import Cluster

    where, backup = engines.whereabouts(new_bucket(seaweed)), tmp_path / "cluster.tar"
    (settings := tmp_path / "settings.toml").write_text(SETTINGS)
    vedette(where, "cluster", "init", "--config", settings, "--partitions", 2, "--move", tmp_path / "data")
    sheds = [f"shed-{number}" for number in range(4)]

    def send(front, devices, value, time_s):
        rows = [{"device": one, "metric": "heat", "value": value, "time": time_s} for one in devices]
        front.http.post("/api/readings", json=rows).raise_for_status()

    def alerts(front, kind):
        return {one["id"] for one in front.get("/api/alerts") if one["kind"] == kind}

    def readings(front, device):
        return front.get("/api/readings", device=device, metric="heat")["values"]

    with Nodes(where, logs=tmp_path) as nodes:
        seaweed.kill()
        try:
            front, worker = nodes.start("front", "worker")
            token = front.http.post("/api/tokens", json={"role": "viewer"}).json()["token"]
            send(front, ["cellar"], 2, START + 2)  # Only the file can tell whether it is a repeat.
            send(front, ["cellar", *sheds], 95, time.time())
            eventually(lambda: len(alerts(front, "rule")) == 5, PATIENCE_S)
            eventually(lambda: alerts(front, "store out of reach"), PATIENCE_S)
            refused = httpx.get(
                f"{front.url}/api/readings?device=cellar&metric=heat",
                headers=front.http.headers,
                timeout=PATIENCE_S,
                trust_env=False,
            )
            assert refused.status_code == 503
        finally:
            seaweed.start()
        assert readings(front, "cellar") == [1, 2, 3, 5, 95]
        assert not alerts(front, "damaged")
        told = alerts(front, "rule")
        worker.kill()
        send(front, sheds, 50, START + 50)  # Only NATS has these.
        front.http.post("/write", content='door,host=shed-0 mode="open"').raise_for_status()
        vedette(where, "backup", backup)

    with tarfile.open(backup) as archive:
        assert archive.extractfile("partition-0/plans/cellar.webp").read() == b"a plan"
    assert "is whole" in vedette(where, "restore", backup, "--check")
    with pytest.raises(InputError, match="a cluster already"):
        vedette(where, "restore", backup)
    with pytest.raises(InputError, match="a cluster's backup"):
        vedette(where, "restore", backup, "--data", tmp_path / "one")

    # From a bucket to a folder, and from that, while it runs, to a bucket again.
    vedette(where := engines.whereabouts(tmp_path / "shared"), "restore", backup)
    assert where.settings.read_text() == SETTINGS
    with Nodes(where, logs=tmp_path) as nodes:
        front, _ = nodes.start("front", "worker")
        front.settle()
        assert [readings(front, one) for one in ["cellar", *sheds]] == [[1, 2, 3, 5, 95], *[[50, 95]] * 4]
        assert alerts(front, "rule") == told
        assert not alerts(front, "memory lost")
        assert front.client(token).get(f"/api/photos/{moved.photo.id}/file").content == b"a photo"
        assert "open" in front.http.post("/api/sql", content="SELECT text FROM states").text
        vedette(where, "backup", backup)
    vedette(where := engines.whereabouts(new_bucket(seaweed)), "restore", backup)
    with closing(Cluster(where)) as cluster, claim(cluster) as first, claim(cluster, 1) as second:
        assert sorted(values(first) + values(second)) == [1, 2, 3, 5, *[50] * 4, *[95] * 5]
        assert first.media.read(moved.photo) == b"a photo"


def test_settings_and_their_models_reach_every_process_and_a_restored_cluster(
    engines, seaweed, moved, tmp_path
):
    from vedette.cluster.cluster import Cluster

    where, backup = moved.cluster.where, tmp_path / "cluster.tar"
    rows = [
        f"{heat},{'hot' if heat > 60 else 'normal'}" for heat in np.random.default_rng(0).uniform(0, 99, 80)
    ]
    (table := tmp_path / "rows.csv").write_text("\n".join(["heat,label", *rows]))
    (tmp_path / "models").mkdir()
    vedette(
        where,
        "train",
        table,
        "--label",
        "label",
        "--method",
        "threshold",
        "--out",
        tmp_path / "models/a.model",
    )
    (settings := tmp_path / "settings.toml").write_text(
        'model = [{ name = "Heat", device = "*", file = "models/a.model" }]'
    )
    with pytest.raises(InputError, match="--config FILE"):
        vedette(where, "cluster", "apply")
    vedette(where, "cluster", "apply", "--config", settings)
    content = (tmp_path / "models/a.model").read_bytes()
    (tmp_path / "models/a.model").unlink()
    assert moved.cluster.settings().config.models[0].content == content

    for shared in (tmp_path / "shared", new_bucket(seaweed)):
        vedette(where, "backup", backup)
        vedette(where := engines.whereabouts(shared), "restore", backup)
        with closing(Cluster(where)) as cluster:
            assert cluster.settings().config.models[0].content == content
