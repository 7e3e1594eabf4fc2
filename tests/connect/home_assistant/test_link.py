import time

import pytest

from tests.support.home_assistant import TOKEN, Core
from tests.support.servers import eventually
from tests.support.sources import background_loop, linked, until_latest, until_trouble
from vedette.core.records import Availability
from vedette.store import journal
from vedette.store.folder import Folder
from vedette.store.store import open_catalog

OWN = "binary_sensor.vedette_pond_problem"
HEAT, DOOR, MODE = "sensor.freezer_temperature", "binary_sensor.freezer_door", "sensor.freezer_mode"


@pytest.fixture
def run():
    with background_loop() as run:
        yield run


@pytest.fixture
def core(run):
    core = Core()
    core.devices, core.homes = {"abc123": "Freezer"}, dict.fromkeys((HEAT, DOOR, MODE), "abc123")
    core.attributes[HEAT] = {"friendly_name": "Freezer Temperature", "unit_of_measurement": "°C"}
    core.attributes[DOOR] = {"device_class": "problem"}
    run(core.start())
    core.entry = {"url": f"http://127.0.0.1:{core.port}", "token": TOKEN}
    yield core
    run(core.stop())


def test_history_live_changes_and_a_gap_are_each_stored_once(server, core, run):
    now = time.time() - 100
    past = [(now - 3600 * (50 - hour), -20 + hour / 8) for hour in range(50)]
    for time_s, value in past:
        run(core.set(HEAT, str(value), time_s))
        run(core.set(HEAT, "unavailable", time_s + 1))
    for id_, state in [(DOOR, "off"), (MODE, "eco"), (OWN, "on"), ("light.hall", "on")]:
        run(core.set(id_, state, now - 9000))
    core.devices["vedette_0a1b2c3d"], core.homes["binary_sensor.renamed"] = "Watchdog", "vedette_0a1b2c3d"
    run(core.set("binary_sensor.renamed", "on", now - 9000))
    run(core.set(MODE, "boost", now - 10))
    run(core.set("sensor.phone_steps", "5", now))
    with (
        linked(server, "series", "probe", metric=HEAT, offset=1),
        linked(server, "home_assistant", "home", **core.entry, exclude=["*phone*"]),
    ):
        until_trouble(server, "Home Assistant", None)
        run(core.set(HEAT, "-10", now + 1))
        until_latest(server, "Freezer", {HEAT: -9, DOOR: 0})
        [heat] = [one for one in server.get("/api/series") if one["metric"] != DOOR]
        assert (heat["name"], heat["unit"]) == ("Freezer Temperature", "°C")
        assert {one["quantity"] for one in server.get("/api/series")} == {"cold storage", "detector"}

        run(core.stop())
        until_trouble(server, "Home Assistant", "onnect")
        core.devices["abc123"] = "Chest"
        for step, (id_, state) in enumerate([(DOOR, "on"), (HEAT, "-9"), (DOOR, "off"), (HEAT, "-8")]):
            run(core.set(id_, state, now + 2 + step))
        run(core.start())
        until_latest(server, "Freezer", {HEAT: -7, DOOR: 0})
        run(core.set("sensor.pond", "41", now + 9))
        until_latest(server, "pond", {"sensor.pond": 41})

    stored = server.readings("Freezer", HEAT)
    assert stored["values"] == [value + 1 for _, value in past] + [-9, -8, -7]
    assert stored["times"][:50] == pytest.approx([time_s for time_s, _ in past], abs=2e-6, rel=0)
    assert server.readings("Freezer", DOOR)["values"] == [0, 1, 0]
    assert "boost" in server.http.get("/api/states?device=Freezer").text
    assert all(one["name"].startswith("Chest") for one in server.get("/api/series", device="Freezer"))


def test_an_unavailable_device_is_recorded_as_offline(server, core, run):
    def said():
        with open_catalog(Folder(server.folder)) as database, database.read() as connection:
            records = [record for _, record in journal.entries(connection, 0)]
        return [(one.device, one.online) for one in records if isinstance(one, Availability)]

    now = time.time() - 100
    run(core.set(HEAT, "-18", now))
    run(core.set(DOOR, "unavailable", now))
    with linked(server, "home_assistant", "home", **core.entry):
        until_trouble(server, "Home Assistant", None)
        run(core.set(HEAT, "unavailable", now + 1))
        eventually(lambda: said()[-1:] == [("Freezer", False)])
        run(core.set(HEAT, "-17", now + 2))
        eventually(lambda: said()[-1:] == [("Freezer", True)])


def test_a_wrong_token_address_or_pattern_is_named(server, core):
    with linked(server, "home_assistant", "home", **core.entry | {"token": "not-the-token"}):
        until_trouble(server, "Home Assistant", "token is refused")
    with linked(server, "home_assistant", "home", **core.entry | {"url": server.url}):
        until_trouble(server, "Home Assistant", "as Home Assistant does")
    with linked(server, "home_assistant", "home", **core.entry, entities=["none.*"]):
        until_trouble(server, "Home Assistant", "None of its entities")
    assert "not-the-token" not in server.log


def test_hourly_statistics_stand_in_for_the_time_before_the_recorded_changes(server, core, run):
    id_, hour_s = "sensor.cellar", int(time.time()) // 3600 * 3600
    core.hours[id_] = [(hour_s - 3600 * ago, float(ago)) for ago in range(400, 0, -1)]
    for time_s, state in (hour_s - 3600 * 10 + 60, "0.5"), (hour_s - 60, "0.25"):
        run(core.set(id_, state, time_s))
    with linked(server, "home_assistant", "home", **core.entry):
        until_latest(server, "cellar", {id_: 0.25})
    stored = server.readings("cellar", id_)
    assert stored["values"] == [*range(400, 10, -1), 0.5, 0.25]
    assert stored["times"][0] == hour_s - 3600 * 400 + 1800
