"""What was refused, by the whole site. A cluster's front ends leave their part where workers find it."""

from collections import deque
from collections.abc import Iterable

import msgspec
import sqlalchemy as sa
from fastapi import APIRouter, Response

from vedette.core.batch import Reject
from vedette.core.partitions import SiteQuestion
from vedette.core.times import WEEK, to_seconds
from vedette.engine.rejects import SAMPLES_KEPT, Rejects, RejectTally
from vedette.engine.services import FrontServices
from vedette.store import schema
from vedette.store.database import Database
from vedette.store.notes import put_note
from vedette.web.access import TheFrontServices, needs
from vedette.web.replies import json_reply

router = APIRouter(prefix="/api", tags=["Readings"])

_NOTE = "rejects of "
_Tallies = dict[str, tuple[int, list[tuple[int, Reject]]]]


class Refused(msgspec.Struct):
    """What one process has refused since its start."""

    total: int
    tallies: _Tallies

    @classmethod
    def of(cls, rejects: Rejects) -> "Refused":
        tallies = {source: (one.count, list(one.latest)) for source, one in rejects.by_source().items()}
        return cls(rejects.total, tallies)

    @property
    def last_ns(self) -> int:
        return max((latest[-1][0] for _, latest in self.tallies.values()), default=0)


class WhatWasRefused(SiteQuestion[Refused], frozen=True):
    pass


def answer_questions(services: FrontServices) -> None:
    services.store.partitions.on(WhatWasRefused, lambda _: Refused.of(services.intake.rejects))


@router.get("/rejects", dependencies=[needs("view")])
def list_rejects(services: TheFrontServices) -> Response:
    """List what was refused or mended since the start: a count per sender, and the latest cases."""
    return json_reply(
        [
            {
                "source": source,
                "count": tally.count,
                "latest": [
                    {"time": to_seconds(at_ns), **msgspec.structs.asdict(reject)}
                    for at_ns, reject in tally.latest
                ],
            }
            for source, tally in site_rejects(services).items()
        ]
    )


def site_rejects(services: FrontServices) -> dict[str, RejectTally]:
    """Return the tally of each sender, the latest sender first."""
    return _summed([*services.store.partitions.ask(WhatWasRefused()).whole(), *at_front_ends(services)])


def rejects_of(services: FrontServices, device: str) -> RejectTally | None:
    """Return the tally of one of this partition's devices."""
    return _summed([Refused.of(services.intake.rejects), *at_front_ends(services)]).get(device)


def at_front_ends(services: FrontServices) -> list[Refused]:
    if services.store.common is None:
        return []
    with services.store.common.read() as connection:
        return list(_left(connection).values())


class RejectsNote:
    """Keeps a front end's rejects in the cluster's database. Another's are dropped a week after the last."""

    def __init__(self, services: FrontServices, common: Database, process: str) -> None:
        self._services, self._common, self._name = services, common, _NOTE + process
        self._saved = 0, 0

    def save(self) -> None:
        refused, now_ns = Refused.of(self._services.intake.rejects), self._services.clock()
        if (state := (refused.total, refused.last_ns)) != self._saved:
            with self._common.write() as connection:
                old = [name for name, one in _left(connection).items() if one.last_ns < now_ns - WEEK]
                connection.execute(sa.delete(schema.meta).where(schema.meta.c.name.in_(old)))
                put_note(connection, self._name, msgspec.json.encode(refused))
            self._saved = state


def _left(connection: sa.Connection) -> dict[str, Refused]:
    rows = connection.execute(sa.select(schema.meta).where(schema.meta.c.name.startswith(_NOTE)))
    return {row.name: msgspec.json.decode(row.value, type=Refused) for row in rows}


def _summed(parts: Iterable[Refused]) -> dict[str, RejectTally]:
    tallies: dict[str, RejectTally] = {}
    for source, (count, latest) in (pair for part in parts for pair in part.tallies.items()):
        earlier = tallies.get(source, RejectTally())
        both = sorted([*earlier.latest, *latest], key=lambda case: case[0])
        tallies[source] = RejectTally(earlier.count + count, deque(both, SAMPLES_KEPT))
    return dict(sorted(tallies.items(), key=lambda pair: -pair[1].latest[-1][0]))
