"""Writing a backup, and reading one back."""

import errno
import io
import re
import shutil
import tarfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path
from typing import IO, NamedTuple

from vedette.core.errors import DiskError, InputError, StoreError
from vedette.core.files import replacing, sync_folder
from vedette.store.backup.listing import Listed, Sums, read_listing
from vedette.store.backup.moment import File, blocks_now, files_at_one_moment
from vedette.store.folder import Folder
from vedette.store.scratch import scratch_folder
from vedette.store.segments import Segment
from vedette.store.soundness import Soundness

SUMS = "SHA256SUMS"
EXPIRED, GIVEN_UP = "EXPIRED", "GIVEN-UP"
"""These members name the files that are left out since the retention deleted them, or as the user asked."""

PLAIN_NAME = re.compile(r"([\w-][\w. -]*/){0,3}[\w-][\w. -]*")
"""A backup has only files with such names, which can't lead out of the folder."""
OF_A_CLUSTER = b"cluster"
"""The member FORMAT of a cluster's backup starts with this. Each of its catalogs is in a folder."""

_CATALOG = "catalog.db"


class Contents(NamedTuple):
    files: int
    size: int
    lacking: list[Listed]
    """The files that its catalog lists, and that are damaged or missing."""
    given_up: list[Listed]
    """These are the damaged or missing files that the user chose to give up."""


def write_backup(
    folder: Folder, out: IO[bytes], without: Sequence[str] = (), spare: Path | None = None
) -> Contents:
    """Write a backup, leaving out damaged files. `without` has patterns for names that are given up."""
    return write_files(files_at_one_moment(folder, spare), out, without, lambda: blocks_now(folder))


def write_files(
    found_files: Iterable[File],
    out: IO[bytes],
    without: Sequence[str],
    unexpired: Callable[[], set[str]] | None = None,
) -> Contents:
    """If blocks may expire meanwhile, `unexpired` names those that haven't."""
    sums: dict[str, Sums] = {}
    size, absent = 0, []
    with tarfile.open(fileobj=out, mode="w|") as archive:
        for found in found_files:
            if not PLAIN_NAME.fullmatch(found.name):
                continue
            if (file := _opened(found)) is None:
                absent += [found.listed] if found.listed and found.listed.is_needed else []
                continue
            with file:  # Files are replaced, never changed, so an open one stays as it is.
                own = _unpack(file, None)
                if found.listed and not found.listed.matches(own):
                    absent += [found.listed] if found.listed.is_needed else []
                    continue
                sums[found.name] = own
                size += _add(archive, found.name, file)
        files, blocks = len(sums), unexpired() if absent and unexpired else {one.name for one in absent}
        expired = [one for one in absent if not (isinstance(one.entry, Segment) or one.name in blocks)]
        lost = [one for one in absent if isinstance(one.entry, Segment) or one.name in blocks]
        given_up = [one for one in lost if _is_among(one.name, without)]
        for name, left_out in ((EXPIRED, expired), (GIVEN_UP, given_up)):
            if left_out:
                names = io.BytesIO("".join(f"{one.name}\n" for one in left_out).encode())
                sums[name] = _unpack(names, None)
                _add(archive, name, names)
        _add(archive, SUMS, io.BytesIO("".join(f"{line}\n" for line in _lines(sums)).encode()))
    return Contents(files, size, [one for one in lost if not _is_among(one.name, without)], given_up)


def check_backup(backup: IO[bytes], into: Path | None = None) -> Contents:
    """Raise InputError unless it is as it was written. Files are written `into` a folder as they are read."""
    sums: dict[str, Sums] = {}
    notes: dict[str, list[str]] = {}
    catalogs: dict[str, Path] = {}
    size = 0
    with ExitStack() as stack:
        try:
            with tarfile.open(fileobj=backup, mode="r|*") as archive:
                for member in archive:
                    name = member.name
                    is_ours = PLAIN_NAME.fullmatch(name) and (sums or name == "FORMAT")
                    if not (is_ours and member.isfile() and (file := archive.extractfile(member))):
                        raise InputError(f'It is not from `vedette backup`: it holds "{name}".')
                    if name in (SUMS, EXPIRED, GIVEN_UP):
                        notes[name] = (content := file.read()).decode(errors="replace").splitlines()
                        sums[name] = _unpack(io.BytesIO(content), None)
                        continue
                    path = into / name if into else None
                    if name.rpartition("/")[2] == _CATALOG:
                        path = path or stack.enter_context(scratch_folder(member.size)) / _CATALOG
                        catalogs[name.removesuffix(_CATALOG)] = path
                    sums[name] = _unpack(file, path)
                    size += member.size
        except InputError:
            raise
        except (tarfile.TarError, TypeError, ValueError, OverflowError) as error:  # It lets these through.
            raise InputError(f"It is cut short, or is not from `vedette backup` ({error}).") from error
        if sums.pop(SUMS, None) is None:
            raise InputError("It is cut short: the checksums at its end are missing.")
        for line in sorted(set(_lines(sums)) ^ set(notes[SUMS])):
            raise InputError(f"It is damaged: {line.partition('  ')[2]} is not as it was saved.")
        if not catalogs:
            raise InputError(f"It is damaged: it has no {_CATALOG}.")
        absent = [one for within, path in catalogs.items() for one in absent_files(path, sums, within)]
    expired, given_up = set(notes.get(EXPIRED, ())), set(notes.get(GIVEN_UP, ()))
    lacking = [one for one in absent if one.name not in expired and one.name not in given_up]
    files = len(sums.keys() - notes.keys())
    return Contents(files, size, lacking, [one for one in absent if one.name in given_up])


def restore_backup(unpack: Callable[[Path], Contents], folder: Folder) -> Contents:
    """Fill the folder, but only if `unpack` succeeds. It may be a mount point, so it isn't renamed."""
    staging = folder.path / ".restoring"
    folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if {entry.name for entry in folder.path.iterdir()} - {staging.name, "lost+found"}:
        raise InputError(f"{folder.path} is not empty. Move it aside, or name a new folder with --data.")
    folder.path.chmod(0o700)
    shutil.rmtree(staging, ignore_errors=True)
    try:
        contents = unpack(staging)
        if (written := staging / "FORMAT").exists() and written.read_bytes().startswith(OF_A_CLUSTER):
            raise InputError("That is a cluster's backup. Set a new cluster's variables, and give no --data.")
        Folder(staging).check()
        for entry in sorted(staging.iterdir(), key=lambda entry: entry.name == "FORMAT"):
            entry.rename(folder.path / entry.name)
            sync_folder(folder.path)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return contents


def absent_files(catalog: Path, sums: dict[str, Sums], within: str = "") -> list[Listed]:
    """Return the needed files that are missing or fail the catalog's checksums, which show older damage."""
    try:
        listing = [one._replace(name=within + one.name) for one in read_listing(catalog)]
    except DiskError:
        raise
    except StoreError as error:
        raise InputError(f"Its {_CATALOG} is damaged: {error}") from error
    return [
        one for one in listing if one.is_needed and not (one.name in sums and one.matches(sums[one.name]))
    ]


def _opened(found: File) -> IO[bytes] | None:
    """Return None if it is gone or unreadable. A listed file is read once, to be checked and saved."""
    entry = found.listed.entry if found.listed else None
    if (
        isinstance(entry, Segment)
        and entry.checksum is None
        and not Soundness(found.path.parent).holds(entry)
    ):
        return None
    try:
        return io.BytesIO(found.path.read_bytes()) if found.listed else found.path.open("rb")
    except OSError as error:
        if error.errno == errno.ENOENT or (found.listed and error.errno == errno.EIO):
            return None
        raise


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _lines(sums: dict[str, Sums]) -> list[str]:
    return [f"{own.sha256}  {name}" for name, own in sums.items()]


def _add(archive: tarfile.TarFile, name: str, file: IO[bytes]) -> int:
    member = tarfile.TarInfo(name)
    member.size, member.mode = file.seek(0, io.SEEK_END), 0o600
    file.seek(0)
    archive.addfile(member, file)
    return member.size


def _unpack(file: IO[bytes], path: Path | None) -> Sums:
    digest, crc32 = sha256(), 0
    with ExitStack() as stack:
        if path:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (draft := stack.enter_context(replacing(path))).touch(mode=0o600)
            out = stack.enter_context(draft.open("wb"))
        while piece := file.read(1 << 20):
            digest.update(piece)
            crc32 = zlib.crc32(piece, crc32)
            if path:
                out.write(piece)
    return Sums(digest.hexdigest(), crc32)
