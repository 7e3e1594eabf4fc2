"""Real NATS and PostgreSQL servers, and clusters of real processes on them."""

import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from tests.support import seaweed
from tests.support.hosts import Host, Loopback
from tests.support.servers import ADMIN, ENVIRONMENT, VEDETTE, Server, eventually

PATIENCE_S = 180
_SEARCHED = os.pathsep.join(
    [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
)
# Below the ports that the system hands out, so that one stays free while its server is down.
_PORTS = itertools.count(20_000 + os.getpid() % 1000 * 10)


def _program(name):
    return shutil.which(name, path=_SEARCHED)


def missing_programs():
    missing = [name for name in ("nats-server", "initdb", "postgres") if not _program(name)]
    return missing and f"not installed: {', '.join(missing)}"


def _free_port():
    for port in itertools.islice(_PORTS, 1000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


def patiently(call, *errors):
    """Its result, once it raises none of these."""
    deadline_s = time.monotonic() + PATIENCE_S
    while True:
        try:
            return call()
        except errors:
            if time.monotonic() > deadline_s:
                raise
            time.sleep(0.2)


class Engines:
    def __init__(self, network=None):
        self.network = network or Loopback()
        self.nats_hosts = [self.network.new_host() for _ in range(3)]
        self._ports = [(_free_port(), _free_port()) for _ in range(3)]
        self._postgres_port, self._databases = _free_port(), itertools.count()
        self.nats_url = self._nats_addresses(0)
        self.nats = {}
        self._account = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to be root.

    def __enter__(self):
        with ExitStack() as self._stack:
            self.folder = Path(
                self._stack.enter_context(tempfile.TemporaryDirectory(prefix="vedette-engines-"))
            )
            if self._account:
                shutil.chown(self.folder, **self._account)
            for node in range(3):
                self.start_nats(node)
            making = [
                _program("initdb"),
                "-D",
                "postgres",
                "-U",
                "vedette",
                "-A",
                "trust",
                "-E",
                "UTF8",
                "--no-locale",
                "--no-sync",
            ]
            subprocess.run(making, cwd=self.folder, check=True, capture_output=True, **self._account)
            (self.folder / "postgres" / "pg_hba.conf").write_text("host all all samenet trust")
            self.start_postgres()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def start_nats(self, node):
        host, (port, route_port) = self.nats_hosts[node], self._ports[node]
        command = f"-a {host.address} -p {port} -n node-{node} -js -sd nats-{node} --cluster_name test"
        command += f" --cluster nats://{host.address}:{route_port} --routes {self._nats_addresses(1)}"
        self.nats[node] = self._start("nats-server", command.split(), signal.SIGKILL, host.runner)

    def _nats_addresses(self, which_port):
        nodes = zip(self.nats_hosts, self._ports, strict=True)
        return ",".join(f"nats://{host.address}:{ports[which_port]}" for host, ports in nodes)

    def copy_nats(self):
        """Gives the function that kills all nodes, and starts them with only what they have now."""
        copy = Path(tempfile.mkdtemp(dir=self.folder))
        with self._nats_down():
            for node in self.nats:
                shutil.copytree(self.folder / f"nats-{node}", copy / str(node))

        def fall_back():
            with self._nats_down():
                for node in self.nats:
                    shutil.rmtree(self.folder / f"nats-{node}")
                    (copy / str(node)).rename(self.folder / f"nats-{node}")

        return fall_back

    @contextmanager
    def _nats_down(self):
        for process in self.nats.values():
            process.kill()
            process.wait()
        yield
        for node in self.nats:
            self.start_nats(node)

    def start_postgres(self):
        options = ["-D", "postgres", "-h", self.network.office, "-p", str(self._postgres_port), "-k", ""]
        self.postgres = self._start("postgres", options, signal.SIGQUIT, **self._account)
        self._sql("SELECT 1")

    def crash_postgres(self):
        self.postgres.send_signal(signal.SIGQUIT)
        self.postgres.wait()

    def leader_of(self, cluster, partition):
        """The node that leads a partition's stream."""
        streams = cluster.streams
        asking = lambda: streams._run(streams._streams.stream_info(streams._name(partition)))  # noqa: E731
        return int(patiently(lambda: asking().cluster.leader.removeprefix("node-"), Exception))

    def whereabouts(self, shared):
        """With a new database."""
        from vedette.cluster.cluster import ClusterAddress

        self._sql(f"CREATE DATABASE {(name := f'test_{next(self._databases)}')}")
        return ClusterAddress(self._url(name), self.nats_url, shared)

    def cluster(self, shared, settings="", partitions=1):
        from vedette.cluster.cluster import Cluster
        from vedette.cluster.founding import found
        from vedette.core.errors import BusyError

        where = self.whereabouts(shared)
        patiently(lambda: found(where, settings.encode(), partitions, 3, None), BusyError)
        return Cluster(where)

    def _url(self, database):
        return f"postgresql://vedette@{self.network.office}:{self._postgres_port}/{database}"

    def _sql(self, statement):
        import psycopg

        connecting = lambda: psycopg.connect(self._url("postgres"), autocommit=True)  # noqa: E731
        with patiently(connecting, psycopg.OperationalError) as connection:
            connection.execute(statement)

    def _start(self, program, options, ending, runner=(), **account):
        with (self.folder / f"{program}.log").open("a") as log:
            process = subprocess.Popen(
                [*runner, _program(program), *options], cwd=self.folder, stdout=log, stderr=log, **account
            )
        self._stack.callback(process.wait)
        self._stack.callback(process.send_signal, ending)
        return process


def environment(where):
    given = {
        "VEDETTE_POSTGRES": where.postgres,
        "VEDETTE_NATS": where.nats,
        "VEDETTE_SHARED": str(where.shared),
    }
    return ENVIRONMENT | seaweed.VARIABLES | given


def command(where, *arguments):
    arguments = [*VEDETTE, "cluster", *map(str, arguments)]
    return subprocess.run(arguments, env=environment(where), capture_output=True, text=True)


class _Resending(httpx.HTTPTransport):
    """As the manual tells clients to."""

    def handle_request(self, request):
        deadline_s = time.monotonic() + PATIENCE_S
        while (reply := super().handle_request(request)).status_code == 503 and time.monotonic() < deadline_s:
            reply.close()
            time.sleep(0.1)
        return reply


class Node(Server):
    """A front end or a worker. It is started without waiting, so that several start side by side."""

    _numbers = itertools.count()

    def __init__(self, where, role, host, folder):
        self.host = host
        self._log = folder / f"{role}-{next(self._numbers)}.log"
        with self._log.open("w") as log:
            arguments = [*host.runner, *VEDETTE, "cluster", role, "--host", host.address, "--port", "0"]
            arguments += ["--mqtt-port", "0"] if role == "front" else []
            self.process = subprocess.Popen(arguments, env=environment(where), stdout=log, stderr=log)

    def ready(self):
        said = eventually(
            lambda: re.search(r"ready at (\S+), as .* (\S+)\n", self.log) or self.process.poll(), 600
        )
        assert isinstance(said, re.Match), self.log
        self.url, self.name, self.port = said[1], said[2], httpx.URL(said[1]).port
        self.mqtt_port = (found := re.search(r"broker is at \S+:(\d+)\n", self.log)) and int(found[1])
        self.http = self.client(ADMIN)
        return self

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        transport = _Resending(verify=False)
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=120, transport=transport, trust_env=False
        )

    def settle(self):
        """Until every partition is watched, and has scored all that it was sent."""
        eventually(lambda: (said := self.get("/health"))["backlog"] == said["unwatched"] == 0, PATIENCE_S)

    def workers(self):
        return [row["worker"] for row in self.get("/api/partitions")]


class Nodes(ExitStack):
    def __init__(self, where, network=None, logs=None):
        super().__init__()
        self._logs = logs or where.shared.parent
        self.where, self.all, self._network = where, [], network or Loopback()

    def start(self, *roles):
        hosts = [self._network.new_host() if role == "worker" else Host() for role in roles]
        started = [Node(self.where, *pair, self._logs) for pair in zip(roles, hosts, strict=True)]
        self.all += started
        for node in started:
            if "PYTEST_CURRENT_TEST" in os.environ:  # It is shown if the test fails.
                self.callback(lambda node=node: print(node.log[-5000:]))
            self.callback(node.kill)
        return [node.ready() for node in started]
