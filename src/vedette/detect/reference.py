"""Compares a young series with the baseline that it began with, until there is enough of it to learn from.

Its constants were tuned on SKAB's pump (docs/together.md).
"""

import math

import numpy as np

from vedette.core import words
from vedette.core.arrays import Flags, Floats, Floats32, Ids, Ints, Row, Structs
from vedette.core.batch import Batch
from vedette.core.findings import Change, Finding
from vedette.core.kernels import borrowing
from vedette.core.memory import Rows
from vedette.core.quantities import Quantity
from vedette.core.records import AnyEvent, Marked, Readings, Relearn
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY, EARLIEST, HOUR
from vedette.core.units import Display
from vedette.core.watcher import Trace, Watcher
from vedette.detect import groups
from vedette.detect.marks import NormalPeriods
from vedette.detect.settings import DetectSettings

NAME, KIND = "reference", "baseline"
MIN_READINGS = 30
"""A baseline with fewer readings than this is not used."""
# A baseline speaks for this many times its own length, and for no longer than this.
REACH, MAX_AGE_NS = 20, 3 * DAY
HOLD_NS = 6 * HOUR
"""Until a series with a baseline is this old, the learner is not heard."""
LEVEL_READINGS, JITTER_READINGS = 6, 12
"""The level, and the size of the steps, are averages over so many readings."""
# The tolerance, in standard deviations of the level. It is widest for a series that wanders.
STEADY_SPREADS, WANDERING_SPREADS = 3.7, 25.0
EXTREME_MARGIN = 1.2
"""The tolerance is at least this many times the furthest that the baseline went from its mean."""
CONSTANT_SHARE = 0.05
"""A baseline that never moved has no spread, so its tolerance is this share of its value."""
JITTER_MARGIN = 3.0
"""Steps are abnormal at this many times the baseline's largest."""
WIDENING = 0.3
"""The longer the wait, the further pure chance will go, so the tolerance widens at this rate."""
# The normal level follows a drift by at most half a tolerance in so many readings, and only so far.
DRIFT_READINGS, MAX_DRIFT = 100, 3.0
RELEASE = 0.35
"""An abnormal series is back once its strain is under this, or under 1 after a gross fault."""
CALM_FRACTION = 4
"""Its alert ends once it has been back for this fraction of the baseline's length."""
MAX_MAGNITUDE = 1e100
"""Larger values are cut to this, so that their squares stay finite."""

_ROW = np.dtype(
    [
        ("born_ns", np.int64),
        ("last_ns", np.int64),
        ("last", np.float64),
        ("level", np.float64),
        ("step", np.float64),
        ("jitter", np.float64),  # the recent mean size of a step
        # What the baseline showed:
        ("known", np.int64),
        ("mean", np.float64),
        ("level_squares", np.float64),
        ("step_squares", np.float64),
        ("lowest", np.float64),
        ("highest", np.float64),
        ("most_step", np.float64),
        ("most_jitter", np.float64),
        # Since then:
        ("judged", np.int64),
        ("tolerance", np.float64),
        ("drift", np.float64),
        ("low", np.float64),
        ("high", np.float64),
        ("worst", np.float64),
        ("calm", np.int64),
        ("abnormal", np.bool_),
        ("open", np.bool_),
        ("retired", np.bool_),
    ],
    align=True,
)


class ReferenceWatcher(Watcher):
    """Stands in front of a learner, and reports a level or a jitter that the baseline never showed.

    A few minutes of baseline say little about how far a temperature may wander, so the tolerance grows with
    how smoothly a series moved, and the normal level may creep. The learner takes such wandering for news, so
    for those first hours it only learns. Without a baseline, this is just the learner.
    """

    def __init__(self, series: SeriesIndex, settings: DetectSettings, learner: Watcher) -> None:
        self._series = series
        self._settings = settings
        self._learner = learner
        self._rows = Rows(_ROW, last_ns=EARLIEST, lowest=np.inf, highest=-np.inf)
        self._marks = NormalPeriods()
        self._strictness = np.zeros(0)
        self.name = learner.name
        self.memory = {**learner.memory, f"{NAME}.rows": self._rows, f"{NAME}.marks": self._marks}

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        if not self._marks.value:
            return self._learner.observe(readings, trace)
        held = np.zeros(len(readings.batch), np.bool_)
        findings = self._compare(readings.batch, trace, held)
        if not held.any():
            return findings + self._learner.observe(readings, trace)
        apart = Trace.blank(len(trace.scores))._replace(low=trace.low, high=trace.high)
        findings += [
            finding
            for finding in self._learner.observe(readings, apart)
            if finding.change in ("ended", "accepted") or finding.kind == "stuck" or not held[finding.index]
        ]
        free = np.flatnonzero(~held[: len(trace.scores)])
        trace.scores[free] = np.fmax(trace.scores[free], apart.scores[free])
        trace.abnormal[free] |= apart.abnormal[free]
        return findings

    def handle(self, event: AnyEvent) -> list[Finding]:
        match event:
            case Marked(meaning="normal"):
                self._marks.value.append(event)
            case Relearn() if self._marks.value:
                self._rows.reset(np.array(event.series, np.int32))
        return self._learner.handle(event)

    def deadline_ns(self) -> int | None:
        return self._learner.deadline_ns()

    def progress(self, series: int) -> float | None:
        return self._learner.progress(series)

    def quantity(self, series: int) -> Quantity | None:
        return self._learner.quantity(series)

    def _compare(self, batch: Batch, trace: Trace, held: Flags) -> list[Finding]:
        rows = self._rows.edit(batch.series)
        if len(rows) > len(self._strictness):
            new = (self._series[series] for series in range(len(self._strictness), len(rows)))
            self._strictness = np.append(
                self._strictness, [groups.strictness(self._settings, one) for one in new]
            )
        given = batch.series, batch.times_ns, batch.values, self._marks.vouched(batch)
        findings, index = [], _watch(rows, self._strictness, *given, trace.scores, trace.abnormal, held, 0)
        while index < len(batch):
            findings.append(self._finding(int(batch.series[index]), int(batch.times_ns[index]), index))
            index = _watch(rows, self._strictness, *given, trace.scores, trace.abnormal, held, index + 1)
        return findings

    def _finding(self, series: int, time_ns: int, index: int) -> Finding:
        row, one = self._rows.array[series], self._series[series]
        if not row["open"]:
            change: Change = "accepted" if row["abnormal"] else "ended"
            return Finding(NAME, series, KIND, change, time_ns, index)
        headline, said = _wording(row, one.display)
        title, summary = words.one_line(f"{one.label} {headline}"), f"{one.label} {said}."
        evidence = {"value": float(row["level"]), "low": float(row["low"]), "high": float(row["high"])}
        return Finding(NAME, series, KIND, "began", time_ns, index, summary, evidence, title=title)


def _wording(row: Row, display: Display) -> tuple[str, str]:
    """Return what follows the series' name in a title, and in a summary."""
    level, lowest, highest = row["level"], row["lowest"], row["highest"]
    side = int(level > row["high"]) - int(level < row["low"])
    readings = row["last"], row["step"], row["most_step"]
    if not display.unit and set(readings) <= {0, 1} and lowest >= 0 and highest <= 1:
        how = f"{words.on_or_off(side > 0)} more" if side else "switching more often"
        return (f"is {how} than in its baseline",) * 2
    most = words.decimals_in(*readings)
    digits = words.Digits.of(level, lowest, highest, unit=display, within=row["tolerance"] / 4, most=most)
    if row["step"] > JITTER_MARGIN * row["most_step"] > 0:
        steps = digits.of_differences
        said = f"jumped by {steps.quantity(row['step'])} to {digits.quantity(row['last'])}"
        if steps.rounded(row["step"]) > (limit := steps.rounded_up(row["most_step"])):
            said += f"; in the baseline it never moved by more than {steps.quantity(limit)}"
        return "jumped", said
    if not side:
        headline = "is noisier than in the baseline"
        as_much = row["jitter"] > row["most_jitter"] and words.times_as_much(
            row["jitter"], row["most_jitter"]
        )
        return headline, f"{headline}: it moves {as_much} between readings" if as_much else headline
    headline = f"is {'above' if side > 0 else 'below'} its baseline"
    if digits.side(level, lowest, highest) != side:
        return headline, f"{headline}: it is now {digits.quantity(row['last'])}"
    against = f"{digits.range(lowest, highest)} {display.unit}".rstrip()
    return headline, f"{headline}: it is now about {digits.quantity(level)}, against {against}"


@borrowing
def _watch(
    rows: Structs,
    strictness: Floats,
    series: Ids,
    times_ns: Ints,
    values: Floats,
    vouched: Flags,
    scores: Floats32,
    abnormal: Flags,
    held: Flags,
    start: int,
) -> int:
    """Go on from `start`, and stop after a reading at which a condition begins or ends."""
    for index in range(start, len(series)):
        row, time_ns = rows[series[index]], times_ns[index]
        if row.retired or time_ns <= row.last_ns:
            continue
        value = min(max(values[index], -MAX_MAGNITUDE), MAX_MAGNITUDE)
        if row.last_ns == EARLIEST:
            row.born_ns, row.last = time_ns, value
        row.step = abs(value - row.last)
        row.last_ns, row.last = time_ns, value
        row.level += (value - row.level) / min(row.known + 1, LEVEL_READINGS)
        row.jitter += (row.step - row.jitter) / JITTER_READINGS
        is_known = vouched[index]
        if is_known and not row.judged:
            _learn(row)
            continue
        was_open = row.open
        too_old = row.judged > REACH * row.known or float(time_ns) - row.born_ns > MAX_AGE_NS
        if row.known < MIN_READINGS or too_old:
            row.retired, row.open = True, False
        else:
            held[index] = float(time_ns) - row.born_ns < HOLD_NS
            strain = 0.0 if is_known else _strain(row, strictness[series[index]])
            _follow(row, strain / strictness[series[index]])
            if len(scores):
                if not scores[index] >= strain / (1 + strain):
                    scores[index] = strain / (1 + strain)
                abnormal[index] |= row.abnormal
        if row.open != was_open:
            return index
    return len(series)


@borrowing
def _learn(row: Row) -> None:
    row.known += 1
    away = row.level - row.mean
    row.mean += away / row.known
    row.level_squares += away * (row.level - row.mean)
    row.step_squares += row.step**2
    row.most_step = max(row.most_step, row.step)
    row.most_jitter = max(row.most_jitter, row.jitter)
    if row.known >= LEVEL_READINGS:
        row.lowest, row.highest = min(row.lowest, row.level), max(row.highest, row.level)


@borrowing
def _tolerance(row: Row) -> float:
    if not row.step_squares:
        return float(max(CONSTANT_SHARE * abs(row.mean), 1e-9))
    noise = math.sqrt(row.step_squares / row.known / 2)
    # Noise alone moves the level this much, even if the baseline happened to be calmer.
    spread = max(math.sqrt(row.level_squares / row.known), noise / math.sqrt(2 * LEVEL_READINGS - 1))
    spreads = min(STEADY_SPREADS * math.hypot(1, 2 * spread / noise), WANDERING_SPREADS)
    return float(max(spreads * spread, EXTREME_MARGIN * max(row.highest - row.mean, row.mean - row.lowest)))


@borrowing
def _strain(row: Row, strictness: float) -> float:
    """Return how far the series is from its baseline. 1 is the edge of normal at the default sensitivity."""
    if not row.tolerance:
        row.tolerance = _tolerance(row)
    tolerance = row.tolerance * math.sqrt(1 + WIDENING * math.log(max(row.judged / row.known, 1)))
    low, high = row.mean + min(row.drift, 0), row.mean + max(row.drift, 0)
    row.low, row.high = low - strictness * tolerance, high + strictness * tolerance
    jitter = (
        max(row.jitter / row.most_jitter, row.step / row.most_step) / JITTER_MARGIN if row.most_step else 0.0
    )
    return float(min(max((low - row.level) / tolerance, (row.level - high) / tolerance, jitter, 0.0), 1e6))


@borrowing
def _follow(row: Row, strain: float) -> None:
    row.judged += 1
    # After a gross fault, anything within the tolerance is a return to normal.
    row.worst = max(row.worst, strain) if row.abnormal else 0.0
    row.abnormal = strain > (min(RELEASE * max(row.worst / 2, 1), 1) if row.abnormal else 1)
    row.calm = 0 if row.abnormal else row.calm + 1
    row.open = row.abnormal or (row.open and CALM_FRACTION * row.calm < row.known)
    if not row.abnormal:
        pull = min(max(row.level - row.mean - row.drift, -row.tolerance / 2), row.tolerance / 2)
        reach = MAX_DRIFT * row.tolerance
        row.drift = min(max(row.drift + pull / DRIFT_READINGS, -reach), reach)
