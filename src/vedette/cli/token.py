"""`vedette token`. Whoever can open the data folder may manage its tokens, also while the server runs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli.output import print_table, remark
from vedette.cli.serve import HOST, PORT, Data
from vedette.core.access import Grant, Role
from vedette.core.errors import NotFoundError

if TYPE_CHECKING:
    from vedette.store.tokens import Tokens

app = typer.Typer(help="Create, list and revoke tokens.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def create(
    role: Annotated[Role | None, typer.Option(help="[default: writer, or device with --device]")] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="The one device that it may write for.")
    ] = None,
    name: Annotated[str, typer.Option(help="A reminder of what it is for.")] = "",
    data: Data = None,
) -> None:
    """Print a new token. It can't be shown again."""
    grant = Grant(role or (Role.DEVICE if device else Role.WRITER), device, name)
    with _tokens(data, create=True) as tokens:
        print(tokens.create(grant, time.time_ns())[1])


@app.command()
def link(
    address: Annotated[str, typer.Option(metavar="URL", help="The server's.")] = f"http://{HOST}:{PORT}",
    role: Annotated[Role, typer.Option(help="What the browser may do.")] = Role.ADMIN,
    data: Data = None,
) -> None:
    """Print a link that signs one browser in, within a day."""
    with _tokens(data) as tokens:
        print(f"{address.rstrip('/')}/signin?token={tokens.create(Grant(role), time.time_ns(), 'link')[1]}")


@app.command("list")
def list_(data: Data = None) -> None:
    """List tokens, sign-in links and signed-in browsers."""
    from vedette.core.times import to_datetime

    with _tokens(data) as tokens:
        rows = [
            (
                one.id,
                one.use,
                one.grant.role,
                f"{to_datetime(one.created_ns):%Y-%m-%d}",
                one.grant.device or one.grant.name,
            )
            for one in tokens.all(time.time_ns())
        ]
    print_table(("Id", "Use", "Role", "Created", "For"), rows)


@app.command()
def revoke(id: Annotated[str, typer.Argument(help="As `token list` shows it.")], data: Data = None) -> None:
    """Make a token useless."""
    with _tokens(data) as tokens:
        if not tokens.revoke(id):
            raise NotFoundError(f'There is no token "{id}". `vedette token list` shows their ids.')
    remark("Revoked.")


@contextmanager
def _tokens(data: Path | None, create: bool = False) -> Iterator["Tokens"]:
    from vedette.store.folder import Folder
    from vedette.store.store import open_catalog
    from vedette.store.tokens import Tokens

    with open_catalog(Folder(data), create) as database:
        yield Tokens(database)
