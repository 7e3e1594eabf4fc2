import numpy as np
import pytest

from vedette.simulate.robot.board import Board
from vedette.simulate.robot.pictures import SCENES, photo, view_from, write_photos
from vedette.simulate.robot.world import World


def apart(one, other):
    return np.abs(np.asarray(one.reduce(8), float) - np.asarray(other.reduce(8))).max()


@pytest.mark.parametrize("scene", SCENES)
def test_a_scene_differs_by_its_state_far_more_than_by_noise(scene):
    random, (usual, other) = np.random.default_rng(0), SCENES[scene][1]
    first, again, changed = (photo(scene, state, random, (0, 0, 0)) for state in (usual, usual, other))
    assert 0 < 3 * apart(first, again) < apart(first, changed)


def test_the_camera_shows_what_the_world_has_at_a_checkpoint():
    world, random = World(), np.random.default_rng(0)
    board = Board(world)
    board.position = world.layout.point(world.layout.find("freezer"))
    assert apart(view_from(board, random), photo("freezer", "shut", random, (0, 0, 0))) < 20
    world.shows["freezer"] = "freezer", "open"
    assert apart(view_from(board, random), photo("freezer", "open", random, (0, 0, 0))) < 20


def test_training_photos_are_in_a_folder_per_state(tmp_path):
    write_photos(tmp_path, "valve", 1)
    assert sorted(path.parent.name for path in tmp_path.rglob("*.jpg")) == ["locked", "open"]
