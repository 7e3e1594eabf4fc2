"""A sensor that is switched to another unit, and says so only by its key."""

import pytest

from tests.support.identities import SendingRig

RULE = '[[rule]]\nname = "Warm"\nmetric = "{}"\nabove = 8\n'


def report(rig, metric, *values, every_s=60):
    for value in values:
        rig.report("fridge", metric, value, every_s=every_s)
        rig.site.identity.join_namesakes()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tempc", "tempf"),
        ("probe2.temperature_C", "probe2.temperature_F"),
        ("Temperature_Celsius", "Temperature_Fahrenheit"),
        ("TempDegC", "TempDegF"),
    ],
)
def test_it_goes_on_in_its_series_and_under_its_limit(tmp_path, old, new):
    rig = SendingRig(tmp_path, RULE.format(old))
    with rig.started():
        report(rig, old, 4, 4, 4)
        report(rig, new, 41, 41, 59, 59)
        assert rig.live_series() == {f"fridge {old}": "°C"}
        assert rig.stored(rig.id_of("fridge", new)) == [4, 4, 4, 5, 5, 15, 15]
        assert len(rig.open_alerts("rule")) == 1


def test_keys_that_are_both_sent_or_are_other_probes_stay_apart(tmp_path):
    rig = SendingRig(tmp_path, "")
    with rig.started():
        report(rig, "temp1_c", 4, 4)
        report(rig, "temp2_f", 41, 41, 41)
        report(rig, "tempc", 4, 4, 4)
        for _ in range(4):
            report(rig, "tempc", 4, every_s=1)
            report(rig, "tempf", 39.2, 39.2, every_s=30)
        assert len(rig.live_series()) == 4
