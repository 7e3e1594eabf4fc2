import numpy as np
import pytest

from tests.support.simulate.mouths import mouth

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def paper():
    from vedette.papers import audio_visual

    return audio_visual


def test_cepstra_come_every_ten_milliseconds_whatever_the_loudness(paper):
    samples = np.random.default_rng(0).normal(size=2 * 16_000)
    assert paper.cepstra(samples, 16_000).shape == (198, 12)
    assert paper.cepstra(samples / 10, 16_000) == pytest.approx(paper.cepstra(samples, 16_000), abs=1e-3)


def test_a_branch_learns_drawn_mouths_and_nothing_from_shuffled_labels(paper):
    random, truth = np.random.default_rng(0), np.arange(400) % 10
    seen = np.array([mouth(str(word), 0, random) for word in truth])

    def accuracy(labels):
        weights = paper.fit_branch(seen[:300], labels, rate=0.003)
        return np.mean(paper.scores(weights, seen[300:]).argmax(axis=1) == truth[300:])

    assert accuracy(truth[:300]) > 0.35
    assert accuracy(random.permutation(truth[:300])) < 0.22


def test_the_fusion_beats_each_branch_and_does_without_either(paper):
    random, truth = np.random.default_rng(0), np.arange(1200) % 4
    heard, seen = (3 * np.eye(4)[truth] + random.normal(0, 2, (2, 1200, 4))).astype(np.float32)
    weights = paper.fit_fusion(heard[:600], seen[:600], truth[:600])

    def accuracy(scores):
        return np.mean(scores.argmax(axis=1)[600:] == truth[600:])

    assert accuracy(paper.fused_scores(weights, heard, seen)) > max(accuracy(heard), accuracy(seen)) + 0.08
    assert accuracy(paper.fused_scores(weights, heard, 0 * seen)) > accuracy(heard) - 0.08
    assert accuracy(paper.fused_scores(weights, 0 * heard, seen)) > accuracy(seen) - 0.08
