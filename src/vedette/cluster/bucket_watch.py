"""Looks after a partition whose files are in a bucket: tells of an outage, and makes up for it afterwards."""

import math
import time
from contextlib import nullcontext, suppress

from vedette.cluster.keepers import BucketKeeper
from vedette.core.errors import BusyError
from vedette.core.worker import Work, Worker
from vedette.engine.services import Services

PROBE_EVERY_S = 30.0
WORTH_TELLING_S = 10.0
MEANWHILE = (
    "Watching goes on, and NATS keeps the readings. Until the store is back, no photo or other block is "
    "taken, and older readings may not show."
)
_TROUBLE = "history", "store out of reach"


def bucket_watch(services: Services) -> Work:
    keeper = services.store.keeper
    if not isinstance(keeper, BucketKeeper):
        services.alerts.withdraw(*_TROUBLE, "The cluster now has a shared folder.")
        return nullcontext()
    return Worker("bucket watch", _BucketWatch(services, keeper).step)


class _BucketWatch:
    def __init__(self, services: Services, keeper: BucketKeeper) -> None:
        self._services, self._keeper = services, keeper
        self._probed_s = -math.inf

    def step(self) -> None:
        services, bucket = self._services, self._keeper.bucket
        if not bucket.is_well or time.monotonic() - self._probed_s >= PROBE_EVERY_S:
            self._probed_s = time.monotonic()
            self._keeper.trim()
            with suppress(BusyError):
                bucket.recover()
                if bucket.is_well:
                    services.store.unread.make_up(services.feedback.relearn)
        if bucket.is_well or bucket.outage_s >= WORTH_TELLING_S:  # In between, an open alert stays open.
            trouble = None if bucket.is_well else f"{bucket.cause} {MEANWHILE}"
            services.alerts.report(*_TROUBLE, trouble)
