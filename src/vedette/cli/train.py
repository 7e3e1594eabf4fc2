"""`vedette train` and `vedette predict`."""

import csv
import sys
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli import reading
from vedette.cli.output import print_json, print_table, printable, progress_bar, remark
from vedette.core.errors import InputError
from vedette.core.files import write_atomically

if TYPE_CHECKING:
    from vedette.learn.report import Report
    from vedette.learn.trainers import Prediction

Options = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An option for this kind of example. Repeatable."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def train(
    paths: Annotated[
        list[Path],
        typer.Argument(help="A table with a column of labels, or a folder with a sub-folder per label."),
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The column to predict. [default: the last]")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="Test on whole machines, sites or runs of this column.")
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A wrong name lists those there are. [default: what tests best]"),
    ] = None,
    options: Options = None,
    time: reading.Time = None,
    ignore: reading.Ignore = None,
    date_order: reading.DateOrder = None,
    decimal: reading.Decimal = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Learn to tell labelled examples apart, and say how well that works."""
    from msgspec import structs

    from vedette.formats.tables.options import ReadOptions
    from vedette.learn import trainers
    from vedette.learn.model_file import encode_model

    if not out.parent.is_dir() or out.is_dir():
        raise InputError(f"--out needs a file in a folder that exists, which {out} is not.")
    if out.exists() and any(path.exists() and out.samefile(path) for path in paths):
        raise InputError(f"The model would overwrite the examples in {out}. Give --out another name.")
    # Only the order of the times matters, so any zone will do.
    read_as = ReadOptions(time, tuple(ignore or ()), "UTC", date_order, decimal, None, sheet, encoding)
    with progress_bar("Training") as progress:
        task = trainers.Task(paths, method, label, group, read_as, _named(options), remark, progress)
        model, summary, report, facts = trainers.train(task)
    write_atomically(out, encode_model(model))
    if as_json:
        print_json({"summary": summary, **facts, **(structs.asdict(report) if report else {})})
    else:
        print(printable(summary))
        if report:
            _print_report(report)
    remark(f"Saved the model as {out}.")


def predict(
    model: Annotated[Path, typer.Argument(help="A file from `vedette train`.")],
    path: Annotated[
        Path, typer.Argument(help="A table, a file or a folder, of the kind that the model learned from.")
    ],
    options: Options = None,
    decimal: reading.Decimal = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Give each row or file a label and a confidence."""
    from vedette.formats.tables.options import ReadOptions
    from vedette.learn import trainers

    read_as = ReadOptions(decimal=decimal, sheet=sheet, encoding=encoding)
    task = trainers.Task([path], reading=read_as, options=_named(options), note=remark)
    predictions = list(trainers.predict(model, task))
    if as_json:
        print_json(predictions)
    else:
        _print_csv(predictions)


def _named(options: list[str] | None) -> dict[str, str]:
    for option in options or ():
        if "=" not in option:
            raise InputError(f'--set needs NAME=VALUE, which "{option}" is not.')
    return dict(option.split("=", 1) for option in options or ())


def _print_csv(predictions: "list[Prediction]") -> None:
    from vedette.formats.export import spreadsheet_text

    # Each different cell is spelled once, as there may be millions of rows.
    shown = cache(lambda cell: spreadsheet_text(printable(cell)) if isinstance(cell, str) else str(cell))
    columns = {}
    for name in ("source", "label", "confidence", "score", "reason"):
        cells = list(map(attrgetter(name), predictions))
        if name == "source":
            columns[name] = [shown(cell) if isinstance(cell, str) else cell for cell in cells]
        elif name in ("label", "confidence") or cells.count(None) < len(cells):
            columns[name] = [None if cell is None else shown(cell) for cell in cells]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))


def _print_report(report: "Report") -> None:
    def percent(share: float | None) -> str:
        return "untested" if share is None else f"{share:.1%}"

    tried = ", ".join(f"{name} {f1:.3f}" for name, f1 in report.tried.items())
    print(f"Method: {report.method}. Mean F1 of those tried: {tried}.\n")
    print_table(
        (
            "Truth",
            "Recall",
            "False alarms",
            *(f"Said {name}" for name in report.classes),
        ),
        [
            (
                name,
                percent(report.recall[name]),
                percent(report.false_alarms[name]),
                *map("{:,}".format, said),
            )
            for name, said in zip(report.classes, report.confusion, strict=True)
        ],
    )
    print(f"\n{report.accuracy:.1%} right on {report.tested_on}.", end=" ")
    print(f"Always giving the commonest label gets {report.baseline:.1%}.")
    if report.accuracy <= report.baseline:
        print("The model does no better than that. It needs more examples, or more telling columns.")
