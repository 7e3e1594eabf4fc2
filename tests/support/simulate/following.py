"""Runs a proportional example on its simulated plant, through the real switchboard or in a plain way."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from examples.proportional.stand_in import Forearm, Greenhouse, Motor
from tests.support.sites import load_config
from vedette.core.times import SECOND
from vedette.features.actuators.control.follower import Follower, Reading
from vedette.features.actuators.control.span import Verdicts
from vedette.features.actuators.switching.board import Switchboard
from vedette.features.actuators.switching.state import BoardMemory

EXAMPLES = Path(__file__).parents[3] / "examples/proportional"
SETTINGS = {
    Greenhouse: load_config(EXAMPLES / "greenhouse.toml"),
    Forearm: load_config(EXAMPLES / "hand.toml"),
}


class Product:
    """The motor reports at every step."""

    def __init__(self, actuator, controller):
        self.follower, self.board = Follower(controller, Verdicts()), Switchboard(BoardMemory())
        self.board.configure([actuator])
        self._name, self._series = actuator.name, controller.sources[0]

    def __call__(self, value, motor, now_ns):
        self.board.heard(self._name, round(motor.position), now_ns)
        demands = self.follower.demands(Reading(self._series, now_ns, value), now_ns)
        commands = self.board.decide(demands, now_ns)
        self.board.log.clear()
        return commands[0].position if commands else motor.target


class Linear:
    """The reading mapped straight onto the position."""

    def __init__(self, actuator, controller):
        self._ends = controller.zero_at, controller.full_at

    def __call__(self, value, motor, now_ns):
        return round(100 * min(max(self.share(value), 0), 1))

    def share(self, value):
        zero_at, full_at = self._ends
        return (value - zero_at) / (full_at - zero_at)


class OnOff(Linear):
    """Fully on above 60% of the span, until it is back at 40%."""

    def __call__(self, value, motor, now_ns):
        return 100 if self.share(value) > (0.4 if motor.target else 0.6) else 0


class Trace(NamedTuple):
    truths: np.ndarray
    """The true temperature, or the effort in percent."""
    positions: np.ndarray
    moves: int

    @property
    def strokes(self):
        """How far the motor has run, in full strokes."""
        return np.abs(np.diff(self.positions)).sum() / 100


class Run:
    def __init__(self, plant, way=Product, **changes):
        config = SETTINGS[type(plant)]
        [actuator], [controller] = config.actuator, config.proportional
        self.plant, self.now_ns = plant, 0
        self.way = way(actuator, structs.replace(controller, **changes))
        self._motor = Motor(0.8 * actuator.travel.seconds)

    @property
    def troubles(self):
        return {kind for kind, _ in self.way.follower.troubles()}

    def go(self, seconds):
        plant, motor, rows, moves = self.plant, self._motor, [], 0
        for _ in range(round(seconds / plant.step_s)):
            self.now_ns += round(plant.step_s * SECOND)
            target = self.way(plant.reading(), motor, self.now_ns)
            moves, motor.target = moves + (target != motor.target), target
            motor.advance(plant.step_s)
            plant.advance(plant.step_s, motor.position)
            rows.append(
                (100 * plant.effort if isinstance(plant, Forearm) else plant.temperature, motor.position)
            )
        return Trace(*np.array(rows).T, moves)
