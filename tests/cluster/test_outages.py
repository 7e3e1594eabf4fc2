"""Under load, parts of a cluster fail one after the other. `make bench` times how soon work resumes."""

import time

import pytest

from tests.support.clusters import PATIENCE_S
from tests.support.outages import FAULTS, SENSORS, Plant
from tests.support.servers import eventually

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def plant(engines, tmp_path_factory):
    with Plant(engines, tmp_path_factory.mktemp("plant")) as running:
        yield running


def is_known_to_be_sent(plant, device):
    timelines = (
        plant.front.get(f"/api/incidents/{one['incident']}")["timeline"] for one in plant.alerts(device)
    )
    return any(act["action"] == "sent" for timeline in timelines for act in timeline)


@pytest.mark.parametrize("fault", FAULTS)
def test_nothing_is_lost_or_doubled(plant, fault):
    freezer, relays, front = plant.freezer(fault), plant.relays, plant.front

    def is_confirmed(state):
        [status] = (one for one in front.get("/api/actuators") if one["name"] == freezer)
        return (status["state"], status["phase"]) == (state, "confirmed")

    plant.spread()
    relays.hanging.add(freezer)  # So its command is in flight when the fault strikes.
    plant.warm.add(freezer)
    eventually(lambda: relays.got[freezer], PATIENCE_S)
    relays.hanging.remove(freezer)
    eventually(lambda: is_known_to_be_sent(plant, freezer), PATIENCE_S)

    with plant.suffering(fault) as struck_s:
        plant.warm_coolers(fault)
        print(f"Work resumed after {time.monotonic() - struck_s:.1f} s.")
        eventually(lambda: is_confirmed("on"), PATIENCE_S)
    plant.spread()

    warm = [freezer, *plant.coolers[fault]]
    assert [len(plant.webhook.about(device)) for device in warm] == [1] * len(warm)
    assert relays.got[freezer] == ["on", "on"]
    plant.warm = set()
    eventually(lambda: is_confirmed("off"), PATIENCE_S)
    assert relays.got[freezer] == ["on", "on", "off"]
    assert sorted(alert["device"] for alert in plant.alerts(*warm)) == sorted(warm)

    acknowledged = list(plant.acknowledged)
    for sensor in SENSORS[::25]:
        eventually(lambda: acknowledged[-1] in front.readings(sensor, "air.heat")["values"], PATIENCE_S)  # noqa: B023
        assert front.readings(sensor, "air.heat")["values"][: len(acknowledged)] == acknowledged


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
