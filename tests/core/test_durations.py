"""Durations are read as they are written, by people and by the pages."""

import pytest

from vedette.core import words
from vedette.core.errors import InputError
from vedette.core.times import DAY, HOUR, MINUTE, SECOND, parse_duration


@pytest.mark.parametrize("span_ns", [SECOND, 90 * SECOND, MINUTE, HOUR, 5 * HOUR, DAY, 1200 * DAY])
def test_a_printed_duration_is_read_back(span_ns):
    assert parse_duration(words.duration(span_ns)) == span_ns


@pytest.mark.parametrize(
    "text", ["1h30m", "90 min", "1 Hour and 30 minutes", "1 hr, 30 mins", "1.5 hours", "5400000ms"]
)
def test_the_same_duration_in_other_words(text):
    assert parse_duration(text) == 90 * MINUTE


@pytest.mark.parametrize("text", ["", "10", "6M", "6 months", "1,5 hours", "0,500 s", "minute", "-1 day"])
def test_a_doubtful_duration_is_refused(text):
    with pytest.raises(InputError, match="is not a duration"):
        parse_duration(text)
