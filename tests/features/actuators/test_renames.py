"""A rename changes nothing that an actuator does, whether the server runs or is stopped."""

import tomllib
from contextlib import ExitStack

import pytest

from tests.support.rig import Rig
from tests.support.sites import SiteSettings
from vedette.features.actuators.switching.positions import ON
from vedette.formats.settings import convert_settings

SHED = """
notify = [{ url = "json://hook.example" }]
rule = [{ name = "Cold", metric = "temperature", below = 5, clear_after = "0s" }]
response = [{ rule = "Cold", switch = "heater" }]
actuator = [
  { name = "heater", preset = "tasmota", device = "a", max_run = "10m", armed = true },
  { name = "fan", preset = "tasmota", device = "b", interlock = ["heater"], armed = true },
  { name = "pump", preset = "tasmota", device = "c", armed = true },
]

[[hysteresis]]
name = "Sump"
switch = "pump"
levels = [{ name = "high", device = "sump", metric = "depth", above = 30, until = 10 }]
"""


class Shed(Rig):
    def __init__(self, path, while_stopped):
        super().__init__(path, SHED)
        self.text, self.while_stopped, self.sent, self.run = SHED, while_stopped, [], ExitStack()

    def send(self, command):
        self.sent.append((command.actuator, bool(command.position)))
        super().send(command)

    def restart(self):
        self.run.close()
        self.run.enter_context(self.started())

    def rename(self, old, new):
        self.text = self.text.replace(f'"{old}"', f'"{new}"')
        self.config = convert_settings(tomllib.loads(self.text), SiteSettings)
        self.sent.clear()
        if self.while_stopped:
            self.restart()
        else:
            self.site.configure(self.config)
            self.site.responses.review()  # The watchers have yet to hear of it.
            self.site.actuators.step()

    def stays_cold(self, minutes):
        for _ in range(minutes):
            self.read("shed", temperature=1)
            self.wait(60)


@pytest.fixture(params=[False, True], ids=["running", "stopped"])
def shed(request, tmp_path):
    shed = Shed(tmp_path, request.param)
    shed.restart()
    with shed.run:
        yield shed


@pytest.mark.parametrize(("old", "new"), [("heater", "stove"), ("Cold", "Frost")])
def test_a_run_goes_on_and_ends_at_its_limit(shed, old, new):
    shed.stays_cold(6)
    shed.rename(old, new)
    shed.stays_cold(4)
    assert shed.sent == []
    shed.stays_cold(5)
    assert shed.sent == [(shed.config.actuator[0].name, False)]


def test_one_that_has_reached_its_limit_stays_off_and_keeps_its_alert(shed):
    shed.stays_cold(12)
    [alert] = shed.open_alerts("run limit")
    shed.rename("heater", "stove")
    shed.stays_cold(2)
    shed.restart()
    shed.stays_cold(2)
    [same] = shed.open_alerts("run limit")
    assert shed.sent == [] and same.id == alert.id and same.source.name == "Vedette actuator stove"


def test_an_override_and_an_interlock_hold(shed):
    shed.site.actuators.override("heater", ON, "Ada")
    shed.wait(1)
    shed.rename("heater", "stove")
    shed.site.actuators.override("fan", ON, "Ada")
    shed.wait(5)
    assert shed.sent == [] and shed.site.actuators.statuses["stove"].override.who == "Ada"


def test_a_new_actuator_with_the_old_name_inherits_nothing(shed):
    shed.stays_cold(12)
    shed.rename("heater", "stove")
    shed.text = shed.text.replace('device = "c"', 'device = "d"')
    shed.rename("pump", "heater")
    shed.stays_cold(1)
    statuses = shed.site.actuators.statuses
    assert statuses["stove"].spent and not statuses["heater"].spent
    assert [alert.source.name for alert in shed.open_alerts("run limit")] == ["Vedette actuator stove"]


@pytest.mark.parametrize("shed", [False], indirect=True)
@pytest.mark.parametrize("name", ["Sump", "high", "pump"])
def test_a_controller_goes_on_pumping_between_its_limits(shed, name):
    for depth in (35, 20):
        shed.read("sump", depth=depth)
        shed.wait(1)
    shed.rename(name, "other")
    shed.wait(1)
    assert shed.sent == [] and shed.on == {"pump"}


def test_a_controller_keeps_its_alert(shed):
    shed.wait(301)
    [alert] = shed.open_alerts("no readings")
    shed.rename("Sump", "Cellar")
    shed.wait(1)
    [same] = shed.open_alerts("no readings")
    assert same.id == alert.id and same.source.name == "Vedette controller Cellar"
