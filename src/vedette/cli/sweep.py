"""`vedette sweep`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from vedette.cli import reading
from vedette.cli.output import print_json, print_table, remark
from vedette.core.errors import InputError


def sweep(
    file: Annotated[Path, typer.Argument(help="A table with frequencies, levels and perhaps limits.")],
    frequency: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of frequencies, if it isn't found.")
    ] = None,
    level: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A column of levels. [default: all others]")
    ] = None,
    limit: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of limits. Missing ones are estimated.")
    ] = None,
    mode: Annotated[
        Literal["band", "peak"],
        typer.Option(help="Find levels unlike those around them, or those as high as the highest peak."),
    ] = "band",
    band: Annotated[
        list[str] | None,
        typer.Option(metavar="WIDTH:TOLERANCE", help="A window, like 10:1.25. May be repeated."),
    ] = None,
    ignore: reading.Ignore = None,
    decimal: reading.Decimal = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Find what stands out in a sweep of level against frequency."""
    from vedette.core import words
    from vedette.detect.sweeps import Band, check_sweep
    from vedette.formats.sweeps import read_sweeps
    from vedette.formats.tables import ReadOptions

    bands = [Band(*_width_and_tolerance(text)) for text in band or ()]
    options = ReadOptions(ignore=tuple(ignore or ()), decimal=decimal, sheet=sheet, encoding=encoding)
    columns, notes = read_sweeps(file, options, frequency, level or (), limit)
    for note in notes:
        remark(note)
    sweeps, found = [], []
    for name, frequencies, levels, limits, units in columns:
        try:
            checked = check_sweep(frequencies, levels, limits, mode=mode, bands=bands, units=units)
        except InputError as error:
            raise InputError(f'{file}, column "{name}": {error}') from error
        estimated = int(checked.estimated.sum())
        sweeps.append({"name": name, "points": len(checked.levels), "estimated_limits": estimated})
        found += [(name, anomaly) for anomaly in checked.anomalies]
        if left_out := len(levels) - len(checked.levels):
            remark(f"{name}: set aside {words.count(left_out, 'row')} without a frequency and a level.")
        if estimated:
            remark(f"{name}: took {words.count(estimated, 'missing limit')} from the nearest frequency.")
    if as_json:
        print_json({"sweeps": sweeps, "anomalies": [{"sweep": name} | one._asdict() for name, one in found]})
        return
    if found:
        print_table(("Sweep", "Kind", "What"), [(name, one.kind, one.summary) for name, one in found])
        print()
    outcome = words.count(len(found), "finding") if found else "Nothing unusual"
    print(f"{outcome} in {words.count(len(sweeps), 'sweep')}.")


def _width_and_tolerance(text: str) -> tuple[float, float]:
    width, _, tolerance = text.partition(":")
    try:
        return float(width), float(tolerance)
    except ValueError as error:
        raise InputError(
            f'"{text}" is not a band. Write its width and its tolerance, like 10:1.25.'
        ) from error
