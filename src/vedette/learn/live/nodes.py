"""Finds, for each device, the series that a watcher takes as its inputs."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from vedette.core.arrays import Ids, Ints, Structs
from vedette.core.batch import Batch
from vedette.core.series_index import SeriesIndex
from vedette.core.units import conversion


class ModelInput(NamedTuple):
    fits: Callable[[str], object]
    """This says whether a metric of the given name is this input."""
    unit: str = ""

    @classmethod
    def called(cls, name: str, unit: str) -> Self:
        """Match by name, ignoring case, punctuation, a bracketed unit and a `measurement.` prefix."""
        return cls(lambda metric: _bare(name) in (_bare(metric), _bare(metric.rpartition(".")[2])), unit)


def _bare(name: str) -> str:
    return re.sub(r"[(\[].*|[\W_]", "", name).casefold()


class Nodes:
    """A node is a chosen device with at least one input. Of two series that fit, the older counts."""

    numbers: dict[str, int]
    """Each device's node, in the order of the nodes."""
    inputs: Ids
    """A row per node, with the series of each input, or -1."""
    _bound: Structs

    def __init__(
        self, series: SeriesIndex, inputs: Sequence[ModelInput], is_chosen: Callable[[str], bool]
    ) -> None:
        self._series, self._inputs, self._is_chosen = series, inputs, is_chosen
        self._forget()

    def select(self, batch: Batch) -> tuple[Ints, Ids, Batch]:
        """Return the inputs' places in the batch, their nodes, and their readings in the inputs' units."""
        self.refresh()
        places = np.flatnonzero(self._bound["node"][batch.series] >= 0)
        ids = batch.series[places]
        bound = self._bound[ids]
        with np.errstate(over="ignore"):
            values = (batch.values[places] * bound["scale"] + bound["offset"]).clip(-1e100, 1e100)
        return places, np.ascontiguousarray(bound["node"]), Batch.of(ids, batch.times_ns[places], values)

    def series_of(self, nodes: Ids) -> Ids:
        ids = self.inputs[np.unique(nodes)]
        return ids[ids >= 0]

    def refresh(self) -> None:
        if self._revision != self._series.revision:
            self._forget()
        known, length = len(self._bound), len(self._series)
        if known < length:
            self._bound = np.concatenate([self._bound, np.full(length - known, _UNBOUND)])
            for id_ in range(known, length):
                self._bind(id_)
            self.inputs = np.array(self._rows, np.int32).reshape(-1, len(self._inputs))

    def _forget(self) -> None:
        self._revision = self._series.revision
        self._bound = np.full(0, _UNBOUND)
        self._rows: list[list[int]] = []
        self.numbers, self.inputs = {}, np.zeros((0, len(self._inputs)), np.int32)

    def _bind(self, id_: int) -> None:
        series = self._series[id_]
        if series.fate or not any(self._is_chosen(one.device) for one in series.guises()):
            return
        for place, wanted in enumerate(self._inputs):
            convert = conversion(series.unit, wanted.unit)
            if convert and any(wanted.fits(one.metric) for one in series.guises()):
                node = self.numbers.setdefault(series.device, len(self._rows))
                if node == len(self._rows):
                    self._rows.append([-1] * len(self._inputs))
                if self._rows[node][place] < 0:
                    self._rows[node][place], self._bound[id_] = id_, (node, *convert)
                    return


_UNBOUND = np.array((-1, 1.0, 0.0), [("node", np.int32), ("scale", np.float64), ("offset", np.float64)])
