"""Scenes in colour and depth, for `vedette train` and `predict`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct
from PIL import Image

from vedette.core.errors import InputError
from vedette.core.words import count
from vedette.learn.trainers import Prediction, Task, Trained, Trainer, each_file
from vedette.vision.floor import UNKNOWN_DANGER, Floor, Surface
from vedette_floors.models import NETWORKS, PLANE, FloorModel, NetworkModel, PlaneModel
from vedette_floors.scores import Scores, score
from vedette_floors.views import (
    CAMERA_FILE,
    DEPTH_FILES,
    Example,
    read_camera,
    read_example,
    read_view,
    split_by_scene,
    with_ending,
)

Options = TypeVar("Options")


class Training(Struct, forbid_unknown_fields=True):
    epochs: Annotated[int, Meta(ge=1)] = 25
    width: Annotated[int, Meta(ge=1, le=64)] = 8
    columns: Annotated[int, Meta(ge=16, le=160, multiple_of=16)] = 64


class Predicting(Struct, forbid_unknown_fields=True):
    maps: str | None = None


class Floors(Trainer[FloorModel]):
    examples = "views of floors"
    models = (PlaneModel, NetworkModel)
    methods = (*NETWORKS, PLANE)
    options = (*Training.__struct_fields__, *Predicting.__struct_fields__)
    is_particular = True

    def suits(self, task: Task) -> bool:
        return all(path.is_dir() and any(DEPTH_FILES.walk(path)) for path in task.paths)

    def train(self, task: Task) -> Trained:
        options, method = _options(task, Training), task.method or NETWORKS[0]
        camera, *others = map(read_camera, task.paths)
        if any(other != camera for other in others):
            raise InputError(f"A model is for one camera, but the folders' {CAMERA_FILE} files differ.")
        split = split_by_scene(list(DEPTH_FILES.by_label(task.paths, task.note).values()))

        def read(paths: list[Path]) -> Iterator[Example]:
            return (read_example(path, camera) for path in paths)

        model: FloorModel = PlaneModel(camera)
        scores = {PLANE: score(model, read(split.test))}
        if not scores[PLANE].floor_share:
            raise InputError("No view of the test scenes shows floor. In NAME.floor.png, floor is white.")
        if method != PLANE:
            untrained = NetworkModel(camera, method, options.width, options.columns)
            model = untrained.fitted(
                read(split.training), read(split.validation), options.epochs, task.progress
            )
            scores[method] = score(model, read(split.test))
        facts = {
            "views": {part: len(paths) for part, paths in split._asdict().items()},
            "scores": {name: own._asdict() for name, own in scores.items()},
        }
        return Trained(model, _summary(method, scores, len(split.test)), facts=facts)

    def predict(self, model: FloorModel, task: Task) -> Iterable[Prediction]:
        maps, given = _options(task, Predicting).maps, task.paths[0]
        if (given / CAMERA_FILE).is_file() and read_camera(given) != model.camera:
            raise InputError(f"{given / CAMERA_FILE} is not the camera and mounting that the model is for.")

        def judge(path: Path) -> Prediction:
            view = read_view(path, model.camera)
            floor = model.find(view)
            if maps is not None:
                _write_maps(floor, Path(maps, path.name if path == given else path.relative_to(given)))
            if not floor.found:
                return Prediction(str(path), "unknown", 0.0, reason="no floor")
            known, share = np.isfinite(view.depth_m).mean(), (floor.surfaces == Surface.FLOOR).mean()
            return Prediction(str(path), "floor", round(float(known), 4), round(float(share), 4))

        return each_file(DEPTH_FILES, task, judge)


def _options(task: Task, shape: type[Options]) -> Options:
    try:
        return msgspec.convert(task.options, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The options for {shape.__name__.lower()} can't be used: {error}") from error


def _summary(method: str, scores: dict[str, Scores], tested: int) -> str:
    lines = [
        f"Tested on {count(tested, 'view')} of scenes that were not learned from. "
        f"Never saying floor has an accuracy of {1 - scores[PLANE].floor_share:.3f}.",
        *(f"{name}: {own}." for name, own in scores.items()),
    ]
    if method != PLANE and scores[method].iou <= scores[PLANE].iou:
        lines.append(f"The network does no better than the plane fit, which is --method {PLANE}.")
    return "\n".join(lines)


def _write_maps(floor: Floor, path: Path) -> None:
    """Dark is safe and bright is near. What is unknown is as bright as the nearest danger."""
    brightest = UNKNOWN_DANGER - 1
    danger = np.minimum(floor.danger_map(), brightest) * (255 // brightest)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(danger).save(with_ending(path, ".danger.png"))
    Image.fromarray(floor.surfaces == Surface.FLOOR).save(with_ending(path, ".found.png"))


FLOORS = Floors()
