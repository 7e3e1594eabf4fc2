"""A cluster under load, and the things that go wrong with it. For tests and benchmarks."""

import itertools
import signal
import threading
import time
from contextlib import ExitStack, closing, contextmanager

import msgspec

from tests.support.clusters import PATIENCE_S, Nodes
from tests.support.receivers import Webhook
from tests.support.relays import HttpRelays
from tests.support.servers import eventually

FAULTS = "killed worker", "frozen worker", "killed NATS node", "crashed PostgreSQL"
CUTS = "worker that is cut off", "NATS node that is cut off"
"""These need engines in network namespaces."""
PARTITIONS = 4
SENSORS = [f"sensor-{number}" for number in range(200)]


class Plant(ExitStack):
    """Each fault has a freezer with a compressor, and a cooler in every partition."""

    def __init__(self, engines, folder, faults=FAULTS):
        super().__init__()
        self._engines, self._folder, self._faults = engines, folder, faults
        self.warm, self.acknowledged = set(), []
        self._stopping = threading.Event()

    def __enter__(self):
        with ExitStack() as undo:
            undo.push(self)
            network = self._engines.network
            self.webhook = self.enter_context(Webhook(network.field))
            self.relays = self.enter_context(HttpRelays(network.field))
            making = self._engines.cluster(self._folder / "shared", self._settings(), PARTITIONS)
            self.cluster = self.enter_context(closing(making))
            self.nodes = self.enter_context(Nodes(self.cluster.where, network))
            self.front, self._other, *self.workers = self.nodes.start("front", "front", "worker", "worker")
            self.coolers = {fault: self._one_in_each_partition(fault) for fault in self._faults}
            self._sender = threading.Thread(target=self._send, daemon=True)
            self._sender.start()
            self.callback(self._stopping.set)
            undo.pop_all()
        return self

    def freezer(self, fault):
        return f"cold-{self._faults.index(fault)}-freezer"

    def spread(self):
        eventually(lambda: set(self.front.workers()) == {one.name for one in self.workers}, PATIENCE_S)

    def alerts(self, *devices):
        found = self.front.get("/api/alerts", limit=100_000)
        return [one for one in found if one["device"] in devices and one["rule"]]

    def stop_sending(self):
        self._stopping.set()
        self._sender.join()

    @contextmanager
    def suffering(self, fault):
        """It strikes where the fault's freezer is watched, gives the time of that, and mends it after."""
        engines, home = self._engines, self.cluster.homes.of(self.freezer(fault))
        name = eventually(lambda: self.front.workers()[home], PATIENCE_S)
        victim = next(worker for worker in self.workers if worker.name == name)
        node, struck_s = engines.leader_of(self.cluster, home), time.monotonic()
        if fault == "killed worker":
            victim.kill()
            yield struck_s
            self.workers.remove(victim)
            self.workers += self.nodes.start("worker")
        elif fault == "frozen worker":
            victim.process.send_signal(signal.SIGSTOP)
            yield struck_s
            victim.process.send_signal(signal.SIGCONT)
        elif fault == "killed NATS node":
            engines.nats[node].kill()
            engines.nats[node].wait()
            try:
                yield struck_s
            finally:
                engines.start_nats(node)
        elif fault in CUTS:
            host = victim.host if "worker" in fault else engines.nats_hosts[node]
            engines.network.cut_off(host)
            try:
                yield struck_s
            finally:
                engines.network.heal(host)
        else:
            engines.crash_postgres()
            engines.start_postgres()
            yield struck_s

    def warm_coolers(self, fault):
        """Returns once a person has been told of each."""
        self.warm |= set(self.coolers[fault])
        eventually(lambda: all(map(self.webhook.about, self.coolers[fault])), PATIENCE_S)

    def _one_in_each_partition(self, fault):
        names = [f"cold-{self._faults.index(fault)}-cooler-{number:02}" for number in range(99)]
        return list({self.cluster.settings().placement.of_device(name): name for name in names}.values())

    def _send(self):
        cold = [*map(self.freezer, self._faults), *itertools.chain(*self.coolers.values())]
        for turn in itertools.count():
            if self._stopping.wait(0.05):
                return
            now_ms, warm = time.time_ns() // 10**6, self.warm
            values = dict.fromkeys(SENSORS, turn) | {device: 20 * (device in warm) for device in cold}
            body = "".join(f"air,device={device} heat={value} {now_ms}\n" for device, value in values.items())
            front = (self.front, self._other)[turn % 2]
            front.http.post("/api/v2/write?precision=ms", content=body).raise_for_status()
            self.acknowledged.append(turn)

    def _settings(self):
        freezers = list(map(self.freezer, self._faults))
        settings = {
            "series": [{"device": "cold-*", "watch": False}],
            "notify": [{"url": f"json://{self.webhook.address}"}],
            "rule": [{"name": "Too warm", "device": "cold-*", "above": 10, "clear_after": "0s"}],
            "actuator": [self.relays.entry(name, timeout="10s") for name in freezers],
            "response": [{"rule": "Too warm", "device": name, "switch": name} for name in freezers],
        }
        return msgspec.toml.encode(settings).decode()
