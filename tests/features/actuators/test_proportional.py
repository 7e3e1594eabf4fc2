"""A proportional controller in a whole site."""

import random
import tomllib

import pytest

from tests.features.actuators.greenhouse import HOUSE
from tests.support.rig import Rig
from tests.support.sites import SiteSettings
from vedette.cluster.placement import place
from vedette.core.batch import Batch, Parsed
from vedette.core.errors import InputError
from vedette.core.series import Series
from vedette.core.times import SECOND
from vedette.formats.settings import convert_settings

DAMP = HOUSE[HOUSE.index("[[") :].replace("Heat", "Damp").replace("air", "damp").replace('unit = "°C"', "")
STORM = """
[[rule]]
name = "Storm"
metric = "wind"
above = 15

[[response]]
rule = "Storm"
switch = "vent"
to = 10
"""


def settings(text):
    return convert_settings(tomllib.loads(text), SiteSettings)


def vent_after(rig, **readings):
    rig.read("house", **readings)
    rig.wait(1)
    return rig.positions["vent"]


def send(rig, values, unit=""):
    """Send readings that end now, a second apart."""
    id_ = rig.site.store.series.inlet(Series("house", "air", unit=unit))
    times_ns = [rig.now_ns - back * SECOND for back in reversed(range(len(values)))]
    rig.site.intake.submit(Parsed(Batch.of([id_] * len(values), times_ns, values)), "test").result()
    rig.wait(1)
    return rig.positions["vent"]


def change(rig, text):
    rig.config = settings(text)
    rig.site.configure(rig.config)
    rig.wait(1)


def test_only_fresh_readings_move_it_and_silence_gives_the_safe_position(tmp_path):
    with Rig(tmp_path, HOUSE).started() as rig:
        assert vent_after(rig, air=29, imported=True) == 30
        rig.wait(1000)
        assert vent_after(rig, air=29, age_s=600) == 30
        assert vent_after(rig, air=28) == 80
        rig.wait(301)
        assert rig.positions["vent"] == 30
        rig.wait(301)
        assert rig.open_alerts("no readings")


def test_after_a_restart_it_is_safe_until_a_new_reading(tmp_path):
    rig = Rig(tmp_path, HOUSE)
    with rig.started():
        assert vent_after(rig, air=28) == 80
    with rig.started():
        assert rig.positions["vent"] == 30
        assert vent_after(rig, air=26) == 60


def test_the_ends_keep_their_unit(tmp_path):
    rig = Rig(tmp_path, HOUSE)
    with rig.started():
        assert send(rig, [77], "°F") == 50
        assert send(rig, [28], "°C") == 80
        change(rig, HOUSE.replace("°C", "bar"))
        assert rig.positions["vent"] == 30 and "is in °F" in rig.open_alerts("wrong unit")[0].summary
    with rig.started():
        assert rig.open_alerts("wrong unit")


def test_the_higher_of_two_controllers_wins_and_an_alert_outranks_both(tmp_path):
    with Rig(tmp_path, HOUSE + DAMP + STORM).started() as rig:
        assert vent_after(rig, air=21) == 30  # The other has no readings.
        assert [vent_after(rig, damp=damp) for damp in (20, 27)] == [10, 70]
        assert vent_after(rig, wind=20) == 10
        [alert] = rig.open_alerts("rule")
        assert rig.site.actuators.told_of(alert.incident) == "Moved to 10%: vent"


def test_a_noisy_span_is_refused_at_once_and_neither_a_restart_nor_new_settings_are_a_recovery(tmp_path):
    rig, draw = Rig(tmp_path, HOUSE), random.Random(0)
    with rig.started():
        assert send(rig, [draw.gauss(28, 3) for _ in range(100)]) == 30
        [alert] = rig.open_alerts("too much noise")
        change(rig, HOUSE.replace("Heat", "Warmth"))
    with rig.started():
        assert [one.id for one in rig.open_alerts("too much noise")] == [alert.id]
        change(rig, HOUSE.replace("Heat", "Warmth").replace("full_at = 30", "full_at = 70"))
        assert vent_after(rig, air=60) == 80
        assert rig.site.store.alerts.get(alert.id).state == "withdrawn"


def test_a_cluster_keeps_it_with_its_sensor_and_its_actuator():
    config = settings(HOUSE)
    placement = place(config, 8, {"house": 5})
    assert [number for number in range(8) if placement.share(config, number).proportional] == [5]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("full_at = 30", "full_at = 20", "two different numbers"),
        ("full_at = 30", "full_at = nan", "two different numbers"),
        ('travel = "1m", ', "", "needs `travel`"),
        ("/{position}", "/", "needs {position}"),
        ("safe = 30", "safe = 101", "<= 100"),
        ("safe = 30", "scale = [5, 5]", "two different numbers"),
        ("safe = 30", 'safe = 30, max_run = "8h"', "needs `rest`"),
        ("safe = 30", 'min_on = "1m"', "are for relays"),
        ('kind = "motor", travel = "1m", safe = 30', 'safe = "on"', "need `kind"),
        ("move = { url", 'modbus = { host = "127.0.0.1", address = 0 }, state = { url', "holding"),
        ("}]", '}, { name = "b", preset = "shelly", device = "b", interlock = ["vent"] }]', "safe position"),
    ],
)
def test_settings_that_can_not_work_are_refused(old, new, said):
    with pytest.raises(InputError, match=said):
        settings(HOUSE.replace(old, new))


@pytest.mark.parametrize("rest", [HOUSE[HOUSE.index("[[") :], STORM])
def test_a_relay_is_given_no_position(rest):
    with pytest.raises(InputError, match="is a relay"):
        settings('actuator = [{ name = "vent", preset = "shelly", device = "a" }]\n' + rest)


def test_an_import_just_after_a_live_reading_moves_nothing(tmp_path):
    with Rig(tmp_path, HOUSE).started() as rig:
        assert vent_after(rig, air=25) == 50
        assert vent_after(rig, air=25, age_s=1, imported=True) == 50  # The same reading again.
        assert vent_after(rig, air=29, imported=True) == 30
        assert vent_after(rig, air=26) == 60


def test_after_a_restart_in_a_storm_the_heat_does_not_open_it(tmp_path):
    rig = Rig(tmp_path, HOUSE + STORM)
    with rig.started():
        assert vent_after(rig, air=29, wind=20) == 10
        rig.site.actuators.stop_all("Ada")  # It takes its safe position, as at a shutdown.
        rig.wait(1)
    with rig.started():
        rig.site.actuators.resume("Ada")
        assert [vent_after(rig, air=air) for air in (29, 22)] == [30, 20]
        assert vent_after(rig, air=29, wind=20) == 10


def test_a_corrected_scale_is_sent_though_nothing_is_read_back(tmp_path):
    with Rig(tmp_path, HOUSE).started() as rig:
        assert vent_after(rig, air=28) == 80
        rig.positions.clear()
        change(rig, HOUSE.replace("safe = 30", "safe = 30, scale = [100, 0]"))
        assert rig.positions == {"vent": 80}
