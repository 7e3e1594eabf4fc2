"""A file is read, scanned and drawn the same however small the pieces are that it is worked on in."""

from dataclasses import asdict

import numpy as np
import pytest

from tests.support.pieces import in_pieces
from vedette.charts.panels import ranked_series, scan_panels
from vedette.core.errors import InputError
from vedette.core.series_index import SeriesIndex
from vedette.detect.settings import DetectSettings
from vedette.engine.scan import scan_table
from vedette.formats.histories import read_history
from vedette.formats.tables import ReadOptions, refuse_shared_times

RANDOM = np.random.default_rng(0)
ROWS = np.arange(120)
# Berlin's clocks go back at 03:00 on this day.
WALL = np.datetime64("2025-10-25T20:00") + np.where(ROWS < 84, ROWS, ROWS - 12) * np.timedelta64(5, "m")
NOISE = RANDOM.normal(4, 0.2, len(ROWS)).round(2)


def lines(row, rows=ROWS):
    return [row(n, str(WALL[n]).replace("T", " "), NOISE[n]) for n in rows.tolist()]


def wide(n, time, value):
    time = {5: "never", 60: "2025-10-25T23:00:00Z"}.get(n, time)
    slipped = ",1,2" * (n == 70)
    mode, door = ("heat", "cool")[n // 9 % 2], ("on", "off")[n // 7 % 2]
    quality = "Bad" if n % 50 == 3 else "Good"
    return f"{n},{time},{-9999 if n % 31 == 9 else value},{mode},{door},{quality}{slipped}"


def long(n, time, value):
    unit, mode = "°F" if n < 30 else "°C", ("eco", "away")[n // 8 % 2]
    return f"{time},a,temp,{value},{unit}\n{time},b,temp,{value + 9},°C\n{time},b,mode,{mode},"


FILES = {
    "wide": [["no,time,temp,mode,door,quality", *lines(wide)]],
    "newest first": [["no,time,temp,mode,door,quality", *lines(wide, ROWS[::-1])]],
    "long": [["time,device,metric,value,unit", *lines(long)]],
    "shuffled": [["time,device,metric,value,unit", *lines(long, RANDOM.permutation(ROWS))]],
    "overlapping": [
        ["time,temp", *lines(lambda n, time, value: f"{time},{value}", rows)]
        for rows in (ROWS[30:], ROWS[:50])
    ],
    "numbered": [
        ["time,box,kg", *lines(lambda n, time, value: f"{time},{4101 + n % 3},{value + n % 3 * 20}")]
    ],
    "stopwatch": [["millis,temp", *lines(lambda n, time, value: f"{n % 50 * 1000},{value}")]],
    "times of day": [["time,temp", *lines(lambda n, time, value: f"{time[11:]},{value}", ROWS[:80])]],
    "no times": [["sensor,temp", *lines(lambda n, time, value: f"s{n % 7 % 3},{value}")]],
    "periods": [
        ["date,hour ending,kWh"]
        + [f"2025-10-{day},{hour},{hour % 5}" for day in (25, 26, 27) for hour in range(1, 25 + (day == 26))]
    ],
    "line protocol": [
        lines(
            lambda n, time, value: (
                f"sensor.t,domain=sensor,entity_id=t value={value},"
                f'unit_of_measurement_str="°{"FC"[n > 40]}" {1_700_000_000 + n}\n'
                f"pond,depth=1 oxygen={value} {1_700_000_000 - n}"
            )
        )
    ],
}


def read(tmp_path, files):
    paths = [tmp_path / f"{number}.csv" for number in range(len(files))]
    for path, content in zip(paths, files, strict=True):
        path.write_text("\n".join(content), "utf-8")
    return read_history(paths, ReadOptions(timezone="Europe/Berlin"), SeriesIndex(), None)


def all_about(table):
    try:
        refuse_shared_times(table, "file")
    except InputError as error:
        return asdict(table), str(error)
    return asdict(table), None


@pytest.mark.parametrize("files", FILES.values(), ids=FILES)
def test_a_file_is_read_the_same_in_pieces(tmp_path, files):
    whole = all_about(read(tmp_path, files))
    with in_pieces(7):
        np.testing.assert_equal(all_about(read(tmp_path, files)), whole)


@pytest.mark.slow
@pytest.mark.parametrize("is_long", [False, True])
def test_a_scan_finds_and_draws_the_same_in_pieces(tmp_path, is_long):
    random = np.random.default_rng(1)
    values = random.normal(4, 0.2, (15_000, 2)).round(2)
    values[9000:9400, 0] += 9
    rows = [(1_700_000_000 + 300 * n, *values[n]) for n in random.permutation(len(values)) if n // 300 != 40]
    header, row = ("time,sensor,value", "{0},a,{1}\n{0},b,{2}") if is_long else ("time,a,b", "{},{},{}")

    def scanned():
        scan = scan_table(read(tmp_path, [[header, *(row.format(*each) for each in rows)]]), DetectSettings())
        panels = [
            vars(panel) | {"marks": [one.value for one in panel.marks]}
            for panel in scan_panels(scan, ranked_series(scan))
        ]
        alerts = [(one.id, one.row, one.summary, one.ended_ns) for one in scan.alerts]
        return alerts, [(one.time_ns, one.text) for one in scan.messages], scan.trace, panels

    whole = scanned()
    assert all(whole)
    assert all(panel["thinned"] for panel in whole[-1])
    with in_pieces(501):
        np.testing.assert_equal(scanned(), whole)
