"""Takes the looks that `choice` chooses, and adds what they find to their incidents.

A look is stored before it starts, so a kill neither repeats it nor forgets its cost.
"""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from msgspec import structs

from vedette.alerts.events import HoldLifted, MessagesQueued
from vedette.core import words
from vedette.core.alert import Alert
from vedette.core.errors import VedetteError
from vedette.core.findings import rank
from vedette.core.incident import Incident, Member, Notice
from vedette.core.links import Links
from vedette.core.times import DAY, SECOND
from vedette.core.worker import Worker, working_beside_the_loop
from vedette.detect.rules.matching import Matcher
from vedette.engine.services import Services
from vedette.features.actuators.config import ActuatorsConfig
from vedette.features.actuators.responses import Responses
from vedette.features.cameras.evidence.album import IncidentPhotos
from vedette.features.cameras.judge import Judged
from vedette.features.cameras.service import Cameras
from vedette.features.causes.naming import CauseNamer
from vedette.features.investigation import answers, conclusions
from vedette.features.investigation.answers import LookResult
from vedette.features.investigation.choice import LookChoice, choose, time_to_answer_ns
from vedette.features.investigation.config import InvestigationConfig
from vedette.features.investigation.inquiry import Inquiry, Look, LookSource
from vedette.features.investigation.look_requests import LookRequests
from vedette.features.investigation.queries import Inquiries
from vedette.features.investigation.settings import InvestigationSettings
from vedette.features.investigation.sources import Offer, Sources
from vedette.features.robots.fleet import Fleet
from vedette.store.journal import Committed

_ABOUT_THE_SENSOR = ("silent", "stale", "blind", "glitch")


class Investigator:
    """One thread calls `step`. Others may ask what it has found."""

    def __init__(
        self,
        services: Services,
        cameras: Cameras,
        album: IncidentPhotos,
        fleet: Fleet,
        responses: Responses,
        namer: CauseNamer,
    ) -> None:
        self._services, self._store, self._scenes = services, services.store, cameras.scenes
        self._album, self._responses, self._namer = album, responses, namer
        self._sources = Sources(cameras, fleet, services)
        self._worker = Worker("investigator", self.step, pause_s=0.5)
        self._requests = LookRequests(cameras, fleet, self._sources)
        self._lock = threading.Lock()
        self.inquiries = Inquiries(services.store.database)
        self._inquiries = self.inquiries.of([one.id for one in services.alerts.open_incidents()])
        self._inquiries |= self.inquiries.changed_since(services.clock() - DAY)
        self._photos: deque[Judged] = deque(maxlen=100)
        self._passed_over: set[tuple[str, int]] = set()
        services.events.on(Judged, self._hear)
        services.events.on(MessagesQueued, lambda _: self._worker.wake())
        services.events.on(Committed, lambda _: self._worker.wake() if self._requests.awaits_sensor else None)

    @property
    def _settings(self) -> InvestigationSettings:
        return self._services.settings[InvestigationConfig].investigation

    @asynccontextmanager
    async def running(self, links: Links) -> AsyncIterator[None]:
        self._requests.reach = links, asyncio.get_running_loop()
        async with working_beside_the_loop(self._worker):
            try:
                yield
            finally:
                self._requests.reach = None

    def holds(self, notice: Notice) -> bool:
        """Return whether a message should wait a little longer, since a look is about to answer."""
        services, now_ns = self._services, self._services.clock()
        until_ns = notice.created_ns + self._settings.wait.ns
        is_patient = (
            notice.kind == "alert"
            and not notice.drill
            and notice.severity != "critical"
            and self._requests.reach is not None
        )
        if not (is_patient and notice.incident and notice.created_ns <= now_ns < until_ns):
            return False
        incident = services.alerts.incident(notice.incident)
        if incident.lead.severity == "critical" or incident.closed_ns is not None:
            return False
        with self._lock:
            if (inquiry := self._inquiries.get(incident.id)) is None:
                return self._question(incident, None, self._sources.lately(now_ns)) is not None
            look, crossing = inquiry.under_way, inquiry.crossing
            if crossing:
                until_ns = min(until_ns, (notice.created_ns + crossing.time_ns) // 2)
            due_ns = look.started_ns + look.source.delay_ns if look else now_ns
            return inquiry.is_open and not inquiry.obstacle and max(now_ns, due_ns) < until_ns

    def told_of(self, incident: str) -> str:
        inquiry = self._inquiries.get(incident)
        return conclusions.told(inquiry, self._services.clock()) if inquiry else ""

    def confirmed(self, alert: Alert) -> Collection[str]:
        """Return what the looks at an alert have found, and not since seen to be over."""
        inquiry = self._inquiries.get(alert.incident or "")
        is_about = inquiry and alert.id in inquiry.alerts
        return [one.finding or "" for one in inquiry.confirmed] if inquiry and is_about else ()

    def step(self) -> None:
        now_ns = self._services.clock()
        photos = [self._photos.popleft() for _ in range(len(self._photos))]
        incidents = {one.id: one for one in self._services.alerts.open_incidents()}
        offers = self._sources.offers(now_ns) if incidents else []
        if not (offers or self._inquiries):
            return
        for inquiry in list(self._inquiries.values()):
            if look := inquiry.under_way:
                self._follow(inquiry, look, photos, now_ns)
            elif inquiry.incident in incidents:
                self._revise(inquiry, photos, now_ns)
            else:
                self._shut(inquiry, now_ns)
        # The worst first, since the budget may not reach to all.
        for incident in sorted(incidents.values(), key=lambda one: -rank(one.lead.severity)):
            if offers or incident.id in self._inquiries:
                self._pursue(incident, offers, now_ns)
        if not incidents:
            self._passed_over.clear()

    def _hear(self, judged: Judged) -> None:
        if self._inquiries:
            self._photos.append(judged)
            self._worker.wake()

    def _question(self, incident: Incident, inquiry: Inquiry | None, offers: list[Offer]) -> Member | None:
        """Return the worst alert that calls for a look and has had none."""
        members = self._live(incident, offers, but=inquiry.alerts if inquiry else ())
        return max(members, key=lambda one: rank(one.severity), default=None)

    def _live(self, incident: Incident, offers: list[Offer], but: Collection[str] = ()) -> list[Member]:
        services = self._services
        return [
            one
            for one in list(incident.members.values())
            if one.is_open
            and one.alert not in but
            and not (one.imported or one.hold or one.severity == "minor" or incident.shelved_until_ns)
            and any(offer.covers(one.device, one.place) for offer in offers)
            and not (self._sources.is_one(one.device) or services.alerts.is_paused(one.device))
            and self._responses.is_news(one.series)
            and self._is_about_the_place(one)
        ]

    def _is_about_the_place(self, member: Member) -> bool:
        key = member.alert, member.edition  # A verdict lapses when the alert gets worse.
        if key in self._passed_over or (alert := self._store.alerts.get(member.alert)) is None:
            return False
        if alert.kind in _ABOUT_THE_SENSOR or alert.real is False:
            self._passed_over.add(key)
        return key not in self._passed_over

    def _pursue(self, incident: Incident, offers: list[Offer], now_ns: int) -> None:
        inquiry, again_ns = self._inquiries.get(incident.id), self._settings.again.ns
        if inquiry and inquiry.under_way:
            return
        if inquiry and inquiry.is_open:
            self._go_on(inquiry, incident, offers, now_ns)
            return
        member = self._question(incident, inquiry, offers)
        if inquiry is None:
            if member:
                self._go_on(Inquiry(incident.id, [member.alert], now_ns), incident, offers, now_ns)
        elif member and inquiry.confirmed:  # What was found explains this alert too.
            inquiry.alerts.append(member.alert)
            self._save(inquiry, now_ns)
        elif now_ns - inquiry.active_ns >= again_ns and (
            member or (self._is_acted_on(inquiry) and self._live(incident, offers))
        ):
            inquiry.alerts[:0] = [member.alert] if member else []
            inquiry.asked_ns = now_ns
            self._go_on(inquiry, incident, offers, now_ns)

    def _is_acted_on(self, inquiry: Inquiry) -> bool:
        wanted = {one.seen for one in self._services.settings[ActuatorsConfig].response}
        return any(one.finding in wanted for one in inquiry.confirmed)

    def _go_on(self, inquiry: Inquiry, incident: Incident, offers: list[Offer], now_ns: int) -> None:
        """Start the next look, or conclude."""
        live = {one.alert: one for one in self._live(incident, offers)}
        choice = LookChoice(None)
        if member := next((live[id_] for id_ in (*inquiry.alerts, *live) if id_ in live), None):
            sources = [offer.source for offer in offers if offer.covers(member.device, member.place)]
            if subjects := {one.subject for one in inquiry.confirmed}:
                saw = {look.source.label for look in inquiry.looks if look.outcome == "confirmed"}
                sources = [one for one in sources if one.judges & subjects or one.label in saw]
            if not (inquiry.obstacle or inquiry.recent):
                self._predict(inquiry, member.alert, now_ns)
            within_ns = time_to_answer_ns(incident.lead.severity, inquiry.crossing, now_ns)
            choice = choose(sources, inquiry.recent, within_ns, self._budget_left(now_ns))
        before = inquiry.is_open, inquiry.obstacle
        # A robot that is busy or out of touch may soon be back.
        has_hope = now_ns - inquiry.asked_ns < self._settings.again.ns
        with self._lock:
            inquiry.obstacle = "" if choice.source else choice.why
            inquiry.is_open = bool(choice.source or (choice.why and has_hope))
            if choice.source:
                why = (
                    "A response depends on what was seen, so it is checked again."
                    if inquiry.confirmed
                    else choice.why
                )
                inquiry.looks.append(Look(choice.source, why, now_ns))
            elif not inquiry.is_open:
                inquiry.alerts += [id_ for id_ in live if id_ not in inquiry.alerts]
            is_new = self._inquiries.get(incident.id) is None
            self._inquiries[incident.id] = inquiry
        if choice.source or is_new or before != (inquiry.is_open, inquiry.obstacle):
            self._save(inquiry, now_ns)
        if choice.source:
            self._start(inquiry, choice.source, now_ns)

    def _predict(self, inquiry: Inquiry, id_: str, now_ns: int) -> None:
        if alert := self._store.alerts.get(id_):
            inquiry.crossing = answers.crossing(self._store, self._matcher(), alert, now_ns)

    def _budget_left(self, now_ns: int) -> float:
        looks = (look for inquiry in self._inquiries.values() for look in inquiry.looks)
        spent = sum(look.source.cost for look in looks if look.started_ns > now_ns - DAY)
        return self._settings.budget - spent

    def _start(self, inquiry: Inquiry, source: LookSource, now_ns: int) -> None:
        self._services.alerts.note(inquiry.incident, "looking", source.label, "")
        try:
            self._requests.begin(inquiry.incident, source)
        except VedetteError as error:
            self._end(inquiry, LookResult("failed", str(error).rstrip(".")), now_ns)

    def _follow(self, inquiry: Inquiry, look: Look, photos: list[Judged], now_ns: int) -> None:
        patience_ns = look.source.patience_ns
        if answer := self._answer(inquiry, look, photos):
            self._end(inquiry, answer, now_ns)
        elif failure := self._requests.failure(inquiry.incident):
            self._end(inquiry, LookResult("failed", failure), now_ns)
        elif abs(now_ns - look.started_ns) > patience_ns:
            late = LookResult("failed", f"nothing came within {words.duration(patience_ns)}")
            self._end(
                inquiry,
                LookResult("unclear", "no second photo has confirmed it") if look.photo else late,
                now_ns,
            )

    def _answer(self, inquiry: Inquiry, look: Look, photos: list[Judged]) -> LookResult | None:
        source, store = look.source, self._store
        if source.kind == "sensor":
            return answers.from_sensor(store, self._matcher(), source.device, look.started_ns - SECOND)
        if source.kind == "polling":
            alert = store.alerts.get(inquiry.alerts[0])
            return answers.from_polling(store, alert, look.started_ns) if alert else None
        for judged in _from(source, photos, look.started_ns - SECOND):
            self._album.attach(judged.photo.id, inquiry.incident)
            look.photo = judged.photo.id
            if not judged.unsettled:
                return answers.from_photo(judged, self._scenes.of_view(source.device, source.view))
        return None

    def _revise(self, inquiry: Inquiry, photos: list[Judged], now_ns: int) -> None:
        """A photo that comes anyway may show that what was confirmed is over."""
        last = next((look for look in reversed(inquiry.looks) if look.outcome == "confirmed"), None)
        if last is None:
            return
        source = last.source
        for judged in _from(source, photos, last.started_ns):
            answer = answers.from_photo(judged, self._scenes.of_view(source.device, source.view))
            usual = {one.subject for one in answer.observations if not one.finding}
            if not judged.unsettled and any(one.subject in usual for one in inquiry.confirmed):
                self._album.attach(judged.photo.id, inquiry.incident)
                free = structs.replace(source, cost=0)
                inquiry.looks.append(Look(free, "It took this photo anyway.", now_ns, photo=judged.photo.id))
                self._end(inquiry, answer, now_ns)

    def _end(self, inquiry: Inquiry, answer: LookResult, now_ns: int) -> None:
        self._requests.end(inquiry.incident)
        self._predict(inquiry, inquiry.alerts[0], now_ns)
        look = structs.replace(
            inquiry.looks[-1], **answer._asdict(), ended_ns=now_ns, crossing=inquiry.crossing
        )
        self._services.alerts.note(
            inquiry.incident, "looked", f"{look.source.label}: {conclusions.result(look)}", ""
        )
        inquiry.looks[-1] = look
        self._save(inquiry, now_ns)
        self._namer.reconsider(inquiry.incident)

    def _shut(self, inquiry: Inquiry, now_ns: int) -> None:
        """Close the inquiry of an ended incident. Keep it in memory while its looks count in the budget."""
        if inquiry.is_open:
            inquiry.is_open = False
            self._save(inquiry, now_ns)
        if all(look.started_ns < now_ns - DAY for look in inquiry.looks):
            with self._lock:
                del self._inquiries[inquiry.incident]

    def _save(self, inquiry: Inquiry, now_ns: int) -> None:
        self.inquiries.put(inquiry, now_ns)
        self._responses.reconsider()
        self._services.hurry()
        self._services.events.publish(HoldLifted())

    def _matcher(self) -> Matcher:
        return Matcher(self._services.settings.detect)


def _from(source: LookSource, photos: list[Judged], since_ns: int) -> list[Judged]:
    wanted = source.device, source.view
    return [
        one
        for one in photos
        if (one.photo.device, one.photo.view) == wanted and one.photo.time_ns >= since_ns
    ]
