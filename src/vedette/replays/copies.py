"""One series, with what its watchers consult, set apart so that a pipeline of its own can run over it."""

from collections.abc import Iterator

import numpy as np
from msgspec import structs

from vedette.core.alert import Alert
from vedette.core.batch import Batch, State
from vedette.core.records import Marked, Readings, Verdict
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST
from vedette.core.watcher import NO_TRACE, Trace
from vedette.detect.rules.matching import Matcher, Selector, stays_on_device
from vedette.detect.rules.states import TestedStates
from vedette.detect.settings import HEARTBEAT, DetectSettings
from vedette.detect.when import When
from vedette.engine.pipeline import Pipeline
from vedette.formats.parquet import Selection
from vedette.store import catalog
from vedette.store.store import Store


class SeriesCopy:
    """Watchers keep a row for every id up to the highest, so a copy numbers its series afresh."""

    def __init__(self, store: Store, settings: DetectSettings, series: int) -> None:
        self._store, self._series = store, series
        self.source = store.series[series]
        self.settings = structs.replace(settings, rules=tuple(Matcher(settings).of(self.source)))
        self.ids = np.union1d([series], list(self._consulted())).astype(np.int32)
        """The store's ids of the series in the copy."""
        self.own = int(np.searchsorted(self.ids, series))
        """The series' id in the copy."""
        self.index = SeriesIndex(store.series[id_] for id_ in self.ids.tolist())
        tested = TestedStates(self.settings)
        self._states: list[State] = []
        if tested.any or settings.of(self.source).when:
            self._states = catalog.state_changes(store.database, {one.device for one in self.index})
            tested.give_series(self._states, self.index)

    def pipeline(self) -> Pipeline:
        return Pipeline(self.index, self.settings)

    def read(self, start_ns: int, end_ns: int) -> Iterator[Batch]:
        """Yield the readings as they would be with the present calibration."""
        for batch in self._store.history.view.read(Selection(self.ids, max(start_ns, EARLIEST), end_ns)):
            values = self._store.calibrations.restated(batch).values
            yield Batch.of(np.searchsorted(self.ids, batch.series), batch.times_ns, values)

    def learn(
        self, pipeline: Pipeline, history: Batch, trace: Trace = NO_TRACE, with_verdicts: bool = True
    ) -> list[Alert]:
        """Feed the history, with each verdict at the time when it was given. Return the alerts' changes."""
        marks, verdicts = self._lessons()
        for mark in marks:
            pipeline.apply(mark)
        alerts: list[Alert] = []
        done, states = 0, self._states
        for verdict in [*(verdicts if with_verdicts else ()), None]:
            due = int(np.searchsorted(history.times_ns, verdict.at_ns, "right")) if verdict else len(history)
            if due > done:
                told = [state for state in states if state.time_ns <= history.times_ns[due - 1]]
                readings, states = Readings(history[done:due], tuple(told)), states[len(told) :]
                alerts += pipeline.apply(readings, Trace._make(part[done:due] for part in trace))
                done = due
            alerts += pipeline.apply(verdict) if verdict else []
        return alerts

    def _consulted(self) -> Iterator[int]:
        """Yield the series that say whether its machine runs or its robot lives, or that its rules test."""
        index, when = self._store.series, self.settings.of(self.source).when
        further = [one for rule in self.settings.rules for one in rule.conditions[1:]]
        selector, neighbours = Selector(further, self.settings), index.of_device(self.source.device)
        for id_ in neighbours:
            if index[id_].metric == HEARTBEAT or (when and When.parse(when).is_about(index[id_].metric)):
                yield id_
        if further:
            anywhere = not all(map(stays_on_device, further))
            for id_ in range(len(index)) if anywhere else neighbours:
                is_near = index[id_].device == self.source.device
                if any(is_near or not stays_on_device(further[one]) for one in selector.of(index[id_])):
                    yield id_

    def _lessons(self) -> tuple[list[Marked], list[Verdict]]:
        """Return what people have said about the series."""
        marks, verdicts = [], []
        for _, record in self._store.journal.lasting():
            if isinstance(record, Marked) and self._series in record.series:
                marks.append(structs.replace(record, series=(self.own,)))
            elif isinstance(record, Verdict) and record.finding.series == self._series:
                finding = structs.replace(record.finding, series=self.own)
                verdicts.append(structs.replace(record, finding=finding))
        return marks, verdicts
