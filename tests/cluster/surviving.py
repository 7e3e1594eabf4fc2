"""What must hold through any fault of a cluster under load."""

import time

from tests.support.clusters import PATIENCE_S
from tests.support.outages import SENSORS
from tests.support.servers import eventually


def is_known_to_be_sent(plant, device):
    timelines = (
        plant.front.get(f"/api/incidents/{one['incident']}")["timeline"] for one in plant.alerts(device)
    )
    return any(act["action"] == "sent" for timeline in timelines for act in timeline)


def check_that_nothing_is_lost_or_doubled(plant, fault):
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
