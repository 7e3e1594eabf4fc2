"""Each worker and NATS node has a network namespace. One is cut off under load, and then healed."""

import pytest

from tests.cluster.surviving import check_that_nothing_is_lost_or_doubled
from tests.support.clusters import Engines, missing_programs
from tests.support.hosts import Namespaces, missing_namespaces
from tests.support.outages import CUTS, Plant

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    if missing := missing_programs() or missing_namespaces():
        pytest.skip(missing)
    with (
        Namespaces() as network,
        Engines(network) as engines,
        Plant(engines, tmp_path_factory.mktemp("plant"), CUTS) as running,
    ):
        yield running


@pytest.mark.parametrize("cut", CUTS)
def test_nothing_is_lost_or_doubled_and_no_relay_has_two_drivers(plant, cut):
    check_that_nothing_is_lost_or_doubled(plant, cut)
    if "worker" in cut:
        # The first could still reach the relay, and had a command to repeat. Only its heir did.
        before, during, _ = plant.relays.senders[plant.freezer(cut)]
        assert before != during
