"""Which series a field stands for. Live lines and exported ones are named alike.

By the plain rule, the device is the tag `device`, else `host`, else the measurement, and the metric is
`measurement.field`. A series that gets a better name keeps the plain one in `written_as`.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Protocol

from msgspec import Struct, structs

from vedette.core.access import only_as
from vedette.core.announcements import is_announced
from vedette.core.errors import InputError, LimitError
from vedette.core.line_fields import FieldKind, NumberField, TextField
from vedette.core.series import MAX_NAME_LENGTH, Series, Tags
from vedette.core.series_index import SeriesIndex
from vedette.formats.home_assistant import Homes
from vedette.formats.lineprotocol import entities, telegraf
from vedette.formats.lineprotocol.fields import Field, Head
from vedette.formats.lineprotocol.keys import UNKNOWN
from vedette.formats.lineprotocol.lines import ROWS_PER_CALL

Texts = Mapping[str, str]
"""The text fields of a line, by name."""
StateName = tuple[str, str]


class Names(Protocol):
    """What a parser asks. `device` is the only one that the sender may write as."""

    def check(self, field: Field, device: str | None) -> None:
        """Raise InputError if the field's line is to be refused."""

    def inlet(self, field: Field, device: str | None, texts: Texts, kind: FieldKind) -> int:
        """Return the id for the field's numbers, or UNKNOWN if they are no readings."""

    def states(self, field: Field, device: str | None) -> list[StateName]:
        """Return the devices and names under which the field's texts are kept."""


class LineNames:
    def __init__(self, index: SeriesIndex) -> None:
        self._index = index
        self._homes = Homes(index)
        self.own: set[str] = set()
        """Vedette's own entities, as their lines showed them when their numbers were named."""

    def check(self, field: Field, device: str | None) -> None:
        if len(field.head.measurement) + len(field.name) >= MAX_NAME_LENGTH:
            raise LimitError(_too_long(f"{field.head.measurement}.{field.name}"))
        said = _about(field.head)
        if len(said.device) > MAX_NAME_LENGTH:
            raise LimitError(_too_long(said.device))
        if device is not None and said.device and device not in (said.device, said.host):
            raise InputError(only_as(device))

    def series(self, field: Field, device: str | None, texts: Texts) -> Series | None:
        """Return the series of a field's numbers, unless they only describe another or are Vedette's own."""
        said = _about(field.head)
        return self._better(field, device, texts, said, said.plain(field, device))

    def _better(
        self, field: Field, device: str | None, texts: Texts, said: "_About", plain: Series
    ) -> Series | None:
        """Return what `series` does, which is `plain` itself unless the line has a better name."""
        if entity_id := said.entity_id:
            if entities.is_own(entity_id, field, texts):
                self.own.add(entity_id)
                return None
            self.own.discard(entity_id)
            series = entities.series_of(entity_id, field, texts, self._home(entity_id, field, device))
            series = series and self._homes.titled(series)
        elif said.host and plain.device != device:
            series = Series(
                said.host, plain.metric, tuple(tag for tag in field.head.tags if tag[0] != "host")
            )
        else:
            return plain
        return series and structs.replace(series, written_as=(plain.key,))

    def inlet(self, field: Field, device: str | None, texts: Texts, kind: FieldKind) -> int:
        said = _about(field.head)
        plain = said.plain(field, device)
        series = self._better(field, device, texts, said, plain)
        if series is plain:
            id_ = self._index.inlet(plain, device is not None)
        else:
            id_ = UNKNOWN if said.entity_id in self.own else self._renamed(plain, series, device)
        if id_ != UNKNOWN:
            self._index.fields.note_number(said.number(field, device, series or plain, kind))
        return id_

    def is_known(self, series: Series) -> bool:
        return self._index.find(series) is not None

    def note(self, field: Field, device: str | None, series: Series, kind: FieldKind) -> None:
        """Have queries find the series under the field's names."""
        self._index.fields.note_number(_about(field.head).number(field, device, series, kind))

    def states(self, field: Field, device: str | None) -> list[StateName]:
        names = self._states(field, device)
        if names:
            text = TextField(
                field.head.measurement, _about(field.head).tags(field, device), field.name, *names[0]
            )
            self._index.fields.note_text(text)
        return names

    def _renamed(self, plain: Series, series: Series | None, device: str | None) -> int:
        """Return the id for a field that has a better name than the plain one, or none."""
        index, by_token = self._index, device is not None
        stored = index.find(plain) if device in (None, plain.device) else None
        if series is None:  # One that is stored would be missed.
            return UNKNOWN if stored is None else index.inlet(plain)
        if stored is not None and not index[stored].unit:
            index.describe(structs.replace(plain, unit=series.unit))  # Its past may have to be converted.
        return index.inlet(series, by_token, formerly=None if stored is None else plain)

    def _states(self, field: Field, device: str | None) -> list[StateName]:
        said = _about(field.head)
        plain = said.plain(field, device)
        if entity_id := said.entity_id:
            if entity_id in self.own or is_announced(entity_id):
                return []
            name = entities.state_of(entity_id, field)
            names = [(self._home(entity_id, field, device), name)] if name else []
        elif said.host and plain.device != device:
            names = [(said.host, f"{field.head.measurement}.{plain.device}.{field.name}")]
        else:
            return [(plain.device, plain.metric)]
        # A state has a series only if a rule tests it.
        if (
            device in (None, plain.device)
            and self._index.find(Series(plain.device, plain.metric)) is not None
        ):
            names.append((plain.device, plain.metric))
        return names

    def _home(self, entity_id: str, field: Field, device: str | None) -> str:
        return device or dict(field.head.tags).get("device") or self._homes.of(entity_id)


class _About(Struct, frozen=True, gc=False):
    """What a line's head says of all its fields."""

    device: str
    """The one that a tag names by the plain rule, if any."""
    other_tags: Tags
    entity_id: str | None
    host: str
    """The host of which `device` is only a part, if any."""

    def plain(self, field: Field, device: str | None) -> Series:
        measurement = field.head.measurement
        return Series(self.device or device or measurement, _metric(measurement, field.name), self.other_tags)

    def tags(self, field: Field, device: str | None) -> Tags:
        """Lines that only their tokens tell apart get the tag `device`."""
        tags = field.head.tags
        return tuple(sorted((*tags, ("device", device)))) if device and not self.device else tags

    def number(self, field: Field, device: str | None, series: Series, kind: FieldKind) -> NumberField:
        tags = self.tags(field, device)
        return NumberField(field.head.measurement, tags, field.name, kind, series.key, series.unit)


@lru_cache(maxsize=ROWS_PER_CALL)
def _about(head: Head) -> _About:
    tags = dict(head.tags)
    entity_id = entities.entity_in(head) if "entity_id" in tags else None
    device = tags.pop("device", "") or tags.pop("host", "")
    host = tags["host"] if "host" in tags and telegraf.is_part_of_host(head) else ""
    return _About(device, tuple(tags.items()), entity_id, host)


@lru_cache(maxsize=4096)
def _metric(measurement: str, name: str) -> str:
    """Return one text for all series of a metric, which is then hashed and held in memory once."""
    return f"{measurement}.{name}"


def _too_long(name: str) -> str:
    return f'the name "{name[:24]}..." is longer than {MAX_NAME_LENGTH} characters'
