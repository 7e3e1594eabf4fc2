import json
import math
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.dialects import NOW_S, Rig
from vedette.formats.dialects import naming, thingspeak

CASES = [
    case
    for case in json.loads(Path(__file__).with_name("cases.json").read_text())
    if case["transport"] == "mqtt"
]


@pytest.mark.parametrize(
    "payload",
    [
        '{"a":1.5,"b":2,}',
        "{'a':1.5,'b':2}",
        "{a:1.5,b:2}",
        '{"a":1,5,"b":2}',
        '{"a":1.5 "b":2}',
        '{"a":001.50,"b":+2.}',
        '{"a":1.5 V,"b":2%}',
        '{"a":1.5,"b":2,"c":21.',
        '{"a":1.5,"b":2,"c',
        '{"a":1.5,"b":2}5,"c":3}',
        '{"a":1.5}\n{"b":2}',
        b'\xef\xbb\xbf{"a":1.5,"b":2}\r\n',
        b'\0\xff{"a":1.5,"b":2}\0,"c":3}',
        b'{"a":1.5,"note":"caf\xe9 \\ud800","b":2}',
        'DATA: {"a":1.5,"b":2} OK',
        '"{\\"a\\":1.5,\\"b\\":2}"',
        "a=1.5&b=2",
        "a: 1.5, b: 2",
        "a=1.5,x=,b=2",
        "a=1.5 x= b=2",
        "a=1.5&b=2&x=",
        "a: 1.5 °C, b: 2 %",
        "a=1,5V b=2 mA",
        "{a=1.5, b=2}",
        "a=1.5|b=2",
        '{\\"a\\":1.5,\\"b\\":2}',
        *(
            f'{{"a":1.5,"x":{bad},"b":2}}'
            for bad in ("nan", "-nan", "NaN", "inf", "-Infinity", "ovf", "", "1.#INF", "-nan(ind)", "1e999")
        ),
        *(f'{{"a":1.5,"x":{bad},"b":2}}' for bad in ("None", "-3.-5", "9" * 400, "3.4028235e38", '"N/A"')),
    ],
)
def test_what_is_good_in_a_sloppy_payload_is_kept(payload):
    assert Rig().values(payload) == {"a": 1.5, "b": 2}


def test_a_gap_in_a_list_shifts_nothing():
    assert Rig().values('{"v":[1,,3,1.#QNAN,+5,-]}') == {"v.0": 1, "v.2": 3, "v.4": 5}


@pytest.mark.parametrize(
    ("payload", "value", "unit"),
    [
        (" 21.5 \r\n", 21.5, ""),
        (b"21.5\0\xcd\xcd", 21.5, ""),
        ("21,5", 21.5, ""),
        ('"21,5"', 21.5, ""),
        ("0,125", 0.125, ""),
        ("+021.50", 21.5, ""),
        ("\u221218.5", -18.5, ""),
        ("- 5", -5, ""),
        ("21.5 °C", 21.5, "°C"),
        (b"21.5\xb0C", 21.5, "°C"),
        ("70F", 70, "°F"),
        ("40 %", 40, "%"),
        ("1,013.2 hPa", 1013.2, "hPa"),
        ("1.013,2", 1013.2, ""),
        ("1\xa0013,2", 1013.2, ""),
        ("1,234,567", 1234567, ""),
        ("1.013 bar", 1.013, "bar"),
        ("True", 1, ""),
    ],
)
def test_numbers_come_as_text(payload, value, unit):
    rig = Rig()
    assert rig.values(payload, "sensors/box/x") == {"x": value}
    assert rig.series("box", "x").unit == unit


def test_a_comma_before_three_digits_is_settled_by_the_last_reading():
    rig = Rig()
    assert rig.values('{"x":"1,013"}') == {}
    assert "decimals or thousands" in rig.reasons
    rig.values('{"x":998,"y":0.9}')
    assert rig.values('{"x":"1,013","y":"1,013"}') == {"x": 1013, "y": 1.013}


@pytest.mark.parametrize(
    "payload", ["1_000", "0x1F", "1.2.3", "192.168.1.20", "12:30", "2026-03-10", "12AB", "1,2,3", "--", "٣"]
)
def test_what_only_looks_like_a_number_is_none(payload):
    assert Rig().values(payload, "sensors/box/x") == {}


def test_identifiers_are_not_readings_and_text_is_a_state():
    rig = Rig()
    names = ["id", "sensorId", "chipid", "serial_number", "SN", "mac", "IMEI", "devEUI", "ids", "minute_ts"]
    payload = dict.fromkeys(names, "123456") | {"tag": "000000451209", "fw_version": 1.2, "mode": "auto"}
    assert rig.values(json.dumps(payload | {"humid": 1, "grid": 2, "run_time": 3})).keys() == {
        "humid",
        "grid",
        "run_time",
    }
    assert rig.states == {"tag": "000000451209", "fw_version": "1.2", "mode": "auto"}


@pytest.mark.parametrize(
    ("metric", "earlier", "value", "kept"),
    [
        ("temp", [], -127, False),
        ("field1", [4.06], -127, False),
        ("tempF", [39.2], -196.6, False),
        ("temp_f", [39.2], 185, False),
        ("temp_f", [70.2], 85, True),
        ("probe", [4.06, 4.12], 85, False),
        ("temperature", [4.06, 85, 85], 85, False),
        ("temperature", [], 85, True),
        ("temperature", [61, 73], 85, True),
        ("temperature", [-124.5], -127, True),
        ("target_temperature", [40], 85, True),
        ("humidity", [40.5], 85, True),
        ("power", [], -127, True),
        ("power", [-400], -999, True),
        ("pressure", [1013], -999, False),
        ("rssi", [-60], -127, True),
        ("temperature", [20], 3276.7, False),
        ("temperature", [20], 327.67, False),
        ("temperature", [], -999, False),
        ("temperature", [995], 999, True),
        ("pressure", [990], 999, True),
        ("co2", [600], 65535, False),
        ("count", [65534], 65535, True),
        ("depth", [3], -9999, False),
        ("humidity", [], 250, False),
        ("humidity", [], -3, False),
        ("humidity", [], 100.4, True),
        ("soil_humidity", [], 612, True),
        ("temperature", [], -300, False),
        ("temperature_f", [], -300, True),
        ("pH", [], 27, False),
    ],
)
def test_error_codes_and_impossible_values_are_set_aside_and_real_ones_are_not(metric, earlier, value, kept):
    rig = Rig()
    for one in earlier:
        rig.values(json.dumps({metric: one}))
    assert rig.values(json.dumps({metric: value, "b": 2})) == {"b": 2} | ({metric: value} if kept else {})
    assert rig.parsed.rejected == (not kept)


@pytest.mark.parametrize(
    "stamp",
    [
        *(NOW_S * scale for scale in (1, 10**3, 10**6, 10**9)),
        str(NOW_S * 1000),
        "2026-03-10T12:01:00Z",
        "2026-03-10 13:01:00 +0100",
        "2026-03-10 12:01:00 UTC",
    ],
)
def test_times_come_in_any_unit(stamp):
    rig = Rig()
    assert rig.values(json.dumps({"ts": stamp, "x": 1})) == {"x": 1}
    assert rig.times_s == [NOW_S]


@pytest.mark.parametrize(
    "stamp", [0, -1, 946684823, "1970-01-01T00:00:09Z", "2026-03-10T07:01:00", "soon", None, True, [1], 1e300]
)
def test_a_time_of_no_use_gives_way_to_the_arrival(stamp):
    rig = Rig()
    assert rig.values(json.dumps({"time": stamp, "x": 1}))["x"] == 1
    assert rig.times_s[0] == rig.now_s


def test_t_is_the_time_only_if_it_looks_like_one():
    rig = Rig()
    assert rig.values('{"t":21.5}') == {"t": 21.5}
    assert rig.values(json.dumps({"t": NOW_S, "x": 1})) == {"x": 1}
    assert rig.times_s == [NOW_S]


def test_milliseconds_since_boot_do_not_turn_into_a_date_after_eleven_days():
    rig = Rig()
    for millis in range(978_000_000, 979_000_000, 60_000):
        rig.values(json.dumps({"ts": millis, "x": 1}))
        assert rig.times_s == [rig.now_s]
    rig.values(json.dumps({"ts": NOW_S, "x": 1}))
    assert rig.times_s == [NOW_S]


@pytest.mark.parametrize(
    ("key", "stamps"),
    [
        ("time", ["1970-01-01T00:01:00", "1970-01-01T00:11:00"]),
        ("ts", [946_684_860, 946_685_460]),
        ("time_ms", [60_000, 660_000]),
    ],
)
def test_rows_from_an_unset_clock_keep_their_spacing_and_a_resend_its_times(key, stamps):
    rig = Rig()
    for _ in range(2):
        rig.values(json.dumps([{key: stamp, "x": 1} for stamp in stamps]))
        assert set(rig.times_s) == {NOW_S + 60 - 600, NOW_S + 60}


@pytest.mark.parametrize("per_second", [1, 1000])
def test_rows_with_a_count_in_an_unknown_unit_are_refused_until_the_next_buffer_shows_it(per_second):
    rig = Rig()
    rig.values(json.dumps([{"ts": second * per_second, "x": 1} for second in (30, 60)]))
    assert rig.times_s == [rig.now_s] and "unknown unit" in rig.reasons
    rig.values(json.dumps([{"ts": second * per_second, "x": 1} for second in (90, 120)]))
    assert rig.times_s == [rig.now_s - 30, rig.now_s]


def test_rows_with_the_same_wrong_time_stay_apart():
    rig = Rig()
    rig.values('[{"ts":0,"x":1},{"ts":0,"x":2},{"x":3}]')
    assert len(set(rig.parsed.batch.times_ns)) == 3


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        ('{"b":2,"a":' + '{"a":' * 9 + "1" + "}" * 10, "deeper than 8"),
        (json.dumps({"b": 2, "a": [0] * 257}), "more than 256"),
        (json.dumps({"b": 2, "a" * 513: 1}), "longer than 512"),
        (json.dumps({"b": 2, "a": "x" * 1025}), "longer than 1,024"),
    ],
    ids=["depth", "list", "name", "text"],
)
def test_a_part_past_a_limit_costs_only_itself(payload, reason):
    rig = Rig()
    assert rig.values(payload) == {"b": 2}
    assert reason in rig.reasons


@pytest.mark.parametrize(
    "payload", [b"[" * 500_000, b'{"a":' * 5000, b"1" * (2 << 20), b"\x89PNG\x1a\x01\x02"], ids=len
)
def test_a_whole_payload_past_a_limit_leaves_a_trace(payload):
    rig = Rig()
    assert rig.values(payload) == {}
    assert [reject.device for reject in rig.parsed.rejects] == ["box"]


def test_a_sender_may_bring_only_so_many_series(monkeypatch):
    monkeypatch.setattr(naming, "MAX_NEW_PER_SENDER", 3)
    rig = Rig()
    taken = [bool(rig.send(f"sensors/{name}/x", "1", sender="one")) for name in "abcda"]
    assert taken == [True, True, True, False, True]
    assert rig.send("sensors/d/x", "1", sender="other")


NUMBERS = st.floats(-100, 80).map(lambda number: round(number, 2))
SPELLINGS = st.sampled_from(["{:.2f}", "{:08.2f}", "{:+.2f}", "{:9.2f}", '"{:.2f}"', "' {:.2f} '", "{:.4e}"])


@given(st.lists(st.tuples(NUMBERS | st.sampled_from([math.nan, math.inf]), SPELLINGS), min_size=1), st.data())
def test_whatever_printf_writes_is_read_back(fields, data):
    quote, comma = data.draw(st.sampled_from(['"', "'", ""])), data.draw(st.sampled_from(["", ","]))
    members = [f"{quote}k{n}{quote}:{form.format(value)}" for n, (value, form) in enumerate(fields)]
    expected = {f"k{n}": value for n, (value, _) in enumerate(fields) if math.isfinite(value)}
    assert Rig().values("{" + ",".join(members) + comma + "}\r\n") == expected


@given(st.lists(NUMBERS, min_size=1, max_size=6), st.data())
def test_a_payload_that_was_cut_off_gives_no_wrong_value(numbers, data):
    whole = {f"k{n}": number for n, number in enumerate(numbers)}
    text = json.dumps(whole)
    assert Rig().values(text[: data.draw(st.integers(0, len(text)))]).items() <= whole.items()


KEYS = st.sampled_from(sorted({key for case in CASES for key in case["payload"].split('"')[1::2]}))
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@st.composite
def damaged_messages(draw):
    case = draw(st.sampled_from(CASES))
    payload = case["payload"].encode()
    start = draw(st.integers(0, len(payload)))
    damage = draw(st.binary(max_size=4) | ANYTHING.map(lambda value: json.dumps(value).encode()))
    spliced = payload[:start] + damage + payload[start + draw(st.integers(0, 12)) :]
    return draw(st.sampled_from(CASES) | st.just(case))["topic"], draw(st.sampled_from([spliced, damage]))


@settings(max_examples=300)
@given(damaged_messages(), st.sampled_from([None, "own"]))
def test_no_message_raises_or_gives_what_cannot_be_stored(message, device):
    rig = Rig()
    readings = rig.send(*message, device=device)
    assert np.isfinite(rig.parsed.batch.values).all()
    assert device is None or {name for name, _ in readings} <= {device}
    msgspec.json.encode([rig.parsed.states, rig.parsed.rejects, list(rig.index)])


@pytest.mark.parametrize(
    "code", ["-196.600006", "-196.6000061", "655.3499755859375", "-999.900024", "988.79"]
)
def test_a_code_is_known_with_the_digits_that_a_32_bit_float_adds(code):
    rig = Rig()
    assert rig.values(f'{{"temp":{code},"b":2}}') == {"b": 2}
    assert "code for a fault" in rig.reasons


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("sensors/box", '{"wifi_pass":"hunter2","pwd":"hunter2","psk":"12345678","appKey":"hunter2"}'),
        ("sensors/box", '{"credentials":{"user":"pump","pin":1234}}'),
        ("sensors/box", '[{"n":"password","vs":"hunter2"}]'),
        ("box/text/wifi_password/state", "hunter2"),
    ],
)
def test_a_secret_is_neither_a_reading_nor_a_state(topic, payload):
    rig = Rig()
    assert (rig.values(payload, topic), rig.states, rig.reasons) == ({}, {}, "")


def test_probes_in_a_list_stay_apart_when_they_share_a_time():
    rig = Rig()
    rows = [{"id": id_, "ts": NOW_S, "temp": temp} for id_, temp in (("28ff01", 4), ("28ff02", -18))]
    assert rig.values(json.dumps(rows)) == {"value.0.temp": 4, "value.1.temp": -18}
    assert rig.times_s == [NOW_S, NOW_S]
    buffer = [row | {"ts": NOW_S + later_s} for later_s in (10, 20) for row in rows]
    assert rig.values(json.dumps(buffer)) == {"value.0.temp": 4, "value.1.temp": -18}
    assert rig.times_s == [NOW_S + 10, NOW_S + 10, NOW_S + 20, NOW_S + 20]


def test_a_bad_thingspeak_update_or_zone_costs_no_reading():
    rig = Rig()
    rig.out.own_device = "pond"
    local = {"field1": 2, "created_at": "2026-03-10 09:00:00", "timezone": "Nowhere"}
    thingspeak.add_updates([{"field1": 1, "created_at": NOW_S - 60}, None, local], rig.out)
    parsed = rig.out.drain()
    assert parsed.batch.values.tolist() == [1, 2]
    assert (parsed.batch.times_ns // 10**9).tolist() == [NOW_S - 60, NOW_S]
    assert [reject.where for reject in parsed.rejects] == ["update 1", "timezone"]


def test_a_senml_base_time_since_boot_gives_way_to_the_arrival():
    rig = Rig()
    rig.send("sensors/box", '[{"bt":120,"n":"a","t":-10,"v":1},{"n":"a","v":2}]')
    assert rig.times_s == [rig.now_s - 10, rig.now_s]


def test_a_power_on_value_that_came_first_does_not_let_the_next_one_in():
    rig = Rig()
    assert [rig.values(f'{{"temp":{temp}}}').get("temp") for temp in (85, 4.1, 85)] == [85, 4.1, None]


@pytest.mark.parametrize(
    ("payload", "said"),
    [
        ('{"device":"box","status":"offline"}', [("box", False)]),
        ('{"status":"online","rssi":-60}', [("box", True)]),
        ('{"online":false}', [("box", False)]),
        ('{"state":"disconnected","power":0}', []),
    ],
)
def test_a_will_in_json_says_that_the_device_is_offline(payload, said):
    rig = Rig()
    rig.send("sensors/box/status", payload)
    assert rig.parsed.availability == said


@pytest.mark.parametrize(
    ("payload", "values"),
    [("temp: 21.5 C", {"temp": 21.5}), ("21.5;", {"value": 21.5}), ("Error: 5", {}), ("QUI=", {})],
)
def test_one_value_may_have_a_label_or_a_terminator(payload, values):
    assert Rig().values(payload) == values


@pytest.mark.parametrize(
    ("payload", "metric", "unit"),
    [
        ({"value": 4.2, "unit": "kW"}, "value", "kW"),
        ({"power": {"value": 950, "unit": "W"}}, "power.value", "W"),
        ({"temperature": 39.2, "humidity": 50, "unit": "F"}, "temperature", "°F"),
        ({"temperature": 39.2, "humidity": 50, "unit": "F"}, "humidity", ""),
        ({"value": 3, "unit": "chiller 2"}, "value", ""),
    ],
)
def test_a_unit_beside_a_value_is_that_values(payload, metric, unit):
    rig = Rig()
    assert rig.values(json.dumps(payload))[metric] in (4.2, 950, 39.2, 50, 3)
    assert rig.series("box", metric).unit == unit
