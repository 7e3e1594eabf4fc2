from vedette.core.times import DAY, MINUTE
from vedette.engine.site import open_site
from vedette.simulate.demo.site import CAUSE, SimulatedSite
from vedette.simulate.sensors import MONDAY_NS
from vedette.store.folder import Folder


def test_the_open_door_is_noticed_and_named_in_the_first_minute_of_the_demo(tmp_path):
    """If a change to the detector moves that moment, move OPEN_AT_THE_START with it."""
    start_ns = now_ns = MONDAY_NS + 30 * DAY
    with open_site(Folder(tmp_path), lambda: now_ns) as site:
        simulated = SimulatedSite(site, gadgets=None)
        simulated.store_history()
        earlier = site.store.alerts.count()
        for now_ns, parsed in simulated.readings(simulated.coming(start_ns + MINUTE)):  # noqa: B007
            site.intake.submit(parsed, "test").result()
            site.runner.step()
        while site.namer.step():
            pass
        alert = site.store.alerts.newest()[-earlier - 1]
    assert alert.finding.time_ns > start_ns
    assert alert.suggestion.name == CAUSE
