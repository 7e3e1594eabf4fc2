"""This computer's own readings."""

import asyncio
import platform
from contextlib import suppress
from pathlib import Path

import psutil

from vedette.connect.link import Poller
from vedette.connect.settings import Interval, Name
from vedette.core.settings import Section
from vedette.engine.services import Services

UNITS = {"processor": "%", "memory": "%", "disk": "%", "temperature": "°C", "battery": "%"}
# The processor's own sensor, as Linux names it for Intel, AMD and the Raspberry Pi.
PROCESSOR_CHIPS = ("coretemp", "k10temp", "cpu_thermal")


class ComputerSettings(Section, frozen=True):
    device: Name | None = None
    """By default, its host name."""
    every: Interval = Interval("10s")

    @property
    def label(self) -> str:
        return self.device or platform.node() or "this computer"


class Computer(Poller):
    def __init__(self, services: Services, settings: ComputerSettings) -> None:
        super().__init__(settings.label, settings.every.seconds)
        self._services = services

    async def run(self) -> None:
        psutil.cpu_percent()  # It measures from one call to the next in the same thread.
        await asyncio.sleep(1)
        while True:
            await self.due()
            measured = {"processor": psutil.cpu_percent()}
            measured |= await asyncio.to_thread(_measure, self._services.store.database.path.parent)
            await self._services.messages.take_values(self.name, measured, units=UNITS, sender=self.name)
            self.trouble = None


def _measure(folder: Path) -> dict[str, float]:
    measured = {"memory": psutil.virtual_memory().percent, "disk": psutil.disk_usage(str(folder)).percent}
    # Not every system has these, and psutil then lacks the function or fails in it.
    with suppress(AttributeError, OSError):
        chips = psutil.sensors_temperatures()
        if heats := [sensor.current for chip in PROCESSOR_CHIPS for sensor in chips.get(chip, ())]:
            measured["temperature"] = max(heats)
    with suppress(AttributeError, OSError):
        if battery := psutil.sensors_battery():
            measured["battery"] = battery.percent
            if battery.power_plugged is not None:
                measured["mains"] = battery.power_plugged
    return measured
