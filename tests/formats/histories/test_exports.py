"""The samples `select.csv` and `grouped.csv` are laid out as InfluxDB 1.6.7's client wrote them."""

import gzip
import json
from pathlib import Path

import pytest

from vedette.core.errors import InputError
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import SECOND
from vedette.formats.histories import read_history
from vedette.formats.lineprotocol import LineParser
from vedette.formats.tables import ReadOptions, read_table

SAMPLES, START_S = Path(__file__).with_name("samples"), 1727990000
INFLUX = ["export.lp", "select.csv", "grouped.csv", "annotated.csv"]
HEAD = "state,domain=sensor,entity_id=fridge"


def read(path, index=None, device=None):
    return read_history([path], ReadOptions(), index or SeriesIndex(), device)


def readings(table):
    found = {}
    for entity, time_ns, [value] in zip(table.entities, table.times_ns, table.values, strict=True):
        if value == value:
            found.setdefault(table.series[entity].key, []).append((time_ns / SECOND - START_S, value))
    return found


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        (path := tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


@pytest.mark.parametrize("name", INFLUX)
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_influxdbs_exports_are_named_as_live_lines_are(saved, name, save):
    table = read(saved(save((SAMPLES / name).read_text("utf-8"))))
    index = SeriesIndex()
    live = "°C,domain=sensor,entity_id=fridge value=1\ndisk,device=sda1,host=a,path=/my\\ disk used=1"
    LineParser(index).parse(live.encode())
    assert readings(table) == {index[0].key: [(0, 4), (60, 4.5)], index[1].key: [(0, 50)]}
    assert {(one.device_title, one.unit) for one in table.series} == {("Fridge, big", "°C"), ("", "")}
    assert not table.states


@pytest.mark.parametrize("name", ["panel.csv", "period.json"])
def test_home_assistants_exports_go_where_their_entities_are(name):
    index = SeriesIndex([Series("Kitchen", "sensor.fridge", (), "°C", "Fridge", "Kitchen")])
    table = read(SAMPLES / name, index)
    assert readings(table) == {
        ("Kitchen", "sensor.fridge", ()): [(0, 4), (60, 4.5)],
        ("door", "binary_sensor.door", ()): [(0, 1), (60, 0)],
    }
    assert [(one.device, one.name, one.text) for one in table.states] == [("mode", "sensor.mode", "eco")]
    assert {one.device for one in read(SAMPLES / name, index, "house").series} == {"house"}


def test_an_hours_mean_stands_in_its_middle_and_a_meters_state_at_its_end(saved):
    hour = {"start": START_S * 1000, "end": (START_S + 3600) * 1000}
    result = {"sensor.fridge": [hour | {"mean": 4, "max": 9}], "sensor.gas": [hour | {"state": 7, "sum": 2}]}
    assert readings(read(saved(json.dumps({"id": 1, "type": "result", "result": result})))) == {
        ("fridge", "sensor.fridge", ()): [(1800, 4)],
        ("gas", "sensor.gas", ()): [(3600, 7)],
    }


def test_a_unit_that_changed_is_converted_though_it_is_on_lines_of_its_own(saved):
    fields = ['unit_of_measurement_str="°F"', 'unit_of_measurement_str="°C"', "value=50", "value=4"]
    table = read(saved("".join(f"{HEAD} {field} {START_S + at % 2}\n" for at, field in enumerate(fields))))
    assert [one.unit for one in table.series] == ["°C"]
    assert list(readings(table).values()) == [[(0, 10), (1, 4)]]


def test_stored_series_tell_a_tag_from_a_text_field(saved):
    path = saved(f"name,time,channel,mode,t\nair,{START_S * SECOND},2,eco,5\n")
    table = read(path, index := SeriesIndex([Series("air", "air.t", (("channel", "2"),))]))
    assert [one.key for one in table.series] == [index[0].key] and table.states[0].text == "eco"
    assert "mode" in read(path).notes[0]


def test_a_bad_line_is_named_and_costs_only_itself(saved):
    table = read(saved(f"m v=1 {START_S}\nm v=\nm v=2 {START_S + 1}\n"))
    assert len(table) == 2 and "line 2" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("m v=1\nm v=2\n", "no time"),
        ('[[{"entity_id":"sensor.a","state":"1"', "not JSON"),
        ("name,tags,time,v\nm,,10/03/24,1\n", "not a time"),
        ("NAME,TIME,V\nm,1727990000,1\nname,tags,time,v\nm,,1727990000,1\n", "no header"),
        ("# INFLUXDB EXPORT\n", "no readings"),
    ],
)
def test_a_broken_export_is_refused_with_the_reason(saved, content, reason):
    with pytest.raises(InputError, match=reason):
        read(saved(content))


def test_any_other_table_that_starts_with_name_and_time_is_read_as_a_table(saved):
    path = saved("name,time,t\na,2024-10-03T21:13:20Z,1\nb,2024-10-03T21:13:20Z,2\n")
    assert read(path).series == read_table([path]).series
