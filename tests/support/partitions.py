"""Several partitions in the test's own process, which ask each other with no servers between them."""

import tomllib
from contextlib import ExitStack
from dataclasses import replace

from starlette.testclient import TestClient

from tests.support.servers import ADMIN
from tests.support.sites import Site, SiteSettings
from vedette.app.application import Application
from vedette.cluster import peers
from vedette.core.access import Grant, Role
from vedette.core.batch import Batch, Parsed
from vedette.core.links import Listening
from vedette.core.partitions import Answers, Partitions
from vedette.core.series import Series
from vedette.core.timebase import Timebase
from vedette.core.times import DAY, SECOND
from vedette.formats.settings import convert_settings
from vedette.settings.editor import SettingsEditor
from vedette.store.folder import Folder
from vedette.store.store import own_store


class _Neighbours(Partitions):
    def __init__(self, whole, own):
        super().__init__()
        self._whole, self.own, self.count = whole, own, whole.count
        self._turn, self._notes = whole.common._turn, whole.common._notes

    def ask(self, question, among=None):
        chosen, kind = self._chosen(among), type(question)
        replies = {}
        for number in chosen:
            handler = self._whole.sites[number].store.partitions._handlers[kind]
            if number == self.own:
                replies[number] = handler(question)
            elif number not in self._whole.down:
                reply = peers._encode(handler(peers._decode(peers._encode(question), kind)))
                replies[number] = peers._opened(peers._Outcome(reply), kind)
        return Answers(replies, [number for number in chosen if number not in replies])

    def home_of(self, device):
        return self._whole.homes.get(device)

    def house(self, device):
        return self._whole.homes.setdefault(device, self.own)

    def devices_of(self, partition):
        return sorted(device for device, home in self._whole.homes.items() if home == partition)


class Partitioned(ExitStack):
    """Devices are dealt out in the order in which they first report. Those in `down` do nothing."""

    def __init__(self, path, settings, count):
        super().__init__()
        self.count, self.common, self.homes, self.down = count, Partitions(), {}, set()
        self.config = convert_settings(tomllib.loads(settings), SiteSettings)
        self.now_ns, self.sites, self._apps = 20_000 * DAY, [], []
        for number in range(count):
            store = self.enter_context(own_store(Folder(path / f"{number} of {count}"), self.now))
            store = replace(store, partitions=_Neighbours(self, number))
            application = Application(store, Timebase(self.now, steady=self.now, uptime=self.now))
            self.callback(application.close)
            self.sites.append(Site(application))
        for site in self.sites:
            site.configure(self.config)

    def now(self):
        return self.now_ns

    def site_of(self, device):
        return self.sites[self.homes.setdefault(device, len(self.homes) % self.count)]

    def visit(self, partition=0):
        """Return an administrator's client of one partition's pages."""
        if not self._apps:
            for site in self.sites:
                editor = SettingsEditor(self.config, site.store.database, site.configure)
                self._apps.append(site.application.web(editor, Listening("", None, False), lambda: False))
                site.store.tokens.admit(ADMIN, Grant(Role.ADMIN, name="Ada"))
        return TestClient(self._apps[partition], headers={"Authorization": f"Bearer {ADMIN}"})

    def read(self, device, **values):
        site = self.site_of(device)
        ids = [site.store.series.add(Series(device, metric)) for metric in values]
        batch = Batch.of(ids, [self.now_ns] * len(ids), list(values.values()))
        site.intake.submit(Parsed(batch), "test").result()

    def wait(self, seconds):
        self.now_ns += seconds * SECOND
        running = [site for number, site in enumerate(self.sites) if number not in self.down]
        for site in running:
            site.runner.tick()
            site.store.journal.append().result()
            for _ in range(2):
                site.watch()
        for site in running:
            site.delivery.joint.step()
            site.mailing.step()
            for _ in range(3):
                for channel in site.delivery.due():
                    site.delivery.deliver(channel)
