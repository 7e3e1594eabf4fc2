"""What release 0.2.0 stored under "°C" and "sda1" goes on under the right names, and so do its rules."""

import shutil
from pathlib import Path

import pytest

from tests.support.identities import SendingRig
from vedette.core.series import Series
from vedette.formats.lineprotocol import LineParser
from vedette.web.readings import find_series

RULES = """
[[rule]]
name = "Fridge"
device = "°C"
metric = "°C.value"
tags = { entity_id = "fridge" }
above = 8

[[rule]]
name = "Disk"
device = "sda1"
metric = "used_percent"
above = 90

[[rule]]
name = "Mode"
device = "sensor.mode"
metric = "sensor.mode.state"
is = "fault"
"""


@pytest.fixture
def rig(tmp_path):
    shutil.unpack_archive(
        Path(__file__).parents[1] / "fixtures/format-2/lines.tar.xz", tmp_path, filter="data"
    )
    return SendingRig(tmp_path, RULES)


def write(rig, *lines):
    parsed = LineParser(rig.site.store.series).parse("\n".join(lines).encode())
    rig.site.intake.submit(parsed, "test").result()
    rig.site.catch_up()
    rig.wait(60)


def broken(rig):
    alerts = rig.site.store.alerts.newest(only_open=True)
    index = rig.site.store.series
    return sorted((one.finding.rule, index[one.finding.series].device) for one in alerts if one.finding.rule)


def test_history_and_rules_follow_the_new_names(rig):
    with rig.started():
        write(
            rig,
            '°C,domain=sensor,entity_id=fridge friendly_name_str="Fridge",value=5',
            "°C,domain=sensor,entity_id=cellar value=12",
            "disk,device=sda1,host=a used_percent=56",
        )
        assert not broken(rig)
    with rig.started():
        write(
            rig,
            "°F,domain=sensor,entity_id=fridge value=50",
            "disk,device=sda1,host=a used_percent=95",
            "disk,device=sda1,host=new used_percent=99",
            'sensor.mode,domain=sensor,entity_id=mode state="fault"',
        )
        fridge = rig.id_of("fridge", "sensor.fridge")
        assert rig.stored(fridge) == pytest.approx([4, 4.1, 4.2, 4.3, 4.4, 4.5, 5, 10])
        assert find_series(rig.site, "°C", "°C.value", ["entity_id=fridge"]) == fridge
        disk = rig.site.store.series.find(Series("a", "disk.used_percent", (("device", "sda1"),)))
        assert rig.stored(disk) == [*range(50, 57), 95]
        assert broken(rig) == [("Disk", "a"), ("Disk", "new"), ("Fridge", "fridge"), ("Mode", "sensor.mode")]
        assert [key[0] for key in rig.site.store.series[fridge].written_as] == ["°C", "°F"]
