"""A rig whose readings take a sender's path, with their units, and whose history is easy to ask."""

import json
from datetime import UTC

import numpy as np

from tests.support.rig import Rig
from vedette.core.batch import Batch
from vedette.core.series import Series
from vedette.core.times import SECOND
from vedette.formats.parquet import Selection
from vedette.formats.readings import parse_readings


class SendingRig(Rig):
    def report(self, device, metric, *values, unit=None, every_s=60):
        """Send each value as it is measured."""
        for value in values:
            item = {"device": device, "metric": metric, "value": value} | ({"unit": unit} if unit else {})
            self._submit([item])
            self.wait(every_s)

    def backfill(self, device, metric, values, every_s=600):
        """Send readings that end now, all at once."""
        times = self.now_ns // SECOND - every_s * np.arange(len(values))[::-1]
        readings = zip(times.tolist(), map(float, values), strict=True)
        self._submit([{"device": device, "metric": metric, "time": t, "value": v} for t, v in readings])
        self.site.catch_up()

    def id_of(self, device, metric, **tags):
        return self.site.store.series.find(Series(device, metric, tuple(sorted(tags.items()))))

    def stored(self, id_):
        self.site.catch_up()
        batches = self.site.store.history.view.read(Selection(np.array([id_], np.int32)))
        return Batch.join(list(batches)).values.tolist()

    def live_series(self):
        return {series.name: series.unit for _, series in self.site.store.series.live()}

    def _submit(self, items):
        parsed = parse_readings(json.dumps(items).encode(), self.site.store.series, UTC)
        assert not parsed.rejects
        self.site.intake.submit(parsed, "test").result()
