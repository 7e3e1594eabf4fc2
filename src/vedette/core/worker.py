"""Where threads start: a task that outlives its own failures, a single job, or a pool for jobs."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, contextmanager

log = logging.getLogger(__name__)

RETRY_S = 5.0

Work = AbstractContextManager[None]
"""Work that goes on in the background for the length of a block. It is usually a Worker."""


class Worker:
    """Calls `step` in a thread: again at once if it returns True, else after `pause_s` or a `wake`."""

    def __init__(self, name: str, step: Callable[[], bool | None], pause_s: float = 1.0) -> None:
        self._step = step
        self._pause_s = pause_s
        self._woken = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        if not self._woken.is_set():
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


def start_thread(name: str, job: Callable[[], object], awaited_at_exit: bool = False) -> threading.Thread:
    thread = threading.Thread(target=job, name=name, daemon=not awaited_at_exit)
    thread.start()
    return thread


def thread_pool(name: str, size: int = 1) -> ThreadPoolExecutor:
    """Return threads that start as jobs come. A single one does its jobs in order."""
    return ThreadPoolExecutor(size, name)


@contextmanager
def working(works: Iterable[Work]) -> Iterator[None]:
    """Start the workers in order, and at the end stop them in the reverse order."""
    with ExitStack() as stack:
        for work in works:
            stack.enter_context(work)
        yield


@asynccontextmanager
async def working_beside_the_loop(*works: Work) -> AsyncIterator[None]:
    """Do as `working` does from the event loop, which runs on since the workers' last steps may need it."""
    stack = ExitStack()
    stack.enter_context(working(works))
    try:
        yield
    finally:
        await asyncio.to_thread(stack.close)
