"""Understands devices from a bounded sample of their history. It only reads, and no watcher hears of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs

from vedette.core.arrays import Flags, Floats, Ints
from vedette.core.batch import Batch
from vedette.core.errors import InputError
from vedette.core.times import DAY, HOUR, LATEST
from vedette.formats.parquet import Selection
from vedette.learn.insight.levels import levels_of
from vedette.learn.insight.terms import percent
from vedette.learn.tables.examples import Examples
from vedette.learn.tables.features import TableFeature
from vedette.learn.tables.understanding import LEAST_OF_A_CLASS, LEAST_ROWS, Explanation, Modal, Mode, explain
from vedette.store.store import Store
from vedette.store.view import View

SPAN = 28 * DAY
MOST_SERIES, MOST_READINGS, MOMENTS = 24, 2_000_000, 3000
_MOST_ALERTS, _CHECKED = 2000, 200
_LEAD_UP = HOUR
"""The time just before an alert, in which the trouble may have begun."""


class Sample(NamedTuple):
    """What some series showed at evenly spaced moments."""

    ids: list[int]
    times_ns: Ints
    cells: Floats


class Check(NamedTuple):
    """Where an incident's readings fall among the modes of the time before it."""

    mode: Mode | None
    """The mode at the incident's start."""
    reason: str
    """Why the start is in no mode."""
    outside: str
    """The share of its moments that are in no mode, in words."""
    known: int
    span_ns: int


@dataclass(frozen=True)
class Study:
    """The modes of some series, as learned from the moments without an alert."""

    sample: Sample
    table: Examples
    """Whether there was an alert is its class."""
    modal: Modal

    @classmethod
    def of(cls, store: Store, ids: Sequence[int], end_ns: int) -> Self:
        """Study these series up to `end_ns`, or raise InputError if their history is too short."""
        view, totals = store.history.counted()
        ids = [id_ for id_ in ids if id_ < len(totals) and totals["count"][id_]][:MOST_SERIES]
        end_ns = min(end_ns, int(totals["last_ns"][ids].max(initial=0)))  # An imported history may be old.
        ids, times_ns, cells = _sample(view, ids, end_ns)
        is_present = 2 * np.isfinite(cells).sum(axis=0) > len(cells)
        ids, cells = np.compress(is_present, ids).tolist(), cells[:, is_present]
        is_whole = np.isfinite(cells).all(axis=1)
        if not ids or is_whole.sum() < LEAST_ROWS:
            raise InputError(f"There are too few readings yet. It takes {LEAST_ROWS} of each series.")
        sample = Sample(ids, times_ns[is_whole], _shown(store, ids, cells[is_whole]))
        alerted = _alerted(store, sample)
        if np.sum(~alerted) < LEAST_ROWS:
            raise InputError("There are too few readings from times without an alert.")
        series = [store.series[id_] for id_ in ids]
        if len({one.device for one in series}) == 1:
            series = [structs.replace(one, device="", device_title="") for one in series]
        features = tuple(TableFeature(one.name, one.display.unit) for one in series)
        table = Examples(
            "the alert", ("absent", "raised"), features, sample.cells, alerted.astype(np.int64), True
        )
        return cls(sample, table, Modal.find(features, sample.cells[~alerted]))

    def explain_modes(self) -> Explanation:
        return explain(self.modal.examples(self.table))

    def explain_alerts(self) -> Explanation:
        if self.table.truth.sum() < LEAST_OF_A_CLASS:
            return Explanation(self.table.label, "There were no alerts in this period, or only brief ones.")
        return explain(self.table)

    def explain_series(self, id_: int) -> Explanation:
        features, column = list(self.table.features), self.sample.ids.index(id_)
        explained, cells = features.pop(column), self.table.cells
        levels, truth = levels_of(cells[:, column], explained.unit)
        others = np.delete(cells, column, axis=1)
        return explain(Examples(explained.name, tuple(levels), tuple(features), others, truth, True))


def cross_check(store: Store, ids: Sequence[int], start_ns: int, end_ns: int) -> Check:
    """Place an alert among the modes, or raise InputError. `ids` begin with the alert's series."""
    study = Study.of(store, ids, start_ns - _LEAD_UP)
    known, modal = study.sample, study.modal
    if ids[0] not in np.take(known.ids, modal.columns):
        raise InputError("This series is too new, or is a meter, so it has no part in the modes.")
    view, series = store.history.view, np.array(known.ids, np.int32)
    before = _affordable(view, Selection(series, start_ns - DAY, start_ns), from_end=True)
    during = _affordable(view, Selection(series, start_ns, end_ns), from_end=False)
    times_ns = start_ns + (during.end_ns - start_ns) // _CHECKED * np.arange(_CHECKED)
    cells = _shown(store, known.ids, _held_at(view, during._replace(start_ns=before.start_ns), times_ns))
    if np.isnan(cells[0]).any():
        raise InputError("Not all series were reporting when it began.")
    places = modal.place(cells[np.isfinite(cells).all(axis=1)])
    return Check(
        modal.described[places[0]] if places[0] >= 0 else None,
        "" if places[0] >= 0 else modal.why_none(cells[0]),
        percent(float(np.mean(places < 0))),
        len(modal.described),
        int(np.ptp(known.times_ns)),
    )


def _shown(store: Store, ids: Sequence[int], cells: Floats) -> Floats:
    return np.column_stack(
        [store.series[id_].display.levels(one) for id_, one in zip(ids, cells.T, strict=True)]
    )


def _sample(view: View, ids: Sequence[int], end_ns: int) -> Sample:
    period = _affordable(view, Selection(np.array(ids, np.int32), end_ns - SPAN, end_ns), from_end=True)
    readings, first_ns, last_ns = view.extent(period)
    moments = min(MOMENTS, readings // max(1, len(ids)))  # More would only count the same readings again.
    if moments < 2:
        return Sample(list(ids), np.zeros(0, np.int64), np.zeros((0, len(ids))))
    times_ns = last_ns - (last_ns - first_ns) // (moments - 1) * np.arange(moments)[::-1]
    return Sample(list(ids), times_ns, _held_at(view, period, times_ns))


def _affordable(view: View, period: Selection, from_end: bool) -> Selection:
    """Return as much of the period as has a bounded number of readings."""
    while (extent := view.extent(period)).readings > MOST_READINGS and extent.last_ns > extent.first_ns:
        span_ns = int((extent.last_ns - extent.first_ns) * 0.9 * MOST_READINGS / extent.readings)
        if from_end:
            period = period._replace(start_ns=extent.last_ns - span_ns)
        else:
            period = period._replace(end_ns=extent.first_ns + span_ns)
    return period


def _held_at(view: View, period: Selection, times_ns: Ints) -> Floats:
    """Return each series' latest value at each time, or NaN after a pause that is long for it."""
    assert period.series is not None
    view, cells = view.narrowed(period), np.full((len(times_ns), len(period.series)), np.nan)
    for column, id_ in zip(cells.T, period.series, strict=True):
        if len(batch := Batch.join(list(view.read(period._replace(series=np.array([id_], np.int32)))))):
            latest = np.searchsorted(batch.times_ns, times_ns, "right") - 1
            # A series of few readings may be one that reports only changes.
            pause_ns = 3 * np.quantile(np.diff(batch.times_ns), 0.95) if len(batch) > 20 else SPAN
            holds = (latest >= 0) & (times_ns - batch.times_ns[latest] <= pause_ns)
            column[holds] = batch.values[latest[holds]]
    return cells


def _alerted(store: Store, sample: Sample) -> Flags:
    """Flag the moments at which an alert held, other than a false alarm."""
    times_ns, alerted = sample.times_ns, np.zeros(len(sample.times_ns), np.bool_)
    for alert in store.alerts.of_series(sample.ids, int(times_ns[0]), int(times_ns[-1]), _MOST_ALERTS):
        if alert.real is not False:
            alerted |= (times_ns >= alert.finding.time_ns) & (times_ns < (alert.ended_ns or LATEST))
    return alerted
