"""One Home Assistant and one Vedette, joined in every way that the manual offers."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.e2e.peers.home_assistant import home_assistant
from tests.support.mqtt import Client
from tests.support.servers import eventually
from tests.support.sources import linked

pytestmark = pytest.mark.peers

CELSIUS = {"unit_of_measurement": "°C", "device_class": "temperature", "state_class": "measurement"}


@pytest.fixture(scope="module")
def home(server, tmp_path_factory):
    with home_assistant(tmp_path_factory.mktemp("home"), server.mqtt_port, server.token("admin")) as home:
        yield home


def influxdb(home, server, version):
    token = server.token("writer")
    form = {
        1: {"database": "home", "username": "home", "password": token},
        2: {"organization": "home", "bucket": "home", "token": token},
    }[version]
    return home.integration(
        "influxdb", {"next_step_id": f"configure_v{version}"}, {"url": server.url, **form}
    )


def link(home, server, *entities):
    return linked(server, "home_assistant", "home", url=home.url, token=home.user_token, entities=entities)


def series(server):
    return {one["metric"]: one for one in server.get("/api/series")}


def devices(server):
    return {one["device"] for one in server.get("/api/series")}


def until_value(server, metric, value):
    eventually(lambda: series(server).get(metric, {}).get("last_value") == value, 60)
    return series(server)[metric]


def report(server, device, value):
    reading = {"device": device, "metric": "level", "value": value}
    server.http.post("/api/readings", json=[reading]).raise_for_status()


def announced(home, server, device):
    report(server, device, 1)
    entity_id = f"binary_sensor.vedette_{device}_problem"
    eventually(lambda: home.state(entity_id) == "off", 60)
    return entity_id


def test_an_alert_shows_until_it_ends_and_a_deleted_device_goes(home, server):
    entity_id = announced(home, server, "pond")
    with linked(server, "rule", "full", name="Pond too full", device="pond", metric="level", above=5):
        report(server, "pond", 9)
        eventually(lambda: home.state(entity_id) == home.state("binary_sensor.vedette_problem") == "on")
        attributes = home.states()[entity_id]["attributes"]
        assert (attributes["open_alerts"], attributes["device_class"]) == (1, "problem")
        assert "9" in attributes["summaries"][0]
    eventually(lambda: home.state(entity_id) == "off")

    server.http.delete("/api/devices/pond").raise_for_status()
    eventually(lambda: entity_id not in home.states())


def test_a_viewers_token_is_enough_to_show_alerts(home, server):
    try:
        home.use_broker(server.mqtt_port, server.token("viewer"))
        assert home.state(announced(home, server, "well")) == "off"
    finally:
        home.use_broker(server.mqtt_port, server.token("admin"))


@pytest.mark.parametrize("version", [1, 2])
def test_its_influxdb_integration_gives_named_series(home, server, version):
    heat, door, mode = (
        f"{name}_{version}" for name in ("sensor.fridge", "binary_sensor.door", "sensor.mode")
    )
    with influxdb(home, server, version):
        home.set(door, "on", device_class="door")
        home.set(mode, 'eco, "quiet"', options=["eco", "boost"])
        home.set(heat, "unavailable", **CELSIUS)
        home.set(heat, 4.5, friendly_name="Fridge 2", battery=80, **CELSIUS)
        found = until_value(server, heat, 4.5)

    assert (found["device"], found["name"], found["unit"]) == (f"fridge_{version}", "Fridge 2 reading", "°C")
    assert found["last_time"] == pytest.approx(time.time(), abs=120)
    latest = {metric: one["last_value"] for metric, one in series(server).items() if f"_{version}" in metric}
    assert latest == {heat: 4.5, f"{heat}.battery": 80, door: 1}
    assert [one for one in server.get("/api/rejects") if not one["source"].startswith("MQTT")] == []


def test_the_link_reads_statistics_then_history_then_changes(home, server):
    heat, meter = "sensor.cellar_temperature", "sensor.cellar_energy"
    energy = {"unit_of_measurement": "kWh", "device_class": "energy", "state_class": "total_increasing"}
    with Client(server.mqtt_port, server.token("admin")) as gateway:
        for name, kind in ("Temperature", CELSIUS), ("Energy", energy):
            entity = {"name": name, "unique_id": name, "state_topic": f"homeassistant/x/{name}", **kind}
            entity["device"] = {"identifiers": ["cellar"], "name": "Cellar"}
            gateway.publish(f"homeassistant/sensor/{name}/config", json.dumps(entity))
    eventually(lambda: {heat, meter} <= home.states().keys())
    first = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(days=12)
    hours = [first + timedelta(hours=hour) for hour in range(20)]
    for entity_id, key, unit in (heat, "mean", "°C"), (meter, "state", "kWh"):
        about = {"mean_type": int(key == "mean"), "has_sum": key == "state", "unit_of_measurement": unit}
        home.call(
            "recorder/import_statistics",
            metadata={"statistic_id": entity_id, "source": "recorder", "name": None, **about}
            | {"unit_class": "temperature" if key == "mean" else "energy"},
            stats=[{"start": hour.isoformat(), key: place} for place, hour in enumerate(hours)],
        )
    home.set(meter, 30, friendly_name="Cellar Energy", **energy)
    for state in 11, "unavailable", 12, 13:
        home.set(heat, state, friendly_name="Cellar Temperature", **CELSIUS)

    with link(home, server, "sensor.cellar_*"):
        until_value(server, heat, 13)
        home.set(heat, 14, friendly_name="Cellar Temperature", **CELSIUS)
        found = until_value(server, heat, 14)
        with influxdb(home, server, 2):  # A change that comes by both paths is one reading.
            home.set(heat, 15, friendly_name="Cellar Temperature", battery=80, **CELSIUS)
            assert until_value(server, f"{heat}.battery", 80)["device"] == "Cellar"

    assert (found["device"], found["name"], found["unit"]) == ("Cellar", "Cellar Temperature", "°C")
    means, totals = server.readings("Cellar", heat), server.readings("Cellar", meter)
    assert means["values"] == [*range(20), 11, 12, 13, 14, 15]
    assert means["times"][:20] == [hour.timestamp() + 1800 for hour in hours]
    assert totals["values"] == [*range(20), 30]
    assert totals["times"][:20] == [hour.timestamp() + 3600 for hour in hours]


@pytest.mark.parametrize("version", [1, 2])
def test_nothing_that_vedette_announces_comes_back(home, server, version):
    before, tank, mark = devices(server), f"tank{version}", f"sensor.mark_{version}"
    renamed = f"binary_sensor.trouble_{version}"
    with influxdb(home, server, version), link(home, server, "binary_sensor.*", "sensor.linked_*"):
        [own] = [one for one in home.call("config/device_registry/list") if one["name"] == "Vedette"]
        home.call("config/device_registry/update", device_id=own["id"], name_by_user="Watchdog")
        entity_id = announced(home, server, tank)
        home.call("config/entity_registry/update", entity_id=entity_id, new_entity_id=renamed, name="Trouble")
        eventually(lambda: home.state(renamed) == "off")
        with linked(server, "rule", "full", name="Too full", device=tank, metric="level", above=5):
            report(server, tank, 9)
            eventually(lambda: home.state(renamed) == "on")

        # Each path keeps its order, so whatever came back is there before these are.
        for name in "mark", "linked_mark", "streamed_mark":
            home.set(f"sensor.{name}_{version}", 1)
        until_value(server, mark, 1)
        eventually(lambda: any(f"streamed_mark_{version}" in device for device in devices(server)))
        eventually(lambda: series(server).get(f"sensor.linked_mark_{version}"))

    assert {device for device in devices(server) - before if "mark" not in device} == {tank}
