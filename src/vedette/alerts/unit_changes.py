"""Says so when a sensor's readings come in a unit that its series can't take."""

from collections.abc import Callable, Iterator

from vedette.alerts.service import Alerts
from vedette.core.findings import Finding
from vedette.core.series import Series
from vedette.core.times import DAY, MINUTE, SECOND
from vedette.detect.rules.matching import Matcher
from vedette.detect.settings import DetectSettings
from vedette.store.store import Store

WATCHER = "units"
NOTED, UNWATCHED = "other unit", "unit changed"


class UnitChanges:
    """Notes the new series, and alerts if the old one is watched and gets nothing. For one thread."""

    def __init__(self, store: Store, alerts: Alerts, settings: Callable[[], DetectSettings]) -> None:
        self._store, self._alerts, self._settings = store, alerts, settings
        self._reviewed_ns = 0

    def review(self, now_ns: int) -> None:
        if abs(now_ns - self._reviewed_ns) < SECOND:
            return
        self._reviewed_ns, pairs = now_ns, self._store.series.set_apart()
        if not pairs and not self._alerts.holding(WATCHER):
            return
        holding, paired = list(self._findings(pairs, now_ns)), {meant for _, meant in pairs}
        self._alerts.reconcile(WATCHER, holding, lambda series, kind: series in paired and kind == UNWATCHED)
        self._alerts.reconcile(WATCHER, holding, withdrawn="The change of unit is no longer followed.")

    def _findings(self, pairs: list[tuple[int, int]], now_ns: int) -> Iterator[Finding]:
        index, (_, totals) = self._store.series, self._store.history.counted()
        for apart, meant in pairs:
            if max(apart, meant) >= len(totals) or not totals["count"][apart]:
                continue
            series, other, last_ns = index[meant], index[apart], int(totals["last_ns"][apart])
            said = (
                f"{series.label} now comes in {other.unit}, which can't be converted to its {series.unit}. "
                f'Those readings are kept apart, as "{other.name}".'
            )
            if now_ns - last_ns < DAY:
                title = f"{series.label} comes in another unit"
                yield Finding(WATCHER, apart, NOTED, "began", now_ns, -1, said, severity="minor", title=title)
            # A device may send both units under one name, a moment apart.
            is_cut_off = totals["count"][meant] and last_ns - int(totals["last_ns"][meant]) > MINUTE / 2
            is_open = (meant, UNWATCHED) in self._alerts.holding(WATCHER)
            if (is_cut_off or (is_open and last_ns > totals["last_ns"][meant])) and (
                lost := self._lost(series, other)
            ):
                said += f" {lost} Set the device back, or delete the old series and set its limits again."
                title = f"{series.label} changed its unit"
                yield Finding(WATCHER, meant, UNWATCHED, "began", now_ns, summary=said, title=title)

    def _lost(self, series: Series, other: Series) -> str:
        """Say which protection the readings that are kept apart go without."""
        settings = self._settings()
        matcher = Matcher(settings)
        kept = {rule.name for rule in matcher.of(other)}
        if rules := [f'"{rule.name}"' for rule in matcher.of(series) if rule.name not in kept]:
            return f"{' and '.join(rules)} can't be checked."
        return "What was learned doesn't apply to them." if settings.of(series).watch else ""
