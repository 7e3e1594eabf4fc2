"""Watches a stream of readings inside a user's own program."""

import os
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct, structs

from vedette.core.alert import Alert
from vedette.core.errors import InputError, SnapshotError
from vedette.core.files import write_atomically
from vedette.core.records import Verdict
from vedette.core.series import Series, SeriesIndex
from vedette.core.table import DEFAULT_EVERY
from vedette.core.times import parse_duration
from vedette.core.zones import find_zone
from vedette.engine.options import settings_for
from vedette.engine.pipeline import Pipeline
from vedette.formats.frames import to_table

FORMAT = 1


class _Header(Struct):
    vedette_monitor: int


class _Saved(_Header):
    series: list[Series]
    rows: int
    every_ns: int
    snapshot: dict[tuple[str, str], bytes]


class Monitor:
    """The same as `scan`, as a stream, and with the same options."""

    def __init__(
        self,
        sensitivity: float = 0.5,
        *,
        when: str | None = None,
        pinned: bool = False,
        timezone: str | None = None,
        every: str = DEFAULT_EVERY,
    ) -> None:
        self._pipeline = Pipeline(SeriesIndex(), settings_for(sensitivity, timezone, when, pinned))
        self._every_ns = parse_duration(every)
        self._rows = 0

    def update(self, values: Any, times: Any = None) -> list[Alert]:
        """Take one reading or many, and return the alerts that they raise."""
        zone = find_zone(self._pipeline.settings.timezone)
        table = to_table(values, times, zone, self._every_ns, first_row=self._rows)
        self._rows += len(table)
        width = table.values.shape[1]
        return [
            structs.replace(alert, row=int(table.rows[cells[alert.finding.index] // width]))
            for record, cells in table.records(self._pipeline.series)
            for alert in self._pipeline.apply(record)
            if alert.ended_ns is None
        ]

    def verdict(self, alert: Alert, real: bool | None) -> None:
        """Say whether an alert was real or a false alarm. None takes an earlier verdict back."""
        self._pipeline.apply(Verdict(alert.id, alert.finding, None if real is None else bool(real)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all that was learned. An existing file is replaced only by a complete one."""
        pipeline = self._pipeline
        saved = _Saved(FORMAT, list(pipeline.series), self._rows, self._every_ns, dict(pipeline.save()))
        write_atomically(Path(path), msgspec.msgpack.encode(saved))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Carry on where `save` left off. The file holds only data: no code runs."""
        content = Path(path).read_bytes()
        try:
            if (version := msgspec.msgpack.decode(content, type=_Header).vedette_monitor) > FORMAT:
                raise InputError(f"{path} has format {version}, from a newer Vedette. Upgrade to load it.")
            saved = msgspec.msgpack.decode(content, type=_Saved)
            monitor = cls()
            monitor._pipeline = Pipeline(SeriesIndex(saved.series), monitor._pipeline.settings)
            monitor._pipeline.load(saved.snapshot)
        except (msgspec.DecodeError, SnapshotError) as error:
            raise InputError(f"{path} is not a monitor that this version can load: {error}.") from error
        monitor._rows, monitor._every_ns = saved.rows, saved.every_ns
        return monitor
