"""Has glibc give back the memory that a server has freed. With another C library, this does nothing."""

import ctypes
import platform

from vedette.core.worker import Worker

TRIM_EVERY_S = 10

_M_ARENA_MAX = -8
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """Call this before threads start. Each would get a heap of its own, whose end is never trimmed."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 1)


def trimmer() -> Worker:
    """Return a worker that trims now and then. Trimming at each `free` would slow bulk writes."""
    return Worker("memory trimmer", _trim, pause_s=TRIM_EVERY_S)


def _trim() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
