"""Which series a field stands for. Live lines and exported ones are named alike.

By the plain rule, the device is the tag `device`, else `host`, else the measurement, and the metric is
`measurement.field`. A series that gets a better name keeps the plain one in `written_as`.
"""

from collections.abc import Mapping
from typing import Protocol

from msgspec import structs

from vedette.core.access import only_as
from vedette.core.errors import InputError, LimitError
from vedette.core.series import MAX_NAME_LENGTH, Series
from vedette.core.series_index import SeriesIndex
from vedette.formats.home_assistant import Homes
from vedette.formats.lineprotocol import entities, telegraf
from vedette.formats.lineprotocol.fields import Field
from vedette.formats.lineprotocol.keys import UNKNOWN

Texts = Mapping[str, str]
"""The text fields of a line, by name."""
StateName = tuple[str, str]


class Names(Protocol):
    """What a parser asks. `device` is the only one that the sender may write as."""

    def check(self, field: Field, device: str | None) -> None:
        """Raise InputError if the field's line is to be refused."""

    def inlet(self, field: Field, device: str | None, texts: Texts) -> int:
        """Return the id for the field's numbers, or UNKNOWN if they are no readings."""

    def states(self, field: Field, device: str | None) -> list[StateName]:
        """Return the devices and names under which the field's texts are kept."""


class LineNames:
    def __init__(self, index: SeriesIndex) -> None:
        self._index = index
        self._homes = Homes(index)

    def check(self, field: Field, device: str | None) -> None:
        if len(field.head.measurement) + len(field.name) >= MAX_NAME_LENGTH:
            raise LimitError(_too_long(f"{field.head.measurement}.{field.name}"))
        named = [text for key, text in field.head.tags if key in ("device", "host")]
        if named and len(named[0]) > MAX_NAME_LENGTH:
            raise LimitError(_too_long(named[0]))
        if device is None or not named or named[0] == device:
            return
        if named[-1] != device or not telegraf.is_part_of_host(field.head):
            raise InputError(only_as(device))

    def series(self, field: Field, device: str | None, texts: Texts) -> Series | None:
        """Return the series of a field's numbers, unless they only describe another."""
        plain = _plain(field, device)
        if entity_id := entities.entity_in(field.head):
            series = entities.series_of(entity_id, field, texts, self._home(entity_id, field, device))
            series = series and self._homes.titled(series)
        elif plain.device != device and telegraf.is_part_of_host(field.head):
            series = _plain(field, device, "host")
        else:
            return plain
        return series and structs.replace(series, written_as=(plain.key,))

    def inlet(self, field: Field, device: str | None, texts: Texts) -> int:
        series, index, by_token = self.series(field, device, texts), self._index, device is not None
        if series and not series.written_as:
            return index.inlet(series, by_token)
        plain = _plain(field, device)
        stored = index.find(plain) if device in (None, plain.device) else None
        if series is None:  # One that is stored would be missed.
            return UNKNOWN if stored is None else index.inlet(plain)
        if stored is not None and not index[stored].unit:
            index.describe(structs.replace(plain, unit=series.unit))  # Its past may have to be converted.
        return index.inlet(series, by_token, formerly=None if stored is None else plain)

    def states(self, field: Field, device: str | None) -> list[StateName]:
        plain = _plain(field, device)
        if entity_id := entities.entity_in(field.head):
            name = entities.state_of(entity_id, field)
            names = [(self._home(entity_id, field, device), name)] if name else []
        elif plain.device != device and telegraf.is_part_of_host(field.head):
            host = _plain(field, device, "host").device
            names = [(host, f"{field.head.measurement}.{plain.device}.{field.name}")]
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


def _plain(field: Field, device: str | None, device_tag: str = "device") -> Series:
    measurement, tags = field.head.measurement, dict(field.head.tags)
    device = tags.pop(device_tag, None) or tags.pop("host", None) or device or measurement
    return Series(device, f"{measurement}.{field.name}", tuple(tags.items()))


def _too_long(name: str) -> str:
    return f'the name "{name[:24]}..." is longer than {MAX_NAME_LENGTH} characters'
