"""Promises 4 and 5: sensors change their names and units, or go, and the other parts' checks still hold."""

from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

from tests.e2e.whole_site.readings import BAD, Readings, levels, sensors
from tests.e2e.whole_site.world import devices
from vedette.core.series import Series

NEW_METRICS = {"temperature": "t1", "humidity": "h1"}


class Identities(Readings):
    """The model goes on knowing each sensor by its first name, and in Celsius."""

    def __init__(self):
        super().__init__()
        self._in_fahrenheit, self._renamed = set(), set()
        self._probes = {}
        """The name under which a sensor reports, since it was replaced."""
        self._bought = 0

    def settings(self):
        names = [{"device": device, "name": f"old {device}"} for device in sorted(self._renamed)]
        settings = super().settings()
        return settings | {"device": settings["device"] + names}

    def as_sent(self, sensor, value):
        name = self._probes.get(sensor, sensor)
        if sensor[1] != "temperature":
            return Series(*name), value
        if sensor[0] in self._in_fahrenheit:
            return Series(*name, unit="°F"), round(value * 1.8 + 32, 6)
        return Series(*name, unit="°C"), value

    def forget(self, sensor):
        super().forget(sensor)
        self._probes.pop(sensor, None)
        if sensor[1] == "temperature":
            self._in_fahrenheit.discard(sensor[0])

    @rule(device=devices, level=levels)
    def switch_unit(self, device, level):
        if (device, "temperature") in self.history:
            self._in_fahrenheit ^= {device}
        self.report((device, "temperature"), level)

    @rule(device=devices)
    def rename_device(self, device):
        self._renamed ^= {device}
        self.configure()
        self.pass_time()

    @rule(sensor=sensors, level=levels)
    def replace_probe(self, sensor, level):
        """The new probe reports once under its own name, and is then merged into the old one."""
        self.report(sensor, level)
        self._bought += 1
        self._probes[sensor] = f"probe-{self._bought}", NEW_METRICS[sensor[1]]
        _, time_ns, value = reading = self.reading(sensor, level)
        self.submit([reading])
        self.work()
        self.site.identity.merge(self._id_of(self._probes[sensor]), self._id_of(sensor))
        self.history[sensor][time_ns] = value
        self.report(sensor, level)

    @precondition(lambda self: self._probes)
    @rule()
    def go_back_to_the_old_probes(self):
        self._probes.clear()

    @rule(sensor=sensors, is_in_breach=st.booleans(), with_device=st.booleans())
    def delete(self, sensor, is_in_breach, with_device):
        if is_in_breach or sensor not in self.history:
            self.report(sensor, BAD)
        if with_device:
            self.site.identity.remove_device(sensor[0])
        else:
            self.site.identity.remove([self._id_of(sensor)])
        for one in [one for one in self.history if one == sensor or (with_device and one[0] == sensor[0])]:
            self.forget(one)
        self.pass_time()

    @invariant()
    def each_sensor_is_one_series_and_nothing_else_alerts(self):
        index = self.site.store.series
        own = {
            id_: series.key[:2]
            for id_, series in index.live()
            if series.device.startswith(("freezer", "probe"))
        }
        assert sorted(own.values()) == sorted(self.history), "A sensor is split, or is still there."
        for alert in self.site.store.alerts.newest(only_open=True):
            assert not index[alert.finding.series].fate, f"This outlives its series: {alert.summary}"

    def _id_of(self, name):
        return self.site.store.series.find(Series(*name))
