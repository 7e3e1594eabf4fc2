"""`vedette evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vedette.cli import reading
from vedette.cli.output import print_json, print_table, progress_bar, remark, saying_if_compiling

if TYPE_CHECKING:
    from vedette.detect.evaluation import Tally


def evaluate(
    paths: Annotated[
        list[Path],
        typer.Argument(help="Tables with a column of labels, or folders of them or in NAB's layout."),
    ],
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The column that marks events, if it isn't found.")
    ] = None,
    time: reading.Time = None,
    device_column: reading.DeviceColumn = None,
    unit_column: reading.UnitColumn = None,
    ignore: reading.Ignore = None,
    timezone: reading.Timezone = None,
    date_order: reading.DateOrder = None,
    decimal: reading.Decimal = None,
    every: reading.Every = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    sensitivity: Annotated[float, typer.Option(metavar="X", help="From 0 (only the grossest) to 1.")] = 0.5,
    baseline: Annotated[
        int | None, typer.Option(metavar="N", help="The first N rows of each file are known to be normal.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Score the alerts on files whose events are known, beside two plain detectors."""
    from vedette.core import words
    from vedette.detect.evaluation import total
    from vedette.engine.options import settings_for
    from vedette.formats.labelled import WINDOWS, read_labelled
    from vedette.formats.tables import ReadOptions
    from vedette.replays.evaluate import evaluate_file

    if any((path / WINDOWS).is_file() for path in paths):
        timezone = timezone or "UTC"  # So that a benchmark's score is the same on every computer.
    settings = settings_for(sensitivity, timezone, None, False)
    ignored, devices = tuple(ignore or ()), tuple(device_column or ())
    options = ReadOptions(
        time, ignored, timezone, date_order, decimal, every, sheet, encoding, devices, unit_column
    )
    files = []
    notes: dict[str, str] = {}
    with saying_if_compiling(), progress_bar("Scoring"):
        for file in read_labelled(paths, label, options):
            files.append((file.name, evaluate_file(file, settings, baseline)))
            notes |= {note: file.name for note in file.table.notes if note not in notes}
    for note, name in notes.items():
        remark(f"{name}: {note}")
    totals = {name: total(tallies[name] for _, tallies in files) for name in files[0][1]}
    if as_json:
        by_file = [{"file": name, "detectors": _figures(tallies)} for name, tallies in files]
        print_json({"detectors": _figures(totals), "files": by_file})
        return
    print_table(
        ("Detector", "Events caught", "False alerts", "A day", "Median delay", "NAB score"),
        [(name, *_cells(tally)) for name, tally in totals.items()],
    )
    print(f"\n{words.count(len(files), 'file')}. The first 15% of each, up to 750 rows, is for learning.")


def _figures(tallies: dict[str, "Tally"]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "events": tally.events,
            "caught": tally.caught,
            "false_alerts": tally.false_alerts,
            "false_alerts_per_day": tally.false_alerts_per_day,
            "median_delay": None if tally.median_delay_ns is None else tally.median_delay_ns / 1e9,
            "nab_score": tally.score(),
        }
        for name, tally in tallies.items()
    ]


def _cells(tally: "Tally") -> list[str]:
    from vedette.core import words

    daily, delay_ns, score = tally.false_alerts_per_day, tally.median_delay_ns, tally.score()
    return [
        f"{tally.caught:,} of {tally.events:,}",
        f"{tally.false_alerts:,}",
        "-" if daily is None else words.number(daily),
        "-" if delay_ns is None else words.duration(delay_ns),
        "-" if score is None else f"{score:.1f}",
    ]
