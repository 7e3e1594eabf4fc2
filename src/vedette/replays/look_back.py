"""What the detector makes of a stored stretch of one series, worked out again from the history."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from vedette.core.batch import Batch
from vedette.core.findings import Finding
from vedette.core.records import Marked, Readings, Record, Verdict
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST, WEEK
from vedette.core.watcher import Trace
from vedette.detect.settings import DetectSettings, Watch
from vedette.detect.when import When
from vedette.engine.pipeline import Pipeline
from vedette.formats.parquet import Selection
from vedette.store import catalog
from vedette.store.store import Store

LEAD_IN, LEAST_LEAD_IN = 4 * WEEK, WEEK
MOST_READINGS = 2_000_000


@dataclass(frozen=True)
class ReplayedStretch:
    batch: Batch
    trace: Trace
    findings: list[Finding]
    """The learned alerts that began, each in its last state, apart from silences."""


def look_back(
    store: Store, settings: DetectSettings, series: int, start_ns: int, end_ns: int
) -> ReplayedStretch | None:
    """Replay a stretch after learning from the weeks before. Return None if that takes too many readings."""
    view, source = store.history.view, store.series[series]
    when = settings.of(source).when
    neighbours = store.series.of_device(source.device) if when else []
    tellers = [id_ for id_ in neighbours if when and When.parse(when).is_about(store.series[id_].metric)]
    ids = np.union1d([series], tellers).astype(np.int32)
    selection = Selection(ids, max(start_ns - LEAD_IN, EARLIEST), end_ns)
    readings, first_ns, last_ns = view.extent(selection)
    if readings > MOST_READINGS:
        selection = selection._replace(start_ns=last_ns - (last_ns - first_ns) * MOST_READINGS // readings)
        if selection.start_ns > start_ns - LEAST_LEAD_IN:
            return None

    # Watchers keep a row for every id up to the highest, so the series are numbered afresh.
    own = int(np.searchsorted(ids, series))
    index = SeriesIndex(store.series[id_] for id_ in ids.tolist())
    pipeline = Pipeline(index, structs.replace(settings, rules=()))
    for lesson in _lessons(store, series, own):
        pipeline.apply(lesson)
    batch = Batch.join(list(view.read(selection)))
    batch = Batch.of(np.searchsorted(ids, batch.series), batch.times_ns, batch.values)
    states = catalog.state_changes(store.database, {source.device}) if when else []
    trace = Trace.blank(len(batch))
    alerts = pipeline.apply(Readings(batch, tuple(states)), trace)
    shown = (batch.series == own) & (batch.times_ns >= start_ns)
    findings = {alert.id: alert.finding for alert in alerts if alert.kind != "silent"}.values()
    return ReplayedStretch(
        batch[shown],
        Trace._make(part[shown] for part in trace),
        [finding for finding in findings if finding.series == own and finding.time_ns >= start_ns],
    )


def with_sensitivity(settings: DetectSettings, sensitivity: float) -> DetectSettings:
    return structs.replace(settings, watch=(*settings.watch, Watch(sensitivity=sensitivity, watch=True)))


def _lessons(store: Store, series: int, renumbered: int) -> Iterator[Record]:
    """Return what people have said about the series."""
    for _, record in store.journal.lasting():
        if isinstance(record, Marked) and series in record.series:
            yield structs.replace(record, series=(renumbered,))
        elif isinstance(record, Verdict) and record.finding.series == series:
            yield structs.replace(record, finding=structs.replace(record.finding, series=renumbered))
