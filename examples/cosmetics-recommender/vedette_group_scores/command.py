"""`vedette-recommend`, which ranks a model's items for one group."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vedette.cli.output import print_json, print_table, remark
from vedette.core.errors import InputError, VedetteError
from vedette.learn.model_file import decode_model, read_model_file
from vedette_group_scores.scores import Scores, folded

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def recommend(
    model: Annotated[Path, typer.Argument(help="A file from `vedette train --method group-scores`.")],
    wishes: Annotated[list[str], typer.Argument(metavar="COLUMN=VALUE...", help="The group and effect.")],
    top: Annotated[int, typer.Option(min=1, help="How many items to show.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Rank the items for one group, by their smoothed share of favourable reviews."""
    scores = decode_model(read_model_file(model, "The ranking"), Scores, str(model))
    rows = [
        (scores.names[case.item], scores.score(case), *scores.interval(case), *scores.count(case))
        for case in scores.ranked(*_wanted(scores, wishes))[:top]
    ]
    if as_json:
        fields = ("item", "score", "low", "high", "reviews", "favourable")
        print_json([dict(zip(fields, row, strict=True)) for row in rows])
    else:
        cells = [
            (item, f"{score:.2f}", f"{low:.2f} to {high:.2f}", f"{favourable:,} of {reviews:,}")
            for item, score, low, high, reviews, favourable in rows
        ]
        print_table(("Item", "Score", "95% interval", "Favourable in this group"), cells)


def _wanted(scores: Scores, wishes: list[str]) -> tuple[str, list[str]]:
    """Return the effect and the group. A misspelt group is refused, or it would get everyone's ranking."""
    layout, cases = scores.layout, [case for case, _ in scores.counts]
    known = {folded(name): {case.group[at] for case in cases} for at, name in enumerate(layout.by)}
    if layout.effect:
        known[folded(layout.effect)] = {case.effect for case in cases}
    given = {folded(name): folded(value) for name, _, value in (wish.partition("=") for wish in wishes)}
    if given.keys() != known.keys():
        raise InputError(f"Give just these: {' '.join(f'{name}=VALUE' for name in known)}")
    for name, value in given.items():
        if value not in known[name]:
            others = ", ".join(sorted(filter(None, known[name]))[:30])
            raise InputError(f'No review has "{value}" as its {name}. There are: {others}.')
    return given.get(folded(layout.effect or ""), ""), [given[folded(name)] for name in layout.by]


def run() -> None:
    try:
        app()
    except VedetteError as error:
        remark(f"Error: {error}")
        sys.exit(2)
