"""A power cut keeps only what was synced, so the order of a real server's system calls is checked."""

import re
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import psutil
import pytest
from PIL import Image

from tests.support.mqtt import Client, program
from tests.support.servers import ADMIN, VEDETTE, Server

pytestmark = pytest.mark.slow

CALLS = "mkdir,mkdirat,openat,rename,renameat,renameat2,write,writev,pwrite64,sendto,sendmsg,fsync,fdatasync"
ACKNOWLEDGEMENT = re.compile(r'"HTTP/1.1 20|"@\\2\\0')  # The latter is MQTT's PUBACK.


@dataclass
class Call:
    thread: str
    name: str
    text: str
    began: int
    ended: int = 0

    @property
    def path(self):
        """Of the descriptor that it writes or syncs, or else its last argument that is a path."""
        described = re.match(r"\d+<(.*?)>", self.text)
        return Path(described[1] if described else re.findall(r'"(.*?)"', self.text)[-1])


class Trace:
    def __init__(self, path):
        self.calls, unfinished = [], {}
        for number, line in enumerate(path.read_text().splitlines()):
            if begun := re.match(r"(\d+) +(\w+)\((.*)", line):
                unfinished[begun[1]] = Call(*begun.groups(), number)
            if re.search(r"\) += \d+(<[^>]*>)?$", line):
                self.calls.append(call := unfinished.pop(line.split()[0]))
                call.ended = number

    def of(self, *names):
        return [call for call in self.calls if call.name.startswith(names)]

    def synced(self, path, after, before):
        syncs = self.of("fsync", "fdatasync")
        return any(after.ended < one.began and one.ended < before.began and one.path == path for one in syncs)

    def writes(self, path):
        return [call for call in self.of("write", "pwrite") if call.path == path]

    def acknowledgements(self):
        return [call for call in self.of("write", "send") if ACKNOWLEDGEMENT.search(call.text[:120])]


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """A new data folder takes a line by each way in and a photo, and is closed."""
    folder = (root := tmp_path_factory.mktemp("power")) / "data"
    strace = program("strace"), "-fy", "--seccomp-bpf", "-s4096", "-e", CALLS, "-o", root / "trace"
    server = Server(folder, program=(*strace, *VEDETTE)).start()
    [vedette] = psutil.Process(server.process.pid).children()
    try:
        for device in ("first-by-route", "then-by-short-cut", "and-again"):
            server.http.post("/write", content=f"air,device={device} heat=1").raise_for_status()
        with Client(server.mqtt_port, ADMIN) as sensor:
            sensor.publish("sensors/by-mqtt/heat", "1")
        Image.new("RGB", (64, 64)).save(photo := BytesIO(), "JPEG")
        server.http.post("/api/photos?device=by-camera", content=photo.getvalue()).raise_for_status()
    finally:
        vedette.terminate()
        server.process.wait(120)
    return Trace(root / "trace"), folder


def test_nothing_is_acknowledged_before_its_commit_is_synced(traced):
    trace, folder = traced
    log = folder / "catalog.db-wal"
    devices = ["first-by-route", "then-by-short-cut", "and-again", "by-mqtt", "by-camera"]
    for device, acknowledgement in zip(devices, trace.acknowledgements(), strict=True):
        first = next(write for write in trace.writes(log) if device in write.text)
        assert trace.synced(log, first, acknowledgement), device


def test_a_new_folder_and_its_catalog_are_synced_into_their_parents_before_the_first_acknowledgement(traced):
    trace, folder = traced
    made = [call for call in trace.of("mkdir") if call.path.is_relative_to(folder)]
    assert {folder, folder / "history", folder / "media"} < {call.path for call in made}
    for name in ("catalog.db", "catalog.db-wal"):
        made.append(
            next(one for one in trace.of("open") if one.path == folder / name and "O_CREAT" in one.text)
        )
    for call in made:
        acknowledgement = next(one for one in trace.acknowledgements() if one.began > call.began)
        assert trace.synced(call.path.parent, call, acknowledgement), call.path


@pytest.mark.parametrize("pattern", ["FORMAT", "history/*.parquet", "media/*/*.jpg"])
def test_a_file_is_synced_then_renamed_and_its_folder_synced_before_the_catalog_lists_it(traced, pattern):
    trace, folder = traced
    [path] = folder.glob(pattern)
    [rename] = [call for call in trace.of("rename") if call.path == path]
    draft = Path(re.search(r'"(.*?)"', rename.text)[1])
    last = [call for call in trace.of("write", "pwrite") if path.name in call.path.name][-1]
    assert trace.synced(draft, last, rename)
    commits = [one for one in trace.writes(folder / "catalog.db-wal") if one.thread == rename.thread]
    assert trace.synced(path.parent, rename, next(one for one in commits if one.began > rename.began))
