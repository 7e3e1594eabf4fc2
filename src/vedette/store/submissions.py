"""Sees batches through to the disk, for senders that can't be turned away."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from vedette.core.batch import Parsed
from vedette.core.errors import BusyError
from vedette.store.broker_log import Changes, Key
from vedette.store.database import FencedError

log = logging.getLogger(__name__)

RETRY_S = 0.25
MOST_PENDING = 1000

Submit = Callable[[Parsed, Changes, bool], Future[int]]
"""Hands readings and changes to the journal. The flag says that they are patient."""


@dataclass(slots=True)
class _Submission:
    parsed: Parsed
    changes: Changes
    safe: Future[int]
    done: asyncio.Future[None]


class Submissions:
    """Lives on the event loop. Several batches may wait for one commit, and one that fails is tried again."""

    def __init__(self, submit: Submit) -> None:
        self._submit = submit
        self._pending: deque[_Submission] = deque()
        self._newest: dict[Key, Changes] = {}
        """The last pending changes of each key, since a second try must not undo a later change."""
        self._confirming: asyncio.Task[None] | None = None
        self.is_stalled = False

    @property
    def is_crowded(self) -> bool:
        """Return whether to gather what comes next, since a batch costs far more memory than a reading."""
        return len(self._pending) >= MOST_PENDING

    def add(self, parsed: Parsed, changes: Changes, patient: bool, done: asyncio.Future[None]) -> None:
        """Resolve `done`, unless it is resolved already, once this batch and all before it are on disk."""
        self._pending.append(_Submission(parsed, changes, self._try(parsed, changes, patient), done))
        self._newest.update(dict.fromkeys(changes, changes))
        self._confirming = self._confirming or asyncio.create_task(self._confirm_all())

    def _try(self, parsed: Parsed, changes: Changes, patient: bool) -> Future[int]:
        try:
            return self._submit(parsed, changes, patient)
        except BusyError as error:
            self.is_stalled = True
            refused: Future[int] = Future()
            refused.set_exception(error)
            return refused

    async def _confirm_all(self) -> None:
        try:
            while self._pending:
                first = self._pending[0]
                try:
                    await self._confirm(first)
                except Exception as error:
                    if not isinstance(error, FencedError):
                        log.exception("Messages could not be stored.")
                    if not first.done.done():
                        first.done.set_exception(error)
                if not first.done.done():
                    first.done.set_result(None)
                self._pending.popleft()
                for key in first.changes:
                    if self._newest[key] is first.changes:
                        del self._newest[key]
            self.is_stalled = False
        finally:
            self._confirming = None

    async def _confirm(self, one: _Submission) -> None:
        tries = 0
        while True:
            try:
                if not one.safe.done():
                    await asyncio.wrap_future(one.safe)
                one.safe.result()
            except FencedError:
                raise  # No try can work, and the partition can't stop while one of its sources waits.
            except BusyError:
                if tries or not self.is_stalled:  # Those that failed along with an earlier one need no pause.
                    self.is_stalled = True
                    await asyncio.sleep(RETRY_S)
                tries += 1
                one.safe = self._try(one.parsed, {key: self._newest[key][key] for key in one.changes}, False)
            else:
                return
