"""Empties the outbox. A message leaves it once it is delivered, so a kill can repeat one but not lose it."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial

import msgspec

from vedette.alerts import sending
from vedette.alerts.answers import AnswerLinks
from vedette.alerts.bundling import next_retries, untried
from vedette.alerts.events import HoldLifted, MessagesQueued
from vedette.alerts.joint import Joint
from vedette.alerts.service import OWN_WATCHER, Alerts
from vedette.alerts.settings import Channel
from vedette.alerts.stages import Attempt, Stages
from vedette.core import words
from vedette.core.errors import VedetteError
from vedette.core.incident import Act, Notice
from vedette.core.times import MINUTE, SECOND, WEEK
from vedette.core.worker import Worker, thread_pool
from vedette.store.notes import load_json_note, save_note
from vedette.store.store import Store

log = logging.getLogger(__name__)

RETRIES = [2 * SECOND, 5 * SECOND, 10 * SECOND, 15 * SECOND, 20 * SECOND, 30 * SECOND, MINUTE]
FAILING_IS_TROUBLE = 5 * MINUTE
# A server that was started once without its settings file shouldn't lose what was waiting.
KEPT_WITHOUT_A_CHANNEL = WEEK
SHORTENED_AFTER_FAILURES = 2
UNDELIVERED = "undelivered"
_TESTED = "tested channels"


@dataclass
class Health:
    failures: int = 0
    failing_since_ns: int = 0
    retry_ns: int = 0
    cause: str = ""
    in_a_row: int = 0
    """How many attempts have failed since a message last arrived."""
    failed_ns: int = 0
    tried: list[int] = field(default_factory=list)
    """The messages of those attempts, with the one that failed longest ago first."""
    failed: set[int] = field(default_factory=set)
    """The channel is failing for as long as one of these messages waits."""


class Delivery:
    """Channels are served side by side, so that one that hangs delays no other."""

    def __init__(self, store: Store, alerts: Alerts, clock: Callable[[], int]) -> None:
        self._store = store
        self._alerts = alerts
        self._clock = clock
        self.links = AnswerLinks(store.signing_key)
        self.joint = Joint(store, alerts, clock)
        self.stages = Stages(store, lambda: alerts.settings, self.links, self.joint, clock)
        self.health: dict[str, Health] = defaultdict(Health)
        """The health of each channel, by its key."""
        self.tested = load_json_note(store.database, _TESTED, set[str])
        """The keys of the channels that a test message has reached."""
        self._senders = thread_pool("sender", 16)
        self._dispatcher = Worker("delivery", self._dispatch)
        self._under_way: dict[str, Future[None]] = {}
        for news in MessagesQueued, HoldLifted:
            store.events.on(news, lambda _: self._dispatcher.wake())

    @contextmanager
    def running(self) -> Iterator[None]:
        joining = Worker("joint messages", self.joint.step) if self.joint.is_needed else nullcontext()
        with self._senders, self._dispatcher, joining:
            yield

    def due(self) -> list[Channel]:
        """Return the channels that have something waiting, and may be tried now."""
        channels = {one.key: one for own in self._alerts.settings.channels for one in (own, own.for_reports)}
        now_ns, waiting = self._clock(), self._store.outbox.channels()
        for key in waiting - channels.keys():
            self._forget(key, now_ns)
        for series, kind in self._alerts.holding(OWN_WATCHER):
            part = self._store.series[series].metric
            if kind == UNDELIVERED and part.removeprefix("channel ") not in channels:
                self._alerts.withdraw(part, kind, "The channel is no longer in the settings.")
        if not waiting:
            self.stages.held.clear()
        return [channels[key] for key in waiting & channels.keys() if self._is_due(key, now_ns)]

    def deliver(self, channel: Channel) -> None:
        """Make one attempt with the channel's next message."""
        try:
            for attempt in self._attempts(channel):
                try:
                    with attempt.turn:
                        self.stages.run(attempt)
                        if attempt.ids:
                            self._settle(channel, attempt.ready, attempt.ids)
                except sending.SendError as error:
                    cause = str(error)
                else:
                    return
        except Exception as error:
            if not isinstance(error, VedetteError):
                log.exception("Sending to %s failed unexpectedly.", channel.label)
            cause = str(error)
        self._failed(channel, cause, attempt.ids)

    def test(self, channel: Channel) -> None:
        """Send a test now. If that raises SendError, the test waits, and the channel counts as failing."""
        outbox, notice = self._store.outbox, sending.notice_of_test(channel.key, self._clock())

        def waiting_tests() -> list[int]:
            return [id_ for id_, one in outbox.waiting(channel.key).items() if one.kind == "test"]

        try:
            sending.send(channel.url, notice, {})
        except sending.SendError as error:
            if not waiting_tests():
                outbox.add(notice)
            self._failed(channel, str(error), waiting_tests())
            raise
        outbox.remove(waiting_tests(), [])
        self.tested = self.tested | {channel.key}
        self._store.deferred.write(
            partial(save_note, self._store.database, _TESTED, msgspec.json.encode(self.tested))
        )
        self._succeeded(channel)

    def _attempts(self, channel: Channel) -> Iterator[Attempt]:
        """Give the next attempt each time that the one before has failed."""
        health = self.health[channel.key]
        may_shorten = health.failures >= SHORTENED_AFTER_FAILURES
        yield (first := Attempt(channel, health.tried, may_shorten))
        # It may be refused for what it says, so once all have been tried, the others get their turns alone.
        if not untried(first.ready, health.tried):
            for other in next_retries(first.ready, health.tried):
                if [other] != first.ids:
                    yield Attempt(channel, health.tried, may_shorten, only=other)

    def _dispatch(self) -> None:
        for channel in self.due():
            if channel.key not in self._under_way or self._under_way[channel.key].done():
                self._under_way[channel.key] = attempt = self._senders.submit(self.deliver, channel)
                attempt.add_done_callback(lambda _: self._dispatcher.wake())

    def _is_due(self, key: str, now_ns: int) -> bool:
        health = self.health[key]
        # A longer wait than the longest means that the clock has gone back.
        if not 0 < health.retry_ns - now_ns <= RETRIES[-1]:
            return not self.stages.held or bool(self._ready(key))
        # It may be only those messages that are refused, so others need not wait as long.
        has_rested = health.in_a_row == 1 or now_ns - health.failed_ns >= RETRIES[0]
        return has_rested and bool(untried(self._ready(key), health.tried))

    def _ready(self, key: str) -> dict[int, Notice]:
        return self.stages.unheld(self._store.outbox.waiting(key))

    def _settle(self, channel: Channel, waiting: dict[int, Notice], sent: list[int]) -> None:
        now_ns = self._clock()
        acts = [
            Act(now_ns, "", "sent", f"{'drill ' * one.drill}{one.kind} to {channel.label}", one.incident)
            for one in (waiting[id_] for id_ in sent)
        ]
        self._store.outbox.remove(sent, acts)
        self._succeeded(channel)

    def _succeeded(self, channel: Channel) -> None:
        health = self.health[channel.key]
        if health.failed and health.failed & self._store.outbox.waiting(channel.key).keys():
            health.in_a_row, health.retry_ns, health.tried = 0, 0, []
            return
        if self.health.pop(channel.key, health).failures:
            log.info("Messages reach %s again.", channel.label)
        self._alerts.report(f"channel {channel.key}", UNDELIVERED, None)

    def _failed(self, channel: Channel, cause: str, ids: list[int]) -> None:
        health, now_ns = self.health[channel.key], self._clock()
        if cause != health.cause:
            log.warning("A message to %s failed, and will be tried again: %s", channel.label, cause)
        health.retry_ns = now_ns + RETRIES[min(health.in_a_row, len(RETRIES) - 1)]
        health.failures, health.in_a_row = health.failures + 1, health.in_a_row + 1
        health.cause, health.failed_ns = cause, now_ns
        health.tried = [id_ for id_ in health.tried if id_ not in ids] + ids
        health.failed.update(ids)
        health.failing_since_ns = health.failing_since_ns or now_ns
        if (failing_ns := now_ns - health.failing_since_ns) >= FAILING_IS_TROUBLE:
            trouble = f"Messages have not reached {channel.label} for {words.duration(failing_ns)}. {cause}"
            self._alerts.report(f"channel {channel.key}", UNDELIVERED, trouble)

    def _forget(self, key: str, now_ns: int) -> None:
        waiting = self._store.outbox.waiting(key)
        if old := {
            id_: one for id_, one in waiting.items() if now_ns - one.created_ns > KEPT_WITHOUT_A_CHANNEL
        }:
            reason = "its channel is no longer in the settings"
            self._store.outbox.remove(
                list(old), [Act(now_ns, "", "not sent", reason, one.incident) for one in old.values()]
            )
