"""Would I be told? How long the answer takes, and how well its rules keep quiet afterwards.

The second part needs the field recordings, in the folder that VEDETTE_DATASETS names.
"""

import os
import re
import threading
import time
from pathlib import Path

import numpy as np
import polars as pl
from msgspec import structs

from benchmarks.measure import cpu_seconds, report, seconds, sensor_values
from tests.support.folders import scratch
from tests.support.servers import Server
from tests.support.sites import SiteSettings, open_site
from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.times import DAY, SECOND
from vedette.formats.settings import convert_settings
from vedette.replays.backtest import backtest
from vedette.replays.protection import prospects
from vedette.store.folder import Folder

DEVICES = [
    ("3 series, a month of readings a minute apart", 3, 30, 60),
    ("3 series, a year of readings a minute apart", 3, 365, 60),
    ("1 series, a month of readings a second apart", 1, 30, 1),
    ("50 series, a month of readings 5 minutes apart", 50, 30, 300),
]
# It takes only a rule's alerts, so that every fault is a gap, and a rule is sought for each.
ALARMS_ONLY = {"url": "json://127.0.0.1:9", "severity": "alarm", "digest": "off"}
SERIES_PER_RECORDING, KNOWN_DAYS, FOLLOWED_DAYS, PIECE = 4, 8, 60, 500_000
SETTLING_S = 15
"""After a start, the early warnings meet the series."""


def store(site, series, times_ns, values):
    id_ = site.store.series.add(series)
    for start in range(0, len(values), PIECE):
        piece = slice(start, start + PIECE)
        batch = Batch.of(np.full(len(values[piece]), id_), times_ns[piece], values[piece])
        site.store.journal.append(Readings(batch)).result()
        site.catch_up()
    return id_


def write_times(server, while_):
    """The median and the slowest of small writes, for as long as the action takes."""
    taken, worker = [], threading.Thread(target=while_)
    worker.start()
    while worker.is_alive():
        taken.append(seconds(lambda: server.http.post("/write", content="air,device=other heat=1")))
        time.sleep(0.01)
    return f"{1000 * np.median(taken):.0f} ms; {1000 * max(taken):.0f} ms"


def speed():
    with scratch() as folder:
        with open_site(Folder(folder / "data")) as site:
            for number, (_, count, days, every_s) in enumerate(DEVICES):
                rows = days * DAY // SECOND // every_s
                times_ns = time.time_ns() - np.arange(rows)[::-1] * every_s * SECOND
                for column, values in enumerate(sensor_values(rows, count, every_s).T):
                    series = Series(f"freezer-{number}", f"temperature_{column}", unit="°C")
                    store(site, series, times_ns, values - values.mean() - 20)
        with Server(folder / "data") as server:

            def ask(path, **query):
                return lambda: server.http.get(path, params=query, timeout=600).raise_for_status()

            def timed(what, action):
                before_s = cpu_seconds(server.process)
                taken_s = seconds(action)
                report(what, f"{taken_s:.2f} s; {cpu_seconds(server.process) - before_s:.2f} s of CPU")

            ask("/api/protection", device="freezer-0")()
            time.sleep(SETTLING_S)
            for name, channel in [("", {"severity": "warning"}), (", seeking rules", {})]:
                server.http.put("/api/settings/notify/phone", json=ALARMS_ONLY | channel).raise_for_status()
                for number, (what, *_) in enumerate(DEVICES):
                    timed(what + name, ask("/api/protection", device=f"freezer-{number}"))
            timed("the page's first answer for 50 series", ask("/protection", device="freezer-3"))
            timed(
                "why it didn't tell, in a year of readings", ask("/chart/why", series=3, at=time.time() - 1e5)
            )
            report("a write, at rest: the median; the slowest", write_times(server, lambda: time.sleep(2)))
            report("a write, meanwhile", write_times(server, ask("/api/protection", device="freezer-3")))


def later_firings(path):
    """Yield how often each rule that is offered after the first days fires later, and in how many days."""
    frame = pl.read_csv(path, null_values="-9999", infer_schema_length=None, try_parse_dates=True)
    times_ns = frame[:, 0].dt.epoch("ns").to_numpy()
    for name in frame.columns[1 : 1 + SERIES_PER_RECORDING]:
        values = frame[name].cast(float).to_numpy()
        own_ns, values = times_ns[~np.isnan(values)], values[~np.isnan(values)]
        days = (own_ns - own_ns[0]) / DAY
        known, later = days <= KNOWN_DAYS, (days > KNOWN_DAYS) & (days <= KNOWN_DAYS + FOLLOWED_DAYS)
        if not later.any():
            continue
        metric, unit = re.fullmatch(r"(.*?)(?: \((.*)\))?", name).groups("")
        series = Series(path.name.partition(".")[0], metric, unit=unit)
        with scratch() as folder, open_site(Folder(folder / "data")) as site:
            site.configure(convert_settings({"notify": [ALARMS_ONLY]}, SiteSettings))
            id_ = store(site, series, own_ns[known], values[known])
            rules = [one.remedy.rule for one in prospects(site.application.services, id_) if one.remedy]
            store(site, series, own_ns[later], values[later])
            for rule in rules:
                tallies = backtest(site.store, structs.replace(site.settings.detect, rules=(rule,))).tallies
                yield tallies[rule.name].alerts, np.ptp(days[later])


def quiet(folder):
    found = [one for path in sorted(folder.glob("*.csv.gz")) for one in later_firings(path)]
    firings, days = zip(*found, strict=True)
    report(
        f"{len(found)} rules offered after {KNOWN_DAYS} days: never fire; firings a month each",
        f"{np.mean(np.equal(firings, 0)):.0%}; {30 * sum(firings) / sum(days):.2f}",
    )


def main():
    speed()
    if (folder := Path(os.environ.get("VEDETTE_DATASETS", ""), "field")).is_dir():
        quiet(folder)


if __name__ == "__main__":
    main()
