"""Promises 5 and 6: every reading that was acknowledged is kept once, with its value and its time."""

from collections import defaultdict

import numpy as np
from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

from tests.e2e.whole_site.world import HOUR, SECOND, World, devices
from vedette.core.batch import Batch, Parsed
from vedette.core.series import Series
from vedette.formats.parquet import Selection

VALUES = {"temperature": [5.0, -20.0, -9.0, -13.5], "humidity": [99.0, 40.0, 85.0, 65.0]}
"""Each has one past every limit, one within every limit, and two between the limits."""
BAD, FINE = 0, 1

metrics = st.sampled_from(list(VALUES))
sensors = st.tuples(devices, metrics)
levels = st.sampled_from([BAD, FINE, 2, 3])


class Readings(World):
    def __init__(self):
        super().__init__()
        self.history = defaultdict(dict)
        """Each sensor's values by time. A sensor is a device and a metric."""
        self.live_ns = {}
        """When each sensor last sent a reading as soon as it was taken."""
        self._last_sent = []

    def took(self, sensor, time_ns, value):
        """Note a reading that the site has acknowledged. Other parts extend this to follow the readings."""
        self.history[sensor][time_ns] = value
        if time_ns == self.now_ns:
            self.live_ns[sensor] = time_ns

    def forget(self, sensor):
        """Note that a sensor was deleted. Other parts extend this too."""
        del self.history[sensor]
        self.live_ns.pop(sensor, None)
        self._last_sent = []

    def as_sent(self, sensor, value):
        """Return the series and the value as the device gives them."""
        return Series(*sensor), value

    def submit(self, message):
        named, values = zip(*(self.as_sent(sensor, value) for sensor, _, value in message), strict=True)
        ids = [self.site.store.series.inlet(series) for series in named]
        batch = Batch.of(ids, [time_ns for _, time_ns, _ in message], values)
        self.site.intake.submit(Parsed(batch), "test").result()

    def send(self, *messages):
        """Each message lists sensors, times and values. The model gets them all in order of time."""
        for message in messages:
            self.submit(message)
            self._last_sent = message
            self.work()
        for reading in sorted((one for message in messages for one in message), key=lambda one: one[1]):
            self.took(*reading)
        self.judge()
        self.pass_time()

    def reading(self, sensor, level, age_s=0):
        return sensor, self.now_ns - age_s * SECOND, VALUES[sensor[1]][level]

    @rule(sensor=sensors, level=levels)
    def report(self, sensor, level):
        self.pass_time()
        self.send([self.reading(sensor, level)])

    @precondition(lambda self: self.history)
    @rule()
    def recover_everywhere(self):
        self.pass_time()
        self.send([self.reading(sensor, FINE) for sensor in self.history])

    @rule(sensor=sensors, level=levels, age_s=st.sampled_from([10, 200, 1000]))
    def report_late(self, sensor, level, age_s):
        _, time_ns, value = self.reading(sensor, level, age_s)
        self.send([(sensor, time_ns, self.history.get(sensor, {}).get(time_ns, value))])

    @precondition(lambda self: self._last_sent)
    @rule()
    def send_again(self):
        self.send(self._last_sent)

    @rule(sensor=sensors, current_first=st.booleans(), level=levels)
    def come_back_with_a_buffer(self, sensor, current_first, level):
        """The device is offline for twenty minutes, and is past every limit for twelve of them."""
        self.pass_time(1200)
        buffer = [self.reading(sensor, BAD, age_s) for age_s in (1080, 840, 600)]
        buffer += [self.reading(sensor, FINE, age_s) for age_s in (360, 120)]
        current = [self.reading(sensor, level)]
        self.send(*([current, buffer] if current_first else [buffer, current]))

    @rule(sensor=sensors)
    def breach_with_a_slow_clock(self, sensor):
        """The device is six minutes behind for a few readings, and the last of them is past every limit."""
        self.pass_time(400)
        for level in (FINE, FINE, FINE, FINE, BAD):
            self.pass_time(20)
            self.live_ns[sensor] = self.now_ns
            self.send([self.reading(sensor, level, age_s=360)])

    @invariant()
    def every_reading_is_kept_once(self):
        store = self.site.store
        ids = {store.series.find(Series(*sensor)): sensor for sensor in self.history}
        kept = [
            (ids[id_], time_ns, value)
            for batch in (store.history.view.read(Selection(np.array([*ids], np.int32))) if ids else ())
            for id_, time_ns, value in zip(*(column.tolist() for column in batch.columns), strict=True)
        ]
        sent = [(sensor, *reading) for sensor, own in self.history.items() for reading in own.items()]
        assert sorted(kept) == sorted(sent), "What is stored is not what was acknowledged."

    @invariant()
    def the_overview_is_green_only_on_fresh_readings(self):
        """A device is long overdue after a day, and after ten times as long as it ever reported for."""
        for device in {device for device, _ in self.history}:
            times_ns = [
                time_ns for sensor, own in self.history.items() if sensor[0] == device for time_ns in own
            ]
            if self.now_ns - max(times_ns) > max(24 * HOUR, 10 * (max(times_ns) - min(times_ns))):
                is_shown = self.incidents() or any("No recent readings" in title for title in self.gaps())
                assert is_shown, f"Nothing comes from {device}, and it looks well."
