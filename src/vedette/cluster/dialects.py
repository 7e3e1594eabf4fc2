"""Has every front end know what one has learned from devices, so that all name a reading alike."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
import sqlalchemy as sa

from vedette.cluster.broadcasts import Broadcast
from vedette.cluster.cluster import Cluster
from vedette.cluster.shared_map import CatchingUp, load_part
from vedette.engine.services import FrontServices
from vedette.formats.dialects.lessons import Description, Lesson, Sensor
from vedette.formats.dialects.naming import MAX_DESCRIPTIONS
from vedette.store import schema
from vedette.store.broker_log import Key

DESCRIPTION = "description"

_row = schema.series.c
_decode = msgspec.msgpack.Decoder(Lesson).decode


class SharedLessons:
    """Lives on the event loop. A sensor needs no storing, since the catalogs have its series."""

    def __init__(self, services: FrontServices, cluster: Cluster) -> None:
        self._messages, self._cluster = services.messages, cluster
        self._news = Broadcast[Lesson](cluster.streams, "lessons", Lesson)
        self._catching_up = CatchingUp(services.messages, self._load, self._take_up)
        self._described: dict[Key, None] = {}
        """The keys that are stored, oldest first."""
        services.store.events.on(Description, self._tell)
        services.store.events.on(Sensor, self._tell)

    @asynccontextmanager
    async def sharing(self) -> AsyncIterator[None]:
        async with self._news.listening(self._learn, self._catching_up.begin):
            self._take_up(await asyncio.to_thread(self._load))
            yield

    def _tell(self, lesson: Lesson) -> None:
        self._news.send(lesson)
        if isinstance(lesson, Description):
            self._messages.keep({self._note(lesson): lesson})
            if len(self._described) > MAX_DESCRIPTIONS:
                del self._described[oldest := next(iter(self._described))]
                self._messages.keep({oldest: None})

    def _learn(self, lesson: Lesson) -> None:
        if isinstance(lesson, Description):
            self._note(lesson)
        self._messages.learn(lesson)

    def _note(self, said: Description) -> Key:
        key = DESCRIPTION, said.device, said.metric
        self._described[key] = None
        self._catching_up.note(key)
        return key

    def _take_up(self, stored: dict[Key, bytes]) -> None:
        for key in stored.keys() - self._catching_up.newer:
            self._learn(_decode(stored[key]))

    def _load(self) -> dict[Key, bytes]:
        sensors = {sensor for partition in self._cluster.partitions for sensor in self._sensors(partition)}
        known: dict[Key, bytes] = {(one.device, one.prefix): msgspec.msgpack.encode(one) for one in sensors}
        return known | load_part(self._cluster.common, DESCRIPTION)

    def _sensors(self, partition: int) -> list[Sensor]:
        """Return a partition's devices, and each prefix like `id-7` under which a hub's sensor may stand."""
        live = _row.fate.is_(None)
        with self._cluster.catalog(partition).read() as connection:
            devices = connection.scalars(sa.select(_row.device).where(live).distinct()).all()
            nested = sa.select(_row.device, _row.metric).where(live, _row.metric.like("%-%.%"))
            return [Sensor(device) for device in devices] + [
                Sensor(device, metric[:end])
                for device, metric in connection.execute(nested)
                for end in range(metric.index("-"), len(metric))
                if metric[end] == "."
            ]
