import pytest

from tests.features.actuators.switching.bench import Bench, actuator, on
from vedette.core.errors import InputError
from vedette.core.settings import Duration
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.features.actuators.switching.board import Switchboard
from vedette.features.actuators.switching.positions import OFF, ON
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.switching.state import ALERT, Demand
from vedette.features.actuators.switching.stopwatch import UNKNOWN_DOWNTIME, Stopwatch


class Plug(Actuator, frozen=True):
    wiring = "one plug"


@pytest.mark.parametrize(("settings", "demand"), [({"armed": False}, on()), ({}, on(drill=True))])
def test_an_unarmed_actuator_and_a_drill_are_only_logged(settings, demand):
    bench = Bench(actuator(**settings))
    assert bench.run(3) + bench.run(3, demand) == []
    assert [entry.action for entry in bench.board.log] == ["would switch on"]


def test_minimum_times_hold_except_against_the_safe_state():
    bench = Bench(actuator(min_on="10s", min_off="20s"))
    assert bench.run(2, on()) + bench.run(10) == [(0, "fan", True), (10, "fan", False)]
    assert bench.run(5, on()) == [] and bench.status().phase == "held"
    assert bench.run(15, on()) == [(30, "fan", True)]
    assert bench.run(1, Demand("fan", "safe", "Stale")) == [(32, "fan", False)]


def test_the_limit_beats_a_person_and_holds_until_the_cause_has_come_anew():
    bench = Bench(actuator(max_run="10s"))
    bench.board.override("fan", ON, "someone", None, 0)
    assert bench.run(100, on()) == [(0, "fan", True), (10, "fan", False)]
    assert list(bench.board.troubles()) == [("fan", "run limit")]
    assert bench.run(5, Demand("fan", "safe", "Stale")) + bench.run(5, on()) == []
    assert bench.run(1) == [] and not bench.board.troubles()
    assert bench.run(1, on()) == [(111, "fan", True)]


def test_an_aerator_is_off_no_longer_than_its_limit_and_then_rests_on():
    bench = Bench(actuator(safe="on", max_run="10s", rest="30s"))
    assert bench.run(1) == [(0, "fan", True)]
    sent = bench.run(45, Demand("fan", "off", "Enough oxygen"))
    assert sent == [(1, "fan", False), (11, "fan", True), (41, "fan", False)]


@pytest.mark.parametrize(("safe", "sent"), [("off", [False]), ("on", [True]), ("hold", [])])
def test_stop_all_takes_the_safe_state(safe, sent):
    bench = Bench(actuator(safe=safe))
    bench.run(1, on())
    bench.board.stop_all("someone")
    assert [state for *_, state in bench.run(3, on())] == sent
    with pytest.raises(InputError, match="Resume first"):
        bench.board.override("fan", ON, "someone", None, 0)


def test_stop_all_also_tells_one_that_is_only_thought_to_be_off():
    bench = Bench(actuator(), actuator("unarmed", armed=False))
    assert bench.run(1) == []
    bench.board.stop_all("someone")
    assert bench.run(3) == [(1, "fan", False)]


def test_one_that_is_found_on_beside_its_rival_is_not_granted_its_minimum_time():
    bench = Bench(actuator(interlock=["heater"]), actuator("heater", min_on="10m"))
    bench.run(3, on())
    bench.board.heard("heater", ON, bench.now_ns)
    assert bench.run(3, on()) == [(3, "heater", False)]


def test_a_renamed_compressor_runs_on_and_then_owes_its_rest():
    old, new = (Plug(name=name, min_off=Duration("1m"), armed=True) for name in ("old", "new"))
    bench = Bench(old)
    bench.run(5, on("old"))
    bench.board.configure([new])
    assert bench.run(5, on("new")) == []
    assert bench.run(1) + bench.run(99, on("new")) == [(10, "new", False), (70, "new", True)]


def test_a_command_that_is_under_way_goes_on_under_the_new_name():
    bench = Bench(Plug(name="old", armed=True))
    bench.deaf = {"old"}
    bench.run(1, on("old"))
    bench.board.configure([Plug(name="new", armed=True)])
    assert bench.run(9, on("new")) == [(1, "new", True)]


def test_a_renamed_aerator_is_never_switched_off_to_make_way_for_itself():
    bench = Bench(Plug(name="old", safe="on", armed=True))
    bench.run(3, Demand("old", "off", "Enough oxygen"))
    bench.deaf = {"old"}
    bench.board.configure([Plug(name="new", safe="on", armed=True)])
    assert {(name, state) for _, name, state in bench.run(9, on("new"))} == {("new", True)}


def test_an_unconfirmed_command_is_retried_and_then_is_trouble():
    bench = Bench(actuator())
    bench.deaf = {"fan"}
    assert len(bench.run(7, on())) == 2 and bench.status().phase == "failed" and not bench.board.troubles()
    bench.run(12, on())
    assert list(bench.board.troubles()) == [("fan", "unconfirmed")]
    bench.board.heard("fan", ON, bench.now_ns)
    assert bench.run(20, on()) == [] and bench.status().phase == "confirmed" and not bench.board.troubles()


def test_the_more_important_of_two_interlocked_waits_until_the_other_is_surely_off():
    bench = Bench(actuator("fill", interlock=["drain"]), actuator("drain"))
    bench.run(2, on("fill"))
    assert bench.run(2, on("fill"), on("drain")) == []
    bench.deaf, both = {"fill"}, (on("fill"), on("drain", priority=ALERT))
    assert {(name, state) for _, name, state in bench.run(60, *both)} == {("fill", False)}
    bench.deaf = set()
    assert [(name, state) for _, name, state in bench.run(20, *both)] == [("fill", False), ("drain", True)]


@pytest.mark.parametrize("after", [[], [actuator(armed=False)]])
def test_one_that_is_removed_or_disarmed_is_brought_back_first(after):
    bench = Bench(actuator(min_on="1h"))
    bench.run(1, on())
    bench.board.configure(after)
    assert bench.run(5, on()) == [(1, "fan", False)]
    assert list(bench.board.in_force.values()) == after


def test_an_aerator_is_switched_on_again_after_a_restart_in_case_the_power_was_cut():
    bench = Bench(actuator(safe="on"))
    bench.run(2)
    bench.board = Switchboard(bench.board.memory)
    bench.board.configure([actuator(safe="on")])
    assert bench.run(2) == [(2, "fan", True)]


def test_old_news_keeps_an_actuator_on_and_starts_none():
    bench = Bench(actuator())
    assert bench.run(2, on(fresh=False)) == []
    assert bench.run(1, on()) + bench.run(5, on(fresh=False)) == [(2, "fan", True)]


def test_a_relay_that_lost_its_state_is_switched_again_without_a_new_allowance():
    bench = Bench(actuator(max_run="10s"))
    bench.run(6, on())
    bench.board.heard("fan", OFF, bench.now_ns)
    assert bench.run(9, on()) == [(6, "fan", True), (10, "fan", False)]


@pytest.mark.parametrize(
    ("uptime_ns", "wall_ns", "passed_ns"),
    [
        (HOUR + MINUTE, DAY + MINUTE, MINUTE),
        (HOUR + MINUTE, 0, MINUTE),
        (MINUTE, DAY + HOUR, HOUR),
        (MINUTE, DAY + SECOND, UNKNOWN_DOWNTIME),
    ],
    ids=["a restart", "the clock set back", "a reboot", "a reboot without a clock"],
)
def test_the_stopwatch_runs_on_while_vedette_is_down(uptime_ns, wall_ns, passed_ns):
    mark = Stopwatch(lambda: HOUR, lambda: DAY, None).mark()
    assert Stopwatch(lambda: uptime_ns, lambda: wall_ns, mark)() == passed_ns
