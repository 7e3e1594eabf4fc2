"""Starting, reading and backing up on a disk that is already full, with real processes."""

import json
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.e2e.freezer import EXAMPLE, warm_freezer
from tests.support.receivers import Webhook
from tests.support.relays import HttpRelays
from tests.support.servers import ENVIRONMENT, VEDETTE, Server, eventually, run
from vedette.formats.parquet import Selection
from vedette.store.folder import Folder
from vedette.store.store import read_store

pytestmark = pytest.mark.slow

PASSWORD = "the owner's password"


class Disk:
    """A small tmpfs in a namespace of its own. `wrapper` starts a program in there."""

    def __init__(self, folder, holder):
        self.folder, self.data = folder, folder / "data"
        self.wrapper = "nsenter", "--preserve-credentials", "--user", "--mount", f"--target={holder.pid}"
        self._filler = Path(f"/proc/{holder.pid}/root{folder}/filler")

    def fill(self, but=0):
        with suppress(OSError), self._filler.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))
        if but:
            os.truncate(self._filler, self._filler.stat().st_size - but)

    def free(self):
        self._filler.unlink()

    def run(self, *arguments):
        self.fill()  # The one before may have made room, by tidying SQLite's log.
        command = [*self.wrapper, *VEDETTE, *map(str, arguments), "--data", self.data]
        environment = ENVIRONMENT | {"TMPDIR": str(self.folder)}  # A small computer has only the one disk.
        return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    hold = 'mount -t tmpfs -o size=40m tmpfs "$0" && command -v nsenter && read -r _'
    command = ["sh", "-c", 'exec unshare -rm sh -c "$0" "$1"', hold, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("no file system can be mounted here")
        yield Disk(folder, holder)


def write(server, value):
    return server.http.post("/write", content=f"air,device=shed heat={value}")


def test_what_is_stored_is_queried_exported_and_saved_on_a_disk_with_no_room_at_all(disk, tmp_path):
    with Server(disk.data, program=(*disk.wrapper, *VEDETTE)) as server:
        assert [write(server, value).status_code for value in (1, 2)] == [204, 204]
        server.kill()
    assert "2 readings" in disk.run("export", tmp_path / "all.csv").stdout
    asked = disk.run("sql", "SELECT sum(value) AS total FROM readings", "--json")
    assert json.loads(asked.stdout) == [{"total": 3}]
    assert (saving := disk.run("backup", tmp_path / "saved")).returncode == 0, saving.stderr
    assert run("restore", tmp_path / "saved", "--data", tmp_path / "again").returncode == 0
    with read_store(Folder(tmp_path / "again")) as stored:
        assert [batch.values.tolist() for batch in stored.history.view.read(Selection())] == [[1, 2]]
    for refused in (["token", "create"], ["backup", disk.folder / "b"], ["export", disk.folder / "e.csv"]):
        outcome = disk.run(*refused)
        assert outcome.returncode == 1 and "no space left" in " ".join(outcome.stderr.lower().split())


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_server_starts_on_a_disk_with_no_room_at_all_and_goes_on_once_there_is(disk, tmp_path, ending):
    (config := tmp_path / "vedette.toml").touch()
    server = Server(disk.data, "--config", config, program=(*disk.wrapper, *VEDETTE))
    with Webhook() as webhook:
        with server:
            server.http.put("/api/settings/notify/phone", json={"url": f"json://{webhook.address}"})
            server.http.put("/api/users/owner", json={"role": "admin", "password": PASSWORD})
            assert [write(server, value).status_code for value in (1, 2)] == [204, 204]
            getattr(server, ending)()
        config.write_text('[[rule]]\nname = "Too warm"\nmetric = "air.heat"\nabove = 50')
        disk.fill()
        with server:
            assert server.readings("shed", "air.heat")["values"] == [1, 2]
            (browser := server.client()).post("/signin", data={"name": "owner", "password": PASSWORD})
            eventually(lambda: webhook.about("Not storing"))
            for path in ("/", "/device?name=shed", "/incidents", "/settings", "/settings/tokens"):
                assert browser.get(path).status_code == 200, path
            assert "Not storing" in browser.get("/").text
            [alarm] = [one for one in server.get("/api/alerts?open=true") if one["kind"] == "not storing"]
            assert server.get(f"/api/alerts/{alarm['id']}") == alarm
            assert (reply := write(server, 3)).status_code == 503 and "full" in reply.json()["message"]
            if ending == "stop":
                reply = server.http.post("/api/tokens", json={"role": "viewer"})
                assert reply.status_code == 503 and "disk is full" in reply.json()["message"]
                assert server.stop() == 0, server.log
                assert "Traceback" not in server.log, server.log
                server.start()
                (browser := server.client()).post("/signin", data={"name": "owner", "password": PASSWORD})

            disk.free()
            eventually(lambda: write(server, 60).status_code == 204)
            eventually(lambda: webhook.about("Too warm"))
            assert server.readings("shed", "air.heat")["values"] == [1, 2, 60]
            eventually(lambda: "signed in" in [act["action"] for act in server.get("/api/audit")])
            assert browser.get("/api/series").is_success
            server.http.put("/api/users/owner", json={"password": "another password"})
            assert browser.get("/api/series").status_code == 401
    assert "Learning it again" not in server.log


def test_a_relay_that_a_kill_left_on_is_switched_off_though_nothing_can_be_written(tmp_path):
    prlimit = shutil.which("prlimit") or pytest.skip("prlimit is not installed")
    config = tmp_path / "vedette.toml"
    with HttpRelays() as relays:
        config.write_text(EXAMPLE.format(url=relays.url, max_run="30m"))
        with Server(tmp_path / "data", "--config", config) as server:
            warm_freezer(server)
            eventually(lambda: relays.on.get("spare"))
            server.kill()
        config.write_text("# No actuators.")
        limited = prlimit, "--fsize=4096", *VEDETTE
        with Server(tmp_path / "data", "--config", config, program=limited) as server:
            eventually(lambda: not relays.on["spare"])
            assert server.readings("freezer-1", "temperature")["values"]
            assert "size of files" in write(server, 1).json()["message"]
            assert server.stop() == 0, server.log


@pytest.mark.parametrize("row", ["{0},{1}.5\n", "pond level={1} {0}\n"], ids=["table", "line protocol"])
def test_a_file_whose_working_copy_has_no_room_is_not_blamed_for_that(disk, tmp_path, row):
    (path := tmp_path / "pond.txt").write_text("".join(row.format(1_700_000_000 + n, n) for n in range(9000)))
    disk.fill(but=100_000)
    command, environment = [*disk.wrapper, *VEDETTE, "scan", path], ENVIRONMENT | {"TMPDIR": str(disk.folder)}
    said = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert f"can't be made in {disk.folder}: the disk is full. Name a folder with room" in said
