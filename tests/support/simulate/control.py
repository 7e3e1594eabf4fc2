"""Runs controllers, fusion and the switchboard on a simulated plant, in simulated time and with faults."""

import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import msgspec
import numpy as np

from vedette.core.series import Series
from vedette.core.times import HOUR, MINUTE
from vedette.features.actuators.control.loop import Loop
from vedette.features.actuators.control.settings import Controller
from vedette.features.actuators.switching.board import Switchboard
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.switching.state import BoardMemory, Command
from vedette.learn.virtual.kalman import Fuser
from vedette.learn.virtual.settings import FusionSettings

STEP = MINUTE


class Plant(Protocol):
    def readings(self) -> dict[Series, float]: ...

    def advance(self, hours: float, on: Collection[str]) -> None:
        """`on` has the names of the actuators that are."""


class Faults(NamedTuple):
    """How many of each kind begin a day, for each relay, each probe and the server."""

    lossy_links: float = 0.0
    dead_probes: float = 0.0
    kills: float = 0.0
    longest_h: float = 6.0


NO_FAULTS = Faults()


@dataclass
class Relay:
    """It has a timer of its own, and starts in the safe state."""

    home: int
    position: int
    back_ns: int | None = None


class Rig:
    def __init__(
        self,
        plant: Plant,
        actuators: Sequence[Actuator],
        controllers: Sequence[Controller],
        fusions: Sequence[FusionSettings] = (),
        faults: Faults = NO_FAULTS,
        seed: int = 0,
    ) -> None:
        self._plant, self._faults, self._random = plant, faults, random.Random(seed)
        self._actuators, self._controllers, self._fusions = actuators, controllers, fusions
        self._relays = {one.name: Relay(one.home, one.home) for one in actuators}
        self._until_ns: dict[object, int] = {}
        self._stored = b"{}"
        self.now_ns = 0
        self._start()

    def run(self, days: float) -> Iterator[set[str]]:
        """After each step, the actuators that were on in it."""
        was_down = False
        for _ in range(round(days * 24 * HOUR / STEP)):
            self.now_ns += STEP
            is_down = self._fails("server", self._faults.kills)
            for name, relay in self._relays.items():
                if relay.back_ns is not None and self.now_ns >= relay.back_ns:
                    relay.position, relay.back_ns = relay.home, None
                if not (is_down or was_down or self._loses(name)):
                    self.board.heard(name, relay.position, self.now_ns)
            if not is_down:
                if was_down:
                    self._start()
                self._measure()
                self._switch()
            was_down, on = is_down, {name for name, relay in self._relays.items() if relay.position}
            self._plant.advance(STEP / HOUR, on)
            yield on

    def _start(self) -> None:
        """Only what the switchboard stored outlives a kill."""
        memory = msgspec.json.decode(self._stored, type=BoardMemory)
        away = {name for name, unit in memory.units.items() if unit.away_ns is not None}
        self.board = Switchboard(memory, [one for one in self._actuators if one.name in away])
        self.board.configure(self._actuators)
        self._loops = [Loop(one) for one in self._controllers]
        self._fusers = [
            (one.sources, Series(one.device, one.metric), Fuser(len(one.probes))) for one in self._fusions
        ]
        self._newest: dict[Series, tuple[float, int]] = {}

    def _measure(self) -> None:
        readings = self._plant.readings()
        live = {
            one: value for one, value in readings.items() if not self._fails(one, self._faults.dead_probes)
        }
        for sources, fused, fuser in self._fusers:
            if probes := [number for number, source in enumerate(sources) if source in live]:
                times_ns, values = np.full(len(probes), self.now_ns), [live[sources[one]] for one in probes]
                live[fused] = fuser.update(np.array(probes, np.int32), times_ns, np.array(values))[0][-1]
        self._newest |= {series: (value, self.now_ns) for series, value in live.items()}

    def _read(self, series: Series, max_age_ns: int) -> float | None:
        value, time_ns = self._newest.get(series, (None, 0))
        return value if self.now_ns - time_ns <= max_age_ns else None

    def _switch(self) -> None:
        demands = [one for loop in self._loops for one in loop.demands(self._read, self.board.statuses)]
        commands = self.board.decide(demands, self.now_ns)
        # Stored before they are answered, so a kill may fall between a command and its confirmation.
        self._stored = msgspec.json.encode(self.board.memory)
        self.board.log.clear()
        for command in commands:
            self._deliver(command)

    def _deliver(self, command: Command) -> None:
        name, relay = command.actuator, self._relays[command.actuator]
        if not self._loses(name):
            relay.position, relay.back_ns = (
                command.position,
                command.timer_ns and self.now_ns + command.timer_ns,
            )
            if not self._loses(name):
                self.board.heard(name, relay.position, self.now_ns)

    def _loses(self, name: str) -> bool:
        return self._fails(name, self._faults.lossy_links) and self._random.random() < 0.8

    def _fails(self, part: object, per_day: float) -> bool:
        if self.now_ns >= self._until_ns.get(part, 0) and self._random.random() < per_day * STEP / (
            24 * HOUR
        ):
            self._until_ns[part] = self.now_ns + int(self._random.uniform(0, self._faults.longest_h) * HOUR)
        return self.now_ns < self._until_ns.get(part, 0)
