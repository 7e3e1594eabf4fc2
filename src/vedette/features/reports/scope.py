"""The devices that a report is about."""

from typing import NamedTuple

from vedette.core.patterns import fits
from vedette.engine.services import Services


class Scope(NamedTuple):
    """Patterns, as a channel has them."""

    device: str = "*"
    place: str = "*"

    @property
    def name(self) -> str:
        """Return what sets it apart from the whole site, if anything does."""
        return ", ".join(pattern for pattern in (self.place, self.device) if pattern != "*")

    def has(self, services: Services, device: str) -> bool:
        if not services.store.series.goes_by(device, self.device):
            return False
        return self.place == "*" or fits(services.of_device(device).place or "", self.place)
