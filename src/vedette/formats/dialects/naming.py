"""Gives fields their series, with the names and units that are known, and within the limits."""

from collections import Counter

from msgspec import structs

from vedette.core.errors import LimitError
from vedette.core.series import MAX_NAME_LENGTH, Series
from vedette.core.series_index import SeriesIndex

MAX_NEW_PER_SENDER = 50_000
MAX_DESCRIPTIONS = 100_000


class Naming:
    def __init__(self, index: SeriesIndex) -> None:
        self.index = index
        self._descriptions: dict[tuple[str, str], Series] = {}
        self._new: Counter[str] = Counter()

    def describe(self, series: Series) -> bool:
        """Keep a description and return whether it is news. It makes no series before the first reading."""
        key = series.device, series.metric
        if self._descriptions.get(key) == series:
            return False
        check_length(series.metric, series.unit, series.title, series.device_title, series.device_class)
        if len(self._descriptions) >= MAX_DESCRIPTIONS:
            del self._descriptions[next(iter(self._descriptions))]
        self._descriptions[key] = series
        if self.index.find(series) is not None:
            self.index.inlet(series)
        return True

    def described(self, device: str, metric: str, unit: str, usual_unit: str) -> Series:
        """A reading's own unit counts for more than a description's. The dialect's usual one is a guess."""
        series = self._descriptions.get((device, metric)) or Series(device, metric)
        if stated := unit or series.unit:
            return structs.replace(series, unit=stated)
        return structs.replace(series, unit=usual_unit, unit_origin="guessed") if usual_unit else series

    def register(self, series: Series, sender: str) -> int:
        if self.index.find(series) is not None:
            return self.index.inlet(series)
        self.check_room(sender)
        id_ = self.index.inlet(series, by_device_token=True)
        self.count_new(sender)
        return id_

    def check_room(self, sender: str) -> None:
        if self._new[sender] >= MAX_NEW_PER_SENDER:
            raise LimitError(
                f"this sender has brought {MAX_NEW_PER_SENDER:,} new names since the server started; "
                "is there a topic or key that differs in every message?"
            )

    def count_new(self, sender: str) -> None:
        self._new[sender] += 1


def check_length(*names: str) -> None:
    for name in names:
        if len(name) > MAX_NAME_LENGTH:
            raise LimitError(f'the name "{name[:24]}..." is longer than {MAX_NAME_LENGTH} characters')
