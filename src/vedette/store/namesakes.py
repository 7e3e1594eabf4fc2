"""Finds the live series whose past an imported one is beyond doubt, and says what became of an import."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from vedette.core.arrays import Floats, Structs
from vedette.core.recognition import spelled
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY
from vedette.core.units import SAME, conversion, converted, counterpart
from vedette.formats.parquet import Selection
from vedette.store.likeness import find_offers
from vedette.store.store import Store
from vedette.store.view import View

RECENT = 30 * DAY
MOST_SAMPLED = 1_000_000
LEAST_MARGIN = 0.25
"""A live reading may lie outside the imported range by this share of its size, or by its whole width."""
_ANY_DEVICE = ""


class Namesakes:
    """Pairs an imported series with the only one of its device that has its name, but for the spelling.

    "Temperature (°F)" is so paired with `temperature` or `climate.temperature`, whichever comes first.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._index = store, store.series
        self._state, self._seen = (0, 0), 0
        self._imported: list[int] = []
        self._pairs: list[tuple[int, int]] = []
        self._spreads: dict[int, tuple[int, Floats]] = {}

    def certain(self) -> list[tuple[int, int]]:
        """Return the pairs, imported series first, whose units or values bear the name out."""
        index = self._index
        if (state := (len(index), index.revision)) != self._state:
            unseen = range(self._seen, state[0])
            self._state, self._seen = state, unseen.stop
            self._imported = [id_ for id_ in (*self._imported, *unseen) if _awaits(index[id_])]
            self._pairs = list(_pairs(index, self._imported))
        return [pair for pair in self._pairs if self._agree(*pair)]

    def _agree(self, imported: int, live: int) -> bool:
        old, new = self._index[imported], self._index[live]
        view, totals = self._store.history.counted()
        if (convert := conversion(old.unit, new.unit)) is None or max(imported, live) >= len(totals):
            return False
        if not totals["count"][[imported, live]].all():
            return False
        if old.unit and new.unit and _bare(old.metric, old.unit) == _bare(new.metric, new.unit):
            return True
        low, middle, high = converted(self._spread(imported, view, totals), *convert)
        level = self._spread(live, view, totals)[1]
        if not (old.unit and new.unit):
            # A freezer at -19 °C is at -2 °F, and so not far from one that is failing.
            unit = old.unit or new.unit
            rival = counterpart(unit, "metric") or counterpart(unit, "US") or unit
            other = (conversion(unit, rival) if old.unit else conversion(rival, unit)) or SAME
            if abs(other.level(middle) - level) < abs(middle - level):
                return False
        margin = max(high - low, LEAST_MARGIN * abs(high + low) / 2)
        return bool(low - margin <= level <= high + margin)

    def _spread(self, id_: int, view: View, totals: Structs) -> Floats:
        """Return a low, the middle and a high value of a series' last month. They are renewed as it grows."""
        count = int(totals["count"][id_])
        if id_ not in self._spreads or count > 1.1 * self._spreads[id_][0]:
            recent = Selection(np.array([id_], np.int32), int(totals["last_ns"][id_]) - RECENT)
            every = 1 + view.extent(recent).readings // MOST_SAMPLED
            values = np.concatenate([[], *(batch.values[::every].copy() for batch in view.read(recent))])
            self._spreads[id_] = count, np.percentile(values if len(values) else np.nan, [2, 50, 98])
        return self._spreads[id_][1]


class Outcome(Struct, frozen=True):
    """What became of a series of a file."""

    name: str
    unit: str
    id: int
    joined: Series | None = None
    """The live series in which it is stored."""
    likely: tuple[tuple[int, Series], ...] = ()
    """Live series whose past it may be."""
    is_converted: bool = False


def outcomes(store: Store, imported: Sequence[Series]) -> list[Outcome]:
    index = store.series
    ids = [index.destination(series)[0] for series in imported]
    apart = [id_ for id_ in ids if index[id_].is_imported]
    likely: dict[int, dict[int, Series]] = defaultdict(dict)
    for source, into, *_ in (*_pairs(index, apart), *find_offers(store, apart)):
        if isinstance(source, int) and isinstance(into, int) and not index[into].is_imported:
            likely[source][into] = index[into].described
    return [
        Outcome(
            series.name,
            series.unit,
            id_,
            None if index[id_].is_imported or index[id_].is_in_other_unit else index[id_].described,
            tuple((into, one) for into, one in likely[id_].items() if conversion(series.unit, one.unit)),
            conversion(series.unit, index[id_].unit) != SAME,
        )
        for series, id_ in zip(imported, ids, strict=True)
    ]


def _awaits(series: Series) -> bool:
    return series.is_imported and not series.fate


def _pairs(index: SeriesIndex, imported: Sequence[int]) -> Iterator[tuple[int, int]]:
    # An entity or a line is known by its exact name, so that a series with another is another sensor.
    columns = [id_ for id_ in imported if not (index[id_].tags or index[id_].title or index[id_].written_as)]
    if not (wanted := {index[id_].device.casefold() for id_ in columns}):
        return
    live: dict[tuple[str, str], set[int]] = defaultdict(set)
    for id_, series in index.live():
        if series.title and "." in series.metric and not (series.is_imported or series.tags):
            live[_ANY_DEVICE, series.metric].add(id_)  # An entity of Home Assistant's.
    for device in index.devices():
        for name in wanted.intersection(map(str.casefold, index.names(device))):
            for id_ in index.of_device(device):
                if not (series := index[id_]).is_imported and not series.is_in_other_unit:
                    last_step = series.metric.removesuffix(".value").rpartition(".")[2]
                    for metric in series.metric, last_step, series.title:
                        live[name, _bare(metric, series.unit)].add(id_)
    for id_ in columns:
        name = _bare(index[id_].metric, index[id_].unit)
        found = live.get((index[id_].device.casefold(), name)) or live.get((_ANY_DEVICE, index[id_].metric))
        if name and found and len(found) == 1:
            yield id_, min(found)


def _bare(metric: str, unit: str) -> str:
    """Return a name without its unit, in small words."""
    name = (
        re.sub(rf"(, | in |[ _])?[(\[]?(?<![^\W_]){re.escape(unit)}[)\]]?$", "", metric, flags=re.I)
        if unit
        else metric
    )
    return spelled(name) if name.isascii() else name.casefold().strip()
