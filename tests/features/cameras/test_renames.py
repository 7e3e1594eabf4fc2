"""A camera, a scene and a state keep their labels, photos, models and rules under a new name."""

import pytest
from msgspec import structs

from tests.features.cameras.hall import Hall, scene
from vedette.core.settings import decode_settings
from vedette.core.times import MINUTE
from vedette.detect.rules.settings import Rule
from vedette.features.cameras.feeds.link import CameraSettings
from vedette.features.cameras.web.camera_pages import _views
from vedette.store.blocks import Search
from vedette.store.catalog import latest_states
from vedette.web.pages.survey import Surveyor

pytestmark = pytest.mark.slow

DOOR = scene(states=["closed", "open"])
RULE = decode_settings({"name": "Door open", "device": "hall", "metric": "door", "is": "open"}, Rule)


def camera(name):
    return decode_settings({"name": name, "url": "http://camera.example"}, CameraSettings)


def taught(hall):
    for state in DOOR.states:
        hall.teach(DOOR, state, state, 5)
    hall.learn(DOOR)
    hall.send("closed", "closed")


def send(hall, name, *shows):
    for one in shows:
        hall.now_ns += MINUTE
        hall.cameras.take(name, hall.picture(one))
        hall.work()


def shown(hall):
    index, devices = hall.site.store.series, Surveyor(hall.site).current().devices
    return {index[id_].name for device in devices for id_ in device.series}


@pytest.mark.parametrize(
    ("name", "renamed"),
    [
        ("porch", DOOR),
        ("porch", scene(camera="porch", states=["closed", "open"])),
        ("hall", scene("gate", states=["closed", "open"])),
        ("hall", scene(states=["shut", "ajar"])),
    ],
    ids=["only the camera", "the camera", "the scene", "the states"],
)
def test_a_rename_loses_nothing_and_leaves_nothing_behind(tmp_path, name, renamed):
    hall = Hall(tmp_path, DOOR, camera=(camera("hall"),), rules=(RULE,))
    with hall.open():
        taught(hall)
    hall.settings = structs.replace(hall.settings, scene=(renamed,), camera=(camera(name),))
    with hall.open():
        labels = list(hall.cameras.scenes.lesson(renamed).labels.values())
        assert [labels.count(state) for state in renamed.states] == [5, 5]
        send(hall, name, "closed", "open", "open")
        assert hall.alerts() == [("rule", "open")]
        assert len(hall.photos_of(hall.site.store.alerts.newest()[0])) == 1
        assert [version.number for version in hall.learn(renamed).kept] == [1]
        assert hall.site.store.media.count(Search("photo", name, view="")) == 5
        assert {f"{name} {renamed.name} is {renamed.states[1]}"} == {
            one for one in shown(hall) if " is " in one
        }
        assert all(one.startswith(name) for one in shown(hall))
        assert [(one.device, one.name) for one in latest_states(hall.site.store.database)] == [
            (name, renamed.name)
        ]
        assert _views(hall.site, hall.cameras) == [(name, "")]


def test_a_new_scene_with_a_name_that_was_given_up_inherits_nothing(tmp_path):
    gate, other = scene("gate", states=["closed", "open"]), structs.replace(DOOR, region=(0, 0, 0.5, 0.5))
    with Hall(tmp_path, DOOR).open() as hall:
        taught(hall)
        for scenes in [(gate,), (gate, other)]:
            hall.site.configure(structs.replace(hall.settings, scene=scenes))
        scenes, find = hall.cameras.scenes, hall.site.store.series.find
        assert scenes.is_learned(gate) and not scenes.is_learned(other) and not scenes.lesson(other).labels
        assert find(gate.series("is open")) is not None and find(other.series("is open")) is None


def test_a_removed_scene_goes_quietly_and_for_good(tmp_path):
    with Hall(tmp_path, DOOR, rules=(RULE,)).open() as hall:
        taught(hall)
        hall.send("open", "open")
        for sensitivity in (0.5, 0.6):
            hall.site.configure(structs.replace(hall.settings, scene=(), sensitivity=sensitivity))
            hall.send("open")
        [alert] = hall.site.store.alerts.newest()
        assert alert.withdrawn and not any("door" in one for one in shown(hall))
