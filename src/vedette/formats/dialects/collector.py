"""Gathers the values of many messages into one batch."""

from collections.abc import Mapping

from vedette.core.batch import Batch, Parsed, Reject
from vedette.core.errors import InputError
from vedette.core.series import Series, SeriesIndex


class Collector:
    def __init__(self, index: SeriesIndex) -> None:
        self._index = index
        self._readings: list[tuple[int, int, float]] = []
        self.rejects: list[Reject] = []

    def add(self, device: str, metric: str, value: object, time_ns: int, units: Mapping[str, str]) -> None:
        if isinstance(value, Mapping):
            for key, inner in value.items():
                self.add(device, f"{metric}.{key}" if metric else key, inner, time_ns, units)
        elif isinstance(value, int | float):
            try:
                series = Series(device, metric, unit=units.get(metric, ""))
                self._readings.append((self._index.add(series), time_ns, value))
            except InputError as error:
                self.rejects.append(Reject(metric, str(error), str(value), device))

    def drain(self) -> Parsed:
        readings, rejects, self._readings, self.rejects = self._readings, self.rejects, [], []
        batch = Batch.of(*zip(*readings, strict=True)) if readings else Batch.empty()
        return Parsed(batch, (), rejects, len(rejects))
