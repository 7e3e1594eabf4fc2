"""Under load, parts of a cluster fail one after the other. `make bench` times how soon work resumes."""

import pytest

from tests.cluster.surviving import check_that_nothing_is_lost_or_doubled
from tests.support.clusters import PATIENCE_S
from tests.support.outages import FAULTS, SENSORS, Plant
from tests.support.servers import eventually

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def plant(engines, tmp_path_factory):
    with Plant(engines, tmp_path_factory.mktemp("plant")) as running:
        yield running


@pytest.mark.parametrize("fault", FAULTS)
def test_nothing_is_lost_or_doubled(plant, fault):
    check_that_nothing_is_lost_or_doubled(plant, fault)


def test_workers_hand_over_as_they_stop_and_the_last_leaves_the_actuators_safe(plant):
    freezer, relays, front = plant.freezer(FAULTS[0]), plant.relays, plant.front
    plant.spread()
    plant.warm.add(freezer)
    eventually(lambda: relays.on[freezer], PATIENCE_S)
    owner = eventually(lambda: front.workers()[plant.cluster.homes.of(freezer)], PATIENCE_S)
    first, last = sorted(plant.workers, key=lambda worker: worker.name != owner)
    assert first.stop() == 0
    eventually(lambda: set(front.workers()) == {last.name}, PATIENCE_S)
    assert relays.on[freezer]
    assert last.stop() == 0
    assert not relays.on[freezer]

    taken = len(plant.acknowledged)
    eventually(lambda: len(plant.acknowledged) > taken + 10, PATIENCE_S)
    plant.stop_sending()
    assert front.get("/health")["unwatched"] == 4
    plant.nodes.start("worker")
    front.settle()
    counts = {one["device"]: one["count"] for one in front.get("/api/series")}
    assert {counts[sensor] for sensor in SENSORS} == {len(plant.acknowledged)}
