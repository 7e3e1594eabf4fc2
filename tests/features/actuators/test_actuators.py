"""A site on a clock of the test's, with wires that only take note."""

import threading

import numpy as np
import pytest
from msgspec import structs

from tests.support.servers import eventually
from tests.support.sites import SiteSettings, open_site
from vedette.core.alert import Alert, Suggestion
from vedette.core.batch import Batch, Parsed
from vedette.core.errors import BusyError, StoreError
from vedette.core.findings import Finding
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.settings import Duration, decode_settings
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.detect.rules.settings import Rule
from vedette.features.actuators.switching.positions import OFF, ON
from vedette.features.actuators.switching.responses import sets_off
from vedette.features.actuators.switching.settings import Actuator, Response
from vedette.features.actuators.switching.state import Demand
from vedette.features.actuators.wires.settings import ActuatorSettings
from vedette.store.database import FencedError
from vedette.store.folder import Folder
from vedette.store.notes import put_note


class Rig:
    def __init__(self):
        self.wall_ns, self.uptime_ns, self.sent = 20_000 * DAY, HOUR, []
        self.refusal = None

    def put(self, connection, name, saved):
        if self.refusal:
            raise self.refusal("Not now.")
        put_note(connection, name, saved)

    def follow(self, actuators):
        pass

    def send(self, command):
        self.sent.append(bool(command.position))
        self.site.actuators.heard(command.actuator, command.position)

    def read(self, value, imported=False, time_ns=None):
        series = np.array([self.site.store.series.add(Series("oven", "heat"))], np.int32)
        batch = Batch(series, np.array([time_ns or self.wall_ns]), np.array([float(value)]))
        stored = (
            self.site.store.journal.append(Readings(batch))
            if imported
            else self.site.intake.submit(Parsed(batch), "test")
        )
        stored.result()
        self.wait(SECOND)

    def wait(self, span_ns):
        self.wall_ns, self.uptime_ns = self.wall_ns + span_ns, self.uptime_ns + span_ns
        self.site.catch_up()
        self.site.responses.review()
        for _ in range(2):
            self.site.actuators.step()


@pytest.fixture
def rig(tmp_path, monkeypatch):
    rig = Rig()
    monkeypatch.setattr("vedette.features.actuators.service.put_note", rig.put)
    with open_site(Folder(tmp_path), lambda: rig.wall_ns, uptime=lambda: rig.uptime_ns) as rig.site:
        rule = Rule(name="Hot", above=10, clear_after=Duration("0s"))
        fan = decode_settings(
            {"name": "fan", "preset": "tasmota", "device": "fan", "armed": True, "max_run": "2h"},
            ActuatorSettings,
        )
        rig.site.configure(
            SiteSettings(rules=(rule,), actuator=(fan,), response=(Response(rule="Hot", switch="fan"),))
        )
        rig.site.actuators.connect(rig, ActuatorSettings, [fan])
        yield rig


def test_an_import_switches_nothing_until_a_live_reading_bears_it_out(rig):
    rig.read(20, imported=True)
    assert rig.site.store.alerts.count(only_open=True) == 1 and rig.sent == []
    rig.read(20)
    assert rig.sent == [True]
    [incident] = rig.site.alerts.open_incidents()
    assert rig.site.actuators.told_of(incident.id) == "Switched on: fan"


def test_a_dead_probe_ends_the_run(rig):
    rig.read(20)
    rig.wait(59 * MINUTE)
    assert rig.sent == [True]
    rig.wait(2 * MINUTE)
    assert rig.sent == [True, False]


def test_a_gateway_that_repeats_an_old_reading_does_not_keep_it_running(rig):
    last_ns = rig.wall_ns
    for _ in range(7):
        rig.read(20, time_ns=last_ns)
        rig.wait(10 * MINUTE)
    assert rig.sent == [True, False]


def test_the_run_ends_within_minutes_when_readings_are_turned_away(rig):
    rig.read(20)
    rig.site.vitals.deaf_since_ns = rig.wall_ns
    rig.wait(6 * MINUTE)
    assert rig.sent == [True, False]


def test_a_source_that_falls_silent_counts_as_stale(rig):
    rig.site.actuators.want("a controller", [Demand("fan", "on", "Damp")], MINUTE)
    rig.wait(59 * SECOND)
    rig.wait(2 * SECOND)
    assert rig.sent == [True, False]


@pytest.mark.parametrize("jump_ns", [-DAY, DAY])
def test_setting_the_clock_neither_lengthens_nor_shortens_a_run(rig, jump_ns):
    rig.site.actuators.override("fan", ON, "someone")
    rig.wall_ns += jump_ns
    rig.wait(119 * MINUTE)
    assert rig.sent == [True]
    rig.wait(MINUTE)
    assert rig.sent == [True, False]


def test_each_actuator_that_reaches_its_limit_is_an_incident_of_its_own(rig):
    names = "fan", "pump"
    rig.site.actuators.configure([Actuator(name=name, armed=True, max_run=Duration("1m")) for name in names])
    rig.site.actuators.want("a controller", [Demand(name, "on", "Damp") for name in names])
    rig.wait(0)
    rig.wait(MINUTE)
    titles = {incident.lead.title for incident in rig.site.alerts.open_incidents()}
    assert titles == {"Run limit: actuator fan", "Run limit: actuator pump"}


@pytest.mark.parametrize(("error", "sent"), [(StoreError, [True, False]), (FencedError, [True])])
def test_a_full_disk_lets_only_the_safe_state_through_and_a_fence_nothing(rig, error, sent):
    rig.read(20)
    rig.refusal = error
    rig.read(0)
    rig.read(20)
    rig.wait(MINUTE)
    assert rig.sent == sent


def test_reaching_the_limit_on_a_full_disk_still_raises_its_alert(rig):
    rig.site.actuators.override("fan", ON, "someone")
    rig.site.actuators.want("a controller", [Demand("fan", "on", "Damp")], DAY)
    rig.refusal = StoreError
    rig.wait(2 * HOUR)
    assert [one.lead.title for one in rig.site.alerts.open_incidents()] == ["Run limit: actuator fan"]


def test_a_start_by_hand_that_a_full_disk_refuses_does_not_happen_later(rig):
    rig.refusal = StoreError
    with pytest.raises(BusyError, match="Nothing was changed"):
        rig.site.actuators.override("fan", ON, "someone")
    rig.refusal = None
    rig.wait(MINUTE)
    assert True not in rig.sent


def test_on_a_full_disk_stop_all_holds_and_resume_does_not(rig):
    rig.read(20)
    rig.refusal = StoreError
    with pytest.raises(BusyError, match="This holds"):
        rig.site.actuators.stop_all("someone")
    with pytest.raises(BusyError, match="Nothing was changed"):
        rig.site.actuators.resume("someone")
    rig.refusal = None
    rig.wait(MINUTE)
    assert rig.sent == [True, False] and rig.site.actuators.stopped_by == "someone"


@pytest.mark.parametrize("stalls_first", [True, False])
def test_a_disk_that_does_not_answer_delays_only_the_way_out(rig, monkeypatch, stalls_first):
    monkeypatch.setattr("vedette.features.actuators.service.STALLED_AFTER_S", 0.01)
    actuators = rig.site.actuators
    actuators.override("fan", ON, "someone")
    stalled = threading.Thread(target=actuators.step)
    with rig.site.store.database.write():
        rig.uptime_ns += 0 if stalls_first else 2 * HOUR
        stalled.start()
        eventually(lambda: actuators.statuses["fan"].position or actuators.statuses["fan"].spent)
        rig.uptime_ns += 2 * HOUR if stalls_first else 0
        eventually(lambda: actuators.stand_in() or rig.sent == [True, False])
    stalled.join()

    actuators.override("fan", None, "someone")
    stalled = threading.Thread(target=actuators.override, args=("fan", OFF, "someone"))
    with rig.site.store.database.write():
        stalled.start()
        eventually(lambda: actuators.statuses["fan"].override)
        by_hand = threading.Thread(target=actuators.override, args=("fan", ON, "someone"))
        by_hand.start()
        eventually(lambda: actuators.stand_in() or actuators.statuses["fan"].phase == "switching")
        assert rig.sent == [True, False]
    stalled.join()
    by_hand.join()
    assert rig.sent == [True, False, True]


def alert(kind="shift", rule="", label="", **more):
    return structs.replace(
        Alert("id", Series("pump", "flow"), Finding("", 0, kind, "began", 0, rule=rule, label=label)), **more
    )


@pytest.mark.parametrize(
    ("cause", "which", "acts"),
    [
        ({"rule": "Hot"}, alert("rule", "Hot"), True),
        ({"rule": "Hot"}, alert("stale", "Hot"), False),
        ({"rule": "Hot"}, alert(), False),
        ({"rule": "Hot", "device": "oven-*"}, alert("rule", "Hot"), False),
        ({"model": "Pump", "class": "dry"}, alert("classified", "Pump", "dry"), True),
        ({"model": "Pump", "class": "dry"}, alert("classified", "Pump", "worn"), False),
        ({"model": "Pump"}, alert("blind", "Pump"), False),
        ({"alert": "leak"}, alert(name="Leak"), True),
        ({"alert": "leak"}, alert(suggestion=Suggestion("leak", 0.99)), False),
        ({"alert": "leak", "confidence": 0.9}, alert(suggestion=Suggestion("leak", 0.95)), True),
        ({"alert": "leak", "confidence": 0.9}, alert(suggestion=Suggestion("leak", 0.6)), False),
        ({"kind": "learned"}, alert(), True),
        ({"kind": "learned"}, alert("stuck"), False),
        ({"kind": "learned"}, alert(real=False), False),
    ],
)
def test_what_sets_a_response_off(cause, which, acts):
    assert sets_off(decode_settings({"switch": "fan", **cause}, Response), which) == acts
