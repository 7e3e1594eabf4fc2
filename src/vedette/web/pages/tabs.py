"""The main menu has a feature's tab if any partition has something for it."""

import threading
import time
from contextlib import suppress

from vedette.core.errors import BusyError
from vedette.core.partitions import PAGE_PATIENCE_S, Partitions, SiteQuestion
from vedette.core.worker import start_thread
from vedette.web.extension import Tab
from vedette.web.shell import Shell

KEPT_S, PATIENCE_S = 5.0, 0.25


class WhichTabs(SiteQuestion[set[str]], frozen=True):
    patience_s = PAGE_PATIENCE_S


class Tabs:
    """The other partitions are asked in the background, and a page never waits long for them."""

    def __init__(self, shell: Shell, partitions: Partitions) -> None:
        self._all, self._partitions = [pages.tab for pages in shell.added if pages.tab], partitions
        self._others = set(range(partitions.count)) - {partitions.own or 0} if self._all else set()
        self._elsewhere: dict[int, set[str]] = {}
        self._asking, self._expires_s = threading.Lock(), 0.0
        partitions.on(WhichTabs, lambda _: {tab.path for tab in self._all if tab.is_shown()})

    def shown(self) -> list[Tab]:
        if self._others and time.monotonic() > self._expires_s and self._asking.acquire(blocking=False):
            start_thread("tabs", self._ask).join(PATIENCE_S)
        elsewhere = set[str]().union(*self._elsewhere.values())
        return [tab for tab in self._all if tab.path in elsewhere or tab.is_shown()]

    def _ask(self) -> None:
        try:
            with suppress(BusyError):
                self._elsewhere = self._elsewhere | self._partitions.ask(WhichTabs(), self._others).replies
        finally:
            self._expires_s = time.monotonic() + KEPT_S
            self._asking.release()
