"""`vedette mcp`."""

from typing import Annotated

import typer

from vedette.cli.serve import HOST, PORT
from vedette.core.errors import InputError

PATIENCE_S = 90


def mcp(
    token: Annotated[
        str, typer.Option("--token", metavar="TOKEN", envvar="VEDETTE_TOKEN", help="A viewer's will do.")
    ],
    address: Annotated[str, typer.Option(metavar="URL", help="The server's.")] = f"http://{HOST}:{PORT}",
    respond: Annotated[
        bool,
        typer.Option("--respond", help="Let it acknowledge and give verdicts, with an operator's token."),
    ] = False,
) -> None:
    """Let an assistant ask a running server, by MCP over standard input and output."""
    import ssl

    import httpx

    from vedette.core.extensions import needing

    with needing("mcp"):
        from vedette.assistant.server import create_server

    if not address.startswith(("http://", "https://")):
        raise InputError(f'"{address}" is not an address. Write it like http://{HOST}:{PORT}.')
    if not (token := token.strip()).isascii() or not token.isprintable() or not token:
        raise InputError("That is not a token. `vedette token create --role viewer` makes one.")
    headers, trusted = {"Authorization": f"Bearer {token}"}, ssl.create_default_context()
    with httpx.Client(
        base_url=address, headers=headers, timeout=PATIENCE_S, verify=trusted, trust_env=False
    ) as http:
        create_server(http, respond).run()
