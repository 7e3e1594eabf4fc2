"""The interface of everything that reaches one actuator."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

from vedette.connect.actuators.settings import ActuatorSettings
from vedette.core.errors import VedetteError
from vedette.core.times import SECOND
from vedette.respond.switching.state import Command

LOOK_AGAIN_S = 0.25


class UnsentError(VedetteError):
    """The command surely had no effect."""


class Wire(ABC):
    """Lives on the event loop. Its calls come one at a time, and may be cancelled at any moment."""

    def __init__(self, settings: ActuatorSettings, heard: Callable[[bool], None]) -> None:
        """`heard` is told each state that the device gives. Without read-back, acceptance counts as that."""
        self.settings = settings
        self.heard = heard

    @abstractmethod
    async def send(self, command: Command, within_s: float) -> None:
        """Try once. A VedetteError says why it failed, and repeats no secret."""

    @abstractmethod
    async def look(self) -> None:
        """Find out its state, if there is a way."""

    def close(self) -> None:  # noqa: B027
        """Let go of what it holds."""


def timer_s(command: Command) -> int | None:
    """Rounded up, so that Vedette reaches the limit first, and knows why the device switched."""
    return None if command.timer_ns is None else math.ceil(command.timer_ns / SECOND)
