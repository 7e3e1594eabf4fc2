from tests.support.rig import Rig
from vedette.store.notes import save_note

SHED = """
actuator = [
  { name = "heater", preset = "tasmota", device = "a", armed = true },
  { name = "pump", preset = "tasmota", device = "b", armed = true },
]
"""
# The heater is on by hand. The pump, then called "old", was told to start and has not answered.
BY_0_2_0 = b"""{"board": {"commands": 2, "stopped_by": null, "units": {
  "heater": {"on": true, "away_ns": 5, "override": {"on": true, "who": "Ada", "until_ns": null}, "rehearsed": null},
  "old": {"on": false, "away_ns": 6, "doubts": 1, "rehearsed": true, "command":
    {"id": "2", "actuator": "old", "on": true, "issued_ns": 6, "expires_ns": 7, "timer_ns": null}}}},
"away": [
  {"name": "heater", "preset": "tasmota", "device": "a", "armed": true},
  {"name": "old", "preset": "tasmota", "device": "b", "armed": true}
], "mark": null}"""  # noqa: E501


def test_a_note_with_true_and_false_for_positions_is_taken_up(tmp_path):
    rig = Rig(tmp_path, SHED)
    with rig.started():
        save_note(rig.site.store.database, "actuators", BY_0_2_0)
    with rig.started():
        heater = rig.site.actuators.statuses["heater"]
        assert (heater.believed, heater.wanted, heater.override.who) == (100, 100, "Ada")
        assert rig.positions == {"pump": 0}
