"""What people teach the watchers: verdicts, marked periods, and readings that are struck out."""

from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np

from vedette.alerts.service import Alerts
from vedette.core.alert import Alert
from vedette.core.errors import InputError, NotFoundError
from vedette.core.periods import with_rounding
from vedette.core.records import Marked, Record, Relearn, Verdict
from vedette.core.series_index import SeriesIndex
from vedette.engine.events import VerdictGiven
from vedette.formats.parquet import Selection
from vedette.store.store import Store
from vedette.store.strikes import Strike, change_strikes


class Feedback:
    """Records what people say of alerts and periods, from any thread. A call returns once that is on disk."""

    def __init__(self, store: Store, alerts: Alerts, clock: Callable[[], int]) -> None:
        self._store = store
        self._alerts = alerts
        self._clock = clock

    def verdict(self, alert: Alert, real: bool | None, who: str) -> None:
        """Record a verdict on an alert. It also counts as having seen the incident."""
        if not self._store.sites.of(alert.source.device):  # Otherwise its own site learns from it.
            self._store.journal.append(Verdict(alert.id, alert.finding, real, at_ns=self._clock())).result()
        self._store.alerts.set_verdict(alert.id, real)
        self._store.events.publish(VerdictGiven(alert, real, who))
        if alert.incident:
            action = {True: "confirmed", False: "false alarm", None: "verdict taken back"}[real]
            self._alerts.note(alert.incident, action, alert.summary, who)
            self._alerts.acknowledge(alert.incident, who)

    def mark(
        self, series: list[int], start_ns: int, end_ns: int, meaning: Literal["normal", "missed"]
    ) -> None:
        self.relearn(series, Marked(tuple(series), start_ns, end_ns, meaning, at_ns=self._clock()))

    def strike(self, strike: Strike) -> Strike:
        """Strike out the readings that are shown in its period. It never hides those that are yet to come."""
        around = Selection(
            np.array([strike.series], np.int32), *with_rounding(strike.start_ns, strike.end_ns)
        )
        _, first_ns, last_ns = self._store.history.view.extent(around)
        start_ns, end_ns = min(strike.start_ns, first_ns), max(min(strike.end_ns, self._clock()), last_ns)
        if end_ns < start_ns:
            raise InputError("That period is still to come. To hold back its messages, pause the device.")
        strikes = change_strikes(self._store.database, add=strike._replace(start_ns=start_ns, end_ns=end_ns))
        self._store.history.strike_out(strikes)
        self.relearn([strike.series])
        return strikes[-1]

    def restore(self, strike_id: int) -> None:
        series = [strike.series for strike in self._store.history.view.strikes if strike.id == strike_id]
        if not series:
            raise NotFoundError(f"There is no strike {strike_id}.")
        self._store.history.strike_out(change_strikes(self._store.database, remove=strike_id))
        self.relearn(series)

    def relearn(self, series: Iterable[int], *lessons: Record) -> None:
        """Relearn the series with their siblings. Lessons commit first."""
        ids = with_siblings(self._store.series, series)
        self._store.journal.append(*lessons, *relearning(self._store, ids, self._clock())).result()


def with_siblings(index: SeriesIndex, series: Iterable[int]) -> list[int]:
    """Return all series of these ones' devices, which are learned together."""
    return [id_ for device in {index[id_].device for id_ in series} for id_ in index.of_device(device)]


def relearning(store: Store, series: Iterable[int], now_ns: int) -> list[Relearn]:
    """Return the event that has this site's own series learned again, if any of them hold readings."""
    _, totals = store.history.counted()
    if store.sites.all:
        series = (id_ for id_ in series if not store.sites.of(store.series[id_].device))
    stored = np.intersect1d(np.fromiter(series, np.int64), np.flatnonzero(totals["count"]))
    if not len(stored):
        return []
    return [Relearn(tuple(stored.tolist()), tuple(totals["last_ns"][stored].tolist()), at_ns=now_ns)]
