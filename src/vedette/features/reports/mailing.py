"""Puts each channel's weekly summary and monthly record in the outbox, once for each date."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct, structs

from vedette.alerts import sending
from vedette.alerts.events import MessagesQueued
from vedette.alerts.settings import Channel, weekly_time
from vedette.core.incident import Document, Notice
from vedette.core.times import FIRST_BELIEVED, MINUTE, from_datetime, to_datetime
from vedette.engine.services import Services
from vedette.features.reports.monthly import Month, month_before
from vedette.features.reports.scope import Scope
from vedette.features.reports.summary.week import Summaries
from vedette.store.notes import load_json_note, put_note, save_note
from vedette.store.outbox import add_notices
from vedette.web.replies import link

RECORD_TIME = time(8)
"""On the first of the month. By then, the last night's readings are in."""
PATIENCE_S = 10
DATES_KEPT = 60
WAITS_TO_BE_WHOLE, TRIED_EVERY = 15 * MINUTE, MINUTE
"""A report that lacks a partition is tried again for a while. Then it goes, and says what it lacks."""
_NOTE = "reports sent"


class Subscription(NamedTuple):
    channel: Channel
    kind: Literal["summary", "record"]
    when: str

    @property
    def scope(self) -> Scope:
        return Scope(self.channel.device, self.channel.place)

    @property
    def key(self) -> str:
        return msgspec.json.encode([self.channel.key, self.kind, self.when, *self.scope]).decode()

    def latest(self, now: datetime) -> datetime:
        """Return when it was last due. A time that the clocks skip comes that much later."""
        if self.kind == "summary":
            weekday, clock = weekly_time(self.when)
            day = now.date() - timedelta((now.weekday() - weekday) % 7)
            earlier = day - timedelta(7)
        else:
            day, clock = now.date().replace(day=1), RECORD_TIME
            earlier = month_before(day)
        due = datetime.combine(day, clock, now.tzinfo)
        return (
            due if from_datetime(due) <= from_datetime(now) else datetime.combine(earlier, clock, now.tzinfo)
        )


class Sent(Struct):
    since_ns: int
    """When it was asked for. Nothing that was due before is sent."""
    dates: list[date] = []
    """Dates, since a change of the clock or the zone may bring a time round again."""


class Mailing:
    def __init__(self, services: Services, summaries: Summaries) -> None:
        self._services, self._summaries = services, summaries
        self._sent = load_json_note(services.store.database, _NOTE, dict[str, Sent])
        self._lacking: dict[str, tuple[int, int]] = {}
        """By subscription, when its report was first and last found to lack a partition."""

    def step(self) -> bool:
        """Queue a report that is due, and say whether there was one. After downtime, only the latest is."""
        services, now_ns = self._services, self._services.clock()
        if now_ns < FIRST_BELIEVED or not services.store.partitions.leads:
            return False
        wanted = {one.key: one for one in _subscriptions(services.settings.channels)}
        known = {key: self._sent.get(key, Sent(now_ns)) for key in wanted}
        # It may have been asked for while the clock was ahead.
        known = {key: Sent(min(one.since_ns, now_ns), one.dates) for key, one in known.items()}
        if known != self._sent:
            save_note(services.store.database, _NOTE, msgspec.json.encode(known))
            self._sent = known
        for key, subscription in wanted.items():
            due = subscription.latest(to_datetime(now_ns, services.zone))
            is_resting = key in self._lacking and abs(now_ns - self._lacking[key][1]) < TRIED_EVERY
            if (
                from_datetime(due) > known[key].since_ns
                and due.date() not in known[key].dates
                and not is_resting
            ):
                self._queue(subscription, due)
                return True
        return False

    def _queue(self, subscription: Subscription, due: datetime) -> None:
        write = self._summary if subscription.kind == "summary" else self._record
        (notice, is_whole), now_ns = write(subscription, due), self._services.clock()
        first_ns, _ = self._lacking.pop(subscription.key, (now_ns, now_ns))
        if not is_whole and abs(now_ns - first_ns) < WAITS_TO_BE_WHOLE:
            self._lacking[subscription.key] = first_ns, now_ns
            return
        earlier = self._sent[subscription.key]
        dates = [*earlier.dates, due.date()][-DATES_KEPT:]
        sent = self._sent | {subscription.key: Sent(earlier.since_ns, dates)}
        with self._services.store.database.write() as connection:
            add_notices(connection, [notice])
            put_note(connection, _NOTE, msgspec.json.encode(sent))
        self._sent = sent
        self._services.events.publish(MessagesQueued())

    def _summary(self, subscription: Subscription, due: datetime) -> tuple[Notice, bool]:
        summary = self._summaries.of(subscription.scope, from_datetime(due), PATIENCE_S)
        more = self._address(link("/summary", **_query(subscription.scope), end=due.isoformat()))
        bodies = list(summary.bodies())
        # The words matter more than the link, once they are down to a count.
        linked = [f"{body}\n{more}" for body in bodies[:-1] if more]
        return self._fitted(subscription, summary.title, [*linked, *bodies]), not summary.missing

    def _record(self, subscription: Subscription, due: datetime) -> tuple[Notice, bool]:
        first_day = month_before(due.date())
        month = Month(self._services, subscription.scope, first_day)
        title, lines, document = month.message()
        address = self._address(
            link("/places/records", month=f"{first_day:%Y-%m}", **_query(subscription.scope))
        )
        where = address or "Vedette has it under Places."
        bodies = ["\n".join([*lines[:kept], where]) for kept in range(len(lines), -1, -1)]
        return self._fitted(subscription, title, bodies, document), not month.missing

    def _fitted(
        self, subscription: Subscription, title: str, bodies: list[str], document: Document | None = None
    ) -> Notice:
        """Return a notice with the first body for which the service has room."""
        channel = subscription.channel.for_reports
        notice = Notice(
            channel=channel.key,
            kind=subscription.kind,
            severity="minor",
            title=title,
            body="",
            created_ns=self._services.clock(),
            document=document,
        )
        notices = [structs.replace(notice, body=body) for body in bodies if body]
        return next((one for one in notices if sending.fits(channel.url, one, {})), notices[-1])

    def _address(self, path: str) -> str:
        public_url = self._services.settings.public_url
        return public_url.rstrip("/") + path if public_url else ""


def _subscriptions(channels: Iterable[Channel]) -> Iterator[Subscription]:
    for channel in channels:
        if channel.summary != "off":
            yield Subscription(channel, "summary", channel.summary)
        if channel.record:
            yield Subscription(channel, "record", "")


def _query(scope: Scope) -> dict[str, str]:
    return {name: pattern for name, pattern in scope._asdict().items() if pattern != "*"}
