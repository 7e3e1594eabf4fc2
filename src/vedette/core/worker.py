"""A background task that outlives its own failures."""

import logging
import threading
from collections.abc import Callable

log = logging.getLogger(__name__)

RETRY_S = 5.0


class Worker:
    """Calls `step` in a thread: again at once if it returns True, else after `pause_s` or a `wake`."""

    def __init__(self, name: str, step: Callable[[], bool | None], pause_s: float = 1.0) -> None:
        self._step = step
        self._pause_s = pause_s
        self._woken = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Wait for the step that is under way."""
        self._stopping.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        logged = ""
        while True:
            self._woken.clear()
            if self._stopping.is_set():
                return
            try:
                if not self._step():
                    self._woken.wait(self._pause_s)
                logged = ""
            except Exception as error:
                if repr(error) != logged:  # The log may be on the disk that is filling.
                    logged = repr(error)
                    log.exception("The %s failed, and will try again.", self._thread.name)
                self._stopping.wait(RETRY_S)
