"""How often rules would have fired on the stored history."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from msgspec import Struct, field

from vedette.core.findings import Finding
from vedette.core.records import Readings, with_states
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST, LATEST
from vedette.core.watcher import NO_TRACE
from vedette.detect.rules.matching import Selector
from vedette.detect.rules.states import TestedStates
from vedette.detect.rules.watcher import Rules
from vedette.detect.settings import DetectSettings
from vedette.formats.parquet import Selection
from vedette.store import catalog
from vedette.store.store import Stored

FIRINGS_KEPT = 20


class Firing(Struct):
    began: Finding
    ended_ns: int | None = None


class RuleTally(Struct):
    alerts: int = 0
    latest: deque[Firing] = field(default_factory=lambda: deque(maxlen=FIRINGS_KEPT))


class Backtest(Struct):
    series: SeriesIndex
    """A copy of the stored ones, with those of the states that the rules test."""
    tallies: dict[str, RuleTally]
    """The tally of each rule, by its name."""
    readings: int = 0
    first_ns: int = LATEST
    last_ns: int = EARLIEST


def backtest(stored: Stored, settings: DetectSettings, start_ns: int = EARLIEST) -> Backtest:
    """The history doesn't say when readings arrived or the server was down, so `max_age` is left out."""
    result = Backtest(SeriesIndex(list(stored.series)), {rule.name: RuleTally() for rule in settings.rules})
    watcher = Rules(result.series, settings)
    going_on: dict[tuple[str, int], Firing] = {}
    for readings in _history(stored, settings, result.series, start_ns):
        times_ns = [*readings.batch.times_ns[:1], *readings.batch.times_ns[-1:]]
        times_ns += [state.time_ns for state in readings.states]
        result.first_ns, result.last_ns = (
            int(min(result.first_ns, *times_ns)),
            int(max(result.last_ns, *times_ns)),
        )
        result.readings += len(readings.batch) + len(readings.states)
        for finding in watcher.observe(readings, NO_TRACE):
            if finding.change == "began":
                tally = result.tallies[finding.rule]
                going_on[finding.watcher, finding.series] = firing = Firing(finding)
                tally.alerts += 1
                tally.latest.append(firing)
            else:
                going_on.pop((finding.watcher, finding.series)).ended_ns = finding.time_ns
    return result


def _history(
    stored: Stored, settings: DetectSettings, series: SeriesIndex, start_ns: int
) -> Iterator[Readings]:
    """Return the history of only those series and states that the rules are about."""
    tested = TestedStates(settings)
    changes = catalog.state_changes(stored.database) if tested.any else []
    states = [state for state in changes if state.time_ns >= start_ns and tested.includes(state)]
    tested.give_series(states, series)
    selector = Selector([one for rule in settings.rules for one in rule.conditions], settings)
    ids = np.array([id_ for id_, one in enumerate(series) if selector.of(one)], np.int32)
    return with_states(stored.history.view.read(Selection(ids, start_ns)) if len(ids) else (), states)
