"""`vedette plan`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli.output import print_json, print_table, printable
from vedette.cli.train import AsJson

if TYPE_CHECKING:
    from vedette.sizing.placement import Failure, Plan


def plan(
    file: Annotated[Path, typer.Argument(help="A TOML file of machines, links, devices and cameras.")],
    costs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="From `make bench ARGS=costs`. [default: Vedette's own]"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say where each part should run, what to expect, and what happens if a machine fails."""
    from vedette.formats.settings import read_settings
    from vedette.sizing.costs import MEASURED, load_costs
    from vedette.sizing.estate import Estate
    from vedette.sizing.placement import make_plan

    measured = load_costs(costs or MEASURED)
    made = make_plan(read_settings(file, file.read_bytes(), Estate), measured)
    if as_json:
        print_json({"calculated": made, "measured": measured})
    else:
        _print_plan(made)
        print(
            printable(f"\nAll these figures are calculated, from costs measured on {measured.measured_on}.")
        )
    if any(placed.machine is None for placed in made.parts):
        raise typer.Exit(1)


def _print_plan(made: "Plan") -> None:
    print_table(
        ("Part", "Runs on", "Delay", ""),
        [
            (
                one.part,
                one.machine or "nowhere",
                f"{one.delay_ms:,.0f} ms" if one.delay_ms else "",
                one.trouble or "",
            )
            for one in made.parts
        ],
    )
    print()
    print_table(
        ("Machine", "Processor", "Memory", "Readings a day", "Disk full in"),
        [
            (
                one.machine,
                f"{one.cpu_share:.1%}",
                f"{one.memory_share:.0%}",
                f"{1000 * one.disk_gb_per_day:,.1f} MB",
                f"{one.disk_days:,.0f} days" if one.disk_days else "",
            )
            for one in made.machines
        ],
    )
    if made.links:
        print()
        print_table(
            ("Link", "Mbit/s", "Used"),
            [(one.link, f"{one.mbit:,.3f}", f"{one.share:.1%}") for one in made.links],
        )
    print()
    print_table(("If this fails", "Then"), [(one.failed, _consequence(one)) for one in made.failures])
    if made.needs_cluster:
        print("\nThis needs a cluster, whose NATS and PostgreSQL are not counted.")
    elif any(one.moved for one in made.failures):
        print("\nNothing moves by itself: you would have to set it up there.")


def _consequence(failure: "Failure") -> str:
    def listed(names: Iterable[str]) -> str:
        names = list(names)
        return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")

    homes = listed(dict.fromkeys(failure.moved.values()))
    sentences = (
        failure.unwatched and f"Unwatched: {listed(failure.unwatched)}.",
        failure.moved and f"There is room on {homes} for {listed(failure.moved)}.",
        failure.unforwarded and f"Watched, but not forwarded: {listed(failure.unforwarded)}.",
    )
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))
