"""A relay that can't be heard between commands becomes unknown and raises an alert, on every transport."""

from unittest.mock import patch

import pytest
from pymodbus.server import ModbusTcpServer

from tests.features.actuators.wires.bench import FIRMWARE, Plug, entry
from tests.support.modbus import serve, unit
from tests.support.mqtt import Mosquitto
from tests.support.relays import HttpRelays
from tests.support.servers import eventually
from vedette.core.times import SECOND
from vedette.features.actuators.switching.evidence import FRESH_FOR
from vedette.features.actuators.switching.positions import OFF, ON
from vedette.features.actuators.wires import wire, wires

pytestmark = pytest.mark.slow


@pytest.fixture(params=["embedded", pytest.param("remote", marks=pytest.mark.slow)])
def plug_in(request, bench, tmp_path):
    """Gives a function that connects a plug, and sets it up unless that has been done."""

    def plug_in(firmware, port, token, **more):
        plug = Plug(port, token, firmware)
        request.addfinalizer(plug.close)
        if not bench.settings:
            bench.configure(entry(firmware, **more))
        return plug

    if request.param == "embedded":
        token = bench.token("device", "plug")
        yield lambda firmware, **more: plug_in(firmware, bench.port, token, **more)
    else:
        with Mosquitto(tmp_path) as broker:
            bench.link(broker.port)
            yield lambda firmware, **more: plug_in(firmware, broker.port, None, broker="own", **more)


def test_a_look_that_hangs_ends_before_the_alert_is_due():
    assert (wires.LOOK_EVERY_S + wire.LONGEST_LOOK_S) * SECOND <= FRESH_FOR <= 90 * SECOND


@pytest.mark.parametrize("firmware", FIRMWARE)
def test_a_plug_that_dies_is_unknown_until_it_is_back(bench, plug_in, firmware):
    plug = plug_in(firmware)
    bench.until_known(OFF)
    bench.switch(ON)
    bench.skip()
    bench.until_known(ON)
    assert bench.alerts(only_open=False) == []
    plug.break_off()
    if FIRMWARE[firmware][3]:
        eventually(lambda: "offline" in bench.status().doubt)  # Its will counts at once.
    bench.until_alert("")
    plug = plug_in(firmware)
    eventually(lambda: plug.on and bench.status().position and not bench.alerts())


@pytest.mark.parametrize("firmware", ["tasmota", "zigbee2mqtt", "topics"])
def test_a_plug_that_stays_connected_and_stops_answering_is_unknown(bench, plug_in, firmware):
    plug = plug_in(firmware)
    bench.switch(ON)
    plug.until_asked(3)
    plug.hangs = True
    bench.until_alert("It does not answer.")


@pytest.mark.parametrize(
    ("firmware", "words"),
    [("shelly-gen1", "overpower"), ("shelly", '{"output":false,"errors":["overpower"]}')],
)
def test_a_shelly_that_has_cut_out_is_told_and_started_only_by_hand(bench, plug_in, firmware, words):
    plug = plug_in(firmware)
    bench.switch(ON)
    plug.words[0], plug.on = words, False
    eventually(lambda: "overpower" in bench.status().doubt)
    bench.until_alert("overpower")
    plug.until_asked(1)
    assert not plug.on
    bench.switch(ON)
    eventually(lambda: not bench.alerts())


@pytest.mark.parametrize("firmware", FIRMWARE)
def test_one_that_has_never_been_heard_is_not_shown_as_off(bench, firmware):
    bench.configure(entry(firmware))
    assert (bench.status().position, bench.status().phase) == (None, "unknown")
    bench.until_alert("No device is listening")


def test_one_that_reports_only_changes_is_believed_while_it_is_connected(bench):
    with Plug(bench.port, bench.token("device", "plug"), "topics") as plug:
        plug.only_changes = True
        bench.configure(entry("topics"))
        bench.switch(ON)
        plug.until_asked(1)
        bench.skip()
        bench.until_known(ON)
        assert bench.alerts(only_open=False) == []
    bench.until_alert("No device is listening")


def test_one_that_hangs_before_the_first_look_does_not_pass_for_one_that_reports_changes(bench):
    with (
        Plug(bench.port, bench.token("device", "plug"), "topics") as plug,
        patch.multiple(wires, LOOK_EVERY_S=600, LOOK_AFTER_A_MISS_S=600),
    ):
        bench.configure(entry("topics"))
        bench.switch(ON)
        eventually(lambda: plug.got == [("plug/set", "on")] * 3)
        plug.publish("plug/mark", "")  # Its answers have arrived after this.
        plug.hangs = True
        eventually(lambda: bench.look() == "It does not answer.")


def test_one_with_a_question_of_its_own_gets_no_repeated_command(bench, plug_in):
    plug = plug_in("topics", ask={"topic": "plug/set", "payload": "?"})
    bench.switch(ON)
    plug.until_asked(3)
    assert [payload for _, payload in plug.got if payload != "?"] == ["on"]
    plug.hangs = True
    bench.until_alert("It does not answer.")


@pytest.mark.slow
@pytest.mark.parametrize("is_linked_first", [True, False])
def test_presence_is_heard_though_the_brokers_topics_leave_it_out(bench, tmp_path, is_linked_first):
    with Mosquitto(tmp_path) as broker, Plug(broker.port, None, "esphome") as plug:
        steps = [
            lambda: bench.link(broker.port, ("plug/switch/+/state",)),
            lambda: bench.configure(entry("esphome", broker="own")),
        ]
        for step in steps if is_linked_first else reversed(steps):
            step()
        bench.switch(ON)
        eventually(lambda: not bench.look())
        plug.publish("plug/status", "offline", retain=True)
        bench.until_alert("offline")


def test_what_a_users_broker_has_forgotten_is_no_longer_believed(bench, tmp_path):
    with Mosquitto(tmp_path) as broker:
        bench.link(broker.port)
        with Plug(broker.port, None, "esphome"):
            bench.configure(entry("esphome", broker="own"))
            bench.switch(ON)
            broker.process.kill()  # It sends no will.
            broker.stop()
        bench.until_alert("can't be reached")
        broker.start()
        bench.until_alert("It has not said its state")


@pytest.mark.parametrize(("fault", "cause"), [("hanging", "It does not answer."), ("broken", "500")])
def test_an_http_relay_that_hangs_or_refuses_is_unknown(bench, fault, cause):
    with HttpRelays() as relays:
        state = {"url": f"{relays.url}/relay", "path": "relays.0.ison"}
        bench.configure(relays.entry("relay", state=state, timeout="1s"))
        bench.switch(ON)
        getattr(relays, fault).add("relay")
        bench.until_alert(cause)
        getattr(relays, fault).clear()
        eventually(lambda: bench.status().position and not bench.alerts())


@pytest.mark.parametrize("reads_back", [True, False])
def test_an_http_relay_that_dies_is_unknown_with_or_without_read_back(bench, reads_back):
    with HttpRelays() as relays:
        state = {"state": {"url": f"{relays.url}/relay", "path": "relays.0.ison"}} if reads_back else {}
        bench.configure(relays.entry("relay", **state))
        bench.switch(ON)
        bench.skip()
        bench.until_known(ON)
        assert relays.got["relay"] == ["on"]
    bench.until_alert("can't connect")


def test_a_modbus_unit_that_dies_is_unknown(bench):
    modbus = bench.run(serve(ModbusTcpServer, [unit(1, 0)], address=("127.0.0.1", 0)))
    port = modbus.transport.sockets[0].getsockname()[1]
    bench.configure({"modbus": {"host": "127.0.0.1", "port": port, "address": 2}})
    bench.switch(ON)
    bench.run(modbus.shutdown())
    bench.until_alert("Modbus unit 1")


def test_relays_that_are_lost_together_are_one_incident(bench):
    bench.configure(*(entry("tasmota", name, name=name) for name in "abc"))
    eventually(lambda: bench.skip() or len(bench.alerts()) == 3)
    assert len(bench.site.alerts.open_incidents()) == 1


@pytest.mark.parametrize("left", [[], [entry("tasmota", armed=False)]])
def test_removing_or_disarming_a_lost_relay_is_no_recovery(bench, left):
    bench.configure(entry("tasmota"))
    bench.until_alert("No device is listening")
    bench.configure(*left)
    [alert] = eventually(lambda: not bench.alerts() and bench.alerts(only_open=False))
    assert "removed or disarmed" in alert.withdrawn


@pytest.mark.parametrize(
    ("more", "command"), [({}, '{"state":"ON"}'), ({"timer": True}, '{"state":"ON","on_time":600}')]
)
def test_zigbee2mqtt_is_given_a_timer_only_on_request(bench, more, command):
    with Plug(bench.port, bench.token("writer"), "zigbee2mqtt") as plug:
        bench.configure(entry("zigbee2mqtt", max_run="10m", **more))
        bench.actuators.override("relay", ON, "owner")
        sent = eventually(lambda: [payload for _, payload in plug.got if "ON" in payload])
    assert sent[0] == command


def test_a_plug_that_its_hub_has_renamed_is_missed_with_its_new_name(bench):
    plug = Plug(bench.port, bench.token("admin"), "zigbee2mqtt")
    bench.configure(entry("zigbee2mqtt"))
    bench.until_known(OFF)
    plug.hangs = True
    bench.site.identity.route("pond/aerator", "plug")
    bench.until_alert('now calls it "pond/aerator"')
    assert "pond/aerator" in bench.alerts()[0].summary
    plug.close()
