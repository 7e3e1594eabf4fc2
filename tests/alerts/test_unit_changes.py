"""Readings in a unit that can't be converted are kept apart, and the owner hears of it."""

import pytest

from tests.support.identities import SendingRig

SETTINGS = """
[[rule]]
name = "Overload"
metric = "power"
above = 3000

[[notify]]
url = "json://127.0.0.1:1/"
"""


@pytest.fixture
def rig(tmp_path):
    with SendingRig(tmp_path / "data", SETTINGS).started() as rig:
        rig.report("meter", "power", 950, 960, unit="W")
        yield rig


def test_a_rule_that_is_left_blind_is_told_until_its_unit_is_back(rig):
    rig.report("meter", "power", 5000, 5001, unit="Wh")
    [noted], [alert] = rig.open_alerts("other unit"), rig.open_alerts("unit changed")
    assert (noted.source.name, noted.finding.severity) == ("meter power (in Wh)", "minor")
    assert "now comes in Wh, which can't be converted to its W" in alert.summary
    assert '"Overload" can\'t be checked.' in alert.summary
    assert [notice.kind for notice in rig.waiting()] == ["alert"]
    assert not rig.open_alerts("rule")
    rig.report("meter", "power", 1, unit="kW")
    assert not rig.open_alerts("unit changed")


def test_a_device_that_sends_both_units_gets_only_the_notice(rig):
    for _ in range(3):
        rig.report("meter", "power", 950, unit="W", every_s=1)
        rig.report("meter", "power", 12, unit="kWh", every_s=59)
    assert rig.open_alerts("other unit")
    assert not rig.open_alerts("unit changed")
    assert not rig.waiting()


def test_deleting_the_old_series_ends_the_alert(rig):
    rig.report("meter", "power", 12, 13, unit="kWh")
    rig.site.identity.remove([rig.id_of("meter", "power")])
    rig.wait(60)
    assert not rig.open_alerts("unit changed")
