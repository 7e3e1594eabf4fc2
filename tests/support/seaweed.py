"""A real S3 store: SeaweedFS, with every port on loopback and its telemetry off."""

import json
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import msgspec
import psutil
import pytest

from tests.support.servers import eventually
from vedette.core.files import write_atomically
from vedette.core.settings import Secret
from vedette.store.bucket import Address, Bucket, BucketError, Credentials

ACCESS_KEY, SECRET_KEY = "an-access-key-for-tests", "a-secret-key-for-tests"
CREDENTIALS = Credentials(Secret(ACCESS_KEY), Secret(SECRET_KEY))
VARIABLES = {"VEDETTE_S3_ACCESS_KEY": ACCESS_KEY, "VEDETTE_S3_SECRET_KEY": SECRET_KEY}
_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


class Seaweed:
    def __init__(self, folder):
        built = Path(__file__).parents[2] / "build" / "seaweedfs" / "bin"
        self._program = shutil.which("weed") or shutil.which("weed", path=built)
        if self._program is None:
            pytest.skip("SeaweedFS is not installed; see .ci/run")
        self._folder, self._ports = folder, _free_ports()
        keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"

    def new_url(self):
        return f"{self.endpoint}/backups/{secrets.token_hex(4)}"

    def start(self):
        options = {
            **self._ports,
            "dir": self._folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1000,
            "volume.max": 30,
            "volume.minFreeSpace": 0,
            "filer": "true",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.iam": "false",
            "s3.port.iceberg": 0,
            "filer.localSocket": "filer.sock",
            "s3.localSocket": "s3.sock",
        }
        command = [self._program, "server", *(f"-{name}={value}" for name, value in options.items())]
        with (self._folder / "log").open("a") as log:
            own = {"HOME": str(self._folder), "TMPDIR": str(self._folder)}
            self.process = psutil.Popen(
                command, cwd=self._folder, env=own, stdout=log, stderr=subprocess.STDOUT
            )
        try:
            eventually(self._is_ready, 120)
            listening = [one for one in self.process.net_connections() if one.status == psutil.CONN_LISTEN]
            assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()
        for name, port in self._ports.items():  # No option moves these sockets.
            Path(f"/tmp/seaweedfs-{name.split('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()

    def _is_ready(self):
        assert self.process.poll() is None, (self._folder / "log").read_text()[-3000:]
        with suppress(httpx.TransportError, BucketError):
            httpx.post(f"http://127.0.0.1:{self._ports['filer.port']}/buckets/backups/", trust_env=False)
            bucket = open_bucket(self.new_url())
            bucket.put("trial", b"ready")
            return bucket.get("trial") == b"ready"
        return False


def open_bucket(url):
    return Bucket(Address.parse(url), CREDENTIALS)


def set_up_backup(settings, url, public_key, **entry):
    entry |= {"url": url, "access_key": ACCESS_KEY, "secret_key": SECRET_KEY, "encrypt_to": public_key}
    write_atomically(settings, msgspec.toml.encode({"offsite": [entry]}))


def _free_ports():
    """Choose them below the system's and those of NATS, so that none is taken while the store is down."""
    found = []
    with ExitStack() as stack:
        while len(found) < len(_PORTS):
            with suppress(OSError):
                port = 10_000 + secrets.randbelow(10_000)
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
                found.append(port)
    return dict(zip(_PORTS, found, strict=True))
