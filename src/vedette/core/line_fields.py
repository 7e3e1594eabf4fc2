"""How each series and state was written in line protocol, so that a query finds it under those names."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from msgspec import Struct

from vedette.core.series import SeriesKey, Tags

FieldKind = Literal["float", "integer", "boolean", "string"]


class NumberField(Struct, frozen=True, gc=False):
    measurement: str
    tags: Tags
    name: str
    kind: FieldKind
    series: SeriesKey
    """A name, since that outlasts merges, and leads to the series that begins anew after a deletion."""
    unit: str
    """The unit that the lines state, if any."""


class TextField(NamedTuple):
    measurement: str
    tags: Tags
    """A state has no tags, so several heads may write to one. A tag in which they differ is empty."""
    name: str
    device: str
    state: str


class LineFields:
    """Holds what the catalog has yet to store. Any thread may use it."""

    def __init__(self, texts: Iterable[TextField] = ()) -> None:
        self._texts = {text._replace(tags=()): text for text in texts}
        self._unsaved: dict[NumberField | TextField, None] = {}
        self._lock = threading.Lock()
        self.revision = 0
        """Rises whenever some were stored."""

    def note_number(self, field: NumberField) -> None:
        with self._lock:
            self._unsaved[field] = None

    def note_text(self, field: TextField) -> None:
        with self._lock:
            key = field._replace(tags=())
            if known := self._texts.get(key):
                shared = dict(set(known.tags) & set(field.tags))
                keys = sorted(dict(known.tags + field.tags))
                field = field._replace(tags=tuple((key, shared.get(key, "")) for key in keys))
            if field != known:
                self._texts[key], self._unsaved[field] = field, None

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved)

    @contextmanager
    def saving(self) -> Iterator[list[NumberField | TextField]]:
        """Yield the fields that were noted, in order. They count as saved unless the block raises."""
        with self._lock:
            unsaved, self._unsaved = self._unsaved, {}
        try:
            yield list(unsaved)
        except BaseException:
            with self._lock:
                self._unsaved = unsaved | self._unsaved
            raise
        if unsaved:
            self.revision += 1
