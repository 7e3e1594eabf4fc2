"""`vedette forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli import reading
from vedette.cli.output import print_json, print_table, printable, progress_bar, remark
from vedette.core.errors import InputError

if TYPE_CHECKING:
    from vedette.features.warnings.forecast import Forecast

_ROWS_SHOWN = 8


def forecast(
    files: reading.Files,
    column: Annotated[
        str | None, typer.Option(metavar="COL", help="What to forecast, if there are several columns.")
    ] = None,
    horizon: Annotated[
        str | None, typer.Option(metavar="SPAN", help="How far ahead, like 4h. [default: 16 steps]")
    ] = None,
    step: Annotated[
        str | None, typer.Option(metavar="SPAN", help="The length of a step. [default: as the readings]")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="COL", help="A column that is known ahead. May be repeated."),
    ] = None,
    stock: Annotated[
        float | None,
        typer.Option(metavar="X", help="The column is demand: will this much last through the horizon?"),
    ] = None,
    signed: Annotated[
        bool, typer.Option("--signed", help="The values can go below 0, though they never have.")
    ] = False,
    time: reading.Time = None,
    device_column: reading.DeviceColumn = None,
    unit_column: reading.UnitColumn = None,
    ignore: reading.Ignore = None,
    timezone: reading.Timezone = None,
    date_order: reading.DateOrder = None,
    decimal: reading.Decimal = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    every: reading.Every = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write the chart as a page.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Say what a column of a file will do next."""
    from vedette.core.times import parse_duration
    from vedette.core.zones import find_zone
    from vedette.features.warnings.forecast import (
        DEFAULT_STEPS,
        column_of,
        forecast_readings,
        plan_steps,
        risk_of,
    )
    from vedette.formats.tables import ReadOptions, read_table

    if stock is not None and not horizon:
        raise InputError("--stock needs the time that a delivery takes, like --horizon 4w.")
    zone = find_zone(timezone)
    ignored, devices = tuple(ignore or ()), tuple(device_column or ())
    options = ReadOptions(
        time, ignored, timezone, date_order, decimal, every, sheet, encoding, devices, unit_column
    )
    with progress_bar("Reading"):
        table = read_table(files, options)
    for note in table.notes:
        remark(note)
    series, past = column_of(table, column)
    outside = {name: column_of(table, name)[1] for name in inputs or ()}
    ahead = forecast_readings(
        series, past, *plan_steps(past, DEFAULT_STEPS, horizon, step), zone, outside, signed
    )
    risk = risk_of(past, stock, horizon, zone) if horizon and stock is not None else None
    if as_json:
        extra = {"stock": {**risk._asdict(), "chance": risk.chance, "band": risk.band}} if risk else {}
        print_json(ahead.to_dict() | extra)
    else:
        _print(ahead, table.timed)
        if risk and horizon:
            print(
                printable(
                    f"{risk.band.capitalize()}: {risk.describe(parse_duration(horizon), series.display)}"
                )
            )
    if report:
        ahead.report(report)
        remark(f"The chart is in {report}")


def _print(ahead: "Forecast", timed: bool) -> None:
    from vedette.charts.outlook import as_text
    from vedette.core import words
    from vedette.core.times import to_datetime

    times_ns, within = ahead.outlook.times_ns.tolist(), float((ahead.upper - ahead.lower).max()) / 10
    span = (
        words.duration(times_ns[-1] - ahead.past.times_ns[-1]) if timed else words.count(len(times_ns), "row")
    )
    print(printable(f"{ahead.series.label}, {span} ahead\n"))
    print(as_text(ahead.past, ahead.outlook), end="\n\n")
    rows = [
        (
            f"{to_datetime(times_ns[step], ahead.zone):%Y-%m-%d %H:%M:%S}".removesuffix(":00")
            if timed
            else f"+{step + 1:,}",
            words.quantity(ahead.mean[step], ahead.series.unit, within),
            f"{words.number(ahead.lower[step], within)} to {words.number(ahead.upper[step], within)}",
        )
        for step in sorted({(len(times_ns) * part - 1) // _ROWS_SHOWN for part in range(1, _ROWS_SHOWN + 1)})
    ]
    print_table(("When" if timed else "Row", "Expected", "9 times in 10"), rows)
    errors = {score.method: words.number(score.rmse) for score in ahead.scores}
    against = "" if ahead.method == "as now" else f', against {errors["as now"]} for "as now"'
    print(f'\nMostly by "{ahead.method}": RMSE {errors[ahead.method]} in the back-test{against}.')
