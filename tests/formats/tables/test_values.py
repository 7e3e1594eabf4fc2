import numpy as np
import pytest

from vedette.core.errors import InputError
from vedette.core.series import Series


def table_of(header, rows, separator=";"):
    times = np.datetime64("2024-03-14T00:00:00") + 60 * np.arange(len(rows))
    return f"time{separator}{header}\n" + "".join(
        f"{t}{separator}{row}\n" for t, row in zip(times, rows, strict=True)
    )


def values(table):
    return [None if np.isnan(value) else value for value in table.values[:, 0]]


@pytest.mark.parametrize(
    "cell",
    [
        *("-1234.5", "-1234,5", "-1,234.5", "-1.234,5", "-1 234,5", "-1\xa0234,5", "-1'234.5", "-1.2345e3"),
        *("-1,2345E+03", "\u22121234.5", "(1,234.5)", "1234.5-", "-1234.5 kWh", " -1234.5 "),
    ],
)
def test_every_usual_spelling_gives_the_same_number(read, cell):
    assert values(read(table_of("level", [cell, 7]))) == [-1234.5, 7]


def test_a_spelling_that_turns_up_late_is_read_too(read):
    table = read(table_of("level", [7] * 50_000 + ["1.234", "2,5", "Bad", "1_0"]))
    assert values(table)[-4:] == [1234, 2.5, None, None]


def test_other_numbers_settle_what_a_mark_means(read):
    assert values(read(table_of("a\tb", ["1,234\t2.5"], "\t"))) == [1234]
    assert values(read(table_of("a\tb", ["1,234\t2,5"], "\t"))) == [1.234]
    assert values(read(table_of("a", ["1,234"]))) == [1.234]
    assert values(read(table_of("a", ["1.234"]))) == [1.234]


def test_each_file_has_its_own_decimal_mark(read):
    assert values(read(table_of("a", ["1.234", "2,5"]), table_of("a", ["1.234", "3.5"]))) == [
        1234,
        1.234,
        2.5,
        3.5,
    ]


@pytest.mark.parametrize(("cell", "separator", "thousands"), [('"1,234"', ",", "."), ("1.234", ";", ",")])
def test_a_number_that_can_be_read_in_two_ways_needs_an_option(read, cell, separator, thousands):
    content = table_of("a", [987, cell], separator)
    with pytest.raises(InputError, match=r'line 3: "1.234".*--decimal'):
        read(content)
    assert values(read(content, decimal=thousands)) == [987, 1234]


def test_status_words_among_numbers_are_set_aside_and_named(read):
    table = read(table_of("level", [1.5, "I/O Timeout", "I/O Timeout", "off", "#N/A", "<0.1", "", 2]))
    assert values(table) == [1.5, None, None, None, None, None, None, 2]
    assert table.notes[0].startswith('Set aside 5 cells of "level" without a number: "I/O Timeout"')


def test_a_column_that_starts_late_or_is_mostly_words_is_still_a_series(read):
    table = read(table_of("a;b", [";Bad"] * 20_000 + [f"{n / 4};{n / 2}" for n in range(1, 31)]))
    assert np.isfinite(table.values).sum(axis=0).tolist() == [30, 30]


def test_switches_become_numbers_and_modes_become_states(read):
    table = read(table_of("door;mode", ["Open;auto", "closed;auto", "unknown;off", "TRUE;auto"]))
    assert (table.series, values(table)) == ([Series("", "door")], [1, 0, None, 1])
    assert [(each.device, each.name, each.text) for each in table.states] == [
        ("", "mode", text) for text in ("auto", "off", "auto")
    ]


def test_row_numbers_identifiers_and_free_text_are_no_series(read):
    table = read(table_of("No;logger_id;NO2;remark", [f"{n};17;{n % 5};entry {n}" for n in range(200)]))
    assert ([each.name for each in table.series], table.states) == (["NO2"], [])
    assert "No, logger_id, remark" in table.notes[0]


def test_ignored_columns_are_left_out(read):
    assert read(table_of("Label;Temp (°C);b", ["1;2;3"]), ignore=("label", "temp")).series == [
        Series("", "b")
    ]


@pytest.mark.parametrize(("good", "bad"), [("Good", "Bad"), (192, 0)])
def test_a_quality_column_drops_bad_readings_of_its_own_column(read, good, bad):
    table = read(table_of("a;Quality;b;Quality", [f"1;{good};2;{good}", f"0;{bad};3;{good}"]))
    np.testing.assert_array_equal(table.values, [[1, 2], [np.nan, 3]])


def test_a_status_of_the_machine_drops_no_reading(read):
    assert values(read(table_of("a;status;air quality", ["1;ok;good", "9;fault;bad"]))) == [1, 9]


@pytest.mark.parametrize(
    ("cells", "kept"),
    [
        ([20.5, -9999, 21], 2),
        ([20.5, -200, -200, -200, 21], 2),
        ([20.5, -200, 21], 3),
        ([-180, -200, -200, -200, 40], 5),
        ([-5000, -999, 300], 3),
    ],
)
def test_a_code_for_missing_values_is_dropped_only_beyond_doubt(read, cells, kept):
    assert np.isfinite(read(table_of("a", cells)).values).sum() == kept


def test_a_home_assistant_export_gives_a_series_per_entity(read, readings):
    rows = [("sensor.t", "21.5"), ("sensor.t", "unavailable"), ("door", "on"), ("door", "off")]
    rows += [("climate", "heat"), ("climate", "off")]
    lines = (f"{name},{state},2024-03-14T10:0{row % 2}:00.000Z\n" for row, (name, state) in enumerate(rows))
    table = read("entity_id,state,last_changed\n" + "".join(lines))
    assert table.series == [Series("", "door"), Series("", "sensor.t")]
    assert readings(table) == {
        "door": [(2, "2024-03-14T10:00:00", 1), (3, "2024-03-14T10:01:00", 0)],
        "sensor.t": [(0, "2024-03-14T10:00:00", 21.5)],
    }
    assert [(each.device, each.name, each.text) for each in table.states] == [
        ("", "climate", "heat"),
        ("", "climate", "off"),
    ]


def test_a_long_table_names_devices_metrics_and_units(read):
    table = read(table_of("metric;device;value;unit", ["temp;pump;1;°C", "flow;pump;2;l/s"]))
    assert table.series == [Series("pump", "flow", unit="l/s"), Series("pump", "temp", unit="°C")]
    table = read(table_of("device_id;a;b", ["007;1;2", "8;3;4"] * 2))
    assert [each.key[:2] for each in table.series] == [("007", "a"), ("007", "b"), ("8", "a"), ("8", "b")]


def test_entities_under_an_unknown_name_are_found_by_their_times_or_values(read):
    rows = [
        f"{name};{level + row % 3}" for row in range(30) for name, level in (("Küche", 20), ("Truhe", -18))
    ]
    same_times = "time;Raum;t\n" + "".join(f"{1710430200 + at // 2};{row}\n" for at, row in enumerate(rows))
    for content in table_of("Raum;t", rows), same_times:
        assert [each.name for each in read(content).series] == ["Küche", "Truhe"]


def test_a_mode_that_shifts_the_values_is_no_entity(read):
    rows = (["cool;-20"] * 8 + ["defrost;5"] * 2) * 10
    assert read(table_of("phase;t", rows)).series == [Series("", "t")]


def test_words_that_change_in_every_row_of_a_long_file_are_no_states(read):
    table = read("speed,wind\n" + "1,north\n2,west\n" * 101_000)
    assert table.states == []
    assert "change 202,000 times" in table.notes[-1]
