"""What an owner looks up and tidies, on a small site, a wide one and an old one."""

import time
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from benchmarks.dashboard import store
from benchmarks.measure import cpu_seconds, report, sensor_values, wait_for_quiet
from tests.support.folders import scratch
from tests.support.pages import configure
from tests.support.servers import Server
from vedette.core.series import Series
from vedette.core.table import Table
from vedette.core.times import SECOND


class Size(NamedTuple):
    devices: int
    days: int
    every_s: int


SIZES = [Size(12, 30, 300), Size(5000, 9, 3600), Size(3, 365, 30)]
METRICS = {"temperature": "°C", "humidity": "%", "power": "W", "battery": "%"}
AT_ONCE = 1_000_000
LOOKS = [
    "/device?name=freezer-0",
    "/protection?device=freezer-0",
    "/api/protection?device=freezer-1",
    "/api/why?device=freezer-0&metric=temperature&at={yesterday}",
    "/api/statistics?device=freezer-0&metric=temperature",
    "/api/readings?device=freezer-0&metric=temperature&points=1000&unit=°F",
    "/chart/readings.csv?series=0&span=30d",
    "/api/summary",
    "/summary",
    "/places",
    "/places/record?place=Kitchen&start={last_month}",
    "/places/record.csv?place=Kitchen&start={last_month}",
    "/settings",
    "/settings/site",
    "/add",
    "/api/offers",
    "/merge?device=freezer-0",
    "/delete?device=freezer-0",
]
CHANGES = [
    ("PATCH", "/api/site", {"units": "US"}),
    ("PATCH", "/api/devices/freezer-0", {"name": "Dairy"}),
    ("POST", "/api/devices/freezer-1/merge", {"into": "freezer-0"}),
    ("DELETE", "/api/devices/freezer-2", None),
]


def tables(size):
    series = [
        Series(f"freezer-{number}", metric, unit=unit)
        for number in range(size.devices)
        for metric, unit in METRICS.items()
    ]
    rows = size.days * 86_400 // size.every_s
    times_ns = time.time_ns() - size.every_s * SECOND * np.arange(rows)[::-1]
    values = sensor_values(rows, len(series), size.every_s)
    for part in np.array_split(np.arange(rows), 1 + values.size // AT_ONCE):
        yield Table(series, times_ns[part], values[part], np.arange(len(part)))


def cost(server, method, path, body=None):
    before_s, started_s = cpu_seconds(server.process), time.perf_counter()
    server.http.request(method, path, json=body, timeout=600).raise_for_status()
    taken_s, worked_s = time.perf_counter() - started_s, cpu_seconds(server.process) - before_s
    return f"{1e3 * taken_s:,.0f} ms ({1e3 * worked_s:,.0f} of CPU)"


def main():
    dates = {"yesterday": date.today() - timedelta(1), "last_month": date.today() - timedelta(30)}
    for size in SIZES:
        print(f"{size.devices * len(METRICS):,} series, {size.days} days, every {size.every_s} s")
        with scratch() as folder:
            store(folder / "data", tables(size))
            with Server(folder / "data") as server:
                for name in ("freezer-0", "freezer-1"):
                    configure(server, "device", name, device=name, place="Kitchen")
                for path in (look.format(**dates) for look in LOOKS):
                    wait_for_quiet(server)
                    report(path, f"{cost(server, 'GET', path)}; again {cost(server, 'GET', path)}")
                for method, path, body in CHANGES:
                    wait_for_quiet(server)
                    report(f"{method} {path}", cost(server, method, path, body))


if __name__ == "__main__":
    main()
