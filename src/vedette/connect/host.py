"""This computer's own readings."""

import asyncio
import platform
from pathlib import Path

import psutil

from vedette.core.batch import NO_TIME, Batch, Parsed
from vedette.core.series import Series
from vedette.engine.site import Site


class Host:
    def __init__(self, site: Site, every_s: float, device: str | None = None) -> None:
        self.name = device or platform.node() or "this computer"
        self._site = site
        self._every_s = every_s

    async def run(self) -> None:
        psutil.cpu_percent()  # It measures from one call to the next.
        while True:
            await asyncio.sleep(self._every_s)
            measured = _measure(self._site.store.database.path.parent)
            ids = [self._site.store.series.add(Series(self.name, metric, unit="%")) for metric in measured]
            batch = Batch.of(ids, [NO_TIME] * len(ids), list(measured.values()))
            await asyncio.wrap_future(self._site.intake.submit(Parsed(batch), self.name))


def _measure(folder: Path) -> dict[str, float]:
    return {
        "processor": psutil.cpu_percent(),
        "memory": psutil.virtual_memory().percent,
        "disk": psutil.disk_usage(str(folder)).percent,
    }
