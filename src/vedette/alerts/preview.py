"""The messages that a server would send for a file or a stream: its own tracker, on the readings' clock.

The tracker is only consulted at a row that changes an alert, and when a wait is over. Both follow from the
readings alone, so it doesn't matter how they are cut into updates.
"""

from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from itertools import groupby
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import Struct, structs

from vedette.alerts.incidents import IncidentTracker
from vedette.alerts.membership import SILENCES_GATHER
from vedette.alerts.routing import BURST
from vedette.alerts.settings import Channel, MessageSettings
from vedette.core.alert import Alert
from vedette.core.arrays import Ints
from vedette.core.incident import Changes, Incident, TrackerMemory
from vedette.core.message import Message
from vedette.core.settings import Secret
from vedette.core.table import Table
from vedette.core.times import EARLIEST


class StandIn(Channel, frozen=True):
    def __post_init__(self) -> None:
        """Nothing is sent to it, so its URL needs no check, for which Apprise would have to be imported."""


class PreviewState(Struct):
    incidents: list[Incident] = []
    alerts: dict[str, Alert] = {}
    """The alerts that are open, each with the row that first raised it."""
    wakes_ns: list[int] = []
    """A heap of the times at which a wait is over."""
    now_ns: int = EARLIEST
    unreported: list[Message] = []


class Outcome(NamedTuple):
    alerts: list[Alert]
    """Every change, each with the row that first raised its alert."""
    raised: list[Alert]
    """The alerts that began."""
    messages: list[Message]


class MessagePreview:
    def __init__(self, zone: ZoneInfo, state: PreviewState | None = None) -> None:
        self._state = state or PreviewState()
        self._tracker = IncidentTracker(self._state.incidents, TrackerMemory())
        self._tracker.settings = MessageSettings(zone, (StandIn(Secret("phone://"), digest="off"),))

    def state(self) -> PreviewState:
        return structs.replace(self._state, incidents=list(self._tracker.active.values()))

    def follow(self, alerts: Sequence[Alert], table: Table, cells: Ints) -> Outcome:
        """Take what the pipeline made of these cells of the table, and go on to the last one's time."""
        outcome, width = Outcome([], [], []), table.values.shape[1]

        def place_of(alert: Alert) -> int:
            return int(cells[min(alert.finding.index, len(cells) - 1)]) // width if len(cells) else 0

        def time_of(alert: Alert) -> int:
            if alert.finding.index >= 0:
                return int(table.times_ns[place_of(alert)])
            return alert.finding.latest_ns if alert.ended_ns is None else alert.ended_ns

        for (place, time_ns), together in groupby(alerts, lambda alert: (place_of(alert), time_of(alert))):
            self._move_to(time_ns)
            self._take(list(together), int(table.rows[place]), outcome)
        if len(cells):
            self._wake_until(int(table.times_ns[cells[-1] // width]))
        messages, self._state.unreported = self._state.unreported, []
        return outcome._replace(messages=messages)

    def answer(self, alert: Alert, changed: Sequence[Alert]) -> None:
        """A verdict, which changed those alerts, acknowledges the incident as it does on a server."""
        for incident in self._tracker.active.values():
            if alert.id in incident.members or alert.id == incident.lead.alert:
                self._tracker.acknowledge(incident, "", self._state.now_ns)
        self._take(changed, alert.row, Outcome([], [], []))

    def take_as_told(self, alerts: Iterable[Alert]) -> None:
        for alert in sorted(alerts, key=lambda alert: alert.finding.time_ns):
            self._move_to(alert.finding.time_ns)
            self._take([alert], None, Outcome([], [], []))
        self._wake_until(self._state.now_ns + BURST)
        self._state.unreported = []

    def _take(self, alerts: Sequence[Alert], row: int | None, outcome: Outcome) -> None:
        known, now_ns = self._state.alerts, self._state.now_ns
        for alert in alerts:
            before = known.get(alert.id)
            outcome.alerts.append(structs.replace(alert, row=before.row if before else row))
            if alert.ended_ns is None and before is None:
                outcome.raised.append(structs.replace(alert, row=row))
        changes = outcome.alerts[len(outcome.alerts) - len(alerts) :]
        # A file shows a silence only when it is over. A server would have told of it by then.
        if silences := [one for one in changes if one.kind == "silent" and one.ended_ns is None]:
            for alert in silences:
                known[alert.id] = alert
                self._tracker.take(alert, now_ns - SILENCES_GATHER)
            self._review(everything=False)
        for alert in changes:
            if alert.ended_ns is None:
                known[alert.id] = alert
            self._tracker.take(alert, now_ns)
        self._review(everything=False)
        for alert in changes:
            if alert.ended_ns is not None:
                known.pop(alert.id, None)

    def _move_to(self, time_ns: int) -> None:
        self._wake_until(time_ns)
        if time_ns < self._state.now_ns:
            self._tracker.set_back(time_ns)
            heappush(self._state.wakes_ns, time_ns + BURST)
        self._state.now_ns = time_ns

    def _wake_until(self, time_ns: int) -> None:
        state = self._state
        while state.wakes_ns and state.wakes_ns[0] <= time_ns:
            state.now_ns = heappop(state.wakes_ns)
            self._review(everything=True)

    def _review(self, everything: bool) -> None:
        state, tracker = self._state, self._tracker
        tracker.review(state.now_ns, lambda series: state.now_ns, everything)
        changes, tracker.changes = tracker.changes, Changes()
        for notice in changes.notices:
            if notice.kind == "alert":
                alerts = [state.alerts[id_] for id_ in notice.alerts]
                state.unreported.append(Message(notice.created_ns, notice.title, notice.body, alerts))
        for incident in changes.incidents.values():
            waits_ns = [told.at_ns + BURST for told in incident.told.values()]
            if incident.lingers_until_ns:
                waits_ns.append(incident.lingers_until_ns)
            for wake_ns in waits_ns:
                if wake_ns > state.now_ns and wake_ns not in state.wakes_ns:
                    heappush(state.wakes_ns, wake_ns)
