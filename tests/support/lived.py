"""A site with one sensor, on a clock of the test's, whose messages really go to a webhook."""

from contextlib import contextmanager

import numpy as np

from tests.support.receivers import Webhook
from tests.support.sites import SiteSettings, open_site
from vedette.core.batch import Batch, Parsed
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.formats.settings import convert_settings
from vedette.store.folder import Folder

NOON = 20_003 * DAY + 12 * HOUR
"""A Monday."""


class LivedSite:
    def __init__(self, series, every_ns):
        self.now_ns, self.series, self.every_ns = NOON, series, every_ns

    @property
    def services(self):
        return self.site.application.services

    def configure(self, channel=(), **settings):
        """With `channel=None`, there is none."""
        phone = {"url": f"json://{self.webhook.address}", "name": "Phone", "digest": "off"}
        notify = [] if channel is None else [phone | dict(channel)]
        self.site.configure(convert_settings({"notify": notify, **settings}, SiteSettings))
        self._work()

    def hours(self, days_before, days_after=0):
        """Return the times of readings, in hours from the start."""
        steps = np.arange(-int(days_before * DAY // self.every_ns), days_after * DAY // self.every_ns + 1)
        return steps * self.every_ns / HOUR

    def recall(self, hours, values):
        """Store the past at once, and let the watchers learn it."""
        self._send(NOON + np.round(hours * 3600).astype(np.int64) * 10**9, values)
        self.live([], for_ns=3 * MINUTE, until_told=False)
        self.webhook.messages.clear()

    def live(self, values, for_ns=None, until_told=True):
        """Send a reading at each step, where NaN is none. Return how long the first message took."""
        start_ns, told = self.now_ns, len(self.webhook.messages)
        due_ns = [
            NOON + ((start_ns - NOON) // self.every_ns + 1 + n) * self.every_ns for n in range(len(values))
        ]
        waiting = list(zip(due_ns, values, strict=True))[::-1]
        while self.now_ns < (start_ns + for_ns if for_ns else due_ns[-1]):
            self.now_ns = min(
                [self.now_ns + (MINUTE if for_ns else self.every_ns), *(t for t, _ in waiting[-1:])]
            )
            if waiting and waiting[-1][0] == self.now_ns and not np.isnan(value := waiting.pop()[1]):
                self._send([self.now_ns], [value])
            self._work()
            if until_told and len(self.webhook.messages) > told:
                return self.now_ns - start_ns
        return None

    def _send(self, times_ns, values):
        batch = Batch.of(np.full(len(values), self.id), times_ns, values)
        self.site.intake.submit(Parsed(batch), "test").result()

    def _work(self):
        site = self.site
        site.runner.tick()
        site.store.journal.append().result()
        while site.runner.step():
            pass
        site.alerts.review()
        for channel in site.delivery.due():
            site.delivery.deliver(channel)


@contextmanager
def lived_site(path, device="freezer", metric="temperature", unit="°C", every_ns=10 * MINUTE):
    lived = LivedSite(Series(device, metric, unit=unit), every_ns)
    with Webhook() as lived.webhook, open_site(Folder(path), lambda: lived.now_ns) as lived.site:
        lived.id = lived.site.store.series.add(lived.series)
        lived.configure()
        yield lived


def noise(hours, size):
    return np.random.default_rng(1).normal(0, size, len(hours))


def daily(hours):
    """From -1 at midnight to 1 at noon."""
    return np.cos(2 * np.pi * hours / 24)


def freezer(hours):
    return np.round(-19 + 0.6 * np.sin(hours * 7.3) + noise(hours, 0.15), 2)
