"""The dialects with no server behind them."""

from datetime import UTC

from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import SECOND
from vedette.formats.dialects import Collector, Message, read

NOW_S = 1_773_144_060


class Rig:
    zone = UTC

    def __init__(self):
        self.now_s = NOW_S
        self.index = SeriesIndex()
        self.out = Collector(self.index, self)

    def clock(self):
        return self.now_s * SECOND

    def last_value(self, series):
        return None

    def is_calibrated(self, series):
        return False

    def send(self, topic, payload, after_s=60, **options):
        """The readings as {(device, metric): value}. `parsed` has the rest."""
        self.now_s += after_s
        read(Message(topic, payload.encode() if isinstance(payload, str) else payload, **options), self.out)
        self.parsed = self.out.drain()
        batch = self.parsed.batch
        self.times_s = (batch.times_ns / SECOND).tolist()
        self.states = {state.name: state.text for state in self.parsed.states}
        self.reasons = " ".join(reject.reason for reject in self.parsed.rejects)
        return {self.index[id_].key[:2]: value for id_, value in zip(batch.series, batch.values, strict=True)}

    def values(self, payload, topic="sensors/box", **options):
        return {metric: value for (_, metric), value in self.send(topic, payload, **options).items()}

    def series(self, device, metric):
        return self.index[self.index.find(Series(device, metric))]
