"""`vedette token`. It works while the server runs."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli.folder import audit, catalog, catalog_to_read
from vedette.cli.output import print_table, remark
from vedette.cli.serve import HOST, PORT, Data
from vedette.core.access import Grant, Role
from vedette.core.errors import NotFoundError

if TYPE_CHECKING:
    from vedette.store.database import Database
    from vedette.store.tokens import Tokens

app = typer.Typer(help="Create, list and revoke tokens.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def create(
    role: Annotated[Role | None, typer.Option(help="[default: writer, or device with --device]")] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="The one device that it may write for.")
    ] = None,
    name: Annotated[str, typer.Option(help="A reminder of what it is for, or a site's name.")] = "",
    data: Data = None,
) -> None:
    """Print a new token. It can't be shown again."""
    grant = Grant(role or (Role.DEVICE if device else Role.WRITER), device, name)
    with catalog(data, create=True) as database:
        id_, secret = _tokens(database).create(grant, time.time_ns())
        audit(database, "created a token", grant.describe_token(id_))
    print(secret)


@app.command()
def link(
    address: Annotated[str, typer.Option(metavar="URL", help="The server's.")] = f"http://{HOST}:{PORT}",
    role: Annotated[Role, typer.Option(help="What the browser may do.")] = Role.ADMIN,
    data: Data = None,
) -> None:
    """Print a link that signs one browser in, within a day."""
    with catalog(data) as database:
        id_, secret = _tokens(database).create(Grant(role), time.time_ns(), "link")
        audit(database, "created a sign-in link", Grant(role).describe_token(id_))
    print(f"{address.rstrip('/')}/signin?token={secret}")


@app.command("list")
def list_(data: Data = None) -> None:
    """List tokens, sign-in links and signed-in browsers."""
    from vedette.core.times import to_datetime
    from vedette.store.users import Users

    with catalog_to_read(data) as database:
        users = {"", *(user.name for user in Users(database).all())}
        rows = [
            (
                one.id,
                one.use,
                one.grant.role,
                f"{to_datetime(one.created_ns):%Y-%m-%d}",
                one.grant.user + ("" if one.grant.user in users else " (removed)"),
                one.grant.device or one.grant.name,
            )
            for one in _tokens(database).all(time.time_ns())
        ]
    print_table(("Id", "Use", "Role", "Created", "By", "For"), rows)


@app.command()
def revoke(id: Annotated[str, typer.Argument(help="As `token list` shows it.")], data: Data = None) -> None:
    """Make a token useless."""
    with catalog(data) as database:
        which = _tokens(database).describe(id, time.time_ns())
        if not _tokens(database).revoke(id):
            raise NotFoundError(f'There is no token "{id}". `vedette token list` shows their ids.')
        audit(database, "revoked a token", which)
    remark("Revoked.")


def _tokens(database: "Database") -> "Tokens":
    from vedette.store.tokens import Tokens

    return Tokens(database)
