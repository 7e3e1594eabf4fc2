"""Records as the messages of a stream."""

from collections.abc import Iterator

import msgspec

from vedette.cluster.postgres import storable
from vedette.core.batch import Batch, State
from vedette.core.errors import LimitError
from vedette.core.records import Availability, Forwarded, Readings
from vedette.store import codec

MOST_BYTES = 1_000_000
"""NATS takes a MiB, unless it is told otherwise."""
MOST_STATE_NAME_BYTES = 2600
"""The limit on a state's name together with its device's. PostgreSQL indexes no longer key."""
MOST_STATE_BYTES = MOST_BYTES // 2
_MOST_READINGS = 1 << 16


class StreamMessage(msgspec.Struct, array_like=True):
    written_ns: int
    body: bytes = b""
    """A record, as in a journal's row. Without one, it gives a worker's event its position."""
    describes: bool = False
    """Whether known series have got other units or titles."""
    version: int = codec.VERSION
    kind: str = Readings.__name__
    """The class of the body's record."""

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self)


decode = msgspec.msgpack.Decoder(StreamMessage).decode


def check_state(state: State) -> None:
    """Raise LimitError for a state that no worker could store, since none would get past it in the stream."""
    name = storable(state.device + state.name).encode()
    if len(name) > MOST_STATE_NAME_BYTES or len(storable(state.text).encode()) > MOST_STATE_BYTES:
        raise LimitError(
            f'The state "{state.name[:24]}" is too long for a cluster. The limits are '
            f"{MOST_STATE_NAME_BYTES:,} bytes for its name and {MOST_STATE_BYTES:,} for its text."
        )


def carrying(readings: Readings, now_ns: int, describes: bool = False) -> list[bytes]:
    kind = (Forwarded if isinstance(readings, Forwarded) else Readings).__name__
    return [StreamMessage(now_ns, body, describes, kind=kind).encode() for body in _bodies(readings)]


def telling(said: Availability, now_ns: int) -> bytes:
    return StreamMessage(now_ns, codec.encode(said), kind=Availability.__name__).encode()


def _bodies(readings: Readings) -> Iterator[bytes]:
    batch, states, arrived_ns = readings.batch, readings.states, readings.arrived_ns
    if len(batch) <= _MOST_READINGS:
        body = codec.encode(readings)
        if len(body) <= MOST_BYTES or len(batch) + len(states) == 1:
            yield body
            return
    if len(batch) > 1:  # A state goes with the first reading that is not older.
        first, rest = batch[: len(batch) // 2], batch[len(batch) // 2 :]
        newest_ns = first.times_ns.max()
        early = tuple(state for state in states if state.time_ns <= newest_ns)
        late = tuple(state for state in states if state.time_ns > newest_ns)
    else:
        first, rest, half = Batch.empty(), batch, (len(states) + 1) // 2
        early, late = states[:half], states[half:]
    yield from _bodies(Readings(first, early, arrived_ns))
    yield from _bodies(Readings(rest, late, arrived_ns))
