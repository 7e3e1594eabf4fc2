"""`vedette backup-rounds`, and how `restore` and `sql` get at an off-site backup."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli.output import print_table, remark
from vedette.core import words
from vedette.core.errors import InputError
from vedette.core.times import to_datetime

if TYPE_CHECKING:
    from vedette.store.bucket import Bucket
    from vedette.store.offsite.reader import Reader

Key = Annotated[Path | None, typer.Option(metavar="FILE", help="The secret key of an encrypted backup.")]
RoundNumber = Annotated[
    int | None,
    typer.Option("--round", metavar="N", min=1, help="A round of an off-site backup. [default: the newest]"),
]


def backup_rounds(url: Annotated[str, typer.Argument(help="The address of an off-site backup.")]) -> None:
    """List the moments that an off-site backup has, with the times that its store gives."""
    from vedette.store.offsite.rounds import list_rounds, number_of

    if not (rounds := list_rounds(bucket := _bucket(url))):
        raise InputError(f"{bucket.address} has no backup.")
    print_table(["round", "stored"], [[str(number_of(one.name)), _moment(one.time_ns)] for one in rounds])


@contextmanager
def reading(url: str, key: Path | None, number: int | None) -> Iterator["Reader"]:
    """Open a round, and say its age. Only that shows a rollback to a computer that is new to it."""
    from vedette.store.offsite.parts import DamageError
    from vedette.store.offsite.reader import Reader

    if key is None:
        raise InputError("An off-site backup is encrypted. Name the file of its secret key with --key.")
    bucket = _bucket(url)
    try:
        reader = Reader(bucket, key.read_text("utf-8-sig", "replace"), number)
        age_ns = max(0, time.time_ns() - reader.round.time_ns)
        remark(f"Round {reader.number} is of {_moment(reader.round.time_ns)}, {words.duration(age_ns)} ago.")
        if number is None and age_ns > reader.round.overdue_ns:
            remark("A newer one is overdue: the server has stopped backing up, or the store hides rounds.")
        yield reader
    except DamageError as error:
        raise InputError(f"The backup at {bucket.address} is damaged: {error}.") from error


def _bucket(url: str) -> "Bucket":
    from vedette.store.bucket import Address, Bucket, Credentials

    return Bucket(Address.parse(url), Credentials.from_environment())


def _moment(time_ns: int) -> str:
    return f"{to_datetime(time_ns):%Y-%m-%d %H:%M:%S} UTC"
