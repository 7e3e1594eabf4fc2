"""What was refused or set aside lately, and why. Nothing is dropped without a trace here."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from vedette.core.batch import Reject

SOURCES_KEPT = 1000
SAMPLES_KEPT = 20


@dataclass
class Tally:
    count: int = 0
    latest: deque[tuple[int, Reject]] = field(default_factory=lambda: deque(maxlen=SAMPLES_KEPT))
    """Each with the time of its arrival."""


class Rejects:
    """Counts since the server started, by sender. Usable from any thread."""

    def __init__(self) -> None:
        self.total = 0
        self._tallies: dict[str, Tally] = {}
        self._lock = threading.Lock()

    def add(self, source: str, samples: Sequence[Reject], count: int, now_ns: int) -> None:
        with self._lock:
            tally = self._tallies[source] = self._tallies.pop(source, Tally())
            tally.count += count
            tally.latest.extend((now_ns, sample) for sample in samples)
            self.total += count
            if len(self._tallies) > SOURCES_KEPT:
                del self._tallies[next(iter(self._tallies))]

    def by_source(self) -> dict[str, Tally]:
        """The latest sender first."""
        with self._lock:
            return {source: Tally(t.count, t.latest.copy()) for source, t in reversed(self._tallies.items())}
