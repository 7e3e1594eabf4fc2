"""What was learned follows a calibration, and the stored readings stay as they were taken."""

import numpy as np
import pytest

from tests.support.sites import SiteSettings, open_site
from vedette.core.batch import Batch, Parsed
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.formats.parquet import Selection
from vedette.formats.settings import convert_settings
from vedette.replays.look_back import look_back
from vedette.store.folder import Folder

STEP = 10 * MINUTE


class Fridge:
    def __init__(self, path):
        self.folder, self.now_ns, self._random = Folder(path), 20_000 * DAY, np.random.default_rng(1)

    def opened(self):
        return open_site(self.folder, lambda: self.now_ns, steady=lambda: self.now_ns)

    def run(self, site, span_ns, level=4.0, id_=None):
        """Send readings for a while, and return the kinds of the alerts so far."""
        id_ = id_ or site.store.series.add(Series("fridge", "temperature", unit="°C"))
        steps = np.arange(1, span_ns // STEP + 1)
        for part in np.array_split(steps, min(len(steps), 12)):
            times_ns = self.now_ns + STEP * np.arange(1, len(part) + 1)
            self.now_ns = int(times_ns[-1])
            values = level + self._random.normal(0, 0.1, len(part))
            site.intake.submit(Parsed(Batch.of([id_] * len(part), times_ns, values)), "test").result()
            site.catch_up()
        return [alert.kind for alert in site.store.alerts.newest()]


def calibrate(site, further=(), **entry):
    site.configure(
        convert_settings({"series": [{"device": "fridge", **entry}], **dict(further)}, SiteSettings)
    )


@pytest.mark.parametrize("entry", [{"offset": 5}, {"scale": 1.5, "offset": -9}])
def test_calibrating_raises_nothing_and_a_fault_is_still_found(tmp_path, entry):
    fridge = Fridge(tmp_path)
    with fridge.opened() as site:
        calibrate(site)
        assert fridge.run(site, 10 * DAY) == []
        calibrate(site, **entry)
        assert fridge.run(site, 12 * HOUR) == []
        site.feedback.relearn([0])
        assert fridge.run(site, 2 * HOUR) == []

        past = look_back(site.store, site.settings.detect, 0, fridge.now_ns - DAY, fridge.now_ns)
        values, trace = past.batch.values, past.trace
        assert values[0] == pytest.approx(4, abs=0.5) and past.findings == []
        assert np.mean((trace.low <= values) & (values <= trace.high)) > 0.9

        calibrate(site)
        assert fridge.run(site, 2 * HOUR) == []
        assert fridge.run(site, 2 * HOUR, level=9) != []


def test_a_calibration_that_changed_during_a_stop_is_followed_once(tmp_path):
    fridge = Fridge(tmp_path)
    for offset, span_ns in (1, 10 * DAY), (6, 2 * HOUR), (6, 2 * HOUR):
        with fridge.opened() as site:
            calibrate(site, offset=offset)
            assert fridge.run(site, span_ns) == []


def test_older_history_that_comes_after_a_calibration_is_not_calibrated_twice(tmp_path):
    fridge = Fridge(tmp_path)
    with fridge.opened() as site:
        calibrate(site)
        fridge.run(site, HOUR)
        calibrate(site, offset=5)
        both = Batch.of([0, 0], [fridge.now_ns - DAY, fridge.now_ns], [9.0, 4.0])
        assert site.store.calibrations.restated(both).values.tolist() == [9, 9]


def test_the_step_is_no_rise_for_a_rule_and_a_real_rise_still_is(tmp_path):
    fridge, rule = (
        Fridge(tmp_path),
        {"rule": [{"name": "Warms", "device": "fridge", "rises": 3, "within": "1h"}]},
    )
    with fridge.opened() as site:
        calibrate(site, rule)
        fridge.run(site, 2 * HOUR)
        calibrate(site, rule, offset=5)
        assert "rule" not in fridge.run(site, 2 * STEP)
        assert "rule" in fridge.run(site, STEP, level=8)


def test_a_formula_follows_the_calibration_of_its_input(tmp_path):
    fridge = Fridge(tmp_path)
    formula = {"virtual": [{"device": "fridge", "metric": "margin", "formula": "20 - 2 * temperature"}]}
    with fridge.opened() as site:
        calibrate(site, formula, metric="temperature")
        assert fridge.run(site, 10 * DAY) == []
        calibrate(site, formula, metric="temperature", offset=5)
        assert fridge.run(site, 12 * HOUR) == []


@pytest.mark.parametrize("stays", ["fridge", "spare"])
@pytest.mark.parametrize("is_calibrated_first", [False, True])
def test_calibrating_a_replacement_leaves_what_its_forerunner_taught(tmp_path, stays, is_calibrated_first):
    fridge = Fridge(tmp_path)
    with fridge.opened() as site:
        calibrate(site, offset=1)
        fridge.run(site, 10 * DAY, level=3)
        spare = site.store.series.add(Series("spare", "temperature", unit="°C"))
        fridge.run(site, STEP, level=-1, id_=spare)
        if is_calibrated_first:
            site.configure(
                convert_settings(
                    {"series": [{"device": "fridge", "offset": 1}, {"device": "spare", "offset": 5}]},
                    SiteSettings,
                )
            )
        site.identity.merge_device(*sorted(["fridge", "spare"], key=stays.__eq__))
        calibrate(site, device="spare", offset=5)  # The old probe's entry is tidied away with it.
        site.catch_up()

        stored = Batch.join(list(site.store.history.view.read(Selection())))
        assert site.store.calibrations.restated(stored).values == pytest.approx(4, abs=0.6)
        fridge.run(site, 12 * HOUR, level=-1, id_=spare)
        assert site.store.alerts.newest(only_open=True) == []
