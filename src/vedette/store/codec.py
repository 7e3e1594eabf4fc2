"""Records as the bytes of a journal row."""

import msgspec
import numpy as np
import zstandard

from vedette.core.arrays import Floats, Ids
from vedette.core.batch import Batch, State
from vedette.core.errors import StoreError
from vedette.core.records import AnyEvent, Continued, Forwarded, Readings, Record

VERSION = 3
"""In version 1, readings were not compressed. In version 2, they were never packed."""
MANY = 2000
"""From this many readings on, packing them takes less time than it saves the compression."""

_TINY_BYTES = 100  # Compressing so few saves none.
_SCALE, _LARGEST = 1000.0, 2e6
_NOT_WHOLE = -(2**31)
_SAMPLE_STEP = 97  # A prime, so that it meets every field of a repeating line.


class _Columns(msgspec.Struct, array_like=True, omit_defaults=True):
    series: memoryview
    times_ns: memoryview
    values: memoryview
    states: tuple[State, ...]
    arrived_ns: int | None
    thousandths: memoryview | None = None
    """If there are any, the readings are packed."""


_KINDS = {kind.__name__: kind for kind in (Readings, Continued, Forwarded)}
_decode_columns = msgspec.msgpack.Decoder(_Columns).decode
_decode_event = msgspec.msgpack.Decoder(AnyEvent).decode


def encode(record: Record) -> bytes:
    if not isinstance(record, Readings):
        return msgspec.msgpack.encode(record)
    batch, thousandths = _pack(record.batch) if _is_worth_packing(record.batch) else (record.batch, None)
    columns = _Columns(
        batch.series.data,
        batch.times_ns.data,
        batch.values.data,
        record.states,
        record.arrived_ns,
        thousandths,
    )
    plain = msgspec.msgpack.encode(columns)
    return plain if len(plain) < _TINY_BYTES else zstandard.compress(plain, level=1)


def decode(kind: str, version: int, body: bytes) -> Record:
    if version > VERSION:
        raise StoreError(
            f"The journal has a record of version {version}, from a newer Vedette. Upgrade Vedette."
        )
    if kind not in _KINDS:
        event: AnyEvent = _decode_event(body)
        return event
    columns = _decode_columns(zstandard.decompress(body) if body.startswith(zstandard.FRAME_HEADER) else body)
    batch = Batch.of(
        np.frombuffer(columns.series, "<i4"),
        np.frombuffer(columns.times_ns, "<i8"),
        np.frombuffer(columns.values, "<f8"),
    )
    if columns.thousandths is not None:
        batch = _unpack(batch, np.frombuffer(columns.thousandths, "<i4"))
    return _KINDS[kind](batch, columns.states, columns.arrived_ns)


def _is_worth_packing(batch: Batch) -> bool:
    if len(batch) < MANY:
        return False
    return bool((_in_thousandths(batch.values[::_SAMPLE_STEP]) != _NOT_WHOLE).mean() > 0.5)


def _in_thousandths(values: Floats) -> Ids:
    """Return the whole numbers that give the values back, bit for bit, and _NOT_WHOLE where there is none."""
    whole: Ids = np.rint(values.clip(-_LARGEST, _LARGEST) * _SCALE).astype(np.int32)
    whole[(whole / _SCALE).view(np.int64) != values.view(np.int64)] = _NOT_WHOLE
    return whole


def _pack(batch: Batch) -> tuple[Batch, memoryview]:
    """Return the steps of the ids and times with the values that are no thousandths, and the thousandths."""
    thousandths = _in_thousandths(batch.values)
    series, times_ns = batch.series.copy(), batch.times_ns.copy()
    series[1:] -= batch.series[:-1]
    times_ns[1:] -= batch.times_ns[:-1]
    return Batch(series, times_ns, batch.values[thousandths == _NOT_WHOLE]), thousandths.data


def _unpack(packed: Batch, thousandths: Ids) -> Batch:
    values = thousandths / _SCALE
    values[thousandths == _NOT_WHOLE] = packed.values
    return Batch(packed.series.cumsum(dtype=np.int32), packed.times_ns.cumsum(), values)
