from tests.features.forwarding.estate import CENTRE
from vedette.core.series import Series


def test_a_site_that_comes_to_store_another_unit_does_not_rewrite_the_centres_history(node):
    edge, centre = node("north", ""), node("centre", CENTRE)
    for unit, value in ("°C", 4), ("°F", 41):
        edge.site.store.series.describe(Series("fridge", "temperature", unit=unit))
        edge.measure(value, device="fridge")
        edge.sync(centre)
    [(_, series)] = [one for one in centre.site.store.series.live() if one[1].metric == "temperature"]
    assert series.unit == "°C"
    assert [value for _, value in centre.stored(series.device)] == [4, 5]
