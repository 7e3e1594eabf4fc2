"""Who would hear of some alerts if they began now, by a tracker of incidents that sends nothing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from vedette.alerts.events import IsToldElsewhere
from vedette.alerts.incidents import IncidentTracker
from vedette.alerts.membership import member_of
from vedette.alerts.preview import StandIn
from vedette.alerts.settings import Channel, MessageSettings
from vedette.core.alert import Alert
from vedette.core.incident import Changes, TrackerMemory
from vedette.core.settings import Secret
from vedette.core.times import DAY, MINUTE, SECOND
from vedette.engine.services import Services
from vedette.replays.trials import Raised

PATIENCE = 7 * DAY
"""A message that waits for a pause to end, or for a channel's hours, is followed for this long."""
SHORTEST_STEP, LONGEST_STEP, STEP_SHARE = 10 * SECOND, 15 * MINUTE, 0.02
"""While one waits, time passes in steps of this share of the wait so far."""

CENTRE = StandIn(Secret("centre://"), "the centre")


class Heard(NamedTuple):
    after_ns: int
    channels: list[str]
    """Those that hear first."""
    raised_ns: int
    """When there was first something for a channel to hear."""


class Audience:
    """The channels, pauses and hours as they are now. A channel that is failing hears nothing."""

    def __init__(self, services: Services) -> None:
        self.now_ns, self._pauses = services.clock(), services.alerts.pauses()
        self._settings, health = services.alerts.settings, services.delivery.health
        self.channels: list[Channel] = list(self._settings.channels)
        if any(services.events.ask(IsToldElsewhere())):
            self.channels.append(CENTRE)
        self.working = [one for one in self.channels if not (one.key in health and health[one.key].failures)]

    def wanting(self, alert: Alert) -> list[Channel]:
        """Return the channels whose devices, places and severity take in the alert."""
        member = member_of(alert, self._settings.whereabouts(alert.source.device)[0], self.now_ns, False)
        return [channel for channel in self.channels if channel.wants(member)]

    def is_paused(self, device: str, at_ns: int) -> bool:
        return self._tracker(self._settings).is_paused(device, self._settings.whereabouts(device)[0], at_ns)

    def first_to_hear(self, raised: Sequence[Raised]) -> Heard | None:
        raised_ns = next(
            (one.after_ns for one in raised if set(self.wanting(one.alert)) & set(self.working)), None
        )
        if raised_ns is None:
            return None
        tracker = self._tracker(replace(self._settings, channels=tuple(self.working)))
        waiting, after_ns = [one for one in reversed(raised) if one.after_ns >= raised_ns], raised_ns
        while after_ns <= PATIENCE:
            now_ns = self.now_ns + after_ns
            while waiting and waiting[-1].after_ns <= after_ns:
                tracker.take(waiting.pop().alert, now_ns)
            tracker.review(now_ns, lambda series: self.now_ns + PATIENCE, everything=True)
            changes, tracker.changes = tracker.changes, Changes()
            if keys := {notice.channel for notice in changes.notices if notice.kind in ("alert", "offline")}:
                labels = dict.fromkeys(one.label for one in self.working if one.key in keys)
                return Heard(after_ns, list(labels), raised_ns)
            step_ns = min(max(SHORTEST_STEP, int(STEP_SHARE * (after_ns - raised_ns))), LONGEST_STEP)
            after_ns = min([after_ns + step_ns, *(one.after_ns for one in waiting[-1:])])
        return None

    def _tracker(self, settings: MessageSettings) -> IncidentTracker:
        tracker = IncidentTracker((), TrackerMemory(list(self._pauses)))
        tracker.settings = settings
        return tracker
