"""Arrays that may be larger than the memory, and the ways to work on them a piece at a time.

A paged array is an ordinary NumPy array that lies in a mapped file. Anything can be done with it, but each
page that is touched then stays in the process. The functions here hand the pages back after each piece. They
take arrays in memory too, and what they make of those is in memory as well.
"""

import errno
import mmap
import os
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from math import prod
from typing import IO, Any, Literal

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import DTypeLike, NDArray

from vedette.core.arrays import Flags, Ints
from vedette.core.scratch import no_room, scratch_disk

Array = NDArray[Any]
Order = Literal["C", "F"]

PIECE = 1 << 18
"""The cells that are worked on at a time."""
HELD_BYTES = 1 << 22
"""An array up to this size isn't worth a file."""
_MAPPED_AT_ONCE = 1 << 21
"""A system that is asked for one page may map its neighbours too, up to a huge page."""
_SORTED_PIECES = 4
_BUCKETS = 127


class _Mapping(mmap.mmap):
    """A shared mapping, whose pages can be dropped from the process without losing what was written."""

    address: int


def allocate(shape: int | tuple[int, ...], dtype: DTypeLike, order: Order = "C") -> Array:
    """Return zeros, in a file without a name if they are many. It goes when the array does."""
    shape = (shape,) if isinstance(shape, int) else shape
    if (size := prod(shape) * np.dtype(dtype).itemsize) <= HELD_BYTES:
        return np.zeros(shape, dtype, order)
    with _needing_room(), tempfile.TemporaryFile(dir=scratch_disk()) as file:
        _reserve(file, size)
        return mapped(file, 0, shape, dtype, order)


def _reserve(file: IO[bytes], size: int) -> None:
    """Take a file's room beforehand, since a mapping that finds the disk full kills the process."""
    if hasattr(os, "posix_fallocate"):  # macOS and Windows lack it, and some file systems refuse it.
        try:
            os.posix_fallocate(file.fileno(), 0, size)
            return
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
                raise
    for start in range(0, size, _MAPPED_AT_ONCE):
        file.write(bytes(min(_MAPPED_AT_ONCE, size - start)))
    file.flush()


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise no_room(str(error.strerror)) from error


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries once more to write what a full disk has refused.
        file.close()


class Growing:
    """Collects an array whose length isn't known beforehand."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._file = tempfile.SpooledTemporaryFile(HELD_BYTES + 1, dir=str(scratch_disk()))  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)

    def extend(self, part: Array) -> None:
        with _needing_room():
            self._file.write(np.ascontiguousarray(part, self._dtype).data)
            self._file.flush()

    def whole(self) -> Array:
        """Return all that was collected. Nothing may be added afterwards."""
        size = self._file.tell()
        self._file.seek(0)
        if size <= HELD_BYTES:
            return np.frombuffer(bytearray(self._file.read()), self._dtype)
        return mapped(self._file, 0, (size // self._dtype.itemsize,), self._dtype, "C")


def beside(other: Array, shape: int | tuple[int, ...], dtype: DTypeLike, order: Order = "C") -> Array:
    """Return zeros, which are paged only if the other array is."""
    return allocate(shape, dtype, order) if _mapping_of(other) else np.zeros(shape, dtype, order)


def mapped(file: IO[bytes], offset: int, shape: tuple[int, ...], dtype: DTypeLike, order: Order) -> Array:
    """Return the array that lies in a file. It outlives the file's closing."""
    mapping = _Mapping(file.fileno(), 0, access=mmap.ACCESS_WRITE if file.writable() else mmap.ACCESS_READ)
    mapping.address = np.frombuffer(mapping, np.uint8).ctypes.data
    return np.ndarray(shape, dtype, mapping, offset, order=order)


def release(*parts: Array) -> None:
    """Hand back the pages under these parts of arrays. Nothing is lost."""
    for part in parts:
        if part.size and (mapping := _mapping_of(part)) and hasattr(mapping, "madvise"):
            is_by_columns = part.ndim == 2 and part.strides[1] > part.strides[0]
            for low, high in map(byte_bounds, part.T if is_by_columns else [part]):
                start = max(0, (low - mapping.address) // _MAPPED_AT_ONCE - 1) * _MAPPED_AT_ONCE
                mapping.madvise(mmap.MADV_DONTNEED, start, high - mapping.address - start + _MAPPED_AT_ONCE)


def spans(*arrays: Array, cells: int | None = None) -> Iterator[slice]:
    """Cut the rows of arrays of one length into pieces, and release each when the next is asked for."""
    length, step = len(arrays[0]), _rows_in(cells or PIECE, *arrays)
    for start in range(0, length, step):
        rows = slice(start, min(start + step, length))
        try:
            yield rows
        finally:
            release(*(array[rows] for array in arrays))


def pieces(*arrays: Array) -> Iterator[list[Array]]:
    """Yield the same rows of each array, as views that may be written to."""
    for rows in spans(*arrays):
        yield [array[rows] for array in arrays]


def between(edges: Ints, *arrays: Array) -> Iterator[Ints]:
    """Cut rising row numbers into lists that span about a piece. Each begins with the last one's end."""
    cuts = np.union1d([0, len(edges) - 1], np.flatnonzero(np.diff(edges // PIECE)) + 1)
    for first, last in pairwise(cuts):
        yield edges[first : last + 1]
        release(*(array[edges[first] : edges[last]] for array in arrays))


def full_like(other: Array, value: np.generic) -> Array:
    """Return an array of one value and of the other's shape, in which each column lies in one stretch."""
    full = beside(other, other.shape, value.dtype, "F")
    for (part,) in pieces(full.ravel("F")):
        part[...] = value
    return full


def numbered(length: int) -> Ints:
    """Return 0, 1, 2 and so on."""
    numbers = allocate(length, np.int64)
    for rows in spans(numbers):
        numbers[rows] = np.arange(rows.start, rows.stop)
    return numbers


def computed(function: Callable[..., Array], *arrays: Array, out: Array | None = None) -> Array:
    """Return `function(*arrays)`, for a function that goes row by row."""
    if out is None:
        out = _like(function(*(array[:0] for array in arrays)), len(arrays[0]), *arrays)
    for result, *parts in pieces(out, *arrays):
        result[...] = function(*parts)
    return out


def count_of(test: Callable[..., Flags], *arrays: Array) -> int:
    return sum(int(np.count_nonzero(test(*parts))) for parts in pieces(*arrays))


def first_row(test: Callable[..., Flags], *arrays: Array) -> int | None:
    for rows in spans(*arrays):
        if (passed := test(*(array[rows] for array in arrays))).any():
            return int(rows.start + passed.argmax())
    return None


def rows_where(test: Callable[..., Flags], *arrays: Array) -> Ints:
    """Return the numbers of the rows that pass a test, which few should."""
    found = (rows.start + np.flatnonzero(test(*(array[rows] for array in arrays))) for rows in spans(*arrays))
    return np.concatenate([np.zeros(0, np.int64), *found])


def anywhere(test: Callable[..., Flags], *arrays: Array) -> bool:
    return any(test(*parts).any() for parts in pieces(*arrays))


def extremes(array: Array) -> tuple[Any, Any]:
    """Return the least and the greatest value of an array that is not empty."""
    lows, highs = zip(*((part.min(), part.max()) for (part,) in pieces(array)), strict=True)
    return np.min(lows), np.max(highs)


def tally(codes: Array, length: int) -> Ints:
    """Return how often each number below `length` comes."""
    counts = np.zeros(length, np.int64)
    for (part,) in pieces(codes):
        counts += np.bincount(part, minlength=length)
    return counts


def selected(wanted: Flags, *arrays: Array) -> list[Array]:
    """Return the wanted rows of each array. If all are wanted, these are the arrays themselves."""
    if (length := count_of(np.asarray, wanted)) == len(wanted):
        return list(arrays)
    results, done = [_like(array, length, wanted, *arrays) for array in arrays], 0
    for flags, *parts in pieces(wanted, *arrays):
        rows = slice(done, done := done + int(np.count_nonzero(flags)))
        for result, part in zip(results, parts, strict=True):
            result[rows] = part[flags]
            release(result[rows])
    return results


def put_back(array: Array, wanted: Flags, values: Array) -> None:
    """Do `array[wanted] = values`."""
    done = 0
    for part, flags in pieces(array, wanted):
        part[flags] = given = values[done : (done := done + int(np.count_nonzero(flags)))]
        release(given)


def taken(array: Array, rows: Ints) -> Array:
    """Return `array[rows]`, for few enough rows that the result fits in memory."""
    result = np.empty(len(rows), array.dtype)
    for places in _by_piece(array, rows):
        result[places] = array[rows[places]]
    return result


def add_at(array: Array, rows: Ints, amount: int) -> None:
    for places in _by_piece(array, rows):
        array[rows[places]] += amount


def searched(rising: Array, values: Array) -> Ints:
    """Return `np.searchsorted(rising, values)`."""
    order, places, done = np.argsort(values), np.full(len(values), len(rising)), 0
    values = values[order]
    while done < len(values) and (start := np.searchsorted(rising, values[done])) < len(rising):
        piece = rising[start : start + PIECE]
        within = slice(done, done := int(np.searchsorted(values, piece[-1], "right")))
        places[order[within]] = start + np.searchsorted(piece, values[within])
        release(rising)
    return places


def put_cells(tables: Sequence[Array], cells: Ints, values: Sequence[Array]) -> None:
    """Do `table.flat[cells] = values` for tables from `full_like`, and rising cells within about a piece."""
    if len(cells):
        length, width = tables[0].shape
        rows = cells // width
        by_columns = (cells - rows * width) * length + rows
        for table, own in zip(tables, values, strict=True):
            table.ravel("F")[by_columns] = own
            release(table[rows[0] : rows[-1] + 1])


def is_sorted(keys: Array) -> bool:
    return not anywhere(np.less, keys[1:], keys[:-1])


def sorted_by(keys: Array, *arrays: Array) -> list[Array]:
    """Return whole numbers, and the rows of the arrays, in the stable order of those numbers.

    Rows that don't fit in memory are dealt into ranges of keys, and each range is sorted in the same way.
    """
    arrays = (keys, *arrays)
    if is_sorted(keys):
        return list(arrays)
    results = [_like(array, len(keys), *arrays) for array in arrays]
    _sort(list(arrays), results)
    return results


def _sort(arrays: list[Array], results: list[Array]) -> None:
    keys, held = arrays[0], _SORTED_PIECES * PIECE
    if len(keys) <= _rows_in(held, *arrays):
        order = np.argsort(keys, kind="stable")
        for array, result in zip(arrays, results, strict=True):
            result[...] = array[order]
            release(array, result)
        return
    if arrays is results:
        arrays = [computed(np.asarray, array) for array in arrays]
    bounds = _deal(arrays, results, held)
    del arrays
    for rows in map(slice, bounds[:-1], bounds[1:]):
        if not is_sorted(results[0][rows]):
            bucket = [result[rows] for result in results]
            _sort(bucket, bucket)


def _deal(arrays: list[Array], results: list[Array], held: int) -> Ints:
    """Copy the rows into consecutive ranges of keys, in their order. Returns where the ranges meet."""
    keys = arrays[0]
    buckets = min(_BUCKETS, 1 + 2 * len(keys) // _rows_in(held, *arrays))
    sample = np.sort(taken(keys, np.random.default_rng(0).integers(0, len(keys), 32 * buckets)))[16::32]
    # A key that comes often gets a range to itself, so each round makes progress.
    edges = np.union1d(sample, sample + 1)
    ranges = computed(lambda part: np.asarray(edges.searchsorted(part, "right"), np.uint8), keys)
    bounds = np.append(0, np.cumsum(tally(ranges, len(edges) + 1)))
    for array, result in zip(arrays, results, strict=True):
        free = bounds[:-1].copy()
        for rows in spans(array, ranges, cells=held):
            counts = np.bincount(ranges[rows], minlength=len(free))
            dealt = np.split(array[rows][np.argsort(ranges[rows], kind="stable")], np.cumsum(counts[:-1]))
            for start, part in zip(free, dealt, strict=True):
                (target := result[start : start + len(part)])[...] = part
                release(target)
            free += counts
    return bounds


def _by_piece(array: Array, rows: Ints) -> Iterator[Ints]:
    """Yield the places among `rows` of those that lie in one piece of the array after the other."""
    order, step = np.argsort(rows), _rows_in(PIECE, array)
    for places in np.split(order, np.flatnonzero(np.diff(rows[order] // step)) + 1) if len(rows) else ():
        yield places
        release(array[rows[places[0]] : rows[places[-1]] + 1])


def _rows_in(cells: int, *arrays: Array) -> int:
    return max(1, cells // max(1, *(prod(array.shape[1:]) for array in arrays)))


def _like(model: Array, length: int, *sources: Array) -> Array:
    home = next(filter(_mapping_of, sources), model)
    return beside(home, (length, *model.shape[1:]), model.dtype)


def _mapping_of(array: Any) -> _Mapping | None:
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, _Mapping) else None
