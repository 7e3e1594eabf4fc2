"""What a site merges, deletes or retires is not missed at its centre."""

import pytest

from tests.features.forwarding.estate import CENTRE, CHANNEL, RULE, restart
from vedette.web.pages.survey import Surveyor


def cards(centre):
    return [device.name for device in Surveyor(centre.site).current().devices]


@pytest.mark.parametrize("how", ["merged", "deleted", "retired"])
def test_the_centre_neither_misses_a_series_nor_calls_it_recovered(node, how):
    edge, centre = node("north", CENTRE + RULE), node("centre", CHANNEL)
    edge.measure(-18, device="chest")
    edge.measure(*[-5] * 6)
    edge.sync(centre)
    assert centre.states() == ["open"] and cards(centre) == ["chest@north", "freezer@north"]
    identity = edge.site.identity
    if how == "merged":
        identity.merge_device("freezer", "chest")
    elif how == "deleted":
        identity.remove_device("freezer")
    else:
        identity.retire(edge.site.store.series.of_device("freezer"), "It was removed.")
    for _ in range(8):
        edge.measure(-18, device="chest")
        edge.sync(centre)
    restart(centre)
    assert [bool(alert.withdrawn) for alert in centre.alerts()] == [True]
    assert "clear" not in dict(centre.messages()) and cards(centre) == ["chest@north"]
    edge.measure(-18)
    edge.sync(centre)
    assert ("freezer@north" in cards(centre)) == (how != "merged")
