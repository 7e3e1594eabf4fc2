"""How well series are watched together: `python -m benchmarks.together [part ...]`.

`skab`, `real` and `durations` use the public data sets. `healthy`, `breaks` and `speed` are simulated.
"""

import sys
import time
from collections import Counter

import numpy as np
import pandas as pd

import vedette
from benchmarks.detection import LEARNING_NS, MONTH_NS, run
from tests.support.folders import DATA
from tests.support.simulate.sensors import SENSORS
from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.core.watcher import Trace
from vedette.detect.durations import DurationsWatcher
from vedette.detect.settings import DetectSettings
from vedette.detect.together import TogetherWatcher
from vedette.engine.scan import scan_table
from vedette.formats.events import read_events
from vedette.formats.tables import ReadOptions
from vedette.simulate.sensors import MONDAY_NS

BASELINE = 400
DEVICES = {
    "freezer": ["freezer", "compressor", "compressor current"],
    "weather": ["outdoor temperature", "outdoor humidity", "battery"],
    "workshop": ["workshop power", "CO2", "light", "room temperature", "energy meter", "visitors"],
    "pond": ["pond oxygen", "outdoor temperature", "room temperature", "coarse thermometer"],
    "sixteen": [name for name, sensor in SENSORS.items() if sensor.reports == "regularly"][:16],
}


def read_pump(name):
    frame = pd.read_csv(DATA / "skab" / name, sep=";", parse_dates=["datetime"], index_col="datetime")
    return frame.iloc[:, :8], frame.get("anomaly", pd.Series(0, frame.index)).to_numpy() > 0


def pump_faults():
    """For each fault, the sensor that shows it and what is added to that, over a run of 1,100 rows."""
    during = (np.arange(1100) >= 570) & (np.arange(1100) < 950)
    return during, {
        "imbalance": ("Accelerometer1RMS", 0.03 * during),
        "growing imbalance": ("Accelerometer1RMS", np.interp(np.arange(1100), [570, 760, 950], [0, 0.1, 0])),
        "leak": ("Volume Flow RateRMS", -4 * pd.Series(during).ewm(span=20).mean().to_numpy()),
        "cavitation": ("Volume Flow RateRMS", -np.abs(np.random.default_rng(0).normal(0, 8, 1100)) * during),
        "hot water": ("Thermocouple", 4 * pd.Series(during).ewm(span=80).mean().to_numpy()),
    }


def skab():
    """The benchmark's own protocol. Constants were chosen on the even files and on the anomaly-free run."""

    def show(title, runs):
        flagged = np.concatenate([vedette.scan(x, baseline=BASELINE).abnormal[BASELINE:] for x, _ in runs])
        labels = np.concatenate([labels[BASELINE:] for _, labels in runs])
        hits = np.sum(flagged & labels)
        score = f"{hits / (hits + np.sum(flagged != labels) / 2):.3f}" if labels.any() else ""
        print(f"  {title:34}{score:>6}{flagged[~labels].mean():14.1%}")

    print(f"{'SKAB':36}{'F1':>6}  false alarms")
    valves = [read_pump(f"valve1/{number}.csv") for number in range(16)]
    show("valve1", valves)
    show("valve1, even files", valves[::2])
    show("valve1, odd files", valves[1::2])
    whole, _ = read_pump("anomaly-free/anomaly-free.csv")
    pieces = [whole[start : start + 1100] for start in range(0, len(whole) - 1100, 520)]
    show("anomaly-free, in pieces", [(piece, np.zeros(1100, bool)) for piece in pieces])
    during, faults = pump_faults()
    for title, (name, added) in faults.items():
        show(f"with simulated {title}", [(x.assign(**{name: x[name] + added}), during) for x in pieces])


def relation_alerts(columns, times=None, **options):
    return [alert for alert in vedette.scan(columns, times, **options).alerts if alert.kind == "relation"]


def record_device(names, span_ns, every_ns, seed):
    recordings = [SENSORS[name].record(span_ns, every_ns, seed=seed) for name in names]
    return {one.name: one.values for one in recordings}, recordings[0].times_s


def healthy():
    print("relation alerts per healthy series in 30 days: after two weeks, and within them")
    runs = [(10 * SECOND, 0), *((every * MINUTE, every + 20 * n) for every in (1, 5, 15) for n in range(8))]
    for device, names in DEVICES.items():
        learned = np.array(
            [
                alert.time * SECOND >= MONDAY_NS + LEARNING_NS
                for each in runs
                for alert in relation_alerts(*record_device(names, LEARNING_NS + MONTH_NS, *each))
            ],
            bool,
        )
        months = len(runs) * len(names)
        print(f"  {device:12}{learned.sum() / months:8.3f}{(~learned).sum() / months * 30 / 14:8.3f}")


def real_devices():
    for path in sorted((DATA / "indoor/occupancy").glob("data*")):
        yield f"office, {path.stem}", pd.read_csv(path, parse_dates=["date"]).set_index("date").iloc[:, :5]
    air = pd.read_csv(
        next((DATA / "indoor/air-quality").glob("*.csv")), sep=";", decimal=",", na_values=[-200]
    )
    air = air.dropna(subset="Date")
    times = pd.to_datetime(air["Date"] + air["Time"], format="%d/%m/%Y%H.%M.%S")
    yield "air quality", air.iloc[:, 2:15].set_index(times)
    solar = pd.read_csv(DATA / "forecasting/solar/Plant_1_Weather_Sensor_Data.csv", index_col=0, nrows=3182)
    yield "solar weather", solar.iloc[:, -3:].set_index(pd.to_datetime(solar.index))
    for path in sorted((DATA / "forecasting/dissolved-oxygen").glob("*.wtr")):
        yield f"lake {path.stem}", pd.read_csv(path, sep="\t", index_col=0, parse_dates=True)
    yield "pump", read_pump("anomaly-free/anomaly-free.csv")[0]


def real():
    """These have no labels for relations, and some hold real faults, so every alert is shown."""
    for title, frame in real_devices():
        alerts = relation_alerts(frame)
        months = frame.shape[1] * (frame.index.max() - frame.index.min()).days / 30
        print(f"{title}: {len(alerts)} relation alerts in {months:.1f} series-months")
        for alert in alerts:
            print(f"  row {alert.row}: {alert.summary}")


def breaks():
    """For twelve hours one series gives what it gave at another time, so it stays in its own range."""
    trials = [
        ("freezer", "compressor current", 20 * MINUTE),
        ("weather", "outdoor humidity", 12 * HOUR),
        ("workshop", "workshop power", 12 * HOUR),
        ("workshop", "light", 12 * HOUR),
        ("pond", "room temperature", 12 * HOUR),
    ]
    print(f"{'broken relations':36}caught  blamed  median delay")
    for device, name, lag_ns in trials:
        found = []
        for seed in range(12):
            every_ns = (MINUTE, 5 * MINUTE)[seed % 2]
            columns, times = record_device(DEVICES[device], 24 * DAY, every_ns, 500 + seed)
            start, length, lag = (span // every_ns for span in (22 * DAY + 9 * HOUR, 12 * HOUR, lag_ns))
            columns[name][start : start + length] = columns[name][start - lag : start - lag + length].copy()
            alerts = [alert for alert in relation_alerts(columns, times) if alert.row >= start]
            found += [(alert.series == name, (alert.row - start) * every_ns / MINUTE) for alert in alerts[:1]]
        blamed, delays = np.reshape(found, (-1, 2)).T
        delay = f"{np.median(delays):.0f} min" if found else ""
        print(f"  {device + ', ' + name:34}{len(found):3}/12{blamed.sum():8.0f}{delay:>14}")


def durations():
    print("duration alerts per healthy simulated series in 30 days, after two weeks")
    for name, every_ns in (("door", 5 * SECOND), ("light", MINUTE), ("compressor", MINUTE)):
        recordings = [SENSORS[name].record(LEARNING_NS + MONTH_NS, every_ns, seed=seed) for seed in range(20)]
        alerts = [alert for one in recordings for alert in vedette.scan(one.values, one.times_s).alerts]
        late = [alert.kind for alert in alerts if alert.time * SECOND >= MONDAY_NS + LEARNING_NS]
        print(f"  {name:12}{late.count('duration') / len(recordings):6.2f}")
    for file in ("ordonez/OrdonezA_Sensors.txt", "kasteren/houseA.sensors", "mit/houseD.sensors"):
        table = read_events([DATA / "smarthome" / file], ReadOptions(timezone="UTC"))
        alerts = scan_table(table, DetectSettings()).alerts
        days = np.ptp(table.times_ns) / DAY
        kinds = dict(Counter(alert.kind for alert in alerts))
        print(f"{file}: {len(table.series)} sensors, {days:.0f} days, alerts: {kinds}")
        for alert in alerts:
            if alert.kind == "duration":
                print(f"  day {(alert.finding.time_ns - table.times_ns[0]) / DAY:.1f}: {alert.summary}")


def time_watcher(watcher_type, series, batch):
    """CPU nanoseconds a reading in large batches, and microseconds a call with one reading."""
    watcher, untraced = watcher_type(SeriesIndex(series), DetectSettings()), Trace.blank(0)
    half = len(batch) // 2
    watcher.observe(Readings(batch[:half]), untraced)
    bulk = [
        Readings(batch[start : min(start + 50_000, len(batch) - 5000)])
        for start in range(half, len(batch), 50_000)
    ]
    singles = [Readings(batch[row : row + 1]) for row in range(len(batch) - 5000, len(batch))]
    spent_s = []
    for records in (bulk, singles):
        started_s = time.process_time()
        for readings in records:
            watcher.observe(readings, untraced)
        spent_s.append(time.process_time() - started_s)
    return spent_s[0] / (len(batch) - half - 5000) * 1e9, spent_s[1] / 5000 * 1e6


def speed():
    print(f"{'ns a reading, and µs a call':38}{'together':>14}{'durations':>14}")
    for device, apart in (("freezer", True), ("freezer", False), ("sixteen", False)):
        for every_ns in (10 * SECOND, 5 * MINUTE):
            columns, times = record_device(DEVICES[device], 100_000 * every_ns, every_ns, 0)
            series = [Series(name if apart else device, name) for name in columns]
            ids, times_ns = np.meshgrid(np.arange(len(series)), times.astype(np.int64) * SECOND)
            batch = Batch.of(ids.ravel(), times_ns.ravel(), np.column_stack([*columns.values()]).ravel())
            title = f"{1 if apart else len(series)} series a device, every {every_ns // SECOND} s"
            costs = [time_watcher(each, series, batch) for each in (TogetherWatcher, DurationsWatcher)]
            print(f"  {title:36}" + "".join(f"{bulk:8.1f}{single:6.1f}" for bulk, single in costs))


def main():
    run({part.__name__: part for part in (skab, healthy, real, breaks, durations, speed)}, sys.argv[1:])


if __name__ == "__main__":
    main()
