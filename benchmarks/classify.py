"""Classifiers: the two-stage SVM against LIBSVM, tables, fire, and models on live readings.

`python -m benchmarks.classify PART...` runs only those parts. The part `full` is left out unless it is
named, since LIBSVM takes minutes over it. Times are CPU seconds.
"""

import sys
import time

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.measure import report
from tests.support.folders import DATA
from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import SECOND
from vedette.core.watcher import Trace
from vedette.features.fire.settings import FireSettings, Whereabouts
from vedette.features.fire.signs import DANGER_CLASSES, angstrom_index
from vedette.features.fire.watcher import FireWatch
from vedette.formats.tables import ReadOptions
from vedette.learn import TwoStageSVC
from vedette.learn.live.models import Models
from vedette.learn.live.settings import ModelSettings
from vedette.learn.model_file import encode_model
from vedette.learn.tables.examples import Examples, read_examples
from vedette.learn.tables.features import TableFeature
from vedette.learn.tables.fitting import METHODS
from vedette.learn.tables.training import train

TESTED = 45_000
HEAT_ALARM = 57
"""In °C: where common fixed-temperature heat detectors trip."""


def timed(action, *arguments):
    started = time.process_time()
    return action(*arguments), time.process_time() - started


def checkerboard(count):
    rows = np.random.default_rng(1).uniform(0, 4, (count, 2))
    return rows, rows.astype(int).sum(axis=1) % 2


def rotated_checkerboard(count):
    rows, _ = checkerboard(count)
    turn = np.array([[np.cos(0.5), -np.sin(0.5)], [np.sin(0.5), np.cos(0.5)]])
    return rows, np.floor(rows @ turn).astype(int).sum(axis=1) % 2


def noisy_checkerboard(count):
    rows, labels = checkerboard(count)
    return rows, labels ^ (np.random.default_rng(2).random(count) < 0.05)


def skin(count):
    table = np.loadtxt(DATA / "svm" / "Skin_NonSkin.txt", delimiter=",", skiprows=1)
    table = np.random.default_rng(1).permutation(table)[:count]
    return (table[:, :3] - table[:, :3].mean(axis=0)) / table[:, :3].std(axis=0), table[:, 3]


def compare(source, count, *, libsvm=True):
    rows, labels = source(count + TESTED)
    models = {f"by {way}": TwoStageSVC(C=10, gamma=2, recovery=way) for way in ("margin", "balls")}
    for name, model in (models | {"LIBSVM": SVC(C=10, gamma=2)} if libsvm else models).items():
        _, fit_s = timed(model.fit, rows[:count], labels[:count])
        accuracy, predict_s = timed(model.score, rows[count:], labels[count:])
        figures = f"{accuracy:.2%}, fit {fit_s:.2f} s, {TESTED / predict_s:,.0f} predictions/s"
        report(f"{source.__name__}, {count:,} rows, {name}", figures)


def svm():
    compare(checkerboard, 50_000)
    compare(checkerboard, 1_000_000, libsvm=False)
    compare(rotated_checkerboard, 50_000)
    compare(rotated_checkerboard, 1_000_000, libsvm=False)
    compare(noisy_checkerboard, 20_000)


def full():
    compare(checkerboard, 200_000)
    compare(skin, 200_000)


def office(name):
    return read_examples([DATA / "indoor" / "occupancy" / name], ReadOptions())[0]


def tables():
    (model, validated), train_s = timed(train, office("datatraining.txt"))
    other_days = office("datatest.txt")
    accuracy = np.mean(model.classify(other_days.cells) == other_days.truth)
    report(f"occupancy, other days ({validated.method})", f"{accuracy:.2%}, trained in {train_s:.1f} s")


def rates(what, said, truth):
    report(what, f"recall {said[truth].mean():.0%}, false alarms {said[~truth].mean():.0%}")


def trained_and_plain(what, names, cells, truth, fitted, tested):
    examples = Examples(
        "fire", ("no", "yes"), tuple(map(TableFeature, names)), cells[fitted], truth[fitted] * 1
    )
    for method in (None, "threshold"):
        model, validated = train(examples, method)
        name = "plain threshold" if method else f"trained ({validated.method})"
        rates(f"{what}: {name}", model.classify(cells[tested]) == 1, truth[tested])


def watch_for_fire(every_s, *nodes):
    """The rows at which fires begin. The nodes are neighbours, with columns of temperature and humidity."""
    series = SeriesIndex(
        Series(str(n), name) for n in range(len(nodes)) for name in ("temperature", "humidity")
    )
    values = np.hstack(nodes)
    rows, ids = np.nonzero(np.isfinite(values))
    batch = Batch.of(ids, rows * every_s * SECOND, values[rows, ids])
    watch = FireWatch(series, [FireSettings(device="*")], [Whereabouts("*", "site")])
    findings = watch.observe(Readings(batch), Trace.blank(0))
    return [int(rows[each.index]) for each in findings if (each.kind, each.change) == ("fire", "began")]


def forests():
    lines = (DATA / "fire" / "Algerian_forest_fires_dataset_UPDATE.csv").read_text().splitlines()
    days = [line.split(",") for line in lines if line[:1].isdigit()]
    cells, truth = (
        np.array([day[3:5] for day in days], float),
        np.array(["not" not in day[-1] for day in days]),
    )
    east = np.arange(len(days)) < 122
    for region, tested in (("Bejaia", east), ("Sidi Bel Abbes", ~east)):
        trained_and_plain(f"fire days, {region}", ["temperature", "humidity"], cells, truth, ~tested, tested)
        for name in ("extreme", "high"):
            said = angstrom_index(*cells[tested].T) < DANGER_CLASSES[name]
            rates(f"fire days, {region}: danger class {name}", said, truth[tested])


def smoke():
    table = np.loadtxt(DATA / "fire" / "smoke_detection_iot.csv", delimiter=",", skiprows=1)
    cells, truth, row = table[:, 1:4], table[:, 4] == 1, np.arange(len(table))
    names, shuffled = ["temperature", "humidity", "eCO2"], np.random.default_rng(0).permutation(row)
    # Rows 24,994 to 49,987 repeat the first ones, so they are on neither side.
    earlier, later = row < 24_994, row > 49_987
    trained_and_plain("smoke, by time", names, cells, truth, earlier, later)
    trained_and_plain("smoke, at random (leaks)", names, cells, truth, shuffled[:20_000], shuffled[20_000:])
    rates(f"smoke, by time: above {HEAT_ALARM} °C", cells[later, 0] > HEAT_ALARM, truth[later])
    for what, part in (("earlier", earlier), ("later", later)):
        right = truth[part][watch_for_fire(1, cells[part, :2])]
        fires = np.sum(np.diff(truth[part] * 1, prepend=0) == 1)
        report(
            f"smoke, {what} rows: fire watch",
            f"{right.sum()} alerts in {fires} fires, {(~right).sum()} outside",
        )


def without_fire():
    folder = DATA / "indoor"
    motes = [np.loadtxt(path, skiprows=1)[:, [3, 2]] for path in sorted((folder / "wsn").glob("*.txt"))]
    lines = (folder / "air-quality" / "AirQualityUCI.csv").read_text().replace(",", ".").splitlines()[1:]
    roadside = np.array([line.split(";")[12:14] for line in lines if line[0] != ";"], float)
    sites = {
        "office": (60, [office("datatraining.txt").cells[:, :2]]),
        "roadside": (3600, [np.where(roadside == -200, np.nan, roadside)]),
        "motes indoors": (5, [mote[:4400] for mote in motes[:2]]),
        "motes outdoors": (5, [mote[:5000] for mote in motes[2:]]),
    }
    for name, (every_s, nodes) in sites.items():
        days = sum(np.isfinite(node[:, 0]).sum() for node in nodes) * every_s / 86_400
        plain = sum(np.sum(np.diff((node[:, 0] > HEAT_ALARM) * 1, prepend=0) == 1) for node in nodes)
        alerts = len(watch_for_fire(every_s, *nodes))
        report(f"no fire, {name}, {days:.1f} node-days", f"{alerts} alerts; above {HEAT_ALARM} °C: {plain}")


def simulated_fires():
    """Air of 15 °C and 70% is heated steadily, with a reading every 10 s."""
    for per_minute in (2, 5, 10, 30):
        celsius = 15 + per_minute * np.maximum(0, np.arange(300) - 10) / 6
        node = np.column_stack([celsius, 70 * np.exp(-0.06 * (celsius - 15))])
        found = [
            watch_for_fire(10, node),
            watch_for_fire(10, node, node),
            np.flatnonzero(celsius > HEAT_ALARM),
        ]
        alone, pair, plain = (f"{(rows[0] - 10) * 10} s" if len(rows) else "never" for rows in found)
        figures = f"one node {alone}, two {pair}; above {HEAT_ALARM} °C: {plain}"
        report(f"simulated fire, {per_minute} °C a minute", figures)


def fire():
    forests()
    smoke()
    without_fire()
    simulated_fires()


def live():
    examples, devices, rounds = office("datatraining.txt"), 200, 500
    names = [feature.name for feature in examples.features]
    series = SeriesIndex(Series(str(device), name) for device in range(devices) for name in names)
    values = examples.cells[np.arange(rounds)[:, None] + 30 * np.arange(devices)].ravel()
    times_ns = np.repeat(np.arange(rounds), len(series)) * 60 * SECOND
    batch = Batch.of(np.tile(np.arange(len(series)), rounds), times_ns, values)
    watchers = {"the fire watch": FireWatch(series, [FireSettings(device="*")], [])}
    for method in METHODS:
        content = encode_model(train(examples, method)[0])
        watchers[method] = Models(series, [ModelSettings(name=method, file="", device="*", content=content)])
    for name, watcher in watchers.items():
        watcher.observe(Readings(batch[: len(series)]), Trace.blank(0))
        pieces = [Readings(batch[start : start + 10_000]) for start in range(0, len(batch), 10_000)]
        taken_s = sum(timed(watcher.observe, piece, Trace.blank(0))[1] for piece in pieces)
        report(f"live, {devices} devices: {name}", f"{len(batch) / taken_s:,.0f} readings/s")


def main():
    parts = {part.__name__: part for part in (svm, tables, fire, live, full)}
    with threadpool_limits(1):  # Idle BLAS threads spin, which would count as CPU time.
        for name in sys.argv[1:] or list(parts)[:-1]:
            parts[name]()


if __name__ == "__main__":
    main()
