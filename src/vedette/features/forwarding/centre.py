"""The centre's side of forwarding: it stores each site's parcels."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from msgspec import structs

from vedette.alerts.events import Raising
from vedette.core.access import Role
from vedette.core.alert import Alert
from vedette.core.batch import Batch, Reject, State
from vedette.core.errors import BusyError, ForbiddenError, InputError, LimitError, NotFoundError
from vedette.core.incident import Act
from vedette.core.records import Forwarded
from vedette.core.series import Series
from vedette.core.times import MINUTE
from vedette.core.units import SAME, Conversion, converted
from vedette.engine.services import Services
from vedette.features.cameras.service import Cameras
from vedette.features.forwarding.adoption import Adoption, id_here
from vedette.features.forwarding.contact import OVER_AFTER, Contact, contact_series
from vedette.features.forwarding.members import MemberSite, Owed, refusal
from vedette.features.forwarding.models import Stock, scenes_of
from vedette.features.forwarding.parcel import Parcel, ParcelReceipt, Photo, Setup
from vedette.features.forwarding.parts import ParcelParts
from vedette.features.forwarding.queries import disown, put_adopted
from vedette.store.blocks import INCIDENT
from vedette.store.sites import at_site

NOTE_CONTACT_EVERY = MINUTE
LEAST_RESERVE = 100
"""Past its limit, a centre takes a tenth more series for the sake of their alerts, or at least so many."""


class Centre:
    """Takes in what the sites forward. Any thread may use it, and the engine's calls `review`."""

    def __init__(self, services: Services, cameras: Cameras) -> None:
        store, alerts, clock = services.store, services.alerts, services.clock
        self._store, self._intake, self._alerts, self._clock = store, services.intake, alerts, clock
        self._cameras = cameras
        self.members = {
            name: msgspec.msgpack.decode(saved, type=MemberSite) for name, saved in store.sites.all.items()
        }
        self._adoption, self._stock = Adoption(store, alerts), Stock(store, cameras.scenes)
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._saved_ns: dict[str, int] = {}
        self._unanswered_at: dict[str, int | None] = {}  # The alerts' saves, when no answer was waiting.
        self._refused: dict[str, Parcel] = {}  # If the site calls after that, both are running.
        self._photos_of: dict[str, list[str]] = {}
        self._contact = Contact(store, alerts, self._adoption, clock())
        self.parts = ParcelParts()
        self._teach_scenes()
        services.events.on(Raising, self._attach)

    def take(self, site: str, parcel: Parcel) -> ParcelReceipt:
        """All of the parcel is on disk before its cursor is, or else the site is known to owe it."""
        with self._locks[site]:
            member = self._hear(site, parcel)
            if parcel.after != member.cursor.parcel:
                return ParcelReceipt(site, member.cursor, taken=False)
            if self._intake.busy and (parcel.readings.series or parcel.photos):
                raise BusyError("The centre can't keep up, or its disk is full.")
            series = [self._series(site, alert.source, for_alert=True)[0] for alert in parcel.alerts]
            alerts = [(alert, id_) for alert, id_ in zip(parcel.alerts, series, strict=True) if id_ >= 0]
            self._store_readings(site, parcel)
            if alerts:
                self._store.journal.append().result()  # No alert may be stored before its series.
            shown = self._store_photos(site, parcel.photos)
            self._photos_of |= shown
            try:
                adopted = self._adoption.enter(site, alerts)
            finally:
                for incident in shown:
                    del self._photos_of[incident]
            for incident in shown:
                if alert := self._store.alerts.get(incident):
                    self._keep(shown[incident], alert)
            missing = self._missing(site, parcel, [one.id for one in adopted])
            disown(self._store.database, [id_here(site, id_) for id_ in parcel.unknown])
            cursor, has_changed = parcel.cursor or member.cursor, missing != member.missing
            member = structs.replace(self.members[site], cursor=cursor, missing=missing)
            is_due = abs(member.heard_ns - self._saved_ns.get(site, 0)) > NOTE_CONTACT_EVERY
            if parcel.cursor or has_changed or is_due:
                self._store.sites.save(
                    site, msgspec.msgpack.encode(member), partial(put_adopted, site, adopted)
                )
                self._saved_ns[site] = member.heard_ns
            self.members[site] = member
            return self._receipt(site, member, bool(adopted))

    def require(self, site: str, is_calling: bool = False) -> None:
        """Have a request sent to the partition that has all of a site. A call gives a new site one."""
        partitions, device = self._store.partitions, contact_series(site).device
        if is_calling:
            partitions.host(device)
        else:
            partitions.require_home(device)

    def member(self, site: str) -> MemberSite:
        if site not in self.members:
            raise NotFoundError(f'No site "{site}" has been in touch.')
        return self.members[site]

    def admitted(self) -> set[str]:
        """Return the sites that have a token. The others are retired."""
        tokens = self._store.tokens.all(self._clock())
        return {token.grant.name for token in tokens if token.grant.role == Role.SITE}

    def is_quiet(self, site: str) -> bool:
        member = self.members[site]
        return self._clock() - member.heard_ns > member.setup.quiet_after_ns

    def put_model(self, site: str, name: str, content: bytes) -> None:
        with self._locks[site]:
            self._stock.put(site, self.member(site).setup, name, content, self._clock())

    def waiting_models(self, site: str) -> dict[str, tuple[str, Path]]:
        """Return the SHA-256 and the path of each model that the site has yet to fetch, by slot."""
        setup = self.member(site).setup
        return {
            slot: one for slot, one in self._stock.of(site, setup).items() if setup.models.get(slot) != one[0]
        }

    def review(self) -> None:
        if self.members and self._contact.is_due(now_ns := self._clock()):
            self._contact.review(dict(self.members), self.admitted(), now_ns)

    def _hear(self, site: str, parcel: Parcel) -> MemberSite:
        now_ns, known = self._clock(), self.members.get(site)
        if parcel.folder == self._store.site:
            raise ForbiddenError("The site has the centre's own data folder, or a copy of it.")
        if known and not known.sent(parcel):
            self._admit(site, known, parcel)
        before = known if known and known.folder == parcel.folder else MemberSite(parcel.folder, now_ns)
        member = structs.replace(
            before,
            heard_ns=now_ns,
            backlog=parcel.backlog,
            setup=parcel.setup or before.setup,
            instance=parcel.instance,
            confirmed=parcel.confirmed if parcel.instance else max(before.confirmed, parcel.after - 1),
            trouble=parcel.trouble,
        )
        if (other := self._refused.pop(site, None)) and known and known.sent(parcel):
            member, self._contact.doubled_ns[site] = member.beside(other, now_ns), now_ns
        if member.owed and self._has_room(member.owed.series):
            member = structs.replace(member, cursor=member.owed.cursor, owed=None)
        scenes_of(site, parcel.setup or Setup())  # None is stored that can't be read again.
        if before is not known or _lasting(member) != _lasting(before):
            self._store.series.add(contact_series(site), own=True)
            self._store.journal.append().result()
            self._store.sites.save(site, msgspec.msgpack.encode(member))
        self.members[site] = member
        if member.setup.scenes != (known.setup.scenes if known else []):
            self._teach_scenes()
        return member

    def _admit(self, site: str, known: MemberSite, parcel: Parcel) -> None:
        """Raise ForbiddenError unless this server may take the place of the one that was last heard."""
        now_ns = self._clock()
        tokens = (one for one in self._store.tokens.all(now_ns) if one.grant.role == Role.SITE)
        token_ns = max((one.created_ns for one in tokens if one.grant.name == site), default=0)
        if why := refusal(site, known, parcel, self._contact.unheard_for(known, now_ns), token_ns):
            self._refused[site] = parcel
            if now_ns - self._contact.doubled_ns.get(site, 0) <= OVER_AFTER:
                self._contact.doubled_ns[site] = now_ns  # It is not over just because the site is cut off.
            raise ForbiddenError(why)

    def _missing(self, site: str, parcel: Parcel, sent: list[str]) -> dict[str, int]:
        """Withdraw the alerts that the site has not listed for a while, and return those that wait."""
        member, now_ns = self.members[site], self._clock()
        ids = member.missing if parcel.open is None else self._adoption.compare(site, parcel.open)
        missing = {id_: member.missing.get(id_, now_ns) for id_ in ids if id_ not in sent}
        if lost := [
            id_ for id_, since_ns in missing.items() if now_ns - since_ns > member.setup.quiet_after_ns
        ]:
            why = f"{site} no longer reports this alert, as after being restored or replaced."
            self._adoption.withdraw(filter(None, map(self._store.alerts.get, lost)), why, now_ns)
        return {id_: since_ns for id_, since_ns in missing.items() if id_ not in lost}

    def _store_readings(self, site: str, parcel: Parcel) -> None:
        places = [self._series(site, one) for one in parcel.readings.series]
        ids = np.array([id_ for id_, _ in places], np.int32)
        scales, offsets = np.array([convert for _, convert in places]).reshape(-1, 2).T
        sent = parcel.readings.batch(list(range(len(places))))
        values = converted(sent.values, scales[sent.series], offsets[sent.series])
        batch = Batch.of(ids[sent.series], sent.times_ns, values)
        states = tuple(self._states(site, parcel.states))
        if batch or states:
            self._store.journal.append(Forwarded(batch[batch.series >= 0], states)).result()

    def _states(self, site: str, sent: list[State]) -> Iterator[State]:
        """One that can never be stored here is set aside, or it would hold the site up for good."""
        for state in (structs.replace(one, device=at_site(one.device, site)) for one in sent):
            try:
                self._store.journal.check_state(state)
            except LimitError as error:
                reject = Reject(state.name[:100], str(error), "", state.device[:100])
                self._intake.rejects.add(site, [reject], 1, self._clock())
            else:
                yield state

    def _series(self, site: str, series: Series, for_alert: bool = False) -> tuple[int, Conversion]:
        """Return its id here and how its values convert, or else -1, noting that the site owes it."""
        index, title = self._store.series, series.device_title and at_site(series.device_title, site)
        series = structs.replace(series.described, device=at_site(series.device, site), device_title=title)
        try:
            if for_alert and index.count < index.limit + max(index.limit // 10, LEAST_RESERVE):
                index.destination(series, own=True)
            return self._destination(series)
        except InputError as error:
            reject = Reject(series.metric[:100], str(error), "", series.device[:100])
            self._intake.rejects.add(site, [reject], 1, self._clock())
            if (member := self.members[site]).owed is None:
                self.members[site] = structs.replace(member, owed=Owed(member.cursor, series, str(error)))
            return -1, SAME

    def _destination(self, series: Series) -> tuple[int, Conversion]:
        """A site that was set up afresh may store another unit, and the history here must keep its own."""
        index = self._store.series
        id_, convert = index.destination(series)
        index.describe(structs.replace(series, unit="") if index[id_].unit else series)
        return id_, convert

    def _has_room(self, series: Series) -> bool:
        try:
            self._destination(series)
        except InputError:
            return False
        return True

    def _store_photos(self, site: str, photos: list[Photo]) -> dict[str, list[str]]:
        """Store the photos. Return the ids of each incident's photos, by the id of its first alert."""
        shown = defaultdict(list)
        for photo in photos:
            device, place = at_site(photo.device, site), photo.place and at_site(photo.place, site)
            block = self._store.media.put(
                "photo",
                device,
                photo.time_ns,
                photo.content,
                photo.content_type,
                place,
                photo.view,
                photo.facts,
            )
            for incident in photo.incidents:
                shown[id_here(site, incident)].append(block.id)
        return shown

    def _attach(self, raising: Raising) -> Iterable[Act]:
        """A photo that came in the same parcel is in time for the message."""
        self._keep(self._photos_of.get(raising.alert.id, []), raising.alert)
        return ()

    def _teach_scenes(self) -> None:
        """The sites' scenes can be taught here, with no entry in the settings."""
        members = list(self.members.items())
        self._cameras.teach_too(
            one for name, member in members for one in scenes_of(name, member.setup).values()
        )

    def _keep(self, photos: list[str], alert: Alert) -> None:
        for photo in photos:
            with suppress(NotFoundError):
                self._store.media.keep(photo, f"{INCIDENT}{alert.incident}")

    def _receipt(self, site: str, member: MemberSite, has_changed: bool) -> ParcelReceipt:
        saves, answers = self._alerts.saves, []
        if has_changed or self._unanswered_at.get(site) != saves:
            answers = self._adoption.answers(site)
            self._unanswered_at[site] = None if answers else saves
        models = {slot: digest for slot, (digest, _) in self.waiting_models(site).items()}
        has_channels, trouble = (
            bool(self._alerts.settings.channels),
            member.held_up_by if member.owed else None,
        )
        return ParcelReceipt(site, member.cursor, True, has_channels, answers, models, trouble)


def _lasting(member: MemberSite) -> tuple[object, ...]:
    """Return what has to be stored as soon as it changes."""
    return member.setup, member.instance, member.copies, member.cursor
