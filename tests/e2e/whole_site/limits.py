"""The rules, edits to them, and a plain account of which sensor is in breach."""

from collections import defaultdict
from dataclasses import dataclass, replace

from hypothesis import strategies as st
from hypothesis.stateful import invariant, rule

from tests.e2e.whole_site.readings import Readings, metrics
from tests.e2e.whole_site.world import MINUTE, SECOND

LIMITS = {"temperature": [-15, -12, -6], "humidity": [60, 70, 90]}
NAMES = {"temperature": ["Too warm", "Thawing"], "humidity": ["Too damp", "Dripping"]}


@dataclass(frozen=True)
class Limit:
    name: str
    above: float
    for_s: int = 0
    severity: str = "alarm"


@dataclass
class Condition:
    over_since_ns: int | None = None
    broken_ns: int | None = None
    """When the value was found to have been over its limit for long enough, if it still is."""
    lag_ns: int = 0
    """How old the newest reading was when it came. A recovery may be as long on its way."""
    is_shown_well: bool = True
    """A breach ends this, and only a reading brings it back."""


class Limits(Readings):
    """Each metric has one rule or none, so a sensor has one breach at a time."""

    def __init__(self):
        super().__init__()
        self.limits = {metric: Limit(NAMES[metric][0], LIMITS[metric][1]) for metric in LIMITS}
        self.edited_ns = dict.fromkeys(LIMITS, self.now_ns)
        self.conditions = defaultdict(Condition)

    def settings(self):
        rules = [
            {"name": one.name, "metric": metric, "above": one.above, "severity": one.severity}
            | ({"for": f"{one.for_s}s"} if one.for_s else {})
            for metric, one in self.limits.items()
        ]
        return super().settings() | {"rule": rules}

    def breached(self, sensor, time_ns):
        """Note that a limit was broken at that time. Other parts extend this."""

    def took(self, sensor, time_ns, value):
        history, condition = self.history[sensor], self.conditions[sensor]
        is_repeat, newest_ns = time_ns in history, max(history, default=0)
        super().took(sensor, time_ns, value)
        if time_ns > newest_ns:
            self._run_timer(sensor, time_ns - 1)
            condition.lag_ns = 0 if self.live_ns.get(sensor) == self.now_ns else self.now_ns - time_ns
            self._weigh(sensor, self.now_ns - condition.lag_ns)
            condition.is_shown_well |= sensor[1] in self.limits and not self.is_over(sensor, value)
        elif is_repeat:
            return
        elif self.is_over(sensor, value):
            if not self.limits[sensor[1]].for_s and time_ns > self.edited_ns[sensor[1]]:
                self.breached(sensor, time_ns)
        elif condition.over_since_ns is not None and time_ns > condition.over_since_ns:
            condition.over_since_ns = min(later_ns for later_ns in history if later_ns > time_ns)

    def forget(self, sensor):
        super().forget(sensor)
        self.conditions[sensor] = Condition(is_shown_well=self.conditions[sensor].is_shown_well)

    def is_over(self, sensor, value):
        return sensor[1] in self.limits and value > self.limits[sensor[1]].above

    def judge(self):
        for sensor, condition in self.conditions.items():
            self._run_timer(sensor, self.now_ns - condition.lag_ns)
        super().judge()

    @rule(metric=metrics)
    def rename_rule(self, metric):
        if limit := self.limits.get(metric):
            self.limits[metric] = replace(limit, name=next(one for one in NAMES[metric] if one != limit.name))
            self.configure()
            self.pass_time()

    @rule(metric=metrics, height=st.sampled_from([0, 1, 2]))
    def move_limit(self, metric, height):
        if limit := self.limits.get(metric):
            self._edit(metric, replace(limit, above=LIMITS[metric][height]))

    @rule(metric=metrics)
    def remove_rule(self, metric):
        self._edit(metric, None)

    @rule(
        metric=metrics,
        for_s=st.sampled_from([0, 120, 600]),
        severity=st.sampled_from(["alarm", "warning", "critical"]),
    )
    def write_rule_anew(self, metric, for_s, severity):
        self._edit(metric, None)
        self._edit(metric, Limit(NAMES[metric][0], LIMITS[metric][1], for_s, severity))

    @invariant()
    def the_overview_shows_every_breach(self):
        shown = {sensor for incident in self.incidents() for sensor in self.sensors_of(incident)}
        for sensor, condition in self.conditions.items():
            if condition.broken_ns is not None and sensor not in shown:
                due_ns = max(condition.broken_ns, self.started_ns) + MINUTE
                assert self.now_ns < due_ns, f"{sensor} is in breach, and looks well."

    def _edit(self, metric, limit):
        self.limits.pop(metric, None)
        if limit:
            self.limits[metric] = limit
        self.edited_ns[metric] = self.now_ns
        self.configure()
        for sensor in self.history:
            if sensor[1] == metric:
                self._weigh(sensor, self.now_ns)
        self.pass_time()

    def _weigh(self, sensor, time_ns):
        history, condition = self.history[sensor], self.conditions[sensor]
        if not self.is_over(sensor, history[max(history)]):
            condition.over_since_ns = condition.broken_ns = None
        elif condition.over_since_ns is None:
            # Nothing is demanded of a rule for the time before it took its present form.
            condition.over_since_ns = max(time_ns, self.edited_ns[sensor[1]])
            self._run_timer(sensor, time_ns)

    def _run_timer(self, sensor, time_ns):
        condition = self.conditions[sensor]
        if condition.over_since_ns is not None and condition.broken_ns is None:
            due_ns = condition.over_since_ns + self.limits[sensor[1]].for_s * SECOND
            ran_out_while_down = condition.over_since_ns < due_ns < self.started_ns
            waits_for_news = ran_out_while_down and self.now_ns < self.started_ns + MINUTE
            if time_ns >= due_ns and not waits_for_news:
                condition.broken_ns, condition.is_shown_well = self.now_ns, False
                self.breached(sensor, due_ns)
