"""Runs the specialists: blocks go in, and readings, states and alerts come out."""

import asyncio
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import structs

from vedette.core.access import only_as
from vedette.core.batch import NO_TIME, Batch, Parsed, Reject, State
from vedette.core.errors import BusyError, InputError, LimitError, NotFoundError
from vedette.core.extensions import extensions
from vedette.core.findings import Finding
from vedette.core.series import MAX_NAME_LENGTH, Series
from vedette.core.settings import Section, from_text
from vedette.core.times import FIRST_BELIEVED, MICROSECOND, MINUTE, parse_time
from vedette.core.worker import thread_pool
from vedette.engine.events import BlockArrived
from vedette.engine.services import Services
from vedette.features.specialists.raw_blocks import RawBlock, RawBlocks
from vedette.features.specialists.settings import SpecialistSettings, find_specialist
from vedette.formats.clocks.corrections import MAX_AHEAD
from vedette.settings.site import SiteSettings
from vedette.signals.specialist import Concern, Observation, Picture, Specialist
from vedette.store.notes import load_note, save_note

log = logging.getLogger(__name__)

MAX_BLOCK = 32 << 20
MAX_WAITING_BYTES = 64 << 20
MAX_STATIONS = 5000
TOO_MANY = "The server has more blocks than it can keep up with. Send this again shortly."


@dataclass
class _Station:
    """A specialist at work on a device."""

    site_settings: SiteSettings
    settings: SpecialistSettings
    options: Section
    specialist: Specialist[Any]
    saved: bytes
    last_ns: int = 0
    saved_ns: int = 0


class Specialists:
    """Used on the event loop. The work is done in one thread, in order, so it never holds up readings."""

    def __init__(self, services: Services, entries: Callable[[], Sequence[SpecialistSettings]]) -> None:
        self._services, self._entries, self._clock = services, entries, services.clock
        self._store, self._intake, self._alerts = services.store, services.intake, services.alerts
        self.raw = RawBlocks(self._store, self._alerts, self._clock)
        self._thread = thread_pool("specialists")
        self._stations: dict[tuple[str, str], _Station] = {}
        self._waiting_bytes = 0

    def take(self, delivery: BlockArrived) -> asyncio.Task[Observation]:
        """Return a task that ends once the block's results are on disk. Either may raise BusyError."""
        if self._waiting_bytes > MAX_WAITING_BYTES or self._intake.busy:
            raise BusyError(TOO_MANY)
        self._waiting_bytes += len(delivery.content)
        return asyncio.create_task(self._finish(delivery, self._thread.submit(self._observe, delivery)))

    def take_and_wait(self, delivery: BlockArrived) -> None:
        """Do as `take` does, from a thread other than the event loop's. A bad block is only listed."""
        if self._intake.busy:
            raise BusyError(TOO_MANY)
        try:
            self._thread.submit(self._observe, delivery).result()[1].result()
        except InputError as error:
            self._reject(delivery, error)

    def uses_of(self, device: str) -> list[str]:
        return [use for use, own in list(self._stations) if own == device]

    async def picture(self, use: str, device: str) -> Picture:
        station = self._stations.get((use, device))
        if station and (
            picture := await asyncio.wrap_future(self._thread.submit(station.specialist.picture))
        ):
            return picture
        raise NotFoundError("There is nothing to show until the next block comes.")

    def follow(self, device: str, into: str | None) -> None:
        """Hand what was learned of a device to one that has learned nothing, or with None forget it."""
        self._thread.submit(self._follow, device, into).result()

    def close(self) -> None:
        self._thread.shutdown()
        for key, station in self._stations.items():
            self._save(key, station)

    async def _finish(
        self, delivery: BlockArrived, work: Future[tuple[Observation, Future[int]]]
    ) -> Observation:
        try:
            observation, stored = await asyncio.wrap_future(work)
        except InputError as error:
            self._reject(delivery, error)
            raise
        finally:
            self._waiting_bytes -= len(delivery.content)
        await asyncio.wrap_future(stored)
        return observation

    def _reject(self, delivery: BlockArrived, error: InputError) -> None:
        reject = Reject(f"{delivery.use[:60]} block", str(error), "", delivery.device[:120])
        self._intake.rejects.add("blocks", [reject], 1, self._clock())

    def _observe(self, delivery: BlockArrived) -> tuple[Observation, Future[int]]:
        if delivery.own_device not in (None, delivery.device):
            raise InputError(only_as(str(delivery.own_device)))
        device = self._store.series.routes.get(delivery.device, delivery.device)
        key, now_ns = (delivery.use, device), self._clock()
        station, given = self._station(*key), dict(delivery.options)
        if now_ns >= FIRST_BELIEVED and not 0 < station.last_ns <= now_ns + MAX_AHEAD:
            station.specialist.set_back(now_ns)
            station.last_ns = 0
        time_ns = parse_time(given.pop("time"), station.specialist.zone) if "time" in given else NO_TIME
        if (time_ns := self._intake.time_of_block(delivery.device, time_ns)) == NO_TIME:
            time_ns = max(now_ns // MICROSECOND * MICROSECOND, station.last_ns + MICROSECOND)
        try:
            observation = station.specialist.observe(delivery.content, time_ns, _with_senders(station, given))
        except InputError:
            raise
        except Exception as error:
            # Were it not refused, its sender would try the same block for ever.
            log.exception("The %s specialist failed on a block from %s.", *key)
            self._stations.pop(key, None)
            raise InputError(f"The {delivery.use} specialist failed on it; the log has the cause.") from error
        self._stations[key], station.last_ns = station, max(time_ns, station.last_ns)

        self.raw.keep_for_incidents()  # Before these readings can end one.
        stored = self._intake.submit(self._parsed(delivery, observation, time_ns), "blocks")
        changed = observation.concerns is not None and self._raise(delivery, observation.concerns, time_ns)
        if (every_ns := station.settings.keep_every_ns()) is not None:
            facts = {"use": delivery.use, **given}
            raw = RawBlock(station.specialist.stored_as, delivery.device, time_ns, delivery.content, facts)
            self.raw.offer(raw, every_ns)
        is_due = abs(time_ns - station.saved_ns) >= min(MINUTE, MINUTE if every_ns is None else every_ns)
        if is_due or changed or station.specialist.saves_each_block:
            self._save(key, station)
            station.saved_ns = time_ns
        if changed:
            self.raw.keep_for_incidents(at_once=True)
        return observation, stored

    def _follow(self, device: str, into: str | None) -> None:
        database = self._store.database
        for use in extensions("specialists"):
            station = self._stations.pop((use, device), None)
            learned = station.specialist.save() if station else load_note(database, _note(use, device))
            if not learned:
                continue
            if into is not None:
                if heir := self._stations.pop((use, into), None):  # Its settings may now be others.
                    self._save((use, into), heir)
                if not load_note(database, _note(use, into)):
                    save_note(database, _note(use, into), learned)
            save_note(database, _note(use, device), b"")

    def _station(self, use: str, device: str) -> _Station:
        site, earlier = self._services.settings, self._stations.get((use, device))
        if earlier and earlier.site_settings is site:
            return earlier
        if not earlier and len(self._stations) >= MAX_STATIONS:
            raise LimitError(f"The limit of {MAX_STATIONS:,} devices that send blocks is reached.")
        if not 0 < len(device) <= MAX_NAME_LENGTH:
            raise InputError(f"A device needs a name of at most {MAX_NAME_LENGTH} characters.")
        kind = find_specialist(use)
        fitting = [
            entry
            for entry in self._entries()
            if entry.use == use and self._store.series.goes_by(device, entry.device)
        ]
        settings = fitting[-1] if fitting else SpecialistSettings(use=use)
        specialist = kind(site.of_device(device).name or device, settings.decode(), site.zone)
        saved = earlier.saved if earlier else load_note(self._store.database, _note(use, device))
        if learned := earlier.specialist.save() if earlier else saved:
            try:
                specialist.load(learned)
            except Exception:
                log.exception(
                    "What the %s specialist knew of %s can't be read. It starts again.", use, device
                )
        last_ns = earlier.last_ns if earlier else 0
        return _Station(site, settings, settings.checked_options(), specialist, saved, last_ns)

    def _parsed(self, delivery: BlockArrived, observation: Observation, time_ns: int) -> Parsed:
        measures = [one for one in observation.measures if math.isfinite(one.value)]
        named = (Series(delivery.device, one.metric, one.tags, one.unit) for one in measures)
        batch = Batch.of(
            [self._store.series.inlet(series, bool(delivery.own_device)) for series in named],
            [one.time_ns or time_ns for one in measures],
            [one.value for one in measures],
        )
        states = [*observation.moments, *((*state, time_ns) for state in observation.states.items())]
        return Parsed(batch, [State(delivery.device, name, at_ns, text) for name, text, at_ns in states])

    def _raise(self, delivery: BlockArrived, concerns: Sequence[Concern], time_ns: int) -> bool:
        """Bring the alerts into line with the concerns. Whether any began or ended."""
        series, use, device, holding = self._store.series, delivery.use, delivery.device, {}
        for one in concerns:
            id_ = series.add(Series(device, one.metric, one.tags), bool(delivery.own_device))
            began = Finding(use, id_, one.kind, "began", one.time_ns or time_ns, summary=one.summary)
            holding[id_, one.kind] = structs.replace(began, severity=one.severity, rule=one.rule)
        names = series.names(series.routes.get(device, device))

        def is_own(id_: int, _: str) -> bool:
            return any(one.device in names for one in series[id_].guises())

        return self._alerts.reconcile(use, holding.values(), is_own, time_ns)

    def _save(self, key: tuple[str, str], station: _Station) -> None:
        if (learned := station.specialist.save()) != station.saved:
            save_note(self._store.database, _note(*key), learned)
            station.saved = learned


def _note(use: str, device: str) -> str:
    return f"specialist {use} {device}"


def _with_senders(station: _Station, given: Mapping[str, str]) -> Section:
    if not given:
        return station.options
    allowed = station.specialist.per_block
    for name in given.keys() - set(allowed):
        raise InputError(f'A block can\'t have "{name}". It may have: {", ".join(("time", *allowed))}.')
    try:
        options = {**station.settings.options, **given}
        return msgspec.convert(options, type(station.options), strict=False, dec_hook=from_text)
    except msgspec.ValidationError as error:
        raise InputError(f"The block's options can't be used: {error}") from error
