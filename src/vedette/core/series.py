"""What is measured, and the small integers that stand for it in batches."""

import threading
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from msgspec import Struct

from vedette.core.errors import InputError, LimitError

MAX_NAME_LENGTH = 512
MAX_TAGS = 64
MAX_SERIES = 1_000_000

Tags = tuple[tuple[str, str], ...]
SeriesKey = tuple[str, str, Tags]


class Series(Struct, frozen=True):
    """One measured quantity. A file's column has no device. Tags are sorted by their key."""

    device: str
    metric: str
    tags: Tags = ()
    unit: str = ""

    @property
    def key(self) -> SeriesKey:
        return self.device, self.metric, self.tags

    @property
    def name(self) -> str:
        name = f"{self.device} {self.metric}".strip()
        return f"{name} ({', '.join(map('='.join, self.tags))})" if self.tags else name

    def matches(self, device: str, metric: str) -> bool:
        """Whether the names are these, or fit them as patterns such as `freezer-*`."""
        return all(
            name == pattern or fnmatchcase(name, pattern)
            for name, pattern in [(self.device, device), (self.metric, metric)]
        )

    @property
    def label(self) -> str:
        """The name at the start of a sentence. A first word such as "pH" is left alone."""
        name = self.name
        return name[0].upper() + name[1:] if name[:2].islower() else name


class SeriesIndex:
    """Gives each series an id: 0, 1, 2 and so on. It only grows, and any thread may use it."""

    def __init__(self, known: Iterable[Series] = (), limit: int = MAX_SERIES) -> None:
        self._series = list(known)
        self._ids = {series.key: id_ for id_, series in enumerate(self._series)}
        self._limit = limit
        self._adding = threading.Lock()

    def __len__(self) -> int:
        return len(self._series)

    def __getitem__(self, id_: int) -> Series:
        return self._series[id_]

    def __iter__(self) -> Iterator[Series]:
        return iter(self._series)

    def find(self, series: Series) -> int | None:
        return self._ids.get(series.key)

    def add(self, series: Series) -> int:
        """The series' id, given now if it has none. Raises InputError if the series can't be taken."""
        if (known := self._ids.get(series.key)) is not None:
            return known
        _check(series)
        with self._adding:
            if series.key not in self._ids:
                if len(self) >= self._limit:
                    raise LimitError(
                        f"the limit of {self._limit:,} series is reached; "
                        "is there a tag or name that differs in every message?"
                    )
                self._series.append(series)
                self._ids[series.key] = len(self) - 1
            return self._ids[series.key]


def _check(series: Series) -> None:
    if not series.metric:
        raise InputError("the metric has no name")
    if len(series.tags) > MAX_TAGS:
        raise LimitError(f"{len(series.tags)} tags are more than the limit of {MAX_TAGS}")
    for name in (series.device, series.metric, series.unit, *(part for tag in series.tags for part in tag)):
        if len(name) > MAX_NAME_LENGTH:
            raise LimitError(f'the name "{name[:24]}..." is longer than {MAX_NAME_LENGTH} characters')
