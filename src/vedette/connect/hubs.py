"""A hub brings devices which the settings don't name. It is a user's broker, or Home Assistant."""

from vedette.core.partitions import SiteQuestion
from vedette.engine.events import BlockArrived
from vedette.settings.ties import Thing

HUBS = Thing("hubs", "")
"""One partition runs them all, so a hub whose address changes is still known for the same."""


class TakeBlock(SiteQuestion[None], frozen=True):
    """Hands a block that a hub has brought to its device's partition, which replies once it is stored."""

    block: BlockArrived
