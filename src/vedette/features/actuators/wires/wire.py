"""The interface of everything that reaches one actuator."""

import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable

from vedette.core.errors import VedetteError
from vedette.core.times import SECOND
from vedette.features.actuators.switching.state import Command, StandingCommand
from vedette.features.actuators.wires.settings import ActuatorSettings

LOOK_AGAIN_S = 0.25
LONGEST_LOOK_S = 60.0
"""A longer `timeout` must not delay the alert about one that hangs."""


class UnsentError(VedetteError):
    """The command surely had no effect."""


FindStanding = Callable[[], Awaitable[StandingCommand | None]]


class Wire(ABC):
    """The way to one device, on the event loop. Calls come one at a time, and may be cancelled."""

    def __init__(self, settings: ActuatorSettings, heard: Callable[[int], None]) -> None:
        """`heard` is told each position that is reported. Without read-back, acceptance counts as that."""
        self.settings = settings
        self.heard = heard

    @property
    def look_within_s(self) -> float:
        return min(self.settings.timeout.seconds, LONGEST_LOOK_S)

    @abstractmethod
    async def send(self, command: Command, within_s: float) -> None:
        """Try once. A VedetteError says why it failed, and repeats no secret."""

    @abstractmethod
    async def look(self, standing: FindStanding) -> None:
        """Hear the device's state, or without read-back see that it is there. Raise VedetteError if not."""

    def close(self) -> None:  # noqa: B027
        """Let go of what it holds."""


def timer_s(timer_ns: int | None) -> int | None:
    """Round up to seconds, so that Vedette reaches the limit first and knows why the device switched."""
    return None if timer_ns is None else math.ceil(timer_ns / SECOND)
