"""The stages that a message passes on its way from the outbox to a channel."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from vedette.alerts import sending
from vedette.alerts.answers import AnswerLinks
from vedette.alerts.bundling import latest_word, next_message, outdated, untried
from vedette.alerts.events import Enriching, MessageSent, ShouldWait
from vedette.alerts.joint import Joint
from vedette.alerts.pictures import Pictures
from vedette.alerts.settings import Channel, MessageSettings
from vedette.core.incident import Act, Notice
from vedette.core.times import HOUR
from vedette.formats.parquet import Selection
from vedette.store.store import Store
from vedette.store.thinning import thinned

log = logging.getLogger(__name__)

CHARTED = 6 * HOUR
CHARTED_POINTS = 600


@dataclass
class Attempt:
    """One try at sending to a channel. Each stage fills in some more of it."""

    channel: Channel
    tried: Sequence[int]
    """The messages that have failed since one last arrived."""
    may_shorten: bool
    only: int | None = None
    """The message to send by itself, in place of the next in turn."""
    ready: dict[int, Notice] = field(default_factory=dict)
    ids: list[int] = field(default_factory=list)
    """The messages that `notice` stands for."""
    notice: Notice = field(init=False)
    is_list: bool = False
    links: dict[str, str] = field(default_factory=dict)
    pictures: Pictures = field(default_factory=Pictures)
    turn: ExitStack = field(default_factory=ExitStack)
    """Whoever runs the stages closes this, once the outbox shows what became of the message."""


class Stages:
    """The stages of sending a message. Any thread may use them, with one attempt at a time per channel."""

    def __init__(
        self,
        store: Store,
        settings: Callable[[], MessageSettings],
        links: AnswerLinks,
        joint: Joint,
        clock: Callable[[], int],
    ) -> None:
        self._joint = joint
        self._store, self._settings, self._links, self._clock = store, settings, links, clock
        self.held: set[str] = set()
        """The incidents whose messages have been held since the outbox was last empty."""

    def run(self, attempt: Attempt) -> None:
        """Send the channel's next message, if one is ready. Raises SendError if it doesn't arrive.

        Routing has come before: `routing` chose the channels in the transaction that stored the alert.
        """
        choosing = self.collect, self.hold, self.bundle, self.join
        for stage in *choosing, self.link, self.draw, self.enrich, self.send:
            stage(attempt)
            if not attempt.ready:
                return

    def collect(self, attempt: Attempt) -> None:
        """Take what has been routed to the channel, less the all-clears that are no longer true."""
        waiting = self._store.outbox.waiting(attempt.channel.key)
        if dropped := outdated(waiting, lambda series: bool(self._store.series[series].fate)):
            why = f"the all-clear to {attempt.channel.label}, since it no longer holds"
            acts = [Act(self._clock(), "", "not sent", why, waiting[id_].incident) for id_ in dropped]
            self._store.outbox.remove(dropped, acts)
        attempt.ready = {id_: notice for id_, notice in waiting.items() if id_ not in dropped}

    def hold(self, attempt: Attempt) -> None:
        ready = self.unheld(attempt.ready)
        attempt.ready = {id_: notice for id_, notice in ready.items() if attempt.only in (None, id_)}

    def bundle(self, attempt: Attempt) -> None:
        def fits(notice: Notice) -> bool:
            return sending.fits(attempt.channel.url, notice, self._links_of(notice, attempt.channel))

        waiting = untried(attempt.ready, attempt.tried) or attempt.ready
        attempt.ids, attempt.notice = next_message(waiting, self._clock(), fits)
        attempt.is_list = len(attempt.ids) > 1
        if not attempt.is_list and attempt.notice.incident in self.held:
            attempt.ids, attempt.notice = latest_word(waiting, attempt.ids[0])

    def join(self, attempt: Attempt) -> None:
        """In a cluster, make one message of what other partitions have to say about the same problem."""
        if not self._joint.is_needed:
            return
        settles = {id_: attempt.ready[id_] for id_ in attempt.ids}
        outcome = attempt.turn.enter_context(self._joint.speaking(attempt.notice, settles, attempt.is_list))
        if outcome.notice:
            attempt.notice = outcome.notice
            return
        if not outcome.waits:
            why = f"the {attempt.notice.kind} to {attempt.channel.label}, since another message stands for it"
            act = Act(self._clock(), "", "not sent", why, attempt.notice.incident)
            self._store.outbox.remove(attempt.ids, [act])
        attempt.ids, attempt.ready = [], {}

    def link(self, attempt: Attempt) -> None:
        attempt.links = self._links_of(attempt.notice, attempt.channel)

    def draw(self, attempt: Attempt) -> None:
        from vedette.charts.thumbnail import thumbnail

        if attempt.notice.drill or not (about := attempt.notice.about):
            return
        try:
            start_ns = max(about.time_ns, about.as_of_ns - CHARTED) - CHARTED
            selection = Selection(np.array([about.series], np.int32), start_ns)
            readings = thinned(self._store.history.view, selection, CHARTED_POINTS)
            if len(readings) > 1 and (alert := self._store.alerts.get(about.alert)):
                zone, convert = self._settings().zone, alert.source.display.convert
                chart = thumbnail(readings, alert.finding.evidence, about.time_ns, zone, convert)
                attempt.pictures = Pictures(chart)
        except Exception:
            log.exception("A chart could not be drawn, so the message goes without.")

    def enrich(self, attempt: Attempt) -> None:
        notice = attempt.notice
        if notice.drill or not (notice.about and notice.incident):
            return
        self._store.events.offer(
            added := Enriching(notice.incident, notice.about.alert, attempt.channel.photos)
        )
        attempt.pictures = replace(attempt.pictures, photo=added.photo)
        if not attempt.is_list:
            lines = filter(None, [*added.causes, *added.observations, *added.actions])
            attempt.notice = structs.replace(notice, body="\n".join([notice.body, *lines]))

    def send(self, attempt: Attempt) -> None:
        channel, notice = attempt.channel, attempt.notice
        # A shortened list would lose alarms, which get through one by one instead.
        may_shorten = attempt.may_shorten and not attempt.is_list
        has_link = sending.send(channel.url, notice, attempt.links, attempt.pictures, may_shorten)
        self._store.events.offer(MessageSent(notice, channel, has_link))

    def unheld(self, waiting: dict[int, Notice]) -> dict[int, Notice]:
        """Return the messages that may go. A held one holds back only those about its own incident."""
        ready, held = {}, self._joint.held(waiting)
        for id_, notice in waiting.items():
            if notice.incident and (notice.incident in held or self.is_held(notice)):
                held.add(notice.incident)
            else:
                ready[id_] = notice
        self.held |= held
        return ready

    def is_held(self, notice: Notice) -> bool:
        return any(self._store.events.offer(ShouldWait(notice)))

    def _links_of(self, notice: Notice, channel: Channel) -> dict[str, str]:
        if not ((public_url := self._settings().public_url) and notice.about):
            return {}
        issue = self._links.invite if notice.drill else self._links.issue
        return issue(public_url, notice.about.alert, channel.label, self._clock())
