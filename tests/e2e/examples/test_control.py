"""The example files, through the real controllers and switchboard, on simulated plants."""

import random
from collections import Counter
from pathlib import Path

import pytest
from msgspec import structs

from tests.support.simulate.control import NO_FAULTS, STEP, Faults, Rig
from tests.support.simulate.dams import Dams
from tests.support.simulate.pond import FLOOR, WEATHERS, Pond
from tests.support.sites import load_config
from vedette.core.series import Series
from vedette.core.settings import Duration
from vedette.features.actuators.config import ActuatorsConfig
from vedette.features.actuators.switching.positions import ON

EXAMPLES = Path(__file__).parents[3] / "examples"
POND, DAMS = load_config(EXAMPLES / "aerator.toml"), load_config(EXAMPLES / "dams.toml")
ROUGH = Faults(lossy_links=2, dead_probes=1, kills=1.5)


def within_limits(rig, actuators, days):
    runs = Counter()
    for on in rig.run(days):
        for one in actuators:
            runs[one.name] = runs[one.name] + STEP if (one.name in on) != bool(one.home) else 0
            assert runs[one.name] <= one.max_run.ns, f"{one.name} outran its limit"
        yield on


def clash(on):
    return "refill" in on and not on.isdisjoint({"store", "drain"})


def run_dams(seed, days, faults=ROUGH, actuators=DAMS.actuator):
    dams = Dams(seed, wetness=(0.0, 0.25, 0.7)[seed % 3])
    before = sum(dams.water.values())
    rig = Rig(dams, actuators, DAMS[ActuatorsConfig].controllers, faults=faults, seed=seed)
    for on in within_limits(rig, actuators, days):
        assert not clash(on), "interlock"
        assert not dams.ran_dry, "ran dry"
        assert min(dams.water.values()) >= 0
    left = dams.evaporated + dams.spilled + dams.pumped["drain"]
    assert sum(dams.water.values()) == pytest.approx(before + dams.rained - left)
    return dams


def run_pond(pond, seed, days, faults=NO_FAULTS):
    rig = Rig(pond, POND.actuator, POND[ActuatorsConfig].controllers, POND.fusions, faults, seed)
    troubles = {kind for _ in within_limits(rig, POND.actuator, days) for _, kind in rig.board.troubles()}
    assert pond.lowest > FLOOR
    return troubles


def test_water_is_conserved_and_no_pump_runs_dry_with_its_rival_or_too_long():
    pumped = sum((Counter(run_dams(seed, days=2).pumped) for seed in range(3)), Counter())
    assert len(pumped) == 4


@pytest.mark.slow
def test_the_dams_hold_through_many_more_faults():
    for seed in range(3, 27):
        run_dams(seed, days=3)


@pytest.mark.slow
def test_the_simulation_catches_a_longest_run_that_would_empty_a_dam():
    careless = [structs.replace(one, max_run=Duration("1d")) for one in DAMS.actuator]
    with pytest.raises(AssertionError, match="ran dry"):
        for seed in range(0, 60, 3):
            run_dams(seed, 3, Faults(lossy_links=3, kills=3, longest_h=12), careless)


@pytest.mark.parametrize("is_interlocked", [True, False])
def test_only_the_interlock_keeps_rivals_apart_when_people_switch_by_hand_too(is_interlocked):
    actuators = [one if is_interlocked else structs.replace(one, interlock=()) for one in DAMS.actuator]
    rig, draw = (
        Rig(Dams(0, 0.25), actuators, DAMS[ActuatorsConfig].controllers, faults=ROUGH),
        random.Random(0),
    )
    clashes = 0
    for on in within_limits(rig, actuators, days=1):
        clashes += clash(on)
        if draw.random() < 0.05:
            rig.board.override(draw.choice(actuators).name, ON, "someone", 30 * STEP, rig.now_ns)
    assert (clashes == 0) == is_interlocked


def test_the_peat_stays_wet_in_a_drought_while_there_is_water():
    dams = Dams(0, wetness=0)
    for _ in Rig(dams, DAMS.actuator, DAMS[ActuatorsConfig].controllers).run(1.5):
        assert dams.water["peat"] > 0.4 * 600


@pytest.mark.parametrize("weather", ["sunny", "overcast"])
def test_the_aerator_runs_less_than_a_night_timer_and_raises_no_alert(weather):
    pond = Pond(0, WEATHERS[weather])
    assert run_pond(pond, 0, days=1) == set()
    assert 1 < pond.aerated_h < 8


def test_the_aerator_starts_on_one_probe_that_fusion_doubts():
    class Patchy(Pond):
        def readings(self):
            return super().readings() | ({Series("pond", "probe_b"): 3.0} if self.hour > 14 else {})

    pond = Patchy(0, WEATHERS["sunny"])
    steps = list(Rig(pond, POND.actuator, POND[ActuatorsConfig].controllers, POND.fusions).run(3 / 24))
    assert sum(map(len, steps[:120])) < 15 and all(steps[122:])


@pytest.mark.slow
@pytest.mark.parametrize("weather", WEATHERS)
def test_oxygen_stays_above_its_floor_through_random_faults(weather):
    for seed in range(5):
        run_pond(Pond(seed, WEATHERS[weather]), seed, 2, ROUGH)
