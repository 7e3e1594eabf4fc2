"""Simulated relays, with lost and late commands, lost answers, dead probes and kills."""

import random
from dataclasses import dataclass, field

import msgspec
import pytest

from vedette.core.settings import Duration
from vedette.core.times import SECOND
from vedette.features.actuators.switching.board import Switchboard
from vedette.features.actuators.switching.positions import OFF, ON
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.switching.state import BoardMemory, Demand
from vedette.features.actuators.switching.tracking import RETRIES

TICK = SECOND // 2
TIMEOUT, LIMIT = Duration("2s"), Duration("30s")
# An earlier command may have to expire, a retry be waited for, and then that one arrive.
REACHED_WITHIN = 2 * TIMEOUT.ns + RETRIES[-1] + 3 * TICK
COMMON = {"timeout": TIMEOUT, "max_run": LIMIT, "armed": True}
ACTUATORS = [
    Actuator(name="fill", interlock=("drain",), min_on=Duration("5s"), **COMMON),
    Actuator(name="drain", interlock=("valve",), min_off=Duration("8s"), rest=Duration("10s"), **COMMON),
    Actuator(name="valve", safe="hold", **COMMON),
    Actuator(name="aerator", safe="on", rest=Duration("5s"), **COMMON),
]


@dataclass
class Relay:
    home: int
    has_timer: bool
    on: int
    losses: float = 0.0
    reached_ns: int = 0
    """Since when nothing has been lost, and Vedette has been running."""
    away_ns: int = 0
    timer_ns: int | None = None
    starts: int = 0
    in_flight: list = field(default_factory=list)

    def set(self, on, now_ns):
        if on != self.on and on != self.home:
            self.away_ns, self.starts = now_ns, self.starts + 1
        self.on = on


def simulate(seed, ticks=1200, board_class=Switchboard):
    """Yields the time, the relays, and since when nothing has asked any of them to be away."""
    rng = random.Random(seed)
    relays = {one.name: Relay(one.home, rng.random() < 0.5, one.home) for one in ACTUATORS}
    saved, board, settings, demands, calm_ns = b"{}", None, ACTUATORS, {}, 0
    away = []
    for now_ns in range(0, ticks * TICK, TICK):
        if board is None and rng.random() < 0.05:
            board = board_class(msgspec.json.decode(saved, type=BoardMemory), away)
            board.configure(settings)
        if rng.random() < 0.03:
            name = rng.choice(list(relays))
            demands[name] = Demand(name, rng.choice(["on", "on", "off", "safe"]), "test", rng.randrange(3))
        if rng.random() < 0.002:  # The probes die.
            demands = {name: Demand(name, "safe", "stale") for name in relays}
        if board:
            meddle(rng, board, now_ns)
            if rng.random() < 0.004:
                settings = [one for one in ACTUATORS if one.name != "fill" or rng.random() < 0.5]
                board.configure(settings)
            commands = board.decide(demands.values(), now_ns)
            saved = msgspec.json.encode(board.memory)
            away = [
                one for name, one in board.in_force.items() if board.memory.units[name].away_ns is not None
            ]
            if rng.random() < (0.1 if commands else 0.002):
                board, commands = None, commands[: rng.randint(0, len(commands))]
            for command in commands:
                relay = relays[command.actuator]
                if rng.random() >= relay.losses:
                    relay.in_flight.append((rng.randrange(now_ns, command.expires_ns, TICK), command))
                elif board and rng.random() < 0.3:
                    board.failed(command, "No connection.", False, now_ns)
        for name, relay in relays.items():
            run_relay(rng, name, relay, board, now_ns)
        if not board or (board.memory.units and any(u.override for u in board.memory.units.values())):
            calm_ns = now_ns
        if any(one.state != "safe" for one in demands.values()):
            calm_ns = now_ns
        yield now_ns, relays, calm_ns


def meddle(rng, board, now_ns):
    chance = rng.random()
    if chance < 0.002:
        board.stop_all("someone")
    elif chance < 0.03:
        board.resume("someone")
    elif chance < 0.04 and not board.memory.stopped_by:
        name, on = rng.choice(["drain", "valve", "aerator"]), rng.choice([ON, OFF, None])
        board.override(name, on, "someone", 40 * SECOND, now_ns)


def run_relay(rng, name, relay, board, now_ns):
    if rng.random() < 0.01:
        relay.losses = rng.choice([0, 0, 0, 0.5, 1])
    if relay.losses or board is None:
        relay.reached_ns = now_ns
    due = [command for at_ns, command in relay.in_flight if at_ns <= now_ns]
    relay.in_flight = [pair for pair in relay.in_flight if pair[0] > now_ns]
    rng.shuffle(due)
    for command in due:
        relay.set(command.position, now_ns)
        relay.timer_ns = now_ns + command.timer_ns if relay.has_timer and command.timer_ns else None
        if board and rng.random() >= relay.losses:
            board.heard(name, relay.on, now_ns)
    if relay.timer_ns is not None and now_ns >= relay.timer_ns:
        relay.set(relay.home, now_ns)
        relay.timer_ns = None
    if board and rng.random() < 0.02 * (1 - relay.losses):
        board.heard(name, relay.on, now_ns)


def check(seed, **options):
    for now_ns, relays, calm_ns in simulate(seed, **options):
        assert not (relays["drain"].on and (relays["fill"].on or relays["valve"].on)), "interlock"
        for name, relay in relays.items():
            if relay.on == relay.home:
                continue
            limit_ns = relay.away_ns + LIMIT.ns
            assert now_ns <= max(limit_ns, relay.reached_ns) + REACHED_WITHIN, f"{name} outran its limit"
            if relay.reached_ns < relay.away_ns - REACHED_WITHIN or relay.has_timer:
                assert now_ns <= limit_ns + TIMEOUT.ns, f"{name} was late"
            if name != "valve":
                assert now_ns <= max(calm_ns, relay.reached_ns) + REACHED_WITHIN + 5 * SECOND, "stale"
    return relays


def test_no_actuator_outruns_its_limit_and_interlocked_ones_never_run_together():
    starts = [[relay.starts for relay in check(seed).values()] for seed in range(12)]
    assert min(map(sum, zip(*starts, strict=True))) >= 10


@pytest.mark.slow
def test_the_same_holds_over_many_more_faults():
    for seed in range(12, 162):
        check(seed)


def test_the_simulation_catches_a_board_that_takes_silence_for_off():
    class Trusting(Switchboard):
        def _may_be_on(self, name):
            return bool(self.memory.units[name].position)

    with pytest.raises(AssertionError, match="interlock"):
        for seed in range(50):
            check(seed, board_class=Trusting)
