"""Where working copies that may outgrow the memory are kept."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import filelock
import psutil

from vedette.core.errors import LimitError

_PREFIX = "vedette-work-"
_IN_MEMORY = "tmpfs", "ramfs"
_ALWAYS_ON_DISK = "/var/tmp"
_LOCKED_WITHIN_S = 60


def scratch_disk() -> Path:
    """Return the temporary folder, or /var/tmp if the usual one is memory and TMPDIR doesn't insist on it."""
    usual = tempfile.gettempdir()
    has_choice = not os.environ.get("TMPDIR") and os.access(_ALWAYS_ON_DISK, os.W_OK)
    return Path(_ALWAYS_ON_DISK if has_choice and _is_memory(usual) else usual)


def no_room(cause: str) -> LimitError:
    return LimitError(
        f"A working copy can't be made in {scratch_disk()}: {cause}. "
        "Name a folder with room in the variable TMPDIR."
    )


@contextmanager
def working_folder() -> Iterator[Path]:
    """Make a private folder for the length of the block, and remove those that killed processes left."""
    disk = scratch_disk()
    for lock in disk.glob(f"{_PREFIX}*/lock"):
        with suppress(OSError):  # It is in use, or another account's.
            if time.time() - lock.stat().st_mtime > _LOCKED_WITHIN_S:
                with filelock.FileLock(lock, blocking=False):
                    pass  # Its owner is gone for good, and Windows deletes no file that is open.
                shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=disk, ignore_cleanup_errors=True) as folder,
        filelock.FileLock(Path(folder, "lock")),
    ):
        yield Path(folder)


@cache
def _is_memory(folder: str) -> bool:
    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    path = Path(folder).resolve()
    return next((mounts[place] for place in (path, *path.parents) if place in mounts), "") in _IN_MEMORY
