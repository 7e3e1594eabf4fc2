"""Views as files: `NAME.depth.png`, `NAME.png` or `NAME.jpg` in colour, and the truth, `NAME.floor.png`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Flags, Floats
from vedette.core.errors import InputError
from vedette.formats.folders import Files
from vedette.formats.settings import read_settings
from vedette.vision.depth import DepthCamera, read_depth
from vedette.vision.pictures import Picture, read_picture

CAMERA_FILE = "camera.toml"
DEPTH_ENDING = ".depth.png"
_LEAST_SCENES = 4


class _DepthFiles(Files):
    def walk(self, folder: Path) -> Iterator[Path]:
        return (path for path in super().walk(folder) if path.name.endswith(DEPTH_ENDING))


DEPTH_FILES = _DepthFiles("depth picture", {".png"})


class View(NamedTuple):
    colour: Picture
    depth_m: Floats
    """NaN is a hole."""


class Example(NamedTuple):
    view: View
    floor: Flags


class Split(NamedTuple):
    """Depth pictures to learn from, to choose an epoch by, and to test on. No scene is in two parts."""

    training: list[Path]
    validation: list[Path]
    test: list[Path]


def split_by_scene(scenes: Sequence[Sequence[Path]]) -> Split:
    """Deal the scenes out at random, in the paper's shares: a half, a quarter and a quarter."""
    if len(scenes) < _LEAST_SCENES:
        raise InputError(
            f"Training needs {_LEAST_SCENES} or more scenes, each in a sub-folder, so that it can test on "
            f"scenes that it hasn't seen. It found {len(scenes)}."
        )
    order = np.random.default_rng(0).permutation(len(scenes))
    parts = np.split(order, [len(scenes) // 2, len(scenes) * 3 // 4])
    return Split(*([path for scene in part for path in scenes[scene]] for part in parts))


def read_camera(folder: Path) -> DepthCamera:
    if not (path := folder / CAMERA_FILE).is_file():
        raise InputError(f"{path} is missing. It gives the camera's fx, fy, cx, cy, height_m and pitch_deg.")
    return read_settings(path, path.read_bytes(), DepthCamera)


def read_view(path: Path, camera: DepthCamera) -> View:
    """Read a depth picture, which must fit the camera, and the colour picture beside it."""
    if not path.name.endswith(DEPTH_ENDING):
        raise InputError(f"{path} is not a depth picture, whose name ends in {DEPTH_ENDING}.")
    try:
        depth_m = read_depth(path)
        camera.rays(depth_m.shape)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return View(_read_beside(path, depth_m, ".png", ".jpg"), depth_m)


def read_example(path: Path, camera: DepthCamera) -> Example:
    view = read_view(path, camera)
    return Example(view, _read_beside(path, view.depth_m, ".floor.png").mean(axis=-1) >= 128)


def with_ending(path: Path, ending: str) -> Path:
    return path.with_name(path.name.removesuffix(DEPTH_ENDING) + ending)


def _read_beside(path: Path, depth_m: Floats, *endings: str) -> Picture:
    names = [with_ending(path, ending) for ending in endings]
    if not (found := next(filter(Path.is_file, names), None)):
        raise InputError(f"{path} needs {' or '.join(name.name for name in names)} beside it.")
    if (picture := read_picture(found)).shape[:2] != depth_m.shape:
        raise InputError(f"{found} must have the same size as {path.name}, and line up with it.")
    return picture
