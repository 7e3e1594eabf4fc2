"""Lets rules test text states, such as `mode=fault`, as they test readings."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from vedette.core.arrays import Flags, Ints
from vedette.core.batch import Batch, State
from vedette.core.errors import InputError
from vedette.core.series import Series, SeriesIndex
from vedette.detect.rules.limits import code_of
from vedette.detect.rules.matching import Selector
from vedette.detect.settings import DetectSettings


class TestedStates:
    """An alert belongs to a series. So a state that a rule tests gets one, which holds no readings.

    This has to happen before the state is journaled, for the series to be saved with it.
    """

    def __init__(self, settings: DetectSettings) -> None:
        conditions = [one for rule in settings.rules for one in rule.conditions if one.state is not None]
        selector = Selector(conditions, settings)
        self.any = bool(conditions)
        self._is_tested = lru_cache(maxsize=1 << 16)(lambda *name: bool(selector.of(Series(*name))))

    def includes(self, state: State) -> bool:
        return self._is_tested(state.device, state.name)

    def give_series(self, states: Iterable[State], index: SeriesIndex) -> None:
        for state in states if self.any else ():
            if self.includes(state):
                with suppress(InputError):  # At the limit of series, the state itself is still stored.
                    index.add(Series(state.device, state.name))


def with_states(batch: Batch, states: Sequence[tuple[int, State]]) -> tuple[Batch, Flags, Ints]:
    """The batch with the states' codes among its readings, which rows those are, and where each row was.

    A state stands before the first reading that is not older, and takes that one's position.
    """
    states = sorted(states, key=lambda pair: pair[1].time_ns)
    columns = zip(*((id_, state.time_ns, code_of(state.text)) for id_, state in states), strict=True)
    coded = Batch.of(*columns)
    places = np.searchsorted(np.maximum.accumulate(batch.times_ns), coded.times_ns)
    return (
        Batch.of(
            *(np.insert(old, places, new) for old, new in zip(batch.columns, coded.columns, strict=True))
        ),
        np.insert(np.zeros(len(batch), np.bool_), places, True),
        np.insert(np.arange(len(batch)), places, np.minimum(places, len(batch) - 1)),
    )
