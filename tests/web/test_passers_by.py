"""What a radio receiver hears for a moment is no device to miss."""

from tests.support.identities import SendingRig
from vedette.web.pages.survey import Surveyor
from vedette.web.passers_by import make_room

PHONE, CAR, NAMED = "7C:11:AB:02:9E:F0", "rtl_433/pi/devices/Ford/3a1f", "A4C1380012EF"
STAYER, WIRED = "Nexus-TH/1/7", "boiler"


def test_a_passer_by_is_not_missed_and_gives_up_its_room_only_when_that_is_needed(tmp_path):
    settings = f'device = [{{ device = "{NAMED}", name = "Cellar" }}]'
    with SendingRig(tmp_path / "data", settings).started() as rig:
        for device in (PHONE, CAR, NAMED, WIRED):
            rig.report(device, "level", *range(10), every_s=2)
        rig.report(STAYER, "level", *range(10), every_s=30)
        rig.wait(2 * 86_400)
        kept, services = {NAMED, STAYER, WIRED}, rig.site.application.services
        assert {alert.source.device for alert in rig.open_alerts("silent")} == kept
        survey = Surveyor(services).current()
        assert ({device.name for device in survey.devices}, survey.passers_by) == (kept, [PHONE, CAR])

        index = services.store.series
        make_room(services)
        assert kept < set(index.devices())
        index.limit = index.count
        make_room(services)
        assert set(index.devices()) - {"vedette"} == kept
