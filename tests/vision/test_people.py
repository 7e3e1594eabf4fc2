"""With the real network, on the sample photos of scikit-image."""

import numpy as np
import pytest
from skimage import data as photos

from vedette.core.errors import VedetteError
from vedette.vision.people import WEIGHTS, find_people


def photographer():
    return np.dstack([photos.camera()] * 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("photo", "across"),
    [
        (photos.astronaut, 0.37),
        (lambda: photos.astronaut() // 6, 0.37),
        (lambda: photographer()[:, ::-1], 0.7),
    ],
    ids=["facing", "dim", "sideways and grey"],
)
def test_a_person_is_found_where_they_stand(photo, across):
    box = find_people(photo())[0].region
    assert (box.left + box.right) / 2 == pytest.approx(across, abs=0.06)
    assert box.bottom - box.top > 0.75


@pytest.mark.slow
@pytest.mark.parametrize(
    "photo", [photos.chelsea, photos.coffee, photos.rocket, lambda: np.zeros((1, 99, 3), np.uint8)]
)
def test_other_things_are_not_people(photo):
    assert find_people(photo()) == []


def test_missing_or_damaged_weights_are_refused_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv(WEIGHTS.folder_variable, str(tmp_path))
    with pytest.raises(VedetteError, match=r"has no model\.safetensors"):
        WEIGHTS.load()
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(VedetteError, match="damaged"):
        WEIGHTS.load()
