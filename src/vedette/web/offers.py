"""The merges that are on offer, kept for a while so that a live page stays cheap."""

import threading
import time
from collections.abc import Collection
from typing import Annotated, NamedTuple

import numpy as np
from fastapi import Depends, Request

from vedette.core.series import Series
from vedette.detect.settings import HEARTBEAT
from vedette.engine.services import Services
from vedette.store import likeness
from vedette.web.pages.gauges import Moment
from vedette.web.pages.survey import KEPT_S, TIME_SHARE
from vedette.web.replies import link


class ShownOffer(NamedTuple):
    offer: likeness.Offer
    """Its series have the site's ids."""
    source: str
    into: str
    """The names that people know the two by."""
    devices: set[str]
    address: str
    """The page on which the merge is made."""


class Offers:
    """Any thread may use it."""

    def __init__(self, services: Services) -> None:
        self._services, self._index = services, services.store.series
        self._lock = threading.Lock()
        self._offers: list[ShownOffer] = []
        self._revision, self._expires_s = -1, 0.0

    def current(self) -> list[ShownOffer]:
        with self._lock:
            started_s = time.monotonic()
            if self._revision != self._index.revision or started_s > self._expires_s:
                self._revision = self._index.revision
                found = likeness.find_offers(self._services.store, self._quiet())
                self._offers = list(map(self._shown, found))
                self._expires_s = started_s + max(KEPT_S, (time.monotonic() - started_s) / TIME_SHARE)
            return self._offers

    def about(self, devices: Collection[str]) -> list[ShownOffer]:
        return [one for one in self.current() if not one.devices.isdisjoint(devices)]

    def decline(self, source: int | str, into: int | str) -> None:
        store = self._services.store
        own = [store.partitions.local_id(one) if isinstance(one, int) else one for one in (source, into)]
        with self._lock:
            likeness.decline(store.database, *own)
            self._offers = [one for one in self._offers if one.offer[:2] != (source, into)]

    def _quiet(self) -> list[int]:
        """Return the overdue series, less those of robots, which only wait for the next round."""
        index, stale = self._index, np.flatnonzero(Moment.now(self._services).stale).tolist()
        return [id_ for id_ in stale if index.find(Series(index[id_].device, HEARTBEAT)) is None]

    def _shown(self, offer: likeness.Offer) -> ShownOffer:
        index, both = self._index, offer[:2]
        source, into = (index.title(one) if isinstance(one, str) else index[one].full_caption for one in both)
        kind = "device" if isinstance(offer.into, str) else "series"
        if isinstance(offer.source, int) and isinstance(offer.into, int):
            site_id = self._services.store.partitions.site_id
            offer = offer._replace(source=site_id(offer.source), into=site_id(offer.into))
        query = {kind: offer.into, "with": offer.source, "same": "true" if offer.is_new_id else None}
        devices = {one if isinstance(one, str) else index[one].device for one in both}
        return ShownOffer(offer, source, into, devices, link("/merge", **query))


async def _offers(request: Request) -> Offers:
    offers: Offers = request.app.state.offers
    return offers


TheOffers = Annotated[Offers, Depends(_offers)]
