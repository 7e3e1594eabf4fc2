"""How well single series are watched: `python -m benchmarks.detection [part ...]`.

`labelled` uses the public data sets. `healthy` and `faults` are simulated. All go through `vedette.scan`.
"""

import sys
import time
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

import vedette
from tests.support.labelled import raised, read_corpus
from tests.support.simulate import faults
from tests.support.simulate.sensors import SENSORS
from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.core.watcher import Trace
from vedette.detect.baselines import BASELINES, alert_rows
from vedette.detect.evaluation import judge, total
from vedette.detect.harm.state import HARM, PAST
from vedette.detect.normal import NormalWatcher
from vedette.detect.normal.state import PROFILES, STATE
from vedette.detect.settings import DetectSettings
from vedette.simulate.sensors import MONDAY_NS, Recording

SENSITIVITIES = [step / 20 for step in range(6, 21)]
LEARNING_NS = 14 * DAY
MONTH_NS = 30 * DAY
SEEDS = {5 * SECOND: 4, MINUTE: 4, 5 * MINUTE: 8, 15 * MINUTE: 8}
"""How many healthy series of each kind are simulated at each sampling interval."""


def sent(values, times_ns):
    """When a phone would have got a message, silences aside."""
    messages = vedette.scan(values, times_ns / SECOND).messages
    told = [one.time_ns for one in messages if any(alert.kind != "silent" for alert in one.alerts)]
    return np.array(told, np.int64)


def labelled():
    """Half A is every other file, from the first. Constants are chosen on A, so B is the fairer figure."""

    def show(title, tallies):
        whole, first, second = total(tallies), total(tallies[::2]), total(tallies[1::2])
        print(
            f"  {title:22}{whole.score():6.1f}{first.score():8.1f}{second.score():8.1f}"
            f"{whole.caught:6}/{whole.events:<4}{whole.false_alerts:6}"
        )

    for name in ("nab", "other-labelled"):
        files = read_corpus(name).values()
        print(f"{name:24} score  half A  half B   caught   false")
        tallies = {
            level: [judge(labels, raised(values, labels.times_ns, level)) for values, labels in files]
            for level in SENSITIVITIES
        }
        best = max(tallies, key=lambda level: total(tallies[level]).score())
        show("default", tallies[0.5])
        rows = (np.searchsorted(labels.times_ns, sent(values, labels.times_ns)) for values, labels in files)
        show("messages alone", [judge(labels, each) for (_, labels), each in zip(files, rows, strict=True)])
        show(f"best sensitivity, {best}", tallies[best])
        for title, flag in BASELINES.items():
            show(title, [judge(labels, alert_rows(flag(values))) for values, labels in files])
        print(
            "  by sensitivity:", *(f"{level}: {total(each).score():.1f} " for level, each in tallies.items())
        )


def healthy():
    def false_alerts(sensor, every_ns, seed):
        start_ns = MONDAY_NS + seed * 29 * HOUR
        recording = sensor.record(LEARNING_NS + MONTH_NS, every_ns, seed=seed, start_ns=start_ns)
        rows = raised(recording.values, recording.times_ns)
        late = np.count_nonzero(recording.times_ns[rows] >= start_ns + LEARNING_NS)
        return late, len(rows) - late

    def show(name, rates):
        late, early = rates.T
        print(f"  {name:22}", *(f"{rate:7.2f}" for rate in [*late, late.mean()]), f"{early.mean():16.2f}")

    intervals = (f"{every // SECOND:5} s" for every in SEEDS)
    print(f"{'false alerts in 30 days':24}", *intervals, "   mean  first two weeks")
    table = []
    for name, sensor in SENSORS.items():
        rates = [
            np.mean([false_alerts(sensor, every_ns, seed) for seed in range(seeds)], axis=0)
            for every_ns, seeds in SEEDS.items()
        ]
        table.append(rates)
        show(name, np.array(rates))
    show("all", np.mean(table, axis=0))


class Trial(NamedTuple):
    title: str
    sensor: str
    lay: Callable[[Recording, int], Recording]
    hour: float
    """When the fault starts, on a working day of the fourth week."""
    within_ns: int


def five_open_doors(recording, at_ns):
    return reduce(faults.door_left_open, at_ns + np.array([0, 53, 125, 190, 262]) * HOUR, recording)


TRIALS = [
    Trial("door left open", "freezer", faults.door_left_open, 13.5, HOUR),
    Trial("five doors in 11 days", "freezer", five_open_doors, 13.5, HOUR),
    Trial("machines at night", "workshop power", faults.left_running, 23, HOUR),
    Trial("nobody turns up", "workshop power", faults.fails_to_happen, 6.75, 4 * HOUR),
    Trial("nobody turns up", "CO2", faults.fails_to_happen, 6.75, 5 * HOUR),
    Trial("stuck", "freezer", faults.stuck, 13.5, 4 * HOUR),
    Trial("stuck", "room temperature", faults.stuck, 9, 4 * HOUR),
    Trial("stuck", "pond oxygen", faults.stuck, 20, 4 * HOUR),
    Trial("1 °C a day", "freezer", faults.drift, 5, 3 * DAY),
    Trial("1 °C a day", "room temperature", faults.drift, 5, 3 * DAY),
    Trial("level shift", "freezer", partial(faults.level_shift, by=3), 13.5, 4 * HOUR),
    Trial("level shift", "water pressure", partial(faults.level_shift, by=-0.15), 11, HOUR),
    Trial("level shift", "pond oxygen", partial(faults.level_shift, by=-3), 3, 4 * HOUR),
    Trial("spike", "room temperature", partial(faults.spike, by=6), 10.1, 0),
    Trial("spike", "water pressure", partial(faults.spike, by=1), 10.1, 0),
    Trial("noisier", "room temperature", partial(faults.noisier, spread=0.3), 10, 4 * HOUR),
    Trial("noisier", "water pressure", partial(faults.noisier, spread=0.1), 10, 4 * HOUR),
    Trial("quieter", "freezer", faults.quieter, 11.5, 6 * HOUR),
    Trial("quieter", "water pressure", faults.quieter, 10, 6 * HOUR),
]


def run_trial(trial, every_ns, seed, glitched):
    """For each time that the fault occurs: the delays of its alert and its message, and how many alerts.

    A delay is infinite if there was none. The series has its name and its unit, as a real one would.
    """
    at_ns = MONDAY_NS + (21 + seed % 4) * DAY + round(trial.hour * HOUR)
    recording = trial.lay(SENSORS[trial.sensor].record(37 * DAY, every_ns, seed=100 + seed), at_ns)
    periods = recording.faults
    if glitched:
        recording = faults.glitch(recording, at_ns - 2 * DAY - 5 * HOUR)
    named = {f"{recording.name} ({recording.unit})": recording.values}
    alerts_ns, messages_ns = (
        recording.times_ns[raised(named, recording.times_ns)],
        sent(named, recording.times_ns),
    )
    for start_ns, end_ns in periods:
        noticed, told = (
            times_ns[(times_ns >= start_ns) & (times_ns <= end_ns + 6 * HOUR)] - start_ns
            for times_ns in (alerts_ns, messages_ns)
        )
        yield min(noticed, default=np.inf), min(told, default=np.inf), len(noticed)


def simulated_faults():
    runs = [(30 * SECOND, 0), (MINUTE, 1), *((5 * MINUTE, seed) for seed in range(2, 6)), (15 * MINUTE, 6)]
    print(f"{'faults':42} in time  after a glitch  median delay   worst  alerts: mean  most  told  worst")
    for trial in TRIALS:
        plain, glitched = (
            np.array([outcome for run in runs for outcome in run_trial(trial, *run, glitch)])
            for glitch in (False, True)
        )
        delays_ns, told_ns, alerts = np.concatenate([plain, glitched]).T
        shares = (f"{np.sum(part[:, 0] <= trial.within_ns)}/{len(part)}" for part in (plain, glitched))
        print(
            f"  {trial.title + ', ' + trial.sensor:40}{next(shares):>8}{next(shares):>16}"
            f"{np.median(delays_ns) / MINUTE:10.0f} min{delays_ns.max() / MINUTE:8.0f}"
            f"{alerts.mean():14.1f}{alerts.max():6.0f}"
            f"{np.sum(told_ns <= trial.within_ns):3}/{len(told_ns)}{told_ns.max() / MINUTE:7.0f}"
        )


def speed():
    """The watcher alone, beside River's HalfSpaceTrees, in CPU time on one core."""
    from river import anomaly  # Slow to import, and needed by this part alone.

    def rate(work, readings):
        started_s = time.process_time()
        work()
        return readings / (time.process_time() - started_s)

    def river():
        model = anomaly.HalfSpaceTrees(limits={"value": (-25, -5)}, seed=0)
        for value in SENSORS["freezer"].record(70 * DAY).values[:20_000].tolist():
            model.score_one({"value": value})
            model.learn_one({"value": value})

    def ours(every_ns, count, span_ns, size=1 << 18):
        recording = SENSORS["freezer"].record(span_ns, every_ns)
        ids = np.tile(np.arange(count), len(recording.values))
        batch = Batch.of(ids, recording.times_ns.repeat(count), recording.values.repeat(count))
        parts = [Readings(batch[start : start + size]) for start in range(0, len(batch), size)]
        watcher = NormalWatcher(SeriesIndex(Series("", str(id_)) for id_ in range(count)), DetectSettings())
        untraced = Trace.blank(0)
        return rate(lambda: [watcher.observe(part, untraced) for part in parts], len(batch))

    ours(MINUTE, 1, DAY)  # Loads the kernel.
    theirs = rate(river, 20_000)
    print(f"{'readings per CPU second':40}{'':12} times River\n  {'River HalfSpaceTrees':38}{theirs:12,.0f}")
    for title, *run in [
        ("1 series, every 10 s", 10 * SECOND, 1, 300 * DAY),
        ("100 series, every 10 s", 10 * SECOND, 100, 10 * DAY),
        ("1 series, every 5 min", 5 * MINUTE, 1, 3000 * DAY),
        ("100 series, every 5 min", 5 * MINUTE, 100, 60 * DAY),
        ("2,000 series, every 5 min", 5 * MINUTE, 2000, 7 * DAY),
        ("one reading a call, every 10 s", 10 * SECOND, 1, 5 * DAY, 1),
    ]:
        readings_per_s = ours(*run)
        print(f"  {title:38}{readings_per_s:12,.0f}{readings_per_s / theirs:12.0f}")
    print(f"  {sum(part.itemsize for part in (STATE, PROFILES, HARM, PAST)):,} bytes a series")


PARTS = {"labelled": labelled, "healthy": healthy, "faults": simulated_faults, "speed": speed}


def run(parts, names):
    if unknown := set(names) - set(parts):
        sys.exit(f"There is no part {', '.join(unknown)}. Choose from {', '.join(parts)}.")
    for name in names or parts:
        started_s = time.process_time()
        parts[name]()
        print(f"({name}: {time.process_time() - started_s:.0f} CPU seconds)\n")


def main():
    run(PARTS, sys.argv[1:])


if __name__ == "__main__":
    main()
