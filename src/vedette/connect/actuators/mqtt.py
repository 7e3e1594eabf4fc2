"""An actuator on a broker. Its commands are never retained, and never wait past their time."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Protocol

from vedette.connect.actuators.presets import Message, topics_of
from vedette.connect.actuators.settings import ActuatorSettings
from vedette.connect.actuators.wire import UnsentError, Wire, timer_s
from vedette.connect.mqtt.sessions import Errand, Tap
from vedette.core.errors import BusyError
from vedette.respond.switching.state import Command

ASK_AFTER_S = 0.5
# ESPHome's keep-alive is 15 s, and a broker waits half as long again before it says "offline".
PRESENCE_LAGS_S = 30.0


class Carrier(Protocol):
    """The embedded broker, or a user's."""

    def command(self, topic: str, payload: bytes, errand: Errand) -> None:
        """Raises BusyError if the broker can't be reached."""

    def tap(self, taps: Mapping[str, Sequence[Tap]]) -> None:
        """Who is told of the messages on which topic, in place of those so far."""


class MqttWire(Wire):
    def __init__(
        self, settings: ActuatorSettings, heard: Callable[[bool], None], carrier: Callable[[], Carrier | None]
    ) -> None:
        super().__init__(settings, heard)
        self._carrier = carrier
        self._topics = topics = topics_of(settings)
        self.taps: dict[str, Tap] = dict.fromkeys(topics.states, self._said_state)
        if topics.presence:
            self.taps[topics.presence] = self._said_presence
        self._last_word: bool | None = None
        self._answered = self._online = False
        self._sent_s = {True: -math.inf, False: -math.inf}

    async def send(self, command: Command, within_s: float) -> None:
        on, topics = command.on, self._topics
        seconds = timer_s(command) if self.settings.timer or not self.settings.preset else None
        errand, self._sent_s[on] = Errand(0.8 * within_s), time.monotonic()
        self._answered = False
        try:
            self._publish(topics.command(on, seconds), errand)
            with suppress(TimeoutError):
                await asyncio.wait_for(errand.taken.wait(), 0.8 * within_s)
        finally:
            errand.expires_s = 0  # Also when a newer command takes its place.
        if not errand.left:
            raise UnsentError("No device is listening on its topic.")
        if not topics.states and errand.taken.is_set():
            self.heard(on)
            return
        await asyncio.sleep(min(ASK_AFTER_S, within_s / 4))
        if self._answered and self._last_word == on:
            return
        if topics.ask:
            with suppress(UnsentError):
                self._publish(topics.ask, Errand(within_s / 2))
        elif (
            self._online
            and self._last_word == on
            and time.monotonic() > self._sent_s[not on] + PRESENCE_LAGS_S
        ):
            self.heard(on)  # It says nothing when it is in that state already.

    async def look(self) -> None:
        home, topics = self.settings.home, self._topics
        if topics.ask:
            self._publish(topics.ask, Errand(self.settings.timeout.seconds))
        elif not topics.states and self._sent_s[home] > self._sent_s[not home]:
            # Nobody would know if the way back had been lost, or taken only by an onlooker.
            self._publish(topics.command(home, None), Errand(self.settings.timeout.seconds))

    def _publish(self, message: Message, errand: Errand) -> None:
        if (carrier := self._carrier()) is None:
            raise UnsentError("Its broker is not running.")
        try:
            carrier.command(message[0], message[1].encode(), errand)
        except BusyError as error:
            raise UnsentError(str(error)) from error

    def _said_state(self, payload: bytes, retained: bool) -> None:
        if (on := self.settings.state_in(payload, self._topics.path)) is not None:
            self._last_word = on
            if not retained:
                self._answered = True
                self.heard(on)

    def _said_presence(self, payload: bytes, retained: bool) -> None:
        self._online = payload == b"online"
