"""Adds virtual sensors' readings to a batch, so that they are stored and watched like any other."""

from collections.abc import Callable, Sequence

import numpy as np

from vedette.core.arrays import Floats, Ints
from vedette.core.batch import Batch
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST
from vedette.learn.virtual.formula import Formula
from vedette.learn.virtual.kalman import Fuser
from vedette.learn.virtual.settings import FormulaSettings, FusionSettings, Virtual, in_order

RECENT = 1024
"""This many readings of each input are kept, for those of another device that arrive a while later."""

Sensor = Callable[[list[Batch]], Batch]
"""A sensor turns the new readings of each source into its own."""


class VirtualSensors:
    """Works out the readings of virtual sensors. One thread uses it at a time."""

    def __init__(
        self, index: SeriesIndex, entries: Sequence[Virtual] = (), earlier: "VirtualSensors | None" = None
    ) -> None:
        """Set up the sensors. Those that are unchanged since `earlier` carry on as they were."""
        self._index = index
        kept = earlier._sensors if earlier else {}
        self._sensors: dict[Virtual, Sensor] = {
            entry: kept.get(entry)
            or (_Fusion(index, entry) if isinstance(entry, FusionSettings) else _Formula(index, entry))
            for entry in in_order(entries)
        }
        self._sources: list[list[int]] = []
        self._outputs: list[int] = []
        self._is_source = np.zeros(0, np.bool_)
        self._revision = index.revision

    def __bool__(self) -> bool:
        return bool(self._sensors)

    def extend(self, batch: Batch) -> Batch:
        """Add the virtual readings, each right after the first reading that it could be worked out at."""
        if not (self._sensors and batch and (new := self.derive(batch))):
            return batch
        places = np.searchsorted(np.maximum.accumulate(batch.times_ns), new.times_ns, side="right")
        return Batch.of(
            *(np.insert(old, places, added) for old, added in zip(batch.columns, new.columns, strict=True))
        )

    def inputs(self, batch: Batch) -> Batch:
        """Return the readings that the sensors use, apart from those that they have made themselves."""
        used = self._used(batch)
        return used[~np.isin(used.series, self._outputs)]

    def derive(self, batch: Batch) -> Batch:
        """Return the virtual readings that follow from these, in order of time."""
        pool, made = self._used(batch), []
        for sensor, sources in zip(self._sensors.values(), self._sources, strict=True):
            if np.isin(sources, pool.series).any():
                made.append(sensor([_in_time_order(pool[pool.series == source]) for source in sources]))
                pool = Batch.join([pool, made[-1]])
        return _in_time_order(Batch.join(made)) if made else Batch.empty()

    def _used(self, batch: Batch) -> Batch:
        if len(self._is_source) <= len(self._index) or self._revision != self._index.revision:
            self._find_sources()
        return batch[self._is_source[batch.series]]

    def _find_sources(self) -> None:
        self._revision = self._index.revision
        self._sources = [
            [find_source(self._index, source, entry.series) for source in entry.sources]
            for entry in self._sensors
        ]
        made = (self._index.find(output) for entry in self._sensors for output in entry.outputs)
        self._outputs = [id_ for id_ in made if id_ is not None]
        self._is_source = np.zeros(len(self._index) + 1, np.bool_)  # The last stands for those not found.
        self._is_source[[source for sources in self._sources for source in sources]] = True


def find_source(index: SeriesIndex, source: Series, but: Series | None = None) -> int:
    """Return the source's id, or -1. Line protocol's measurement may be left out if just one then fits."""
    if (exact := index.find(source)) is not None:
        return exact
    siblings = ((id_, index[id_]) for id_ in index.of_device(index.device_named(source.device)))
    fitting = [
        id_
        for id_, one in siblings
        if f".{one.metric}".endswith(f".{source.metric}") and not (but and one.key == but.key)
    ]
    return fitting[0] if len(fitting) == 1 else -1


class _Formula:
    def __init__(self, index: SeriesIndex, settings: FormulaSettings) -> None:
        self._id = index.describe(settings.series)
        self._formula = Formula(settings.formula)
        self._max_age_ns = settings.max_age.ns
        self._recent = [Batch.empty() for _ in self._formula.names]
        self._done_ns = EARLIEST

    def __call__(self, news: list[Batch]) -> Batch:
        """Return a result at each new reading's time, from every input's latest value at that time."""
        known = [_in_time_order(Batch.join(pair)) for pair in zip(self._recent, news, strict=True)]
        self._recent = [readings[-RECENT:] for readings in known]
        if not all(known):
            return Batch.empty()
        times_ns = np.unique(Batch.join(news).times_ns)
        sound, columns = times_ns >= self._done_ns, {}
        for name, readings in zip(self._formula.names, known, strict=True):
            latest = np.searchsorted(readings.times_ns, times_ns, side="right") - 1
            sound &= (latest >= 0) & (times_ns - readings.times_ns[latest] <= self._max_age_ns)
            columns[name] = readings.values[latest]
        result = _readings(self._id, times_ns, np.where(sound, self._formula(columns), np.nan))
        self._done_ns = int(result.times_ns.max(initial=self._done_ns))
        return result


class _Fusion:
    def __init__(self, index: SeriesIndex, settings: FusionSettings) -> None:
        self._ids = index.describe(settings.series), index.describe(settings.disagreement)
        self._fuser = Fuser(len(settings.probes))

    def __call__(self, news: list[Batch]) -> Batch:
        numbered = [
            Batch.of(np.full(len(new), probe), new.times_ns, new.values) for probe, new in enumerate(news)
        ]
        readings = _in_time_order(Batch.join(numbered))
        last_of_its_time = np.append(np.diff(readings.times_ns) > 0, True)
        results = zip(self._ids, self._fuser.update(*readings.columns), strict=True)
        return Batch.join(
            [
                _readings(id_, readings.times_ns[last_of_its_time], values[last_of_its_time])
                for id_, values in results
            ]
        )


def _readings(series: int, times_ns: Ints, values: Floats) -> Batch:
    return Batch.of(np.full(len(values), series), times_ns, values)[np.isfinite(values)]


def _in_time_order(batch: Batch) -> Batch:
    return batch[np.argsort(batch.times_ns, kind="stable")]
