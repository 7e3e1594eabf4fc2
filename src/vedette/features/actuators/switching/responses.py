"""What a response asks for, given the open alerts and how fresh their readings are."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from vedette.alerts import wording
from vedette.alerts.holds import OLD_NEWS
from vedette.core.alert import Alert
from vedette.core.findings import rank
from vedette.core.times import HOUR
from vedette.features.actuators.switching.settings import Response
from vedette.features.actuators.switching.state import ALERT, IDLE, STALE, Demand

USUAL_MAX_AGE = HOUR

_LEARNED = ("spike", "shift", "drift", "rhythm", "relation")
_NO_DATA = ("stale", "blind", "silent")


class Heard(NamedTuple):
    """A series' newest reading."""

    time_ns: int
    arrived_ns: int
    """When the reading arrived, or 0 if none came live."""

    def is_news(self, since_ns: int) -> bool:
        """Return whether the reading came since then, and is neither imported nor part of a backlog."""
        return self.arrived_ns >= since_ns and abs(self.arrived_ns - self.time_ns) <= OLD_NEWS

    def is_stale(self, max_age_ns: int, now_ns: int) -> bool:
        """A gateway that repeats an old reading, or lags far behind, doesn't keep it fresh."""
        return now_ns - min(self.arrived_ns, self.time_ns + OLD_NEWS) > max_age_ns


def sets_off(response: Response, alert: Alert, confirmed: Collection[str] = ()) -> bool:
    """Return whether the alert triggers the response. `confirmed` is what closer looks have found."""
    finding, guess = alert.finding, alert.suggestion
    if not alert.source.matches(response.device):
        return False
    if title := response.rule or response.model:
        return (
            finding.rule == title
            and finding.kind not in _NO_DATA
            and response.class_ in (None, finding.label)
        )
    if alert.real is False:
        return False
    if response.seen:
        return response.seen in confirmed
    if response.alert:
        is_sure = guess and response.confidence and (guess.confidence or 0) >= response.confidence
        name = alert.name or (guess.name if guess and is_sure else None)
        return (name or "").casefold() == response.alert.casefold()
    if finding.rule or (finding.severity == "minor" and response.kind in ("learned", *_LEARNED)):
        return False
    # It goes by the kind that it began as, too, so that new words switch nothing off.
    return not {finding.kind, finding.topic}.isdisjoint(
        _LEARNED if response.kind == "learned" else (response.kind,)
    )


def blinds(response: Response, alert: Alert) -> bool:
    """Return whether the alert says that the response can't trust the alert's series."""
    if response.kind == "silent" or alert.kind not in _NO_DATA:
        return False
    if response.rule == "Fire" and alert.kind == "silent":
        return False  # The fire may have destroyed the node.
    return alert.finding.rule in ("", response.rule, response.model)


def on_alert(response: Response, alert: Alert, fresh: bool) -> Iterable[Demand]:
    priority = ALERT + rank(alert.finding.severity)
    reason = f"Seen: {response.seen}" if response.seen else wording.title_of(alert)
    return (Demand(name, response.to, reason, priority, alert.incident, fresh) for name in response.actuators)


def on_doubt(response: Response, why: str) -> Iterable[Demand]:
    return (Demand(name, "safe", why, STALE) for name in response.actuators)


def on_calm(response: Response, fresh: bool) -> Iterable[Demand]:
    """Yield demands to switch off what the response switches on. Nothing is switched on unasked."""
    names = response.actuators if response.to == "on" else ()
    return (Demand(name, "off", f'No "{response.cause}"', IDLE, fresh=fresh) for name in names)
