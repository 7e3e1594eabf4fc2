"""Proportional control against a plain linear map and against on and off, and its two alerts.

The hand and the greenhouse are simulated. The last part replays real recordings.
"""

import numpy as np
import pandas as pd

from benchmarks.measure import report
from examples.proportional.stand_in import Forearm, Greenhouse
from tests.support.folders import DATA, NO_DATA
from tests.support.simulate.following import Linear, OnOff, Product, Run
from vedette.features.actuators.control.follower import NOISY, SHRUNK
from vedette.features.actuators.control.span import Span, Verdicts

SEEDS = range(200, 210)
DAY_S = 86_400
WAYS = {"on and off": OnOff, "linear map": Linear, "Vedette": Product}


def hands():
    for name, way in WAYS.items():
        traces = [Run(Forearm(seed), way).go(120) for seed in SEEDS]
        errors = np.concatenate([np.abs(one.positions - one.truths) for one in traces])
        steady = np.concatenate([np.abs(one.truths - np.roll(one.truths, 10)) < 1 for one in traces])
        moves, strokes = np.mean([(one.moves, one.strokes) for one in traces], axis=0) / 2
        report(
            f"hand: {name}",
            f"off by {errors.mean():.1f}%, and {errors[steady].mean():.1f}% while steady; "
            f"{moves:.0f} commands and {strokes:.0f} strokes a minute",
        )


def greenhouses():
    for name, way in WAYS.items():
        traces = [Run(Greenhouse(seed), way).go(2 * DAY_S) for seed in SEEDS]
        moves, strokes = np.mean([(one.moves, one.strokes) for one in traces], axis=0) / 2
        hottest = np.mean([one.truths.max() for one in traces])
        report(
            f"greenhouse: {name}",
            f"up to {hottest:.1f} °C; {moves:.0f} commands and {strokes:.1f} strokes a day",
        )


def until_told(run, kind, seconds, every_s):
    """Return whether the alert comes within that time."""
    return any(run.go(every_s) and kind in run.troubles for _ in range(round(seconds / every_s)))


def straps():
    """Each hand is first used for two minutes as it was calibrated, so that the check learns by itself."""
    changes = {
        "nothing changes": {},
        "only gentle grasps": {"fully": 0},
        "90% of the span is left": {"strap": 0.9},
        "70% is left": {"strap": 0.7},
        "40% is left": {"strap": 0.4},
    }
    for name, change in changes.items():
        grasps = []
        for seed in SEEDS:
            run = Run(arm := Forearm(seed), watch_span=None)
            run.go(120)
            vars(arm).update(change, grasps=0)
            if until_told(run, SHRUNK, 300, 2):
                grasps.append(arm.grasps)
        after = f", after {np.median(grasps):.0f} grasps" if grasps else ""
        report(f"strap: {name}", f"{len(grasps)} of {len(SEEDS)} alert within five minutes{after}")


def noises():
    for ratio in (15, 10, 8, 5, 3):
        refused = sum(until_told(Run(Forearm(seed, noise=30 / ratio)), NOISY, 60, 0.5) for seed in SEEDS)
        report(f"span {ratio} times the noise", f"{refused} of {len(SEEDS)} refused within a minute")


def mild_spells():
    for name, heated_to in {"unheated": 0, "heated to 22 °C": 22}.items():
        told = 0
        for seed in SEEDS:
            run = Run(house := Greenhouse(seed, heated_to=heated_to))
            house.step_s = 240
            run.go(14 * DAY_S)
            house.outside, house.sun = 13, 0.4
            told += until_told(run, SHRUNK, 21 * DAY_S, 6 * 3600)
        report(f"three mild weeks: {name}", f"{told} of {len(SEEDS)} alert")


def recordings():
    """The ends are the 10th and 90th percentile of a series' first tenth, and at least 4 °C apart."""
    if not (DATA / "field").exists():
        return report("real temperatures", NO_DATA)
    count = noisy = shrunk = 0
    for name in ("weather_montreal", "soil_tunnel", "flats_temp_hum", "house_stambruges", "beehives"):
        for _, column in pd.read_csv(DATA / f"field/{name}.csv.gz").filter(regex="°C").iloc[:, :3].items():
            values = column.dropna().to_numpy()[:20_000]
            low, high = np.percentile(values[: len(values) // 10], [10, 90])
            span, seen = Span(Verdicts()), set()
            for share in ((values - low) / max(high - low, 4)).tolist():
                span.add(share)
                seen.add(span.verdicts)
            count += 1
            noisy += any(one.noise for one in seen)
            shrunk += any(one.reach for one in seen)
    return report(
        "real temperatures", f"of {count}, {noisy} are ever refused and {shrunk} said to have shrunk"
    )


def main():
    for part in (hands, greenhouses, straps, noises, mild_spells, recordings):
        part()
