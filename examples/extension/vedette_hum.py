"""One of each kind of extension, for an imagined microphone that sends 8-bit samples."""

from collections.abc import Iterator
from html import escape

import numpy as np
from msgspec import Struct

from vedette.core.errors import InputError
from vedette.core.findings import Change, Finding
from vedette.core.memory import Notes
from vedette.core.records import AnyEvent, Readings
from vedette.core.series_index import SeriesIndex
from vedette.core.settings import Section
from vedette.core.watcher import Trace, Watcher
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Route
from vedette.learn.trainers import Prediction, Task, Trained, Trainer
from vedette.signals.specialist import Concern, Measure, Observation, Picture, Specialist


# A dialect: `hum/DEVICE/battery` carries one byte.
def route(levels: list[str]) -> Route | None:
    is_ours = len(levels) == 3 and levels[0] == "hum" and levels[2] == "battery"
    return Route(levels[1], read_battery) if is_ours else None


def read_battery(route: Route, payload: bytes, out: Collector) -> None:
    if len(payload) != 1:
        raise InputError("it is not one byte")
    out.add(route.device, {"charge": payload[0]})


class FlatBattery(Watcher):
    """A watcher of readings."""

    name = "flat-battery"

    def __init__(self, series: SeriesIndex, settings: object) -> None:
        self._series = series
        self._flat = Notes(set[int], set())
        self.memory = {"flat": self._flat}

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        batch, findings = readings.batch, []
        charges = [id_ for id_ in np.unique(batch.series) if self._series[id_].metric == "charge"]
        for index in np.flatnonzero(np.isin(batch.series, charges)).tolist():
            id_, time_ns = int(batch.series[index]), int(batch.times_ns[index])
            if (batch.values[index] == 0) != (id_ in self._flat.value):
                self._flat.value ^= {id_}
                change: Change = "began" if id_ in self._flat.value else "ended"
                findings.append(
                    Finding(self.name, id_, "flat", change, time_ns, index, "The battery is flat.")
                )
        return findings

    def handle(self, event: AnyEvent) -> list[Finding]:
        return []


def loudness(content: bytes) -> float:
    if not content:
        raise InputError("The recording is empty.")
    return float(np.frombuffer(content, np.int8).std())


class Levels(Struct, tag_field="kind", tag="hum"):
    typical: dict[str, float]

    def nearest(self, level: float) -> str:
        return min(self.typical, key=lambda label: abs(self.typical[label] - level))


class HumTrainer(Trainer[Levels]):
    """A training method, for a folder of `LABEL/*.hum`."""

    examples = "hums"
    models = (Levels,)
    methods = ("nearest",)

    def suits(self, task: Task) -> bool:
        return any(task.paths[0].glob("*/*.hum"))

    def train(self, task: Task) -> Trained:
        heard: dict[str, list[float]] = {}
        for path in task.paths[0].glob("*/*.hum"):
            heard.setdefault(path.parent.name, []).append(loudness(path.read_bytes()))
        model = Levels({label: float(np.median(levels)) for label, levels in heard.items()})
        return Trained(model, f"Learned how loud {len(heard)} sounds are.")

    def predict(self, model: Levels, task: Task) -> Iterator[Prediction]:
        for path in sorted(task.paths[0].rglob("*.hum")):
            yield Prediction(str(path), model.nearest(loudness(path.read_bytes())), 1.0)


TRAINER = HumTrainer()


class HumOptions(Section, frozen=True):
    gain: float = 1.0
    too_loud: float = 100.0


class Hum(Specialist[HumOptions]):
    """A watcher of blocks."""

    Options = HumOptions
    per_block = ("gain",)
    models = (Levels,)

    latest = b""

    def observe(self, content: bytes, time_ns: int, options: HumOptions) -> Observation:
        level, self.latest = options.gain * loudness(content), content
        too_loud = Concern("loudness", "loud", f"{self.name} is too loud, at {level:.0f}.")
        return Observation(
            [Measure("loudness", level)],
            {"sound": self.model.nearest(level)} if self.model else {},
            [too_loud] if level > options.too_loud else [],
        )

    def picture(self) -> Picture:
        samples = {"y": np.frombuffer(self.latest[:500], np.int8).tolist(), "name": escape(self.name)}
        return Picture("Sound", "The start of the latest recording.", {"data": [samples], "layout": {}})
