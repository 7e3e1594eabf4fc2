"""Records as the bytes of a journal row."""

import msgspec
import numpy as np
import zstandard

from vedette.core.batch import Batch, State
from vedette.core.errors import StoreError
from vedette.core.records import AnyEvent, Forwarded, Readings, Record

VERSION = 2
"""In version 1, readings were not compressed."""


class _Columns(msgspec.Struct, array_like=True):
    series: memoryview
    times_ns: memoryview
    values: memoryview
    states: tuple[State, ...]
    arrived_ns: int | None


_KINDS = {kind.__name__: kind for kind in (Readings, Forwarded)}
_decode_columns = msgspec.msgpack.Decoder(_Columns).decode
_decode_event = msgspec.msgpack.Decoder(AnyEvent).decode


def encode(record: Record) -> bytes:
    if not isinstance(record, Readings):
        return msgspec.msgpack.encode(record)
    batch = record.batch
    columns = _Columns(
        batch.series.data, batch.times_ns.data, batch.values.data, record.states, record.arrived_ns
    )
    return zstandard.compress(msgspec.msgpack.encode(columns), level=1)


def decode(kind: str, version: int, body: bytes) -> Record:
    if version > VERSION:
        raise StoreError(
            f"The journal has a record of version {version}, from a newer Vedette. Upgrade Vedette."
        )
    if kind not in _KINDS:
        event: AnyEvent = _decode_event(body)
        return event
    columns = _decode_columns(zstandard.decompress(body) if version > 1 else body)
    batch = Batch.of(
        np.frombuffer(columns.series, "<i4"),
        np.frombuffer(columns.times_ns, "<i8"),
        np.frombuffer(columns.values, "<f8"),
    )
    return _KINDS[kind](batch, columns.states, columns.arrived_ns)
