"""The list of commands, and the one place where an error becomes an exit code."""

import sys
from typing import Annotated

import typer

import vedette
from vedette.cli import (
    backup,
    check,
    cluster,
    drill,
    evaluate,
    evidence,
    explain,
    forecast,
    mcp,
    offsite,
    plan,
    robot,
    scan,
    serve,
    sql,
    sweep,
    token,
    train,
    transfer,
    user,
)
from vedette.cli.output import remark
from vedette.core.errors import InputError, VedetteError

app = typer.Typer(
    help="Monitoring that learns what normal is.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(serve.demo)
app.command()(scan.scan)
app.command()(forecast.forecast)
app.command()(sweep.sweep)
app.command()(evaluate.evaluate)
app.command()(train.train)
app.command()(train.predict)
app.command()(explain.explain)
app.command()(serve.serve)
app.command("compile")(serve.compile_)
app.command()(robot.robot)
app.command("import")(transfer.import_)
app.command()(transfer.merge)
app.command()(transfer.export)
app.command()(sql.sql)
app.command()(mcp.mcp)
app.command()(plan.plan)
app.command()(backup.backup)
app.command()(backup.restore)
app.command()(backup.backup_key)
app.command()(offsite.backup_rounds)
app.command()(check.check)
app.command()(drill.drill)
app.command()(evidence.verify)
app.add_typer(evidence.app, name="photos")
app.add_typer(cluster.app, name="cluster")
app.add_typer(token.app, name="token")
app.add_typer(user.app, name="user")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"vedette {vedette.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def run() -> None:
    try:
        app(prog_name="vedette")
    except VedetteError as error:
        remark(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        remark(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
        sys.exit(1)
