"""What the switchboard does for a motor or a dimmer beyond what it does for a relay."""

import random
from collections import Counter

import msgspec
import pytest

from tests.features.actuators.switching.bench import actuator
from vedette.core.errors import InputError
from vedette.core.times import SECOND
from vedette.features.actuators.switching.board import Switchboard
from vedette.features.actuators.switching.state import ALERT, BoardMemory, Demand, Pace

SLOWLY = Pace(20, 30 * SECOND)


def vent(name="vent", **settings):
    return actuator(name, kind="motor", travel="100s", **settings)


def to(position, name="vent", **more):
    return Demand(name, position, "Too warm", **more)


class Motors:
    """Each runs at one percent a second unless it is jammed, and says where it is every second."""

    def __init__(self, *actuators):
        self.actuators, self.board, self.now_s = actuators, Switchboard(BoardMemory()), 0
        self.board.configure(actuators)
        self.at = {one.name: 0 for one in actuators}
        self.targets, self.jammed, self.error = dict(self.at), False, 0

    def run(self, seconds, *demands):
        sent = []
        for _ in range(seconds):
            commands = self.board.decide(demands, self.now_s * SECOND)
            sent += [(self.now_s, command.position) for command in commands]
            self.deliver(commands)
            for name, at in self.at.items():
                self.at[name] += 0 if self.jammed else (self.targets[name] > at) - (self.targets[name] < at)
                self.report(name)
            self.now_s += 1
        return sent

    def deliver(self, commands):
        self.targets |= {command.actuator: command.position for command in commands}

    def report(self, name):
        self.board.heard(name, self.at[name] + self.error, self.now_s * SECOND)

    def kill_and_start(self):
        memory = msgspec.json.decode(msgspec.json.encode(self.board.memory), type=BoardMemory)
        self.board = Switchboard(memory, self.actuators)
        self.board.configure(self.actuators)

    @property
    def status(self):
        return self.board.statuses["vent"]


def test_a_motor_has_its_travel_time_and_is_confirmed_only_when_it_has_arrived():
    motors = Motors(vent())
    assert motors.run(50, to(80)) == [(0, 80)]
    assert (motors.status.phase, motors.status.position, motors.status.reported) == ("switching", None, 49)
    assert motors.run(50, to(80)) == []
    assert (motors.status.phase, motors.status.position) == ("confirmed", 80)
    assert [entry[:2] for entry in motors.board.log] == [
        ("asked to move", "vent to 80% (Too warm)."),
        ("moved", "vent confirms that it is at 77%."),
    ]


def test_an_error_within_the_tolerance_is_left_alone_and_a_larger_one_is_mended():
    motors = Motors(vent())
    motors.run(60, to(50))
    motors.error = 3
    assert motors.run(9, to(50)) == [] and motors.status.reported == 53
    motors.error = 4
    assert motors.run(2, to(50)) == [(70, 50)]
    assert "found moved" in [entry.action for entry in motors.board.log]


def test_a_move_smaller_than_the_tolerance_is_still_sent():
    motors = Motors(vent())
    motors.run(60, to(50))
    assert motors.run(5, to(52)) == [(60, 52)]


@pytest.mark.parametrize("step", [1, 20])
def test_a_jam_is_told_though_the_goal_keeps_changing(step):
    motors = Motors(vent())
    motors.jammed = True
    for goal in range(40, 100):
        motors.run(2, to(goal, pace=Pace(step, 0)))
    [summary] = motors.board.troubles().values()
    assert summary.endswith("It is at 0%, and should have arrived by now.")
    motors.jammed = False
    motors.run(120, to(40))
    assert not motors.board.troubles()


@pytest.mark.parametrize("pace", [None, Pace(20, 0)])
def test_a_jammed_motor_is_let_rest_and_goes_on_once_it_is_free(pace):
    motors = Motors(vent())
    motors.jammed = True
    sent = [one for n in range(60) for one in motors.run(60, to(10 + n % 7 * bool(pace), pace=pace))]
    assert len(sent) <= 11 and sent[-1][0] - sent[-2][0] > 600 and motors.board.troubles()
    motors.jammed, motors.targets = False, dict(motors.at)
    motors.run(650, to(10, pace=pace))
    assert motors.at["vent"] == 10 and not motors.board.troubles()


@pytest.mark.parametrize("who", ["alert", "person", "stop-all"])
def test_an_alert_or_a_person_does_not_wait_for_that_rest(who):
    motors = Motors(vent(safe=20))
    motors.jammed = True
    motors.run(300)
    assert motors.run(1) == []
    if who == "person":
        motors.board.override("vent", 20, "Ada", None, 0)
    elif who == "stop-all":
        motors.board.stop_all("Ada")
    assert motors.run(1, *[to(50, priority=ALERT)] * (who == "alert"))


def test_what_it_reports_on_its_way_gives_nothing_to_store():
    motors, stored = Motors(vent()), set()
    for _ in range(100):
        motors.run(1, to(90))
        stored.add(msgspec.json.encode(motors.board.memory))
    assert len(stored) == 2


def test_a_pace_starts_from_where_it_is_and_never_holds_up_the_safe_position():
    motors = Motors(vent(tolerance=0))
    motors.board.override("vent", 10, "Ada", 20 * SECOND, 0)
    assert motors.run(160, to(65, pace=SLOWLY)) == [(0, 10), (39, 30), (88, 50), (137, 65)]
    assert motors.run(1, to("safe")) == [(160, 0)]


def test_an_alert_turns_it_round_on_its_way_and_stop_all_does_so_at_once():
    motors = Motors(vent(safe=10))
    motors.run(20)
    assert motors.run(2, to(90)) + motors.run(4, to(90), to(40, priority=ALERT)) == [(20, 90), (25, 40)]
    motors.board.stop_all("Ada")
    assert motors.run(1, to(90)) == [(26, 10)]


def test_hold_leaves_it_where_it_is():
    motors = Motors(vent(safe="hold"))
    motors.run(60, to(50))
    motors.board.stop_all("Ada")
    assert motors.run(60, to("safe")) == [] and motors.status.position == 50


def test_old_news_moves_it_nowhere_and_does_not_take_it_from_a_controller():
    motors = Motors(vent())
    motors.run(40, to(30))
    assert motors.run(9, to(30), to("on", priority=ALERT, fresh=False)) == []
    assert motors.run(9, to(30, fresh=False)) == []


def test_after_a_kill_it_stays_as_it_was_and_its_longest_run_goes_on():
    motors = Motors(vent(safe=20, max_run="2m"))
    motors.run(30)
    motors.run(20, to(70))
    motors.kill_and_start()
    assert motors.run(200, *motors.board.as_before()) == [(150, 20)]
    assert list(motors.board.troubles()) == [("vent", "run limit")] and motors.at["vent"] == 20


def test_its_limit_holds_until_the_cause_has_ended_whatever_the_pace():
    motors = Motors(vent(max_run="1m"))
    assert motors.run(300, to(90, pace=SLOWLY)) == [(0, 20), (46, 40), (60, 0)]
    assert "away from 0% for 1 minute" in str(motors.board.troubles())


def test_an_interlocked_partner_waits_until_it_is_shut():
    motors = Motors(vent(interlock=["steam"]), vent("steam"))
    motors.run(70, to(50))
    for _ in range(100):
        motors.run(1, to(50), to(40, "steam", priority=ALERT))
        assert not motors.at["steam"] or motors.at["vent"] <= 3
    assert motors.at == {"vent": 0, "steam": 40}


def test_a_removed_one_is_brought_to_its_safe_position_first():
    motors = Motors(vent(safe=20))
    motors.run(99, to(60))
    motors.board.configure([])
    assert motors.run(60) == [(99, 20)] and not motors.board.statuses


def test_an_unarmed_one_is_only_logged():
    motors = Motors(vent(armed=False))
    assert motors.run(9, to(60, pace=SLOWLY)) == []
    assert [entry[:2] for entry in motors.board.log] == [
        ("would move", "vent to 60% (Too warm). It is not armed.")
    ]


def test_a_relay_takes_no_position_between_its_ends():
    with pytest.raises(InputError, match="is a relay"):
        Motors(actuator()).board.override("fan", 40, "Ada", None, 0)


class Unreliable(Motors):
    """Commands are lost or come late and out of order, and so are reports."""

    def __init__(self, draw, *actuators):
        super().__init__(*actuators)
        self._draw, self._in_flight, self.losses = draw, [], 0

    def deliver(self, commands):
        for command in commands:
            if self._draw.random() >= self.losses:
                self._in_flight.append((self.now_s + self._draw.randrange(5), command))
        due = [command for at_s, command in self._in_flight if at_s == self.now_s]
        self._in_flight = [pair for pair in self._in_flight if pair[0] > self.now_s]
        self._draw.shuffle(due)
        super().deliver(due)

    def report(self, name):
        if self._draw.random() >= self.losses:
            super().report(name)


@pytest.mark.slow
def test_through_random_faults_interlocked_motors_are_never_open_together_and_end_up_safe():
    opened = Counter()
    for seed in range(30):
        draw, demands = random.Random(seed), {}
        motors = Unreliable(draw, vent(interlock=["steam"]), vent("steam"), vent("shade", safe=40))
        for _ in range(1500):
            name, chance = draw.choice(list(motors.at)), draw.random()
            if chance < 0.02:
                state, pace = draw.choice(["safe", 0, 2, 10, 50, 100]), draw.choice([None, Pace(20, 0)])
                demands[name] = to(state, name, priority=draw.randrange(3), pace=pace)
            elif chance < 0.03:
                motors.losses = draw.choice([0, 0, 0.5, 1])
            elif chance < 0.035:
                motors.kill_and_start()
            motors.run(1, *demands.values())
            assert min(motors.at["vent"], motors.at["steam"]) <= 3, seed
            opened.update(name for name, at in motors.at.items() if at > 45)
        motors.losses = 0
        motors.run(250)
        assert all(one.is_at(motors.at[one.name], one.home) for one in motors.actuators), seed
        assert not motors.board.troubles()
    assert len(opened) == 3
