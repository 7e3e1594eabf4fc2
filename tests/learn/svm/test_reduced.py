import numpy as np
import pytest
from sklearn.svm import SVC

from vedette.learn.svm.machine import kernel_sums
from vedette.learn.svm.reduced import find_basis, fit_in


def naive_kernels(rows, gamma):
    return np.exp(-gamma * ((rows[:, None] - rows) ** 2).sum(axis=2))


def test_coordinates_give_the_kernel_also_of_rows_that_lie_far_out():
    random = np.random.default_rng(0)
    rows = np.vstack([random.uniform(0, 2, (6000, 2)), 100 + 10 * np.arange(20).reshape(10, 2)])
    last = find_basis(rows, 2, random).coordinates[-200:]
    np.testing.assert_allclose(last @ last.T, naive_kernels(rows[-200:], 2), atol=1e-3)


def test_rows_of_many_features_have_no_basis():
    random = np.random.default_rng(0)
    assert find_basis(random.normal(size=(1000, 10)), 0.1, random) is None


@pytest.mark.parametrize("cost", [0.1, 10, 1000])
def test_from_no_boundary_at_all_it_finds_that_of_libsvm(cost):
    random = np.random.default_rng(0)
    rows = random.uniform(0, 2, (1000, 2))
    signs = np.sign(np.sin(3 * rows[:, 0]) + 1 - rows[:, 1] + random.normal(0, 0.2, len(rows)))
    costs, basis = cost * random.uniform(0.5, 2, len(rows)), find_basis(rows, 1, random)
    weights, intercept, within = fit_in(basis, signs, costs, np.zeros(len(basis.vectors)), 0)
    ours = kernel_sums(rows, rows[basis.vectors], weights, 1) + intercept
    libsvm = SVC(gamma=1).fit(rows, signs, costs)
    assert np.mean(np.sign(ours) == libsvm.predict(rows)) > 0.99
    assert within == pytest.approx(len(libsvm.support_), rel=0.15)  # Some of those lie on the margin.
