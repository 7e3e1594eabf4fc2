"""`vedette train` and `vedette predict`."""

import csv
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli import reading
from vedette.cli.output import print_json, print_table, printable, progress_bar, remark
from vedette.core.errors import InputError
from vedette.core.files import write_atomically

if TYPE_CHECKING:
    from vedette.learn.tables.training import Report

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def train(
    paths: Annotated[list[Path], typer.Argument(help="A table with a column of labels. Several are one.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The column to predict. [default: the last]")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="Test on whole machines, sites or runs of this column.")
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="threshold, linear, svm or forest. [default: what tests best]"),
    ] = None,
    time: reading.Time = None,
    ignore: reading.Ignore = None,
    date_order: reading.DateOrder = None,
    decimal: reading.Decimal = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Learn to tell labelled examples apart, and say how well that works."""
    from vedette.formats.tables import ReadOptions
    from vedette.learn.model_file import encode_model
    from vedette.learn.tables import training
    from vedette.learn.tables.examples import read_examples

    if not out.parent.is_dir() or out.is_dir():
        raise InputError(f"--out needs a file in a folder that exists, which {out} is not.")
    if out.exists() and any(path.exists() and out.samefile(path) for path in paths):
        raise InputError(f"The model would overwrite the examples in {out}. Give --out another name.")
    # Only the order of the times matters, so any zone will do.
    options = ReadOptions(time, tuple(ignore or ()), "UTC", date_order, decimal, None, sheet, encoding)
    examples, notes = read_examples(paths, options, label, group)
    for note in notes:
        remark(note)
    with progress_bar("Training") as progress:
        model, report = training.train(examples, method, progress)
    write_atomically(out, encode_model(model))
    if as_json:
        print_json(report)
    else:
        _print_report(report)
    remark(f"Saved the model as {out}.")


def predict(
    model: Annotated[Path, typer.Argument(help="A file from `vedette train`.")],
    path: Annotated[Path, typer.Argument(help="A table with the columns that the model was trained on.")],
    decimal: reading.Decimal = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Give each row a label and a confidence."""
    from vedette.formats.export import spreadsheet_text
    from vedette.formats.tables import ReadOptions
    from vedette.learn.model_file import decode_model
    from vedette.learn.tables.examples import read_rows
    from vedette.learn.tables.model import TableModel

    trained = decode_model(model.read_bytes(), TableModel, str(model))
    options = ReadOptions(decimal=decimal, sheet=sheet, encoding=encoding)
    sources, cells, notes = read_rows(path, options, trained.features)
    for note in notes:
        remark(note)
    classes, confidences = trained.predict(cells)
    rows = zip(sources.tolist(), classes.tolist(), confidences.round(4).tolist(), strict=True)
    if as_json:
        names = trained.classes
        print_json([{"source": row, "label": names[each], "confidence": sure} for row, each, sure in rows])
    else:
        shown, writer = (
            [spreadsheet_text(printable(name)) for name in trained.classes],
            csv.writer(sys.stdout, lineterminator="\n"),
        )
        writer.writerow(("source", "label", "confidence"))
        writer.writerows((row, shown[each], sure) for row, each, sure in rows)


def _print_report(report: "Report") -> None:
    def percent(share: float | None) -> str:
        return "untested" if share is None else f"{share:.1%}"

    print(printable(f'Learned "{report.label}" from {", ".join(report.features)}, in {report.rows:,} rows.'))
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
