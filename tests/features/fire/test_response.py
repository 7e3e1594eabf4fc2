import pytest
from msgspec import structs

from tests.support.rig import Rig
from vedette.core.errors import InputError
from vedette.core.incident import Pause
from vedette.features.actuators.switching.positions import OFF

SPOTS = {"west": 0.1, "middle": 0.3, "east": 0.6, "yard": 0.95}
PLUGS = ", ".join(
    f'{{ name = "{name}", preset = "tasmota", device = "{name}", armed = true }}'
    for name in [*SPOTS, "siren"]
)
DEVICES = ", ".join(f'{{ switch = "{name}", position = [{x}, 0.5] }}' for name, x in reversed(SPOTS.items()))
BARN = f"""
notify = [{{ url = "json://127.0.0.1:9" }}]
fire = [{{ device = "node-*" }}]
device = [
  {{ device = "node-*", place = "Barn" }},
  {{ device = "node-a", position = [0.15, 0.5] }},
  {{ device = "node-b", position = [0.4, 0.5] }},
  {{ device = "node-far", position = [0.9, 0.5] }},
]
actuator = [{PLUGS}]
response = [{{ rule = "Fire", switch = "siren" }}]

[[suppression]]
place = "Barn"
count = 1
devices = [{DEVICES}]
"""
CALM, SMOKE, BURNING = {"smoke": 0, "co": 0}, {"smoke": 1, "co": 0}, {"smoke": 1, "co": 200}


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, BARN).started() as rig:
        yield rig


def live(rig, seconds, **nodes):
    for _ in range(seconds // 15):
        for node, values in nodes.items():
            rig.read(f"node-{node}", **values)
        rig.wait(15)


def test_the_nearest_device_runs_while_the_fire_lasts_and_the_crew_is_told_where(rig):
    live(rig, 15, a=BURNING)
    assert rig.on == {"west", "siren"}
    [message] = rig.waiting()
    assert "Fire in Barn" in message.body and "15% across and 50% down" in message.body
    assert "Switched on: west" in rig.site.actuators.told_of(message.incident)
    live(rig, 15, a=CALM)
    assert rig.on == set()


def test_the_next_nearest_stands_in_and_runs_on_when_the_first_comes_back(rig):
    rig.broken = {"west"}
    live(rig, 15, a=BURNING)
    assert rig.on == {"middle", "siren"}
    rig.broken = set()
    live(rig, 30, a=BURNING)
    assert rig.on == {"west", "middle", "siren"}


def test_one_that_is_off_by_hand_is_passed_over(rig):
    rig.site.actuators.override("west", OFF, "the plumber")
    live(rig, 15, a=BURNING)
    assert rig.on == {"middle", "siren"}


def test_with_none_working_in_reach_the_crew_hears_that_too(rig):
    rig.broken = {"west", "middle", "east"}
    live(rig, 30, a=BURNING)
    assert rig.on == {"siren"}
    assert any("No suppression device near it works" in message.body for message in rig.waiting())


@pytest.mark.parametrize("removed", [["suppression"], ["suppression", "fire", "response"]])
def test_neither_a_pause_nor_new_settings_clear_the_lack_of_suppression(rig, removed):
    rig.broken = {"west", "middle", "east"}
    live(rig, 30, a=BURNING)
    rig.site.alerts.pause(Pause(id="welding", device="node-a", start_ns=0))
    live(rig, 15, a=BURNING)
    [alert] = rig.open_alerts("no suppression")
    rig.site.configure(structs.replace(rig.config, **dict.fromkeys(removed, ())))
    live(rig, 15, a=BURNING)
    assert rig.site.store.alerts.get(alert.id).state == "withdrawn"


def test_a_pause_does_not_clear_a_fire_that_a_silence_confirmed(rig):
    live(rig, 90, a=CALM, b=CALM)
    live(rig, 90, a=SMOKE)
    [fire] = rig.open_alerts("fire")
    rig.site.alerts.pause(Pause(id="welding", device="node-a", start_ns=0))
    live(rig, 15, a=SMOKE)
    assert rig.site.store.alerts.get(fire.id).state == "withdrawn"


def test_an_import_and_a_paused_node_start_nothing(rig):
    rig.site.alerts.pause(Pause(id="welding", device="node-far", start_ns=0))
    rig.read("node-b", imported=True, **BURNING)
    live(rig, 15, far=BURNING)
    assert len(rig.open_alerts("fire")) == 2 and rig.on == set()


def test_a_neighbours_silence_confirms_a_lone_sign_until_it_is_back(rig):
    live(rig, 90, a=CALM, b=CALM)
    live(rig, 30, a=SMOKE)
    assert rig.on == set()
    live(rig, 60, a=SMOKE)
    [fire] = rig.open_alerts("fire")
    assert fire.summary.startswith("Fire in Barn: node-b fell silent beside node-a")
    assert rig.on == {"middle", "siren"} and rig.waiting()[-1].severity == "critical"
    live(rig, 15, a=SMOKE, b=CALM)
    assert rig.on == set() and not rig.open_alerts("fire")


@pytest.mark.parametrize(
    ("before", "during"),
    [({"a": CALM, "b": CALM}, {"b": CALM}), ({"a": CALM}, {"far": CALM})],
    ids=["a far node", "one that was long dead"],
)
def test_other_silences_confirm_nothing(rig, before, during):
    live(rig, 90, a=CALM, b=CALM, far=CALM)
    live(rig, 360 if "far" in during else 0, **before, far=CALM)
    live(rig, 120, a=SMOKE, **during)
    assert rig.open_alerts("silent") and not rig.open_alerts("fire")


def test_nodes_that_go_quiet_together_have_only_lost_their_network(rig):
    live(rig, 90, a=CALM, b=CALM)
    live(rig, 15, a=SMOKE)
    live(rig, 120)
    assert len(rig.open_alerts("silent")) == 4 and not rig.open_alerts("fire")


def test_a_fire_that_destroys_nodes_is_fought_on_and_where_it_spread_but_not_for_ever(rig):
    live(rig, 90, a=CALM, b=CALM)
    live(rig, 15, a=BURNING, b=CALM)
    live(rig, 120)
    assert rig.on == {"west", "middle", "siren"}
    rig.wait(3600)
    assert rig.on == set()


def test_a_restart_keeps_it_running(tmp_path):
    rig = Rig(tmp_path, BARN)
    with rig.started():
        live(rig, 15, a=BURNING)
    with rig.started():
        assert rig.on == {"west", "siren"}


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('place = "Barn"\ncount', 'place = "Bran"\ncount', 'Did you mean "Barn"'),
        ('switch = "west"', 'switch = "wet"', 'Did you mean "west"'),
        ('device = "west"', 'device = "west", safe = "on"', "would run with no fire"),
    ],
)
def test_faulty_settings_are_refused(tmp_path, old, new, complaint):
    with pytest.raises(InputError, match=complaint):
        Rig(tmp_path, BARN.replace(old, new))


def test_a_node_that_is_merged_into_another_name_is_still_watched_where_it_was(rig):
    live(rig, 15, a=CALM)
    rig.site.identity.merge_device("node-a", "loft")
    rig.read("loft", **BURNING)
    rig.wait(15)
    assert rig.on == {"west", "siren"}


@pytest.mark.parametrize("how", ["deleted", "retired"])
def test_a_node_that_goes_during_a_fire_is_no_witness_and_is_believed_when_it_is_back(rig, how):
    live(rig, 15, a=BURNING)
    if how == "deleted":
        rig.site.identity.remove_device("node-a")
    else:
        rig.site.identity.retire(rig.site.store.series.of_device("node-a"), "It was removed.")
    live(rig, 15, b=SMOKE)
    assert rig.on == set() and not rig.open_alerts("fire")
    live(rig, 15, b=CALM, a=BURNING)
    assert rig.on == {"west", "siren"}
