import json
from datetime import date, datetime, time

import duckdb
import numpy as np
import openpyxl
import pytest

from vedette.core.batch import Batch
from vedette.core.errors import InputError
from vedette.core.series import Series
from vedette.formats.export import export
from vedette.formats.tables import ReadOptions, read_columns, read_table

IN_BERLIN = ReadOptions(timezone="Europe/Berlin")
EXPECTED = {"level": [(0, "2024-03-14T15:30:00", 1.234), (1, "2024-03-15T00:00:00", 987)]}
OBJECTS = [{"ts": 1710430200, "level": 1.234}, {"level": "987", "ts": "2024-03-15T00:00:00Z"}]


@pytest.mark.parametrize(
    "content",
    [
        "\n\n".join(map(json.dumps, OBJECTS)),
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2),
        json.dumps({"site": "pond", "data": OBJECTS}, indent=2),
    ],
    ids=["lines", "array", "indented", "wrapped"],
)
def test_json_is_read_in_its_usual_shapes(read, readings, content):
    assert readings(read(content)) == EXPECTED


def test_json_keys_may_nest_or_come_late_and_a_bad_line_costs_only_itself(read):
    table = read('{"a": {"b/c": 1}}\n' * 30_000 + '{"a": \n{"late": true}\n')
    assert [each.name for each in table.series] == ["a.b/c", "late"]
    assert table.rows[-1] == 30_001
    assert "1 line without a JSON object" in table.notes[0]


def test_a_workbook_is_read_from_its_largest_sheet_or_the_named_one(tmp_path, readings):
    book = openpyxl.Workbook()
    for row in ["time", "other"], [datetime(2024, 1, 1), 5]:
        book.active.append(row)
    sheet = book.create_sheet("Log")
    for row in ["Pond"], [], ["Date", "Time", "level"], [date(2024, 3, 14), time(16, 30), 1.234]:
        sheet.append(row)
    sheet.append([datetime(2024, 3, 15), time(1), 987])
    book.save(path := tmp_path / "book.xlsx")
    assert readings(read_table([path], IN_BERLIN)) == EXPECTED
    assert read_table([path], ReadOptions(sheet="sheet")).values.tolist() == [[5]]
    with pytest.raises(InputError, match="It has: Sheet, Log"):
        read_table([path], ReadOptions(sheet="Data"))


@pytest.mark.parametrize(
    "times",
    [
        ("TIMESTAMP '2024-03-14 16:30:00'", "TIMESTAMP '2024-03-15 01:00:00'"),
        ("TIMESTAMPTZ '2024-03-14 15:30:00+00'", "TIMESTAMPTZ '2024-03-15 00:00:00+00'"),
        ("1710430200000", "1710460800000"),
    ],
)
def test_parquet_times_may_be_local_zoned_or_numbers(tmp_path, readings, times):
    path = tmp_path / "log.parquet"
    duckdb.sql(f"FROM (VALUES ({times[0]}, 1.234), ({times[1]}, 987)) t(time, level)").write_parquet(
        str(path)
    )
    assert readings(read_table([path], IN_BERLIN)) == EXPECTED


def test_names_of_files_and_columns_stay_text(tmp_path):
    name = "a\"'); DROP TABLE cells; -- *"
    for stem, level in ("it's [1]", 1), ("it's 1", 2):
        duckdb.sql(f"SELECT {level} AS level").write_parquet(str(tmp_path / f"{stem}.parquet"))
    assert read_table([tmp_path / "it's [1].parquet"]).values.tolist() == [[1]]
    (tmp_path / "a.csv").write_text('b,"{}"\n1,2\n'.format(name.replace('"', '""')))
    (tmp_path / "a.json").write_text(json.dumps({"b": 1, name: 2}))
    for file in "a.csv", "a.json":
        assert read_table([tmp_path / file]).series[1].name == name


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_an_export_reads_back_exactly(tmp_path, suffix):
    series = [
        Series("=cmd", "'quoted", (("room", 'a,"b"'),), "-"),
        Series("007", " NaN ", unit="°C"),
        Series("", "\rline\nbreak"),
        Series("Total", "# 1"),
    ]
    times_ns = [1_710_430_200_123_456_789, 1_710_430_201_000_000_000, 1_710_430_202_500_000_000, 2 * 10**18]
    values = [-9999, 1.234, 0.1 + 0.2, 1e-300]
    export(path := tmp_path / f"out{suffix}", series, [Batch.of(range(4), times_ns, values)])
    table = read_table([path], IN_BERLIN)
    assert [table.series[entity] for entity in table.entities] == series
    assert (table.times_ns.tolist(), table.values[:, 0].tolist(), table.notes) == (times_ns, values, [])


def test_several_files_are_one_history(read, readings):
    later = "TIME;b;A\n2024-03-14 10:01;5;2\n2024-03-14 10:02;6;3\n"
    earlier = "time,a\n2024-03-14 10:00,1\n2024-03-14 10:01,2\n"
    table = read(later, earlier)
    assert [(row, value) for row, _, value in readings(table)["A"]] == [(2, 1), (0, 2), (1, 3)]
    assert "1 row that an earlier file has too" in table.notes[0]


@pytest.mark.parametrize("header", ["", "DateTime,a\n"])
def test_a_later_file_may_lack_the_header_or_rename_the_time(read, header):
    assert read("time,a\n2024-03-14 10:00,1\n", f"{header}2024-03-14 10:01,2\n").values.tolist() == [[1], [2]]


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in tmp_path, tmp_path / "none.csv":
        with pytest.raises(InputError, match=path.name):
            read_table([path])


def test_columns_can_be_read_without_making_readings_of_them(tmp_path):
    (path := tmp_path / "events.csv").write_text("end;label;load [kW]\n14.03.2024 16:30;b;1,5\n;a;\n")
    with read_columns([path], IN_BERLIN) as columns:
        end, label, load = columns
        assert [column.kind for column in columns] == ["date", "text", "number"]
        assert end.times()[0] == 1_710_430_200 * 10**9
        assert (label.words().labels, label.words().codes.tolist()) == (["", "a", "b"], [2, 1])
        assert (load.values().numbers[0], load.unit) == (1.5, "kW")


@pytest.mark.parametrize(
    ("name", "rows", "series", "first"),
    [
        ("indoor/air-quality/AirQualityUCI.csv", 9357, 13, "2004-03-10T18:00"),
        ("indoor/occupancy/datatest.txt", 2665, 6, "2015-02-02T14:19"),
        ("indoor/wsn/singlehop_indoor_moteid1_data.txt", 4417, 3, "2001-01-01"),
        ("fire/Algerian_forest_fires_dataset_UPDATE.csv", 243, 10, "2012-06-01"),
        ("forecasting/pharmacy/salesdaily.csv", 2106, 8, "2014-01-02"),
        ("forecasting/soil-moisture/state_vars_daily_20180701_20210630.csv", 8768, 8, "2018-07-01"),
        ("smarthome/kasteren/houseA.sensors", 1229, 2, "2008-02-25T00:20:14"),
    ],
)
def test_public_data_sets_are_read_as_their_authors_describe_them(data, name, rows, series, first):
    table = read_table([data / name], ReadOptions(timezone="UTC"))
    assert (len(table), len(table.series)) == (rows, series)
    assert np.datetime64(int(table.times_ns[0]), "ns") == np.datetime64(first)
    assert np.nanmin(table.values) > -200
