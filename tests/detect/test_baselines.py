import numpy as np
import pytest

from vedette.detect.baselines import BASELINES, alert_rows, plain_vote, running_z_score


def test_the_vote_flags_three_times_and_a_fiftieth_of_the_recent_mean():
    values = np.full(80, 100.0)
    values[[15, 30, 45, 60]] = 290, 310, 2.1, 1.9

    assert np.flatnonzero(plain_vote(values)).tolist() == [30, 60]


def test_the_z_score_agrees_with_the_textbook_far_from_zero():
    values = 1e9 + np.random.default_rng(0).standard_t(2, 500)
    expected = [
        row for row in range(30, 500) if abs(values[row] - values[:row].mean()) > 4 * values[:row].std()
    ]

    assert expected
    assert np.flatnonzero(running_z_score(values)).tolist() == expected


@pytest.mark.parametrize("flag", BASELINES.values())
@pytest.mark.parametrize("length", [0, 1, 4, 100])
def test_a_flat_line_of_any_length_is_not_flagged(flag, length):
    assert flag(np.full(length, 0.1)).tolist() == [False] * length


def test_flags_close_together_are_one_alert():
    assert alert_rows(np.isin(np.arange(200), [0, 1, 41, 82, 83])).tolist() == [0, 82]
