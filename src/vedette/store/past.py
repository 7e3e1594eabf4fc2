"""Shows the history to the correction of wrong clocks."""

import numpy as np

from vedette.core.batch import Batch
from vedette.formats.clocks.past import Past
from vedette.formats.parquet import Selection
from vedette.store.history import History


class StoredPast(Past):
    def __init__(self, history: History) -> None:
        self._history = history

    def newest_ns(self, series: int) -> int:
        _, totals = self._history.counted()
        return int(totals["last_ns"][series]) if series < len(totals) and totals["count"][series] else 0

    def between(self, series: int, start_ns: int, end_ns: int) -> Batch:
        selection = Selection(np.array([series], np.int32), start_ns, end_ns)
        return Batch.join(list(self._history.view.slices(selection)))

    def note(self, corrected: Batch) -> None:
        """The history gets them from the journal."""
