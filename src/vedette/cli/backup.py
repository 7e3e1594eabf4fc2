"""`vedette backup`, `restore` and `backup-key`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from vedette.cli import cluster, offsite
from vedette.cli.output import remark
from vedette.cli.serve import Data
from vedette.core import words
from vedette.core.errors import InputError, StoreError
from vedette.core.files import replacing, sync_folder

if TYPE_CHECKING:
    from vedette.store.backup.archive import Contents
    from vedette.store.backup.listing import Listed
    from vedette.store.backup.origin import Origin

INCOMPLETE_SUFFIX = ".incomplete"
MOST_NAMED = 10


def backup(
    out: Annotated[Path, typer.Argument(help="The file to write. An earlier one stays until this is whole.")],
    data: Data = None,
    encrypt_to: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="An age public key. Repeatable.")
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="A damaged or missing file to give up; * stands for anything. Repeatable."
        ),
    ] = None,
) -> None:
    """Save a data folder, or a cluster, as one file. It may be running."""
    from vedette.store.backup.archive import write_backup
    from vedette.store.backup.origin import origin_of
    from vedette.store.folder import Folder

    if not out.parent.is_dir() or (out.exists() and not out.is_file()):
        raise InputError(f"The backup needs a file in a folder that exists, which {out} is not.")
    # What is to be encrypted must never lie in the plain where the backup goes.
    spare = None if encrypt_to else out.parent
    if cluster.is_meant(data):
        with cluster.named_cluster() as running:
            from vedette.cluster.backup import origin_of_cluster, write_cluster_backup

            _check_apart(out, running.home)
            write = partial(write_cluster_backup, running, without=without or (), spare=spare)
            _save(out, write, origin_of_cluster(running), str(running.where.shared), encrypt_to)
    else:
        _check_apart(out, (folder := Folder(data)).path)
        write = partial(write_backup, folder, without=without or (), spare=spare)
        _save(out, write, origin_of(folder), str(folder.path), encrypt_to)


def _check_apart(out: Path, folder: Path) -> None:
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError("A backup inside the data folder would be lost with it. Name a file elsewhere.")


def _save(
    out: Path,
    write: Callable[[IO[bytes]], "Contents"],
    origin: "Origin",
    place: str,
    encrypt_to: list[str] | None,
) -> None:
    from vedette.store.backup.encryption import encrypting
    from vedette.store.backup.origin import check_successor, note_origin

    check_successor(out, origin)
    # It takes its own name only once it is known to lack nothing.
    incomplete = out.with_name(out.name + INCOMPLETE_SUFFIX)
    with replacing(incomplete) as draft, draft.open("wb") as file:
        draft.chmod(0o600)
        contents = encrypting(write, file, encrypt_to) if encrypt_to else write(file)
    if contents.lacking:
        raise StoreError(
            f"Damaged or missing in {place}: {_named(contents.lacking)}. The rest is saved as "
            f"{incomplete}, and {out} is not {'replaced' if out.exists() else 'written'}. Check the disk, "
            "and copy what is named back from an earlier backup. If there is none, give it up with --without."
        )
    incomplete.replace(out)
    sync_folder(out.parent)
    note_origin(out, origin)
    remark(f"Saved {_described(contents)} as {out}.{_given_up(contents)}")


def restore(
    source: Annotated[
        str, typer.Argument(help="A file from `vedette backup`, or the address of an off-site backup.")
    ],
    data: Data = None,
    key: offsite.Key = None,
    check: Annotated[bool, typer.Option("--check", help="Only test that the backup is whole.")] = False,
    round_: offsite.RoundNumber = None,
    take_over: Annotated[
        bool,
        typer.Option("--take-over", help="The old machine is gone: let the new folder carry on its backup."),
    ] = False,
    replicas: cluster.Replicas = 3,
) -> None:
    """Make a new data folder, or a new cluster, from a backup."""
    if "://" in source:
        _restore_offsite(source, data, key, check, round_, take_over)
    elif round_ or take_over:
        raise InputError("--round and --take-over are for an off-site backup, and this is a file.")
    else:
        _restore_file(Path(source), data, key, check, replicas)


def _restore_file(file: Path, data: Path | None, key: Path | None, check: bool, replicas: int) -> None:
    from vedette.store.backup.archive import check_backup, restore_backup
    from vedette.store.backup.encryption import MAGIC, decrypting
    from vedette.store.folder import Folder

    def unpack(into: Path | None) -> "Contents":
        try:
            with file.open("rb") as saved:
                if not saved.peek().startswith(MAGIC):
                    return check_backup(saved, into)
                if key is None:
                    raise InputError("It is encrypted. Name the file of its secret key with --key.")
                return decrypting(
                    saved, lambda plain: check_backup(plain, into), key.read_text("utf-8-sig", "replace")
                )
        except InputError as error:
            raise InputError(f"{file}: {error}") from error

    place = str(Folder(data).path)
    if check:
        contents = unpack(None)
    elif cluster.is_meant(data):
        contents, place = _restore_cluster(unpack, file.stat().st_size, replicas), "the new cluster"
    else:
        contents = restore_backup(unpack, Folder(data))
    if contents.lacking:
        rest = "The rest can be restored." if check else f"The rest is restored to {place}."
        raise InputError(
            f"{file} is incomplete. Damaged or missing when it was made: {_named(contents.lacking)}. {rest} "
            "An earlier backup may have what it lacks."
        )
    if check:
        verdict = "is as it was saved" if contents.given_up else "is whole"
        remark(f"{file} {verdict}: {_described(contents)}.{_given_up(contents)}")
    else:
        remark(f"Restored {_described(contents)} to {place}.{_given_up(contents)}")


def _restore_cluster(unpack: Callable[[Path], "Contents"], size: int, replicas: int) -> "Contents":
    where = cluster.named_address()
    from vedette.cluster.backup import restore_cluster
    from vedette.cluster.founding import check_unused
    from vedette.store.scratch import scratch_folder

    check_unused(where)
    with scratch_folder(size) as scratch:
        contents = unpack(scratch / "unpacked")
        restore_cluster(where, scratch / "unpacked", replicas)
    return contents


def _restore_offsite(
    url: str, data: Path | None, key: Path | None, check: bool, number: int | None, take_over: bool
) -> None:
    from vedette.store.backup.archive import restore_backup
    from vedette.store.folder import Folder
    from vedette.store.last_settings import LAST_COPIES
    from vedette.store.scratch import scratch_folder

    folder = Folder(data)
    with offsite.reading(url, key, number) as reader:
        if take_over and (check or not reader.is_newest):
            raise InputError(
                "--take-over needs a restore of the newest round. Give the new folder another address."
            )

        def unpack(into: Path) -> "Contents":
            contents = reader.restore(into)
            reader.leave_claim(into, take_over)
            return contents

        if check:
            with scratch_folder(0) as scratch:
                contents = reader.restore(scratch, with_files=False)
            if reader.code:
                remark(f"To show that you hold the key, enter {reader.code} under Settings, Off-site backup.")
            else:
                remark("This computer writes the backup. Run this on another: the key must outlive it.")
        else:
            contents = restore_backup(unpack, folder)
            for copy in folder.path.glob(LAST_COPIES):
                remark(
                    f"The settings file is restored as {copy}. Copy it elsewhere, and give that to --config."
                )
            for name, origin in reader.round.origins.items():
                if (folder.path / name).exists():
                    remark(f"The settings name {origin}. Copy it there from {folder.path / name}.")
    if contents.lacking or reader.lost:
        faults = [
            *reader.lost[:MOST_NAMED],
            *([f"it lacks {_named(contents.lacking)}"] * bool(contents.lacking)),
        ]
        rest = "The rest can be restored." if check else f"The rest is restored to {folder.path}."
        raise InputError(
            f"{url} is incomplete: {'; '.join(faults)}. {rest} An earlier --round may have more."
        )
    if not check:
        further = "It carries on" if take_over else "It won't write to"
        remark(f"Restored {_described(contents)} to {folder.path}. {further} this backup.")
    else:
        remark(f"Round {reader.number} is whole: {_described(contents)}.")


def backup_key(file: Annotated[Path, typer.Argument(help="A new file, for the secret key.")]) -> None:
    """Make a key for encrypted backups, and print its public half."""
    from vedette.store.backup.encryption import new_key

    secret, public = new_key()
    file.touch(mode=0o600, exist_ok=False)
    file.write_text(secret, "utf-8")
    remark(f"Keep {file} away from this computer. Without it, nobody can open the backups.")
    print(public)


def _named(files: list["Listed"]) -> str:
    more = f" and {len(files) - MOST_NAMED:,} more" if len(files) > MOST_NAMED else ""
    return ", ".join(one.described for one in files[:MOST_NAMED]) + more


def _given_up(contents: "Contents") -> str:
    return f" It lacks what was given up: {_named(contents.given_up)}." if contents.given_up else ""


def _described(contents: "Contents") -> str:
    return f"{words.count(contents.files, 'file')} ({contents.size / 1e6:,.1f} MB)"
