"""Partitions send what one machine would, and more only where one of them fails."""

import pytest

from tests.support.partitions import Partitioned
from vedette.alerts import sending
from vedette.alerts.joint import NOT_ALL_NOTED, NOT_ALL_OVER
from vedette.alerts.kindred import WhichParts
from vedette.core.errors import BusyError

pytestmark = pytest.mark.slow

SETTINGS = """
timezone = "UTC"
notify = [{ url = "json://hook.example", digest = "00:30", remind = "20m" }]
device = [{ device = "freezer-*", place = "Kitchen" }]
rule = [
    { name = "Too warm", metric = "temperature", above = -12 },
    { name = "Thawed", metric = "core", above = 0, severity = "critical" },
    { name = "Dusty", metric = "dust", above = 1, severity = "minor" },
]
"""
FREEZERS = ["freezer-a", "freezer-b", "freezer-c"]


@pytest.fixture
def sent(monkeypatch):
    notices = []
    monkeypatch.setattr(sending, "send", lambda url, notice, *_: notices.append(notice))
    monkeypatch.setattr("vedette.alerts.stages.Stages.draw", lambda *_: None)
    return notices


@pytest.fixture(params=[1, 3])
def site(request, tmp_path):
    with Partitioned(tmp_path, SETTINGS, request.param) as site:
        yield site


@pytest.fixture
def cluster(tmp_path):
    with Partitioned(tmp_path, SETTINGS, 3) as site:
        yield site


def report(site, minutes, devices, **values):
    for _ in range(minutes):
        for device in devices:
            site.read(device, **values)
        site.wait(60)


def titles(sent):
    return [notice.title for notice in sent]


def test_a_gateway_that_fails_is_one_message_and_one_all_clear(site, sent):
    sensors = [f"sensor-{number}" for number in range(6)]
    report(site, 15, sensors, level=1)
    report(site, 12, [])
    assert titles(sent) == ["Silent: sensor-0 and 5 more devices"]
    report(site, 2, sensors[:2], level=1)
    assert len(sent) == 1
    report(site, 3, sensors, level=1)
    assert titles(sent)[1:] == ["All clear. Silent: sensor-0"]


def test_sensors_that_run_out_of_time_one_by_one_are_one_message_too(site, sent):
    for minute in range(75):
        report(site, 1, [] if 42 <= minute < 63 else [f"sensor-{minute % 3}"], level=1)
    assert [notice.kind for notice in sent] == ["alert", "clear"]
    assert "At least 3 devices stopped together." in sent[0].body


def test_a_slow_sensor_behind_the_gateway_is_news_only_if_it_stays_away(site, sent):
    quick = ["quick-0", "quick-1"]
    report(site, 1, quick, level=1)
    for _ in range(12):
        site.read("slow", level=1)
        report(site, 3, quick, level=1)
    report(site, 18, [])
    assert titles(sent) == ["Silent: quick-0 and 1 more device"]
    assert site.site_of("slow").alerts.alerted_series()
    report(site, 10, quick, level=1)
    assert "Silent: slow" in titles(sent)
    assert not any(notice.kind == "clear" for notice in sent)


def test_alarms_in_one_place_are_gathered_and_a_worse_one_is_not(site, sent):
    report(site, 1, FREEZERS, temperature=-18, core=-18)
    for freezer in FREEZERS:
        site.read(freezer, temperature=-5)
        site.wait(5)
    assert titles(sent) == ["Too warm: freezer-a"]
    site.wait(50)
    assert titles(sent)[1:] == ["Too warm: freezer-b and 1 more device"]
    site.read("freezer-c", core=3)
    site.wait(1)
    assert titles(sent)[2:] == ["CRITICAL Thawed: freezer-c"]


@pytest.mark.parametrize("is_answered", [False, True])
def test_one_reminder_goes_for_all_unless_one_answer_has_come(site, sent, is_answered):
    report(site, 2, FREEZERS, temperature=-5)
    if is_answered:
        site.sites[0].alerts.acknowledge(sent[0].incident, "Ada")
    report(site, 22, FREEZERS, temperature=-5)
    reminders = [] if is_answered else ["Reminder. Too warm: freezer-a and 2 more devices"]
    assert titles(sent) == ["Too warm: freezer-a and 2 more devices", *reminders]


def test_the_digest_is_one_message(site, sent):
    report(site, 1, ["hall", "loft", "shed"], dust=2)
    site.wait(30 * 60)
    assert [notice.title for notice in sent if notice.kind == "digest"] == ["Daily digest: 3 minor things"]


def test_a_digest_says_when_a_partition_is_left_out_and_that_one_follows(cluster, sent):
    report(cluster, 1, ["hall", "loft", "shed"], dust=2)
    cluster.down = {2}
    cluster.wait(30 * 60)
    cluster.down = set()
    cluster.wait(1)
    first, second = (notice.body for notice in sent if notice.kind == "digest")
    assert (NOT_ALL_NOTED in first, "Shed" in first, "Shed" in second) == (True, False, True)


def test_a_message_that_fails_speaks_for_nobody(cluster, sent, monkeypatch):
    def refuse_the_first(url, notice, *_):
        if notice.about.device == "freezer-a":
            raise sending.SendError("No route.")
        sent.append(notice)

    monkeypatch.setattr(sending, "send", refuse_the_first)
    report(cluster, 1, FREEZERS, temperature=-5)
    assert titles(sent) == ["Too warm: freezer-b and 2 more devices"]


def test_a_partition_that_fails_to_answer_costs_no_message(cluster, sent):
    cluster.sites[1].store.partitions.on(WhichParts, lambda _: 1 / 0)
    report(cluster, 1, FREEZERS, temperature=-5)
    assert titles(sent) == [f"Too warm: {freezer}" for freezer in FREEZERS]


def test_an_all_clear_does_not_speak_for_a_partition_that_is_down(cluster, sent):
    report(cluster, 1, FREEZERS, temperature=-5)
    cluster.sites[0].alerts.acknowledge(sent[0].incident, "Ada")
    cluster.wait(1)
    cluster.down = {2}
    report(cluster, 8, FREEZERS[:2], temperature=-18)
    assert sent[1:]
    assert all(notice.kind == "clear" and NOT_ALL_OVER in notice.body for notice in sent[1:])


def warm_and_answered(site, sent):
    """An all-clear then comes without waiting for a relapse."""
    report(site, 1, FREEZERS, temperature=-5)
    site.sites[0].alerts.acknowledge(sent[0].incident, "Ada")
    site.wait(1)


def test_no_all_clear_bears_the_name_of_an_alert_that_was_withdrawn(site, sent):
    warm_and_answered(site, sent)
    site.site_of("freezer-a").identity.remove_device("freezer-a")
    report(site, 8, FREEZERS[1:], temperature=-18)
    [all_clear] = [notice for notice in sent if notice.kind == "clear"]
    assert "freezer-a" not in all_clear.title


def test_an_all_clear_whose_turn_does_not_come_speaks_only_for_itself(cluster, sent, monkeypatch):
    def refuse(_):
        raise BusyError("Another partition's message hangs.")

    warm_and_answered(cluster, sent)
    monkeypatch.setattr(cluster.sites[0].store.partitions, "turn", refuse)
    for _ in range(9):
        cluster.read("freezer-a", temperature=-18)
        report(cluster, 1, FREEZERS[1:], temperature=-5)
    [all_clear] = [notice for notice in sent if notice.kind == "clear"]
    assert NOT_ALL_OVER in all_clear.body


def test_nor_does_one_in_a_list_of_late_messages(cluster, sent, monkeypatch):
    warm_and_answered(cluster, sent)
    cluster.homes |= {"shed-0": 0, "shed-3": 0}
    with monkeypatch.context() as stalled:
        stalled.setattr(cluster.sites[0].delivery, "due", list)
        for _ in range(9):
            cluster.read("freezer-a", temperature=-18)
            cluster.read("shed-0", temperature=5)
            cluster.read("shed-3", temperature=5)
            report(cluster, 1, FREEZERS[1:], temperature=-5)
    cluster.wait(60)
    [listed] = [notice for notice in sent if "All clear. Too" in notice.title + notice.body]
    assert NOT_ALL_OVER in listed.body
