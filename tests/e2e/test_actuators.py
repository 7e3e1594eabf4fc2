"""A real server, switching real receivers."""

import signal

import pytest

from tests.e2e.freezer import EXAMPLE, warm_freezer
from tests.support.mqtt import Client
from tests.support.receivers import Webhook
from tests.support.relays import HttpRelays, Plant
from tests.support.servers import ADMIN, Server, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def relays():
    with HttpRelays() as running:
        yield running


@pytest.fixture
def plant(relays, server):
    return Plant(server)


def test_a_broken_rule_switches_and_its_end_switches_back(plant, relays):
    plant.add(relays.entry("fan"))
    plant.send("fan", 20)
    eventually(lambda: plant.shows("fan", state="on", phase="confirmed"))
    plant.send("fan", 0)
    eventually(lambda: plant.shows("fan", state="off", phase="confirmed"))
    assert relays.got["fan"] == ["on", "off"]
    [incident] = plant.server.get("/api/incidents", text="fan")

    def timeline():
        return [act["action"] for act in plant.server.get(f"/api/incidents/{incident['id']}")["timeline"]]

    acts = ["asked to switch on", "switched on", "asked to switch off", "switched off"]
    eventually(lambda: timeline() == acts)


def test_an_unarmed_actuator_is_only_logged(plant, relays):
    plant.add(relays.entry("dry", armed=False))
    plant.send("dry", 20)
    eventually(
        lambda: any(act["action"] == "would switch on" for act in plant.server.get("/api/actuators/log"))
    )
    assert relays.got["dry"] == []


def test_a_backlog_switches_nothing_until_a_fresh_reading_bears_it_out(plant, relays):
    plant.add(relays.entry("late"))
    plant.send("late", 20, age_s=1800)
    eventually(lambda: plant.shows("late", reason="No fresh data"))
    assert relays.got["late"] == []
    plant.send("late", 20)
    eventually(lambda: relays.got["late"] == ["on"])


def test_an_aerator_runs_unless_fresh_readings_say_that_it_need_not(plant, relays):
    plant.add(relays.entry("pond", safe="on", timeout="5s"), response={"max_age": "1s"})
    eventually(lambda: plant.shows("pond", state="on"))
    assert relays.got["pond"] == ["on"]
    eventually(lambda: plant.send("pond", 0) or "off" in relays.got["pond"])
    eventually(lambda: plant.shows("pond", state="on", reason="No fresh readings from pond"))


def test_a_pause_keeps_its_devices_from_switching_and_an_answer_changes_nothing(plant, relays):
    plant.add(relays.entry("saw"))
    plant.send("saw", 20)
    eventually(lambda: plant.shows("saw", state="on"))
    [incident] = plant.server.get("/api/incidents", text="saw")
    plant.server.http.post(f"/api/incidents/{incident['id']}/ack").raise_for_status()
    plant.server.http.post("/api/pauses", json={"device": "saw"}).raise_for_status()
    eventually(lambda: plant.shows("saw", state="off", reason="Alerts are paused for saw"))
    assert relays.got["saw"] == ["on", "off"]


def test_a_relay_that_accepts_and_does_not_move_raises_an_alert(plant, relays):
    relays.stuck.add("welded")
    state = {"url": f"{relays.url}/welded", "path": "relays.0.ison"}
    plant.add(relays.entry("welded", state=state, timeout="300ms"))
    plant.send("welded", 20)
    eventually(lambda: plant.alerts("welded") == [("unconfirmed", "open")])
    relays.stuck.clear()
    relays.on["welded"] = True
    eventually(lambda: plant.shows("welded", state="on") and plant.alerts("welded")[0][1] == "cleared")


def test_one_that_hangs_delays_no_other_and_no_message(plant, relays):
    relays.hanging.add("hung")
    with Webhook() as phone:
        plant.put("notify", "phone", {"url": f"json://{phone.address}/", "device": "hung"})
        plant.put("actuator", "beside", relays.entry("beside"))
        plant.add(relays.entry("hung", timeout="1m"), response={"switch": ["hung", "beside"]})
        plant.send("hung", 20)
        eventually(lambda: phone.about("hung") and plant.shows("beside", state="on"))
        plant.server.http.delete("/api/settings/notify/phone").raise_for_status()
    assert plant.shows("hung", phase="switching")
    relays.hanging.clear()
    plant.send("hung", 0)
    eventually(lambda: relays.got["hung"] == ["on", "off"])
    assert plant.shows("hung", state=None)  # Its "on" might yet arrive.
    for section in ("response", "actuator"):
        plant.server.http.delete(f"/api/settings/{section}/hung").raise_for_status()
    plant.server.http.post("/api/actuators/hung/give-up").raise_for_status()


def test_stop_all_claims_nothing_while_a_relay_refuses(plant, relays):
    def logged():
        return [act["action"] for act in plant.server.get("/api/actuators/log") if "kiln" in act["detail"]]

    plant.put("actuator", "kiln", relays.entry("kiln"))
    plant.by_hand("kiln", "on")
    eventually(lambda: plant.shows("kiln", state="on"))
    relays.broken.add("kiln")
    plant.server.http.post("/api/actuators/stop").raise_for_status()
    eventually(lambda: plant.shows("kiln", phase="failed", state=None) and "tried again" in logged())
    assert "switched off" not in logged()
    page = plant.server.http.get("/actuators").text
    assert "Stop all is not confirmed by" in page and "Stopped" not in page
    relays.broken.clear()
    eventually(lambda: "switched off" in logged())
    eventually(lambda: "Stopped by" in plant.server.http.get("/actuators").text)
    plant.server.http.post("/api/actuators/resume").raise_for_status()


def test_one_that_is_removed_while_on_is_switched_off(plant, relays):
    plant.put("actuator", "gone", relays.entry("gone"))
    plant.by_hand("gone", "on")
    eventually(lambda: plant.shows("gone", state="on"))
    plant.server.http.delete("/api/settings/actuator/gone").raise_for_status()
    eventually(lambda: relays.got["gone"] == ["on", "off"] and not plant.status("gone"))


def test_a_command_is_not_retained_and_does_not_wait_for_an_absent_device(plant):
    port, calls = (
        plant.server.mqtt_port,
        {one: {"topic": "horn/set", "payload": one} for one in ("on", "off")},
    )
    plant.add({"name": "horn", "armed": True, "timeout": "1s", **calls})
    with Client(port, ADMIN, name="horn", clean=False) as horn:
        horn.subscribe("horn/#")
    plant.send("horn", 20)
    absent = "No device is listening on its topic."  # A look says so too, before the reading is judged.
    eventually(lambda: plant.shows("horn", wanted="on", phase="failed", trouble=absent))
    plant.send("horn", 0)
    eventually(lambda: plant.shows("horn", wanted="off"))
    plant.by_hand("horn", "auto")  # Its answer comes after the decision has been acted on.
    with Client(port, ADMIN, name="horn", clean=False) as horn:
        horn.publish("horn/mark", "")
        assert ("horn/set", "on") not in horn.until("horn/mark")
        plant.send("horn", 20)
        horn.first(lambda one: one.payload == b"on")
        eventually(lambda: plant.shows("horn", state="on", phase="confirmed"))
        with Client(port, ADMIN) as newcomer:
            newcomer.subscribe("horn/#")
            newcomer.publish("horn/mark", "")
            assert newcomer.until("horn/mark") == []
        plant.send("horn", 0)
        eventually(lambda: plant.shows("horn", state="off", phase="confirmed"))


def test_a_rule_that_a_response_needs_can_not_be_removed(plant, relays):
    plant.add(relays.entry("needed"))
    reply = plant.server.http.delete("/api/settings/rule/needed")
    assert reply.status_code == 400 and "no such rule" in reply.text


def test_the_limit_and_stop_all_hold_across_kills(tmp_path):
    config, name = tmp_path / "vedette.toml", "spare-compressor"
    with HttpRelays() as relays:
        config.write_text(EXAMPLE.format(url=relays.url, max_run="30m"))
        with Server(tmp_path / "data", "--config", config) as server:
            plant = Plant(server)
            warm_freezer(server)
            eventually(lambda: plant.shows(name, state="on"))
            eventually(lambda: server.get("/api/actuators/log")[0]["action"] == "switched on")
            left_s = plant.status(name)["seconds_left"]
            server.kill()
            server.start()
            eventually(lambda: plant.shows(name, state="on", reason="Freezer too warm: freezer-1"))
            assert plant.status(name)["seconds_left"] < left_s and relays.got["spare"] == ["on"]

            server.kill()
            config.write_text(EXAMPLE.format(url=relays.url, max_run="1s"))
            server.start()
            eventually(
                lambda: plant.alerts(name) == [("run limit", "open")] and plant.shows(name, state="off")
            )
            plant.send("freezer-1", -5)
            server.settle()
            server.http.post("/api/actuators/stop").raise_for_status()
            server.kill()
            server.start()
            eventually(lambda: plant.shows(name, phase="held", stopped_by="VEDETTE_ADMIN_TOKEN"))
        assert relays.got["spare"].count("on") == 1 and not relays.on["spare"]


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no such signal")
def test_closing_the_terminal_switches_off(tmp_path):
    as_inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    with HttpRelays() as relays, Server(tmp_path / "data") as server:
        signal.signal(signal.SIGHUP, as_inherited)
        plant = Plant(server)
        plant.put("actuator", "heater", relays.entry("heater"))
        plant.by_hand("heater", "on")
        eventually(lambda: plant.shows("heater", state="on"))
        server.process.send_signal(signal.SIGHUP)
        assert server.process.wait(120) == 0 and not relays.on["heater"]


def test_shutdown_switches_off_a_replay_switches_nothing_and_a_forgotten_one_is_brought_back(tmp_path):
    config, name = tmp_path / "vedette.toml", "spare-compressor"
    with HttpRelays() as relays:
        config.write_text(EXAMPLE.format(url=relays.url, max_run="30m"))
        with Server(tmp_path / "data", "--config", config) as server:
            plant = Plant(server)
            warm_freezer(server)
            eventually(lambda: plant.shows(name, state="on"))
            server.stop()
            assert relays.got["spare"] == ["on", "off"]
            server.start()
            eventually(lambda: plant.shows(name, reason="No fresh data"))
            assert relays.got["spare"] == ["on", "off"]
            plant.send("freezer-1", -5)
            eventually(lambda: relays.on["spare"])
            server.kill()
            config.write_text("# No actuators.")
            server.start()
            eventually(lambda: not relays.on["spare"])
