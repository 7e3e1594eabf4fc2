"""SegNet and U-Net against the plane fit, from the example `floor-segmentation`. The rooms are simulated."""

import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from benchmarks.measure import report
from tests.support.examples import EXAMPLES
from tests.support.simulate.furnished import CAMERA, write_rooms
from vedette.learn.trainers import Task

sys.path.append(str(EXAMPLES / "floor-segmentation"))
from vedette_floors.scores import Scores, score
from vedette_floors.trainer import FLOORS
from vedette_floors.views import DEPTH_FILES, read_example

LOW_CAMERA = replace(CAMERA, height_m=0.3, pitch_deg=15)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        rooms, steps, low = (Path(scratch, name) for name in ("rooms", "steps", "low"))
        write_rooms(rooms)
        write_rooms(steps, 60, 1, with_step=1, seed=1)
        write_rooms(low, 60, 1, LOW_CAMERA, seed=2)
        others = {"60 rooms with a step": (steps, CAMERA), "60 rooms from 0.3 m": (low, LOW_CAMERA)}
        for method in reversed(FLOORS.methods):
            started_s = time.process_time()
            model, _, _, facts = FLOORS.train(Task([rooms], method))
            scores, weights = Scores(**facts["scores"][method]), getattr(model, "weights", {}).values()
            report(f"{method}, {facts['views']['test']} views, {scores.floor_share:.1%} floor", scores)
            report(
                "  training and testing",
                f"{time.process_time() - started_s:.0f} CPU s, {sum(one.size for one in weights):,} weights",
            )
            for name, (folder, camera) in others.items():
                examples = (read_example(path, camera) for path in DEPTH_FILES.under(folder))
                report(f"  {name}", score(replace(model, camera=camera), examples))
