import numpy as np
import pytest
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import vedette

TwoStageSVC = vedette.learn.TwoStageSVC


def checkerboard(count, seed=0, colours=2):
    rows = np.random.default_rng(seed).uniform(0, 4, (count, 2))
    return rows, rows.astype(int).sum(axis=1) % colours


def two_clouds(count, apart, share=0.5, seed=0):
    random = np.random.default_rng(seed)
    labels = (random.random(count) < share).astype(int)
    return random.normal(size=(count, 2)) + np.outer(labels, [apart, 0]), labels


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learns_checks():
    check_estimator(TwoStageSVC())


def test_on_a_small_table_it_is_libsvm():
    rows, labels = checkerboard(600)
    ours, theirs = (kind(C=10, gamma=2).fit(rows, labels) for kind in (TwoStageSVC, SVC))
    np.testing.assert_allclose(ours.decision_function(rows), theirs.decision_function(rows), atol=0.02)


@pytest.mark.parametrize(
    ("recovery", "colours", "slack"), [("margin", 2, 0.003), ("margin", 3, 0.003), ("balls", 2, 0.02)]
)
def test_on_a_large_table_it_is_as_accurate_as_libsvm(recovery, colours, slack):
    training, test = checkerboard(12_000, 0, colours), checkerboard(10_000, 1, colours)
    ours = TwoStageSVC(C=10, gamma=2, recovery=recovery).fit(*training)
    assert ours.score(*test) > SVC(C=10, gamma=2).fit(*training).score(*test) - slack


def test_overlapping_classes_get_nearly_the_best_accuracy_and_true_probabilities():
    model = TwoStageSVC(gamma=0.2, sample_size=200).fit(*two_clouds(20_000, apart=2))
    rows, labels = two_clouds(20_000, apart=2, seed=1)
    assert model.score(rows, labels) > np.mean((rows[:, 0] > 1) == labels) - 0.005
    chances = model.predict_proba(rows)[:, 1]
    for low, high in [(0, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1)]:
        within = (low < chances) & (chances <= high)
        assert labels[within].mean() == pytest.approx(chances[within].mean(), abs=0.05)


def test_a_class_of_one_in_a_thousand_is_found_and_weights_find_more_of_it():
    training, (rows, labels) = two_clouds(100_000, 5, 0.001), two_clouds(200_000, 5, 0.001, seed=1)
    plain, weighted = (
        TwoStageSVC(gamma=0.2, class_weight=weights).fit(*training).predict(rows)
        for weights in (None, "balanced")
    )
    assert 0.8 < plain[labels == 1].mean() < weighted[labels == 1].mean()
    assert plain[labels == 0].mean() < 0.0002
    assert weighted[labels == 0].mean() < 0.02


@pytest.mark.parametrize("recovery", ["margin", "balls"])
def test_rows_far_from_the_boundary_are_right(recovery):
    heat = np.random.default_rng(0).uniform(0, 20, (30_000, 1))
    model = TwoStageSVC(C=10, gamma=2, recovery=recovery).fit(heat, heat[:, 0] > 10)
    far = np.r_[-1e6, np.linspace(0, 9.5, 200), np.linspace(10.5, 20, 200), 1e6]
    np.testing.assert_array_equal(model.predict(far[:, None]), far > 10)


def test_a_class_with_a_single_row_can_be_learned():
    model = TwoStageSVC(C=10, gamma=1).fit([[0], [0.1], [5], [5.1], [9]], list("aabbc"))
    assert model.predict([[0], [5], [9]]).tolist() == list("abc")
    assert model.predict_proba([[9]]).argmax() == 2
