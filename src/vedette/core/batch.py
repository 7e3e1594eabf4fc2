"""The forms in which measurements travel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final, Self

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from vedette.core.arrays import Flags, Floats, Ids, Ints

NO_TIME = -(2**63)
"""The time of a reading or state that came without one. It is replaced on arrival."""

KEPT_REJECTS = 20

_LAYOUT: Final = ("C_CONTIGUOUS", "ALIGNED", "WRITEABLE")


@dataclass(frozen=True, slots=True)
class Batch:
    """Readings as columns. Values are finite; the arrays are contiguous and writable, but never written."""

    series: Ids
    times_ns: Ints
    values: Floats

    @classmethod
    def of(cls, series: ArrayLike, times_ns: ArrayLike, values: ArrayLike) -> Self:
        # Numba compiles again for each array layout, so every batch is brought to the same one.
        return cls(
            np.require(series, np.int32, _LAYOUT),
            np.require(times_ns, np.int64, _LAYOUT),
            np.require(values, np.float64, _LAYOUT),
        )

    @classmethod
    def empty(cls) -> Self:
        return cls.of([], [], [])

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        if len(batches) <= 1:
            return batches[0] if batches else cls.empty()
        return cls(*map(np.concatenate, zip(*(batch.columns for batch in batches), strict=True)))

    @property
    def columns(self) -> tuple[NDArray[Any], ...]:
        return self.series, self.times_ns, self.values

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, which: slice | Flags | Ints) -> Self:
        return self.of(self.series[which], self.times_ns[which], self.values[which])


class State(Struct, frozen=True, array_like=True):
    """A text value of a device, such as `mode=auto`, from `time_ns` on."""

    device: str
    name: str
    time_ns: int
    text: str


class Reject(Struct, frozen=True):
    """A part of a message that could not be used. `where` is like "line 3" or "item 0"."""

    where: str
    reason: str
    sample: str
    device: str = ""
    """Whose it was, if that is known."""


@dataclass(frozen=True, slots=True)
class Parsed:
    """What one message held. `rejects` has only the first few of the `rejected` parts."""

    batch: Batch
    states: Sequence[State] = ()
    rejects: Sequence[Reject] = ()
    rejected: int = 0
    availability: Sequence[tuple[str, bool]] = ()
    """Devices that were said to be online, or offline."""
