"""Rules that might close a gap in a series' protection, and whether they would have cried wolf."""

import glob
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import structs

from vedette.core.arrays import Floats
from vedette.core.faults import STUCK_SENSOR, Fault
from vedette.core.series import Series
from vedette.core.settings import Duration
from vedette.core.times import DAY, HOUR, MINUTE, WEEK
from vedette.detect.rules.matching import Matcher
from vedette.detect.rules.sets import SETS, suitable_sets
from vedette.detect.rules.settings import Rule
from vedette.detect.settings import DetectSettings
from vedette.engine.services import Services
from vedette.replays.backtest import FIRINGS_KEPT, backtest
from vedette.replays.futures import Future

SPANS = tuple(map(Duration, ("0s", "30m", "2h", "8h", "24h")))
"""How long a limit may have to be broken. The shortest that will do is taken."""
BRIEFEST_SHARE = 1 / 4
"""A limit waits for at least this share of the time that the fault allows, since it can afford to."""
LEAST_HISTORY = WEEK
"""With less, only ready-made limits are offered. Those from two days of real recordings soon cried wolf."""
TOWARDS_THE_FAULT = 0.75
"""A limit lies this share of the way from what the series has held to what the fault reaches in time."""
LEAST_ROOM = 0.25
"""The fault must go this share of the series' range past whatever the series has done by itself."""
TRIED_ON = 365 * DAY
LONGEST_NAME = 120


def candidates(series: Series, future: Future, fault: Fault) -> Iterator[Rule]:
    """Yield the ready-made rules that suit the series, and then limits from its own history."""
    if fault is STUCK_SENSOR:
        return
    name = series.label[:LONGEST_NAME]
    about: dict[str, Any] = {
        "device": glob.escape(series.device),
        "metric": glob.escape(series.metric),
        "tags": {key: glob.escape(text) for key, text in series.tags},
    }
    for suitable in suitable_sets({series: float(future.past.values[-1])}):
        for rule in Matcher(DetectSettings(rules=SETS[suitable].rules)).of(series):
            yield structs.replace(rule, name=f"{rule.name}: {name}", quantity=None, **about)
    if fault.shape and future.start_ns - future.past.times_ns[0] >= LEAST_HISTORY:
        for test in _limits(series, future, fault):
            yield Rule(name=f"{name}: {fault.name}", unit=series.display.unit, **about, **test)


def cries_wolf(services: Services, rule: Rule, series: int) -> bool:
    """Return whether the rule fires on the last year's history, other than in alerts that were real."""
    store, settings = services.store, structs.replace(services.settings.detect, rules=(rule,))
    last_ns = int(store.history.current()["last_ns"][series])
    tally = backtest(store, settings, last_ns - TRIED_ON).tallies[rule.name]

    def was_real(time_ns: int) -> bool:
        return any(alert.real for alert in store.alerts.of_series([series], time_ns, time_ns, FIRINGS_KEPT))

    return tally.alerts > sum(was_real(firing.began.time_ns) for firing in tally.latest)


def _limits(series: Series, future: Future, fault: Fault) -> Iterator[dict[str, Any]]:
    """Yield the tests that tell the fault from all that the series has done, the quickest first."""
    usual = future.levels(future.past, future.start_ns)
    reached = future.levels(future.with_fault(fault), future.start_ns + fault.in_time_ns)
    display = series.display.of_differences if future.is_counter else series.display
    for span in SPANS:
        is_urgent = fault.in_time_ns < HOUR
        if span.ns >= fault.in_time_ns or (span.ns < BRIEFEST_SHARE * fault.in_time_ns and not is_urgent):
            continue
        for key, sign in [("rises", 1)] if future.is_counter else [("above", 1), ("below", -1)]:
            own, faults = (_furthest_held(sign * levels, span.ns) for levels in (usual, reached))
            # What flows for hours on end is compared with the calmest hours, not with the whole range.
            if faults - own > (3 * own if future.is_counter else LEAST_ROOM * np.ptp(usual)):
                room = display.convert.difference(faults - own)
                level = display.level(sign * (own + TOWARDS_THE_FAULT * (faults - own)))
                limit = round(level, -math.floor(math.log10(room / 5)))
                within = {"within": Duration("1h")} if future.is_counter else {}
                yield {key: limit, "for_": span if span.ns else None, **within}


def _furthest_held(levels: Floats, span_ns: int) -> float:
    """Return the highest level that is kept up for the whole span. Without that much, return NaN."""
    from scipy.ndimage import minimum_filter1d

    minutes = span_ns // MINUTE + 1
    if len(levels) < minutes:
        return math.nan
    return float(minimum_filter1d(levels, minutes, mode="constant", cval=-np.inf).max())
