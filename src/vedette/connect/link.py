"""The interface of everything that fetches or receives readings by itself."""

import asyncio
import logging
from typing import Protocol

from vedette.core.errors import VedetteError

log = logging.getLogger(__name__)

FIRST_RETRY_S, LONGEST_RETRY_S = 1.0, 30.0


class Link(Protocol):
    name: str

    async def run(self) -> None:
        """Work until cancelled. After an exception it is run again."""


async def keep_running(link: Link) -> None:
    """Retry ever less often while a link keeps failing, and log each new cause once."""
    clock = asyncio.get_running_loop().time
    pause_s, last_cause = FIRST_RETRY_S, ""
    while True:
        started_s = clock()
        try:
            return await link.run()
        except Exception as error:
            if clock() - started_s > LONGEST_RETRY_S:
                pause_s, last_cause = FIRST_RETRY_S, ""
            if repr(error) != last_cause:
                expected = isinstance(error, VedetteError | OSError)
                log.warning("%s: %s. Trying again.", link.name, str(error).rstrip("."), exc_info=not expected)
                last_cause = repr(error)
        await asyncio.sleep(pause_s)
        pause_s = min(2 * pause_s, LONGEST_RETRY_S)
