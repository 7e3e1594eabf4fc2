"""From columns to a table of readings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from vedette.core import paged
from vedette.core.arrays import Flags, Floats, Ints
from vedette.core.errors import InputError
from vedette.core.series import Series, Tags
from vedette.core.table import Table
from vedette.core.units import SAME, conversion
from vedette.core.words import count
from vedette.formats.tables import readings
from vedette.formats.tables.columns import Column, Columns, read_columns
from vedette.formats.tables.dates import has_time
from vedette.formats.tables.entities import VALUE, Entities, find_entities
from vedette.formats.tables.options import DEFAULTS, NO_DEVICES, ReadOptions
from vedette.formats.tables.readings import Content
from vedette.formats.tables.spelling import UNIT
from vedette.formats.tables.sql import literal
from vedette.formats.tables.storable import count_ties
from vedette.formats.tables.text import EXPORT_COLUMNS
from vedette.formats.tables.timeline import checked, find_timeline, space_evenly


def read_table(paths: Sequence[Path], options: ReadOptions = DEFAULTS) -> Table:
    """Read one or more files as one history. Raises InputError where they leave real doubt."""
    with read_columns(paths, options) as columns:
        table = table_in(columns)
        later_files = columns.cells.first_rows() if len(paths) > 1 else None
    return tidied(table, later_files)


def table_in(columns: Columns) -> Table:
    """Return a row for each of the columns' rows, in their order, and fill in `columns.roles`."""
    return _exported(columns) if columns.names == EXPORT_COLUMNS else _interpreted(columns)


def tidied(table: Table, later_files: Ints | None = None) -> Table:
    """Sort the rows, without those that have no time or repeat an earlier file.

    `later_files` has the rows at which they begin, if there are several.
    """
    notes = list(table.notes)
    table = table.only(paged.computed(has_time, table.times_ns)).in_time_order()
    if later_files is not None:
        rows, table = len(table), table.only(_unrepeated(table, later_files))
        if len(table) < rows:
            notes.append(f"Set aside {count(rows - len(table), 'row')} that an earlier file has too.")
    elif ties := count_ties(table):
        notes.append(
            f"The time of an earlier reading of the same series comes again in {count(ties, 'row')}."
        )
    return replace(table, notes=notes)


def _exported(columns: Columns) -> Table:
    """Read Vedette's own export, in which nothing needs guessing."""
    time, device, metric, tags, unit, value = map(columns.named, EXPORT_COLUMNS)
    columns.roles.assign([time], [device, metric, tags], [unit])
    entities = Entities.single(len(columns.rows))
    for key in device, metric, tags, unit:
        entities = entities.split(key, exact=True)
    series = [Series(names[0], names[1], _tags(names[2], tags), names[3]) for names in entities.names]
    times_ns, values = checked(time, time.times()), paged.allocate(len(columns.rows), np.float64)
    readings.read_content(value, entities, times_ns, values)
    return Table(series, times_ns, values[:, None], columns.rows, entities.codes, notes=columns.notes)


def _tags(text: str, column: Column) -> Tags:
    try:
        return tuple(sorted(msgspec.json.decode(text or "{}", type=dict[str, str]).items()))
    except msgspec.DecodeError as error:
        place, _ = column.owner.cells.find(column.sql, f"{column.sql} = {literal(text)}")
        raise InputError(f'{place}: the tags {text} are not JSON like {{"room": "cellar"}}.') from error


def _interpreted(columns: Columns) -> Table:
    times_ns, time_columns, dated = find_timeline(columns)
    rest = [column for column in columns if column not in time_columns]
    options = columns.cells.options
    one_device = options.device_columns == (NO_DEVICES,)
    devices = [columns.named(name, "--device-column") for name in options.device_columns if not one_device]
    rest = [column for column in rest if column not in devices]
    qualities, units = list(filter(readings.is_quality, rest)), list(filter(_holds_units, rest))
    if options.unit_column:
        units = [columns.named(options.unit_column, "--unit-column")]
    rest = [column for column in rest if column not in qualities + units]
    doubts: list[str] = []
    entities = find_entities([] if one_device else rest, times_ns, len(columns.rows), devices, doubts)
    if devices:
        doubts.clear()
    columns.notes += doubts
    if units and _mixes_quantities(units[0], entities):
        entities = entities.split(units[0])
    rest = [column for column in rest if column not in entities.columns]
    columns.roles.assign(time_columns, entities.columns, units[:1])
    if times_ns is None:
        times_ns = space_evenly(entities.places(), columns)

    filled = [column for column in rest if not readings.is_bookkeeping(column, dated)]
    values = paged.allocate((len(times_ns), len(filled)), np.float64, "F")
    contents = {
        column: readings.read_content(column, entities, times_ns, values[:, place])
        for place, column in enumerate(filled)
    }
    readings.drop_bad_quality(qualities, contents)
    readings.drop_missing_codes([content.numbers for content in contents.values()], entities, columns.notes)
    if not (measured := _measured(contents, entities)):
        raise InputError(f"{columns.path} has no readings in its columns: {', '.join(columns.names[:30])}.")
    worded = {column: content.states for column, content in contents.items() if content.states}
    if unused := [column.name for column in rest if column not in measured and column not in worded]:
        listed = ", ".join(unused[:20])
        columns.notes.append(f"Left out {count(len(unused), 'column')} without readings: {listed}.")

    names = {column: entities.devices_and_metrics(column, measured == [column]) for column in contents}
    states = [
        state
        for column, changes in worded.items()
        for state in readings.states_of(column, changes, names[column])
    ]
    states.sort(key=lambda state: state.time_ns)
    row_units = _unit_per_entity(units[0], entities) if units else [""] * len(entities)
    in_row_unit = [column for column in measured if measured == [column] or column.is_called(VALUE)]
    for column in in_row_unit if units else ():
        if not contents[column].unit:
            _convert_rows(contents[column].numbers, units[0], row_units, entities)
    series = [
        Series(*names[column][entity], unit=contents[column].unit or (unit if column in in_row_unit else ""))
        for entity, unit in enumerate(row_units)
        for column in measured
    ]
    values = _moved_together(values, [place for place, column in enumerate(filled) if column in measured])
    table = Table(series, times_ns, values, columns.rows, None, states, dated, columns.notes, doubts)
    return _long(table, entities) if entities.columns else table


def _holds_units(column: Column) -> bool:
    """A column "unit" may also tell machines apart."""
    if column.is_called("unit"):
        return any(map(UNIT.fullmatch, column.sample))
    named = r"(eng\w* )?units?( of measure\w*)?|uom|einheit|eenheid|unit[éà]|unidade?|enhe[td]|jednostka"
    return column.kind == "text" and column.is_called(named)


def _unit_per_entity(column: Column, entities: Entities) -> list[str]:
    labels, codes = column.words()
    last = np.zeros(len(entities), np.int32)
    for owners, said in paged.pieces(entities.codes, codes):
        last[owners[said > 0]] = said[said > 0]
    return [labels[code] for code in last]


def _mixes_quantities(column: Column, entities: Entities) -> bool:
    """Return whether an entity has rows in units that don't convert into each other, such as °C and %."""
    words, usual = column.words(), _unit_per_entity(column, entities)
    owners, said, _ = entities.pairs(words)
    pairs = {(words.labels[word], usual[owner]) for owner, word in zip(owners, said, strict=True)}
    return any(conversion(*pair) is None for pair in pairs if all(map(UNIT.fullmatch, pair)))


def _convert_rows(numbers: Floats, column: Column, units: Sequence[str], entities: Entities) -> None:
    """Convert the numbers from the unit of their row to that of their entity."""
    words = column.words()
    owners, said, pair_of_row = entities.pairs(words)
    changes = [
        conversion(words.labels[word], units[owner]) or SAME for owner, word in zip(owners, said, strict=True)
    ]
    (scales, offsets), converts = np.array(changes).T, np.array([change != SAME for change in changes])
    for part, pairs in paged.pieces(numbers, pair_of_row) if converts.any() else ():
        np.copyto(part, part * scales[pairs] + offsets[pairs], where=converts[pairs])


def _measured(contents: Mapping[Column, Content], entities: Entities) -> list[Column]:
    """Return the columns with readings. Beside a long table's value, a constant one describes the entity."""

    def varies(numbers: Floats) -> bool:
        last = np.full(len(entities), np.nan)
        for owners, part in paged.pieces(entities.codes, numbers):
            owners, part = owners[np.isfinite(part)], part[np.isfinite(part)]
            last[owners] = np.where(np.isnan(last[owners]), part, last[owners])
            if np.any(last[owners] != part):
                return True
        return False

    measured = [
        column for column, content in contents.items() if paged.anywhere(np.isfinite, content.numbers)
    ]
    if entities.columns and any(column.is_called("value") for column in measured):
        return [each for each in measured if each.is_called("value") or varies(contents[each].numbers)]
    return measured


def _moved_together(values: Floats, places: list[int]) -> Floats:
    """Return these columns alone, without making a second table."""
    for target, place in enumerate(places):
        if target != place:
            paged.computed(np.asarray, values[:, place], out=values[:, target])
    return values[:, : len(places)]


def _long(table: Table, entities: Entities) -> Table:
    """An entity with only states or gaps is no series. Its rows hold nothing, so the first may have them."""
    heard = entities.count(lambda part: np.isfinite(part).max(axis=1), table.values) > 0
    renumbered = np.where(heard, np.cumsum(heard) - 1, 0).astype(np.int32)
    series = [each for place, each in enumerate(table.series) if heard[place // table.values.shape[1]]]
    return replace(
        table, series=series, entities=paged.computed(renumbered.take, entities.codes, out=entities.codes)
    )


def _unrepeated(table: Table, later_files: Ints) -> Flags:
    kept, done = paged.beside(table.times_ns, len(table), np.bool_), 0
    for piece in table.pieces():
        flags = kept[done : (done := done + len(piece))]
        flags[...] = ~_repeated(piece, np.searchsorted(later_files, piece.rows, "right"))
        paged.release(flags)
    return kept


def _repeated(table: Table, files: Ints) -> Flags:
    """Flag the rows that only repeat a row of an earlier file, as where two exports overlap."""
    entities = np.zeros(len(table), np.int32) if table.entities is None else table.entities
    order = np.lexsort((table.times_ns, entities))
    pairs = np.flatnonzero((np.diff(table.times_ns[order]) == 0) & (np.diff(entities[order]) == 0))
    earlier, later = order[pairs], order[pairs + 1]
    same = (table.values[earlier] == table.values[later]) | np.isnan(table.values[later])
    repeated = np.zeros(len(table), np.bool_)
    repeated[later[same.all(axis=1) & (files[earlier] != files[later])]] = True
    return repeated
