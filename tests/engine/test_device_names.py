"""Settings that name a device hold under its shown name and its former ones."""

import pytest

from tests.support.identities import SendingRig

SITE = """
device = [{{ device = "new", name = "Dairy" }}, {{ device = "old", place = "Barn", group = "cold" }}]
rule = [{{ name = "Too warm", device = "new", metric = "temperature", above = 8 }}]
notify = [{{ url = "json://127.0.0.1:1/", device = "{name}", place = "Barn" }}]
fire = [{{ device = "{name}" }}]
"""


def merged_and_too_warm(rig):
    rig.report("old", "temperature", 4)
    rig.report("new", "temperature", 4)
    rig.site.identity.merge_device("old", "new")
    rig.report("new", "temperature", 9, 9, 9)
    assert rig.open_alerts("rule")


@pytest.mark.parametrize(("name", "is_told"), [("Dairy", True), ("old", True), ("other", False)])
def test_a_channel_and_a_place_go_by_any_name(tmp_path, name, is_told):
    with SendingRig(tmp_path / "data", SITE.format(name=name)).started() as rig:
        merged_and_too_warm(rig)
        assert bool(rig.waiting()) == is_told
        assert rig.site.alerts.settings.whereabouts("new") == ("Barn", "cold")


@pytest.mark.parametrize("name", ["Dairy", "old"])
def test_maintenance_goes_by_any_name(tmp_path, name):
    settings = SITE.format(name="*") + f'maintenance = [{{ device = "{name}", hours = "Mon-Sun" }}]'
    with SendingRig(tmp_path / "data", settings).started() as rig:
        merged_and_too_warm(rig)
        assert not rig.waiting()


@pytest.mark.parametrize("later", ['name = "Dairy", place = "Barn"', 'name = "Dairy"', 'place = "Barn"'])
def test_an_open_alert_goes_by_the_name_and_place_that_its_device_is_given_later(tmp_path, later):
    settings = """
    rule = [{ name = "Too warm", device = "new", metric = "temperature", above = 8 }]
    notify = [{ url = "json://127.0.0.1:1/", device = "Dairy", place = "Barn" }]
    """
    with SendingRig(tmp_path / "data", settings).started() as rig:
        rig.report("new", "temperature", 9, 9, 9)
        assert not rig.waiting()
        changed = SendingRig(tmp_path, settings + f'device = [{{ device = "new", {later} }}]')
        rig.site.configure(changed.config)
        rig.wait(2)
        assert len(rig.waiting()) == ("," in later)
