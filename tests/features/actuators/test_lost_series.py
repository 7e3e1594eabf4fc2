"""When the series that switches something is merged it goes on, and when it is gone all is safe and said."""

import pytest

from tests.features.actuators.greenhouse import HOUSE
from tests.support.identities import SendingRig

POND = """
notify = [{ url = "json://hook.example" }]
rule = [{ name = "Low oxygen", device = "pond", metric = "oxygen", below = 5 }]
response = [{ rule = "Low oxygen", device = "pond", switch = "aerator" }]
actuator = [
  { name = "aerator", preset = "tasmota", device = "a", safe = "on", armed = true },
  { name = "pump", preset = "tasmota", device = "c", armed = true },
]

[[hysteresis]]
name = "Sump"
switch = "pump"
levels = [{ name = "high", device = "pond", metric = "depth", above = 30, until = 10 }]
"""


def live(rig, minutes, device="pond", **values):
    for _ in range(minutes):
        rig.read(device, **values)
        rig.wait(60)


@pytest.fixture
def rig(tmp_path):
    with SendingRig(tmp_path, POND).started() as rig:
        live(rig, 3, oxygen=8, depth=35)
        assert rig.on == {"pump"}
        yield rig


@pytest.mark.parametrize("how", ["deleted", "retired"])
def test_without_their_series_the_actuators_are_safe_and_an_alarm_says_so(rig, how):
    if how == "deleted":
        rig.site.identity.remove_device("pond")
    else:
        rig.site.identity.retire(rig.site.store.series.of_device("pond"), "It was removed.")
    rig.wait(1)
    assert rig.on == {"aerator"}
    live(rig, 6, "shed", light=1)
    told = sorted(alert.source.metric for alert in rig.open_alerts("no readings"))
    assert told == ["controller Sump", "response to Low oxygen"] and rig.waiting()
    live(rig, 2, oxygen=8, depth=35)
    assert rig.on == {"pump"} and not rig.open_alerts("no readings")


def test_both_go_on_under_the_name_of_the_device_that_theirs_was_merged_into(rig):
    rig.site.identity.merge_device("pond", "lake")
    live(rig, 2, "lake", oxygen=8, depth=35)
    assert rig.on == {"pump"}
    live(rig, 6, "lake", oxygen=3, depth=5)
    assert rig.on == {"aerator"} and not rig.open_alerts("no readings")
    assert "Low oxygen" in rig.site.actuators.statuses["aerator"].reason


def test_a_vent_follows_a_merged_series_and_is_safe_once_that_is_deleted(tmp_path):
    with SendingRig(tmp_path, HOUSE).started() as rig:
        live(rig, 2, "house", air=28)
        rig.site.identity.merge_device("house", "barn")
        live(rig, 2, "barn", air=26)
        assert rig.positions["vent"] == 60
        rig.site.identity.remove_device("barn")
        rig.wait(1)
        assert rig.positions["vent"] == 30
        live(rig, 6, "shed", light=1)
        assert rig.open_alerts("no readings")
