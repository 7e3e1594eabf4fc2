import gzip

import numpy as np
import pytest

from vedette.core.errors import InputError

HEADER = "time,temp,pressure\n"
ROWS = [
    "2024-03-13 10:00:00,-1.5,1013.25\n",
    "2024-03-13 10:05:00,2.25,998\n",
    "2024-03-14 10:10:00,3,1001.5\n",
]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = {
    "temp": [
        (0, "2024-03-13T10:00:00", -1.5),
        (1, "2024-03-13T10:05:00", 2.25),
        (2, "2024-03-14T10:10:00", 3),
    ],
    "pressure": [
        (0, "2024-03-13T10:00:00", 1013.25),
        (1, "2024-03-13T10:05:00", 998),
        (2, "2024-03-14T10:10:00", 1001.5),
    ],
}
UNTIDY = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", " "),
    "aligned": CLEAN.replace(",", "    "),
    "date and time apart, between spaces": "date " + CLEAN.replace(",", " "),
    "date and time apart": "date," + CLEAN.replace(" ", ","),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "mixed line ends": HEADER.replace("\n", "\r\n") + ROWS[0].replace("\n", "\r") + ROWS[1] + ROWS[2].strip(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zero bytes after a power cut": HEADER + ROWS[0] + "\0" * 40 + ROWS[1] + ROWS[2],
    "title": "Cold room 2\n\n" + CLEAN,
    "padded title": "Cold room 2,,\n,,\n" + CLEAN,
    "title with an inch mark": 'Pipe 2" north\n' + CLEAN,
    "details": "Logger,TR-71\nStart,2024-03-13 10:00:00\nInterval,5\n" + CLEAN,
    "date among the details": "2024-03-15 08:00\n" + CLEAN,
    "long preamble": "".join(f"setting {n}: on\n" for n in range(60)) + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "commented header": "# " + CLEAN,
    "units": HEADER + ",°C,hPa\n" + BODY,
    "datalogger": "TOA5,site,CR1000,1,2\n" + HEADER + "TS,Deg C,mbar\n,Avg,Smp\n" + BODY,
    "groups": ",Inside,\n" + CLEAN,
    "rule": HEADER + "------,----,----\n" + BODY,
    "empty rows": "\n" + HEADER + "\n" + ROWS[0] + ",,\n   \n" + ROWS[1] + ROWS[2] + ",,\n\n",
    "comment among the rows": HEADER + ROWS[0] + "# door left open, 5 min\n" + ROWS[1] + ROWS[2],
    "header twice": HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2],
    "total": CLEAN + "Total,3.75,3012.75\n",
    "separator after each row": HEADER + BODY.replace("\n", ",\n"),
    "row numbers without a name": HEADER + "".join(f"{n},{row}" for n, row in enumerate(ROWS, 1)),
    "row numbers of pandas": "," + HEADER + "".join(f"{n},{row}" for n, row in enumerate(ROWS)),
    "line break in a cell": CLEAN.replace("pressure", "pressure,note").replace("998", '998,"two\nlines"'),
    "line break in the header": CLEAN.replace("time", '"time\nof day"'),
    "line break in a title": '"Cold\nroom",,\n' + CLEAN,
}


@pytest.mark.parametrize("name", UNTIDY)
def test_an_untidy_file_gives_the_clean_files_readings(read, readings, name):
    assert readings(read(UNTIDY[name])) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_names_keep_their_accents_and_give_their_units(read, encoding):
    table = read(("time,Küche (°C),Débit [m³/h]\n" + BODY).encode(encoding))
    assert [(each.name, each.unit) for each in table.series] == [
        ("Küche (°C)", "°C"),
        ("Débit [m³/h]", "m³/h"),
    ]


def test_a_unit_row_gives_the_units(read):
    assert [series.unit for series in read(UNTIDY["units"]).series] == ["°C", "hPa"]


def test_equal_names_are_told_apart(read):
    assert [each.name for each in read(",In,Out\ntime,temp,temp\n" + BODY).series] == ["In temp", "Out temp"]
    assert [each.name for each in read("time,temp,temp\n" + BODY).series] == ["temp", "temp 2"]


def test_a_file_without_a_header_loses_no_row(read, readings):
    assert readings(read(BODY))["column 2"] == EXPECTED["temp"]
    assert read("1.5\n2.5\n").values.tolist() == [[1.5], [2.5]]


def test_one_column_of_decimal_commas_is_one_column(read):
    assert read("level\n1,5\n2,25\n").values.tolist() == [[1.5], [2.25]]


def test_a_row_with_slipped_fields_is_set_aside_and_still_counted(read):
    rows = [f"2024-03-13 10:{minute:02}:00,1,2\n" for minute in range(60)]
    rows[3], rows[5] = "2024-03-13 10:03:00,1,5,2\n", "2024-03-13 10:05:00,2\n"
    table = read(HEADER + "".join(rows))
    assert table.rows.tolist() == [row for row in range(60) if row not in (3, 5)]
    assert "2 rows with too many or too few fields" in table.notes[0]
    assert "line 5" in table.notes[0]


@pytest.mark.parametrize("rows", [2, 100_000])
def test_a_quote_that_is_never_closed_costs_only_its_cell(read, rows):
    table = read(HEADER + (ROWS[0] * rows + ROWS[1].replace("998", '"9')) * 2 + ROWS[2] * rows)
    assert np.isfinite(table.values).sum(axis=0).tolist() == [3 * rows + 2, 3 * rows]
    assert '2 cells of "pressure"' in table.notes[0]


@pytest.mark.parametrize("first", ["about 1,2", "NaN,NaN", "err,2"])
def test_a_damaged_first_row_is_not_taken_for_the_header(read, first):
    table = read(f"a,b\n{first}\n3,4\n5,6\n")
    assert ([each.name for each in table.series], table.values[1].tolist()) == (["a", "b"], [3, 4])


def test_rows_may_leave_out_their_empty_last_fields(read):
    table = read(HEADER + "2024-03-13 09:00:00,1\n" * 400 + BODY)
    assert np.isfinite(table.values).sum(axis=0).tolist() == [403, 3]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Temp °C", "cp1252"), ("температура в камере", "cp1251"), ("冷凍庫の温度", "cp932")],
)
def test_a_legacy_encoding_is_found_from_one_name(read, name, encoding):
    assert read(CLEAN.replace("temp", name).encode(encoding)).series[0].name == name


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no data rows"),
        (HEADER + BODY.replace(".", ",").replace("998", "998,0"), "line 2 has more fields"),
        ("name,colour\nrose,red\n", "no readings"),
        (bytes(range(256)) * 20, "not a table"),
        (b"%PDF-1.7\n" + bytes(range(256)) * 20, "not a table"),
        (b"PK\x03\x04broken", "workbook"),
        (b"PAR1broken", "can't be read"),
        (gzip.compress(CLEAN.encode())[:-12], "can't be read"),
    ],
    ids=lambda each: each if isinstance(each, str) and "\n" not in each else "file",
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)
