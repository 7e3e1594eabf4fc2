"""Promises 1 and 2 as a person meets them: every breach is told, and an all-clear is true.

The model reads nothing but the words of the messages.
"""

import re
from dataclasses import dataclass

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from tests.e2e.whole_site.channels import CHANNELS, Channels
from tests.e2e.whole_site.limits import NAMES, Limits
from tests.e2e.whole_site.pauses import Pauses, positions
from tests.e2e.whole_site.readings import BAD, sensors
from tests.e2e.whole_site.world import HOUR, MINUTE, WHO

OLD_NEWS = 5 * MINUTE
BACKLOG_WITHIN = 3 * MINUTE
"""Beyond the usual minute, a backlog has one to become whole and one to catch up with the clock."""
METRIC_OF = {name: metric for metric, names in NAMES.items() for name in names}
HEADLINE = rf"({'|'.join(METRIC_OF)}): (?:old )?(freezer-\d)"
ALL_CLEAR = re.compile(rf"All clear\. {HEADLINE}")
WITHDRAWN = re.compile(rf"Withdrawn\. {HEADLINE}")
WARNING = re.compile(rf"^(?:CRITICAL |Reminder\. |Update\. |While offline\. )*{HEADLINE}", re.MULTILINE)
BREACH = re.compile(r"(freezer-\d) (\w+) (?:is|was) [^,]+, above", re.IGNORECASE)
CUT_SHORT = re.compile(r"And \d+ more\.")
"""A burst is one message, which counts the alerts that it has no lines for."""


@dataclass
class Owed:
    """A channel has yet to be told of a breach."""

    broken_ns: int
    is_late: bool
    """Whether it came in a backlog."""
    since_ns: int
    """When the last good reason for not telling it ended."""


class Telling(Limits, Channels, Pauses):
    def __init__(self):
        super().__init__()
        self.owed = {}
        self._warned_ns = {}
        """For each breach that a channel has heard of and has not heard the end of, when it last held."""
        self._cleared_ns = {}
        """When a channel last heard an all-clear. A late reading from before that is of the same breach."""
        self._read = 0

    def connect(self):
        """Nothing clears while the site is down, so a breach that is back right after it is the same one."""
        super().connect()
        self._warned_ns = dict.fromkeys(self._warned_ns, self.now_ns)

    def breached(self, sensor, time_ns):
        super().breached(sensor, time_ns)
        is_late = self.now_ns - time_ns > OLD_NEWS or time_ns < max(self.history[sensor])
        for channel in self.listed:
            is_relapse = time_ns - self._warned_ns.get((channel, sensor), 0) <= HOUR
            if not is_relapse and time_ns > self._cleared_ns.get((channel, sensor), 0):
                self.owed.setdefault((channel, sensor), Owed(time_ns, is_late, self.now_ns))

    def forget(self, sensor):
        super().forget(sensor)
        self.owed = {key: owed for key, owed in self.owed.items() if key[1] != sensor}
        self._warned_ns = {key: at_ns for key, at_ns in self._warned_ns.items() if key[1] != sensor}

    def judge(self):
        super().judge()
        for message in self.inbox[self._read :]:
            self._hear(message)
        self._read = len(self.inbox)
        for channel, sensor in self._warned_ns:
            if self.conditions[sensor].broken_ns is not None:
                self._warned_ns[channel, sensor] = self.now_ns
        self.has_deadline = False
        for (channel, sensor), owed in list(self.owed.items()):
            is_quiet = self.is_quiet(sensor[0], self.now_ns)
            is_edited = self.edited_ns[sensor[1]] >= owed.broken_ns
            is_over = self.conditions[sensor].broken_ns is None
            if channel not in self.listed or (is_over and (is_edited or self._was_quiet(sensor, owed))):
                del self.owed[channel, sensor]
            elif is_quiet or channel in self.failing:
                owed.since_ns = self.now_ns
            else:
                due_ns = max(owed.since_ns, self.started_ns) + (BACKLOG_WITHIN if owed.is_late else MINUTE)
                if channel in self.picky:  # The alarm may have to be taken out of a list that is refused.
                    due_ns, self.has_deadline = due_ns + MINUTE, True
                assert self.now_ns < due_ns, f"The {channel} was not told of {sensor}."

    @precondition(lambda self: self.incidents())
    @rule(position=positions, answer=st.sampled_from(["acknowledge", "real", "false alarm"]))
    def answer(self, position, answer):
        """An answer covers what someone was told of this incident, or else all that the page shows."""
        incident = self.shown_incident(position)
        shown = self.sensors_of(incident)
        told = shown & {sensor for _, sensor in self._warned_ns if incident.told}
        if answer == "acknowledge":
            self.site.alerts.acknowledge(incident.id, WHO)
        else:
            self.site.feedback.verdict(self.site.store.alerts.get(incident.lead.alert), answer == "real", WHO)
        self.owed = {key: owed for key, owed in self.owed.items() if key[1] not in (told or shown)}
        for channel in CHANNELS:
            self._warned_ns |= {(channel, sensor): self.now_ns for sensor in told or shown}
        self.pass_time()

    @rule(first=sensors, second=sensors, is_answered=st.booleans(), apart_s=st.sampled_from([1, 100]))
    def breach_one_after_another(self, first, second, is_answered, apart_s):
        self.report(first, BAD)
        if is_answered and self.incidents():
            self.answer(-1, "acknowledge")
        self.pass_time(apart_s)
        self.report(second, BAD)

    def _was_quiet(self, sensor, owed):
        """Whether the device is quiet now, or was so from the start of the breach to its end."""
        device, history = sensor[0], self.history[sensor]
        ends_ns = (at for at in history if at > owed.broken_ns and not self.is_over(sensor, history[at]))
        span_ns = owed.broken_ns, min(ends_ns, default=self.now_ns) - 1
        return self.is_quiet(device, self.now_ns) or all(self.is_quiet(device, at) for at in span_ns)

    def _hear(self, message):
        channel, text = message.channel, f"{message.title}\n{message.body}"
        for sensor in _headlined(ALL_CLEAR, text):
            assert self.conditions[sensor].is_shown_well, f"No reading bears this out: {message}"
            self.owed.pop((channel, sensor), None)
            self._cleared_ns[channel, sensor] = self.now_ns
        for sensor in _headlined(ALL_CLEAR, text) | _headlined(WITHDRAWN, text):
            self._warned_ns.pop((channel, sensor), None)
        named = {(device.lower(), metric) for device, metric in BREACH.findall(text)}
        named |= _headlined(WARNING, text)
        if CUT_SHORT.search(text):
            named |= {sensor for own, sensor in self.owed if own == channel}
        for sensor in named:
            self.owed.pop((channel, sensor), None)
            self._warned_ns[channel, sensor] = self.now_ns


def _headlined(pattern, text):
    return {(device, METRIC_OF[name]) for name, device in pattern.findall(text)}
