"""What the detector makes of a stored stretch of one series, worked out again from the history."""

import threading
from dataclasses import dataclass

from msgspec import structs

from vedette.core.batch import Batch
from vedette.core.findings import Finding
from vedette.core.times import EARLIEST, WEEK
from vedette.core.watcher import Trace
from vedette.detect.settings import DetectSettings, Watch
from vedette.formats.parquet import Selection
from vedette.replays.copies import SeriesCopy
from vedette.store.store import Store

LEAD_IN, LEAST_LEAD_IN = 4 * WEEK, WEEK
MOST_READINGS = 2_000_000

looking_back = threading.Lock()
"""One replay at a time, so that however many pages are open, a core is left for the readings."""


@dataclass(frozen=True)
class ReplayedStretch:
    batch: Batch
    trace: Trace
    findings: list[Finding]
    """The learned alerts that began, each in its last state, apart from silences."""


def look_back(
    store: Store,
    settings: DetectSettings,
    series: int,
    start_ns: int,
    end_ns: int,
    with_verdicts: bool = True,
) -> ReplayedStretch | None:
    """Replay a stretch after learning from the weeks before. Return None if that takes too many readings."""
    copy = SeriesCopy(store, structs.replace(settings, rules=()), series)
    from_ns = max(start_ns - LEAD_IN, EARLIEST)
    readings, first_ns, last_ns = store.history.view.extent(Selection(copy.ids, from_ns, end_ns))
    if readings > MOST_READINGS:
        from_ns = last_ns - (last_ns - first_ns) * MOST_READINGS // readings
        if from_ns > start_ns - LEAST_LEAD_IN:
            return None

    batch = Batch.join(list(copy.read(from_ns, end_ns)))
    trace = Trace.blank(len(batch))
    alerts = copy.learn(copy.pipeline(), batch, trace, with_verdicts)
    for levels in batch.values, trace.low, trace.high:
        store.calibrations.take_back(copy.ids[batch.series], batch.times_ns, levels)
    shown = (batch.series == copy.own) & (batch.times_ns >= start_ns)
    findings = {alert.id: alert.finding for alert in alerts if alert.kind != "silent"}.values()
    return ReplayedStretch(
        batch[shown],
        Trace._make(part[shown] for part in trace),
        [finding for finding in findings if finding.series == copy.own and finding.time_ns >= start_ns],
    )


def with_sensitivity(settings: DetectSettings, sensitivity: float) -> DetectSettings:
    return structs.replace(settings, watch=(*settings.watch, Watch(sensitivity=sensitivity, watch=True)))
