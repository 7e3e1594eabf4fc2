"""`vedette backup`, `restore` and `backup-key`."""

from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from vedette.cli.output import remark
from vedette.cli.serve import Data
from vedette.core import words
from vedette.core.errors import InputError
from vedette.core.files import replacing

if TYPE_CHECKING:
    from vedette.store.backup.archive import Contents


def backup(
    out: Annotated[Path, typer.Argument(help="The file to write. An earlier one stays until this is whole.")],
    data: Data = None,
    encrypt_to: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="An age public key. Repeatable.")
    ] = None,
) -> None:
    """Save a data folder as one file. The server may be running."""
    from vedette.store.backup.archive import write_backup
    from vedette.store.backup.encryption import encrypting
    from vedette.store.folder import Folder

    folder = Folder(data)
    if not out.parent.is_dir() or (out.exists() and not out.is_file()):
        raise InputError(f"The backup needs a file in a folder that exists, which {out} is not.")
    if out.resolve().is_relative_to(folder.path.resolve()):
        raise InputError("A backup inside the data folder would be lost with it. Name a file elsewhere.")

    def write(archive: IO[bytes]) -> "Contents":
        return write_backup(folder, archive, lambda name: remark(f"{name} is no longer in the folder."))

    with replacing(out) as draft, draft.open("wb") as file:
        draft.chmod(0o600)
        contents = encrypting(write, file, encrypt_to) if encrypt_to else write(file)
    remark(f"Saved {_described(contents)} as {out}.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `vedette backup`.")],
    data: Data = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The secret key, if it is encrypted.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Only test that the backup is whole.")] = False,
) -> None:
    """Make a new data folder from a backup."""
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

    if check:
        remark(f"{file} is whole: {_described(unpack(None))}.")
    else:
        remark(f"Restored {_described(restore_backup(unpack, Folder(data)))} to {Folder(data).path}.")


def backup_key(file: Annotated[Path, typer.Argument(help="A new file, for the secret key.")]) -> None:
    """Make a key for encrypted backups, and print its public half."""
    from vedette.store.backup.encryption import new_key

    secret, public = new_key()
    file.touch(mode=0o600, exist_ok=False)
    file.write_text(secret, "utf-8")
    remark(f"Keep {file} away from this computer. Without it, nobody can open the backups.")
    print(public)


def _described(contents: "Contents") -> str:
    return f"{words.count(contents.files, 'file')} ({contents.size / 1e6:,.1f} MB)"
