"""A camera that is read in a thread, for as long as somebody wants its frames."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from typing import Self

from vedette.core.errors import VedetteError, in_plain_words
from vedette.core.worker import start_thread
from vedette.features.cameras.feeds.sources import Source
from vedette.vision.frames import Frame

log = logging.getLogger(__name__)

IDLE_S, FIRST_RETRY_S, LONGEST_RETRY_S = 0.2, 0.5, 15.0


class Feed:
    """It reconnects by itself. While `wanted` says no, it connects only to answer `fresh`.

    with Feed("yard", source_at("0")) as feed:
        photo = feed.fresh().result().jpeg()
    """

    def __init__(
        self,
        name: str,
        source: Source,
        wanted: Callable[[], bool] = lambda: False,
        show: Callable[[Frame], None] = lambda frame: None,
        note: Callable[[str | None], None] = lambda trouble: None,
    ) -> None:
        """In the feed's thread, `show` gets every frame, and `note` each change of `trouble`."""
        self.trouble: str | None = None
        self._name, self._source, self._wanted, self._show, self._note = name, source, wanted, show, note
        self._asked: list[Future[Frame]] = []
        self._lock = threading.Lock()
        self._woken = threading.Event()
        self._closed = False
        self._thread = start_thread(name, self._run)

    def fresh(self) -> Future[Frame]:
        """Return a future for the next frame. It raises VedetteError if the camera fails first."""
        with self._lock:
            if self._closed:
                raise VedetteError(f'The camera "{self._name}" is switched off.')
            self._asked.append(asked := Future[Frame]())
        self._woken.set()
        return asked

    def close(self) -> None:
        """Stop the feed without waiting for a camera that hangs: its thread ends at its time-out."""
        with self._lock:
            self._closed = True
        self._woken.set()
        self._answer(VedetteError(f'The camera "{self._name}" was switched off.'))
        self._thread.join(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._closed:
            pause_s = IDLE_S
            try:
                if self._is_needed():
                    self._read()
            except Exception as error:  # noqa: BLE001
                pause_s = retry_s = min(2 * retry_s, LONGEST_RETRY_S) if self.trouble else FIRST_RETRY_S
                # Only our own messages are known to hold no password.
                is_ours = isinstance(error, VedetteError)
                cause = str(error).rstrip(".") if is_ours else in_plain_words(error).capitalize()
                if cause != self.trouble:
                    kind = "" if is_ours else f" ({type(error).__name__})"
                    log.warning("%s: %s%s. Trying again.", self._name, cause, kind)
                self.trouble = cause
                self._note(cause)
                self._answer(VedetteError(f"{self._name}: {cause}."))
            self._woken.wait(pause_s)
            self._woken.clear()

    def _read(self) -> None:
        with closing(self._source()) as frames:
            for frame in frames:
                if self.trouble:
                    self.trouble = None
                    self._note(None)
                self._answer(frame)
                self._show(frame)
                if not self._is_needed():
                    return

    def _is_needed(self) -> bool:
        return not self._closed and (bool(self._asked) or self._wanted())

    def _answer(self, outcome: Frame | VedetteError) -> None:
        with self._lock:
            asked, self._asked = self._asked, []
        for future in filter(Future.set_running_or_notify_cancel, asked):
            if isinstance(outcome, Frame):
                future.set_result(outcome)
            else:
                future.set_exception(outcome)
