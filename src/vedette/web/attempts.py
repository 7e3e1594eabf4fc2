"""Slows down the guessing of passwords."""

import threading
from collections import deque

from vedette.core import words
from vedette.core.errors import TooOftenError
from vedette.core.times import MINUTE

WINDOW = 5 * MINUTE
# The tight limit is per address, so that a stranger's guesses seldom lock the owner out.
MOST_AS_ONE_NAME, MOST_FROM_ONE_ADDRESS, MOST_FOR_ONE_NAME, MOST_IN_ALL = 5, 20, 50, 500


class Attempts:
    """An attempt counts from when it starts, so that sending many at once gains nothing."""

    def __init__(self) -> None:
        self._recent: deque[tuple[int, str, str]] = deque()
        self._lock = threading.Lock()

    def begin(self, name: str, address: str, now_ns: int) -> None:
        with self._lock:
            self._recent = deque(attempt for attempt in self._recent if 0 <= now_ns - attempt[0] < WINDOW)
            same = [(earlier == name, source == address) for _, earlier, source in self._recent]
            if (
                same.count((True, True)) >= MOST_AS_ONE_NAME
                or sum(here for _, here in same) >= MOST_FROM_ONE_ADDRESS
                or sum(named for named, _ in same) >= MOST_FOR_ONE_NAME
                or len(same) >= MOST_IN_ALL
            ):
                raise TooOftenError(
                    f"There were too many wrong attempts. Try again in {words.duration(WINDOW)}."
                )
            self._recent.append((now_ns, name, address))

    def succeeded(self, name: str, address: str) -> None:
        with self._lock:
            self._recent = deque(attempt for attempt in self._recent if attempt[1:] != (name, address))
