"""The features that work from open alerts go on when the device of one is merged or deleted."""

import logging

import pytest

from tests.support.identities import SendingRig
from vedette.core.times import HOUR
from vedette.features.warnings.early_warnings import EarlyWarnings

SETTINGS = """
notify = [{ url = "json://hook.example" }]
rule = [{ name = "Too warm", device = "freezer", metric = "temperature", above = -12 }]
poll = [{ device = "probe", url = "http://probe.example", on_demand = true }]
device = [{ device = "*", place = "Kitchen" }]
"""


@pytest.mark.parametrize("into", ["chest", None], ids=["merged", "deleted"])
def test_causes_looks_warnings_and_drills_go_on(tmp_path, caplog, into):
    with SendingRig(tmp_path, SETTINGS).started() as rig:
        site, warnings = rig.site, EarlyWarnings(rig.site, lambda: (), lambda: 0.0)

        def work():
            site.catch_up()
            for step in (site.namer.step, site.investigator.step, warnings.step, site.drills.review):
                step()

        rig.report("freezer", "temperature", -18, -18, -5, -5)
        [alert] = rig.open_alerts("rule")
        site.namer.name(alert, "door open", "Ada")
        drill = site.drills.start(next(iter(site.drills.scenarios())), "freezer", HOUR, "Ada")
        work()
        if into:
            site.identity.merge_device("freezer", into)
        else:
            site.identity.remove_device("freezer")
        work()
        assert not rig.open_alerts("rule") and site.drills.running.id == drill.id
        rig.report("freezer", "temperature", -5, -5)
        work()
        assert [one.source.device for one in rig.open_alerts("rule")] == [into or "freezer"]
        assert site.names.used() == {"door open": 1}
        assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
