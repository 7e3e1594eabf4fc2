"""The greenhouse and the hand: in simulated time, and as a user runs them, with a server and the stand-in."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from examples.proportional.stand_in import Forearm, Greenhouse
from tests.support.relays import Plant
from tests.support.servers import Server, eventually
from tests.support.simulate.following import EXAMPLES, Linear, Run
from vedette.features.actuators.control.follower import SHRUNK

HOUR_S = 3600


def test_the_vent_keeps_the_heat_down_with_a_fraction_of_the_wear():
    ours, plain = (Run(Greenhouse(0), *way).go(4 * HOUR_S) for way in ((), (Linear,)))
    assert ours.truths.max() < plain.truths.max() + 1
    assert 0 < ours.strokes < plain.strokes / 3


def test_the_hand_follows_the_muscle_without_trembling():
    ours, plain = (Run(Forearm(0), *way).go(30) for way in ((), (Linear,)))
    assert np.abs(ours.positions - ours.truths).mean() < 12
    assert (ours.positions.min(), ours.positions.max()) == (0, 100) and ours.moves < plain.moves / 3


@pytest.mark.slow
def test_the_papers_loose_strap_is_told():
    run = Run(Forearm(0, strap=0.7))
    run.go(240)
    assert run.troubles == {SHRUNK}


@pytest.mark.slow
def test_a_greenhouse_that_stays_mild_is_not():
    run = Run(house := Greenhouse(0))
    house.step_s = 240
    assert run.go(7 * 24 * HOUR_S).positions.max() > 70
    house.outside, house.sun = 13, 0.4
    for _ in range(14):
        assert run.go(24 * HOUR_S).positions[-1] < 70 and not run.troubles


@contextmanager
def running(name, folder):
    with Server(folder, "--config", EXAMPLES / f"{name}.toml") as server:
        command = [
            sys.executable,
            EXAMPLES / "stand_in.py",
            name,
            server.token("writer"),
            str(server.mqtt_port),
        ]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as stand_in:
            try:
                yield server
            finally:
                stand_in.terminate()


@pytest.mark.slow
def test_the_hand_runs_and_holds_its_grip_when_all_is_stopped(tmp_path):
    with running("hand", tmp_path / "data") as server:
        plant = Plant(server)
        eventually(lambda: (plant.status("grip").get("position") or 0) > 50, 120)
        eventually(lambda: plant.shows("grip", position=0, phase="confirmed"), 120)
        server.http.post("/api/actuators/stop").raise_for_status()
        eventually(lambda: plant.shows("grip", wanted_position=None))


@pytest.mark.slow
def test_the_greenhouse_runs_and_a_storm_shuts_its_vent(tmp_path):
    with running("greenhouse", tmp_path / "data") as server:
        plant = Plant(server)
        eventually(lambda: plant.status("vent").get("reason", "").startswith("Greenhouse: at 2"), 120)
        eventually(lambda: plant.status("vent")["position"], 120)
        wind = {"device": "greenhouse", "metric": "wind", "value": 20}
        server.http.post("/api/readings", json=[wind]).raise_for_status()
        eventually(lambda: plant.shows("vent", wanted_position=0, phase="confirmed"), 120)
        server.kill()  # A clean stop would wait for the vent to be ajar.
