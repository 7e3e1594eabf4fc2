"""Knows what is meant to send readings, so that what is taken away goes quietly and a rename loses nothing.

It compares the settings and the tokens with what they were, so it doesn't matter how they were changed, or
whether the server was running then.
"""

import threading
from collections.abc import Collection, Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct, structs

from vedette.connect.sources import SourcesConfig
from vedette.core.errors import BusyError, StoreError
from vedette.core.partitions import SiteQuestion
from vedette.core.records import Awaited
from vedette.core.series import Series
from vedette.core.times import SECOND
from vedette.engine.services import Services
from vedette.features.base import Departed
from vedette.features.renames import paired, rename_device, rename_series
from vedette.settings.feeds import Feed
from vedette.settings.site import SiteSettings
from vedette.store.notes import load_json_note, save_note

NOTE = "roster"
STRAGGLING = 5 * SECOND
"""A reading that comes this soon after its source was taken away was already on its way."""
LAST_CALL = 30 * SECOND
"""Such readings are looked for after this time, which is before any silence can be told."""
LISTEN_EVERY = 30 * SECOND


class _Known(Struct, frozen=True):
    feeds: frozenset[Feed] = frozenset()
    gone: frozenset[Feed] = frozenset()
    """The feeds that were taken away, without their marks."""
    renamed: frozenset[Feed] = frozenset()
    """The names that were given up for others, and still lead to them."""
    hubs: dict[str, str] = {}
    """The kind of each source that brings devices which the settings don't name."""
    brought_by: dict[str, str] = {}
    """Each such device's hub."""


class _Dismiss(SiteQuestion[None], frozen=True):
    """Tells a partition that the hub of some of its devices was taken away."""

    devices: list[str]


class Roster:
    """Usable from any thread. What a full disk or a kill cuts short is done at the next review."""

    def __init__(self, services: Services) -> None:
        self._services, self._store, self._index = services, services.store, services.store.series
        self._known = load_json_note(self._store.database, NOTE, _Known)
        self._settings: SiteSettings | None = None
        self._seen: object = None
        self._listened_ns = 0
        self._leaving: list[tuple[int, dict[int, str]]] = []
        self._lock = threading.Lock()
        self._senders: dict[str, str] = {}
        """The hub of each device that was heard since the last review that went through."""
        self._elsewhere: dict[str, int] = {}
        """The partition of each device that a hub here has brought, unless it is this one."""
        self._store.partitions.on(_Dismiss, self._dismiss_for_a_hub)

    def configure(self, settings: SiteSettings) -> None:
        with self._lock:
            self._settings, self._seen = settings, None
        self.review()

    def close(self) -> None:
        self._seen = None
        self.review()

    def review(self) -> None:
        with self._lock, suppress(StoreError, BusyError):
            if (settings := self._settings) is None:
                return
            now_ns = self._services.clock()
            admitted = {token.grant.device for token in self._store.tokens.all(now_ns) if token.grant.device}
            if admitted != self._seen or abs(now_ns - self._listened_ns) > LISTEN_EVERY:
                self._follow(settings, admitted, now_ns)
                self._seen, self._listened_ns = admitted, now_ns
            while self._leaving and abs(now_ns - self._leaving[0][0]) > LAST_CALL:
                self._retire_stragglers(*self._leaving[0])
                del self._leaving[0]

    def _follow(self, settings: SiteSettings, admitted: Collection[str], now_ns: int) -> None:
        before, hubs = self._known, settings[SourcesConfig].hubs
        brought_by = self._brought_by(hubs)
        brought = (device for device, hub in brought_by.items() if hub in hubs)
        feeds = frozenset([*settings.feeds, *map(Feed, admitted), *map(Feed, brought)])
        # A device may have come since the last review, through a hub that is gone by now.
        gone_hubs = before.hubs.keys() - hubs.keys()
        stranded = {Feed(device) for device, hub in brought_by.items() if hub in gone_hubs}
        present, earlier = _names(feeds), _names(before.feeds) | stranded
        renamed = self._rename(before.feeds - feeds, feeds - before.feeds, present, earlier)
        now_sent_otherwise = map(Feed, before.brought_by.keys() - brought_by.keys())
        left = (earlier - present - renamed).difference(now_sent_otherwise)
        gone = (before.gone | left) - present
        self._dismiss_elsewhere({one.device for one in left} & brought_by.keys())
        self._dismiss(left, present, now_ns)
        parts_gone = self._series_of(one for one in gone if one.metric)
        if back := self._series_of(before.gone & present) - parts_gone:
            self._store.journal.append(Awaited(tuple(sorted(back)), at_ns=now_ns)).result()
        if (known := _Known(feeds, gone, renamed, hubs, brought_by)) != before:
            save_note(self._store.database, NOTE, msgspec.json.encode(known))
            self._known = known
        self._senders.clear()

    def _brought_by(self, hubs: dict[str, str]) -> dict[str, str]:
        """A hub that comes as another of its kind goes is that one at a new address, so its devices stay."""
        known = self._known
        olds, news = sorted(known.hubs.keys() - hubs.keys()), sorted(hubs.keys() - known.hubs.keys())
        heirs = {old: new for new, old in paired(olds, news, lambda a, b: known.hubs[a] == hubs[b]).items()}
        if not (ours := {*hubs, *known.hubs, *known.brought_by.values()}):
            return {}
        self._senders |= self._services.hub_messages.take_senders()
        senders = known.brought_by | self._senders
        return {
            device: heirs.get(hub, hub)
            for device, hub in senders.items()
            if hub in ours and (self._index.of_device(device) or self._is_elsewhere(device))
        }

    def _is_elsewhere(self, device: str) -> bool:
        partitions = self._store.partitions
        if device not in self._elsewhere and (home := partitions.home_of(device)) not in (
            None,
            partitions.own,
        ):
            self._elsewhere[device] = home
        return device in self._elsewhere

    def _dismiss_elsewhere(self, devices: Iterable[str]) -> None:
        if foreign := sorted(filter(self._is_elsewhere, devices)):
            self._store.partitions.ask(_Dismiss(foreign), map(self._elsewhere.__getitem__, foreign)).whole()

    def _dismiss_for_a_hub(self, asked: _Dismiss) -> None:
        with self._lock:
            present = _names(self._known.feeds)
            self._dismiss(set(map(Feed, asked.devices)) - present, present, self._services.clock())

    def _rename(
        self, olds: Iterable[Feed], news: Iterable[Feed], present: Collection[Feed], earlier: Collection[Feed]
    ) -> frozenset[Feed]:
        """Have each new feed carry on the one whose mark it has. Return all names that are given up."""
        identity, renamed = self._services.identity, set(self._known.renamed)
        news = sorted(one for one in news if one.mark and _name(one) not in earlier)
        for name in renamed.intersection(map(_name, news)):
            identity.free(name.device, name.metric)
            renamed.remove(name)
        olds = sorted(one for one in olds if _name(one) not in present)
        for new, old in paired(olds, news, lambda old, new: old.mark == new.mark).items():
            if not new.metric:
                is_renamed = rename_device(self._services, old.device, new.device)
            else:
                is_renamed = old.metric != new.metric and rename_series(
                    self._services, Series(old.device, old.metric), Series(new.device, new.metric)
                )
            if is_renamed:
                renamed.add(_name(old))
        return frozenset(renamed)

    def _dismiss(self, left: Collection[Feed], present: Collection[Feed], now_ns: int) -> None:
        if not left:
            return
        fed = {self._device(one.device) for one in present if not one.metric}
        devices = {self._device(one.device) for one in left if not one.metric} - fed
        parts = self._series_of(one for one in left if one.metric)
        parts -= self._series_of(one for one in present if one.metric)
        reasons = {id_: f"{self._index[id_].label} was taken out of the settings." for id_ in parts}
        for id_ in self._series_of(map(Feed, devices)):
            # One that another device's readings were merged into is still expected.
            if fed.isdisjoint(alias.device for alias in self._index[id_].aliases):
                name = self._index[id_].device_title or self._index[id_].device
                reasons[id_] = f"The source or the token of {name} was removed."
        self._retire(reasons)
        self._leaving.append((now_ns, reasons))
        for device in devices:
            self._store.events.offer(Departed(device))

    def _retire_stragglers(self, left_ns: int, reasons: dict[int, str]) -> None:
        heard = self._services.runner.pipeline.rules.heard
        gone = reasons.keys() & self._series_of(self._known.gone)
        self._retire({id_: reasons[id_] for id_ in gone if 0 <= heard(id_)[1] - left_ns <= STRAGGLING})

    def _retire(self, reasons: dict[int, str]) -> None:
        alike: dict[str, list[int]] = {}
        for id_, why in sorted(reasons.items()):
            alike.setdefault(why, []).append(id_)
        for why, ids in alike.items():
            self._services.identity.retire(ids, why)

    def _device(self, name: str) -> str:
        """Return the device under which the readings that are sent under a name are stored."""
        routes = self._index.routes
        device = self._services.settings.carried_on(routes.get(name, name))
        return routes.get(device, device)

    def _series_of(self, feeds: Iterable[Feed]) -> set[int]:
        ids: set[int] = set()
        for feed in feeds:
            if not feed.metric:
                ids.update(self._index.of_device(self._device(feed.device)))
            elif (id_ := self._index.find(Series(self._device(feed.device), feed.metric))) is not None:
                ids.add(id_)
        return ids


def _name(feed: Feed) -> Feed:
    return structs.replace(feed, mark="")


def _names(feeds: Iterable[Feed]) -> frozenset[Feed]:
    return frozenset(map(_name, feeds))
