"""Everything that can change a watcher. The same records in the same order give the same findings."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from vedette.core.batch import Batch, State
from vedette.core.findings import Finding


@dataclass(frozen=True, slots=True)
class Readings:
    """Measurements that arrived together."""

    batch: Batch
    states: tuple[State, ...] = ()
    arrived_ns: int | None = None
    """None if they came from a file or an array, so that no more are expected."""


@dataclass(frozen=True, slots=True)
class Forwarded(Readings):
    """Readings from another site, which has judged them. They are stored, and no watcher gets them."""


@dataclass(frozen=True, slots=True)
class Continued(Readings):
    """Readings that were stored by themselves, and are scored as one with the record before them."""


def with_states(batches: Iterable[Batch], states: Sequence[State]) -> Iterator[Readings]:
    """Yield each batch as a record, with the states up to its end. Both must be in order of time."""
    told = 0
    for batch in batches:
        due = bisect_right(states, batch.times_ns[-1], lo=told, key=lambda state: state.time_ns)
        yield Readings(batch, tuple(states[told:due]))
        told = due
    if rest := states[told:]:
        yield Readings(Batch.empty(), tuple(rest))


class Event(Struct, frozen=True, tag=True, kw_only=True):
    """A record that is not a measurement."""

    at_ns: int = 0


class Tick(Event, frozen=True):
    """A watcher's deadline has come."""


class Started(Event, frozen=True):
    """The server is running again. Nothing could arrive between `down_ns` and `at_ns`."""

    down_ns: int


class Availability(Event, frozen=True):
    """A device, or a gateway on its behalf, says that it is online or offline."""

    device: str
    online: bool
    series: tuple[int, ...]


class Configured(Event, frozen=True):
    """The watchers' settings from here on."""

    settings: dict[str, Any]


class Verdict(Event, frozen=True):
    """A person's answer to an alert. A later one on the same alert replaces it, and None takes it back."""

    alert: str
    finding: Finding
    real: bool | None


class Marked(Event, frozen=True):
    """A person says that a period was normal, or held an event that was missed.

    Watchers get this before they get the period's readings. For a period in the past, `Relearn` follows.
    """

    series: tuple[int, ...]
    start_ns: int
    end_ns: int
    meaning: Literal["normal", "missed"]


class Relearn(Event, frozen=True):
    """Forget what readings taught about these series, and keep verdicts and marks.

    Each series' history, up to its time in `until_ns`, is then fed again.
    """

    series: tuple[int, ...]
    until_ns: tuple[int, ...]


class Retired(Event, frozen=True):
    """No more readings of these series are expected, and their open conditions are dropped."""

    series: tuple[int, ...]
    why: str
    into: int | None = None
    """The series to which their readings go from now on, if any."""


class Awaited(Event, frozen=True):
    """Readings of these series are expected again, if they were retired."""

    series: tuple[int, ...]


AnyEvent = Tick | Started | Availability | Configured | Verdict | Marked | Relearn | Retired | Awaited
Record = Readings | AnyEvent
