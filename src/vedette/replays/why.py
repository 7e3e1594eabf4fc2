"""Why didn't it tell me? What was usual at a moment, and what became of a message about it."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from vedette.alerts.incidents import HELD_BY_PAUSE
from vedette.core.alert import Alert
from vedette.core.incident import Act
from vedette.core.records import Marked
from vedette.core.series import Series
from vedette.core.times import DAY, EARLIEST, MINUTE, WEEK
from vedette.detect.rules.matching import Matcher
from vedette.detect.rules.review import limits_for
from vedette.engine.services import Services
from vedette.formats.parquet import Selection
from vedette.replays.hearing import Audience
from vedette.replays.look_back import ReplayedStretch, look_back, looking_back

Outcome = Literal[
    "told",
    "paused",
    "answered",
    "imported",
    "no channel",
    "filtered",
    "failing",
    "hours",
    "not sent",
    "elsewhere",
    "no readings",
    "unwatched",
    "marked",
    "verdict",
    "learning",
    "too small",
    "usual",
    "unknown",
]

REASONS: dict[Outcome, tuple[str, str]] = {
    "told": ("It did tell.", ""),
    "paused": ("A pause held the message back.", "It raised an alert while the device's alerts were paused."),
    "answered": (
        "It was shelved.",
        "It raised an alert, and its incident was shelved before a message left.",
    ),
    "imported": ("These readings were imported.", "It raised an alert, but an import sends no messages."),
    "no channel": ("There is no channel.", "It raised an alert, which had nowhere to go."),
    "filtered": (
        "No channel takes it.",
        "It raised an alert, but no channel is for this device and severity.",
    ),
    "failing": ("Its channel is failing.", "It raised an alert, and the message has not got through."),
    "hours": (
        "The channel was not due to hear.",
        "It raised an alert outside the channel's hours, or within its delay.",
    ),
    "not sent": (
        "No message of its own was sent.",
        "It raised an alert. Either no channel took it at the time, "
        "or it was over when its readings arrived.",
    ),
    "elsewhere": ("Its own site judges this device.", "Ask there."),
    "no readings": ("There are no readings at that time.", "No alert of a silence was open."),
    "unwatched": ("Learning is off for this series.", "Only its rules raise alerts."),
    "marked": ("This period was marked as normal.", ""),
    "verdict": ("A verdict held it back.", "It is like an earlier alert that was called a false alarm."),
    "learning": (
        "It was still learning.",
        "In a series' first week, only a large change is sent. A limit works at once.",
    ),
    "too small": ("It was too small or too brief to matter.", ""),
    "usual": ("It was nothing unusual.", ""),
    "unknown": ("No alert that matters was open.", "There are too many readings to work out what was usual."),
}
"""Each outcome has a headline, and may have more to say."""

FOLLOWED_FOR = DAY
"""An excursion is followed for this long either side of the moment."""
FURTHEST_REACH = WEEK
MOST_ALERTS = 200


@dataclass(frozen=True)
class Account:
    series: int
    source: Series
    time_ns: int
    period_ns: tuple[int, int]
    """The whole excursion that the moment is part of."""
    outcome: Outcome = "no readings"
    value: float | None = None
    usual: tuple[float, float] | None = None
    alert: Alert | None = None
    """The alert of that time or, if a verdict held one back, the alert that was called false."""
    sent: tuple[tuple[str, int], ...] = ()
    """Each channel that was told, and when it first was."""
    unbroken: str = ""
    """A rule whose limit the reading is past, though it raised no alert."""

    @property
    def excess(self) -> float:
        """Return how far the reading is above the usual range or, negative, below it."""
        if self.value is None or self.usual is None:
            return 0.0
        return self.value - min(max(self.value, self.usual[0]), self.usual[1])


def account_of(services: Services, series: int, at_ns: int, reach_ns: int) -> Account:
    """Explain the most unusual reading within reach of the moment, since a finger is not exact.

    What was raised and sent is as it was recorded. What was usual is worked out again, by today's settings.
    """
    account = Account(series, services.store.series[series], at_ns, (at_ns - reach_ns, at_ns + reach_ns))
    seen = _look_around(services, account)
    account = _pinpointed(account, seen) if seen else replace(account, outcome="unknown")
    alerts = services.store.alerts.of_series([series], *account.period_ns, MOST_ALERTS)[::-1]
    is_elsewhere = services.store.sites.of(account.source.device)
    if mattering := [alert for alert in alerts if alert.severity != "minor"]:
        fates = [_fate(services, account, alert) for alert in mattering]
        told = next((one for one in fates if one.sent), None)
        return told or (replace(fates[0], outcome="elsewhere") if is_elsewhere else fates[0])
    if is_elsewhere:
        return replace(account, outcome="elsewhere")
    if seen is None or account.value is None:
        return account
    account = replace(account, alert=next(iter(alerts), None), unbroken=_limit_passed(services, account))
    if judged := _verdict_in_the_way(services, account, seen):
        return replace(account, outcome="verdict", alert=judged)
    return replace(account, outcome=_why_unraised(services, account))


def _look_around(services: Services, account: Account, with_verdicts: bool = True) -> ReplayedStretch | None:
    start_ns, end_ns = account.period_ns[0] - FOLLOWED_FOR, account.period_ns[1] + FOLLOWED_FOR
    with looking_back:
        settings = services.settings.detect
        return look_back(services.store, settings, account.series, start_ns, end_ns, with_verdicts)


def _pinpointed(account: Account, seen: ReplayedStretch) -> Account:
    """Choose the reading, and find for how long the series stayed on that side of the usual range."""
    times_ns, values, low, high = seen.batch.times_ns, seen.batch.values, seen.trace.low, seen.trace.high
    if not len(times_ns):
        return account
    distances_ns = abs(times_ns - account.time_ns)
    pace_ns = int(np.median(np.diff(times_ns))) if len(times_ns) > 1 else 0
    near = np.flatnonzero(distances_ns <= max(account.period_ns[1] - account.time_ns, pace_ns // 2 + 1))
    if not len(near):
        return account
    outside = np.nan_to_num(np.maximum(np.maximum(values - high, low - values), 0))
    place = near[np.lexsort((distances_ns[near], -outside[near]))[0]]
    first = last = place
    if outside[place]:
        is_back = values <= high[place] if values[place] > high[place] else values >= low[place]
        back = np.flatnonzero(is_back)
        first = back[back < place].max(initial=-1) + 1
        last = back[back > place].min(initial=len(values)) - 1
    return replace(
        account,
        time_ns=int(times_ns[place]),
        period_ns=(int(times_ns[first]), max(int(times_ns[last]), int(times_ns[first]) + MINUTE)),
        value=float(values[place]),
        usual=None if math.isnan(low[place]) else (float(low[place]), float(high[place])),
    )


def _fate(services: Services, account: Account, alert: Alert) -> Account:
    """Say what became of an alert that mattered."""
    acts = services.store.activity.newest(incident=alert.incident)[::-1] if alert.incident else []
    if sent := _sent(acts, alert.finding.onset_ns) or _sent(acts, EARLIEST):
        return replace(account, outcome="told", alert=alert, sent=sent)
    return replace(account, outcome=_why_unsent(services, alert, {act.action for act in acts}), alert=alert)


def _sent(acts: list[Act], since_ns: int) -> tuple[tuple[str, int], ...]:
    first: dict[str, int] = {}
    for act in acts:
        kind, _, channel = act.detail.partition(" to ")
        if act.action == "sent" and kind == "alert" and act.time_ns >= since_ns:
            first.setdefault(channel, act.time_ns)
    return tuple(first.items())


def _why_unsent(services: Services, alert: Alert, actions: set[str]) -> Outcome:
    audience, incident = Audience(services), services.store.incidents.get(alert.incident or "")
    if incident and incident.imported:
        return "imported"
    if HELD_BY_PAUSE in actions:
        return "paused"
    if not (wanting := audience.wanting(alert)):
        return "filtered" if audience.channels else "no channel"
    if set(wanting).isdisjoint(audience.working):
        return "failing"
    onset_ns = alert.finding.onset_ns
    if all(one.after or (one.hours and not one.hours.covers(onset_ns, services.zone)) for one in wanting):
        return "hours"
    return "answered" if "shelved" in actions else "not sent"


def _verdict_in_the_way(services: Services, account: Account, seen: ReplayedStretch) -> Alert | None:
    """Return the last alert that was called false, if the moment would have mattered without verdicts."""
    start_ns, end_ns = account.period_ns
    earlier = services.store.alerts.of_series([account.series], EARLIEST, end_ns, MOST_ALERTS)
    judged = next((alert for alert in earlier if alert.real is False and not alert.finding.rule), None)
    if judged is None or (unjudged := _look_around(services, account, with_verdicts=False)) is None:
        return None

    def mattered(stretch: ReplayedStretch) -> bool:
        during = (start_ns <= stretch.batch.times_ns) & (stretch.batch.times_ns <= end_ns)
        return bool(stretch.trace.abnormal[during].any()) and any(
            one.severity != "minor" and one.onset_ns <= end_ns for one in stretch.findings
        )

    return judged if mattered(unjudged) and not mattered(seen) else None


def _why_unraised(services: Services, account: Account) -> Outcome:
    store, series, time_ns = services.store, account.series, account.time_ns
    if not services.settings.detect.of(account.source).watch:
        return "unwatched"
    marks = (one for _, one in store.journal.lasting() if isinstance(one, Marked) and one.meaning == "normal")
    if any(series in mark.series and mark.start_ns <= time_ns <= mark.end_ns for mark in marks):
        return "marked"
    is_young = not store.history.view.extent(
        Selection(np.array([series], np.int32), EARLIEST, time_ns - WEEK)
    )[0]
    if is_young and (account.usual is None or account.excess or account.alert):
        return "learning"
    return "too small" if account.excess or account.alert else "usual"


def _limit_passed(services: Services, account: Account) -> str:
    for limit in limits_for(account.source, Matcher(services.settings.detect)):
        low = -math.inf if limit.low is None else limit.low
        high = math.inf if limit.high is None else limit.high
        if account.value is not None and not low <= account.value <= high:
            return limit.rule
    return ""
