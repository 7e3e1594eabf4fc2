"""The writer's care of what is in the store: finding what is lost, and deleting what no round needs."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from vedette.store.bucket import Bucket, Stored
from vedette.store.offsite.packing import Index, chunks_in
from vedette.store.offsite.parts import DamageError, Part, fetch
from vedette.store.offsite.rounds import Chunk, Round, fetch_files, fetch_page

READ_BYTES, READ_PARTS = 16 << 20, 500
"""An audit reads back at most this much, and the next goes on from there."""


class Use(NamedTuple):
    part: Part
    within: str
    chunk: tuple[str, int] | None


class Audit(NamedTuple):
    needed: set[str]
    """The names of all the round's parts."""
    faults: dict[str, str]
    """By the name of each part that is lost, what is wrong with it."""
    spoiled: set[tuple[str, int]]
    """The table and number of each chunk that needs such a part."""
    read_up_to: str


def audit(bucket: Bucket, index: Index, stored: Mapping[str, Stored], read_after: str) -> Audit:
    """Check that the store lists every part of a round, and read some of them back."""
    faults, uses = {}, list[Use]()
    for table, pages in index.items():
        uses += (Use(page.part, f"the index of {table}", None) for page in pages)
        for chunk in chunks_in(pages).values():
            try:
                uses.extend(_uses(bucket, table, chunk))
            except DamageError as error:
                faults[uses[-1].part.name] = str(error)
    named = {use.part.name: use for use in uses}
    turn, room = list[str](), READ_BYTES
    for name in sorted(name for name in named.keys() & stored.keys() if name > read_after):
        if room <= 0 or len(turn) == READ_PARTS:
            break
        turn.append(name)
        room -= stored[name].size
    is_through = room > 0 and len(turn) < READ_PARTS
    faults |= {
        name: f"{name}, a part of {named[name].within}, is missing" for name in named.keys() - stored.keys()
    }
    for name in turn:
        try:
            fetch(bucket, named[name].part, named[name].within)
        except DamageError as error:
            faults[name] = str(error)
    spoiled = {use.chunk for use in uses if use.chunk and use.part.name in faults}
    return Audit(set(named), faults, spoiled, "" if is_through else turn[-1])


def prune(
    bucket: Bucket,
    rounds: Sequence[Stored],
    stored: Mapping[str, Stored],
    keep_ns: int,
    needed: set[str],
    read: Callable[[str], Round | None],
    spared: Container[str],
) -> list[str]:
    """Delete the rounds that were replaced `keep_ns` ago, and return the parts that only those needed.

    `needed` has the newest round's parts. Only the store's clock counts, so a leap of this computer's takes
    no round from a reader.
    """
    until_ns = rounds[-1].time_ns - keep_ns
    outdated = [one.name for one, after in pairwise(rounds) if after.time_ns <= until_ns]
    bucket.delete(gone := [name for name in outdated if name not in spared])
    for name in {one.name for one in rounds[:-1]}.difference(gone):
        if (round_ := read(name)) is None:
            return []  # It is a predecessor's or damaged, so what it needs is unknown until its time is up.
        _add_parts(bucket, round_, needed)
    return [name for name, one in stored.items() if name not in needed and one.time_ns <= until_ns]


def _add_parts(bucket: Bucket, round_: Round, needed: set[str]) -> None:
    """Add a round's parts. What hangs from one that is there already is there too, and is not fetched."""
    for table, pages in round_.pages.items():
        for page in (page for page in pages if page.name not in needed):
            needed.add(page.name)
            with suppress(DamageError):
                for chunk in fetch_page(bucket, page, table):
                    needed.update(part.name for part in chunk.parts)
                    if chunk.files and chunk.files.name not in needed:
                        with suppress(DamageError):
                            needed.update(use.part.name for use in _uses(bucket, table, chunk))


def _uses(bucket: Bucket, table: str, chunk: Chunk) -> Iterator[Use]:
    """Yield a chunk's parts. The list of its files comes just before it is fetched."""
    where = table, chunk.number
    yield from (Use(part, table, where) for part in chunk.parts)
    if chunk.files:
        yield Use(chunk.files, f"the index of {table}", where)
        for name, file in fetch_files(bucket, chunk, table).items():
            yield from (Use(part, name, where) for part in file.parts)
