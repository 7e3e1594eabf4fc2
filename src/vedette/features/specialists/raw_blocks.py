"""Which of the specialists' blocks are stored: one now and then, and those around an incident.

Storing all would wear out a memory card: one vibration sensor sends 2 GB a day.
"""

from collections import deque
from collections.abc import Callable, Mapping
from typing import NamedTuple, get_args

from vedette.alerts.service import Alerts
from vedette.core.errors import NotFoundError
from vedette.core.times import SECOND
from vedette.store.blocks import INCIDENT, Block, Kind, Search
from vedette.store.store import Store

AROUND = 3
"""How many of a device's blocks are kept from before an incident, and as many from after."""
RECENT_BYTES = 64 << 20

_KINDS: list[Kind] = [kind for kind in get_args(Kind) if kind != "photo"]


class RawBlock(NamedTuple):
    kind: str
    device: str
    time_ns: int
    content: bytes
    facts: Mapping[str, str]


class RawBlocks:
    def __init__(self, store: Store, alerts: Alerts, clock: Callable[[], int]) -> None:
        self._store = store
        self._alerts = alerts
        self._clock = clock
        self._recent: dict[str, deque[RawBlock]] = {}
        self._recent_bytes = 0
        self._stored_ns: dict[tuple[str, str], int] = {}
        self._editions: dict[str, int] = {}
        self._owed: dict[str, dict[str, int]] = {}
        """By device and open incident, how many more blocks are to be kept."""
        self._looked_ns = 0

    def offer(self, block: RawBlock, every_ns: int) -> None:
        """Remember a block and store it if it is its turn."""
        self._remember(block)
        for incident, count in (owed := self._owed.get(block.device, {})).items():
            if count:
                self._keep(block, incident)
                owed[incident] = count - 1
        key = block.kind, block.device
        if abs(block.time_ns - self._stored_ns.get(key, 0)) >= every_ns:
            self._put(block)
            self._stored_ns[key] = block.time_ns

    def keep_for_incidents(self, at_once: bool = False) -> None:
        """Look for new or worse incidents. Unless asked to, it looks only once a second."""
        if not at_once and abs(self._clock() - self._looked_ns) < SECOND:
            return
        self._looked_ns, earlier, self._owed = self._clock(), self._owed, {}
        incidents = self._alerts.open_incidents()
        editions = {one.alert: one.edition for each in incidents for one in list(each.members.values())}
        risen = {id_ for id_, edition in editions.items() if edition > self._editions.get(id_, 0)}
        self._editions = editions
        for incident in incidents:
            members = list(incident.members.values())
            for device in {member.device for member in members} & self._recent.keys():
                count = earlier.get(device, {}).get(incident.id)
                if count is None or any(one.alert in risen and one.device == device for one in members):
                    count = None
                    for block in self._recent[device]:
                        self._keep(block, incident.id)
                self._owed.setdefault(device, {})[incident.id] = AROUND if count is None else count

    def of(self, device: str, limit: int, offset: int) -> list[Block]:
        """Return a device's stored blocks, newest first."""
        searches = (Search(kind, device) for kind in _KINDS)
        found = [block for search in searches for block in self._store.media.search(search, offset + limit)]
        return sorted(found, key=lambda block: -block.time_ns)[offset : offset + limit]

    def read(self, id_: str) -> bytes:
        if (block := self._store.media.get(id_)) is None or block.kind not in _KINDS:
            raise NotFoundError(f'There is no block "{id_}".')
        return self._store.media.read(block)

    def _remember(self, block: RawBlock) -> None:
        """Room is made at the cost of the device that has been quiet for longest."""
        recent = self._recent[block.device] = self._recent.pop(block.device, deque())
        recent.append(block)
        self._recent_bytes += len(block.content)
        if len(recent) > AROUND:
            self._recent_bytes -= len(recent.popleft().content)
        for blocks in self._recent.values():
            if self._recent_bytes <= RECENT_BYTES:
                break
            while blocks and self._recent_bytes > RECENT_BYTES:
                self._recent_bytes -= len(blocks.popleft().content)

    def _keep(self, block: RawBlock, incident: str) -> None:
        self._store.media.keep(self._put(block), INCIDENT + incident)

    def _put(self, block: RawBlock) -> str:
        kind: Kind = next((kind for kind in _KINDS if kind == block.kind), "other")
        described = (kind, block.device, block.time_ns, block.content, "application/octet-stream")
        return self._store.media.put(*described, facts=block.facts).id
