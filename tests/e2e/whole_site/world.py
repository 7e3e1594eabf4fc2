"""The ground that every part stands on: a real site without threads, its settings, and a fake clock."""

import sys
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from tests.support.sites import SiteSettings, open_site
from vedette.connect.supervisor import Supervisor
from vedette.formats.settings import convert_settings
from vedette.store.folder import Folder
from vedette.web.pages.gauges import Moment
from vedette.web.pages.protection import gaps
from vedette.web.pages.survey import Surveyor

SECOND = 10**9
MINUTE, HOUR = 60 * SECOND, 3600 * SECOND
PLACES = {"freezer-1": "kitchen", "freezer-2": "kitchen", "freezer-3": "kitchen", "freezer-4": "barn"}
WHO = "someone"

devices = st.sampled_from(list(PLACES))


class KilledError(Exception):
    """Leaves a site's block without the work of a clean stop."""


class World(RuleBasedStateMachine):
    """A part adds rules and invariants, and extends the hooks from `settings` to `mend` through `super`."""

    def __init__(self):
        super().__init__()
        self.now_ns = self.started_ns = 480_000 * HOUR
        self.has_deadline = False
        """A part sets this while the site may need many rounds to meet a deadline."""
        self.cleanup, self.running = ExitStack(), ExitStack()
        self.folder = Path(self.cleanup.enter_context(TemporaryDirectory()))

    def opened(self, clock):
        """Return the block in which the site runs."""
        return open_site(Folder(self.folder), clock, steady=clock, uptime=clock)

    def settings(self):
        """Return what the settings file holds now."""
        return {"device": [{"device": device, "place": place} for device, place in PLACES.items()]}

    def connect(self):
        """Join a site that has just started to what lies outside it."""

    def work(self):
        """Do one round of what the server's threads do."""
        self.site.watch()
        self.site.store.journal.append().result()
        while self.site.runner.position < self.site.store.journal.position:
            self.site.watch()

    def judge(self):
        """Check what has a deadline. This follows every round, and so also runs in the midst of a wait."""

    def mend(self):
        """End whatever excuses the site, so that the last wait of a run shows what it still owes."""

    def incidents(self):
        """Return the open incidents that keep the overview from being green."""
        return [incident for incident in self.site.alerts.open_incidents() if incident.lead.matters]

    def gaps(self):
        """Return the titles of the gaps in the protection, which also keep it from being green."""
        survey = Surveyor(self.site).current()
        stale = ~survey.devices_with(~Moment.now(self.site).stale)
        return [gap.title for gap in gaps(self.site, Supervisor(), survey, stale)]

    def sensors_of(self, incident):
        """Return the device and the metric of each broken limit that an incident shows."""
        members = [member for member in incident.members.values() if member.is_open and member.is_rule]
        return {(member.device, self.site.store.series[member.series].metric) for member in members}

    def replace(self, name, stand_in):
        self.cleanup.enter_context(patch(name, stand_in))

    def configure(self):
        self.config = convert_settings(self.settings(), SiteSettings)
        self.site.configure(self.config)

    def pass_time(self, seconds=1):
        """Rounds are close together while a deadline of a minute or two may be running, and then sparse."""
        passed = 0
        while True:
            step = min(seconds - passed, 20 if passed < 80 else 40 if passed < 120 else 150)
            step = min(step, 5) if self.has_deadline else step
            self.now_ns, passed = self.now_ns + step * SECOND, passed + step
            self.work()
            self.judge()
            if passed == seconds:
                return

    @initialize()
    def start(self):
        self.site = self.running.enter_context(self.opened(partial(getattr, self, "now_ns")))
        self.started_ns = self.now_ns
        self.configure()
        self.connect()
        self.pass_time(0)

    @rule(seconds=st.sampled_from([20, 60, 130, 600, 2000]))
    def wait(self, seconds):
        self.pass_time(seconds)
        self.site.store.archiver.step(self.now_ns)

    @rule(killed=st.booleans(), down_s=st.sampled_from([1, 45, 900, 200_000]))
    def restart(self, killed, down_s):
        self._stop(killed)
        self.now_ns += down_s * SECOND
        self.start()

    def teardown(self):
        with self.cleanup:
            self.cleanup.callback(self._stop, killed=True)
            if sys.exception() is None:
                self.mend()
                self.pass_time(270)

    def _stop(self, killed):
        with suppress(KilledError), self.running:
            if killed:
                raise KilledError
