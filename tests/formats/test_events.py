import numpy as np
import pytest

from vedette.core.errors import InputError, LimitError
from vedette.core.times import DAY, MINUTE
from vedette.formats.events import events_to_table, read_events
from vedette.formats.tables import ReadOptions

UTC = ReadOptions(timezone="UTC")
NOON_NS = int(np.datetime64("2026-03-20T12:00", "ns").astype(np.int64))


def switches(table, column=0):
    """The minutes at which a series changes."""
    present = np.isfinite(table.values[:, column])
    return (table.times_ns[present][1:][np.diff(table.values[present, column]) != 0] / MINUTE).tolist()


def test_events_that_overlap_are_one_spell():
    table = events_to_table(np.array([1, 3, 30, 7]) * MINUTE, np.array([9, 4, 31, 8]) * MINUTE, list("aaab"))

    assert [series.name for series in table.series] == ["a", "b"]
    assert (switches(table, 0), switches(table, 1)) == ([1, 9, 30, 31], [7, 8])


@pytest.mark.parametrize(
    "text",
    [
        "start,end,sensor\n2026-03-20 12:00,2026-03-20 12:30,lamp\n2026-03-20 14:00,2026-03-20 14:01,LAMP\n",
        "Device;Start time;Duration (min)\nlamp;20.03.2026 12:00;30,0\nlamp;20.03.2026 14:00;1,0\n",
        "time,name,duration\n2026-03-20 12:00,lamp,00:30:00\n2026-03-20 14:00,lamp,00:01:00\n",
        "1774008000\t1800\t7\n1774015200\t60\t7\n",
    ],
)
def test_ways_to_write_events_give_the_same_readings(tmp_path, text):
    (tmp_path / "events.csv").write_text(text)
    table = read_events([tmp_path / "events.csv"], UTC)

    assert np.subtract(switches(table), NOON_NS / MINUTE) == pytest.approx([0, 30, 120, 121])


def test_an_event_that_ends_before_it_starts_is_set_aside_with_a_note(tmp_path):
    (tmp_path / "events.csv").write_text("start,duration\n1774008000,5\n1774009000,-5\n1774010000,5\n")
    table = read_events([tmp_path / "events.csv"], UTC)

    assert len(switches(table)) == 4
    assert "Set aside 1 event" in table.notes[-1]


def test_a_file_of_plain_readings_is_refused(tmp_path):
    (tmp_path / "events.csv").write_text("time,heat\n2026-03-20 12:00,5\n")

    with pytest.raises(InputError, match='"end" or "duration"'):
        read_events([tmp_path / "events.csv"], UTC)


def test_a_wild_date_is_refused_before_it_fills_the_memory():
    with pytest.raises(LimitError, match="Is a date wrong"):
        events_to_table(np.arange(20), np.full(20, 30_000 * DAY), np.arange(20))
