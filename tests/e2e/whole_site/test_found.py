"""Sequences that the whole-site test has failed on, cut down to what matters."""

import pytest

from tests.e2e.whole_site.machine import WholeSite
from tests.e2e.whole_site.readings import BAD, FINE

WARM = "freezer-2", "temperature"


@pytest.fixture
def site():
    site = WholeSite()
    site.start()
    yield site
    site.teardown()


def titles(site):
    return [message.title for message in site.inbox if message.channel == "phone"]


def test_a_breach_in_a_buffer_that_follows_the_current_reading_is_told(site):
    site.come_back_with_a_buffer(WARM, current_first=True, level=FINE)
    site.wait(130)
    assert titles(site) == ["While offline. Too warm: freezer-2"]


def test_an_all_clear_that_had_to_wait_is_not_sent_once_the_breach_is_back(site):
    site.report(WARM, BAD)
    site.break_or_mend_channel("phone")
    site.recover_everywhere()
    site.report(("freezer-4", "temperature"), BAD)
    site.wait(2000)
    site.report(WARM, BAD)
    site.break_or_mend_channel("phone")
    site.wait(130)
    assert titles(site).count("Too warm: freezer-2") == 2
    heard = [message.title + message.body for message in site.inbox if message.channel == "phone"]
    assert not any("All clear. Too warm" in text for text in heard)


def test_an_old_incident_gives_no_all_clear_for_a_breach_that_is_back_in_a_new_one(site):
    damp = "freezer-2", "humidity"
    site.send([site.reading(WARM, BAD), site.reading(damp, BAD)])
    site.report(WARM, FINE)
    site.wait(6000)
    site.report(WARM, BAD)
    site.report(damp, FINE)
    site.wait(2000)
    assert "All clear. Too warm: freezer-2" not in titles(site)
    assert "All clear. Too damp: freezer-2" in titles(site)
    site.report(WARM, FINE)
    site.wait(4000)
    assert titles(site).count("All clear. Too warm: freezer-2") == 1


def test_after_an_outage_an_alarm_does_not_wait_for_its_turn_behind_refused_messages(site):
    site.refuse_or_accept_some_messages("phone")
    site.break_or_mend_channel("phone")
    for device in ("freezer-1", "freezer-3", "freezer-4"):
        for _ in range(8):
            site.report((device, "humidity"), FINE)
            site.wait(20)
        site.wait(1000)
    site.report(WARM, BAD)
    site.wait(130)
    site.break_or_mend_channel("phone")
    site.wait(60)
    assert "Too warm: freezer-2" in titles(site)


@pytest.mark.parametrize("is_over", [False, True])
def test_the_list_after_an_outage_names_every_breach(site, is_over):
    site.break_or_mend_channel("phone")
    for sensor in (WARM, ("freezer-1", "temperature"), ("freezer-1", "humidity")):
        site.report(sensor, BAD)
    site.wait(130)
    if is_over:
        site.recover_everywhere()
    site.wait(2500)
    site.break_or_mend_channel("phone")
    site.wait(60)
    heard = " ".join(message.body for message in site.inbox if message.channel == "phone")
    assert "Freezer-1 temperature is 5" in heard and "Freezer-1 humidity is 99" in heard


@pytest.mark.parametrize("current_first", [False, True])
@pytest.mark.parametrize(("paused_s", "is_told"), [(300, True), (900, False)])
def test_a_breach_in_a_buffer_is_told_if_it_outlasted_its_pause(site, current_first, paused_s, is_told):
    site.pause("freezer-2", whole_place=False, for_s=paused_s)
    site.come_back_with_a_buffer(WARM, current_first, level=FINE)
    site.wait(200)
    assert titles(site) == ["While offline. Too warm: freezer-2"] * is_told


def test_an_answer_to_an_incident_that_was_never_sent_covers_all_that_its_page_shows(site):
    site.pause("freezer-2", whole_place=False, for_s=9000)
    site.report(WARM, BAD)
    site.answer(0, "acknowledge")
    site.write_rule_anew("temperature", for_s=0, severity="alarm")
    site.report(("freezer-2", "humidity"), BAD)
    assert len(site.sensors_of(site.shown_incident(0))) == 2
    site.answer(0, "acknowledge")
    site.end_pause()
    site.wait(200)
    assert not titles(site)


def test_an_answer_covers_a_brief_dip_also_for_a_channel_that_was_never_told(site):
    site.add_or_remove_channel("phone")
    site.report(WARM, BAD)
    site.answer(0, "acknowledge")
    site.add_or_remove_channel("phone")
    site.report(WARM, FINE)
    site.report(WARM, BAD)
    site.wait(200)
    assert not titles(site)


def test_the_timer_of_a_reading_that_was_long_on_its_way_runs_out_as_much_later(site):
    site.write_rule_anew("temperature", for_s=120, severity="alarm")
    site.wait(600)
    site.report_late(WARM, BAD, age_s=200)
    site.wait(100)
    assert not titles(site)
    site.wait(20)
    assert titles(site) == ["Too warm: freezer-2"]


def test_no_all_clear_comes_for_a_breach_that_is_back_under_its_rules_new_name(site):
    site.report(WARM, BAD)
    site.rename_rule("temperature")
    site.report(WARM, FINE)
    site.wait(600)
    site.report(WARM, BAD)
    site.wait(2000)
    assert not [title for title in titles(site) if title.startswith("All clear")]
