"""Reads a look's answer out of photos and stored readings."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vedette.core import words
from vedette.core.alert import Alert
from vedette.core.series import Series
from vedette.core.times import DAY, MINUTE
from vedette.detect.rules.limits import Limits, limits_of
from vedette.detect.rules.matching import Matcher
from vedette.detect.rules.settings import Rule
from vedette.features.cameras.judge import Judged
from vedette.features.cameras.settings import SceneSettings
from vedette.features.investigation.conclusions import outcome_of
from vedette.features.investigation.inquiry import Crossing, LookObservation, Outcome
from vedette.features.investigation.sources import HURRIED_READINGS
from vedette.formats.parquet import Selection
from vedette.learn.forecast.concerns import NearingLimit
from vedette.learn.forecast.model import PastReadings
from vedette.learn.forecast.pace import time_to_pass_ns
from vedette.store.store import Store
from vedette.vision.sighting import UNKNOWN

VALUES_SHOWN = 4


class LookResult(NamedTuple):
    outcome: Outcome
    detail: str = ""
    observations: tuple[LookObservation, ...] = ()


def from_photo(judged: Judged, scenes: Sequence[SceneSettings]) -> LookResult:
    observations, gaps = [], []
    for scene in scenes:
        if (seen := judged.sightings.get(scene.name)) is None:
            continue
        if seen.label == UNKNOWN:
            gaps.append(f"the view of {scene.name} is {seen.reason}")
        else:
            finding = None if seen.label == scene.labels[0] else f"{scene.name} {seen.label}"
            observations.append(LookObservation(scene.name, finding, seen.confidence))
    detail = ", ".join(gaps) if judged.sightings else "no scene is learned for this view, so see the photo"
    return LookResult(outcome_of(observations, bool(gaps)), detail, tuple(observations))


def from_sensor(store: Store, matcher: Matcher, device: str, since_ns: int) -> LookResult | None:
    """Judge a sensor's readings by their rules' limits at once: they are too few to wait for a `for`."""
    totals = store.history.current()
    fresh = [
        (store.series[id_], float(totals["last_value"][id_]))
        for id_ in store.series.of_device(device)
        if id_ < len(totals) and totals["last_ns"][id_] >= since_ns
    ]
    if not fresh:
        return None
    observations = [
        LookObservation(rule.name, None if limits.low <= value <= limits.high else rule.name)
        for series, value in fresh
        for rule, limits in _limits(matcher, series)
    ]
    observations.sort(key=lambda one: one.finding is not None)  # Of one rule's, the last counts.
    shown = [f"{one.title or one.metric} {words.quantity(value, one.display)}" for one, value in fresh]
    return LookResult(outcome_of(observations, False), ", ".join(shown[:VALUES_SHOWN]), tuple(observations))


def from_polling(store: Store, alert: Alert, since_ns: int) -> LookResult | None:
    values, evidence = _readings(store, alert.finding.series, since_ns).values, alert.finding.evidence
    if len(values) < HURRIED_READINGS:
        return None
    # The usual range of other kinds is one of averages, of which a few readings say nothing.
    low, high = evidence.get("low", math.inf), evidence.get("high", -math.inf)
    is_back = alert.kind == "spike" and low <= values.min() and values.max() <= high
    now = f"now {words.quantity(values[-1], alert.source.display)}"
    return (
        LookResult("passed", now) if is_back or alert.ended_ns else LookResult("unclear", f"it lasts, {now}")
    )


def crossing(store: Store, matcher: Matcher, alert: Alert, now_ns: int) -> Crossing | None:
    """Return the first limit that the alert's series will pass, going by its newest readings."""
    if not (limits := _limits(matcher, alert.source)):
        return None
    past = _readings(store, alert.finding.series, now_ns - 10 * MINUTE)
    if len(past.values) < 64:  # Only a slow series is read further back.
        past = _readings(store, alert.finding.series, now_ns - DAY // 4)
    coming = [
        Crossing(
            rule.name, words.quantity(limit, alert.source.display, abs(limit) / 1e4), time_ns + in_ns, time_ns
        )
        for rule, (low, high, *_) in limits
        for sign, limit in ((-1, low), (1, high))
        if math.isfinite(limit)
        and (in_ns := time_to_pass_ns(PastReadings(past.times_ns, sign * past.values), sign * limit))
        and (time_ns := int(past.times_ns[-1]))
    ]
    return min(coming, key=lambda one: one.time_ns, default=None)


def _limits(matcher: Matcher, series: Series) -> list[tuple[Rule, Limits]]:
    return [
        (rule, limits_of(rule, series.unit)) for rule in matcher.of(series) if NearingLimit.can_foresee(rule)
    ]


def _readings(store: Store, series: int, since_ns: int) -> PastReadings:
    batches = list(store.history.view.read(Selection(np.array([series], np.int32), since_ns)))
    return PastReadings(
        np.concatenate([np.zeros(0, np.int64), *(batch.times_ns for batch in batches)]),
        np.concatenate([np.zeros(0), *(batch.values for batch in batches)]),
    )
