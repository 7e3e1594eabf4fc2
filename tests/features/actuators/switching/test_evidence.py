from tests.features.actuators.switching.bench import Bench, actuator, on
from vedette.features.actuators.switching.board import Switchboard
from vedette.features.actuators.switching.positions import OFF, ON
from vedette.features.actuators.switching.settings import Actuator


def miss(bench, seconds, *demands, name="fan"):
    for _ in range(seconds):
        bench.board.missed(name, "It is gone.", False, bench.now_ns)
        bench.run(1, *demands)


def test_a_short_outage_raises_nothing():
    bench = Bench(actuator())
    bench.run(1, on())
    miss(bench, 80, on())
    bench.board.heard("fan", ON, bench.now_ns)
    bench.run(60, on())
    assert bench.status().position and not bench.board.troubles()


def test_a_long_outage_raises_one_alert_that_only_an_answer_ends():
    bench = Bench(actuator())
    bench.run(1, on())
    miss(bench, 90, on())
    trouble = {("fan", "unknown state"): "It is unknown whether fan is on or off. It is gone."}
    assert bench.board.troubles() == trouble and bench.status().position is None

    bench.board = Switchboard(bench.board.memory)  # A restart.
    bench.board.configure([actuator()])
    bench.run(1, on())
    assert bench.board.troubles() == trouble
    bench.board.heard("fan", ON, bench.now_ns)
    bench.run(1, on())
    assert not bench.board.troubles() and bench.board.log[-1].action == "regained contact"


def test_one_that_was_not_asked_is_unknown_without_an_alert():
    bench = Bench(actuator())
    bench.run(200, on())
    assert bench.status().phase == "unknown" and not bench.board.troubles()


def test_a_lost_rival_may_be_on():
    bench = Bench(actuator(), actuator("heater", interlock=["fan"]))
    bench.run(1)
    miss(bench, 90, name="heater")
    assert bench.run(5, on()) == [] and bench.status().hindrance == "It waits for heater to be off."
    bench.board.heard("heater", OFF, bench.now_ns)
    assert [command[1:] for command in bench.run(2, on())] == [("fan", True)]


def test_giving_up_a_command_does_not_end_its_alert():
    bench = Bench(actuator())
    bench.deaf.add("fan")
    bench.run(30, on())
    bench.run(3)
    assert list(bench.board.troubles()) == [("fan", "unconfirmed")]


def test_an_aerator_without_read_back_is_switched_on_again_after_an_absence():
    class Unread(Actuator, frozen=True):
        reads_back = False

    bench = Bench(Unread(name="fan", armed=True, safe="on"))
    bench.run(1)
    bench.board.reached("fan", bench.now_ns)
    assert bench.run(1) == []
    miss(bench, 1)
    bench.board.reached("fan", bench.now_ns)
    assert bench.run(5) == [(3, "fan", True)]


def test_giving_up_the_old_address_is_no_recovery_at_the_new():
    class Moved(Actuator, frozen=True):
        wiring = "elsewhere"

    bench = Bench(actuator())
    bench.run(1, on())
    bench.deaf.add("fan")
    bench.board.configure([Moved(name="fan", armed=True)])
    bench.run(60)
    bench.board.give_up("fan", "owner")
    bench.run(5)
    assert list(bench.board.troubles()) == [("fan", "unconfirmed")]
    bench.board.heard("fan", OFF, bench.now_ns)
    bench.run(1)
    assert not bench.board.troubles()
