"""What may come next on a site."""

from collections.abc import Callable
from zoneinfo import ZoneInfo

from vedette.core.times import DAY, HOUR
from vedette.learn.outlook.context import Trouble
from vedette.learn.outlook.network import FEWEST_ONSETS, REMEMBERED, Chance, Network
from vedette.store.catalog import latest_states
from vedette.store.store import Store


class Outlook:
    """One thread calls `step`, and any may ask for `chances`."""

    def __init__(self, store: Store, clock: Callable[[], int], zone: Callable[[], ZoneInfo]) -> None:
        self._store = store
        self._clock = clock
        self._zone = zone
        self._network: Network | None = None
        self._learned_from: tuple[list[Trouble], int] | None = None

    def step(self) -> None:
        """Learn the network anew if the troubles have changed, and once an hour."""
        names, now_ns = self._store.names, self._clock()
        troubles = names.troubles(now_ns - REMEMBERED)
        if len(troubles) < FEWEST_ONSETS:
            self._network = self._learned_from = None
        elif (troubles, now_ns // HOUR) != self._learned_from:
            self._network = Network(troubles, names.modes(now_ns - REMEMBERED), now_ns, self._zone())
            self._learned_from = troubles, now_ns // HOUR

    def chances(self) -> list[Chance]:
        """As of now. What has only just begun has no name yet, so a suggested one stands in."""
        network, now_ns = self._network, self._clock()
        if network is None or not network.nodes:
            return []
        recent = self._store.names.troubles(now_ns - DAY, suggested=True)
        return network.chances(recent, latest_states(self._store.database), now_ns)
