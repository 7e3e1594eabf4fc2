"""Front ends that have met a series in different units."""

from contextlib import closing

import pytest

from vedette.cluster.series import SharedSeries, register
from vedette.core.series import Series

pytestmark = pytest.mark.cluster


def test_the_catalog_keeps_its_unit_whatever_a_front_end_met_first(engines, tmp_path):
    def first_met(unit):
        origin = "stated" if unit else ""
        series = Series("fridge", "t", unit=unit, unit_origin=origin, sent_unit=unit)
        [id_], [convert], _ = register(cluster.catalog(0), [series])
        return id_, convert.level(41)

    with closing(engines.cluster(tmp_path / "shared")) as cluster:
        assert [first_met(unit) for unit in ("°C", "°F", "", "%")] == [(0, 41), (0, 5), (0, 5), (1, 41)]
        kept = [(series.name, series.unit) for series in SharedSeries(cluster.catalog(0))]
        assert kept == [("fridge t", "°C"), ("fridge t (in %)", "%")]
