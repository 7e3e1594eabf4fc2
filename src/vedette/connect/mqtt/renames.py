"""Follows the renames that a hub announces, so that a sensor's history and rules go on under its new name."""

import logging
from collections import deque
from collections.abc import Callable
from functools import partial

import msgspec

from vedette.core.errors import InputError, NotFoundError
from vedette.core.series import Series
from vedette.engine.services import Services
from vedette.formats.dialects.collector import Announcement
from vedette.store.notes import load_json_note, save_note

log = logging.getLogger(__name__)

MAX_ADDRESSES = 10_000
JUST_BEGUN = 3
"""A series with no more readings than this has only what the hub repeated under a new name."""

_NOTE = "hubs' names"


class Renames:
    """A renamed sensor stays the device that it was, and is shown under the new name.

    If it takes a device's own name, it has taken that device's place. The sensor that was there, and was
    renamed to free the name, then becomes a device of its own. So two sensors never share a series.
    """

    def __init__(self, services: Services) -> None:
        self._services, self._index = services, services.store.series
        self._names = load_json_note(services.store.database, _NOTE, dict[str, str])
        """By address, what its hub last called each sensor."""
        self._followed: list[tuple[str, str]] = []
        self._chores: deque[Callable[[], None]] = deque()
        services.events.on(Announcement, self._hear)

    def step(self) -> None:
        """Do what is too slow for the event loop."""
        while self._chores:
            self._chores.popleft()()

    def _hear(self, announced: Announcement) -> None:
        """This runs before the next message is read, which may have the new name already."""
        renames = [
            (self._names.get(address, address), name)
            for address, name in announced.names.items()
            if self._names.get(address) != name
        ]
        if renames:
            self._names = dict([*(self._names | announced.names).items()][-MAX_ADDRESSES:])
            self._followed = renames
            for old, new in renames:
                if not self._lend(old, new):
                    self._take_over(old, new)
            save_note(self._services.store.database, _NOTE, msgspec.json.encode(self._names))
        for old, new in announced.renames:
            if (old, new) not in self._followed and not self._lend(old, new) and self._has_just_begun(new):
                self._chores.append(partial(self._merge, new, old))

    def _lend(self, old: str, new: str) -> bool:
        """Have the new name lead to the sensor's device. Return False if it is another device's own."""
        index, identity = self._index, self._services.identity
        device = index.routes.get(old, old)
        if index.routes.get(new, new) != device:
            if self._is_lent(new):
                identity.unroute([new])
            if index.of_device(new):
                return False
            if index.of_device(device):
                identity.route(new, device)
        self._show(device, new)
        return True

    def _take_over(self, old: str, new: str) -> None:
        routes, in_use = self._index.routes, set(self._names.values())
        holder = routes.get(new, new)
        if displaced := [name for name in in_use if routes.get(name) == holder and self._is_lent(name)]:
            self._services.identity.unroute(displaced)
            self._show(holder, new)
        if old in self._names and self._index.of_device(old):  # It was just paired, and went by its address.
            self._chores.append(partial(self._retire, old, new))

    def _is_lent(self, name: str) -> bool:
        """Return whether a name leads to another device, and not because the two were merged."""
        return name in self._index.routes and not any(
            series.device == name and series.fate and series.fate.into is not None for series in self._index
        )

    def _merge(self, new: str, old: str) -> None:
        """Take in what came under the new name before the rename was announced."""
        if not self._index.of_device(device := self._index.routes.get(old, old)):
            return
        try:
            self._services.identity.merge_device(new, device, is_same_sensor=True)
        except (InputError, NotFoundError) as error:
            log.warning('The rename of "%s" to "%s" is not followed: %s', device, new, error)
        else:
            self._show(device, new)

    def _retire(self, device: str, new: str) -> None:
        self._services.identity.retire(self._index.of_device(device), f'{device} now reports as "{new}".')

    def _show(self, device: str, name: str) -> None:
        """A name in the settings still comes first."""
        for id_ in self._index.of_device(device):
            self._index.describe(Series(*self._index[id_].key, device_title=name))

    def _has_just_begun(self, device: str) -> bool:
        counts = self._services.store.history.current()["count"]
        return all(id_ >= len(counts) or counts[id_] <= JUST_BEGUN for id_ in self._index.of_device(device))
