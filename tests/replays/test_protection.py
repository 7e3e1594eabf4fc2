"""Would I be told? Each prediction is held against the same fault, sent to the site itself."""

import time
from typing import NamedTuple

import numpy as np
import pytest

from tests.support.lived import NOON, daily, freezer, lived_site, noise
from tests.support.pages import configure, report
from tests.support.receivers import Webhook
from tests.support.servers import Server, eventually
from vedette.core.faults import _FAULTS, likely_faults
from vedette.core.incident import Pause
from vedette.core.quantities import QUANTITIES
from vedette.core.series import Series
from vedette.core.settings import encode_settings
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.replays.protection import SiteProtection, prospects

pytestmark = pytest.mark.slow


def towards(hours, time_constant):
    return 1 - np.exp(-hours / time_constant)


class Case(NamedTuple):
    names: tuple[str, str, str]
    healthy: object
    fault: str
    faulty: object
    """Is given what would have come, the hours since the fault began, and the last healthy value."""
    every_ns: int = 10 * MINUTE


def water(hours):
    draws = np.random.default_rng(2).poisson(1.5, len(hours)) * 8 * (daily(hours) > -0.3)
    return 1000.0 + np.cumsum(draws)


THAW = Case(
    ("freezer", "temperature", "°C"),
    freezer,
    "dead compressor",
    lambda _, hours, last: last + (22 - last) * towards(hours, 10),
)
DOOR = THAW._replace(fault="door left open", faulty=lambda well, hours, _: well + 8 * towards(hours, 0.5))
CASES = {
    "dead compressor": THAW,
    "freezer door": DOOR,
    "stuck probe": THAW._replace(fault="stuck sensor", faulty=lambda well, _, last: 0 * well + last),
    "in Fahrenheit": Case(
        ("freezer", "temperature", "°F"),
        lambda hours: freezer(hours) * 1.8 + 32,
        "weak cooling",
        lambda well, hours, _: well + 10.8 * towards(hours, 8),
    ),
    "dead heater": Case(
        ("living room", "temperature", "°C"),
        lambda hours: np.round(21 + daily(hours) + noise(hours, 0.1), 2),
        "dead heater",
        lambda well, hours, _: well - 9 * towards(hours, 20),
        30 * MINUTE,
    ),
    "oxygen crash": Case(
        ("pond", "dissolved_oxygen", "mg/L"),
        lambda hours: np.round(7.5 + 1.5 * daily(hours - 3) + noise(hours, 0.1), 2),
        "oxygen crash",
        lambda well, hours, _: well * (1 - 0.8 * np.minimum(hours / 5, 1)),
    ),
    "leak": Case(
        ("main", "water", "m³"),
        lambda hours: water(hours) / 1000,
        "leak",
        lambda well, hours, _: well + np.floor(20 * hours) / 1000,
        30 * MINUTE,
    ),
    "dead inverter": Case(
        ("roof", "solar_power", "W"),
        lambda hours: np.round(np.maximum(daily(hours), 0) * (3000 + noise(hours, 200))),
        "dead inverter",
        lambda well, *_: 0 * well,
        30 * MINUTE,
    ),
}


def prepare(lived, case, days=21):
    """Let the site learn the healthy past, and return the readings that the fault gives from now on."""
    hours = lived.hours(days, 3)
    values, past = case.healthy(hours), hours <= 0
    lived.recall(hours[past], values[past])
    return case.faulty(values[~past], hours[~past], values[past][-1])


def site_for(path, case):
    return lived_site(path, *case.names, every_ns=case.every_ns)


def predicted(lived, fault):
    return next(one for one in prospects(lived.services, lived.id) if one.fault.name == fault)


def assert_comes_true(lived, prospect, readings):
    took_ns = lived.live(readings)
    assert took_ns == pytest.approx(prospect.heard.after_ns, rel=0.2, abs=1.5 * lived.every_ns)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_message_comes_when_it_was_said_to(tmp_path, case):
    with site_for(tmp_path, case) as lived:
        readings = prepare(lived, case)
        prospect = predicted(lived, case.fault)
        assert prospect.heard.channels == ["Phone"] and not prospect.is_gap
        assert_comes_true(lived, prospect, readings)


TOO_WARM = {"name": "Too warm", "device": "freezer", "above": -17, "for": "10m"}


@pytest.mark.parametrize(
    ("settings", "days", "obstacle", "hours"),
    [
        ({"sensitivity": 0.0}, 21, None, (2.5, 6)),
        ({"rule": [TOO_WARM]}, 21, None, (0.5, 1.2)),
        ({"channel": {"hours": "19:00-23:00"}}, 21, "hours", (6.9, 7.2)),
        ({"channel": {"after": "2h"}}, 21, "hours", (3, 5)),
        ({"maintenance": [{"hours": "11:00-17:00"}]}, 21, "paused", (4.9, 5.2)),
        ({}, 0.5, None, (2.5, 6)),
        ({}, 400, None, (1, 3)),
    ],
    ids=["dull", "rule", "hours", "escalation", "maintenance", "young", "old"],
)
def test_it_follows_the_settings_and_the_age(tmp_path, settings, days, obstacle, hours):
    with site_for(tmp_path, THAW) as lived:
        readings = prepare(lived, THAW, days)
        lived.configure(**settings)
        prospect = predicted(lived, THAW.fault)
        assert prospect.obstacle == obstacle and hours[0] < prospect.heard.after_ns / HOUR < hours[1]
        assert_comes_true(lived, prospect, readings)


def test_a_channel_that_takes_everything_hears_at_the_first_odd_reading(tmp_path):
    with site_for(tmp_path, DOOR) as lived:
        readings = prepare(lived, DOOR)
        lived.configure({"severity": "minor"})
        prospect = predicted(lived, DOOR.fault)
        assert prospect.heard.after_ns < prospect.noticed_ns
        assert_comes_true(lived, prospect, readings)


def test_a_dead_sensor_is_told_when_it_was_said_to(tmp_path):
    with site_for(tmp_path, THAW) as lived:
        lived.live(prepare(lived, THAW._replace(faulty=lambda well, *_: well))[:3])
        prospect = predicted(lived, "dead sensor")
        assert lived.live([], for_ns=2 * HOUR) == pytest.approx(prospect.heard.after_ns, abs=2 * MINUTE)


def test_a_sensor_that_has_reported_once_is_offered_a_rule_that_misses_it(tmp_path):
    with site_for(tmp_path, THAW) as lived:
        lived.live([-19.0])
        prospect = predicted(lived, "dead sensor")
        assert (prospect.heard, prospect.obstacle) == (None, "learning")
        lived.configure(rule=[encode_settings(prospect.remedy.rule)])
        after_ns = predicted(lived, "dead sensor").heard.after_ns
        assert after_ns == prospect.remedy.heard.after_ns
        assert lived.live([], for_ns=3 * HOUR) == pytest.approx(after_ns, abs=2 * MINUTE)


def test_a_door_that_reports_only_changes(tmp_path):
    with lived_site(tmp_path, "cold room", "door", "") as lived:
        opened = np.arange(-21 * 24, 0, 1.0) + np.random.default_rng(3).uniform(0, 0.5, 21 * 24)
        lived.recall(np.ravel([opened, opened + 0.03], "F"), np.tile([1, 0], len(opened)))
        prospect = predicted(lived, "door left open")
        lived.live([1.0], until_told=False)
        assert lived.live([], for_ns=3 * HOUR) == pytest.approx(
            prospect.heard.after_ns, rel=0.3, abs=2 * MINUTE
        )


def test_a_pause_delays_it_and_one_without_end_means_never(tmp_path):
    with site_for(tmp_path, THAW) as lived:
        readings = prepare(lived, THAW)
        lived.site.alerts.pause(Pause(id="out", device="freezer", start_ns=NOON))
        prospect = predicted(lived, THAW.fault)
        assert (prospect.heard, prospect.obstacle, prospect.remedy) == (None, "paused", None)
        lived.site.alerts.resume("out", "")
        lived.site.alerts.pause(Pause(id="day", device="freezer", start_ns=NOON, end_ns=NOON + 8 * HOUR))
        prospect = predicted(lived, THAW.fault)
        assert prospect.is_gap and prospect.obstacle == "paused"
        assert_comes_true(lived, prospect, readings)


@pytest.mark.parametrize(
    ("settings", "obstacle"),
    [
        ({"channel": None}, "no channel"),
        ({"channel": {"device": "pond"}}, "filtered"),
        ({"channel": {"severity": "critical"}}, "filtered"),
        ({"series": [{"device": "freezer", "watch": False}]}, "unwatched"),
    ],
)
def test_never_is_never(tmp_path, settings, obstacle):
    with site_for(tmp_path, THAW) as lived:
        readings = prepare(lived, THAW)
        lived.configure(**settings)
        prospect = predicted(lived, THAW.fault)
        assert (prospect.heard, prospect.obstacle) == (None, obstacle)
        assert bool(prospect.remedy) == (obstacle == "unwatched")
        assert lived.live(readings[:60]) is None


def test_a_failing_channel_hears_nothing(tmp_path):
    with site_for(tmp_path, THAW) as lived:
        readings = prepare(lived, THAW)
        lived.webhook.is_down = True
        lived.live(readings[:20])
        prospect = predicted(lived, THAW.fault)
        assert (prospect.heard, prospect.obstacle) == (None, "failing")


def test_a_series_in_trouble_is_tried_as_it_was_before(tmp_path):
    with site_for(tmp_path, THAW) as lived:
        readings = prepare(lived, THAW)
        lived.live(readings[:40], until_told=False)
        prospect = predicted(lived, THAW.fault)
        assert not prospect.is_gap and prospect.sentence.endswith("once the open alert is over.")


@pytest.mark.parametrize("obstacle", ["silent", "stuck"])
def test_a_broken_sensor_promises_nothing_until_it_works_again(tmp_path, obstacle):
    with site_for(tmp_path, THAW) as lived:
        well = prepare(lived, THAW._replace(faulty=lambda well, *_: well))
        lived.live(well[:3])
        assert lived.live([], for_ns=2 * HOUR) if obstacle == "silent" else lived.live([well[2]] * 100)
        prospect = predicted(lived, THAW.fault)
        assert (prospect.heard, prospect.obstacle, prospect.remedy) == (None, obstacle, None)
        lived.live(well[:30], until_told=False)
        assert not predicted(lived, THAW.fault).is_gap


def test_one_days_warm_spell_makes_no_promise(tmp_path):
    def with_a_delivery(hours):
        days = np.floor(hours / 24)
        return freezer(hours) + 3.5 * (abs(hours + 23) < 0.9) + 0.5 * (days == -2) - 0.2 * (days == -3)

    case = THAW._replace(
        healthy=with_a_delivery,
        fault="weak cooling",
        faulty=lambda well, hours, _: well + 6 * towards(hours, 8),
    )
    with site_for(tmp_path, case) as lived:
        readings = prepare(lived, case)
        assert_comes_true(lived, predicted(lived, case.fault), readings)


def test_a_false_alarm_that_accepted_a_level_is_respected(tmp_path):
    with site_for(tmp_path, DOOR) as lived:
        readings = prepare(lived, DOOR)
        before = predicted(lived, DOOR.fault)
        lived.live(readings[:24], until_told=False)
        lived.site.feedback.verdict(lived.site.store.alerts.newest(1)[0], False, "owner")
        lived.live(freezer(np.arange(200) / 6), until_told=False)
        after = predicted(lived, DOOR.fault)
        assert after.heard.after_ns > before.heard.after_ns + HOUR
        assert_comes_true(lived, after, readings)


@pytest.mark.parametrize("name", ["dead compressor", "in Fahrenheit", "dead heater", "leak", "dead inverter"])
def test_the_offered_rule_closes_the_gap_when_it_was_said_to(tmp_path, name):
    case, alarms_only = CASES[name], {"severity": "alarm"}
    with site_for(tmp_path, case) as lived:
        readings = prepare(lived, case)
        lived.configure(alarms_only, units="US")
        prospect = predicted(lived, case.fault)
        assert prospect.heard is None and prospect.remedy
        lived.configure(alarms_only, units="US", rule=[encode_settings(prospect.remedy.rule)])
        assert not predicted(lived, case.fault).is_gap
        assert_comes_true(lived, prospect.remedy, readings)


def test_no_rule_is_offered_that_the_history_breaks(tmp_path):
    def with_a_thaw(hours):
        return np.where(abs(hours + 100 * 24) < 12, 15, freezer(hours))

    with site_for(tmp_path, THAW) as lived:
        prepare(lived, THAW._replace(healthy=with_a_thaw), days=120)
        lived.configure({"severity": "alarm"})
        prospect = predicted(lived, THAW.fault)
        assert prospect.is_gap and prospect.remedy is None


def test_it_stores_and_sends_nothing(tmp_path):
    with site_for(tmp_path, THAW) as lived:
        prepare(lived, THAW)
        lived.configure({"severity": "alarm"})
        store = lived.site.store

        def state():
            counts = store.journal.position, store.alerts.count(), store.activity.count(), len(store.series)
            return counts, store.outbox.channels(), lived.site.runner.pipeline.save(), lived.site.settings

        before = state()
        assert any(one.remedy for one in prospects(lived.services, lived.id))
        assert state() == before and not lived.webhook.messages


@pytest.mark.parametrize("values", [[3.0], [0.0, 0.0], [0.0, 1.0], [1e300, -1e300, 5.0]])
def test_every_fault_can_be_tried_on_a_few_readings(tmp_path, values):
    with lived_site(tmp_path, "box", "x", "") as lived:
        lived.recall(np.arange(-len(values), 0) / 6, values)
        for quantity in _FAULTS:
            lived.configure(series=[{"device": "box", "quantity": quantity}])
            assert len(prospects(lived.services, lived.id)) >= 2


def test_faults_are_those_of_known_quantities_and_are_worded_in_the_shown_unit():
    assert set(_FAULTS) <= set(QUANTITIES)
    meter = Series("main", "water", unit="m³", display_unit="gal")
    assert likely_faults(QUANTITIES["water meter"], meter)[0].described(meter) == "A leak of 5.28 gal an hour"


def test_the_sites_gaps_are_kept_until_something_changes(tmp_path):
    with site_for(tmp_path, THAW) as lived:
        prepare(lived, THAW)
        protection = SiteProtection(lived.services)
        assert protection.unprotected(patience_s=-1) == ([], 1)
        assert protection.unprotected() == protection.unprotected(patience_s=-1) == ([], 0)
        lived.configure(None)
        assert {gap.obstacle for gap in protection.unprotected().gaps} == {"no channel"}
        lived.now_ns += DAY
        assert len(protection.unprotected().gaps) == 5


def test_a_server_tells_of_a_dead_sensor_when_its_api_said(tmp_path):
    with Webhook() as webhook, Server(tmp_path / "data") as server:
        configure(server, "notify", "phone", url=f"json://{webhook.address}", name="Phone")
        assert server.http.get("/api/protection?device=freezer").status_code == 404
        report(server, "freezer", "temperature", freezer(np.arange(600) / 720), every_s=5, unit="°C")
        stopped_s = time.perf_counter()
        said = {one["fault"]: one for one in server.get("/api/protection", device="freezer")}["dead sensor"]
        assert (said["device"], said["metric"]) == ("freezer", "temperature")
        [message] = eventually(lambda: webhook.messages, 150)
        assert message["at"] - stopped_s == pytest.approx(said["seconds"], abs=15)
