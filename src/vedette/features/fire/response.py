"""Answers the open fire alerts: starts suppression, and takes silence beside a fire for evidence."""

from collections.abc import Iterator, Sequence

from vedette.alerts import wording
from vedette.alerts.troubles import Troubles
from vedette.core.alert import Alert
from vedette.engine.services import Services
from vedette.features.actuators.responses import Responses
from vedette.features.actuators.service import Actuators
from vedette.features.actuators.switching.state import EMERGENCY, STALE, Demand
from vedette.features.fire.config import SUPPRESSION, FireConfig
from vedette.features.fire.settings import Whereabouts
from vedette.features.fire.suppression import SILENCE_WATCHER, Silent, Spot, Suppression, by_silence
from vedette.features.fire.watcher import FIRE, LONE_SIGN, FireWatch, are_near

_KIND = "no suppression"


class FireResponse:
    """Turns fire alerts into demands on actuators. The engine's thread calls `review`."""

    def __init__(self, services: Services, responses: Responses, actuators: Actuators) -> None:
        self._services, self._series, self._alerts = services, services.store.series, services.alerts
        self._responses, self._actuators, self._clock = responses, actuators, services.clock
        self._troubles = Troubles(services.store, self._alerts, SUPPRESSION, "critical")

    @property
    def _config(self) -> FireConfig:
        return self._services.settings[FireConfig]

    def review(self) -> None:
        alerts = self._responses.open_alerts() if self._config.fire else []
        self._suppress([alert for alert in alerts if _is_fire(alert)])
        self._weigh_silences(alerts)

    def would_start(self, alert: Alert) -> list[str]:
        statuses, spot = self._actuators.statuses, self._spot(alert)
        return [name for entry in self._entries(alert) for name in entry.choose(spot, statuses)[0]]

    def _suppress(self, fires: Sequence[Alert]) -> None:
        demands: list[Demand] = []
        statuses, troubles = self._actuators.statuses, {}
        for alert in fires:
            series, device, title = alert.finding.series, alert.source.device, wording.title_of(alert)
            fresh = self._responses.is_news(series) and not self._alerts.is_imported(alert)
            for entry in self._entries(alert):
                chosen, working = entry.choose(self._spot(alert), statuses)
                if not statuses:  # Just after a start: what runs must run on, until its state is known.
                    chosen, fresh = [one.switch for one in entry.devices], False
                why, is_open = self._doubt(entry, device), (entry.place, _KIND) in self._troubles.open
                # In doubt no device is tried, so nothing can show that one works again.
                is_lacking = is_open if why else (not working and (fresh or is_open))
                if is_lacking:
                    troubles[entry.place, _KIND] = f"No suppression device near it works. {alert.summary}"
                if why:
                    demands += [Demand(name, "safe", why, STALE) for name in chosen]
                    continue
                demands += [Demand(name, "on", title, EMERGENCY, alert.incident, fresh) for name in chosen]
        self._actuators.want("the fire response", demands)
        self._troubles.report(troubles)

    def _doubt(self, entry: Suppression, device: str) -> str:
        """Return why not to act, or "". Silence as such is no doubt: fire may have destroyed the node."""
        if self._alerts.is_paused(device):
            return f"Alerts are paused for {device}"
        is_stale = self._clock() - self._heard_ns(device) > entry.max_age.ns
        return f"No fresh readings from {device}" if is_stale else ""

    def _weigh_silences(self, alerts: Sequence[Alert]) -> None:
        seen = [
            alert
            for alert in alerts
            if alert.finding.watcher == FireWatch.name
            and alert.kind in (FIRE.name, LONE_SIGN.name)
            and not self._alerts.is_imported(alert)
        ]
        signs = [alert for alert in seen if not self._alerts.is_paused(alert.source.device)]
        now_ns, holding = self._clock(), []
        for node in self._silent_nodes(alerts) if signs else ():
            series = node.alert.finding.series
            is_open = (series, FIRE.name) in self._alerts.holding(SILENCE_WATCHER)
            for sign in sorted(signs, key=lambda sign: not _is_fire(sign)):
                device = sign.source.device
                at = self._where(device)
                if not are_near(node.where, at, self._reach(node.where.device) or 0):
                    continue
                finding = by_silence(node, sign, at, self._heard_ns(device), now_ns)
                if finding and (is_open or self._responses.is_news(series)):
                    holding.append(finding)
        why = "Alerts are paused for a node that shows a sign of fire." if len(signs) < len(seen) else ""
        self._alerts.reconcile(SILENCE_WATCHER, holding, at_ns=now_ns, withdrawn=why)

    def _silent_nodes(self, alerts: Sequence[Alert]) -> Iterator[Silent]:
        """Yield the nodes that have sent nothing since a silence began, and are not on fire anyway."""
        seen = {
            one.source.device for one in alerts if _is_fire(one) and one.finding.watcher == FireWatch.name
        }
        for alert in reversed(alerts):
            device = alert.source.device
            if alert.kind != "silent" or device in seen or not self._reach(device):
                continue
            if (heard_ns := self._heard_ns(device)) < alert.finding.time_ns:
                seen.add(device)
                yield Silent(alert, self._where(device), heard_ns)

    def _entries(self, alert: Alert) -> list[Suppression]:
        place = self._where(alert.source.device).place
        return [entry for entry in self._config.suppression if entry.place == place]

    def _spot(self, alert: Alert) -> Spot | None:
        found = alert.finding.evidence
        return (found["x"], found["y"]) if "x" in found else self._where(alert.source.device).position

    def _where(self, device: str) -> Whereabouts:
        entry = self._services.of_device(device)
        return Whereabouts(device, entry.place, entry.position)

    def _reach(self, device: str) -> float | None:
        """Return the device's reach, or None unless it is a node of the fire watch."""
        fitting = (one for one in reversed(self._config.fire) if self._series.goes_by(device, one.device))
        return next((one.reach for one in fitting), None)

    def _heard_ns(self, device: str) -> int:
        heard = map(self._responses.heard, self._series.of_device(device))
        return max((one.arrived_ns for one in heard), default=0)


def _is_fire(alert: Alert) -> bool:
    return alert.kind == FIRE.name and alert.finding.watcher in (FireWatch.name, SILENCE_WATCHER)
