"""A real server backs up to a real SeaweedFS. Both are killed, and other processes read and restore."""

import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.seaweed import (
    ACCESS_KEY,
    CREDENTIALS,
    SECRET_KEY,
    VARIABLES,
    Seaweed,
    open_bucket,
    set_up_backup,
)
from tests.support.servers import ENVIRONMENT, VEDETTE, Server, eventually
from vedette.core.settings import Secret
from vedette.store.backup.encryption import new_key
from vedette.store.bucket import Address, Bucket, BucketError

pytestmark = pytest.mark.slow
COUNT = "SELECT count(*) AS readings, max(value) AS last FROM readings WHERE device = 'freezer'"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as store:
        yield store


def vedette(home, *arguments, variables=VARIABLES):
    environment = ENVIRONMENT | variables | {"XDG_STATE_HOME": str(home)}
    return subprocess.run([*VEDETTE, *map(str, arguments)], env=environment, capture_output=True, text=True)


def write(server, first, count):
    lines = "".join(
        f"heat,device=freezer value={n} {1_700_000_000 + n}\n" for n in range(first, first + count)
    )
    server.http.post("/write?precision=s", content=lines).raise_for_status()


def wait_for_a_whole_round(server):
    now_s = time.time()
    eventually(lambda: (server.get("/api/offsite")["saved"] or 0) > now_s, 200)


def overdue(server):
    return [one for one in server.get("/api/alerts") if one["kind"] == "overdue" and not one["ended"]]


def test_a_dead_machine_is_rebuilt_after_outages_and_kills(store, tmp_path):
    url, key, (secret, public) = store.new_url(), tmp_path / "key", new_key()
    key.write_text(secret)
    settings, often = tmp_path / "vedette.toml", {"every": "1s", "overdue": "3s"}
    set_up_backup(settings, url, public, **often)
    with Server(tmp_path / "old", "--config", settings) as old:
        token = old.token("viewer")
        write(old, 0, 1000)
        wait_for_a_whole_round(old)

        def ask(name):
            done = vedette(tmp_path / name, "sql", COUNT, "--from", url, "--key", key, "--json")
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout)[0]

        with ThreadPoolExecutor() as computers:
            asked, total = [computers.submit(ask, name) for name in "ab"], 1000
            while not all(one.done() for one in asked):
                write(old, total, 10)
                total += 10
                old.settle()
        for answer in (one.result() for one in asked):
            assert answer["readings"] == answer["last"] + 1 >= 1000

        store.kill()
        try:
            write(old, total, 10)
            eventually(lambda: overdue(old) and "no connection" in str(old.get("/api/offsite")), 200)
            paths = "offsite", "settings", "alerts", "audit"
            shown = old.log + "".join(str(old.get(f"/api/{path}")) for path in paths)
            old.kill()
        finally:
            store.start()
        old.start()
        wait_for_a_whole_round(old)
        new_secret, new_public = new_key()
        key.write_text(secret + new_secret)
        set_up_backup(settings, url, new_public, **often)
        eventually(lambda: "now in force" in old.log, 200)
        old.kill()
    assert [text for text in (ACCESS_KEY, SECRET_KEY, public) if text in shown + old.log] == []

    checked = vedette(tmp_path / "a", "restore", url, "--key", key, "--check")
    assert checked.returncode == 0 and "is whole" in checked.stderr, checked.stderr
    restored = vedette(tmp_path / "a", "restore", url, "--key", key, "--data", tmp_path / "new")
    assert restored.returncode == 0, restored.stderr
    [copy] = tmp_path.glob("new/settings-*.last")
    with Server(tmp_path / "new", "--config", shutil.copy(copy, tmp_path / "restored.toml")) as new:
        [series] = new.client(token).get("/api/series", params={"device": "freezer"}).json()[:1]
        assert series["count"] == total + 10
        assert "overdue" in [one["kind"] for one in new.get("/api/alerts")]
        eventually(lambda: new.get("/api/offsite")["may_take_over"], 200)
        new.http.post("/api/offsite/take-over").raise_for_status()
        wait_for_a_whole_round(new)


def test_a_command_without_credentials_says_which_to_set(store, tmp_path):
    done = vedette(tmp_path, "backup-rounds", store.new_url(), variables=dict.fromkeys(VARIABLES, ""))
    assert done.returncode == 2 and "Set VEDETTE_S3_ACCESS_KEY and VEDETTE_S3_SECRET_KEY" in done.stderr


def test_a_bucket_keeps_to_its_prefix_and_takes_nothing_from_the_variables_of_aws(store, monkeypatch):
    for name in ("ENDPOINT", "ENDPOINT_URL", "ENDPOINT_URL_S3", "METADATA_ENDPOINT"):
        monkeypatch.setenv(f"AWS_{name}", f"{store.endpoint}/elsewhere")
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "BUCKET"):
        monkeypatch.setenv(f"AWS_{name}", "another")
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
    bucket = open_bucket(url := store.new_url())
    open_bucket(f"{url}2").put("some/1", b"a neighbour's")
    for name in ("some/1", "some/2", "some/3", "something"):
        bucket.put(name, name.encode())
    bucket.delete(["some/3", "none"])
    assert [one.name for one in bucket.list("some")] == ["some/1", "some/2"]
    assert [(one.name, one.size) for one in bucket.list("some", after="some/1")] == [("some/2", 6)]
    assert (bucket.get("some/1"), bucket.get("some/3")) == (b"some/1", None)


@pytest.mark.parametrize(
    ("bucket", "wrong", "said"),
    [
        ("backups", "access_key", "know the access key"),
        ("backups", "secret_key", "secret key is wrong"),
        ("none", "", "no such bucket"),
    ],
)
def test_a_refusal_names_its_cause(store, bucket, wrong, said):
    credentials = CREDENTIALS._replace(**{wrong: Secret("mistyped")} if wrong else {})
    with pytest.raises(BucketError, match=said):
        Bucket(Address.parse(f"{store.endpoint}/{bucket}"), credentials).get("anything")
