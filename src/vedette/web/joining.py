"""Makes one list of the partitions' lists. One that would lack a partition is refused with BusyError."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from fastapi import Request, Response
from msgspec import structs

from vedette.core.errors import LimitError
from vedette.core.partitions import Partitions, SiteQuestion
from vedette.web.owners import named_partition
from vedette.web.replies import Page

MOST_INTERLEAVED = 1_000_000

Item = TypeVar("Item")


class Stretch(NamedTuple):
    items: list[Any]
    """As the API shows them."""
    total: int


class Listing(SiteQuestion[Stretch], frozen=True, kw_only=True):
    """Asks for a stretch of a partition's list."""

    offset: int = 0
    limit: int = 0

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.offset : self.offset + self.limit]


def chosen_partitions(request: Request) -> Sequence[int]:
    """Return all partitions, unless the caller has named one."""
    named = named_partition(request)
    return range(_partitions(request).count) if named is None else [named]


def joined(request: Request, question: SiteQuestion[list[Item]]) -> list[Item]:
    lists = _partitions(request).ask(question, chosen_partitions(request)).whole()
    return [item for items in lists for item in items]


def one_after_another(page: Page, listing: Listing) -> Response:
    """Reply with a page of the partitions' lists laid end to end. Each makes only what is shown."""
    items, total = list[Any](), 0
    for partition in chosen_partitions(page.request):
        start, end = (max(0, place - total) for place in (page.offset, page.offset + page.limit))
        asked = structs.replace(listing, offset=start, limit=end - start)
        stretch = _partitions(page.request).ask_one(partition, asked)
        items, total = items + stretch.items, total + stretch.total
    return page.reply(items, total)


def newest_first(page: Page, listing: Listing, *others: Callable[[Any], Stretch]) -> Stretch:
    """Return a page of lists that are each newest first by their items' `time`. `others` are asked too."""
    partitions, chosen = _partitions(page.request), chosen_partitions(page.request)
    if len(chosen) + len(others) == 1:
        return partitions.ask_one(chosen[0], structs.replace(listing, offset=page.offset, limit=page.limit))
    if (end := page.offset + page.limit) > MOST_INTERLEAVED:
        raise LimitError(f"Past the first {MOST_INTERLEAVED:,}, ask for one `partition` at a time.")
    asked = structs.replace(listing, limit=end)
    stretches = [*partitions.ask(asked, chosen).whole(), *(ask(asked) for ask in others)]
    items = by_time(item for one in stretches for item in one.items)
    return Stretch(items[page.offset : end], sum(one.total for one in stretches))


def by_time(items: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(items, key=lambda item: (-item["time"], item.get("id", "")))


def _partitions(request: Request) -> Partitions:
    partitions: Partitions = request.app.state.services.store.partitions
    return partitions
