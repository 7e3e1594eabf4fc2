"""Layouts in which a time could be dropped or misplaced, or the readings of devices mixed, without a word."""

from datetime import datetime, timedelta

import pytest

from vedette.core.errors import InputError

START = datetime(2026, 3, 16)
HOURS = [START + timedelta(hours=hour) for hour in range(48)]


def times(table):
    return table.times_ns.astype("M8[ns]").astype("M8[ms]").tolist()


def names(table):
    return [each.name for each in table.series]


def hourly(header, row):
    return "\n".join(
        [
            header,
            *(
                row.format(
                    t=time, end=time + timedelta(hours=1), n=n + 1, hour=time.hour + 1, value=4 + n / 8
                )
                for n, time in enumerate(HOURS)
            ),
        ]
    )


def daily(labels, days):
    rows = (
        ",".join([day, *(f"{period}.5" for period in range(filled))]) + "," * (len(labels) - filled)
        for day, filled in days.items()
    )
    return ",".join(["Date", *labels]) + "\n" + "\n".join(rows)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,Period,use", "{t:%F},{t:%H:%M} {end:%H:%M},{value}"),
        ("Dato,Time,use", "{t:%F},{t:%H}-{hour:02},{value}"),
        ("Date,Read at,use", "{t:%F},{t:%Hh%M},{value}"),
        ("Date,Period,use", "{t:%F},H{hour},{value}"),
        ("Date,SP,use", "{t:%F},{hour},{value}"),
        ("Date,End Time,Start Time,use", "{t:%F},{end:%H:%M},{t:%H:%M},{value}"),
        ("Date,Time,AM/PM,use", "{t:%F},{t:%I:%M},{t:%p},{value}"),
        ("Date,Time,Shift,use", "{t:%F},{t:%H:%M},{t:%p},{value}"),
        ("Date,Sampled,use", "{t:%F},{t},{value}"),
        ("Export date,Measured,use", "2026-04-01 10:00,{t},{value}"),
        ("No.,Time,use", "{n}.0,{t},{value}"),
        ("Cold room,Time,use", "{n}.0,{t},{value}"),
        ("Time,use,Cost", "{t},{value},${t:%d}.50"),
    ],
)
def test_each_row_gets_its_whole_time(read, header, row):
    table = read(hourly(header, row))
    assert (names(table), times(table), table.doubts) == (["use"], HOURS, [])


def test_milliseconds_after_the_time_belong_to_it(read):
    table = read("Date,Time,Millitm,use\n2026-03-16,00:00:00,0,1.5\n2026-03-16,00:00:00,500,2.5\n")
    assert (names(table), times(table)) == (["use"], [START, START + timedelta(seconds=0.5)])


def test_values_with_times_of_their_own_are_refused(read):
    with pytest.raises(InputError, match=r'"Time A" and "Time B".*--time'):
        read(hourly("Time A,Temp A,Time B,Temp B", "{t},{value},{end},{value}"))


@pytest.mark.parametrize("label", ["{0:02}:00 {1:02}:00", "{0}-{1}", "{0:02}h", "HE{1:02}", "kWh_{1}"])
def test_headings_in_any_spelling_are_the_hours_of_a_day(read, label):
    labels = [label.format(hour, hour + 1) for hour in range(24)]
    assert times(read(daily(labels, {"2026-03-16": 24, "2026-03-17": 24}))) == HOURS


@pytest.mark.parametrize(("header", "day"), [("Date", "202603{}"), ("Year,Month,Day", "2026,3,{}")])
def test_the_day_of_a_row_may_be_numbers(read, header, day):
    content = daily([f"{hour:02}:00" for hour in range(24)], {day.format(16): 24, day.format(17): 24})
    assert times(read(content.replace("Date", header))) == HOURS


def test_a_spreadsheets_days_take_their_hours_from_the_headings_or_a_column(read):
    across = daily([f"H{hour}" for hour in range(1, 25)], {"46097": 24, "46098": 24})
    down = "Date,Time,use\n" + "".join(f"{46081 + time.day},{time:%H:%M},1.5\n" for time in HOURS)
    assert times(read(across)) == times(read(down)) == HOURS


@pytest.mark.parametrize("label", ["H{1}", "{0:02}:00", "{0}-{1}"])
@pytest.mark.parametrize("order", [sorted, reversed])
def test_the_hours_of_a_day_may_stand_in_any_order(read, label, order):
    hours = {label.format(hour, hour + 1): hour for hour in range(24)}
    labels = list(order(hours))
    row = ",".join(f"{hours[each]}.5" for each in labels)
    table = read(f"Date,{','.join(labels)}\n2026-03-16,{row}\n2026-03-17,{row}\n")
    assert (times(table), table.values[:3, 0].tolist()) == (HOURS, [0.5, 1.5, 2.5])


def test_a_25th_hour_belongs_to_the_day_on_which_summer_time_ends(read):
    content = daily(
        [f"H{hour}" for hour in range(1, 26)], {"2026-10-24": 24, "2026-10-25": 25, "2026-10-26": 24}
    )
    first = datetime(2026, 10, 23, 22)
    assert times(read(content, timezone="Europe/Rome")) == [first + timedelta(hours=n) for n in range(73)]
    with pytest.raises(InputError, match=r"period 25 on 2026-10-25.*--timezone"):
        read(content)


@pytest.mark.parametrize(
    ("zone", "ahead_h"),
    [
        ("GMT -0500", -5),
        ("(UTC\u22125)", -5),
        ("GMT-5.0", -5),
        ("GMT-05,00", -5),
        ("UTC+05.30", 5.5),
        ("UTC+5.5", 5.5),
        ("(Eastern Time)", -4),
    ],
)
def test_a_zone_is_read_however_it_is_respelled(read, zone, ahead_h):
    assert times(read(hourly(f'"Time {zone}",use', "{t},{value}")))[0] == START - timedelta(hours=ahead_h)


@pytest.mark.parametrize(
    "heading", ["Date.Time..GMT.05.00", "Time_GMT_05_00", "Time Gmt 05 00", "Time (NPT)"]
)
def test_a_zone_that_lost_its_sign_or_is_unknown_needs_the_option(read, heading):
    with pytest.raises(InputError, match="--timezone"):
        read(hourly(f"{heading},use", "{t},{value}"), timezone=None)


def polled(name, labels, apart_s, step):
    rows = (
        f"{time + timedelta(seconds=apart_s * place)},{label},{4 + step * place + n / 8}\n"
        for n, time in enumerate(HOURS)
        for place, label in enumerate(labels)
    )
    return f"Time,{name},use\n" + "".join(rows)


@pytest.mark.parametrize(
    ("name", "labels", "apart_s", "step"),
    [
        ("Ruche", ["1", "2", "3"], 7, 0),
        ("Silo", ["1", "2"], 7, 5),
        ("Kast", ["1", "2", "3"], 1200, 5),
        ("Stall", ["1.0", "2.0", "3.0"], 7, 5),
        ("ROM", ["28FF01A2", "28FF77B1"], 7, 0),
    ],
)
def test_devices_that_take_turns_are_found_under_any_name(read, name, labels, apart_s, step):
    assert names(read(polled(name, labels, apart_s, step))) == [each.removesuffix(".0") for each in labels]


def test_loggers_that_follow_each_other_are_told_apart(read):
    assert names(read(hourly("Time,Logger,use", "{t},1{t:%d},{value}"))) == ["116", "117"]


@pytest.mark.parametrize(
    ("labels", "apart_s"), [(["1", "2", "3"], 1200), (["0", "1"], 7), (["Dach", "Keller"], 7)]
)
def test_a_column_that_may_name_devices_is_a_doubt_that_the_option_settles(read, labels, apart_s):
    content = polled("Wo", labels, apart_s, step=0)
    assert '--device-column "Wo"' in read(content).doubts[0]
    assert names(read(content, device_columns=("Wo",))) == labels
    one = read(content, device_columns=("none",))
    assert (names(one)[-1], one.doubts) == ("use", [])


def test_a_date_on_only_the_first_row_of_a_day_holds_for_the_rest(read):
    rows = (f"{'' if time.hour else time.date()},{time:%H:%M},{time.day}.5\n" for time in HOURS)
    assert times(read("Date,Time,Temp\n" + "".join(rows))) == HOURS


@pytest.mark.parametrize("cell", ['"{t:%B} {t.day}th {t:%Y, %H:%M:%S}"', '"{t:%b %d, %Y @ %H:%M:%S}.000"'])
def test_dates_as_dashboards_write_them(read, cell):
    assert times(read(hourly("when,level", cell + ",{value}"))) == HOURS


@pytest.mark.parametrize("name", ["Import [KWH]", "Import (K Wh)", "Import K Wh", "Import kW h", "kWh"])
def test_kilowatt_hours_however_they_are_spelled(read, name):
    assert read(hourly(f"time,{name}", "{t},{value}")).series[0].unit == "kWh"


@pytest.mark.parametrize(
    ("cells", "values", "unit"), [(("870", "1.24 K"), [870, 1240], ""), (("277", "278 K"), [277, 278], "K")]
)
def test_a_k_after_some_numbers_may_be_thousands(read, cells, values, unit):
    table = read("time,count\n2026-03-16 06:00,{}\n2026-03-16 07:00,{}\n".format(*cells))
    assert (table.values[:, 0].tolist(), table.series[0].unit) == (values, unit)
