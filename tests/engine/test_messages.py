import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.servers import eventually
from tests.support.sites import SiteSettings, open_site
from vedette.core.errors import BusyError, StoreError
from vedette.core.records import Tick
from vedette.core.series import Series
from vedette.core.times import SECOND
from vedette.detect.rules.settings import Rule
from vedette.engine import intake, messages
from vedette.formats.dialects import Message
from vedette.formats.parquet import Selection
from vedette.settings.entries import DeviceSettings, SeriesSettings
from vedette.store import group_commit, submissions
from vedette.store.folder import Folder
from vedette.web.pages.survey import Surveyor


def at_site(folder, work):
    """The values that are stored once the work is done."""
    with open_site(Folder(folder)) as site, ThreadPoolExecutor(1) as thread:
        before = len(site.store.history.view.tail)
        thread.submit(asyncio.run, asyncio.wait_for(work(site), 60)).result()
        return site.store.history.view.tail.values.tolist()[before:]


def test_messages_of_one_turn_share_a_commit_that_no_caller_can_cancel(tmp_path):
    async def work(site):
        first, second = (site.messages.take(Message("sensors/a/x", value)) for value in (b"1", b"2"))
        first.cancel()
        await second
        assert site.store.journal.position == 1

    assert at_site(tmp_path, work) == [1, 2]


def test_a_busy_intake_holds_messages_back_up_to_a_bound_and_loses_none(tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "MAX_BACKLOG", -1)
    monkeypatch.setattr(messages, "MAX_WAITING", 1)
    monkeypatch.setattr(submissions, "RETRY_S", 0.01)

    async def work(site):
        refused, submit = asyncio.Event(), site.intake.submit

        def noting(*arguments, **options):
            try:
                return submit(*arguments, **options)
            except BusyError:
                refused.set()
                raise

        monkeypatch.setattr(site.intake, "submit", noting)
        first = site.messages.take_values("a", {"x": 1})
        await refused.wait()
        second = site.messages.take_values("a", {"x": 2})
        with pytest.raises(BusyError):
            site.messages.take_values("a", {"x": 3})
        assert not first.done()
        monkeypatch.undo()
        await second
        assert first.done()

    assert at_site(tmp_path, work) == [1, 2]


def test_messages_that_nobody_awaits_share_a_commit_and_keep_their_own_times(tmp_path, monkeypatch):
    monkeypatch.setattr(group_commit, "PATIENCE_S", 3600)
    monkeypatch.setattr(group_commit, "SPARE_COMMITS", 0)

    async def work(site):
        await site.messages.take(Message("sensors/a/x", b"1"), patient=True)
        for value in (b"2", b"3"):
            await site.messages.take(Message("sensors/a/x", value), awaited=False)
        taken_ns = site.clock()
        assert site.store.journal.position == 1
        await site.messages.take(Message("sensors/a/x", b"4"))
        assert site.store.journal.position == 2
        assert site.store.history.view.tail.times_ns[1] <= taken_ns
        await site.messages.take(Message("sensors/a/x", b"5"), awaited=False)

    at_site(tmp_path, work)
    with open_site(Folder(tmp_path)) as site:
        assert next(site.store.history.view.read(Selection())).values.tolist() == [1, 2, 3, 4, 5]


def test_messages_that_nobody_awaits_are_gathered_while_a_commit_hangs(tmp_path, monkeypatch):
    monkeypatch.setattr(submissions, "MOST_PENDING", 3)

    async def work(site):
        with site.store.database.write():
            for value in range(20):
                site.messages.take(Message("sensors/a/x", b"%d" % value), awaited=False)
                await asyncio.sleep(0.001)
            assert site.store.journal.waiting == 4
        await site.messages.flush()

    assert at_site(tmp_path, work) == list(range(20))


def test_a_message_that_nobody_awaits_is_stored_after_a_commit_has_failed(tmp_path, monkeypatch):
    async def work(site):
        def fail_once(*arguments):
            monkeypatch.undo()
            raise StoreError("full")

        monkeypatch.setattr(site.store.database, "write", fail_once)
        await site.messages.take(Message("sensors/a/x", b"1"), awaited=False)
        await asyncio.to_thread(eventually, lambda: site.store.journal.position)

    assert at_site(tmp_path, work) == [1]


def test_a_power_on_value_is_known_for_one_after_a_restart(tmp_path):
    def sending(value):
        async def work(site):
            await site.messages.take_values("tank", {"probe": value}, units={"probe": "°C"})

        return work

    assert at_site(tmp_path, sending(4)) == [4]
    assert at_site(tmp_path, sending(85)) == []


def test_a_raw_value_is_not_impossible_if_the_series_has_a_scale(tmp_path):
    async def work(site):
        site.configure(SiteSettings(series=(SeriesSettings(device="scaled", scale=0.5),)))
        for device in ("scaled", "unscaled"):
            await site.messages.take_values(device, {"humidity": 130})

    assert at_site(tmp_path, work) == [65]


def test_a_replacement_is_no_device_of_its_own(tmp_path):
    async def work(site):
        for device in ("old", "new"):
            await site.messages.take_values(device, {"humidity": 40})
        site.configure(SiteSettings(devices=(DeviceSettings(device="new", replaces="old"),)))
        await site.messages.take_values("new", {"humidity": 65})
        assert [device.name for device in Surveyor(site).current().devices] == ["old"]

    assert at_site(tmp_path, work) == [40, 40, 65]


class Timeline:
    """Messages at a site whose clock the test moves."""

    def __init__(self):
        self.now_ns = 1_773_144_060 * SECOND

    def open_alerts(self, after_s, *message, **options):
        async def take():
            await self.site.messages.take(Message(*message, **options))

        self.now_ns += after_s * SECOND
        if message:
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, take()).result()
        self.site.store.journal.append(Tick(at_ns=self.now_ns)).result()
        self.site.catch_up()
        return [alert.kind for alert in self.site.store.alerts.newest(only_open=True)]


@pytest.fixture
def timeline(tmp_path):
    timeline = Timeline()
    with open_site(Folder(tmp_path), lambda: timeline.now_ns) as timeline.site:
        yield timeline


@pytest.mark.parametrize(
    ("topic", "status", "offline", "online"),
    [
        ("tele/box/SENSOR", "tele/box/LWT", b"Offline", b"Online"),
        ("zigbee2mqtt/box", "zigbee2mqtt/box/availability", b'{"state":"offline"}', b'{"state":"online"}'),
        ("box/sensor/heat/state", "box/status", b"offline", b"online"),
        ("shellies/box/sensor", "shellies/box/online", b"false", b"true"),
    ],
)
def test_availability_opens_and_clears_the_silent_alert(timeline, topic, status, offline, online):
    assert timeline.open_alerts(0, topic, b'{"heat": 4}') == []
    assert timeline.open_alerts(600, status, offline, retained=True) == []
    assert timeline.open_alerts(600, status, offline) == []
    assert timeline.open_alerts(31) == ["silent"]
    assert timeline.open_alerts(60, status, online, retained=True) == ["silent"]
    assert timeline.open_alerts(60, status, online) == []


def test_a_replacements_own_rule_alert_ends_and_it_takes_its_forerunners_scale(timeline):
    rules = (Rule(name="hot", metric="temperature", above=5),)
    timeline.site.configure(SiteSettings(rules=rules))
    assert timeline.open_alerts(10, "sensors/new/temperature", b"9")
    devices = (DeviceSettings(device="new", replaces="old"),)
    series = (SeriesSettings(device="old", scale=0.01),)
    timeline.site.configure(SiteSettings(series=series, devices=devices, rules=rules))
    assert not timeline.open_alerts(10, "sensors/new/temperature", b"-1850")
    assert timeline.site.last_value(timeline.site.store.series.find(Series("old", "temperature"))) == -18.5
