"""One drill. Its incident has a tracker of its own, so a real one can never join it or hide in it."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from vedette.alerts.incidents import IncidentTracker
from vedette.alerts.settings import MessageSettings
from vedette.core.alert import Alert
from vedette.core.incident import Incident, Notice, Pause, TrackerMemory
from vedette.core.times import EARLIEST
from vedette.features.actuators.switching.positions import phrase
from vedette.features.actuators.switching.state import Demand
from vedette.features.drills.scenarios import Scenario, Step

MARK = "DRILL. "
MOST_ANSWERS = 500


class DrillAnswer(Struct, frozen=True):
    who: str
    channel: str
    """The channel whose link was used. Empty for someone who was signed in."""
    time_ns: int
    visit: str = ""
    """What tells apart people who gave no name."""


class Drill(Struct):
    id: str
    scenario: Scenario
    who: str
    ends_ns: int
    incident: Incident
    demands: list[Demand]
    """What a real alert would have asked of the actuators."""
    told: dict[str, int] = {}
    """When each channel's first message was due, by its label."""
    answers: list[DrillAnswer] = []
    ended_ns: int | None = None
    ending: str = ""
    undelivered: list[str] = []
    """The channels that a message was due to, and that none has reached."""
    without_link: list[str] = []
    """The channels whose messages had no link to answer by."""

    @property
    def started_ns(self) -> int:
        return self.incident.opened_ns

    @property
    def title(self) -> str:
        return self.incident.lead.title

    @property
    def steps(self) -> Sequence[Step]:
        return self.scenario.steps or ()

    @property
    def held(self) -> list[str]:
        return list(
            dict.fromkeys(
                f"Would {phrase(one.state)}: {one.actuator}" for one in self.demands if one.state != "safe"
            )
        )

    @property
    def unanswered(self) -> list[str]:
        """Return the channels that got a link which nobody used."""
        excused = {*self.without_link, *(answer.channel for answer in self.answers)}
        return [label for label in self.reached if label not in excused]

    @property
    def reached(self) -> list[str]:
        return [label for label in self.told if label not in self.undelivered]

    def note_arrival(self, label: str, has_link: bool) -> None:
        if label in self.undelivered:
            self.undelivered.remove(label)
            self.without_link.append(label)
        if has_link and label in self.without_link:
            self.without_link.remove(label)

    def clip(self, step: int) -> Path | None:
        """Return the path of a step's clip, or None. Steps count from 1."""
        folder = self.scenario.clips
        paths = (Path(folder, f"{step}.{kind}") for kind in ("mp4", "webm")) if folder else ()
        return next((path for path in paths if path.is_file()), None)

    def due(self, settings: MessageSettings, pauses: Sequence[Pause], now_ns: int) -> list[Notice]:
        """Return the first messages, escalations and reminders that are due, as for a real incident."""
        tracker = IncidentTracker([self.incident], TrackerMemory(list(pauses)))
        tracker.settings = settings
        tracker.review(now_ns, lambda series: EARLIEST, everything=True)
        for channel in settings.channels:
            if channel.key in self.incident.told and channel.label not in self.told:
                self.told[channel.label] = now_ns
                self.undelivered.append(channel.label)
        steps = [f"{number}. {step.text}" for number, step in enumerate(self.steps, 1)]
        return [
            structs.replace(
                notice,
                title=MARK + notice.title,
                body="\n".join(["This is only a drill.", notice.body, *steps, *self.held]),
                drill=True,
            )
            for notice in tracker.changes.notices
        ]

    def answer_of(self, who: str, visit: str) -> DrillAnswer | None:
        return next((one for one in self.answers if (one.who, one.visit) == (who, visit)), None)

    def answer(self, who: str, channel: str, now_ns: int, visit: str = "") -> bool:
        """Record an answer and return whether it is new. As in an incident, the first ends escalation."""
        if len(self.answers) >= MOST_ANSWERS or self.answer_of(who, visit):
            return False
        self.answers.append(DrillAnswer(who, channel, now_ns, visit))
        self.incident.acknowledge()
        return True

    def end(self, why: str, settings: MessageSettings, now_ns: int, is_interrupted: bool) -> list[Notice]:
        self.ended_ns, self.ending = now_ns, why
        # Right after a real message, "it is over" would be taken to be about that.
        title = MARK + ("Stopped, because of a REAL alert" if is_interrupted else "The drill is over")
        told = {one.key for one in settings.channels if one.all_clear and one.key in self.incident.told}
        return [
            Notice(
                channel=key,
                kind="alert" if is_interrupted else "clear",
                severity="minor",
                title=title,
                body=why,
                created_ns=now_ns,
                incident=self.id,
                drill=True,
            )
            for key in sorted(told)
        ]


def incident_of(alert: Alert, settings: MessageSettings, now_ns: int) -> Incident:
    tracker = IncidentTracker([], TrackerMemory())
    tracker.settings = settings
    tracker.take(alert, now_ns)
    return tracker.active[alert.id]
