from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from vedette.core.errors import InputError
from vedette.core.schedule import Schedule
from vedette.core.times import from_datetime

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("schedule", "moment", "covered"),
    [
        ("Mon-Fri 08:00-18:00", "2026-01-05 08:00", True),
        ("Mon-Fri 08:00-18:00", "2026-07-06 07:59", False),
        ("Mon-Fri 08:00-18:00", "2026-07-06 17:59", True),
        ("Mon-Fri 08:00-18:00", "2026-01-10 12:00", False),
        ("Sunday 22:00 - 6:00", "2026-01-05 05:59", True),
        ("Sat-Mon", "2026-01-05 23:59", True),
        ("Tue, Thu; 12:00-13:00", "2026-01-07 12:30", True),
        ("Tue, Thu; 12:00-13:00", "2026-01-07 13:00", False),
    ],
)
def test_a_schedule_goes_by_local_time(schedule, moment, covered):
    time_ns = from_datetime(datetime.fromisoformat(moment).replace(tzinfo=BERLIN))
    assert Schedule(schedule).covers(time_ns, BERLIN) == covered


@pytest.mark.parametrize("text", ["", "weekdays", "8-18", "Mon 25:00-26:00", "Mon;"])
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="not a schedule"):
        Schedule(text)
