import numpy as np
import pytest

from tests.support.phantoms import head
from vedette.core.errors import InputError
from vedette.papers.sulci import FEATURES, classifier, features


@pytest.mark.slow
def test_the_rays_tell_deep_grooves_from_shallow_ones_in_phantoms_that_were_held_back():
    kinds = np.arange(32) % 2
    table = np.array([features(head(seed, kind)) for seed, kind in enumerate(kinds)])
    assert table.shape[1] == len(FEATURES)
    assert classifier().fit(table[:20], kinds[:20]).score(table[20:], kinds[20:]) > 0.8


def test_a_picture_without_cavities_is_refused():
    disc = np.hypot(*(np.indices((80, 80)) - 40)) < 30
    with pytest.raises(InputError, match="no ventricles"):
        features(disc * 1.0)
