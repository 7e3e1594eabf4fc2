"""The example `floor-segmentation`: its split and scores, and the installed package on simulated rooms."""

import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from tests.support.examples import EXAMPLES, Installed
from tests.support.simulate.furnished import write_rooms
from vedette.core.errors import InputError
from vedette.learn.trainers import Task

sys.path.append(str(EXAMPLES / "floor-segmentation"))
from vedette_floors.scores import compare
from vedette_floors.trainer import FLOORS
from vedette_floors.views import split_by_scene


def test_no_scene_is_in_two_parts():
    split = split_by_scene([[(scene, view) for view in range(3)] for scene in range(20)])
    scenes = [{scene for scene, _ in part} for part in split]
    assert [len(own) for own in scenes] == [10, 5, 5]
    assert set.union(*scenes) == set(range(20))


def test_a_view_without_an_answer_counts_and_a_lost_leg_shows():
    truth = np.ones((2, 4, 10), bool)
    truth[:, :, :4] = truth[:, :, 7] = False  # A wall and a leg.
    said = np.zeros_like(truth)
    said[0, :, 4:] = True
    scores = compare(said, truth)
    assert scores[:3] == pytest.approx((5 / 11, 5 / 6, 1 / 2))
    assert (scores.thin_lost, scores.no_floor) == (0.5, 1)


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda rooms: (rooms / "camera.toml").unlink(), "camera.toml is missing"),
        (lambda rooms: shutil.rmtree(rooms / "room-0"), "4 or more scenes"),
        (lambda rooms: [path.unlink() for path in rooms.glob("*/0.floor.png")], "needs 0.floor.png beside"),
        (lambda rooms: [Image.new("L", (9, 9)).save(path) for path in rooms.glob("*/0.png")], "same size"),
        (
            lambda rooms: [Image.new("1", (64, 48)).save(path) for path in rooms.glob("*/*.floor.png")],
            "white",
        ),
    ],
)
def test_a_faulty_folder_is_refused_with_the_cause(tmp_path, spoil, error):
    write_rooms(rooms := tmp_path / "rooms", 4, 1)
    spoil(rooms)
    with pytest.raises(InputError, match=error):
        FLOORS.train(Task([rooms], "plane"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    installed = Installed("floor-segmentation", tmp_path_factory.mktemp("floors"))
    write_rooms(installed.folder / "rooms", 64, 1, with_step=0)
    write_rooms(new := installed.folder / "new", 1, 3, with_step=0, seed=1)
    Image.new("I;16", (64, 48)).save(new / "room-0/1.depth.png")
    (new / "room-0/2.png").unlink()
    return installed


@pytest.mark.slow
@pytest.mark.parametrize(("method", "least_iou"), [("plane", 0.85), ("unet-concatenated", 0.7)])
def test_it_finds_the_floor_of_a_new_room_and_never_where_depth_is_missing(installed, method, least_iou):
    small = ["--set", "width=4", "--set", "columns=32", "--set", "epochs=30"]
    trained = installed.output(
        "vedette", "train", "rooms", "--method", method, *small, "--out", method, "--json"
    )
    scores = json.loads(trained)["scores"]
    assert scores.keys() == {"plane", method}
    assert scores[method]["iou"] > least_iou

    said = json.loads(installed.output("vedette", "predict", method, "new", "--set", "maps=maps", "--json"))
    assert [one.get("reason", one["label"]) for one in said] == ["floor", "no floor", "unreadable"]
    found, danger, blind, truth, depth = (
        np.asarray(Image.open(installed.folder / f"{name}.png"))
        for name in (
            *(f"maps/room-0/{name}" for name in ("0.found", "0.danger", "1.danger")),
            *(f"new/room-0/{name}" for name in ("0.floor", "0.depth")),
        )
    )
    assert (found == truth).mean() > 0.8
    assert not found[depth == 0].any()
    assert danger.shape == (45, 45)
    assert danger.min() == 0 < danger[0].min()
    assert blind.min() > 250


def test_a_model_refuses_the_views_of_another_mounting(tmp_path):
    write_rooms(rooms := tmp_path / "rooms", 4, 1)
    model = FLOORS.train(Task([rooms], "plane")).model
    camera = rooms / "camera.toml"
    camera.write_text(camera.read_text().replace("height_m = 1.0", "height_m = 0.3"))
    with pytest.raises(InputError, match="not the camera and mounting"):
        FLOORS.predict(model, Task([rooms]))
