"""A switchboard on a fake clock, with relays that answer as they are told to."""

from vedette.core.settings import decode_settings
from vedette.core.times import SECOND
from vedette.features.actuators.switching.board import Switchboard
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.switching.state import BoardMemory, Demand


def actuator(name="fan", **settings):
    return decode_settings({"name": name, "armed": True, **settings}, Actuator)


def on(name="fan", **more):
    return Demand(name, "on", "Too warm", **more)


class Bench:
    def __init__(self, *actuators):
        self.board, self.now_ns, self.deaf = Switchboard(BoardMemory()), 0, set()
        self.board.configure(actuators)

    def run(self, seconds, *demands):
        """The commands, each with its second. Those to any but the deaf are confirmed at once."""
        sent = []
        for _ in range(seconds):
            for command in self.board.decide(demands, self.now_ns):
                sent.append((self.now_ns // SECOND, command.actuator, bool(command.position)))
                if command.actuator not in self.deaf:
                    self.board.heard(command.actuator, command.position, self.now_ns)
            self.now_ns += SECOND
        return sent

    def status(self, name="fan"):
        return self.board.statuses[name]
