"""What a cluster's machines share beside PostgreSQL and NATS: a folder that they all mount, or a bucket."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from vedette.core.errors import BusyError
from vedette.core.files import make_folder, write_atomically
from vedette.store.bucket import Bucket, BucketError

log = logging.getLogger(__name__)

MARKER = "CLUSTER"
"""It holds the cluster's name. By it, a share that is not mounted or a wrong address is noticed."""
CALM_S = 15.0
"""Failures that are less far apart are one outage."""
TRIAL = "TRIAL"
"""An empty file, by which a store shows that it takes files again."""
MOST_BRISK_BYTES = 500_000
"""A larger file may need longer for its upload than a store may be silent."""


class Share(Protocol):
    def get(self, name: str) -> bytes | None:
        """Return a file's content, or None if there is no such file."""

    def put(self, name: str, content: bytes) -> None:
        """Store a file, whole or not at all."""


class FolderShare:
    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self, name: str) -> bytes | None:
        try:
            return (self._path / name).read_bytes()
        except FileNotFoundError:
            return None

    def put(self, name: str, content: bytes) -> None:
        make_folder((self._path / name).parent)
        write_atomically(self._path / name, content)


class WatchedBucket:
    """A cluster's bucket, whose failures are raised as BusyError. Any thread may use it.

    After a failure, every call fails at once until `probe` succeeds. So only the first waits for a time-out.
    """

    def __init__(self, bucket: Bucket, cluster: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._bucket, self._cluster, self._clock = bucket, cluster.encode(), clock
        self._is_known = self._is_down = self._refuses_files = False
        self._began_s = self._failed_s = -math.inf
        self.cause = ""
        """The cause of the latest failure."""

    @property
    def is_well(self) -> bool:
        is_failing = self._is_down or self._refuses_files
        return self._is_known and not is_failing and self._clock() - self._failed_s > CALM_S

    @property
    def outage_s(self) -> float:
        """Return for how long it has been failing, from the first failure to the latest."""
        return 0 if self.is_well or not self.cause else self._failed_s - self._began_s

    def probe(self) -> None:
        """Make sure that the store answers, and that what answers is this cluster's."""
        with self._failing():
            if (self._bucket.get(MARKER) or b"").strip() != self._cluster:
                raise BucketError(f"{self._bucket} doesn't have this cluster's file {MARKER}.")
        self._is_known, self._is_down = True, False

    def recover(self) -> None:
        """Probe it. One that has refused a file must also take one, since a full store still answers."""
        if self._refuses_files:
            with suppress(BusyError):
                self.put(TRIAL, b"")
        self.probe()

    def check_reach(self) -> None:
        if self._is_down:
            raise BusyError(self.cause)
        if not self._is_known:
            self.probe()

    def get(self, name: str) -> bytes | None:
        self.check_reach()
        with self._failing():
            content = self._bucket.get(name)
        if content is None:
            self.probe()  # A store that has lost its disk, or a proxy in its place, finds nothing at all.
            with self._failing():
                return self._bucket.get(name)
        return content

    def put(self, name: str, content: bytes) -> None:
        self.check_reach()
        try:
            with self._failing():
                self._bucket.put(name, content, is_brisk=len(content) <= MOST_BRISK_BYTES)
        except BusyError:
            self._refuses_files = True
            raise
        self._refuses_files = False

    def times(self, folder: str) -> dict[str, int]:
        """Return when each file of a folder was stored, by its name within it."""
        self.probe()
        with self._failing():
            return {one.name.removeprefix(f"{folder}/"): one.time_ns for one in self._bucket.list(folder)}

    def delete(self, name: str) -> None:
        self.check_reach()
        with self._failing():
            self._bucket.delete([name])

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except BucketError as error:
            now_s = self._clock()
            if not self._is_down and now_s - self._failed_s > CALM_S:
                log.warning("%s", error)
                self._began_s = now_s
            self.cause, self._failed_s, self._is_down = str(error), now_s, True
            raise BusyError(self.cause) from None
