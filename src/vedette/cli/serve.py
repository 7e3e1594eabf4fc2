"""`vedette serve` and `vedette demo`."""

import gc
import logging
import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli.output import remark, saying_if_compiling
from vedette.core.errors import DiskError, VedetteError

if TYPE_CHECKING:
    from vedette.app.server import Server
    from vedette.engine.services import Services

HOST, PORT = "127.0.0.1", 8470

Data = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", envvar="VEDETTE_DATA", help="The data folder. [default: in the user's own data]"
    ),
]
ConfigFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A settings file in TOML.")]
Host = Annotated[
    str, typer.Option(metavar="H", help="The address to listen on; 0.0.0.0 lets other computers in.")
]
Port = Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The HTTP port; 0 takes a free one.")]
MqttPort = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=0,
        max=65535,
        help="The MQTT port; 0 takes a free one. [default: 1883; with TLS, 8883]",
    ),
]


def serve(
    data: Data = None,
    config: ConfigFile = None,
    host: Host = HOST,
    port: Port = PORT,
    mqtt_port: MqttPort = None,
) -> None:
    """Take readings over the network, store them, and watch them."""
    # Before NumPy loads. Its spare threads spin after each small product, and would keep a core busy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from vedette.app.server import Server
    from vedette.store.folder import Folder

    _run(Server(Folder(data), config, host, port, mqtt_port))


def demo(
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep its data here. [default: nowhere]")
    ] = None,
    config: ConfigFile = None,
    host: Host = HOST,
    port: Port = PORT,
    mqtt_port: MqttPort = None,
) -> None:
    """Serve a simulated site with weeks of history, where something is about to go wrong."""
    from tempfile import TemporaryDirectory

    from vedette.simulate.demo.show import demo_server
    from vedette.store.folder import Folder

    with (
        TemporaryDirectory(prefix="vedette-demo-") as scratch,
        demo_server(Folder(data or Path(scratch)), config, host, port, mqtt_port) as server,
    ):
        _run(server)


def compile_() -> None:
    """Compile now what the server's first start would, as when building a container image."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from vedette.app.compiling import compile_kernels
    from vedette.core.kernel_cache import writable_folder

    if not (folder := writable_folder()):
        raise VedetteError(
            "There is no folder for compiled code. Name one with NUMBA_CACHE_DIR that only you can write to."
        )
    with saying_if_compiling():
        compile_kernels()
    remark(f"Compiled code is kept in {folder}")


def _run(server: "Server") -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("vedette").setLevel(logging.INFO)

    def on_ready(services: "Services", address: str, mqtt_address: str | None) -> None:
        starting.close()
        gc.freeze()  # What is loaded by now stays. Looking through it would stall ingest for 0.1 s at a time.
        with suppress(OSError):  # The output may go to a file on a disk that is full.
            _welcome(services, address, mqtt_address, server)

    with suppress(KeyboardInterrupt), ExitStack() as starting:
        starting.enter_context(saying_if_compiling())
        server.run(on_ready)
    remark("Stopped.")


def _welcome(services: "Services", address: str, mqtt_address: str | None, server: "Server") -> None:
    from vedette.core.access import Grant, Role

    print(f"Vedette is ready at {address}, with its data in {server.folder.path}")
    if mqtt_address:
        print(f"Its MQTT broker is at {mqtt_address}")
    tokens = services.store.tokens
    has_a_way_in = services.store.users.all() or any(
        token.use == "session" for token in tokens.all(services.clock())
    )
    if server.banner or not has_a_way_in:
        try:
            _, secret = tokens.create(Grant(Role.ADMIN), services.clock(), "link")
            print(f"Sign in with this link, which works once: {address}/signin?token={secret}")
        except DiskError as error:
            print(
                f"There is no link to sign in with: {error.cause}. Make room, and run `vedette token link`."
            )
    if server.banner:
        print(server.banner, "Open the link now: a freezer is about to need help.")
    sys.stdout.flush()
