"""What a site and its centre say to each other: a parcel up, a receipt down."""

import io
from typing import Annotated, Any, Literal, Self, TypeVar

import msgspec
import numpy as np
import zstandard
from msgspec import Meta, Struct

from vedette.core.batch import Batch, State
from vedette.core.errors import InputError, LimitError
from vedette.core.findings import Finding
from vedette.core.series import Series, SeriesKey
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST, LATEST, SECOND
from vedette.features.forwarding.ledger import Cursor
from vedette.store.ordering import by_series_and_time

VERSION = 1
MOST_BYTES = 64 << 20
"""The largest size of a parcel, packed or not."""
MOST_ALERTS = 500

T = TypeVar("T")
Time = Annotated[int, Meta(ge=EARLIEST, le=LATEST)]


class PackedReadings(Struct, frozen=True):
    """Readings by series and time. Times are steps from the one before, which pack to almost nothing."""

    series: list[Series] = []
    counts: bytes = b""
    steps_ns: bytes = b""
    values: bytes = b""

    @classmethod
    def of(cls, batch: Batch, index: SeriesIndex) -> Self:
        batch = by_series_and_time(batch)
        ids, counts = np.unique(batch.series, return_counts=True)
        return cls(
            [index[id_].described for id_ in ids.tolist()],
            counts.astype("<u4").tobytes(),
            np.diff(batch.times_ns, prepend=0).astype("<i8").tobytes(),
            batch.values.astype("<f8").tobytes(),
        )

    def __post_init__(self) -> None:
        total = 8 * int(np.frombuffer(self.counts, "<u4").sum(dtype=np.int64))
        if len(self.counts) != 4 * len(self.series) or not total == len(self.steps_ns) == len(self.values):
            raise InputError("its columns differ in length")
        if not np.isfinite(np.frombuffer(self.values, "<f8")).all():
            raise InputError("it has a value that is not finite")

    def batch(self, ids: list[int]) -> Batch:
        """Unpack the readings into a batch, with these ids for their series."""
        return Batch.of(
            np.repeat(np.array(ids, np.int32), np.frombuffer(self.counts, "<u4")),
            np.cumsum(np.frombuffer(self.steps_ns, "<i8")),
            np.frombuffer(self.values, "<f8"),
        )


class SentAlert(Struct, frozen=True):
    id: str
    incident: str
    source: Series
    finding: Finding
    ended_ns: Time | None
    accepted: bool
    acknowledged: bool
    real: bool | None
    pages: bool
    """It should reach somebody, and the site's channels have not brought it there."""
    withdrawn: str | None = None
    """With this, `accepted` is set too, so that a centre of version 0.2.0 sends no all-clear."""

    def __post_init__(self) -> None:
        msgspec.convert(self.finding.time_ns, Time)


class Photo(Struct, frozen=True):
    device: str
    time_ns: Time
    place: str
    view: str
    content_type: Literal["image/jpeg", "image/png", "image/webp"]
    facts: dict[str, Any]
    incidents: list[str]
    content: bytes


class Backlog(Struct, frozen=True):
    """What a site has yet to send."""

    readings: int = 0
    since_ns: Time | None = None
    """When the oldest of the unsent readings arrived."""
    history: int = 0
    """At most this many older readings are left as well."""
    photos: int = 0


class Setup(Struct, frozen=True):
    """What the centre has to know of a site's settings."""

    scenes: list[dict[str, Any]] = []
    model_files: list[str] = []
    models: dict[str, str] = {}
    """By slot, the SHA-256 of the last that the centre has sent."""
    quiet_after_ns: Time = 0
    every_ns: Time = 5 * SECOND
    retired: list[SeriesKey] = []
    """The series that were merged, deleted or retired, and of which no more readings will come."""


class Parcel(Struct, frozen=True, kw_only=True, omit_defaults=True):
    version: int
    folder: str
    """The id of the site's data folder."""
    instance: str = ""
    """Tells that folder from its copies. Version 0.2.0 gives none."""
    confirmed: int = 0
    """The number of the last parcel for which that folder has a receipt."""
    trouble: Annotated[str, Meta(max_length=1000)] | None = None
    """Why parcels with more than alerts don't get through."""
    after: int
    """The number of the parcel that the centre must have had last."""
    cursor: Cursor | None = None
    """The cursor that the parcel leads to. None if it carries nothing."""
    backlog: Backlog = Backlog()
    setup: Setup | None = None
    readings: PackedReadings = msgspec.field(default_factory=PackedReadings)
    states: list[State] = []
    alerts: Annotated[list[SentAlert], Meta(max_length=MOST_ALERTS)] = []
    photos: list[Photo] = []
    open: list[str] | None = None
    """All open alerts, once after each break, since a site that was restored has forgotten some."""
    unknown: Annotated[list[str], Meta(max_length=MOST_ALERTS)] = []
    """Alerts that the centre has answered, and the site doesn't have."""

    def __post_init__(self) -> None:
        if self.version != VERSION:
            raise InputError("it is from a newer Vedette. Upgrade the centre first")
        msgspec.convert([state.time_ns for state in self.states], list[Time])


class CentreAnswer(Struct, frozen=True):
    """An acknowledgement, and perhaps a verdict."""

    alert: str
    who: str
    judged: bool
    real: bool | None


class ParcelReceipt(Struct, frozen=True, omit_defaults=True):
    site: str
    cursor: Cursor
    taken: bool
    """False if the parcel doesn't follow what the centre has. Then nothing of it was stored."""
    has_channels: bool = False
    answers: list[CentreAnswer] = []
    models: dict[str, str] = {}
    """By slot, the SHA-256 of each that is waiting to be fetched."""
    trouble: str | None = None
    """Why the centre has not stored all that it was sent. It will ask for that again."""


def pack(message: Parcel | ParcelReceipt) -> bytes:
    return zstandard.compress(msgspec.msgpack.encode(message), level=6)


def unpack(body: bytes | bytearray, shape: type[T]) -> T:
    name = "parcel" if shape is Parcel else "receipt"
    try:
        plain = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(body)).read(MOST_BYTES + 1)
        if len(plain) <= MOST_BYTES:
            return msgspec.msgpack.decode(plain, type=shape)
    except (zstandard.ZstdError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"The {name} can't be read: {error}.") from error
    raise LimitError(f"The {name} is larger than the limit of {MOST_BYTES >> 20} MiB.")
