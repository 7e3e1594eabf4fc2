"""Containers for what watchers learn. They save only what has changed since they last saved."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar

import msgspec
import numpy as np

from vedette.core.arrays import Bytes, Flags, Ids, Structs
from vedette.core.errors import SnapshotError, SnapshotVersionError
from vedette.core.kernels import borrowing
from vedette.core.settings import from_text

T = TypeVar("T")

_PAGE = 64
_LARGE_BYTES, _RESERVED_BYTES = 16 << 20, 1 << 30
_NO_ANNEX = np.dtype([])


class Memory(Protocol):
    def save(self, whole: bool) -> Iterator[tuple[str, bytes]]:
        """Yield named parts: all of them if `whole`, or else those that changed since the last such call."""

    def load(self, parts: Mapping[str, bytes]) -> None:
        """Take the newest version of every part. Raises SnapshotError if they don't fit."""


class Rows:
    """A structured array with a row per series, for kernels to work on. It grows on demand."""

    def __init__(self, dtype: np.dtype[Any], annex: np.dtype[Any] = _NO_ANNEX, /, **initial: float) -> None:
        """A new row is all zeros but for the fields named in `initial`.

        The `annex` is the rest of each row, in an array of its own. It is for fields that stay zero for a
        long time, since the system gives memory only to pages that are written to. Zeros in it are not saved.
        """
        self._blank = np.zeros((), dtype)
        for field, value in initial.items():
            self._blank[field] = value
        self._storage, self._annex_storage = np.zeros(0, dtype), np.zeros(0, annex)
        self._changed = np.zeros(0, np.bool_)
        self.array: Structs = self._storage
        self.annex: Structs = self._annex_storage

    def __len__(self) -> int:
        return len(self.array)

    def edit(self, ids: Ids) -> Structs:
        """Return the whole array, grown to hold `ids`. The caller must write only those rows."""
        if (length := _flag(self._changed, ids)) > len(self.array):
            self._grow(length)
        return self.array

    def reset(self, ids: Ids) -> None:
        self.edit(ids)[ids] = self._blank
        self.annex[ids] = np.zeros((), self.annex.dtype)

    def _grow(self, length: int) -> None:
        known = len(self.array)
        if length <= known:
            return
        if length > len(self._storage):
            self._storage, self._annex_storage = _room_for(length, self.array.dtype, self.annex.dtype)
            _raw(self._storage[:known])[:] = _raw(self.array)
            _fill(_raw(self._annex_storage[:known]), _raw(self.annex))
            self._changed = np.pad(self._changed, (0, len(self._storage) - len(self._changed)))
        if (blank := _raw(self._blank.reshape(1))).any():
            _raw(self._storage[known:length])[:] = blank
        self.array, self.annex = self._storage[:length], self._annex_storage[:length]
        self._changed[known:length] = True

    def save(self, whole: bool) -> Iterator[tuple[str, bytes]]:
        yield "layout", self._layout()
        yield "length", b"%d" % len(self)
        rows = np.arange(len(self)) if whole else np.flatnonzero(self._changed)
        for page in np.unique(rows // _PAGE):
            within = slice(page * _PAGE, (page + 1) * _PAGE)
            content, annex = _raw(self.array[within]), _raw(self.annex[within])
            yield str(page), (content if _is_zero(annex) else np.hstack([content, annex])).tobytes()
        if not whole:
            self._changed[:] = False

    def load(self, parts: Mapping[str, bytes]) -> None:
        if parts.get("layout") != self._layout():
            raise SnapshotVersionError("its layout is that of another version")
        try:
            self._grow(length := int(parts["length"]))
            for start in range(0, length, _PAGE):
                within = slice(start, min(start + _PAGE, length))
                rows, annex = _raw(self.array[within]), _raw(self.annex[within])
                page = np.frombuffer(parts[str(start // _PAGE)], np.uint8).reshape(len(rows), -1)
                front, rest = np.hsplit(page, [self.array.itemsize])
                rows[:] = front.reshape(rows.shape)
                _fill(annex, rest.reshape(annex.shape) if rest.size else np.zeros(1, np.uint8))
        except (KeyError, ValueError) as error:
            raise SnapshotError("a part of it is missing") from error

    def _layout(self) -> bytes:
        return msgspec.json.encode(self.array.dtype.descr + self.annex.dtype.descr)


class Notes(Generic[T]):
    """A small Python value of a type that msgspec can encode. Change `value` freely."""

    def __init__(self, type_: type[T], value: T) -> None:
        self._type = type_
        self._saved = b""
        self.value = value

    def save(self, whole: bool) -> Iterator[tuple[str, bytes]]:
        encoded = msgspec.msgpack.encode(self.value, enc_hook=str)
        if whole or encoded != self._saved:
            yield "value", encoded
        if not whole:
            self._saved = encoded

    def load(self, parts: Mapping[str, bytes]) -> None:
        try:
            self.value = msgspec.msgpack.decode(parts["value"], type=self._type, dec_hook=from_text)
        except (KeyError, msgspec.DecodeError) as error:
            raise SnapshotVersionError("its layout is that of another version") from error


def _room_for(length: int, *dtypes: np.dtype[Any]) -> list[Structs]:
    """Allocate zeros with room to spare: growing holds a large array twice, and unwritten zeros are free."""
    spare, row_bytes = length // 2, sum(dtype.itemsize for dtype in dtypes)
    if length * row_bytes > _LARGE_BYTES:
        with suppress(MemoryError):  # A small computer may refuse to promise so much.
            return [np.zeros(length + max(spare, _RESERVED_BYTES // row_bytes), dtype) for dtype in dtypes]
    return [np.zeros(length + spare, dtype) for dtype in dtypes]


def _is_zero(content: Bytes) -> bool:
    return not content.max(initial=0)  # Several times as quick as `any`.


def _fill(rows: Bytes, content: Bytes) -> None:
    """Write to the rows, unless that would only put zeros over zeros, and so take memory for nothing."""
    if not (_is_zero(content) and _is_zero(rows)):
        rows[:] = content


def _raw(rows: Structs) -> Bytes:
    """View the rows as bytes. NumPy copies structured ones field by field, which is many times slower."""
    return rows.view(np.uint8).reshape(len(rows), rows.itemsize)


@borrowing
def _flag(flags: Flags, ids: Ids) -> int:
    """Flag the rows that there is room for, and return the length that all the ids would need."""
    length = 0
    for id_ in ids:
        length = max(length, id_ + 1)
        if id_ < len(flags):
            flags[np.uint32(id_)] = True
    return length
