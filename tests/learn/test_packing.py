import pytest
from hypothesis import given
from hypothesis import strategies as st

from vedette.core.errors import LimitError
from vedette.learn.packing import first_fit_decreasing, spread


@pytest.mark.parametrize(
    ("capacity", "jobs", "bins"),
    [
        (7, [3, 1, 6, 4, 5, 2], [[6, 1], [5, 2], [4, 3]]),
        (100, [45, 60, 30, 70, 55, 40], [[70, 30], [60, 40], [55, 45]]),
        (7, [3, 3, 2, 2, 2, 2], [[3, 3], [2, 2, 2], [2]]),  # Two would do: it is not optimal.
        (0.3, [0.1, 0.2], [[0.2, 0.1]]),
    ],
)
def test_the_worked_examples(capacity, jobs, bins):
    packed = first_fit_decreasing(dict(enumerate(jobs)), capacity)
    assert [[jobs[job] for job in one] for one in packed] == bins


def test_a_job_that_fits_nowhere_is_named():
    with pytest.raises(LimitError, match="camera needs 8"):
        first_fit_decreasing({"camera": 8}, 7)


@given(st.lists(st.sets(st.integers(1, 99), max_size=5), min_size=1, max_size=12))
def test_it_keeps_its_guarantee_on_jobs_cut_from_full_bins(cuts):
    edges = [[0, *sorted(one), 100] for one in cuts]
    jobs = dict(enumerate(one[at + 1] - one[at] for one in edges for at in range(len(one) - 1)))
    packed = first_fit_decreasing(jobs, 100)
    assert sorted(job for one in packed for job in one) == list(jobs)
    assert all(sum(jobs[job] for job in one) <= 100 for one in packed)
    assert len(packed) <= (11 * len(cuts) + 6) / 9


def test_spreading_evens_the_load_out():
    assert spread({size: size for size in (3, 1, 6, 4, 5, 2)}, 3) == [[6, 1], [5, 2], [4, 3]]
    assert spread({"a": 1.0}, 2) == [["a"], []]
    assert spread({}, 1) == [[]]
