"""Watches a stream of readings inside a user's own program."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct, structs

from vedette.alerts.book import AlertBook
from vedette.alerts.preview import MessagePreview, PreviewState
from vedette.core.alert import Alert
from vedette.core.errors import InputError, SnapshotError
from vedette.core.files import write_atomically
from vedette.core.message import Message
from vedette.core.records import Configured, Marked, Verdict
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.settings import encode_settings
from vedette.core.table import DEFAULT_EVERY, Table
from vedette.core.times import parse_duration
from vedette.core.zones import find_zone
from vedette.detect.verdicts.known import NOTHING_KNOWN, read_known, to_json
from vedette.engine.options import settings_for
from vedette.engine.pipeline import Pipeline
from vedette.formats.frames import to_table

FORMAT = 1

FilePath = str | os.PathLike[str]


class _Header(Struct):
    vedette_monitor: int


class _Saved(_Header):
    series: list[Series]
    rows: int
    every_ns: int
    snapshot: dict[tuple[str, str], bytes]
    preview: PreviewState | None = None


class Monitor:
    """The same as `scan`, as a stream, and with the same options.

    `known` names one or more files from `export_patterns`, to start from what other monitors were taught.
    """

    def __init__(
        self,
        sensitivity: float = 0.5,
        *,
        when: str | None = None,
        pinned: bool = False,
        timezone: str | None = None,
        every: str = DEFAULT_EVERY,
        known: FilePath | Iterable[FilePath] = (),
    ) -> None:
        patterns = read_known([known] if isinstance(known, str | os.PathLike) else known)
        settings = structs.replace(settings_for(sensitivity, timezone, when, pinned), known=patterns)
        self._pipeline = Pipeline(SeriesIndex(), settings)
        self._every_ns = parse_duration(every)
        self._rows = 0
        self._preview = MessagePreview(find_zone(settings.timezone))
        self.messages: list[Message] = []
        """What one default channel would be sent at once during the latest update."""

    @property
    def held_back(self) -> dict[str, int]:
        """Return how many alerts each series would have raised but for the verdicts."""
        counts = self._pipeline.verdicts.held_back()
        return {self._pipeline.series[series].name: count for series, count in counts.items()}

    def update(self, values: Any, times: Any = None) -> list[Alert]:
        """Take one reading or many, and return the alerts that they raise."""
        table = self._table(values, times, first_row=self._rows)
        self._rows += len(table)
        outcomes = [
            self._preview.follow(self._pipeline.apply(record), table, cells)
            for record, cells in table.records(self._pipeline.series)
        ]
        self.messages = [message for outcome in outcomes for message in outcome.messages]
        # As they last stood while open, since a verdict is on what its alert shows.
        latest = {one.id: one for outcome in outcomes for one in outcome.alerts if one.ended_ns is None}
        return [latest[alert.id] for outcome in outcomes for alert in outcome.raised]

    def verdict(self, alert: Alert, real: bool | None) -> None:
        """Say whether an alert was real or a false alarm. None takes an earlier verdict back."""
        verdict = Verdict(alert.id, alert.finding, None if real is None else bool(real))
        self._preview.answer(alert, self._pipeline.apply(verdict))

    def missed(self, values: Any, times: Any = None, *, start: Any, end: Any) -> None:
        """Say that the time from `start` to `end` held an event. Its look-alikes alert from now on.

        A monitor keeps no readings, so give them again: the event's, and a week or two from before it.
        Raises InputError if nothing sets the period apart from those.
        """
        table = self._table(values, times).in_time_order()
        start_ns, end_ns = (int(self._table([0], [time]).times_ns[0]) for time in (start, end))
        if not ((start_ns <= table.times_ns) & (table.times_ns <= end_ns)).any():
            raise InputError(f"None of the readings is from {start} to {end}.")
        settings = self._pipeline.settings
        study = Pipeline(SeriesIndex(table.series), structs.replace(settings, known=NOTHING_KNOWN))
        study.apply(Marked(tuple(range(len(table.series))), start_ns, end_ns, "missed"))
        for record, _ in table.records(study.series):
            study.apply(record)
        if not (learned := study.verdicts.export()).missed:
            raise InputError(
                f"Nothing sets the time from {start} to {end} apart from the readings before it. "
                "Check the period, and give a week or two of earlier readings."
            )
        self._pipeline.apply(
            Configured(encode_settings(structs.replace(settings, known=settings.known + learned)))
        )

    def export_patterns(self, path: FilePath) -> None:
        """Write the verdicts and missed events as JSON, for another monitor's `known`."""
        write_atomically(Path(path), to_json(self._pipeline.verdicts.export()))

    def save(self, path: FilePath) -> None:
        """Write all that was learned. An existing file is replaced only by a complete one."""
        pipeline = self._pipeline
        snapshot, preview = dict(pipeline.save()), self._preview.state()
        saved = _Saved(FORMAT, list(pipeline.series), self._rows, self._every_ns, snapshot, preview)
        write_atomically(Path(path), msgspec.msgpack.encode(saved))

    @classmethod
    def load(cls, path: FilePath) -> Self:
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
        monitor._preview = MessagePreview(find_zone(monitor._pipeline.settings.timezone), saved.preview)
        if saved.preview is None:  # Version 0.2.0 saved none.
            book = AlertBook(monitor._pipeline.series)
            book.memory.load(
                {part: kept for (name, part), kept in saved.snapshot.items() if name == "alerts"}
            )
            monitor._preview.take_as_told(book.open.values())
        return monitor

    def _table(self, values: Any, times: Any, first_row: int = 0) -> Table:
        return to_table(values, times, find_zone(self._pipeline.settings.timezone), self._every_ns, first_row)
