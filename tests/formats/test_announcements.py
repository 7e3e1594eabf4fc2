"""What Vedette announces to Home Assistant comes back by no path."""

import json
import logging

import pytest

from vedette.connect.home_assistant.settings import HomeAssistantSettings
from vedette.core.errors import InputError
from vedette.core.series_index import SeriesIndex
from vedette.formats.dialects import topic_device
from vedette.formats.histories import read_history
from vedette.formats.lineprotocol import LineParser
from vedette.formats.tables import ReadOptions

OWN, RENAMED, DOOR = "vedette_pond_problem", "trouble", "door"
WHEN = "2026-01-05T10:00:00+00:00"


def line(name, marked):
    mark = ',announced_by_vedette_str="yes"' if marked else ""
    fields = f'state="on",value=1,open_alerts=1,summaries_str="[\'Too full\']"{mark}'
    return f"binary_sensor.{name},domain=binary_sensor,entity_id={name} {fields} 1767607200000000000\n"


def state(name, marked):
    attributes = {"announced_by_vedette": "yes"} if marked else {}
    return [
        {"entity_id": f"binary_sensor.{name}", "state": "on", "last_changed": WHEN, "attributes": attributes}
    ]


def panel(*names):
    rows = (
        f"binary_sensor.{name},{text},2026-01-05T1{at}:00:00Z\n"
        for name in names
        for at, text in enumerate(["on", "off"])
    )
    return "entity_id,state,last_changed\n" + "".join(rows)


ENTITIES = (OWN, False), (RENAMED, True), (DOOR, False)
LINES = "".join(line(*entity) for entity in ENTITIES)


def test_not_as_a_line():
    parser = LineParser(index := SeriesIndex())
    for _ in range(2):
        parsed = parser.parse(LINES.encode())
        assert index.devices() == [DOOR] and not parsed.rejected
        assert (len(parsed.batch), {state.device for state in parsed.states}) == (2, {DOOR})


def test_an_id_that_passes_to_a_real_sensor_is_read_again():
    parser = LineParser(index := SeriesIndex())
    for marked in True, False:
        parsed = parser.parse(line(RENAMED, marked).encode())
    assert index.devices() == [RENAMED] and len(parsed.states) == 1


def test_a_sensor_that_is_only_named_after_vedette_is_read():
    LineParser(index := SeriesIndex()).parse(b"%,domain=sensor,entity_id=vedette_cpu value=3")
    assert index.devices() == ["vedette_cpu"]


@pytest.mark.parametrize(
    "content", [LINES, json.dumps([state(*entity) for entity in ENTITIES]), panel(OWN, DOOR)]
)
def test_not_in_an_export(tmp_path, content):
    (path := tmp_path / "export").write_text(content)
    table = read_history([path], ReadOptions(), index := SeriesIndex(), None)
    assert {one.device for one in (*table.series, *table.states)} == {DOOR}
    assert any(f"binary_sensor.{OWN}" in note for note in table.notes)
    [(readings, _)] = table.records(index)
    assert index.devices() == [DOOR] and len(readings.batch)


@pytest.mark.parametrize("content", [panel(OWN), line(OWN, True)])
def test_an_export_of_nothing_else_says_so(tmp_path, content):
    (path := tmp_path / "export").write_text(content)
    with pytest.raises(InputError, match="Vedette's own"):
        read_history([path], ReadOptions(), SeriesIndex(), None)


@pytest.mark.parametrize(
    "topic",
    [
        "vedette/0a1b2c3d/site/problem",
        "barn/vedette/0a1b2c3d/pond_12345678/alerts",
        "homeassistant/binary_sensor/vedette_0a1b2c3d_site/config",
        f"homeassistant/binary_sensor/{OWN}/state",
        f"homeassistant/binary_sensor/{OWN}_2/state",
        "homeassistant/binary_sensor/vedette_problem/state",
        f"homeassistant/binary_sensor/vedette_{'wen_shi_' * 29}/state",
        f"home/stream/binary_sensor/{OWN}/state",
        f"home/stream/binary_sensor/{OWN}/open_alerts",
    ],
)
def test_not_on_a_topic(topic):
    assert topic_device(topic) is None
    assert topic_device(f"home/stream/binary_sensor/{DOOR}/state") == "stream"


@pytest.mark.parametrize("name", ["la_vedette_door", "vedette_running", "la_vedette_pump_problem"])
def test_a_real_sensor_with_vedette_in_its_name_is_read_by_every_path(tmp_path, name):
    LineParser(index := SeriesIndex()).parse(line(name, False).encode())
    assert index.devices() == [name]
    assert topic_device(f"homeassistant/binary_sensor/{name}/state") == name
    assert topic_device(f"boat/binary_sensor/{name}/state") == "boat"
    assert HomeAssistantSettings(url="http://127.0.0.1:8123", token="t").picks(f"binary_sensor.{name}")
    for content in panel(name), json.dumps([state(name, False)]):
        (path := tmp_path / "export").write_text(content)
        assert [one.device for one in read_history([path], ReadOptions(), SeriesIndex(), None).series] == [
            name
        ]


def test_a_boat_called_vedette_has_its_topics():
    assert topic_device("vedette/sensor/bilge/state") == "vedette"


def test_the_log_names_once_what_is_passed_over_for_its_id_alone(caplog):
    parser = LineParser(SeriesIndex())
    with caplog.at_level(logging.INFO, "vedette"):
        for _ in range(2):
            parser.parse((line("vedette_bilge_problem", False) + line("vedette_well_problem", True)).encode())
        topic_device("boat/binary_sensor/vedette_engine_problem/state")
    named = [message.split()[0] for message in caplog.messages]
    assert named == ["binary_sensor.vedette_bilge_problem", "binary_sensor.vedette_engine_problem"]
