"""`vedette user`. It works while the server runs."""

import sys
import time
from typing import Annotated

import typer

from vedette.cli.folder import audit, catalog, catalog_to_read
from vedette.cli.output import print_table, remark
from vedette.cli.serve import Data
from vedette.core.access import Role
from vedette.core.errors import InputError

app = typer.Typer(
    help="Add, list and remove the people who sign in.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def add(
    name: str,
    role: Annotated[Role, typer.Option(metavar="ROLE", help="admin, operator or viewer.")] = Role.OPERATOR,
    data: Data = None,
) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    from vedette.store.users import Users, plain_name

    with catalog(data, create=True) as database:
        users = Users(database)
        if any(user.name == plain_name(name) for user in users.all()):
            raise InputError(f'There is already a user "{name}".')
        audit(database, "set a user", f"{users.put(name, role, _ask_password()).user.name}, {role}")
    remark("Added.")


@app.command()
def password(name: str, data: Data = None) -> None:
    """Set a user's password, and sign them out everywhere."""
    from vedette.store.users import Users

    with catalog(data) as database:
        audit(database, "set a password", Users(database).put(name, password=_ask_password()).user.name)
    remark("Changed.")


@app.command("list")
def list_(data: Data = None) -> None:
    """List the users."""
    from vedette.store.users import Users

    with catalog_to_read(data) as database:
        print_table(("Role", "Name"), [(user.role, user.name) for user in Users(database).all()])


@app.command()
def remove(name: str, data: Data = None) -> None:
    """Remove a user, sign them out, and revoke their tokens except those that only send readings."""
    from vedette.store.tokens import Tokens
    from vedette.store.users import Users

    with catalog(data) as database:
        change = Users(database).remove(name)
        audit(database, "removed a user", change.user.name + change.consequence)
        staying = [one for one in Tokens(database).all(time.time_ns()) if one.grant.user == change.user.name]
    remark("Removed.")
    for token in change.revoked:
        remark(f"Their token {token.id} ({token.grant.who}) is revoked.")
    for token in staying:
        remark(
            f"Their token {token.id} ({token.grant.who}) only sends readings, and stays until you revoke it."
        )


def _ask_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
