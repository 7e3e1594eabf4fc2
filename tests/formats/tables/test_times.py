from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from vedette.core.errors import InputError
from vedette.core.times import HOUR, MINUTE, SECOND, from_datetime

MOMENT = from_datetime(datetime(2024, 3, 14, 15, 30, tzinfo=UTC))
BERLIN = ZoneInfo("Europe/Berlin")


def table_of(times, name="time"):
    return f"{name};value\n" + "".join(f"{time};{row % 7}\n" for row, time in enumerate(times))


def on_the_wall(start, step_minutes, rows):
    moments = [start + timedelta(minutes=step_minutes * row) for row in range(rows)]
    return list(map(from_datetime, moments)), [f"{each.astimezone(BERLIN):%F %T}" for each in moments]


SPELLINGS = """
    2024-03-14 15:30; 2024-03-14T15:30:00Z; 2024-03-14T15:30:00.000Z; 2024-03-14T16:30:00+01:00
    2024-03-14 10:30:00 -0500; 2024-03-14 21:00:00.0+05:30; 2024-03-14 16:30:00+01; 2024-03-14 15:30:00 UTC
    2024-03-14 16:30:00 CET; 2024/3/14 15:30:00,000; 14/03/2024 15:30; 3/14/2024 3:30:00 PM; 3/14/24 3:30pm
    14.03.2024 15.30.00; 14.03.24, 15:30; 14-03-2024 15:30; 14 Mar 2024 15:30; 14-MAR-24 15:30:00
    March 14, 2024 at 3:30 PM; Thu, 14 Mar 2024 15:30:00 GMT; Thu Mar 14 15:30:00 2024; 20240314T153000Z
    20240314153000; 202403141530; 2024-03-14_15-30-00; 2024年3月14日 15:30; 1710430200; 1710430200.0
    1710430200000; 1.7104302e12; 1710430200000000; 1710430200000000000; 45365.6458333333; 45365,6458333333
    2024-03-14T15:30:00.0000000Z; 14. März 2024 15:30; 14 mars 2024 15:30; 3/14/2024 3:30 p.m.
"""


@pytest.mark.parametrize(
    "cell", [cell.strip() for line in SPELLINGS.strip().splitlines() for cell in line.split(";")]
)
def test_every_usual_spelling_gives_the_same_instant(read, cell):
    assert read(table_of([cell] * 2)).times_ns.tolist() == [MOMENT] * 2


def test_spellings_that_turn_up_late_are_read_too(read):
    times = [*(np.datetime64("2024-01-01T00:00:00") + np.arange(50_000)), "14.03.2024 15:30", "1710430201"]
    table = read(table_of([*times, "2024-03-14T16:30:02.000000001+01:00"]))
    assert (table.times_ns[-3:] - MOMENT).tolist() == [0, SECOND, 2 * SECOND + 1]
    assert not table.notes


def test_dates_that_can_be_read_in_two_ways_need_an_option(read):
    content = table_of(["01/02/2024", "02/02/2024"])
    with pytest.raises(InputError, match=r'line 2: .*"01/02/2024".*--date-order dmy or --date-order mdy'):
        read(content)
    assert np.diff(read(content, date_order="dmy").times_ns) == 24 * HOUR
    assert np.diff(read(content, date_order="mdy").times_ns) == 31 * 24 * HOUR


def test_one_late_date_or_another_file_settles_the_order(read):
    early = ["01/03/2024 15:30"] * 5000
    for table in (
        read(table_of([*early, "14/03/2024 15:30"])),
        read(*map(table_of, (early, ["14/03/2024 15:30"]))),
    ):
        assert table.times_ns[[0, -1]].tolist() == [MOMENT - 13 * 24 * HOUR, MOMENT]


def test_dates_in_both_orders_are_refused(read):
    with pytest.raises(InputError, match=r'line 5002: "03/14/2024" has the month first'):
        read(table_of(["13/03/2024"] * 5000 + ["03/14/2024"]))


def test_a_bad_time_costs_only_its_row(read):
    table = read(
        table_of(["2024-03-14 15:30", "2024-02-31 15:31", "", "9999-01-01 00:00", "2024-03-14 15:34"])
    )
    assert table.rows.tolist() == [0, 4]
    assert '3 rows without a time that can be read, such as "2024-02-31 15:31"' in table.notes[0]


def test_a_time_column_that_is_not_understood_is_not_passed_over(read):
    with pytest.raises(InputError, match=r'line 2: "noon" in the column "time" is not a time'):
        read(table_of(["noon", "dusk"]))
    with pytest.raises(InputError, match=r"IST.*--timezone"):
        read(table_of(["2024-03-14 21:00 IST"]), timezone=None)


def test_columns_for_the_parts_of_a_date_are_joined(read):
    table = read("day,month,year,hour,minute,level\n14,3,2024,15,30,7\n")
    assert (table.times_ns.tolist(), [each.name for each in table.series]) == ([MOMENT], ["level"])


@pytest.mark.parametrize("content", ["date,time,a\n20240314,1530,7", "date,hour,minute,a\n14.3.2024,15,30,7"])
def test_a_time_of_day_may_be_written_as_numbers(read, content):
    assert read(content).times_ns.tolist() == [MOMENT]


def test_a_day_may_end_at_24_00(read):
    assert np.diff(read(table_of(["2024-03-14 23:00", "2024-03-14 24:00"])).times_ns) == HOUR


def test_the_time_column_can_be_chosen(read):
    content = "sent,Measured At,level\n2024-03-15 00:00,2024-03-14 15:30,1\n"
    assert read(content, time="measured at").times_ns.tolist() == [MOMENT]
    with pytest.raises(InputError, match=r'no column "mesured At" for --time\. Did you mean "Measured At"'):
        read(content, time="mesured At")


def test_a_column_of_times_beside_each_value_is_refused_if_they_differ(read):
    with pytest.raises(InputError, match="different times"):
        read("time,a,time,b\n2024-03-14 15:30,1,2024-03-14 15:37,2\n")


def test_times_without_a_zone_are_local_unless_the_header_names_one(read, monkeypatch):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Europe/Berlin")
    table = read(table_of(["2024-03-14 16:30"]), timezone=None)
    assert table.times_ns.tolist() == [MOMENT]
    assert "Europe/Berlin" in table.notes[0]
    for name, cell in ("time_utc", "2024-03-14 15:30"), ("Date Time, GMT-05:00", "2024-03-14 10:30"):
        assert read(table_of([cell], name), timezone=None).times_ns.tolist() == [MOMENT]


@pytest.mark.parametrize("step", [1, 10, 60])
@pytest.mark.parametrize("order", [list, reversed, sorted])
def test_the_repeated_hour_follows_the_order_of_rows(read, step, order):
    expected, cells = on_the_wall(datetime(2024, 10, 26, 20, tzinfo=UTC), step, 600 // step)
    table = read(table_of(order(cells)), timezone="Europe/Berlin")
    assert table.times_ns.tolist() == expected
    if order is reversed:
        assert table.rows.tolist() == list(reversed(range(len(cells))))


@pytest.mark.parametrize("step", [10, 60])
@pytest.mark.parametrize("by_entity", [False, True])
def test_each_entity_of_a_long_table_passes_the_repeated_hour_twice(read, step, by_entity):
    expected, cells = on_the_wall(datetime(2024, 10, 26, 20, tzinfo=UTC), step, 600 // step)
    rows = [f"{name},{cell},1\n" for cell in cells for name in "ab"]
    rows = rows[::2] + rows[1::2] if by_entity else rows
    table = read("sensor,time,value\n" + "".join(rows), timezone="Europe/Berlin")
    assert [table.times_ns[table.entities == entity].tolist() for entity in (0, 1)] == [expected] * 2


def test_a_year_on_the_wall_clock_is_even_in_utc(read):
    expected, cells = on_the_wall(datetime(2024, 1, 1, tzinfo=UTC), 30, 17_000)
    assert read(table_of(cells), timezone="Europe/Berlin").times_ns.tolist() == expected


@pytest.mark.parametrize("day", ["2024-03-30", "2024-10-26"])
def test_a_logger_that_ignores_summer_time_keeps_its_even_steps(read, day):
    table = read(table_of(np.datetime64(f"{day}T20:00") + 10 * np.arange(100)), timezone="Europe/Berlin")
    assert set(np.diff(table.times_ns)) == {10 * MINUTE}
    assert table.rows.tolist() == list(range(100))
    assert "ignored the change of summer time" in table.notes[0]


def test_rows_without_times_are_spaced_evenly(read):
    table = read("level\n3\n1\n2\n")
    assert (table.timed, set(np.diff(table.times_ns))) == (False, {5 * MINUTE})
    assert "--every" in table.notes[0]
    assert set(np.diff(read("level\n3\n1\n2\n", every="10s").times_ns)) == {10 * SECOND}


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("time", ["23:59:58", "00:00:00", "00:00:02"]),
        ("time (ms)", [500, 2500, 4500]),
        ("millis", [7000, 9000, 300]),
        ("Time", [0.5, 2.5, 4.5]),
    ],
)
def test_a_clock_or_stopwatch_without_dates_gives_the_distances(read, name, cells):
    table = read(table_of(cells, name))
    assert (table.timed, len(table.series), np.diff(table.times_ns).tolist()) == (False, 1, [2 * SECOND] * 2)
