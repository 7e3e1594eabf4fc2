"""What is taken out of the settings, or loses its last token, goes quietly. What is renamed goes on."""

import asyncio
import tomllib

import pytest

from tests.support.identities import SendingRig
from tests.support.sites import SiteSettings
from vedette.core.access import Grant, Role
from vedette.formats.dialects import Message
from vedette.formats.settings import convert_settings
from vedette.web.pages.survey import Surveyor

BASE = """
notify = [{ url = "json://hook.example" }]
rule = [{ name = "Too warm", device = "cellar", metric = "temperature", above = 8 }]
"""
POLL = 'poll = [{ device = "cellar", url = "http://probe.example" }]\n'
SOURCES = [
    POLL,
    'camera = [{ name = "cellar", url = "http://camera.example" }]',
    'computer = [{ device = "cellar" }]',
    'serial = [{ device = "cellar", port = "/dev/ttyUSB0" }]',
    'modbus = [{ device = "cellar", host = "plc", register = [{ metric = "temperature", address = 1 }] }]',
    'netflow = [{ device = "cellar" }]',
]


class Cellar(SendingRig):
    def __init__(self, path, settings=""):
        super().__init__(path, BASE + settings)

    def change_to(self, settings, now=True):
        self.config = convert_settings(tomllib.loads(BASE + settings), SiteSettings)
        if now:
            self.site.configure(self.config)
            self.wait(0)

    def pass_time(self, minutes=30):
        for _ in range(minutes):
            self.site.roster.review()
            self.wait(60)

    def admit(self, device):
        id_, _ = self.site.store.tokens.create(Grant(Role.DEVICE, device), self.now_ns)
        self.site.roster.review()
        return id_

    def revoke(self, token):
        self.site.store.tokens.revoke(token)
        self.pass_time(10)

    def cards(self):
        return {one.name: len(one.series) for one in Surveyor(self.site).current().devices}

    def kinds(self):
        return sorted(alert.kind for alert in self.site.store.alerts.newest(only_open=True))


@pytest.mark.parametrize("source", SOURCES)
def test_a_removed_source_goes_without_an_alert_or_an_all_clear(tmp_path, source):
    with Cellar(tmp_path, source).started() as cellar:
        cellar.report("cellar", "temperature", *[9] * 6)
        assert cellar.kinds() == ["rule"]
        cellar.change_to("")
        cellar.pass_time(10)
        assert cellar.kinds() == [] and cellar.cards() == {}
        assert all(alert.withdrawn for alert in cellar.site.store.alerts.newest())
        assert "clear" not in [notice.kind for notice in cellar.waiting()]
        assert cellar.stored(cellar.id_of("cellar", "temperature")) == [9] * 6


def test_one_removed_while_stopped_stays_away_and_is_missed_once_it_is_put_back(tmp_path):
    cellar = Cellar(tmp_path, POLL)
    with cellar.started():
        cellar.report("cellar", "temperature", *[4] * 6)
    cellar.change_to("", now=False)
    for _ in range(2):
        with cellar.started():
            cellar.pass_time(10)
            assert cellar.kinds() == [] and cellar.cards() == {}
    with cellar.started():
        cellar.change_to(POLL)
        cellar.pass_time(10)
        assert cellar.kinds() == ["silent"] and cellar.cards() == {"cellar": 1}


def test_a_reading_that_was_on_its_way_does_not_bring_a_source_back(tmp_path):
    with Cellar(tmp_path, POLL).started() as cellar:
        cellar.report("cellar", "temperature", *[4] * 6)
        cellar.change_to("")
        cellar.report("cellar", "temperature", 4)
        cellar.pass_time(10)
        assert cellar.site.store.alerts.newest() == [] and cellar.cards() == {}


def test_a_device_goes_with_its_last_token_and_is_expected_again_with_a_new_one(tmp_path):
    with Cellar(tmp_path).started() as cellar:
        first, second = cellar.admit("cellar"), cellar.admit("cellar")
        cellar.report("cellar", "temperature", *[4] * 6)
        cellar.revoke(first)
        assert cellar.kinds() == ["silent"]
        cellar.revoke(second)
        assert cellar.kinds() == [] and cellar.cards() == {}
        cellar.admit("cellar")
        cellar.pass_time(10)
        assert cellar.kinds() == ["silent"]


@pytest.mark.parametrize("whole", [True, False])
def test_the_token_of_a_replaced_probe_takes_nothing_with_it(tmp_path, whole):
    with Cellar(tmp_path).started() as cellar:
        old, _ = cellar.admit("cellar"), cellar.admit("spare")
        cellar.report("cellar", "temperature", *[4] * 6)
        cellar.report("spare", "temperature", 4)
        if whole:
            cellar.site.identity.merge_device("spare", "cellar")
        else:
            cellar.site.identity.merge(*(cellar.id_of(name, "temperature") for name in ("spare", "cellar")))
        cellar.report("spare", "temperature", *[4] * 6)
        cellar.revoke(old)
        assert cellar.kinds() == ["silent"]


def test_a_removed_virtual_sensor_goes_and_its_device_stays(tmp_path):
    virtual = 'virtual = [{ device = "cellar", metric = "twice", formula = "2 * temperature" }]'
    with Cellar(tmp_path, virtual).started() as cellar:
        cellar.report("cellar", "temperature", *[4] * 6)
        assert cellar.cards() == {"cellar": 2}
        cellar.change_to("")
        cellar.report("cellar", "temperature", *[4] * 10)
        assert cellar.kinds() == [] and cellar.cards() == {"cellar": 1}


@pytest.mark.parametrize(("then", "kinds"), [("", []), ('broker = [{ host = "new.example" }]', ["silent"])])
def test_the_devices_of_a_broker_go_with_it_unless_it_only_moves(tmp_path, then, kinds):
    async def publish(messages):
        await messages.take(Message("cellar/temperature", b"4", sender="old.example"))

    with Cellar(tmp_path, 'broker = [{ host = "old.example" }]').started() as cellar:
        for _ in range(6):
            asyncio.run(publish(cellar.site.messages))
            cellar.pass_time(1)
        cellar.change_to(then)
        cellar.pass_time(10)
        assert cellar.kinds() == kinds


def test_a_device_that_came_just_before_its_broker_went_goes_too(tmp_path):
    async def publish(messages):
        await messages.take(Message("cellar/temperature", b"99", sender="old.example"))

    with Cellar(tmp_path, 'broker = [{ host = "old.example" }]').started() as cellar:
        asyncio.run(publish(cellar.site.messages))
        cellar.site.catch_up()
        assert cellar.kinds() == ["rule"]
        cellar.change_to("")
        cellar.pass_time(1)
        assert cellar.kinds() == []


def test_a_renamed_source_keeps_its_history_and_its_rule_there_and_back(tmp_path):
    with Cellar(tmp_path, POLL).started() as cellar:
        cellar.report("cellar", "temperature", 1)
        for value, name in enumerate(["vault", "crypt", "vault", "cellar", "vault"], 2):
            cellar.change_to(POLL.replace("cellar", name))
            cellar.report(name, "temperature", value)
            assert cellar.cards() == {name: 1}
        cellar.report("vault", "temperature", 9)
        assert cellar.kinds() == ["rule"]
    with cellar.started():
        assert cellar.stored(cellar.id_of("vault", "temperature")) == [1, 2, 3, 4, 5, 6, 9]


def test_a_new_source_may_take_a_name_that_was_given_up(tmp_path):
    vault = '{ device = "vault", url = "http://probe.example" }'
    with Cellar(tmp_path, POLL).started() as cellar:
        cellar.report("cellar", "temperature", 1)
        cellar.change_to(f"poll = [{vault}]")
        cellar.change_to(f'poll = [{vault}, {{ device = "cellar", url = "http://other.example" }}]')
        cellar.report("cellar", "temperature", 2)
    with cellar.started():
        assert [cellar.stored(cellar.id_of(name, "temperature")) for name in ("vault", "cellar")] == [
            [1],
            [2],
        ]


def test_a_renamed_register_goes_on(tmp_path):
    with Cellar(tmp_path, SOURCES[4]).started() as cellar:
        cellar.report("cellar", "temperature", 1)
        cellar.change_to(SOURCES[4].replace("temperature", "air"))
        cellar.report("cellar", "air", 9)
        assert cellar.stored(cellar.id_of("cellar", "air")) == [1, 9] and cellar.kinds() == ["rule"]
