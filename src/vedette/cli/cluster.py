"""`vedette cluster`."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli.output import remark
from vedette.cli.serve import HOST, PORT, ConfigFile, Host, Port
from vedette.core.errors import InputError
from vedette.core.extensions import needing
from vedette.core.files import write_atomically

if TYPE_CHECKING:
    from vedette.cluster.cluster import Cluster, ClusterAddress
    from vedette.core.partitions import Partitions
    from vedette.store.loans import Borrower

_VARIABLES = "VEDETTE_POSTGRES", "VEDETTE_NATS", "VEDETTE_SHARED"

app = typer.Typer(help="Run on several machines, with NATS and PostgreSQL.", no_args_is_help=True)

Postgres = Annotated[
    str, typer.Option(metavar="URL", envvar="VEDETTE_POSTGRES", help="Like postgresql://user@host/name.")
]
Nats = Annotated[
    str, typer.Option(metavar="URLS", envvar="VEDETTE_NATS", help="Like nats://one:4222,nats://two:4222.")
]
Shared = Annotated[
    str,
    typer.Option(
        metavar="PLACE",
        envvar="VEDETTE_SHARED",
        help="A folder that all the machines mount, or like https://s3.example.org/bucket/folder.",
    ),
]
Replicas = Annotated[int, typer.Option(metavar="N", min=1, max=5, help="Of each of a cluster's streams.")]


@app.command()
def init(
    postgres: Postgres,
    nats: Nats,
    shared: Shared,
    config: ConfigFile = None,
    move: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A stopped server's data folder, to carry on with.")
    ] = None,
    partitions: Annotated[int, typer.Option(metavar="N", min=1, max=256, help="It can't be changed.")] = 8,
    replicas: Replicas = 3,
) -> None:
    """Make a cluster: an empty one, or one with all the data of a single machine."""
    where = _whereabouts(postgres, nats, shared)
    from vedette.app.features import settings_shape
    from vedette.cluster.founding import found
    from vedette.settings.file import load_settings
    from vedette.store.folder import Folder

    load_settings(config, settings_shape())  # Its faults are named with its own path.
    content, folder = config.read_bytes() if config else b"", Folder(move) if move else None
    found(where, content, partitions, replicas, folder, config)
    kept_in = where.settings if isinstance(where.shared, Path) else "PostgreSQL"
    remark(f"The cluster is made, with its settings in {kept_in}. Start workers and front ends.")


@app.command()
def apply(postgres: Postgres, nats: Nats, shared: Shared, config: ConfigFile = None) -> None:
    """Check a settings file, or else the shared folder's settings.toml, and put it in force everywhere."""
    with _opened(postgres, nats, shared) as cluster:
        content = (config or cluster.where.settings).read_bytes()
        cluster.shared_settings.apply(content, config)
        if config and not cluster.bucket:
            write_atomically(cluster.where.settings, content)
    remark("The settings are in force.")


@app.command()
def settings(postgres: Postgres, nats: Nats, shared: Shared) -> None:
    """Print the settings file that is in force."""
    with _opened(postgres, nats, shared) as cluster:
        from vedette.store.notes import load_note

        typer.echo(load_note(cluster.common, "settings"), nl=False)


@app.command()
def front(
    postgres: Postgres,
    nats: Nats,
    shared: Shared,
    host: Host = HOST,
    port: Port = PORT,
    mqtt_port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="Take MQTT on this port; 0 takes a free one."),
    ] = None,
) -> None:
    """Take readings, and serve the API and the pages."""
    with suppress(KeyboardInterrupt), _opened(postgres, nats, shared) as cluster:
        from vedette.cluster.front import run_front
        from vedette.core.access import Grant, Role

        def on_ready(address: str, mqtt_address: str | None) -> None:
            if mqtt_address:
                print(f"Its MQTT broker is at {mqtt_address}", flush=True)
            print(f"Vedette is ready at {address}, as a front end", flush=True)
            tokens, now_ns = cluster.tokens, time.time_ns()
            if not (cluster.users.all() or any(token.use == "session" for token in tokens.all(now_ns))):
                _, secret = tokens.create(Grant(Role.ADMIN), now_ns, "link")
                print(
                    f"Sign in with this link, which works once: {address}/signin?token={secret}", flush=True
                )

        run_front(cluster, host, port, mqtt_port, on_ready)
    remark("Stopped.")


@app.command()
def worker(postgres: Postgres, nats: Nats, shared: Shared, host: Host = HOST, port: Port = 0) -> None:
    """Watch a share of the partitions. The front ends must be able to reach its address."""
    with suppress(KeyboardInterrupt), _opened(postgres, nats, shared) as cluster:
        from vedette.cluster.worker import run_worker

        def on_ready(address: str) -> None:
            print(f"Vedette is ready at {address}, as the worker {cluster.process}", flush=True)

        run_worker(cluster, host, port, on_ready)
    remark("Stopped.")


@app.command()
def status(postgres: Postgres, nats: Nats, shared: Shared) -> None:
    """Show each partition's worker, load and backlog."""
    with _opened(postgres, nats, shared) as cluster:
        from vedette.cluster.survey import PartitionSurvey

        print("Partition   Load     Backlog  Worker")
        for row in PartitionSurvey(cluster).refresh():
            print(
                f"{row['partition']:>9} {row['load']:>6.0%} {row['backlog']:>11,}  {row['worker'] or 'none'}"
            )


def is_meant(data: Path | None) -> bool:
    """Return whether a command that works on a data folder is to work on a cluster."""
    return data is None and "VEDETTE_POSTGRES" in os.environ


def named_address() -> "ClusterAddress":
    """Return the address of the cluster that the environment names."""
    return _whereabouts(*_named())


def named_cluster() -> AbstractContextManager["Cluster"]:
    return _opened(*_named())


def _named() -> tuple[str, str, str]:
    if unset := [name for name in _VARIABLES if name not in os.environ]:
        raise InputError(f"For a cluster, set {unset[0]} too. For a data folder, give --data.")
    postgres, nats, shared = (os.environ[name] for name in _VARIABLES)
    return postgres, nats, shared


@contextmanager
def reaching_workers() -> Iterator[tuple["Partitions", "Borrower"]]:
    """Open the cluster that the environment names."""
    from vedette.store.loans import Borrower

    with named_cluster() as cluster:
        partitions = cluster.peers(None)
        with closing(Borrower(partitions)) as borrower:
            yield partitions, borrower


def _whereabouts(postgres: str, nats: str, shared: str) -> "ClusterAddress":
    with needing("cluster"):
        from vedette.cluster.cluster import ClusterAddress
    from vedette.store.bucket import Address, Bucket, Credentials

    if "://" in shared:
        bucket = Bucket(Address.parse(shared), Credentials.from_environment(), is_brisk=True)
        return ClusterAddress(postgres, nats, bucket)
    return ClusterAddress(postgres, nats, Path(shared).expanduser().absolute())


@contextmanager
def _opened(postgres: str, nats: str, shared: str) -> Iterator["Cluster"]:
    where = _whereabouts(postgres, nats, shared)
    from vedette.cluster.cluster import open_cluster
    from vedette.cluster.postgres import LostError

    handler = logging.StreamHandler()
    # Each of a partition's threads meets its loss, which is logged once.
    handler.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], LostError)))
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S", handlers=[handler]
    )
    logging.getLogger("vedette").setLevel(logging.INFO)
    with open_cluster(where) as cluster:
        yield cluster
