"""Finds series and devices that are probably one sensor under two names, so that a merge can be offered."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np

from vedette.core.arrays import Floats
from vedette.core.batch import Batch
from vedette.core.recognition import recognise, spelled, unit_of
from vedette.core.series import Series
from vedette.core.times import DAY, MINUTE
from vedette.core.units import SAME, conversion, converted
from vedette.formats.parquet import Selection
from vedette.store.database import Database
from vedette.store.notes import load_json_note, save_note
from vedette.store.store import Store

MAX_COMPARED = 60
"""Each comparison reads the history, so one search makes no more than this many of each kind."""
MAX_QUIET = 10 * MAX_COMPARED
"""Only this many series, those that went quiet last, are looked for under other names."""
MAX_ALIKE = 200
MAX_RIVALS = 3
"""A name that fits more series than this equally well says nothing."""
LONGEST_CHANGE = 3 * DAY
"""How long a sensor may lie with a flat battery."""
LEAST_OVERLAP = 5

_DECLINED = "declined merges"
# rtl_433 ends a sensor's name in its id, and other hubs' sensors have a level such as `id-23`.
_ID = re.compile(r"(?<=/)\d+(?=$|\.)|\bid-\w+")
_FILLERS = {"sensor", "sensors", "value", "state", "mean", "avg", "export", "history", "log", "data", "csv"}
_FILLERS |= {
    "c",
    "f",
    "deg",
    "celsius",
    "fahrenheit",
    "pct",
    "percent",
    "ppm",
    "w",
    "k",
    "wh",
    "entity",
    "id",
}
_FILLERS |= {"domain", "zigbee", "mqtt", "tele"}
_SYNONYMS = dict.fromkeys(("temp", "tempc", "tempf"), "temperature") | {"batt": "battery", "co": "co2"}
_SYNONYMS |= dict.fromkeys(("hum", "humi", "rh"), "humidity")
_MEASURES = {*_SYNONYMS.values(), "power", "energy", "voltage", "current", "pressure", "level", "flow"}
_is_about_sender = re.compile(r"batt|rssi|snr|button|test", re.IGNORECASE).search


class Offer(NamedTuple):
    """A guess that `source` should be merged into `into`. Both are ids of series, or names of devices."""

    source: int | str
    into: int | str
    is_new_id: bool = False
    """True if `source` is a radio sensor under a new id, and False if it is the earlier history of `into`."""


def find_offers(store: Store, quiet: Iterable[int]) -> list[Offer]:
    """Return the merges that are worth asking about, less those that were declined.

    `quiet` are the series that get no readings now, such as those that are overdue or were just imported.
    """
    search, declined = _Search(store, quiet), _declined(store.database)
    if not search.quiet:
        return []
    return [offer for offer in (*search.new_ids(), *search.histories()) if offer[:2] not in declined]


def decline(database: Database, source: int | str, into: int | str) -> None:
    """Never offer this merge again."""
    save_note(database, _DECLINED, msgspec.json.encode(_declined(database) | {(source, into)}))


def _declined(database: Database) -> set[tuple[int | str, int | str]]:
    return load_json_note(database, _DECLINED, set[tuple[int | str, int | str]])


class _Search:
    def __init__(self, store: Store, quiet: Iterable[int]) -> None:
        self._index, (self._view, totals) = store.series, store.history.counted()
        self._last_ns, quiet = totals["last_ns"].tolist(), set(quiet)
        ids = [
            id_
            for id_ in np.flatnonzero(totals["count"]).tolist()
            if not self._index[id_].fate and not store.sites.of(self._index[id_].device)
        ]
        self.quiet = sorted(quiet.intersection(ids), key=lambda id_: -self._last_ns[id_])
        self._live = [id_ for id_ in ids if id_ not in quiet]

    def new_ids(self) -> Iterator[Offer]:
        """Yield the radio sensors that began as one of their model and channel ended, with like values."""
        kin = defaultdict(list)
        for new in self._live:
            if model := _without_id(self._index[new]):
                kin[model].append(new)
        pairs = defaultdict(list)
        for old in [id_ for id_ in self.quiet if _without_id(self._index[id_]) in kin][:MAX_QUIET]:
            # Ids are given in order, so a series with a lower one was there before.
            for new in [new for new in kin[_without_id(self._index[old])] if new > old][-MAX_COMPARED:]:
                pairs[_sensor(self._index[new]), _sensor(self._index[old])].append((new, old))
        for ((device, _), (into, _)), series in islice(pairs.items(), MAX_COMPARED):
            measured = [pair for pair in series if not _is_about_sender(self._index[pair[0]].metric)]
            # A rain gauge's total starts again with the battery, so not all of them need to fit.
            if 2 * sum(self._takes_over(*pair) for pair in measured) > len(measured):
                yield from (
                    [Offer(device, into, True)] if device != into else (Offer(*one, True) for one in series)
                )

    def histories(self) -> Iterator[Offer]:
        """Yield the quiet series that have a live one's name, more or less, and could be its past."""
        live = _Wordings({id_: _words(self._index[id_]) for id_ in self._live})

        def namesakes(old: int) -> list[int]:
            series = self._index[old]
            distances = {
                new: distance
                for new, distance in live.like(_words(series)).items()
                if (not distance or series.device != self._index[new].device)
                and _may_be_one(series, self._index[new])
            }
            least = min(distances.values(), default=0)
            nearest = [new for new, distance in distances.items() if distance == least]
            return nearest if len(nearest) <= MAX_RIVALS else []

        pairs = ((old, new) for old in self.quiet[:MAX_QUIET] for new in namesakes(old))
        return (Offer(*pair) for pair in islice(pairs, MAX_COMPARED) if self._leads_up_to(*pair))

    def _takes_over(self, new: int, old: int) -> bool:
        ended_ns = self._last_ns[old]
        began_ns = self._view.extent(Selection(np.array([new], np.int32))).first_ns
        if not -MINUTE <= began_ns - ended_ns <= LONGEST_CHANGE:
            return False
        before, after = self._day(old, ended_ns - DAY, new), self._day(new, began_ns, new)
        return _is_within(after.values, before.values)

    def _leads_up_to(self, old: int, new: int) -> bool:
        """Where both have readings they must agree. If there is no such time, the seasons may lie between."""
        start_ns = min(self._last_ns[old], self._last_ns[new]) - DAY
        earlier, later = self._day(old, start_ns, new), self._day(new, start_ns, new)
        if not len(earlier):
            return False
        both = later[(later.times_ns >= earlier.times_ns[0]) & (later.times_ns <= earlier.times_ns[-1])]
        if len(both) < LEAST_OVERLAP:
            return _is_within(self._day(new, self._last_ns[new] - DAY, new).values, earlier.values, leeway=4)
        apart = np.median(abs(np.interp(both.times_ns, earlier.times_ns, earlier.values) - both.values))
        return bool(apart <= max(0.25 * np.ptp(both.values), 0.01 * abs(np.median(both.values)), 0.1))

    def _day(self, id_: int, start_ns: int, in_unit_of: int) -> Batch:
        selection = Selection(np.array([id_], np.int32), start_ns, start_ns + DAY)
        batch = Batch.join(list(self._view.read(selection)))
        convert = conversion(self._index[id_].unit, self._index[in_unit_of].unit) or SAME
        return Batch(batch.series, batch.times_ns, converted(batch.values, *convert))


class _Wordings:
    """Finds the names whose words include, or are among, those of another, without trying every name."""

    def __init__(self, words: Mapping[int, frozenset[str]]) -> None:
        self._words = words
        self._with_word: dict[str, list[int]] = defaultdict(list)
        self._with_rarest: dict[str, list[int]] = defaultdict(list)
        for id_, own in words.items():
            for word in own:
                self._with_word[word].append(id_)
        for id_, own in words.items():
            self._with_rarest[self._rarest(own)].append(id_)

    def like(self, own: frozenset[str]) -> dict[int, int]:
        """Return by how many words each differs. Words that very many names have find none of them."""
        lists = self._with_word[self._rarest(own)], *(self._with_rarest[word] for word in own)
        candidates = {id_: self._words[id_] for ids in lists if len(ids) <= MAX_ALIKE for id_ in ids}
        return {
            id_: len(own ^ other)
            for id_, other in sorted(candidates.items())
            if (own <= other or own >= other) and any(map(_is_telling, own & other))
        }

    def _rarest(self, words: frozenset[str]) -> str:
        return min(sorted(words), key=lambda word: len(self._with_word[word]), default="")


def _is_within(values: Floats, earlier: Floats, leeway: float = 1) -> bool:
    """Return whether the values' median lies in or near the earlier ones' range."""
    if not (len(values) and len(earlier)):
        return False
    low, high = np.percentile(earlier, [5, 95])
    margin = leeway * max((high - low) / 2, 0.1 * abs(high + low) / 2, 2)
    return bool(low - margin <= np.median(values) <= high + margin)


def _without_id(series: Series) -> str:
    """Return what a radio sensor's series is called whatever its id, or "" if it has no id."""
    parts = [_ID.sub("#", name) for name in (series.device, series.metric)]
    return repr((parts, series.tags)) if parts != [series.device, series.metric] else ""


def _sensor(series: Series) -> tuple[str, str]:
    """Behind a device token, all sensors are one device, and the id is in the metric."""
    return series.device, "".join(_ID.findall(series.metric))


def _words(series: Series) -> frozenset[str]:
    names = (series.device_title or series.device, series.title or series.metric, *dict(series.tags).values())
    return frozenset().union(*map(_words_in, names))


@lru_cache(1 << 15)
def _words_in(name: str) -> frozenset[str]:
    text = re.sub(r"\bco 2\b", "co", spelled(name.replace("zigbee2mqtt", "")))
    return frozenset(_SYNONYMS.get(word, word) for word in text.split()) - _FILLERS


def _is_telling(word: str) -> bool:
    return word not in _MEASURES and not word.isdigit()


def _may_be_one(old: Series, new: Series) -> bool:
    """A unit that only a name gives is not converted by a merge, so then the two have to be the same."""
    convert = conversion(unit_of(old), unit_of(new))
    is_convertible = convert is not None and convert == conversion(old.unit, new.unit)
    kinds = {recognise(old).name, recognise(new).name} - {"unknown"}
    return is_convertible and len(kinds) < 2
