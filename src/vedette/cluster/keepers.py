"""Where a partition's files last: in the shared folder, or in a bucket, with a worker's folder as a cache."""

import os
import secrets
import shutil
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path

from vedette.cluster import small_files
from vedette.cluster.holds import Hold, is_held
from vedette.cluster.shares import WatchedBucket
from vedette.core.errors import BusyError, InputError
from vedette.core.files import DRAFT_SUFFIX, make_folder
from vedette.store.database import Database
from vedette.store.keeper import FileKeeper

CACHE_VARIABLE, USUAL_CACHE_MEGABYTES = "VEDETTE_CACHE_MEGABYTES", 1000
IN_USE_S = 120.0
"""A copy stays for this long after it was asked for, since a query opens its files only once it has all.

So the time that fetching takes doesn't count.
"""
SPARED = 500_000_000, 0.05
"""The cache leaves so many bytes free, or on a small disk that share, so that readings still find room."""


def cache_bytes() -> int:
    given = os.environ.get(CACHE_VARIABLE) or str(USUAL_CACHE_MEGABYTES)
    if not given.isdecimal():
        raise InputError(f'{CACHE_VARIABLE} takes a whole number of megabytes, and is "{given}".')
    return int(given) * 10**6


class LeasedKeeper(FileKeeper):
    """Keeps files in the shared folder. Only the holder of the lease deletes any, and not during a backup."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def has_readers(self, history_folder: Path) -> bool:
        return is_held(self._database, Hold.FILES)

    def delete(self, path: Path) -> None:
        if is_held(self._database, Hold.FILES):
            raise BusyError("Nothing is deleted while a backup is being made.")
        super().delete(path)


class BucketKeeper(LeasedKeeper):
    """No object is ever given other content, so whoever has lost the lease can spoil none."""

    def __init__(
        self,
        database: Database,
        bucket: WatchedBucket,
        root: Path,
        most_bytes: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`root` is a new folder, with the name that the partition's folder has in the bucket."""
        super().__init__(database)
        self.bucket, self._root, self._most_bytes, self._clock = bucket, root, most_bytes, clock
        self._copies: OrderedDict[Path, tuple[int, float]] = OrderedDict()
        """Each copy's size and when it was last asked for, the longest ago first."""
        self._fetching_s = 0.0
        self._listed: dict[Path, int] = {}
        self._damaged: dict[Path, int | None] = {}
        self._lock, self._changing = threading.Lock(), threading.Lock()
        with database.read() as connection:
            small_files.lay_out_files(connection, root)
        self._stamps = {name: _stamp(path) for name, path in small_files.files_under(root, root).items()}

    def check_reach(self) -> None:
        self.bucket.check_reach()

    def keep(self, path: Path) -> None:
        self.bucket.put(self._name(path), content := path.read_bytes())
        with self._lock:
            self._note(path, len(content))

    def keep_changes(self, folder: Path) -> None:
        with self._changing:
            files = small_files.files_under(self._root, folder)
            stamps = {name: _stamp(path) for name, path in files.items()}
            changed = {name: path for name, path in files.items() if self._stamps.get(name) != stamps[name]}
            gone = {name for name in self._stamps.keys() - files if folder in (self._root / name).parents}
            if changed or gone:
                with self._database.write() as connection:
                    small_files.forget_files(connection, gone)
                    small_files.put_files(connection, changed)
                self._stamps = {name: one for name, one in self._stamps.items() if name not in gone} | stamps

    def fetch(self, path: Path) -> Path:
        with self._lock:
            if path in self._copies and path.exists():
                self._note(path, self._copies[path][0])
                return path
            began_s = self._now_s()
        content = self.bucket.get(self._name(path))
        with self._lock:
            self._fetching_s += max(self._now_s() - began_s, 0)
        if content is not None:
            self.trim(len(content))
            if self._room() < len(content):
                raise BusyError(f"The disk of {self._root} has no room for the history that is being read.")
            make_folder(path.parent)
            draft = self._root / f"{secrets.token_hex(8)}{DRAFT_SUFFIX}"
            try:
                draft.write_bytes(content)  # It is not synced, as no later process uses the folder.
                with self._lock:
                    draft.replace(path)
                    self._note(path, len(content))
            finally:
                draft.unlink(missing_ok=True)
        return path

    def is_at_hand(self, path: Path) -> bool:
        return path in self._copies

    def doubt(self, path: Path) -> bool:
        self.drop_copy(path)
        self.bucket.probe()  # A proxy may give its own page in the place of every file.
        return True

    def drop_copy(self, path: Path) -> None:
        with self._lock:
            self._copies.pop(path, None)
            path.unlink(missing_ok=True)

    def names(self, folder: Path) -> set[str]:
        times = self.bucket.times(self._name(folder))
        self._listed = listed = {folder / name: time_ns for name, time_ns in times.items()}
        return {path.name for path, time_ns in listed.items() if self._damaged.get(path) != time_ns}

    def delete(self, path: Path) -> None:
        super().delete(path)
        self.drop_copy(path)
        self.bucket.delete(self._name(path))

    def move_away(self, path: Path) -> None:
        if self.is_at_hand(path):  # One that is listed and can't be fetched yet may well be sound.
            self._damaged[path] = self._listed.get(path)
        self.drop_copy(path)

    def trim(self, coming: int = 0) -> None:
        """Drop the copies that were used longest ago, until the rest fit with so many bytes more."""
        with self._lock:
            held = sum(size for size, _ in self._copies.values())
            excess = coming + max(held - self._most_bytes, -self._room())
            for path, (size, used_s) in list(self._copies.items()):
                if excess <= 0 or self._now_s() - used_s < IN_USE_S:
                    break
                path.unlink(missing_ok=True)
                del self._copies[path]
                excess -= size

    def _note(self, path: Path, size: int) -> None:
        self._copies[path] = size, self._now_s()
        self._copies.move_to_end(path)

    def _now_s(self) -> float:
        return self._clock() - self._fetching_s

    def _room(self) -> int:
        total, _, free = shutil.disk_usage(self._root)
        return free - int(min(SPARED[0], SPARED[1] * total))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._root.parent).as_posix()


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
