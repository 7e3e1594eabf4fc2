"""A motor that follows a reading. It shares the relay's network and its faults, and may also be pushed."""

from unittest.mock import patch

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from tests.e2e.whole_site.readings import levels
from tests.e2e.whole_site.relays import WITHIN, Relays
from tests.e2e.whole_site.world import MINUTE, SECOND

NAME, SENSOR = "damper", ("freezer-2", "temperature")
SAFE, TOLERANCE, TRAVEL_S = 30, 3, 10
ZERO_AT, FULL_AT = -20, 5


class Vents(Relays):
    """Once it is fitted, the damper is to open as the second freezer warms."""

    def __init__(self):
        super().__init__()
        self._start, self._target, self._started_ns = 0, 0, self.now_ns
        self._is_fitted = self._was_moved = False

    @property
    def position(self):
        most = 100 * (self.now_ns - self._started_ns) // (TRAVEL_S * SECOND)
        return min(max(self._target, self._start - most), self._start + most)

    def settings(self):
        settings = super().settings()
        if not self._is_fitted:
            return settings
        calls = {"move": {"url": "http://127.0.0.1/to/{position}"}, "state": {"url": "http://127.0.0.1/at"}}
        motor = {
            "name": NAME,
            "kind": "motor",
            "travel": f"{TRAVEL_S}s",
            "safe": SAFE,
            "armed": True,
            **calls,
        }
        controller = {"name": "Airing", "move": NAME, "device": SENSOR[0], "metric": SENSOR[1], "unit": "°C"}
        controller |= {"zero_at": ZERO_AT, "full_at": FULL_AT, "smoothing": "0s", "step": 100, "every": "0s"}
        return settings | {"actuator": [*settings["actuator"], motor], "proportional": [controller]}

    def judge(self):
        super().judge()
        if self.disturbed_ns and self.now_ns < max(self.disturbed_ns, self.started_ns) + WITHIN:
            return
        if not self._is_fitted:
            assert self.fault or self._target == SAFE or not self._was_moved, (
                "It was removed, and left unsafe."
            )
            return
        status = self.site.actuators.statuses[NAME]
        summaries = [member.summary for one in self.incidents() for member in one.members.values()]
        if self.fault:
            assert status.phase != "confirmed", f"A motor that {self.fault} looks well."
            assert any(NAME in one for one in summaries), f"A motor that {self.fault} raises no alert."
            return
        if status.phase == "confirmed":
            assert abs(status.position - self.position) <= TOLERANCE, "The wrong position is confirmed."
        is_refused = any("refuses to follow" in one for one in summaries)
        due = SAFE if self.is_stopped or is_refused else self._due()
        is_ending_a_move = self._started_ns < self.now_ns - SECOND and status.position is None and due != SAFE
        assert due in (None, self._target) or is_ending_a_move, f"It goes to {self._target}%, not to {due}%."

    @rule(level=levels)
    def report_for_the_damper(self, level):
        if not self._is_fitted:
            self._fit(True)
        self.pass_time(2 * TRAVEL_S)
        self.report(SENSOR, level)

    @precondition(lambda self: self._is_fitted)
    @rule()
    def remove_the_damper(self):
        self._fit(False)

    @precondition(lambda self: self._is_fitted)
    @rule(position=st.sampled_from([0, 55, 100]))
    def push_the_damper(self, position):
        self._start = self._target = position
        self._was_moved = False
        self.disturbed_ns = self.now_ns
        self.pass_time()

    def obey(self, path):
        if path.startswith("/to/"):
            self._start, self._target, self._started_ns = self.position, int(path[4:]), self.now_ns
            self._was_moved = True
        return str(self.position) if path.startswith(("/to/", "/at")) else super().obey(path)

    def _fit(self, is_fitted):
        self._is_fitted = is_fitted
        if self.fault or self.disturbed_ns:
            self.disturbed_ns = self.now_ns
        # A change of settings waits in real time for what leaves, and the wires only turn in `work`.
        with patch("vedette.features.actuators.service.LEAVE_WITHIN_S", 0):
            self.configure()
        self.pass_time()

    def _due(self):
        """Return where the readings say that it belongs, or None in the cases that the model leaves open."""
        newest_ns = max(self.history.get(SENSOR, ()), default=0)
        if self.now_ns - newest_ns > 15 * MINUTE:  # Longer than a slow clock is behind.
            return SAFE
        is_fresh = (
            self.now_ns - newest_ns == SECOND and self.live_ns.get(SENSOR) == newest_ns > self.started_ns
        )
        if not is_fresh or self.is_quiet(SENSOR[0], self.now_ns):
            return None
        return round(100 * (self.history[SENSOR][newest_ns] - ZERO_AT) / (FULL_AT - ZERO_AT))
