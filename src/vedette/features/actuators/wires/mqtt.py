"""An actuator on a broker. Its commands are never retained, and never wait past their time."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress

from vedette.connect.mqtt.carriers import Carrier
from vedette.connect.mqtt.sessions import Errand, Tap
from vedette.core.errors import BusyError, VedetteError
from vedette.features.actuators.switching.evidence import NO_ANSWER
from vedette.features.actuators.switching.positions import OFF
from vedette.features.actuators.switching.state import Command, StandingCommand
from vedette.features.actuators.wires.presets import topics_of
from vedette.features.actuators.wires.settings import ActuatorSettings
from vedette.features.actuators.wires.topics import Message, presence_in
from vedette.features.actuators.wires.wire import FindStanding, UnsentError, Wire, timer_s

ASK_AFTER_S = 0.5
# ESPHome's keep-alive is 15 s, and a broker waits half as long again before it says "offline".
PRESENCE_LAGS_S = 30.0
NO_LISTENER = "No device is listening on its topic."
OFFLINE = "Its broker says that it is offline."


class MqttWire(Wire):
    def __init__(
        self,
        settings: ActuatorSettings,
        heard: Callable[[int], None],
        refuted: Callable[[str], None],
        carrier: Callable[[], Carrier | None],
    ) -> None:
        """`refuted` is told the cause when the device is said to be offline or faulty."""
        super().__init__(settings, heard)
        self._refuted, self._find_carrier = refuted, carrier
        self._topics = topics = topics_of(settings)
        self.taps: dict[str, Tap] = dict.fromkeys(topics.states, self._said_state)
        if topics.presence:
            self.taps[topics.presence] = self._said_presence
        self._last_word: int | None = None
        self._online: bool | None = None
        self._answered = asyncio.Event()
        self._answers_repeats = self._has_repeated = False
        self._has_looked = self._has_spoken = self._had_listener = False
        self._last_sent: int | None = None
        self._sent_s = self._other_sent_s = -math.inf
        """When the last command left, and when the last one for another position did."""

    async def send(self, command: Command, within_s: float) -> None:
        position, topics = command.position, self._topics
        if position != self._last_sent:
            self._last_sent, self._other_sent_s = position, self._sent_s
        errand, self._sent_s = Errand(0.8 * within_s), time.monotonic()
        self._answered.clear()
        is_change = not self._has_said(position)
        if is_change and not topics.presence:
            self._last_word = None  # If its answer is lost, its earlier word must not stand in.
        try:
            self._publish(self._command(position, command.timer_ns), errand)
            with suppress(TimeoutError):
                async with asyncio.timeout(0.8 * within_s):
                    await errand.taken.wait()
        finally:
            errand.withdraw()  # Also when a newer command takes its place.
        if not errand.left:
            raise UnsentError(NO_LISTENER)
        if not topics.states and errand.taken.is_set():
            self.heard(position)
            return
        if is_change and not self._has_repeated and topics.may_repeat and not topics.ask:
            await self._try_repeating(StandingCommand(position, command.timer_ns))
        await asyncio.sleep(min(ASK_AFTER_S, within_s / 4))
        if self._answered.is_set() and self._has_said(position):
            return
        with suppress(UnsentError):
            if topics.ask:
                self._publish(topics.ask, Errand(within_s / 2))
            elif (
                self._has_said(position)
                and errand.taken.is_set()
                and time.monotonic() > self._other_sent_s + PRESENCE_LAGS_S
                and self._word_stands()
            ):
                assert self._last_word is not None
                self.heard(self._last_word)  # It says nothing when it is in that state already.

    async def look(self, standing: FindStanding) -> None:
        """Ask for its state, or else repeat its command, or else go by its last word while it is online."""
        topics, home = self._topics, self.settings.home
        self._has_listener()
        if not topics.states:
            if self._last_sent == home:
                # Nobody would know if the way back had been lost, or taken only by an onlooker.
                self._publish(topics.command(home, None), Errand(self.settings.timeout.seconds))
            self._check_presence()
            return
        is_first, self._has_looked = not self._has_looked, True
        if not (topics.ask or self._has_spoken):
            self._carrier().recall()
        if topics.ask and await self._answers(topics.ask):
            return
        kept = await standing() if topics.may_repeat and not is_first else None
        if kept and await self._answers_again(kept):
            return
        self._check_presence()
        if self._last_word is None or not self._word_stands():
            raise VedetteError(self._why_unheard())
        self.heard(self._last_word)

    async def _try_repeating(self, kept: StandingCommand) -> None:
        """Find out whether it answers a repeated command, while it is known to be listening.

        Otherwise one that hangs before the first look would pass for one that reports only changes.
        """
        with suppress(UnsentError):
            if self._has_listener():
                await self._answered.wait()
                if self._has_said(kept.position):
                    self._has_repeated = True
                    await self._answers_again(kept)

    async def _answers_again(self, kept: StandingCommand) -> bool:
        if not await self._answers(self._command(*kept)):
            return False
        if not (self._answers_repeats or self._topics.ask) and self._has_said(kept.position):
            # One answer may have been a report that was due anyway.
            self._answers_repeats = await self._answers(self._command(*kept))
        return True

    async def _answers(self, message: Message) -> bool:
        within_s = 0.4 * self.look_within_s  # A look has time for two questions.
        errand = Errand(within_s)
        self._answered.clear()
        try:
            self._publish(message, errand)
            with suppress(TimeoutError):
                async with asyncio.timeout(within_s):
                    await self._answered.wait()
        finally:
            errand.withdraw()
        return self._answered.is_set()

    def _has_said(self, position: int) -> bool:
        return self.settings.is_at(self._last_word, position)

    def _word_stands(self) -> bool:
        """Return whether it reports only changes and is still connected, so that silence is no change."""
        if self._topics.ask or self._answers_repeats or self._online is False:
            return False
        listens = self._has_listener()
        return bool(self._online) if listens is None else listens

    def _check_presence(self) -> None:
        if self._online is False:
            raise VedetteError(OFFLINE)
        if self._has_listener() is False:
            raise VedetteError(NO_LISTENER)

    def _why_unheard(self) -> str:
        topics = self._topics
        if topics.ask or self._answers_repeats:
            return NO_ANSWER
        if self._last_word is None:
            return f'It has not said its state on "{topics.states[0]}".'
        if topics.presence:
            return f'Nothing on "{topics.presence}" says that it is online.'
        return f"{NO_ANSWER} If it reports only changes, give it `ask` or `online` in its settings."

    def _has_listener(self) -> bool | None:
        try:
            listens = self._carrier().has_listener(self._topics.command(self.settings.home, None)[0])
        except BusyError as error:
            raise UnsentError(str(error)) from error
        if self._had_listener and not listens:
            self._last_word = None  # It may come back in another state.
        self._had_listener = bool(listens)
        return listens

    def _command(self, position: int, timer_ns: int | None) -> Message:
        return self._topics.command(position, timer_s(timer_ns) if self.settings.is_timed else None)

    def _carrier(self) -> Carrier:
        if (carrier := self._find_carrier()) is None:
            raise UnsentError("Its broker is not running.")
        return carrier

    def _publish(self, message: Message, errand: Errand) -> None:
        try:
            self._carrier().command(message[0], message[1].encode(), errand)
        except BusyError as error:
            raise UnsentError(str(error)) from error

    def _said_state(self, payload: bytes, retained: bool) -> None:
        position, fault = self._topics.read(payload), self._topics.fault(payload)
        is_off_as_told = position == OFF == self._last_sent
        if fault and not (position or is_off_as_told):
            # Taken for "off", it would be switched on again, into the overload.
            if not retained:
                self._refuted(f"It has cut out, and reports {fault}.")
        elif retained and not payload:
            self._last_word = None
        elif position is not None:
            self._last_word, self._has_spoken = position, True
            if not retained:
                if self._online is False:
                    self._online = True
                self._answered.set()
                self.heard(position)

    def _said_presence(self, payload: bytes, retained: bool) -> None:
        was, self._online = self._online, presence_in(payload)
        if self._online is False:
            self._last_word = None
            self._refuted(OFFLINE)
        elif self._online and was is False and self._topics.ask and self.settings.armed:
            with suppress(UnsentError):
                self._publish(self._topics.ask, Errand(self.settings.timeout.seconds))
