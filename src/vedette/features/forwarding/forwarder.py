"""A site's side of forwarding. It makes parcels and follows receipts; `link` carries them."""

import threading
from typing import NamedTuple

from msgspec import structs

from vedette.core.batch import Batch, State
from vedette.core.findings import rank
from vedette.core.times import DAY, SECOND
from vedette.engine.services import Services
from vedette.features.cameras.judge import Judged
from vedette.features.cameras.scenes import Scenes
from vedette.features.forwarding.instance import instance_of
from vedette.features.forwarding.ledger import Backfill, Cursor, Ledger
from vedette.features.forwarding.models import Deliveries
from vedette.features.forwarding.packing import Packer
from vedette.features.forwarding.paging import Paging
from vedette.features.forwarding.parcel import (
    VERSION,
    Backlog,
    CentreAnswer,
    PackedReadings,
    Parcel,
    ParcelReceipt,
    Setup,
)
from vedette.features.forwarding.retired import RetiredSeries

MOST_HELD = 20_000_000
"""Readings that the journal keeps for the centre. Beyond that, they are sent from the history."""
RECORD_COST = 10
"""What a record's row takes on disk, in readings."""
READING_BYTES = 8
"""About the most bytes that one reading takes in a parcel."""


class Terms(NamedTuple):
    quiet_after_ns: int
    span_ns: int | None = None
    """The span of a summary. If it is set, only summaries are sent."""
    every_ns: int = 5 * SECOND


class Packed(NamedTuple):
    parcel: Parcel
    states: dict[str, int]
    terms: Terms
    catches_up: bool
    """It has the journal's readings up to the moment when it was packed."""


class Forwarder:
    """Usable from any thread. Whatever is sent twice has the effect of once, so in doubt it is sent again."""

    def __init__(self, services: Services, scenes: Scenes) -> None:
        self._services = services
        self._ledger = Ledger(services.store)
        self._packer = Packer(services.store, services.alerts, self._ledger, services.intake.rejects)
        self._lock = threading.Lock()
        self.models = Deliveries(services, scenes)
        self._retired = RetiredSeries(services)
        self.backlog = Backlog()
        self.receipt: ParcelReceipt | None = None
        """The centre's newest receipt."""
        self.heard_ns: int | None = None
        self.has_more = False
        """Whether the next parcel should go at once."""
        self.trouble: str | None = None
        """Why parcels with more than alerts don't get through. The centre is told."""
        self._instance = ""
        self._cursor: Cursor | None = None
        self._after = self._summarised_ns = self._tidied_ns = 0
        self._counted = 0, 0, 0  # Between two positions, so many readings.
        self._is_fresh = self._owes_open = True
        self._has_caught_up = False
        self._setup: Setup | None = None
        self._unknown: list[str] = []
        services.events.on(Judged, lambda _: self._packer.note_new_photo())

    def let_go(self) -> None:
        """Stop keeping the journal for a centre, since there is none."""
        if self._ledger.held is not None:
            with self._lock:
                self._ledger.let_go()
                self._cursor = self.receipt = None

    def pack(self, terms: Terms, most_bytes: int) -> Packed:
        """Pack the next parcel. With no bytes to spend, it has only alerts."""
        with self._lock:
            services, packer, now_ns = self._services, self._packer, self._services.clock()
            self._hold()
            packer.look(now_ns, terms.span_ns, self._is_fresh)
            self._is_fresh, states, newest = False, dict[str, int](), services.store.journal.position
            setup = structs.replace(
                self.models.setup(terms.quiet_after_ns), every_ns=terms.every_ns, retired=self._retired.keys()
            )
            self._instance = self._instance or instance_of(services.store.database.path.parent)
            parcel = Parcel(
                version=VERSION,
                folder=services.store.site,
                instance=self._instance,
                confirmed=self._ledger.confirmed.parcel,
                trouble=self.trouble,
                after=-1,
                setup=setup if setup != self._setup or not most_bytes else None,
                unknown=self._unknown,
            )
            if (cursor := self._cursor) is not None:
                parcel = self._fill(parcel, cursor, terms, most_bytes, states)
            self.backlog = self._left(self._cursor or self._ledger.confirmed)
            left = self._left(parcel.cursor, len(parcel.photos)) if parcel.cursor else self.backlog
            reached, self._has_caught_up = parcel.cursor or self._cursor, False
            catches_up = bool(most_bytes and reached and reached.position >= newest)
            return Packed(structs.replace(parcel, backlog=left), states, terms, catches_up)

    def settle(self, packed: Packed, receipt: ParcelReceipt) -> None:
        parcel, states, terms, catches_up = packed
        with self._lock:
            self.receipt, self.heard_ns, self.backlog = receipt, self._services.clock(), parcel.backlog
            self._after = receipt.cursor.parcel
            if not receipt.taken:
                self._resume(receipt.cursor, terms)
                return
            if parcel.cursor:
                self._ledger.confirm(parcel.cursor, states)
                self._packer.arrived(states)
                self._cursor = parcel.cursor
            self._setup, self._unknown = parcel.setup or self._setup, []
            self._owes_open &= parcel.open is None
            if catches_up:
                self._summarised_ns = self._services.clock()
            self._has_caught_up = catches_up or not self._is_due(terms)
            is_left = bool((self._cursor and self._cursor.backfill) or self._packer.waiting_photos or states)
            self.has_more = self._answer(receipt.answers) or is_left or not self._has_caught_up

    def start_over(self) -> None:
        """Ask the centre what it has before sending more, since it may be another."""
        with self._lock:
            self._cursor = None

    def _fill(
        self, parcel: Parcel, cursor: Cursor, terms: Terms, most_bytes: int, states: dict[str, int]
    ) -> Parcel:
        services, packer, store = self._services, self._packer, self._services.store
        self._cursor = cursor = self._within_journal(cursor)
        paging = Paging(
            services.alerts, store.outbox, services.delivery.stages.is_held, cursor.began_ns, services.clock()
        )
        alerts, photos = packer.alerts(paging, states), []
        batch, changes, reached = Batch.empty(), list[State](), cursor
        if most_bytes:
            # A photo that is larger than a parcel should be goes when it holds up nothing else.
            photos = list(packer.photos(most_bytes // 2, self._has_caught_up and not alerts, states))
            most = most_bytes // READING_BYTES // (2 if photos else 1)
            is_due = self._is_due(terms) or bool(alerts)
            batch, changes, reached = packer.readings(cursor, most, terms.span_ns, is_due)
        still_open = None
        if self._owes_open and not packer.waiting_alerts:
            still_open = [alert.id for alert in store.alerts.newest(only_open=True)]
            still_open += self._ledger.changed_alerts()  # One may have ended just now.
        is_empty = reached == cursor and not states and cursor.parcel == self._after > 0
        number = max(self._after, self._ledger.confirmed.parcel) + 1
        return structs.replace(
            parcel,
            after=self._after,
            cursor=None if is_empty else structs.replace(reached, parcel=number),
            readings=PackedReadings.of(batch, store.series),
            states=changes,
            alerts=alerts,
            photos=photos,
            open=still_open,
        )

    def _resume(self, theirs: Cursor, terms: Terms) -> None:
        """Resume from whichever side is further back: either may have been restored from a backup."""
        cursor = min(self._ledger.confirmed, theirs, key=lambda one: one.parcel)
        if cursor.summarised and not terms.span_ns:
            cursor = structs.replace(cursor, position=0, rows=0, backfill=Backfill(0))
        self._ledger.forget_after(cursor.parcel)
        newest_ns = int(self._services.store.history.counted()[1]["last_ns"].max(initial=1))
        began_ns = theirs.began_ns or min(newest_ns, self._services.clock())
        self._cursor = structs.replace(cursor, summarised=bool(terms.span_ns), began_ns=began_ns)
        self._is_fresh = self._owes_open = self.has_more = True
        self._setup = None

    def _within_journal(self, cursor: Cursor) -> Cursor:
        """If the journal has a gap, everything up to now comes from the history."""
        if cursor.position >= (self._ledger.held or 0):
            return cursor
        since = min(cursor.position, cursor.backfill.since) if cursor.backfill else cursor.position
        newest = self._services.store.journal.position
        return structs.replace(cursor, position=newest, rows=0, backfill=Backfill(since))

    def _hold(self) -> None:
        ledger, services = self._ledger, self._services
        position = services.store.journal.position
        if (
            ledger.held is None
            or (services.intake.is_full and ledger.held < position)
            or self._readings_after(ledger.held) + RECORD_COST * (position - ledger.held) > MOST_HELD
        ):
            self._counted = (held := ledger.hold_from_now()), held, 0
        if abs(services.clock() - self._tidied_ns) > DAY:
            self._tidied_ns = services.clock()
            ledger.forget_expired()

    def _readings_after(self, position: int) -> int:
        """Count the readings after a position, by difference, so that a long journal is read once."""
        (start, end, count), between = self._counted, self._ledger.readings_between
        held, newest = self._ledger.held or 0, self._services.store.journal.position
        # Rows before the hold may be gone, so when that has moved, only a short rest is counted afresh.
        count = between(held, newest) if start != held else count + between(end, newest)
        self._counted = held, newest, count
        return count - between(held, position)

    def _left(self, cursor: Cursor, photos_under_way: int = 0) -> Backlog:
        cursor, history = self._within_journal(cursor), 0
        readings = max(0, self._readings_after(cursor.position) - cursor.rows) or int(cursor.rows > 0)
        if cursor.backfill:
            history = int(self._services.store.history.counted()[1]["count"][cursor.backfill.series :].sum())
        since_ns = self._ledger.written_after(cursor.position) if readings else None
        return Backlog(
            readings, since_ns, history, max(0, len(self._packer.waiting_photos) - photos_under_way)
        )

    def _is_due(self, terms: Terms) -> bool:
        span_ns = terms.span_ns
        return not span_ns or self._services.clock() // span_ns != self._summarised_ns // span_ns

    def _answer(self, answers: list[CentreAnswer]) -> bool:
        """Apply the centre's answers, which repeat until an alert shows them. Say whether any was new."""
        services, saves = self._services, self._services.alerts.saves
        unsent = set(self._ledger.changed_alerts()) if answers else set()
        for answer in answers:
            if (alert := services.store.alerts.get(answer.alert)) is None or alert.incident is None:
                self._unknown.append(answer.alert)
                continue
            incident = services.alerts.incident(alert.incident)
            if any(one.edition and one.alert in unsent for one in list(incident.members.values())):
                continue  # It may have got worse since. If not, the centre will repeat its answer.
            if answer.judged and alert.real != answer.real:
                services.feedback.verdict(alert, answer.real, answer.who)
            elif alert.acknowledged:
                self._ledger.forget([alert.id])
                self._is_fresh = True
            # Unless it has got worse than whoever answered knew.
            elif all(
                rank(one.severity) <= rank(alert.finding.severity) for one in list(incident.members.values())
            ):
                services.alerts.acknowledge(incident.id, answer.who)
        return services.alerts.saves != saves
