"""Gauges in drawn and real photos, and the two papers' pipelines on phantoms."""

import sys
import time
from collections import Counter

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data, filters, measure, segmentation
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from threadpoolctl import threadpool_limits

from benchmarks.measure import report
from tests.support import phantoms
from tests.support.gauges import HELD_BACK, TUNED_ON, Jaws
from vedette.core.errors import InputError
from vedette.papers import interosseous, sulci
from vedette.vision.gauges.marking import Marking
from vedette.vision.gauges.reader import GaugeReader
from vedette.vision.pictures import read_picture

SEEDS = range(1000, 1004)
"""None of these was looked at while the readers were made."""
PHOTOS = 5


def outcome(gauge, reader, share, photo):
    started = time.process_time()
    value = reader.read(read_picture(photo)).value if reader else None
    error = None if value is None else abs(value - gauge.value(share)) / gauge.high
    return (
        "no value" if error is None else "within 2%" if error <= 0.02 else "wrong",
        error,
        time.process_time() - started,
    )


def spoiled(gauge, share):
    far = gauge.between(10, 150) * np.exp(1j * gauge.between(0, 6.3))
    yield gauge.photo(share, **gauge.pick([{"light": 0.05}, {"blur": 8}]))
    yield gauge.photo(share, cover=(gauge.marks(share)[-1], gauge.between(0.2, 0.5)))
    yield gauge.photo(share, shift=far, roll=gauge.between(-10, 10))


def drawn(title, styles):
    usual, bad = [], []
    for style in styles:
        own = []
        for gauge in map(style, SEEDS):
            try:
                reader = GaugeReader(
                    read_picture(gauge.photo(share := gauge.between(0.3, 0.8))), gauge.marking(share)
                )
            except InputError:
                reader = None
            for share in gauge.random.uniform(*gauge.shares, PHOTOS):
                own.append(outcome(gauge, reader, share, gauge.weathered(share)))
            bad += [outcome(gauge, reader, share, photo) for photo in spoiled(gauge, share)]
        report(f"  {style.__name__}", counted(own))
        usual += own
    report(f"{title}: noise, glare, shade and tilt", counted(usual))
    report(f"{title}: dark, blurred, covered or moved", counted(bad))
    report(f"{title}: CPU time a photo", f"{np.median([one[2] for one in usual]) * 1000:.0f} ms")


def counted(outcomes):
    counts, errors = Counter(one[0] for one in outcomes), [one[1] for one in outcomes if one[1] is not None]
    said = ", ".join(f"{counts[name]} {name}" for name in ("within 2%", "no value", "wrong"))
    return f"{said}; median error {np.median(errors or [np.nan]):.2%}"


def tuned_on():
    drawn("Styles that were tuned on", TUNED_ON)


def held_back():
    drawn("Styles that were held back", HELD_BACK)


def coins():
    """The widths are held against those of a watershed, as in scikit-image's own example."""
    grey = data.coins()
    parts = segmentation.watershed(filters.sobel(grey), (grey < 30) + 2 * (grey > 150))
    picture, size, errors = np.dstack([grey] * 3), np.array(grey.shape[::-1]), []
    regions = [
        one
        for one in measure.regionprops(measure.label(ndimage.binary_fill_holes(parts == 2)))
        if one.area > 500
    ]
    for region in regions:
        (y, x), (_, left, _, right) = region.centroid, region.bbox
        marks = np.array([[x, y], [right, y]]) / size
        try:
            marking = Marking("outline", tuple(map(tuple, marks)), ((0, 0, 0), (80 / size[0], 0, 80)))
            errors.append(abs(GaugeReader(picture, marking).read(picture).value - (right - left)))
        except InputError:
            continue
    close = sum(error <= 0.02 * 80 for error in errors)
    found = f"{len(errors)} of {len(regions)} read, {close} within 2%, median {np.median(errors):.1f} px"
    report("Real coins, against a watershed's widths", found)


def flow_on_gaps():
    """The paper's rule for the gap, on the same upright strip, with and without the flow."""
    errors = {0: [], interosseous.STEPS: []}
    for gauge in (one for one in map(Jaws, range(1000, 1030)) if sum(one.behind) < 200 and one.turn == 1):
        ends, middle = (
            np.array([gauge.spot(at) for at in line]) * gauge.size for line in (gauge.known(), [-0.7, 0.7])
        )
        for share in (0.2, 0.5, 0.9):
            grey = np.asarray(Image.fromarray(read_picture(gauge.weathered(share))).convert("F"))
            x, y = np.linspace(*middle, round(np.hypot(*np.diff(middle, axis=0)[0]))).T
            strip = ndimage.map_coordinates(
                ndimage.gaussian_filter(grey, 1),
                np.broadcast_arrays(y + np.arange(-12, 13)[:, None], x),
                order=1,
            )
            for steps, own in errors.items():
                width = np.median(interosseous.dark_gap(strip, steps).sum(axis=1))
                own.append(abs(width / np.hypot(*np.diff(ends, axis=0)[0]) - share))
    for steps, own in errors.items():
        said = f"{sum(one <= 0.02 for one in own)} of {len(own)} within 2%, median error {np.median(own):.2%}"
        report(f"Drawn gaps by {'gradient vector flow' if steps else 'Sobel edges'}", said)


def legs():
    for noise in (0.02, 0.05):
        scans = [phantoms.leg(seed, noise) for seed in range(100, 120)]
        for name, steps in (
            ("Sobel edges", 0),
            ("flow", interosseous.STEPS),
            ("flow, twice the steps", 2 * interosseous.STEPS),
        ):
            scores = np.array(
                [interosseous.jaccard(interosseous.segment(*scan, steps), gap) for *scan, gap in scans]
            )
            dice = (2 * scores / (1 + scores)).mean()
            said = f"Jaccard {scores.mean():.1%} (sd {scores.std():.1%}), Dice {dice:.1%}"
            report(f"Phantom legs, noise {noise}, {name}", said)


def heads():
    kinds = np.repeat([0, 1], [15, 60])
    table = np.array([sulci.features(phantoms.head(100 + seed, kind)) for seed, kind in enumerate(kinds)])
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=0)
    for name, count in sulci.STAGES.items():
        scores = (
            cross_val_score(sulci.classifier(), table[:, :count], kinds, cv=folds).reshape(10, 5).mean(axis=1)
        )
        report(
            f"Phantom heads, {name}", f"{scores.mean():.1%} right ({scores.min():.1%} to {scores.max():.1%})"
        )


PARTS = tuned_on, held_back, coins, flow_on_gaps, legs, heads


def main():
    with threadpool_limits(1):
        for part in PARTS:
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part()


if __name__ == "__main__":
    main()
