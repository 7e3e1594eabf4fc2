"""From a reading to a webhook."""

import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import numpy as np

from benchmarks.load import posts, send_all
from benchmarks.measure import report
from tests.support.folders import scratch
from tests.support.receivers import Webhook
from tests.support.servers import ADMIN, Server, eventually

ALERTS = 300


def flood(url, per_second, stop):
    """Ten requests a second, of healthy readings from as many series as each holds."""
    random, size = np.random.default_rng(0), per_second // 10
    bodies = [
        "\n".join(f"load,device=d{n} level={v:.2f}" for n, v in enumerate(random.normal(50, 1, size)))
        for _ in range(20)
    ]
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {ADMIN}"}, trust_env=False) as client:
        started = time.perf_counter()
        for sent in range(1, 1200):
            client.post("/write", content=bodies[sent % len(bodies)]).raise_for_status()
            if stop.wait(max(0, started + sent / 10 - time.perf_counter())):
                return


@contextmanager
def alerting():
    with scratch() as folder, Webhook() as webhook:
        rule = '[[rule]]\nname = "Warm"\nmetric = "heat"\nabove = 0\n'
        (folder / "vedette.toml").write_text(f'{rule}[[notify]]\nurl = "json://{webhook.address}"')
        with Server(folder / "data", "--config", folder / "vedette.toml") as server:
            yield server, webhook


def under_load(per_second):
    with alerting() as (server, webhook):
        stop = multiprocessing.Event()
        load = multiprocessing.Process(target=flood, args=(server.url, per_second, stop))
        load.start()
        time.sleep(3)
        delays = [delay(server, webhook, f"probe-{number}.") for number in range(ALERTS)]
        stop.set()
        load.join()
    return delays


def from_lone_writers():
    """200 devices each report every 10 s on a new connection, and every tenth reading breaks the limit."""
    with alerting() as (server, webhook), ThreadPoolExecutor(40) as threads:
        devices, sent_s = [f"probe-{number}." for number in range(200)], {}
        server.http.post("/write", content="\n".join(f"air,device={one} heat=-5" for one in devices))
        for turn in range(3):
            for number, device in enumerate(devices):
                time.sleep(0.05)
                if is_warm := turn and number % 10 == turn:
                    sent_s[device] = time.perf_counter()
                line = f"air,device={device} heat={5 if is_warm else -5}"
                threads.submit(send_all, server.port, posts("/write", [line.encode()]), 1)
        eventually(lambda: all(map(webhook.about, sent_s)))
        return [webhook.about(device)[0]["at"] - at_s for device, at_s in sent_s.items()]


def main():
    for per_second in (10, 100_000):
        tell(f"with a chart, while {per_second:,} readings/s come in", under_load(per_second))
    tell("with a chart, from lone writers whose other readings wait", from_lone_writers())


def tell(what, delays):
    median, worst = 1e3 * np.quantile(delays, [0.5, 0.99])
    report(what, f"median {median:.0f} ms, 99th percentile {worst:.0f} ms")


def delay(server, webhook, device):
    server.http.post("/write", content=f"air,device={device} heat=-5")
    started = time.perf_counter()
    server.http.post("/write", content=f"air,device={device} heat=5")
    return eventually(lambda: webhook.about(device))[0]["at"] - started
