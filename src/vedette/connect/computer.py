"""This computer's own readings."""

import asyncio
import platform
from pathlib import Path

import psutil

from vedette.connect.link import Poller
from vedette.core.batch import NO_TIME, Batch, Parsed
from vedette.core.series import Series
from vedette.core.settings import Duration, Section
from vedette.engine.site import Site


class ComputerSettings(Section, frozen=True):
    device: str | None = None
    """By default, its host name."""
    every: Duration = Duration("10s")


class Computer(Poller):
    def __init__(self, site: Site, settings: ComputerSettings) -> None:
        super().__init__(settings.device or platform.node() or "this computer", settings.every.seconds)
        self._site = site

    async def run(self) -> None:
        psutil.cpu_percent()  # It measures from one call to the next.
        await asyncio.sleep(1)
        while True:
            await self.due()
            measured = _measure(self._site.store.database.path.parent)
            ids = [self._site.store.series.add(Series(self.name, metric, unit="%")) for metric in measured]
            batch = Batch.of(ids, [NO_TIME] * len(ids), list(measured.values()))
            await asyncio.wrap_future(self._site.intake.submit(Parsed(batch), self.name))
            self.trouble = None


def _measure(folder: Path) -> dict[str, float]:
    return {
        "processor": psutil.cpu_percent(),
        "memory": psutil.virtual_memory().percent,
        "disk": psutil.disk_usage(str(folder)).percent,
    }
