"""`vedette scan`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli import reading
from vedette.cli.output import print_json, print_table, progress_bar, remark, saying_if_compiling
from vedette.core.errors import InputError

if TYPE_CHECKING:
    from vedette.engine.scan import Scan
    from vedette.settings.site import SiteSettings


def scan(
    files: reading.Files,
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
    sensitivity: Annotated[float, typer.Option(metavar="X", help="From 0 (only the grossest) to 1.")] = 0.5,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also apply the rules of this settings file.")
    ] = None,
    baseline: Annotated[
        int | None, typer.Option(metavar="N", help="The first N rows are known to be normal.")
    ] = None,
    when: Annotated[
        str | None,
        typer.Option(
            metavar="TEST",
            help="When the machine runs, like 'speed>100'; or a text column, for a normal per state.",
        ),
    ] = None,
    pinned: Annotated[
        bool, typer.Option("--pinned", help="Keep the first normal, to catch the slowest drift.")
    ] = False,
    events: Annotated[
        bool, typer.Option("--events", help="A row is an event: its start, end or duration, and sensor.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write a report with charts.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Find what is unusual in a file of readings."""
    from vedette.engine.options import settings_for, with_rules
    from vedette.engine.scan import scan_table
    from vedette.formats.events import read_events
    from vedette.formats.histories import read_for_scan
    from vedette.formats.tables import ReadOptions

    if events and baseline:
        raise InputError("--baseline counts readings, so it can't be used with --events.")
    site = _site_settings(config) if config else None
    timezone = timezone or (site.timezone if site else None)
    settings = settings_for(sensitivity, timezone, when, pinned)
    with saying_if_compiling():
        with progress_bar("Reading"):
            table = (read_events if events else read_for_scan)(
                files,
                ReadOptions(
                    time,
                    tuple(ignore or ()),
                    timezone,
                    date_order,
                    decimal,
                    every,
                    sheet,
                    encoding,
                    tuple(device_column or ()),
                    unit_column,
                ),
            )
        if site:
            table, settings = with_rules(table, settings, site, device=files[0].stem)
        for note in table.notes:
            remark(note)
        with progress_bar("Scanning") as advance:
            # Other kinds would be about the readings that were made up from the events.
            only_kind = "duration" if events else None
            result = scan_table(table, settings, baseline, report is not None, advance, only_kind)
    if as_json:
        _print_json(result)
    else:
        _print_alerts(result)
    if report:
        result.report(report, title=", ".join(file.name for file in files))
        remark(f"The report is in {report}")


def _site_settings(path: Path) -> "SiteSettings":
    from vedette.app.features import settings_shape
    from vedette.settings.file import load_settings

    return load_settings(path, settings_shape())


def _print_json(result: "Scan") -> None:
    series = zip(result.table.series, result.readings, result.progress, strict=True)
    fields = ("series", "kind", "severity", "time", "row", "summary", "state", "ended")
    places = {alert.id: place for place, alert in enumerate(result.alerts)}
    print_json(
        {
            "series": [{"name": one.name, "readings": count, "learned": done} for one, count, done in series],
            "alerts": [{field: getattr(alert, field) for field in fields} for alert in result.alerts],
            "messages": [
                {"time": one.time, "text": one.text, "alerts": [places[alert.id] for alert in one.alerts]}
                for one in result.messages
            ],
            "notes": result.table.notes,
        }
    )


def _print_alerts(result: "Scan") -> None:
    from vedette.charts import summary
    from vedette.core import words
    from vedette.core.times import to_datetime

    def when(time_ns: int, row: int | None) -> str:
        return f"{to_datetime(time_ns, result.zone):%Y-%m-%d %H:%M}" if result.table.timed else f"{row:,}"

    first_column = "When" if result.table.timed else "Row"
    if messages := [(when(one.time_ns, one.alerts[0].row), one.text) for one in result.messages]:
        print_table((first_column, "Message"), messages)
        print()
    if rows := [
        (
            when(alert.finding.time_ns, alert.row),
            alert.kind,
            alert.severity,
            alert.summary + (" It stayed that way." if alert.accepted else ""),
        )
        for alert in result.alerts
    ]:
        print_table((first_column, "Kind", "Severity", "What was noticed"), rows)
        print()
    found = words.count(len(rows), "alert") if rows else "Nothing unusual"
    print(f"{found} in {words.count(sum(result.readings), 'reading')} of {len(result.readings):,} series.")
    if rows:
        print(summary.phone(result))
    learning = [one.name for one, done in zip(result.table.series, result.progress, strict=True) if done < 1]
    if learning:
        more = f" and {len(learning) - 5} more" if len(learning) > 5 else ""
        remark(f"Still learning at the end, so not fully checked: {', '.join(learning[:5])}{more}.")
