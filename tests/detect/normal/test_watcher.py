import numpy as np

import vedette


def test_a_spike_in_a_short_recording_alerts_on_that_very_reading():
    values = np.random.default_rng(0).normal(20, 0.1, 400)
    values[300] += 2
    alerts = vedette.scan(values, 1.7e9 + np.arange(400)).alerts
    assert [(alert.row, alert.kind) for alert in alerts] == [(300, "spike")]
