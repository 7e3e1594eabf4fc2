"""One message for what several partitions have to say about one problem.

Each partition keeps its own incidents and queues its own messages, as if it were alone. They take turns at
a channel, and whoever has the turn also speaks for the kindred incidents of the others. Those take back
their messages only when they hear that this one has arrived, so a failure doubles a message and loses none.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

import msgspec
from msgspec import Struct, structs

from vedette.alerts import grouping, kin, wording
from vedette.alerts.events import Acknowledged
from vedette.alerts.kindred import (
    RAISING,
    Acknowledge,
    AcknowledgeKindred,
    HasRecovered,
    HowManyStopped,
    Kindred,
    Part,
    WereTold,
    WhichAreOpen,
    WhichDigests,
    WhichParts,
)
from vedette.alerts.routing import BURST
from vedette.alerts.service import WORTH_TELLING_OF_DOWNTIME, Alerts
from vedette.core.errors import BusyError, NotFoundError
from vedette.core.findings import Severity, rank
from vedette.core.incident import Incident, Member, Notice
from vedette.core.partitions import Answers, Reply, SiteQuestion
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.store.store import Store

log = logging.getLogger(__name__)

ENDING_WAITS = 2 * BURST
"""How long an all-clear waits for a message that another partition is still to send."""
LOOK_AGAIN = 5 * SECOND
NEW_FOR = 5 * MINUTE
"""An older alert is being raised anew, as after a shelving, so no earlier message stands for it."""
KEPT_ALONE, KEPT_SHARED = HOUR, 30 * DAY
NOT_ALL_OVER = "Other devices may be in the same trouble, and nothing shows yet that theirs is over."
NOT_ALL_NOTED = "Some devices are left out, since their worker doesn't answer."


class Telling(Struct):
    """The incidents of several partitions that a channel knows as one."""

    lead: Member
    opened_ns: int
    parts: dict[str, int] = {}
    """The partition of each incident."""
    sender: str = ""
    sent_ns: int = 0
    """Which incident had the latest message, and when."""
    stopped: int = 0
    """How many devices were said to have stopped together."""
    is_over: bool = False


class Ledger(Struct):
    """What the partitions remember together of a channel. To lose it only doubles messages."""

    tellings: list[Telling] = []
    restarted_ns: int = 0

    def of(self, incident: str | None) -> Telling | None:
        return next((one for one in self.tellings if incident in one.parts), None)

    def is_shared(self, incident: str | None) -> bool:
        return bool((telling := self.of(incident)) and len(telling.parts) > 1)

    def prune(self, now_ns: int) -> None:
        self.tellings = [
            one
            for one in self.tellings
            if now_ns - one.sent_ns < (KEPT_SHARED if len(one.parts) > 1 else KEPT_ALONE)
        ]


@dataclass
class Outcome:
    """What becomes of a message: it goes as `notice`, it waits, or else another message stands for it."""

    notice: Notice | None = None
    waits: bool = False
    receipts: dict[int, WereTold] = field(default_factory=dict)
    """What to tell each partition once it has arrived."""


class Joint:
    def __init__(self, store: Store, alerts: Alerts, clock: Callable[[], int]) -> None:
        self._partitions, self._outbox = store.partitions, store.outbox
        self._alerts, self._clock = alerts, clock
        self._waits: dict[tuple[str, str | None], tuple[int, Severity]] = {}
        """By channel and incident: until when its messages wait, unless one is worse than this."""
        self._answers: deque[Acknowledged] = deque()
        self._followed_ns = 0
        self._others = set(range(store.partitions.count)) - {store.partitions.own or 0}
        Kindred(store, alerts)
        if self.is_needed:
            store.events.on(Acknowledged, self._answers.append)

    @property
    def is_needed(self) -> bool:
        return bool(self._others)

    def held(self, waiting: Mapping[int, Notice]) -> set[str]:
        """Return the incidents whose messages wait for another partition's."""
        now_ns, held, worse = self._clock(), set[str](), set[str]()
        for notice in waiting.values() if self._waits else ():
            until_ns, severity = self._waits.get((notice.channel, notice.incident), (0, "minor"))
            if notice.incident and 0 < until_ns - now_ns <= BURST:
                (worse if rank(notice.severity) > rank(severity) else held).add(notice.incident)
        return held - worse

    @contextmanager
    def speaking(self, notice: Notice, settles: Mapping[int, Notice], is_list: bool) -> Iterator[Outcome]:
        """Take the channel's turn while a message is sent. It counts as said unless the block raises."""
        self._waits.pop((notice.channel, notice.incident), None)
        if not any(map(self._may_be_shared, settles.values())):
            yield Outcome(notice)
            return
        with self._ledger(notice.channel) as ledger:
            try:
                outcome = self._decide(notice, settles, is_list, ledger)
            except Exception:
                log.exception("The other partitions could not be consulted, so a message may be doubled.")
                outcome = _alone(notice, settles.values())
            yield outcome
            for partition, receipt in outcome.receipts.items():
                with suppress(BusyError):
                    self._ask(receipt, [partition])

    def step(self) -> None:
        """Pass acknowledgements on, and look after the silences that another partition's stands for."""
        while self._answers:
            with suppress(BusyError):
                self._pass_on(self._answers.popleft())
        if abs(self._clock() - self._followed_ns) >= LOOK_AGAIN:
            self._followed_ns = self._clock()
            with suppress(BusyError):
                self._follow_speakers()

    def _pass_on(self, answer: Acknowledged) -> None:
        if not (keys := grouping.shared_keys(self._alerts.incident(answer.incident))):
            return
        for channel in {one.key for one in self._alerts.settings.channels}:
            with self._ledger(channel) as ledger:
                parts = telling.parts if ledger and (telling := ledger.of(answer.incident)) else {}
            others = {id_: home for id_, home in parts.items() if id_ != answer.incident}
            self._ask(Acknowledge(channel, set(others), answer.who), others.values())
        self._partitions.ask(AcknowledgeKindred(keys, answer.who), self._others)

    def _follow_speakers(self) -> None:
        with self._alerts.tracking() as (tracker, _):
            members = tracker.open_members()
            speakers = {one.told_as for one in members} - {"", *(one.alert for one in members)}
        if speakers:
            gone = speakers.difference(*self._partitions.ask(WhichAreOpen(speakers)).replies.values())
            with self._alerts.tracking() as (tracker, now_ns):
                tracker.leave_behind(gone, now_ns)

    def _may_be_shared(self, notice: Notice) -> bool:
        if notice.drill or not notice.incident:
            return bool(notice.noted) or notice.kind == "downtime"
        with suppress(NotFoundError):
            return bool(grouping.shared_keys(self._alerts.incident(notice.incident)))
        return False

    def _decide(
        self, notice: Notice, settles: Mapping[int, Notice], is_list: bool, ledger: Ledger | None
    ) -> Outcome:
        if not settles.keys() <= self._outbox.waiting(notice.channel).keys():
            return Outcome(waits=True)  # Whoever had the turn has spoken for it.
        if ledger is None:  # Nobody would remember whom it had spoken for.
            return (
                _alone(notice, settles.values())
                if is_list or notice.kind != "clear"
                else self._unproven(notice)
            )
        if is_list:
            return _alone(notice, [one for one in settles.values() if ledger.is_shared(one.incident)])
        if notice.kind in RAISING:
            return self._raise(notice, {alert for one in settles.values() for alert in one.alerts}, ledger)
        if notice.kind == "clear":
            return self._clear(notice, ledger)
        return self._digest(notice) if notice.noted else self._restart(notice, ledger)

    def _raise(self, notice: Notice, alerts: set[str], ledger: Ledger) -> Outcome:
        incident, now_ns = self._alerts.incident(notice.incident or ""), self._clock()
        keys = grouping.shared_keys(incident)
        known = ledger.of(incident.id)
        parts = self._parts(WhichParts(notice.channel, {incident.id, *(known.parts if known else ())}, keys))
        own = next((part for _, part in parts if part.incident == incident.id), Part(incident.id))
        others = [(home, part) for home, part in parts if home != self._partitions.own]
        telling = known or self._telling_for(incident, others, ledger)
        others = [(home, part) for home, part in others if ledger.of(part.incident) in (None, telling)]
        members = [one for one in [*own.untold, *own.told] if one.alert in alerts]
        is_intact = len(members) == len(alerts)

        if notice.kind == "alert" and telling.sender:
            told = [*own.told, *(one for _, part in others for one in part.told)]
            if is_intact and self._is_spoken_for(notice, members, told, telling):
                return Outcome()
            is_worse = rank(notice.severity) > rank(telling.lead.severity)
            # Counted from its own time too, or the others' messages could put it off again and again.
            until_ns = min(telling.sent_ns, notice.created_ns) + BURST
            if not is_worse and telling.sender != incident.id and 0 < until_ns - now_ns <= BURST:
                return self._wait(notice, until_ns)

        guests: dict[int, list[Member]] = {}
        for home, part in others if is_intact else ():
            if joining := _joining(notice, part):
                guests.setdefault(home, []).extend(joining)
                telling.parts[part.incident] = home
        if rank(notice.severity) > rank(telling.lead.severity):
            telling.lead = incident.lead
        telling.sender, telling.sent_ns, telling.is_over = incident.id, now_ns, False
        outage = next((one.outage for one in members if one.outage), None)
        stopped = sum(self._ask(HowManyStopped(outage)).replies.values()) if outage and is_intact else 0
        telling.stopped = max(telling.stopped, stopped)
        if not guests and stopped <= 1:
            return Outcome(notice)
        everyone = [*members, *(one for joining in guests.values() for one in joining)]
        title, body = wording.raised_with(notice, everyone, stopped, now_ns, self._alerts.settings.zone)
        receipts = {home: WereTold(notice.channel, tuple(joining)) for home, joining in guests.items()}
        return Outcome(structs.replace(notice, title=title, body=body), receipts=receipts)

    def _telling_for(self, incident: Incident, others: Sequence[tuple[int, Part]], ledger: Ledger) -> Telling:
        """Return what the channel has been told of a kindred incident that is open, or else begin anew."""
        told = (ledger.of(part.incident) for _, part in others if part.is_open)
        if (telling := next(filter(None, told), None)) is None:
            ledger.tellings.append(telling := Telling(incident.lead, incident.opened_ns))
        telling.parts[incident.id] = self._partitions.own or 0
        return telling

    def _is_spoken_for(
        self, notice: Notice, members: list[Member], told: list[Member], telling: Telling
    ) -> bool:
        """Return whether the alerts are only further signs of what the channel knows, and note that."""
        speakers = [one for one in told if not one.told_as]
        found = {}
        for member in members:
            is_new = not member.edition and notice.created_ns - member.time_ns <= NEW_FOR
            speaker = next((one for one in speakers if kin.stands_for(one, member, telling.stopped)), None)
            if not (is_new and speaker):
                return False
            found[member.alert] = speaker.alert
        with self._alerts.tracking() as (tracker, _):
            tracker.note_told_as(found)
        return True

    def _clear(self, notice: Notice, ledger: Ledger) -> Outcome:
        """The incident that ends last gives the all-clear for all."""
        telling = ledger.of(notice.incident)
        if telling is None or len(telling.parts) == 1:
            return Outcome(notice)
        if telling.is_over:
            return Outcome()
        others = {id_: home for id_, home in telling.parts.items() if id_ != notice.incident}
        answers = self._partitions.ask(WhichParts(notice.channel, set(others)), others.values())
        parts = [part for parts in answers.replies.values() for part in parts]
        if any(part.owes_ending for part in parts):
            return Outcome()
        if answers.missing or any(part.has_message or part.untold for part in parts):
            return self._unproven(notice, 3 * LOOK_AGAIN if answers.missing else ENDING_WAITS)
        telling.is_over = True
        # The alert that gave it its name may have been withdrawn, and then no all-clear may bear that.
        recovery = self._ask(HasRecovered(set(telling.parts), telling.lead), telling.parts.values())
        remaining = next((one for one in recovery.replies.values() if one is not None), None)
        if remaining is None:
            return Outcome(notice)
        incident = self._alerts.incident(notice.incident or "")
        whole = structs.replace(incident, lead=telling.lead, opened_ns=telling.opened_ns)
        title, body = wording.cleared(whole, remaining)
        return Outcome(structs.replace(notice, title=title, body=body))

    def _unproven(self, all_clear: Notice, waits_ns: int = ENDING_WAITS) -> Outcome:
        if 0 <= (now_ns := self._clock()) - all_clear.created_ns < waits_ns:
            return self._wait(all_clear, now_ns + LOOK_AGAIN)
        return _alone(all_clear, [all_clear])

    def _digest(self, notice: Notice) -> Outcome:
        answers = self._partitions.ask(WhichDigests(notice.channel), self._others)
        digests = [notice, *(one for waiting in answers.replies.values() for one in waiting.values())]
        noted = sorted((member for one in digests for member in one.noted), key=lambda one: one.time_ns)
        title, body = wording.digest(noted, self._alerts.settings.zone)
        body += f"\n{NOT_ALL_NOTED}" if answers.missing else ""
        receipts = {
            home: WereTold(notice.channel, digests=tuple(waiting))
            for home, waiting in answers.replies.items()
            if waiting
        }
        return Outcome(structs.replace(notice, title=title, body=body), receipts=receipts)

    def _restart(self, notice: Notice, ledger: Ledger) -> Outcome:
        if abs(notice.created_ns - ledger.restarted_ns) < WORTH_TELLING_OF_DOWNTIME:
            return Outcome()
        ledger.restarted_ns = notice.created_ns
        return Outcome(notice)

    def _wait(self, notice: Notice, until_ns: int) -> Outcome:
        self._waits[notice.channel, notice.incident] = until_ns, notice.severity
        return Outcome(waits=True)

    def _ask(self, question: SiteQuestion[Reply], among: Iterable[int] | None = None) -> Answers[Reply]:
        answers = self._partitions.ask(question, among)
        for partition in answers.missing:
            log.warning("Partition %d doesn't answer, so a message may be doubled.", partition)
        return answers

    def _parts(self, question: WhichParts) -> list[tuple[int, Part]]:
        replies = self._ask(question).replies
        return [(home, part) for home, parts in replies.items() for part in parts]

    @contextmanager
    def _ledger(self, channel: str) -> Iterator[Ledger | None]:
        """Whoever can't get the turn soon goes ahead without a ledger."""
        with ExitStack() as turn:
            try:
                note = turn.enter_context(self._partitions.turn(f"channel {channel}"))
            except BusyError as error:
                log.warning("The turn at a channel did not come, so a message may be doubled. %s", error)
                yield None
                return
            ledger = Ledger()
            with suppress(msgspec.DecodeError):  # It is empty at first.
                ledger = msgspec.json.decode(note.value, type=Ledger)
            yield ledger
            ledger.prune(self._clock())
            note.value = msgspec.json.encode(ledger)
            with suppress(BusyError):
                turn.close()


def _alone(message: Notice, holds: Iterable[Notice]) -> Outcome:
    """Send a message for this partition only. If it holds an all-clear, it says that."""
    if any(one.kind == "clear" for one in holds):
        message = structs.replace(message, body=f"{message.body}\n{NOT_ALL_OVER}")
    return Outcome(message)


def _joining(notice: Notice, part: Part) -> list[Member]:
    """Return the alerts that go with the message. A worse one gets its own, with its own chart and links."""
    unanswered = [one for one in part.told if one.alert not in part.answered]
    wanted = part.untold if notice.kind == "alert" else unanswered
    return [one for one in wanted if rank(one.severity) <= rank(notice.severity)]
