"""Front ends that have met a series in different units."""

from contextlib import closing

import pytest

from tests.support.clusters import PATIENCE_S, Nodes
from tests.support.servers import eventually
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


def test_readings_through_two_front_ends_are_stored_in_one_unit(engines, tmp_path):
    with closing(engines.cluster(tmp_path / "shared")) as cluster, Nodes(cluster.where) as nodes:
        first, second, worker = nodes.start("front", "front", "worker")
        eventually(lambda: set(first.workers()) == {worker.name}, PATIENCE_S)
        for front, value, unit in (first, 4, "°C"), (second, 41, "°F"), (first, 212, "°F"), (second, 7, "°C"):
            reading = {"device": "fridge", "metric": "t", "value": value, "unit": unit}
            front.http.post("/api/readings", json=[reading]).raise_for_status()
        first.settle()
        stored = first.readings("fridge", "t")
        assert (stored["values"], stored["unit"]) == ([4, 5, 100, 7], "°C")
