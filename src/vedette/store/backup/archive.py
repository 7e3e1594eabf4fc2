"""Writing a backup, and reading one back."""

import io
import re
import shutil
import tarfile
from collections.abc import Callable
from contextlib import ExitStack
from hashlib import file_digest, sha256
from pathlib import Path
from typing import IO, NamedTuple

from vedette.core.errors import InputError
from vedette.core.files import replacing, sync_folder
from vedette.store.backup.moment import files_at_one_moment
from vedette.store.folder import Folder

SUMS = "SHA256SUMS"

_NAME = re.compile(r"([\w-][\w. -]*/){0,3}[\w-][\w. -]*")


class Contents(NamedTuple):
    files: int
    size: int


def write_backup(folder: Folder, out: IO[bytes], missing: Callable[[str], None]) -> Contents:
    """`missing` is told of each file that the catalog lists and the folder lacks."""
    sums, size = [], 0
    with tarfile.open(fileobj=out, mode="w|") as archive:
        for name, path in files_at_one_moment(folder):
            if not _NAME.fullmatch(name):
                continue
            try:
                file = path.open("rb")
            except FileNotFoundError:
                missing(name)
                continue
            with file:  # Files are replaced, never changed, so an open one stays as it is.
                sums.append(f"{file_digest(file, 'sha256').hexdigest()}  {name}\n")
                size += _add(archive, name, file)
        _add(archive, SUMS, io.BytesIO("".join(sums).encode()))
    return Contents(len(sums), size)


def check_backup(backup: IO[bytes], into: Path | None = None) -> Contents:
    """Raises InputError unless it is whole. Files are written `into` a folder as they are read."""
    sums: list[str] = []
    size, promised = 0, None
    try:
        with tarfile.open(fileobj=backup, mode="r|*") as archive:
            for member in archive:
                is_ours = _NAME.fullmatch(member.name) and (sums or member.name == "FORMAT")
                if not (is_ours and member.isfile() and (file := archive.extractfile(member))):
                    raise InputError(f'It is not from `vedette backup`: it holds "{member.name}".')
                if member.name == SUMS:
                    promised = file.read().decode(errors="replace").splitlines()
                else:
                    sums.append(f"{_unpack(file, into / member.name if into else None)}  {member.name}")
                    size += member.size
    except InputError:
        raise
    except (tarfile.TarError, TypeError, ValueError, OverflowError) as error:  # It lets these through.
        raise InputError(f"It is cut short, or is not from `vedette backup` ({error}).") from error
    if promised is None:
        raise InputError("It is cut short: the checksums at its end are missing.")
    for line in sorted(set(sums) ^ set(promised)):
        raise InputError(f"It is damaged: {line.partition('  ')[2]} is not as it was saved.")
    return Contents(len(sums), size)


def restore_backup(unpack: Callable[[Path], Contents], folder: Folder) -> Contents:
    """The folder is left as it was unless `unpack` succeeds. It may be a mount point, so it isn't renamed."""
    staging = folder.path / ".restoring"
    folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if {entry.name for entry in folder.path.iterdir()} - {staging.name, "lost+found"}:
        raise InputError(f"{folder.path} is not empty. Move it aside, or name a new folder with --data.")
    folder.path.chmod(0o700)
    shutil.rmtree(staging, ignore_errors=True)
    try:
        contents = unpack(staging)
        Folder(staging).check()
        for entry in sorted(staging.iterdir(), key=lambda entry: entry.name == "FORMAT"):
            entry.rename(folder.path / entry.name)
            sync_folder(folder.path)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return contents


def _add(archive: tarfile.TarFile, name: str, file: IO[bytes]) -> int:
    member = tarfile.TarInfo(name)
    member.size, member.mode = file.seek(0, io.SEEK_END), 0o600
    file.seek(0)
    archive.addfile(member, file)
    return member.size


def _unpack(file: IO[bytes], path: Path | None) -> str:
    digest = sha256()
    with ExitStack() as stack:
        if path:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (draft := stack.enter_context(replacing(path))).touch(mode=0o600)
            out = stack.enter_context(draft.open("wb"))
        while piece := file.read(1 << 20):
            digest.update(piece)
            if path:
                out.write(piece)
    return digest.hexdigest()
