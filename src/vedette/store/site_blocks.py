"""Finds photos and other blocks, whichever of a site's partitions has them."""

from itertools import chain
from typing import Literal

from vedette.core.partitions import SiteQuestion
from vedette.store.blocks import Block, Kind, Search
from vedette.store.store import Store

Field = Literal["device", "place", "view"]


class _Has(SiteQuestion[bool], frozen=True):
    id: str


class _Find(SiteQuestion[tuple[list[Block], int]], frozen=True):
    search: Search
    limit: int
    offset: int


class _Names(SiteQuestion[list[str]], frozen=True):
    kind: Kind
    field: Field


class SiteBlocks:
    """Any call may wait. One that needs a partition which doesn't answer raises BusyError."""

    def __init__(self, store: Store) -> None:
        self._partitions, media = store.partitions, store.media
        self._partitions.on(_Has, lambda asked: media.get(asked.id) is not None)
        self._partitions.on(_Names, lambda asked: media.names(asked.kind, asked.field))
        self._partitions.on(
            _Find,
            lambda asked: (media.search(asked.search, asked.limit, asked.offset), media.count(asked.search)),
        )

    def require(self, id_: str) -> None:
        """Have the request sent to the partition that has the block, if any has."""
        self._partitions.require_holder(_Has(id_))

    def search(self, search: Search, limit: int, offset: int = 0) -> tuple[list[Block], int]:
        """Return some of the blocks that match, newest first, and how many there are."""
        among = self._among(search)
        skipped = offset if len(among) == 1 else 0
        replies = self._partitions.ask(_Find(search, offset + limit - skipped, skipped), among).whole()
        found = sorted(chain.from_iterable(blocks for blocks, _ in replies), key=lambda one: -one.time_ns)
        return found[offset - skipped :][:limit], sum(count for _, count in replies)

    def holders(self, search: Search) -> list[int]:
        """Return the partitions that have blocks which match."""
        counts = self._partitions.ask(_Find(search, 1, 0), among := self._among(search)).whole()
        return [partition for partition, (_, count) in zip(among, counts, strict=True) if count]

    def names(self, kind: Kind, field: Field) -> list[str]:
        return sorted(set(chain.from_iterable(self._partitions.ask(_Names(kind, field)).whole())))

    def _among(self, search: Search) -> list[int]:
        home = self._partitions.home_of(search.device) if search.device else None
        return list(range(self._partitions.count)) if home is None else [home]
