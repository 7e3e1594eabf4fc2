"""Lets rules test text states, such as `mode=fault`, as they test readings."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from msgspec import structs

from vedette.core.batch import State
from vedette.core.errors import InputError, LimitError
from vedette.core.memory import Notes
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.detect.rules.limits import code_of
from vedette.detect.rules.matching import Selector
from vedette.detect.settings import DetectSettings

MOST_STATES = 50_000
"""Past this many, as from a device that invents names, only those that a rule is about are remembered."""
PAST_THE_LIMIT = 64
"""So many of a device's states get a series when there is no room. Devices without any series share that."""

_MOST_LATE_TEXTS = 1000
"""So many texts of late states are kept until they are judged. The oldest go first."""


class TestedStates:
    """An alert belongs to a series. So a state that a rule tests gets one, which holds no readings.

    This has to happen before the state is journaled, for the series to be saved with it.
    """

    def __init__(self, settings: DetectSettings) -> None:
        conditions = [one for rule in settings.rules for one in rule.conditions if one.state is not None]
        selector = Selector(conditions, settings)
        self.any = bool(conditions)
        self._past_limit: Counter[str | None] = Counter()
        self._is_tested = lru_cache(maxsize=1 << 16)(lambda *name: bool(selector.of(Series(*name))))

    def includes(self, state: State) -> bool:
        return self._is_tested(state.device, state.name)

    def give_series(self, states: Iterable[State], index: SeriesIndex) -> None:
        for state in states if self.any else ():
            if self.includes(state):
                with suppress(InputError):  # The state itself is still stored.
                    self._add(Series(state.device, state.name), index)

    def _add(self, series: Series, index: SeriesIndex) -> None:
        """A full index must not keep a fault from being judged, nor may invented names grow it for ever."""
        refused = index.refused
        try:
            index.add(series)
        except LimitError:
            owner = series.device if index.of_device(series.device) else None
            if self._past_limit[owner] < PAST_THE_LIMIT:
                index.add(series, own=True)
                index.refused = refused
                self._past_limit[owner] += 1


class LastStates:
    """The newest text of each state, since a rule may come later, and an alert quotes it."""

    def __init__(self, series: SeriesIndex) -> None:
        self._series = series
        self.newest = Notes(dict[tuple[str, str], tuple[State, int]], {})
        """The newest state by device and name, each with its time of arrival."""
        self.late_texts = Notes(dict[float, str], {})
        self._passed: list[State] = []  # Those of the last batch, and the ones that they replaced.

    def note(self, states: Iterable[State], arrived_ns: int) -> None:
        known, self._passed = self.newest.value, []
        for state in states:
            earlier, _ = known.get((state.device, state.name), (state, 0))
            has_room = len(known) < MOST_STATES or earlier is not state or self.with_series([state])
            if state.time_ns >= earlier.time_ns and has_room:
                known[state.device, state.name] = state, arrived_ns
            self._passed += (earlier, state)

    def note_late(self, codes: set[float]) -> None:
        """Keep the texts of the last batch that are yet to be judged."""
        said = {code: state.text for state in self._passed if (code := code_of(state.text)) in codes}
        self.late_texts.value = dict([*(self.late_texts.value | said).items()][-_MOST_LATE_TEXTS:])

    def with_series(self, states: Iterable[State]) -> list[tuple[int, State]]:
        found = ((self._series.find(Series(state.device, state.name)), state) for state in states)
        return [(id_, state) for id_, state in found if id_ is not None]

    def text(self, series: Series, code: float) -> str:
        """Return the state that a code stands for, if it stands for one."""
        newest = self.newest.value.get((series.device, series.metric))
        if newest is None:
            return ""
        texts = (state.text for state in (newest[0], *self._passed) if code_of(state.text) == code)
        return next(texts, self.late_texts.value.get(code, ""))

    def forget(self, series: Iterable[int]) -> None:
        for id_ in series:
            for one in self._series[id_].guises():
                self.newest.value.pop((one.device, one.metric), None)

    def set_back(self, now_ns: int) -> None:
        self.newest.value = {
            key: (structs.replace(state, time_ns=min(state.time_ns, now_ns)), min(arrived_ns, now_ns))
            for key, (state, arrived_ns) in self.newest.value.items()
        }
