"""Keeps the alerts about some parts of Vedette in step with what is wrong with them."""

from collections.abc import Container, Mapping

from vedette.alerts.service import OWN_DEVICE, OWN_WATCHER, Alerts
from vedette.core.findings import Severity
from vedette.core.series import Series
from vedette.store.store import Store

Trouble = tuple[str, str]
"""A part's name, and a kind of alert."""


class Troubles:
    def __init__(self, store: Store, alerts: Alerts, prefix: str, severity: Severity) -> None:
        """`prefix` goes before each name, and no other part of Vedette has it."""
        self._alerts, self._prefix, self._severity = alerts, prefix, severity
        self._series = store.series
        self.open = {
            (part.removeprefix(prefix), kind)
            for series, kind in alerts.holding(OWN_WATCHER)
            if (part := store.series[series].metric).startswith(prefix)
        }

    def withdraw_all_but(self, names: Container[str], why: str) -> None:
        """Close the alerts of every other part without an all-clear: it is gone, and has not recovered."""
        for name, kind in [trouble for trouble in self.open if trouble[0] not in names]:
            self._alerts.withdraw(self._prefix + name, kind, why)
            self.open.remove((name, kind))

    def report(self, summaries: Mapping[Trouble, str], names: Mapping[str, str] = {}) -> None:
        """Report all the troubles that hold now. Any other has ended, also one from before a restart.

        `names` has what each part is called now, if it can be renamed.
        """
        for name in names.keys() & {name for name, _ in summaries}:
            series = Series(OWN_DEVICE, self._prefix + name, title=self._prefix + names[name])
            self._series.add(series, own=True)
            self._series.describe(series)
        for name, kind in summaries.keys() ^ self.open:
            self._alerts.report(self._prefix + name, kind, summaries.get((name, kind)), self._severity)
        self.open = set(summaries)
