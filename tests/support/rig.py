"""A site that is set up by settings, on a clock of the test's, with wires that only take note."""

import tomllib
from contextlib import contextmanager

from tests.support.sites import SiteSettings, open_site
from vedette.core.batch import Batch, Parsed
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.times import DAY, SECOND
from vedette.features.actuators.wires.settings import ActuatorSettings
from vedette.formats.settings import convert_settings
from vedette.store.folder import Folder


class Rig:
    def __init__(self, path, settings):
        self._folder, self.config = Folder(path), convert_settings(tomllib.loads(settings), SiteSettings)
        self.now_ns, self.on, self.broken = 20_000 * DAY, set(), set()
        self.positions, self.error_ns = {}, 0

    @contextmanager
    def started(self):
        steady, now = lambda: self.now_ns - self.error_ns, lambda: self.now_ns
        with open_site(self._folder, now, steady=steady, uptime=now) as self.site:
            self.site.configure(self.config)
            self.site.actuators.connect(self, ActuatorSettings, self.config.actuator)
            self.wait(0)
            yield self

    def follow(self, actuators):
        pass

    def send(self, command):
        if command.actuator in self.broken:
            self.site.actuators.failed(command, "No connection.", sent=False)
        else:
            (self.on.add if command.position else self.on.discard)(command.actuator)
            self.positions[command.actuator] = command.position
            self.site.actuators.heard(command.actuator, command.position)

    def read(self, device, age_s=0, imported=False, **values):
        ids = [self.site.store.series.add(Series(device, metric)) for metric in values]
        batch = Batch.of(ids, [self.now_ns - age_s * SECOND] * len(ids), list(values.values()))
        if imported:
            self.site.store.journal.append(Readings(batch)).result()
        else:
            self.site.intake.submit(Parsed(batch), "test").result()

    def wait(self, seconds):
        site = self.site
        self.now_ns += seconds * SECOND
        site.runner.tick()
        site.store.journal.append().result()
        for _ in range(3):
            site.watch()
            for _ in range(2):
                site.actuators.step()

    def set_clock(self, by_ns):
        self.now_ns, self.error_ns = self.now_ns + by_ns, self.error_ns + by_ns

    def open_alerts(self, kind):
        return [alert for alert in self.site.store.alerts.newest(only_open=True) if alert.kind == kind]

    def waiting(self, channel=0):
        return list(self.site.store.outbox.waiting(self.config.channels[channel].key).values())
