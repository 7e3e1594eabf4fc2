"""Reads a file that someone has sent. In a process of its own, so that no file holds up the watching."""

import multiprocessing
import os
import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from vedette.core.errors import InputError, VedetteError
from vedette.core.scratch import working_folder
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.table import Table
from vedette.core.units import System
from vedette.formats.histories import preview_history, read_for_scan, read_history
from vedette.formats.tables import ReadOptions
from vedette.formats.tables.preview import Preview, check_storable
from vedette.formats.tables.storable import owned_by

LONGEST_S = 180
_FILE = "sent-file"
"""The sender's name for the file never becomes a path."""

T = TypeVar("T")


@dataclass(frozen=True)
class Reading:
    """How a file is to be read for a site that has the `known` series."""

    options: ReadOptions
    keep_last: bool
    device: str | None
    known: list[Series]

    def preview(self, path: Path) -> Preview:
        return preview_history(path, self.options, SeriesIndex(self.known), self.device, self.keep_last)

    def storable(self, path: Path) -> Table:
        table = read_history([path], self.options, SeriesIndex(self.known), self.device)
        check_storable(table, path, self.keep_last)
        return table


@dataclass(frozen=True)
class Upload:
    """Each method raises InputError if the file can't be read in time."""

    name: str
    content: bytes

    def preview(self, reading: Reading) -> Preview:
        preview = self._apart(reading.preview)
        refusal, objection, *notes = map(self._named, [preview.refusal, preview.objection, *preview.notes])
        return replace(preview, refusal=refusal, objection=objection, notes=notes)

    def report(self, options: ReadOptions, sensitivity: float, units: System | None) -> str:
        """Scan the file, and return the report as HTML."""
        return self._apart(
            partial(_report, name=self.name, options=options, sensitivity=sensitivity, units=units)
        )

    def table(self, reading: Reading, device: str) -> Table:
        """Return the file's readings, if they can be stored."""
        return owned_by(self._apart(reading.storable), device)

    def _apart(self, work: Callable[[Path], T]) -> T:
        with working_folder() as folder:
            (path := folder / _FILE).write_bytes(self.content)
            reader = multiprocessing.get_context("spawn").Process(target=_do, args=(work, path), daemon=True)
            reader.start()
            reader.join(LONGEST_S)
            finished = reader.exitcode == 0
            reader.kill()
            reader.join()
            if not finished:
                raise InputError(
                    f"{self.name} could not be read within {LONGEST_S} seconds and this computer's memory. "
                    "Use `vedette scan` or `vedette import` for it."
                )
            result = pickle.loads(path.with_name("result").read_bytes())  # Written by `_do`, just now.
        if isinstance(result, InputError):
            raise InputError(self._named(str(result)))
        return cast(T, result)

    def _named(self, message: str) -> str:
        return message.replace(_FILE, self.name)


def _do(work: Callable[[Path], object], path: Path) -> None:
    tempfile.tempdir = str(path.parent)  # So that what a killed process leaves behind is removed too.
    os.chdir(path.parent)  # So that messages name the file without its folder.
    try:
        result = work(Path(path.name))
    except VedetteError as error:
        result = InputError(str(error))
    path.with_name("result").write_bytes(pickle.dumps(result))


def _report(path: Path, name: str, options: ReadOptions, sensitivity: float, units: System | None) -> str:
    # Only a scan waits for the engine to be imported.
    from vedette.charts.report import render_report
    from vedette.engine.options import settings_for
    from vedette.engine.scan import scan_table
    from vedette.settings.site import SiteSettings

    settings = settings_for(sensitivity, options.local_timezone, None, False)
    table = read_for_scan([path], options)
    table = replace(table, series=list(map(SiteSettings(units=units).shown, table.series)))
    html = render_report(scan_table(table, settings), name)
    return html.encode(errors="replace").decode()
