"""Brings a table to the inboxes of the partitions whose devices it has."""

import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from msgspec import structs

from vedette.core.errors import BusyError, InputError
from vedette.core.partitions import Partitions, SiteQuestion
from vedette.core.table import Table
from vedette.store.inbox import Inbox
from vedette.store.namesakes import Outcome
from vedette.store.scratch import scratch_folder

PIECE_BYTES = 16 << 20
ASK_EVERY_S = 0.1
_CUT_SHORT = "The import was cut short, as a partition changed hands. Importing again is harmless."


class TakePiece(SiteQuestion[None], frozen=True):
    name: str
    offset: int
    content: bytes
    """An empty piece is the last."""


class HowDidItEnd(SiteQuestion[list[Outcome] | None], frozen=True):
    """The reply is None while the table waits."""

    name: str


def answer_questions(inbox: Inbox, partitions: Partitions) -> None:
    def take(piece: TakePiece) -> None:
        if not inbox.put_piece(piece.name, piece.offset, piece.content):
            raise BusyError(_CUT_SHORT)

    def outcomes(asked: HowDidItEnd) -> list[Outcome] | None:
        if (path := inbox.path(asked.name)).exists():
            return None
        reply = msgspec.json.decode(inbox.reply(path), type=list[Outcome] | None)
        if refusal := inbox.refusal(path):
            scope = "The import stopped" if partitions.count > 1 else "Nothing was imported"
            raise InputError(f"{scope}: {refusal}")
        if reply is None:
            raise BusyError(_CUT_SHORT)
        return [_for_the_site(one, partitions) for one in reply]

    partitions.on(TakePiece, take)
    partitions.on(HowDidItEnd, outcomes)


def import_everywhere(table: Table, partitions: Partitions, own: Inbox | None = None) -> list[Outcome]:
    """Return, once all is stored, what became of each series."""
    outcomes: list[Outcome] = []
    for partition, part in _dealt(table, partitions):
        name = (
            own.put(part).name if own and partition == partitions.own else _send(part, partitions, partition)
        )
        while (ended := partitions.ask_one(partition, HowDidItEnd(name))) is None:
            time.sleep(ASK_EVERY_S)
        outcomes += ended
    return outcomes


def _dealt(table: Table, partitions: Partitions) -> Iterator[tuple[int, Table]]:
    devices = {one.device for one in table.series} | {one.device for one in table.states}
    homes = {device: partitions.house(device) for device in sorted(devices)}
    for partition in sorted(set(homes.values())):
        part = table.without(lambda device, _: homes[device] != partition)  # noqa: B023
        has_readings = bool(len(part) and part.series)
        if has_readings:
            yield partition, part
        # A state is stored with the first row that is not older, and that may have been another partition's.
        if late := [one for one in part.states if not has_readings or one.time_ns > part.times_ns[-1]]:
            last_ns = np.array([late[-1].time_ns])
            yield partition, Table([], last_ns, np.full((1, 1), np.nan), np.zeros(1, np.int64), states=late)


def _send(table: Table, partitions: Partitions, partition: int) -> str:
    with scratch_folder(table.values.nbytes + 2 * table.times_ns.nbytes) as folder:
        path: Path = Inbox(folder).put(table)
        with path.open("rb") as file:
            while True:
                offset, content = file.tell(), file.read(PIECE_BYTES)
                partitions.ask_one(partition, TakePiece(path.name, offset, content))
                if not content:
                    return path.name


def _for_the_site(outcome: Outcome, partitions: Partitions) -> Outcome:
    likely = tuple((partitions.site_id(id_), series) for id_, series in outcome.likely)
    return structs.replace(outcome, id=partitions.site_id(outcome.id), likely=likely)
