import numpy as np
import pytest

from tests.support.phantoms import leg
from vedette.core.errors import InputError
from vedette.papers.interosseous import between_joints, flow, jaccard, local_entropy, segment


def test_entropy_is_that_of_the_histogram_of_the_window():
    grey = np.random.default_rng(0).random((21, 21))
    shares = np.histogram(grey, 16, (0, 1))[0] / grey.size
    assert local_entropy(grey)[10, 10] == pytest.approx(-(shares * np.log2(shares)).sum())


def test_the_flow_points_to_an_edge_from_where_its_slope_is_nil():
    edges = np.zeros((5, 41))
    edges[:, 20] = 1
    assert not flow(edges, 0)[1][2, [10, 30]].any()
    assert np.sign(flow(edges)[1][2, [10, 30]]).tolist() == [1, -1]


def test_the_gap_of_a_phantom_is_found_between_its_joints():
    grey, blue, gap = leg(0)
    rows, true_rows = between_joints(grey), np.flatnonzero(gap.any(axis=1))
    assert [rows.start, rows.stop] == pytest.approx(true_rows[[0, -1]], abs=15)
    assert jaccard(segment(grey, blue), gap) > 0.8
    with pytest.raises(InputError, match="no knee"):
        between_joints(grey[:60])
